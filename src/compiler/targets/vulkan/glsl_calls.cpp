// The numbers given to `spirv_instruction` are from the specifications of SPIR-V and GLSL.std.450.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/IntrinsicInst.h>

#include <treadle/kernel/builtins.hpp>

#include "compiler/targets/vulkan/glsl.hpp"

namespace treadle::compiler::vulkan {
namespace {

namespace Intrinsic = llvm::Intrinsic;
using llvm::AtomicRMWInst;

std::string applied(std::string_view function, Operands arguments) {
  return fmt::format("{}({})", function, fmt::join(arguments, ", "));
}

std::string combine(const llvm::CallInst& call, const char* prefix, const std::string& word) {
  using builtin::Combine;
  const auto how = static_cast<Combine>(constant_argument(call, 0));
  const bool least = how == Combine::min_signed || how == Combine::min_unsigned || how == Combine::min_f32;
  const std::string function = prefix + std::string(how == Combine::add || how == Combine::add_f32 ? "Add"
                                                    : least                                        ? "Min"
                                                                                                   : "Max");
  if (how >= Combine::add_f32) return fmt::format("floatBitsToUint({}(uintBitsToFloat({})))", function, word);
  const bool is_signed = how == Combine::min_signed || how == Combine::max_signed;
  return is_signed ? fmt::format("uint({}(int({})))", function, word) : fmt::format("{}({})", function, word);
}

const char* approximation(const llvm::CallInst& call) {
  using builtin::Approximation;
  switch (static_cast<Approximation>(constant_argument(call, 0))) {
    case Approximation::exp2: return "exp2";
    case Approximation::log2: return "log2";
    case Approximation::sin: return "sin";
    case Approximation::cos: return "cos";
    case Approximation::rsqrt: return "inversesqrt";
    case Approximation::reciprocal: return "1.0 / ";
    case Approximation::sqrt: return "sqrt";
  }
  fail(call, "there is no such approximation");
}

}  // namespace

std::string Glsl::synchronise(const llvm::Instruction& instruction, const char* function, const char* scopes) const {
  const bool buffers = ordering_.contains(&instruction);
  return fmt::format("{}({}, gl_StorageSemanticsShared{}, gl_SemanticsAcquireRelease{})", function, scopes,
                     buffers ? " | gl_StorageSemanticsBuffer" : "",
                     buffers ? " | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible" : "");
}

std::string Glsl::intrinsic(const llvm::CallInst& call, Operands arguments) {
  const Intrinsic::ID id = call.getIntrinsicID();
  const std::string type = type_name(*call.getType());
  switch (id) {
    case Intrinsic::fabs: return applied("abs", arguments);
    case Intrinsic::sqrt: return applied("sqrt", arguments);
    case Intrinsic::fma: return applied("fma", arguments);
    case Intrinsic::floor: return applied("floor", arguments);
    case Intrinsic::ceil: return applied("ceil", arguments);
    case Intrinsic::trunc: return applied("trunc", arguments);
    case Intrinsic::roundeven: return applied("roundEven", arguments);
    case Intrinsic::umin: return applied("min", arguments);
    case Intrinsic::umax: return applied("max", arguments);
    case Intrinsic::smin:
    case Intrinsic::smax:
      return fmt::format("{0}({1}({2}({3}), {2}({4})))", type, id == Intrinsic::smin ? "min" : "max",
                         type_name(*call.getType(), true), arguments[0], arguments[1]);
    case Intrinsic::minnum:
    case Intrinsic::maxnum: {
      // GLSL's own `min` and `max` may return either operand when one is NaN.
      const char* name = id == Intrinsic::minnum ? "min_number" : "max_number";
      global(fmt::format("spirv_instruction(set = \"GLSL.std.450\", id = {0}) {1} {2}({1}, {1});",
                         id == Intrinsic::minnum ? 79 : 80, type, name));
      return applied(name, arguments);
    }
    case Intrinsic::ctpop: return fmt::format("uint(bitCount({}))", arguments[0]);
    case Intrinsic::ctlz: return fmt::format("uint(31 - findMSB({}))", arguments[0]);
    case Intrinsic::cttz: return fmt::format("min(uint(findLSB({})), 32u)", arguments[0]);
    case Intrinsic::bitreverse: return applied("bitfieldReverse", arguments);
    default: fail(call, fmt::format("Vulkan has no `{}`", call.getCalledFunction()->getName().str()));
  }
}

std::string Glsl::call(const llvm::CallInst& call, Operands arguments) {
  const std::optional<Builtin> builtin = builtin_of(call);
  if (!builtin) return intrinsic(call, arguments);
  const auto subgroup = [&](const char* family, std::string text) {
    extension(std::string("GL_KHR_shader_subgroup_") + family);
    return text;
  };
  switch (*builtin) {
    case Builtin::hardware_group_id: return fmt::format("gl_WorkGroupID[{}]", arguments[0]);
    case Builtin::local_id: return fmt::format("gl_LocalInvocationID[{}]", arguments[0]);
    case Builtin::barrier: return synchronise(call, "controlBarrier", "gl_ScopeWorkgroup, gl_ScopeWorkgroup");
    case Builtin::subgroup_barrier:
      return subgroup("basic", synchronise(call, "controlBarrier", "gl_ScopeSubgroup, gl_ScopeSubgroup"));
    case Builtin::group_fence: return synchronise(call, "memoryBarrier", "gl_ScopeWorkgroup");
    case Builtin::subgroup_size: return subgroup("basic", "gl_SubgroupSize");
    case Builtin::subgroup_lane: return subgroup("basic", "gl_SubgroupInvocationID");
    case Builtin::subgroup_id: return subgroup("basic", "gl_SubgroupID");
    case Builtin::shuffle: return subgroup("shuffle", applied("subgroupShuffle", arguments));
    case Builtin::ballot: return subgroup("ballot", fmt::format("pack64(subgroupBallot({}).xy)", arguments[0]));
    case Builtin::reduce: return subgroup("arithmetic", combine(call, "subgroup", arguments[1]));
    case Builtin::scan: return subgroup("arithmetic", combine(call, "subgroupInclusive", arguments[1]));
    case Builtin::approximate: return fmt::format("{}({})", approximation(call), arguments[1]);
    case Builtin::f16_to_f32: return fmt::format("unpackHalf2x16(uint({})).x", arguments[0]);
    case Builtin::f32_to_f16: return fmt::format("float16BitsToUint16(float16_t({}))", arguments[0]);
    case Builtin::dot4: {
      extension("GL_EXT_integer_dot_product");
      std::array<std::string, 2> sides;
      for (unsigned side : {0, 1})
        sides[side] = constant_argument(call, 3 + side) ? "int(" + arguments[side] + ")" : arguments[side];
      return fmt::format("{} + uint({})", arguments[2], applied("dotPacked4x8EXT", sides));
    }
    default: fail(call, fmt::format("Vulkan has no `{}`", call.getCalledFunction()->getName().str()));
  }
}

std::string Glsl::atomic(llvm::Instruction& instruction, Operands x) {
  if (isa<llvm::FenceInst>(instruction)) return synchronise(instruction, "memoryBarrier", "gl_ScopeQueueFamily");
  const char* scope =
      space_of(shader::root_of(instruction)) == Space::shared ? "gl_ScopeWorkgroup" : "gl_ScopeQueueFamily";
  const llvm::Type& type = shader::accessed_type(instruction);
  if (type.isIntegerTy(64)) extension("GL_EXT_shader_atomic_int64");
  if (type.isFloatTy()) extension("GL_EXT_shader_atomic_float");
  // The zeros say that an access is relaxed, and orders no kind of storage.
  if (isa<llvm::LoadInst>(instruction)) return fmt::format("atomicLoad({}, {}, 0, 0)", x[0], scope);
  if (isa<llvm::StoreInst>(instruction)) return fmt::format("atomicStore({}, {}, {}, 0, 0)", x[1], x[0], scope);
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  if (!update) return fmt::format("atomicCompSwap({}, {}, 0, 0, 0, 0)", fmt::join(x, ", "), scope);
  const auto named = [&](const char* name) {
    return fmt::format("atomic{}({}, {}, {}, 0, 0)", name, x[0], x[1], scope);
  };
  switch (update->getOperation()) {
    case AtomicRMWInst::Xchg: return named("Exchange");
    case AtomicRMWInst::And: return named("And");
    case AtomicRMWInst::Or: return named("Or");
    case AtomicRMWInst::Xor: return named("Xor");
    case AtomicRMWInst::UMin: return named("Min");
    case AtomicRMWInst::UMax: return named("Max");
    case AtomicRMWInst::Min:
    case AtomicRMWInst::Max: {
      // GLSL's own functions take their signedness from the memory, which is unsigned.
      const bool least = update->getOperation() == AtomicRMWInst::Min;
      const char* name = least ? "atomic_signed_min" : "atomic_signed_max";
      global(fmt::format("spirv_instruction(id = {0}) {1} {2}(spirv_by_reference {1}, int, int, {1});",
                         least ? 236 : 238, type_name(type), name));
      return fmt::format("{}({}, {}, 0, {})", name, x[0], scope, x[1]);
    }
    default: return named("Add");
  }
}

}  // namespace treadle::compiler::vulkan
