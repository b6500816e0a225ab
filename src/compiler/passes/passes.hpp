// The passes between a front end and the targets: one function to a file. pipeline.cpp sets their order.
#pragma once

#include "compiler/hub.hpp"

namespace llvm {
class TargetMachine;
}

namespace treadle::compiler {

/// Runs LLVM's own function passes, named as for `opt -passes=`.
void run_llvm(llvm::Function& function, llvm::StringRef pipeline);

/// Runs LLVM's own module passes, such as "default<O3>", with what `machine` knows of its target.
void run_llvm(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* machine);

// From a front end's code to one function. These run once for a file.

/// Keeps a subgroup operation that comes just before a `break` or `return` inside its loop, so that only the lanes
/// that leave in the same iteration take part. Needs unoptimised code.
void anchor_subgroup_operations(llvm::Module& module);

/// Whether anything that `entry` calls can tell the subgroup's width. Needs code that is not yet flattened.
bool depends_on_width(const llvm::Function& entry);

/// Whether the order of a flattened kernel's atomics can show in its result.
bool depends_on_order(const llvm::Function& kernel);

/// Turns calls of `treadle_native`, whose operands are addresses, into the form of `NativeStatement`.
void lower_native_statements(llvm::Module& module);

/// Inlines into each of `entries` everything that it calls, the portable C library included, and deletes all other
/// functions. Calls that cannot be inlined stay for `refuse_impossible`.
void flatten(llvm::Module& module, llvm::ArrayRef<llvm::Function*> entries);

/// The metadata with which `flatten` marks a call that is part of a cycle.
inline constexpr llvm::StringLiteral recursive_call = "treadle.recursive";

/// Points calls of the C library, and what LLVM has for them, at the portable definitions.
void redirect_library_calls(llvm::Function& function);

/// Moves local variables to registers. An access that is certainly out of bounds stays, to be reported at run time.
void promote_locals(llvm::Function& function);

// From one function to hub form. These run once for each profile.

/// Answers `target::has` from `features` and removes the branches not taken. Returns the features asked about.
Features answer_target_queries(llvm::Function& function, Features features);

/// Computes thread and group positions from the hardware's and the launch's header, and keeps the threads that round
/// the launch up to whole groups from running.
void lower_launch_queries(const Unit& unit);

/// Asks for full unrolling of the short loops that index a local array, so that the array can live in registers.
void unroll_over_locals(llvm::Function& function);

/// Fails at the first thing that no device can do: the heap, exceptions, recursion, indirect or undefined calls,
/// mutable globals, types wider than 64 bits.
void refuse_impossible(llvm::Function& function);

/// Drops the ordering of atomics that nothing can synchronise with, and turns what ordering is left into fences.
void relax_atomics(llvm::Function& function);

/// Replaces the intrinsics that the hub lacks with plain instructions and loops.
void expand_intrinsics(llvm::Function& function);

/// Splits vectors, and structs held in registers, into their elements.
void scalarize(llvm::Function& function);

/// Splits loads and stores of odd sizes, or wider than their alignment, into natural ones.
void split_accesses(llvm::Function& function);

/// Holds each `half` as the i16 of its bits, and computes with it as a float. Needs code without vectors.
void lower_halves(llvm::Function& function);

/// Holds each integer of an odd width, or under `least_bits`, in the next of i8, i16, i32 and i64, its upper bits zero.
void widen_integers(llvm::Function& function, unsigned least_bits = 8);

/// Gives every access a root and an offset. An access that may have several roots becomes a choice among them.
void resolve_pointers(llvm::Function& function);

/// Brings a flattened kernel back to hub form after any of LLVM's passes have run on it.
void normalize(llvm::Function& function);

/// Gives a kernel subgroups of 32 lanes, by way of workgroup memory where the device's may be of another width. Needs
/// `normalize` afterwards.
void emulate_warps(const Unit& unit);

/// The attribute of a kernel that needs subgroups of four lanes or more, and gets warps where they may be narrower.
inline constexpr llvm::StringLiteral quads_attribute = "treadle-quads";

/// Guards every access that may leave its root, adding to `unit.image.sites`. Takes and leaves hub form. The kernel's
/// parameters 1 and 2 are `abi::Header::fault_claim` and `fault`; its buffers follow in the order of `info.buffers`.
/// A workgroup, local or constant root carries its name in the source as its own name, up to the first '.'.
void check_bounds(const Unit& unit);

/// Gives a counted loop a second copy without the branches that have a likely way, for the threads that can be shown
/// before it starts always to go that way. Takes and leaves hub form.
void hoist_guards(llvm::Function& function);

/// Hides the 8- and 16-bit results whose upper bits NVIDIA's compilers mistake, since they compute in wider registers.
/// Those are negations, where `int16_t(-x)` can be 32768, and a signed minimum or maximum with a constant.
void hide_narrow_signs(llvm::Function& function);

/// Gives a parameter that holds an array a root of its own, in place of its part of the argument block, so that
/// `check_bounds` knows where it ends. The root is a constant with no initialiser. Null for any other parameter.
llvm::GlobalVariable* argument_root(llvm::Module& module, const TypeInfo& parameter);

/// The attribute that holds such a root's offset in the argument block.
inline constexpr llvm::StringLiteral argument_attribute = "treadle-argument";

/// A type of a parameter's size from which `check_bounds` can tell the size of its elements.
llvm::Type* parameter_type(llvm::LLVMContext& context, const TypeInfo& parameter);

}  // namespace treadle::compiler
