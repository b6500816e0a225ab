// The parts of `emulate_warps`.
#pragma once

#include "compiler/hub.hpp"

namespace treadle::compiler::warps {

/// The attribute of a kernel whose warps have other than 32 lanes: a power of two from 4 to 64.
inline constexpr llvm::StringLiteral lanes_attribute = "treadle-warp-lanes";

/// A subgroup operation that every thread of the group now comes to.
struct Meeting {
  llvm::CallInst* call;
  /// Whether the thread takes part: whether it would have come here before.
  llvm::Value* active;
};

/// Rebuilds the control flow so that the whole group passes every barrier and subgroup operation together. Values that
/// cross blocks are left in variables.
std::vector<Meeting> converge(llvm::Function& function);

/// Adds an array of words to the workgroup's memory.
llvm::GlobalVariable* add_shared_words(llvm::Module& module, uint32_t count, const llvm::Twine& name);

/// Adds a word to the thread's memory, which starts as zero.
llvm::AllocaInst* add_variable(llvm::Function& function);

}  // namespace treadle::compiler::warps
