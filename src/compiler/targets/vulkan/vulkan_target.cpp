#include <llvm/IR/InstIterator.h>

#include "compiler/target.hpp"
#include "compiler/targets/vulkan/glsl.hpp"
#include "compiler/targets/vulkan/spirv.hpp"

namespace treadle::compiler {
namespace {

constexpr const char* portable = "portable";

bool has_optional_instructions(llvm::Function& kernel) {
  return llvm::any_of(llvm::instructions(kernel), [](llvm::Instruction& instruction) {
    const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction);
    return update ? update->getType()->isFloatTy() : builtin_of(instruction) == Builtin::dot4;
  });
}

std::string emit_vulkan(const Unit& unit, const Profile& profile) {
  // Any other profile requires the optional instructions that it uses. Devices with cooperative matrices all have f16.
  const bool optional = profile.name != portable;
  const shader::Abilities abilities{
      .float_atomics = optional, .f16_rounding = profile.features != Features{}, .packed_dot = optional};
  std::string variables = vulkan::declare_native_variables(unit.function);
  vulkan::hide_widths(unit.function);
  const std::vector<shader::Array> arrays = shader::legalize(unit, abilities);
  vulkan::hide_idioms(unit.function);
  for (const shader::Array& array : arrays)
    if (array.space == Space::shared)
      unit.image.shared_bytes += array.count * array.element->getPrimitiveSizeInBits().getFixedValue() / 8;
  vulkan::Glsl dialect(unit, std::move(variables));
  std::string glsl = shader::print(unit.function, arrays, dialect);
  unit.image.code = vulkan::to_spirv(glsl, unit.info.name, profile.features.has(Feature::cooperative_matrix2));
  return glsl;
}

}  // namespace

Target vulkan_target() {
  using enum Feature;
  return {vulkan,
          {{"cooperative_matrix2", {cooperative_matrix2}, true},
           {"cooperative_int8", {cooperative_int8}, true},
           {"cooperative_bf16", {cooperative_bf16, cooperative_matrix}, true},
           {"cooperative_matrix", {cooperative_matrix}, true},
           {"cooperative_matrix8", {cooperative_matrix8}, true},
           {"extended", {}, true, has_optional_instructions},
           {portable, {}}},
          emit_vulkan};
}

}  // namespace treadle::compiler
