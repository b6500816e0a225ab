#include "compiler/targets/vulkan/glsl.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bundle/abi.hpp"

namespace treadle::compiler::vulkan {
namespace {

void add_once(std::vector<std::string>& lines, const std::string& line) {
  if (!llvm::is_contained(lines, line)) lines.push_back(line);
}

}  // namespace

Glsl::Glsl(const Unit& unit, std::string variables)
    : unit_(unit), ordering_(find_buffer_ordering(unit.function)), start_(std::move(variables)) {}

void Glsl::extension(const std::string& name) { add_once(extensions_, "#extension " + name + " : require"); }

void Glsl::global(const std::string& declaration) { add_once(globals_, declaration); }

std::string Glsl::type_name(const llvm::Type& type, bool is_signed) {
  const unsigned bits = type.getPrimitiveSizeInBits();
  if (type.isVectorTy()) return fmt::format("uvec{}", bits / 32);
  if (type.isFloatingPointTy()) return bits == 32 ? "float" : "double";
  if (bits == 1) return "bool";
  return fmt::format("{}int{}", is_signed ? "" : "u", bits == 32 ? "" : fmt::format("{}_t", bits));
}

std::string Glsl::literal(const llvm::Constant& value) {
  const llvm::Type& type = *value.getType();
  if (const auto* real = dyn_cast<llvm::ConstantFP>(&value)) {
    const llvm::APFloat& number = real->getValueAPF();
    if (!number.isNormal() && !number.isPosZero())
      return reinterpret(literal(*llvm::ConstantInt::get(type.getContext(), number.bitcastToAPInt())), type);
    return fmt::format("{:#}{}", number.convertToDouble(), type.isFloatTy() ? "" : "lf");
  }
  if (const auto* vector = dyn_cast<llvm::FixedVectorType>(&type)) {
    std::vector<std::string> components(vector->getNumElements());
    for (auto [index, component] : llvm::enumerate(components)) component = literal(*value.getAggregateElement(index));
    return fmt::format("{}({})", type_name(type), fmt::join(components, ", "));
  }
  const uint64_t number = isa<llvm::UndefValue>(value) ? 0 : cast<llvm::ConstantInt>(value).getZExtValue();
  if (type.isIntegerTy(1)) return number ? "true" : "false";
  if (type.isIntegerTy(64)) return fmt::format("{}ul", number);
  return type.isIntegerTy(32) ? fmt::format("{}u", number) : fmt::format("{}({}u)", type_name(type), number);
}

std::string Glsl::declare(const llvm::Type& type, const std::string& name, bool exact) {
  return fmt::format("{}{} {}", exact ? "precise " : "", type_name(type), name);
}

std::string Glsl::convert(const std::string& value, const llvm::Type& type, bool is_signed) {
  return fmt::format("{}({})", type_name(type, is_signed), value);
}

std::string Glsl::reinterpret(const std::string& value, const llvm::Type& type) {
  const char* to_real = type.isFloatTy() ? "uintBitsToFloat" : "uint64BitsToDouble";
  const char* to_integer = type.isIntegerTy(32) ? "floatBitsToUint" : "doubleBitsToUint64";
  return fmt::format("{}({})", type.isIntegerTy() ? to_integer : to_real, value);
}

// `?:` would become a branch unless its operands were all variables or literals.
std::string Glsl::select(Operands operands) {
  return fmt::format("mix({}, {}, {})", operands[2], operands[1], operands[0]);
}

std::string Glsl::is_nan(const std::string& value) { return fmt::format("isnan({})", value); }

std::string Glsl::in_buffer(const llvm::Argument&, const std::string& address, llvm::Instruction& access) {
  const llvm::Type& type = shader::accessed_type(access);
  const std::string element = type_name(type);
  const char* qualifier = access.isVolatile() && !access.isAtomic() ? "volatile"
                          : ordering_.empty()                       ? ""
                                                                    : "nonprivate";
  const std::string reference = fmt::format("at_{}{}{}", qualifier, *qualifier ? "_" : "", element);
  global(fmt::format("layout(buffer_reference, scalar, buffer_reference_align = {}) {} buffer {} {{ {} value; }};",
                     type.getPrimitiveSizeInBits().getFixedValue() / 8, qualifier, reference, element));
  return fmt::format("{}({}{}).value", reference, address, isa<llvm::LoadInst>(access) ? " + spread" : "");
}

std::string Glsl::loop(bool rolled) {
  if (rolled) extension("GL_EXT_control_flow_attributes");
  return (rolled ? "[[dont_unroll]] " : "") + Dialect::loop(rolled);
}

std::pair<std::string, std::string> Glsl::once() { return {"do {", "} while (false);"}; }

std::string Glsl::declare(const shader::Array& array, const std::string& name) {
  const std::string element = type_name(*array.element);
  std::string declaration = fmt::format("{} {}[{}]", element, name, array.count);
  if (array.space == Space::local) return declaration;
  if (array.space == Space::block) {
    global(fmt::format("layout(set = 0, binding = 0, std140) uniform Arguments {{ {}; }};", declaration));
    // lavapipe reads an address that all lanes share even if none is active, so there a zero makes them seem to differ.
    constexpr size_t zero = offsetof(abi::Header, zero) / sizeof(uint32_t);
    extension("GL_KHR_shader_subgroup_basic");
    global("layout(constant_id = 1) const bool on_software = false;");
    start_ += fmt::format("  uint spread = on_software ? gl_SubgroupInvocationID & {}[{}][{}] : 0u;\n", name, zero / 4,
                          zero % 4);
  } else if (array.space == Space::constant) {
    std::vector<std::string> values(array.values.size());
    for (auto [text, value] : llvm::zip(values, array.values)) text = literal(*value);
    global(fmt::format("const {} = {{{}}};", declaration, fmt::join(values, ", ")));
  } else if (array.count != 0) {
    global(fmt::format("shared {};", declaration));
  } else {
    global("layout(constant_id = 0) const uint dynamic_bytes = 0u;");
    global(fmt::format("shared {} {}[dynamic_bytes == 0u ? 1u : (dynamic_bytes - 1u) / {}u + 1u];", element, name,
                       array.element->getPrimitiveSizeInBits().getFixedValue() / 8));
  }
  return {};
}

std::string Glsl::program(const std::string& body) {
  for (const char* name : {"GL_EXT_buffer_reference", "GL_EXT_scalar_block_layout", "GL_EXT_spirv_intrinsics",
                           "GL_EXT_shader_explicit_arithmetic_types", "GL_KHR_memory_scope_semantics"})
    extension(name);
  const std::array<uint32_t, 3> size = shader::declared_group_size(unit_);
  return fmt::format(
      "#version 460\n#pragma use_vulkan_memory_model\n{}\n\n"
      "layout(local_size_x = {}, local_size_y = {}, local_size_z = {}) in;\n{}\n\nvoid main() {{\n{}{}}}\n",
      fmt::join(extensions_, "\n"), size[0], size[1], size[2], fmt::join(globals_, "\n"), start_, body);
}

}  // namespace treadle::compiler::vulkan
