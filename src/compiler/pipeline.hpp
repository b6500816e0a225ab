// The order of the passes.
#pragma once

#include "compiler/frontend/frontend.hpp"
#include "compiler/target.hpp"

namespace treadle::compiler {

/// Flattens each kernel of a program, and settles its workgroup's size.
void flatten_program(Program& program, const Options& options);

/// A copy of a flattened kernel, alone in a module of its own.
std::unique_ptr<llvm::Module> isolate(const llvm::Function& kernel);

/// Generates a kernel's images from the module that `isolate` made of it. Adds to `listings` if that is not null.
bundle::Kernel generate(const llvm::Module& module, const Entry& entry, const std::vector<Target>& targets,
                        std::vector<Listing>* listings);

}  // namespace treadle::compiler
