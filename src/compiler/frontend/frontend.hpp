// What a front end hands to the passes.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <vector>

#include "compiler/compiler.hpp"

namespace treadle::compiler {

/// A kernel as its source declares it.
struct Entry {
  /// Has the hub's parameters, and calls the user's function.
  llvm::Function* function = nullptr;
  /// Complete but for what the code reads and writes, and the group's size where none was declared.
  KernelInfo info;
  bool checked = true;
  uint32_t resident_groups = 0;
};

/// A file's unoptimised code.
struct Program {
  std::unique_ptr<llvm::Module> module;
  std::vector<Entry> entries;
};

/// Parses a C++ file once, for the host, so that the standard headers work and structs have the host's layout. Fills in
/// the parts of `output` that come from the source. Throws `CompileError`.
Program parse_cpp(const std::filesystem::path& file, const Options& options, llvm::LLVMContext& context,
                  Output& output);

}  // namespace treadle::compiler
