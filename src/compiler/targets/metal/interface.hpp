// What a program of the user's own passes to a kernel in Metal's language, under the names that the kernel's source
// has.
#pragma once

#include <set>
#include <string>
#include <vector>

#include <treadle/reflection.hpp>

namespace treadle::compiler::metal {

/// Turns names from a kernel's source into identifiers that are unique, and that neither Metal nor the printer uses.
class Names {
 public:
  /// A name like `source` that is not yet taken.
  std::string add(const std::string& source);

 private:
  std::set<std::string> taken_;
};

/// A kernel's buffers and other arguments.
struct Interface {
  struct Buffer {
    /// The parameter, and the type that it points to.
    std::string name, element;
    /// The member that says how many bytes after the bound address the buffer begins.
    std::string offset;
  };
  /// In the order of `KernelInfo::buffers`.
  std::vector<Buffer> buffers;
  /// The members of a struct that is laid out as the argument block is after its header, a line each.
  std::string members;
};

/// How a kernel takes its arguments in Metal.
Interface interface_of(const KernelInfo& info);

}  // namespace treadle::compiler::metal
