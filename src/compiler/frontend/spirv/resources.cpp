#include "compiler/frontend/spirv/resources.hpp"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include "compiler/frontend/interface.hpp"

namespace treadle::compiler::spirv {

using Kind = Type::Kind;
using spv::StorageClass;

namespace {

// One variable's view of a resource. Several may share a binding.
struct View : Resource {
  Id variable = 0;
  std::string name;
  // Those of an array of buffers, outermost first.
  std::vector<uint32_t> extents;
  // What the host sees each buffer as a span of; for push constants, the value.
  TypeInfo element;
  // Whether that element only counts out the bytes.
  bool untyped = false;
};

// The type of all the numbers in `type`, if they have one.
std::optional<DType> common_dtype(const Type& type) {
  if (type.is_sequence()) return common_dtype(*type.element);
  std::set<std::optional<DType>> found;
  for (const Type::Member& member : type.members) found.insert(common_dtype(*member.type));
  if (type.kind == Kind::scalar) found.insert(type.dtype);
  return found.size() == 1 ? *found.begin() : std::nullopt;
}

TypeInfo element_of(const Type& contents) {
  std::optional<Type::Member> array = open_array(contents);
  if (!array)
    return reflect(contents.members.size() == 1 && contents.members[0].offset == 0 ? *contents.members[0].type
                                                                                   : contents);
  if (array->offset == 0) return reflect_element(*array->type);
  // A header and then an array have no element in common but their numbers.
  return scalar_type(
      common_dtype(contents).value_or((array->offset | array->type->stride) % 4 == 0 ? DType::u32 : DType::u8));
}

// A block without a name of its own, as GLSL allows, goes by that of its one member or else of its type.
std::string name_of(const View& view, const Binary& binary) {
  const Type& block = *view.contents;
  bool is_value = view.slot.kind == Slot::Kind::push_constant;
  std::string name = identifier(
      block.name, is_value ? "push_constants" : fmt::format("set{}_binding{}", view.slot.set, view.slot.binding));
  if (block.members.size() == 1 && view.slot.kind == Slot::Kind::storage)
    name = identifier(block.members[0].name, name);
  return identifier(binary.name(view.variable), name);
}

std::optional<View> view_of(const Instruction& variable, const Binary& binary, Types& types) {
  auto decoration = [&](Decoration kind) { return binary.decoration(variable.result, kind); };
  StorageClass storage{variable[0]};
  const Type* type = types.held_by(variable);
  if (!type || type->missing) return std::nullopt;
  View view;
  view.variable = variable.result;
  for (; type->kind == Kind::array && !type->open; type = type->element) view.extents.push_back(type->count);
  // In an array of several dimensions, Slang has pointers to the buffers.
  if (type->kind == Kind::pointer && !view.extents.empty() && storage == StorageClass::Uniform) {
    type = type->element;
    view.by_pointer = true;
    storage = StorageClass::StorageBuffer;
  }
  auto format = binary.formats.find(variable.result);
  const Type* stated = format == binary.formats.end() ? nullptr : &types.buffer_of(format->second);

  bool is_typed = storage == StorageClass::UniformConstant && type->kind == Kind::texels;
  if (!is_typed && type->kind != Kind::record) return std::nullopt;
  view.contents = type;
  if (is_typed) {
    // With no format, four channels of the type that the shader sees lose nothing.
    view.contents = stated ? stated : type->element ? type->element : &types.buffer_of({type->dtype, 4});
  } else if (storage == StorageClass::PushConstant && view.extents.empty()) {
    view.slot.kind = Slot::Kind::push_constant;
    if (binary.packs_push_constants) view.contents = &types.packed(*type);
  } else if (storage == StorageClass::Uniform && !binary.decoration(type->id, Decoration::BufferBlock)) {
    view.slot.kind = Slot::Kind::uniform;
  } else if (storage != StorageClass::Uniform && storage != StorageClass::StorageBuffer) {
    return std::nullopt;
  }
  bool is_storage = view.slot.kind == Slot::Kind::storage;
  view.slot.set = decoration(Decoration::DescriptorSet).value_or(0);
  view.slot.binding = decoration(Decoration::Binding).value_or(0);
  view.writable = is_storage && type->writable && !decoration(Decoration::NonWritable);
  view.coherent =
      is_storage && (type->coherent || decoration(Decoration::Coherent) || decoration(Decoration::Volatile));
  view.name = name_of(view, binary);
  view.element = is_storage ? element_of(stated ? *stated : *view.contents) : reflect(*view.contents);
  std::optional<Type::Member> array = open_array(*type);
  view.untyped = array && (stated || array->offset != 0);
  if (view.element.size == 0) return std::nullopt;
  return view;
}

// Adds the one parameter of `views`, which see the same buffers.
void add_parameter(std::span<View> views, KernelInfo& info) {
  // The smallest element can count out any buffer that suits the others.
  const View& chosen = *std::ranges::min_element(views, {}, [](const View& view) { return view.element.size; });
  Slot slot = chosen.slot;
  TypeInfo type = chosen.element;
  if (slot.kind != Slot::Kind::push_constant)
    type =
        span_type(std::move(type), llvm::any_of(views, std::mem_fn(&View::writable)), slot.kind == Slot::Kind::uniform);
  type.untyped = chosen.untyped || views.size() > 1;
  for (uint32_t extent : llvm::reverse(chosen.extents)) {
    if (uint64_t{type.size} * extent > UINT32_MAX) throw Invalid("'" + chosen.name + "' has too many buffers");
    type = array_type(std::move(type), extent);
  }
  std::string name = chosen.name;
  while (llvm::any_of(info.parameters, [&](const TypeInfo& other) { return other.name == name; })) name += '_';
  slot.parameter = info.parameters.size();
  size_t first = info.buffers.size();
  compiler::add_parameter(info, name, std::move(type));
  info.slots.push_back(slot);
  for (View& view : views) {
    view.slot = slot;
    view.first_buffer = first;
    view.buffers = info.buffers.size() - first;
    for (BufferInfo& buffer : std::span(info.buffers).subspan(first))
      buffer.element_alignment = std::max({buffer.element_alignment, view.element.alignment, view.contents->grain});
  }
}

}  // namespace

std::optional<Type::Member> open_array(const Type& contents) {
  if (contents.open) return Type::Member{&contents, 0, {}};
  if (!contents.members.empty() && contents.members.back().type->open) return contents.members.back();
  return std::nullopt;
}

std::map<Id, Resource> add_resources(const std::vector<const Instruction*>& variables, const Binary& binary,
                                     Types& types, KernelInfo& info) {
  std::vector<View> views;
  for (const Instruction* variable : variables)
    if (std::optional<View> view = view_of(*variable, binary, types)) views.push_back(std::move(*view));
  auto identity = [&](const View& view) {
    // Only storage buffers have a length, which lets each view find its own bounds.
    bool alone = view.slot.kind != Slot::Kind::storage;
    return std::tuple(view.slot.kind == Slot::Kind::push_constant, view.slot.set, view.slot.binding,
                      alone ? view.variable : 0, binary.bindings_may_collide ? view.name : "", view.extents);
  };
  std::ranges::stable_sort(views, {}, identity);
  for (auto first = views.begin(); first != views.end();) {
    auto end = std::find_if(first, views.end(), [&](const View& view) { return identity(view) != identity(*first); });
    add_parameter({first, end}, info);
    first = end;
  }
  std::map<Id, Resource> resources;
  for (const View& view : views) resources[view.variable] = static_cast<const Resource&>(view);
  return resources;
}

}  // namespace treadle::compiler::spirv
