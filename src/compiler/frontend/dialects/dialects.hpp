// What the front ends of CUDA, HIP, OpenCL C and MSL share. Each is clang with a header from include/treadle/dialects.
#pragma once

#include <llvm/ADT/StringSet.h>

#include "compiler/frontend/clang.hpp"

namespace treadle::compiler::dialects {

/// Runs `job`, finds the kernels, and brings their code to the form that the passes expect of C++.
Program parse(Source source, const Options& options, ClangJob job, llvm::LLVMContext& context, Output& output);

/// What is known of a kernel before it is flattened, and used afterwards.
struct Pending {
  /// The most threads that a group may have, from `__launch_bounds__` and the like; 0 if any number will do.
  uint32_t bound = 0;
  /// The symbols of the file's variables that have become the kernel's last parameters.
  std::vector<std::string> variables;
};

/// Reflects a kernel and builds its `Entry::function`.
Entry make_entry(clang::CodeGenerator& generator, const clang::FunctionDecl& kernel, std::string name,
                 Pending& pending);

/// Points a flattened kernel's uses of `Pending::variables` at its parameters.
void bind_variables(const Entry& entry, const Pending& pending);

/// Makes a module one for the host, with workgroup variables as in C++ kernels. Those named in `variables` become
/// declarations.
void adopt_module(llvm::Module& module, const llvm::StringSet<>& variables);

/// Turns inline assembly into native statements, which only CUDA runs.
void lower_inline_ptx(llvm::Module& module);

/// Makes the lanes of a warp wait for each other round each volatile store to workgroup memory, as code from before
/// `__syncwarp` expects. Returns whether there was any.
bool keep_in_step(llvm::Function& function);

/// Answers each call of `treadle_parted_lanes`: the lanes that a branch has sent towards a different such call.
void find_parted_lanes(llvm::Function& function);

/// Decides a flattened kernel's group size, and whether launches run whole groups.
void settle_group(Entry& entry, uint32_t bound, Language language, const Options& options, std::string& warnings);

}  // namespace treadle::compiler::dialects
