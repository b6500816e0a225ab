// Checks a GEMM, chooses its variant and records it.
#include <fmt/format.h>

#include <limits>

#include "gemm_bf16.treadle.hpp"
#include "gemm_f16.treadle.hpp"
#include "gemm_f32.treadle.hpp"
#include "ops/gemm/variants.hpp"

namespace treadle {
namespace {

std::vector<AnyKernel> library_kernels(DType input, DType output) {
  const auto list = [](const auto& handles) { return std::vector<AnyKernel>(handles.begin(), handles.end()); };
  using enum DType;
  if (input == f32 && output == f32) return list(kernels::treadle_gemm_f32);
  if (input == f16 && output == f16) return list(kernels::treadle_gemm_f16);
  if (input == f16 && output == f32) return list(kernels::treadle_gemm_f16_f32);
  if (input == bf16 && output == bf16) return list(kernels::treadle_gemm_bf16);
  if (input == bf16 && output == f32) return list(kernels::treadle_gemm_bf16_f32);
  throw Unsupported("gemm", "other types", "operands of f32, f16 or bf16, and a product of the same type or f32",
                    fmt::format("{} and {}", name_of(input), name_of(output)));
}

void cut_into_tiles(gemm::Plan& plan, GemmVariant variant) {
  plan.tile_m = variant.tile_m;
  plan.tile_n = variant.tile_n;
  plan.tiles_m = gemm::parts(plan.m, plan.tile_m);
  plan.tiles_n = gemm::parts(plan.n, plan.tile_n);
  // The product lies in a buffer, so this cannot overflow.
  const uint64_t tiles = uint64_t{plan.tiles_m} * plan.tiles_n * plan.batch;
  if (constexpr uint64_t most = std::numeric_limits<int32_t>::max(); tiles > most)
    throw Unsupported("gemm", "fewer tiles", fmt::format("at most {}", most), std::to_string(tiles));
}

}  // namespace

GemmBase::GemmBase(Device device, DType input, DType output, std::vector<AnyKernel> kernels, Mode mode)
    : Family(std::move(device), mode), input_(input), output_(output), kernels_(std::move(kernels)) {}

std::vector<GemmVariant> GemmBase::variants(std::optional<DType> operands) const {
  std::vector<GemmVariant> found;
  for (const gemm::Variant& variant : gemm::all_variants())
    if (variant.suits(device().info(), operands.value_or(input_))) found.push_back(variant.id);
  return found;
}

GemmVariant GemmBase::variant_for(const GemmProblem& problem) const {
  return gemm::choose(device().info(), input_, gemm::check_sizes(problem), problem.variant).id;
}

GemmVariant GemmBase::record(Commands& commands, const GemmProblem& problem, const Operand& lhs, const Operand& rhs,
                             const Operand& product, const std::function<void(Arguments&, size_t)>& set_functor) const {
  if (const Device other = commands.device(); other != device())
    throw ShapeError(
        "gemm", "commands",
        fmt::format("are for another device ({}) than this GEMM ({})", other.info().id, device().info().id));
  gemm::Job job = gemm::check(problem, input_, output_, lhs, rhs, product);
  const gemm::Variant& variant = gemm::choose(device().info(), input_, job.plan, problem.variant);
  if (job.product.empty()) return variant.id;
  cut_into_tiles(job.plan, variant.id);

  // The parameters of gemm::multiply, in order.
  enum Parameter : uint8_t { plan, left, right, result, bias, residual, functor };
  Arguments arguments(kernels_.at(static_cast<size_t>(variant.slot)));
  set_functor(arguments, functor);
  for (const detail::Binding& binding : arguments.bindings())
    if (job.product.overlaps(AnyBuffer(binding.region)))
      throw ShapeError("gemm", "product", "overlaps a buffer of the functor");

  const Grid groups = variant.prepare(commands, job);
  arguments.set(plan, job.plan).set(result, job.product).set(bias, job.bias).set(residual, job.residual);
  // A kernel may reach its operands through tensor maps alone.
  arguments.set(left, job.lhs).set(right, job.rhs).uses(job.lhs, false).uses(job.rhs, false);
  commands.dispatch(arguments, groups);
  return variant.id;
}

Gemm::Gemm(const Device& device, DType operands, std::optional<DType> product, Mode mode)
    : GemmBase(device, operands, product.value_or(operands), library_kernels(operands, product.value_or(operands)),
               mode) {}

GemmVariant Gemm::encode(Commands& commands, const GemmProblem& problem, const Operand& lhs, const Operand& rhs,
                         const Operand& product) const {
  return record(commands, problem, lhs, rhs, product, [&](Arguments& arguments, size_t index) {
    arguments.set(index, static_cast<uint32_t>(problem.activation));
  });
}

}  // namespace treadle
