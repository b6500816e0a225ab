// A shader's buffers and push constants as a kernel's parameters.
#pragma once

#include "compiler/frontend/spirv/types.hpp"

namespace treadle::compiler::spirv {

/// What a variable that the host supplies stands for.
struct Resource {
  Slot slot;
  /// The layout of one buffer, as this variable sees it.
  const Type* contents = nullptr;
  /// The part of `KernelInfo::buffers` that it has: more than one in an array of buffers.
  size_t first_buffer = 0, buffers = 0;
  bool writable = false, coherent = false;
  /// Whether the variable holds pointers to the buffers, and not the buffers.
  bool by_pointer = false;
};

/// Adds to `info` a parameter for each resource among `variables`, in the order of their bindings and with push
/// constants last. Variables of a kind that Treadle lacks are left out, to be refused where they are used.
std::map<Id, Resource> add_resources(const std::vector<const Instruction*>& variables, const Binary& binary,
                                     Types& types, KernelInfo& info);

/// The array that ends `contents` or is all of it, if it is open, and its offset.
std::optional<Type::Member> open_array(const Type& contents);

/// The host's view of one value of `type`, in which nothing overlaps and all is aligned.
TypeInfo reflect(const Type& type);

/// The same for an element of `array`, padded to its stride.
TypeInfo reflect_element(const Type& array);

/// `name` with an underscore for each character that C++ does not allow in one, or `otherwise` if it is empty.
std::string identifier(std::string name, std::string otherwise);

}  // namespace treadle::compiler::spirv
