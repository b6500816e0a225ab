// A kernel's parameters, from reflection to the hub: what every front end does alike.
#pragma once

#include <string>

#include <treadle/error.hpp>
#include <treadle/reflection.hpp>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace treadle::compiler {

/// A number.
TypeInfo scalar_type(DType dtype);

/// `count` of `element`, with nothing between them.
TypeInfo array_type(TypeInfo element, uint32_t count);

/// A buffer of `element`: any number of them or, if `count` is not 0, exactly so many. One that is not `writable` has a
/// const element.
TypeInfo span_type(TypeInfo element, bool writable, uint32_t count = 0);

/// A parameter does not fit in the argument block.
struct BlockFull : CompileError {
  BlockFull(const SourceLine& where, const std::string& problem)
      : CompileError(where.file + ":" + std::to_string(where.line) + ": error: " + problem), problem(problem) {}
  std::string problem;
};

/// Places a parameter after the others in the argument block, lists its buffers, and returns it with its offset. Throws
/// `BlockFull`, at `info.where`.
TypeInfo add_parameter(KernelInfo& info, std::string name, TypeInfo type);

/// Declares a function with the hub's parameters, for `Entry::function`.
llvm::Function* declare_entry(llvm::Module& module, const KernelInfo& info);

}  // namespace treadle::compiler
