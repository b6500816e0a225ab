// What a front end hands to the passes.
#pragma once

#include <llvm/IR/Module.h>

#include <functional>
#include <memory>
#include <vector>

#include "compiler/compiler.hpp"

namespace treadle::compiler {

/// A kernel as its source declares it.
struct Entry {
  /// Has the hub's parameters, and calls the user's function. Null if there are only `native` images.
  llvm::Function* function = nullptr;
  /// Complete but for what the code reads and writes, and the group's size where none was declared.
  KernelInfo info;
  bool checked = true;
  uint32_t resident_groups = 0;
  /// As in `Unit`.
  bool reports_faults = true, warps = false, debug = false;
  /// If set, runs once the kernel is flattened and has a group size: for what a language decides from the whole code.
  std::function<void(Entry& entry, std::string& warnings)> finish;
  /// The source itself, for the back end whose language it is. A device prefers these to generated images.
  std::vector<bundle::Image> native;
};

/// A file's unoptimised code.
struct Program {
  std::unique_ptr<llvm::Module> module;
  std::vector<Entry> entries;
};

/// Reads one language, and fills in the parts of `output` that come from the source. Throws `CompileError`.
using FrontEnd = Program(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output);

/// The front ends that languages.cpp lists. `parse_cuda` also reads HIP.
FrontEnd parse_cpp, parse_spirv, parse_glsl, parse_hlsl, parse_cuda, parse_opencl, parse_msl, parse_llvm, parse_ptx,
    parse_cubin, parse_wgsl;

/// Throws `CompileError` if text in any language is past the limits on nesting, expressions or macros.
void check_text(const Source& source);

/// The workgroup size that `options` give a kernel, if any.
std::optional<std::array<uint32_t, 3>> chosen_group_size(const KernelInfo& kernel, const Options& options);

}  // namespace treadle::compiler
