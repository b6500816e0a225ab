#include <llvm/IR/InstIterator.h>

#include <treadle/kernel/builtins.hpp>

#include "bundle/wgsl.hpp"
#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/target.hpp"
#include "compiler/targets/webgpu/passes.hpp"
#include "compiler/targets/webgpu/wgsl.hpp"

namespace treadle::compiler {
namespace {

// WGSL has no barrier for a subgroup, and scans only sums. With subgroups of one lane neither is missed.
bool suits_wide_subgroups(llvm::Function& kernel) {
  const auto sums = [](llvm::CallInst* scan) {
    const auto* how = dyn_cast<llvm::ConstantInt>(scan->getArgOperand(0));
    return !how || llvm::is_contained({builtin::Combine::add, builtin::Combine::add_f32},
                                      static_cast<builtin::Combine>(how->getZExtValue()));
  };
  return uses_subgroups(kernel) && calls_of(kernel, Builtin::subgroup_barrier).empty() &&
         llvm::all_of(calls_of(kernel, Builtin::scan), sums);
}

std::string emit_webgpu(const Unit& unit, const Profile& profile) {
  // No device has these, so the image is only there to say which line needs them.
  for (const bundle::Requirement& requirement : unit.image.requirements)
    if (requirement.feature == Feature::f64 || requirement.feature == Feature::atomic64) return {};

  llvm::Function& function = unit.function;
  // A fault is written over its claim.
  function.getArg(bounds::fault_parameter)->replaceAllUsesWith(function.getArg(bounds::claim_parameter));
  webgpu::unroll_inner_loops(function);
  webgpu::narrow_counts(unit);
  webgpu::keep_roundings(function);
  const std::vector<shader::Array> arrays =
      shader::legalize(unit, {.buffers = shader::Buffers::words,
                              .subgroups = profile.features.has(Feature::subgroups) && suits_wide_subgroups(function),
                              .signed_atomics = false,
                              .unproved_barriers = false});
  webgpu::reduce_to_words(function);

  // WebGPU counts each variable as a multiple of 16 bytes, and `agree` has one of its own.
  unit.image.shared_bytes = shader::padded_shared_bytes(arrays) + (calls_of(function, Builtin::agree).empty() ? 0 : 16);
  webgpu::Wgsl dialect(unit);
  const std::string text = shader::print(function, arrays, dialect);
  unit.image.entry = "main";
  unit.image.code = bundle::wgsl::Shader(text).link();
  return {};
}

}  // namespace

Target webgpu_target() {
  return {Feature::webgpu,
          {{"subgroups", {Feature::subgroups}, true, suits_wide_subgroups}, {"portable", {}}},
          emit_webgpu};
}

}  // namespace treadle::compiler
