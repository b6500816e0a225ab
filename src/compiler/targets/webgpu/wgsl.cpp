#include "compiler/targets/webgpu/wgsl.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bundle/abi.hpp"
#include "compiler/targets/webgpu/passes.hpp"

namespace treadle::compiler::webgpu {

namespace Intrinsic = llvm::Intrinsic;

std::string Wgsl::type_name(const llvm::Type& type, bool is_signed) {
  if (type.isVectorTy()) return fmt::format("vec{}u", type.getPrimitiveSizeInBits().getFixedValue() / 32);
  return type.isFloatTy() ? "f32" : type.isIntegerTy(1) ? "bool" : is_signed ? "i32" : "u32";
}

std::string Wgsl::helper(std::string_view name, Operands arguments) {
  globals_.emplace(helper_text(name));
  return fmt::format("{}({})", name, fmt::join(arguments, ", "));
}

std::string Wgsl::input(const std::string& name, const char* type) {
  inputs_.insert(fmt::format("@builtin({0}) {0}: {1}", name, type));
  return name;
}

std::string Wgsl::from_bits(const llvm::ConstantFP& value) {
  return helper("from_bits", {{fmt::format("{:#x}u", value.getValueAPF().bitcastToAPInt().getZExtValue())}});
}

std::string Wgsl::literal(const llvm::Constant& value) {
  if (const auto* real = dyn_cast<llvm::ConstantFP>(&value)) {
    const llvm::APFloat& number = real->getValueAPF();
    return number.isNormal() || number.isPosZero() ? fmt::format("{}f", number.convertToDouble()) : from_bits(*real);
  }
  if (value.getType()->isVectorTy()) {
    std::string text;
    for (unsigned i = 0; const llvm::Constant* word = value.getAggregateElement(i); ++i)
      text += (i == 0 ? "(" : ", ") + literal(*word);
    return type_name(*value.getType()) + text + ")";
  }
  const uint64_t number = isa<llvm::UndefValue>(value) ? 0 : cast<llvm::ConstantInt>(value).getZExtValue();
  return value.getType()->isIntegerTy(1) ? fmt::format("{}", number != 0) : fmt::format("{}u", number);
}

std::string Wgsl::declare(const llvm::Type& type, const std::string& name, bool) {
  return fmt::format("var {}: {}", name, type_name(type));
}

std::string Wgsl::define(const llvm::Type&, const std::string& name, bool) { return "let " + name; }

std::string Wgsl::convert(const std::string& value, const llvm::Type& type, bool is_signed) {
  return fmt::format("{}({})", type_name(type, is_signed), value);
}

std::string Wgsl::reinterpret(const std::string& value, const llvm::Type& type) {
  return fmt::format("bitcast<{}>({})", type_name(type), value);
}

std::string Wgsl::select(Operands operands) {
  return fmt::format("select({}, {}, {})", operands[2], operands[1], operands[0]);
}

std::string Wgsl::is_nan(const std::string& value) { return helper("is_nan", {&value, 1}); }

// A loop would do, but implementations count the turns of every loop.
std::pair<std::string, std::string> Wgsl::once() { return {"switch (0u) { default {", "} }"}; }

std::string Wgsl::intrinsic(const llvm::CallInst& call, Operands x) {
  constexpr std::pair<Intrinsic::ID, const char*> unary[] = {{Intrinsic::fabs, "abs"},
                                                             {Intrinsic::sqrt, "sqrt"},
                                                             {Intrinsic::floor, "floor"},
                                                             {Intrinsic::ceil, "ceil"},
                                                             {Intrinsic::trunc, "trunc"},
                                                             {Intrinsic::roundeven, "round"},
                                                             {Intrinsic::ctpop, "countOneBits"},
                                                             {Intrinsic::ctlz, "countLeadingZeros"},
                                                             {Intrinsic::cttz, "countTrailingZeros"},
                                                             {Intrinsic::bitreverse, "reverseBits"}};
  const Intrinsic::ID id = call.getIntrinsicID();
  const auto* constant = dyn_cast<llvm::ConstantFP>(call.getArgOperand(0));
  for (auto [known, name] : unary)
    if (id == known) return fmt::format("{}({})", name, constant ? from_bits(*constant) : x[0]);
  const char* extreme = llvm::is_contained({Intrinsic::umin, Intrinsic::smin, Intrinsic::minnum}, id) ? "min" : "max";
  switch (id) {
    case Intrinsic::fma: return fmt::format("fma({})", fmt::join(x, ", "));
    case Intrinsic::umin:
    case Intrinsic::umax: return fmt::format("{}({}, {})", extreme, x[0], x[1]);
    case Intrinsic::smin:
    case Intrinsic::smax: return fmt::format("u32({}(i32({}), i32({})))", extreme, x[0], x[1]);
    case Intrinsic::minnum:
    case Intrinsic::maxnum:
      return fmt::format("select(select({0}({1}, {2}), {1}, {4}), {2}, {3})", extreme, x[0], x[1], is_nan(x[0]),
                         is_nan(x[1]));
    default: fail(call, fmt::format("WebGPU has no `{}`", call.getCalledFunction()->getName().str()));
  }
}

std::string Wgsl::subgroup_call(const llvm::CallInst& call, Operands x) {
  // Indexed by `builtin::Combine`.
  constexpr std::pair<const char*, const char*> ways[] = {{"Add", "u32"}, {"Min", "i32"}, {"Max", "i32"},
                                                          {"Min", "u32"}, {"Max", "u32"}, {"Add", "f32"},
                                                          {"Min", "f32"}, {"Max", "f32"}};
  const auto builtin = builtin_of(call);
  if (builtin == Builtin::shuffle) return fmt::format("subgroupShuffle({}, {})", x[0], x[1]);
  if (builtin == Builtin::ballot) return fmt::format("subgroupBallot({})", x[0]);
  const auto [operation, type] = ways[constant_argument(call, 0)];
  return fmt::format("bitcast<u32>(subgroup{}{}(bitcast<{}>({})))", builtin == Builtin::scan ? "Inclusive" : "",
                     operation, type, isa<llvm::Constant>(call.getArgOperand(1)) ? x[1] + " ^ zero()" : x[1]);
}

std::string Wgsl::call(const llvm::CallInst& call, Operands x) {
  if (llvm::StringRef name = call.getCalledFunction()->getName(); name.consume_front(helper_prefix))
    return helper(name, x);
  const std::optional<Builtin> builtin = builtin_of(call);
  if (!builtin) return intrinsic(call, x);
  switch (*builtin) {
    case Builtin::hardware_group_id: return fmt::format("{}[{}]", input("workgroup_id", "vec3u"), x[0]);
    case Builtin::local_id: return fmt::format("{}[{}]", input("local_invocation_id", "vec3u"), x[0]);
    case Builtin::subgroup_size: return input("subgroup_size");
    case Builtin::subgroup_lane: return input("subgroup_invocation_id");
    case Builtin::subgroup_id: return input("subgroup_id");
    case Builtin::barrier: return barrier();
    case Builtin::group_fence: return fence();
    case Builtin::agree: return helper("agree", {{x[0], input("local_invocation_index")}});
    case Builtin::approximate: {
      // Indexed by `builtin::Approximation`.
      constexpr const char* names[] = {"exp2", "log2", "sin", "cos", "inverseSqrt", "1.0f / ", "sqrt"};
      const auto* constant = dyn_cast<llvm::ConstantFP>(call.getArgOperand(1));
      return fmt::format("{}({})", names[constant_argument(call, 0)], constant ? from_bits(*constant) : x[1]);
    }
    default: return is_subgroup_operation(*builtin) ? subgroup_call(call, x) : intrinsic(call, x);
  }
}

std::string Wgsl::program(const std::string& body) {
  const std::array<uint32_t, 3> size = shader::declared_group_size(unit_);
  constexpr size_t zero = offsetof(abi::Header, zero) / sizeof(uint32_t);
  return fmt::format(
      "{0}@group(0) @binding(0) var<uniform> {1}: array<vec4u, {2}>;\n"
      "fn zero() -> u32 {{ return {1}[{3}][{4}]; }}\n{5}\n\n"
      "@compute @workgroup_size({6})\nfn main({7}) {{\n{8}}}\n",
      unit_.image.uses_subgroups ? "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n\n" : "", block_,
      unit_.info.block_bytes / 16, zero / 4, zero % 4, fmt::join(globals_, "\n"), fmt::join(size, ", "),
      fmt::join(inputs_, ", "), body);
}

}  // namespace treadle::compiler::webgpu
