// The passes from the hub to CPU code, one to a file. target.cpp sets their order.
#pragma once

#include "compiler/targets/cpu/gang.hpp"
#include "compiler/targets/cpu/machine.hpp"

namespace treadle::compiler::cpu {

/// Turns each branch to the report of a failed bounds check into `Op::check`. What a faulting launch wrote is
/// unspecified, so the first fault ends the whole call, and checks never split a gang or a loop.
void fold_checks(llvm::Function& function);

/// Expands into plain arithmetic whatever would trap or call a library on `machine`, and the builtins that involve no
/// other thread.
void lower_builtins(llvm::Function& function, const Machine& machine);

/// Decides how a workgroup's threads are dealt to gangs.
Gang choose_gang(llvm::Function& function, const KernelInfo& info, const Machine& machine);

/// Asks early for the memory that later workgroups and iterations will touch.
void prefetch(llvm::Function& function, const Gang& gang);

/// Marks with `Op::leaders` the branches that only a workgroup's first threads take, as in a tree reduction.
void mark_leaders(llvm::Function& function, const KernelInfo& info, const Gang& gang);

/// Whether a thread that takes none of those branches does nothing from `start` until a block at which it `ends`.
bool needs_leaders_alone(llvm::BasicBlock& start, llvm::function_ref<bool(const llvm::BasicBlock*)> ends);

/// Computes each thread's ids from its lane, part and gang. Lanes left over at the end of a row return at once.
void number_threads(llvm::Function& function, const KernelInfo& info, const Gang& gang);

/// Moves workgroup and private arrays to `scratch`, and gives the size of the former. Private arrays are interleaved,
/// so that one element of each lane makes a vector. Each access is left with an address computed just before it.
uint32_t place_memory(llvm::Function& function, const Gang& gang, Scratch& scratch);

/// Makes a function that runs a whole workgroup out of one that runs a thread: each stretch between barriers becomes a
/// loop over gangs. What lives across a barrier is computed again if that is cheap, and else kept in `scratch`.
void split_barriers(llvm::Function& function, const Gang& gang, Scratch& scratch);

/// Moves the body of `function` into a new `abi::CpuEntry`, which loops over workgroups.
llvm::Function& make_entry(llvm::Function& function, const KernelInfo& info, const Gang& gang, uint32_t scratch_bytes);

/// Replaces the branches on which a gang's threads may disagree with `Op::mask` and selects. The others stay, and code
/// that no thread wants is jumped over: a block that touches memory always has an active thread.
void linearize(llvm::Function& function, const Gang& gang);

/// Rewrites a linearised function, whose values belong to one thread, to compute those of a whole gang in vectors.
void widen(llvm::Function& function, const Gang& gang, const Machine& machine);

/// Gives masks a word per lane between blocks and in logic. Without mask registers that is what comparisons produce and
/// blends consume, whereas LLVM would pack them into narrower lanes at every boundary.
void unpack_masks(llvm::Function& function);

/// Compiles the module of `entry` to an object file whose code starts with that function.
std::string generate_object(llvm::Function& entry, const Machine& machine);

/// Links an object file into a flat image that runs from any page. Throws `CompileError` if it imports anything.
std::string link_image(const std::string& object);

}  // namespace treadle::compiler::cpu
