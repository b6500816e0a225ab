// What Vulkan needs beyond the passes that all shading languages share. vulkan_target.cpp sets their order.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>

#include <string>

#include "compiler/hub.hpp"

namespace treadle::compiler::vulkan {

using InstructionSet = llvm::SmallPtrSet<const llvm::Instruction*, 8>;

/// Replaces the handle of each `#variable` statement by its number, and returns their declarations. Takes hub form.
std::string declare_native_variables(llvm::Function& function);

/// Hides how narrow a number is where a driver would go wrong if it knew. Takes and leaves hub form.
void hide_widths(llvm::Function& function);

/// Rewrites the arithmetic that a driver would recognise as an operation which it then gets wrong. Takes a legalized
/// kernel.
void hide_idioms(llvm::Function& function);

/// The barriers and fences of a legalized kernel that must order buffers as well as workgroup memory, which makes them
/// wait for every access in flight.
InstructionSet find_buffer_ordering(llvm::Function& function);

}  // namespace treadle::compiler::vulkan
