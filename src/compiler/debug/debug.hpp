// Printing, assertions and debug builds. The calls that these passes leave for each other start with "treadle_debug".
#pragma once

#include "compiler/hub.hpp"
#include "compiler/target.hpp"

namespace treadle::compiler::debug {

/// Whether `instruction` calls `treadle_debug_NAME`; with no name, any such function.
inline bool is_call(const llvm::Instruction& instruction, llvm::StringRef name = "") {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  llvm::StringRef callee = call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
  return callee.consume_front("treadle_debug_") && (name.empty() || callee == name);
}

/// Calls `treadle_debug_NAME`, which takes any arguments and which optimisers know nothing of.
llvm::CallInst* call(llvm::IRBuilderBase& builder, llvm::StringRef name, llvm::ArrayRef<llvm::Value*> arguments);

/// Every call of it in `function`.
std::vector<llvm::CallInst*> calls(llvm::Function& function, llvm::StringRef name);

/// Gives the calls of C's, OpenCL's and CUDA's `printf` one form, which LLVM leaves alone. Runs before flattening.
void gather_printf(llvm::Module& module);

/// Adds a flattened kernel's prints to `unit.image.prints`, leaving calls that take nothing but words.
void number_prints(const Unit& unit);

/// Has those calls append to the `abi::Log`. Takes and leaves hub form.
void write_prints(const Unit& unit);

/// Turns what a failed `assert` calls in a flattened kernel into one of `bounds::index_checks`.
void check_assertions(llvm::Function& kernel);

/// Keeps the variables of the user's functions where a debugger can read them. Runs before flattening.
void keep_variables(llvm::Module& module, llvm::ArrayRef<llvm::Function*> entries);

/// Where a variable that is kept points to an object that holds pointers, shows the debugger a copy of that too, so
/// that the object can still leave memory. Runs after each round of inlining.
void show_copies(llvm::Function& entry);

/// The metadata in which `keep_variables` gives an entry the `DISubprogram` of the function that it calls.
inline constexpr llvm::StringLiteral kernel_subprogram = "treadle.subprogram";

/// Stands in for optimisation, which would have shown that the kernel never reaches the library's exceptions.
/// Also moves the variables' declarations to the start, out of the way of the passes to come.
void drop_dead_ends(llvm::Function& kernel);

/// An object that a debugger is to show under its own name.
struct Shown {
  /// A workgroup variable, and a local variable that holds its address.
  llvm::GlobalVariable* shared;
  llvm::AllocaInst* address;
};

/// Leaves the debug information of `entry` fit for a debugger, with the lines of libraries folded into the user's.
/// Each of `positions`, three words, becomes a variable of its own name in every function of the user's.
void describe(llvm::Function& entry, llvm::ArrayRef<llvm::AllocaInst*> positions, llvm::ArrayRef<Shown> shared);

/// The CPU, one thread at a time and unoptimised: see `abi::DebugEntry`.
Target target(Feature family);

}  // namespace treadle::compiler::debug
