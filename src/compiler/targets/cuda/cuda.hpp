// The passes from hub form to what LLVM's NVPTX back end takes. cuda_target.cpp sets their order.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>

#include <vector>

#include "compiler/hub.hpp"

namespace llvm {
class TargetMachine;
}

namespace treadle::compiler::cuda {

/// The threads of a warp.
inline constexpr uint32_t warp_size = 32;

/// PTX's state spaces, as NVPTX numbers them.
enum AddressSpace : unsigned { generic_space = 0, global_space = 1, shared_space = 3 };

/// Gives each failed bounds check a report of its own, which ends the thread.
void exit_at_faults(llvm::Function& kernel);

/// Moves the kernel's body into a PTX entry that takes the argument block by value, and gives each access the address
/// space of its root. Returns the entry; `unit.function` is gone.
llvm::Function& build_entry(const Unit& unit);

/// Replaces the builtins that involve one thread, and barriers, with NVPTX's intrinsics.
void lower_builtins(llvm::Function& entry, const KernelInfo& info, bool sm_80);

/// Replaces native statements with inline PTX.
void lower_native_statements(llvm::Function& entry);

/// Masks the counts of 64-bit shifts that a `select` guards, which NVPTX would otherwise get wrong.
void mask_wide_shifts(llvm::Function& entry);

/// Takes the upper word of each 64-bit product with `mul.hi`.
void name_high_words(llvm::Function& entry);

/// Turns the shifts that take 16-bit quarters out of 64-bit words, or put them in, into moves.
void name_quarters(llvm::Function& entry);

/// A call of inline PTX that touches no memory. Its operands have one type.
llvm::Value* pure_instruction(llvm::IRBuilder<>& builder, const std::string& text, llvm::StringRef constraints,
                              llvm::Type* result, llvm::ArrayRef<llvm::Value*> operands);

/// Whether a block has a barrier, once builtins are lowered.
bool has_barrier(const llvm::BasicBlock* block);

/// How the lanes of a warp can arrive at subgroup operations.
struct Convergence {
  /// The blocks from which a lane can still reach an operation or a barrier. From any other it leaves the kernel.
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> leading;
  /// The blocks that lanes may reach while others of their warp are on their way to another operation.
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> divergent;
  /// Whether some lanes may have left the kernel while others are still to reach one.
  bool lanes_leave = false;
};

/// Finds where a warp is certain to be together.
Convergence analyze_convergence(llvm::Function& entry, llvm::TargetMachine& machine);

/// Makes lanes that would miss a block where others meet for an operation pass in front of it, so that they can vote.
void gather_lanes(llvm::Function& entry, Convergence& convergence);

/// The mask of the lanes that take part in each of `operations`. It may also name lanes that have left the kernel.
/// Needs gathered lanes.
std::vector<llvm::Value*> name_lanes(llvm::Function& entry, const Convergence& convergence,
                                     llvm::ArrayRef<llvm::CallInst*> operations);

/// Replaces subgroup operations with warp instructions over the lanes that take part.
void lower_subgroup_operations(llvm::Function& entry, const Convergence& convergence, const KernelInfo& info,
                               bool sm_80);

}  // namespace treadle::compiler::cuda
