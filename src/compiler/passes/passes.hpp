// The passes between a front end and the targets: one function to a file. pipeline.cpp sets their order.
#pragma once

#include "compiler/hub.hpp"

namespace treadle::compiler {

/// Runs LLVM's own function passes, named as for `opt -passes=`.
void run_llvm(llvm::Function& function, llvm::StringRef pipeline);

/// Brings a flattened kernel back to hub form after any of LLVM's passes have run on it.
void normalize(llvm::Function& function);

/// Guards every access that may leave its root, adding to `unit.image.sites`. Takes and leaves hub form. The kernel's
/// parameters 1 and 2 are `abi::Header::fault_claim` and `fault`; its buffers follow in the order of `info.buffers`.
/// A workgroup, local or constant root carries its name in the source as its own name, up to the first '.'.
void check_bounds(const Unit& unit);

}  // namespace treadle::compiler
