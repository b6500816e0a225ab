// Records the kernels that take a product tile by tile.
#include <fmt/format.h>

#include <limits>

#include "gemm_amx.treadle.hpp"
#include "gemm_bf16.treadle.hpp"
#include "gemm_f16.treadle.hpp"
#include "gemm_f32.treadle.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/gemm/variants.hpp"

namespace treadle::gemm {
namespace {

template <const auto& Handles>
std::span<const AnyKernel> untyped() {
  static const std::vector<AnyKernel> kernels(Handles.begin(), Handles.end());
  return kernels;
}

}  // namespace

std::span<const AnyKernel> library_kernels(DType input, DType output) {
  using enum DType;
  if (input == f32 && output == f32) return untyped<kernels::treadle_gemm_f32>();
  if (input == f16 && output == f16) return untyped<kernels::treadle_gemm_f16>();
  if (input == f16 && output == f32) return untyped<kernels::treadle_gemm_f16_f32>();
  if (input == bf16 && output == bf16) return untyped<kernels::treadle_gemm_bf16>();
  if (input == bf16 && output == f32) return untyped<kernels::treadle_gemm_bf16_f32>();
  throw Unsupported("gemm", "other types", "operands of f32, f16 or bf16, and a product of the same type or f32",
                    fmt::format("{} and {}", name_of(input), name_of(output)));
}

std::span<const AnyKernel> tile_kernels(const ops::Call& call, const Job& job) {
  // Laying out the weights for the unit takes as long as multiplying them by four rows without it.
  const bool pays = call.deterministic() || std::min(job.plan.m, job.plan.n) > 4;
  if (!call.device().features.has(Feature::amx) || job.input != DType::bf16 || !job.plan.lhs.k_major || !pays)
    return library_kernels(job.input, job.output);
  const auto with = [](DType output, const AnyKernel& kernel) {
    std::vector all(std::from_range, library_kernels(DType::bf16, output));
    all[static_cast<size_t>(Slot::cpu_tiles)] = kernel;
    return all;
  };
  static const std::vector narrow = with(DType::bf16, kernels::treadle_gemm_amx_bf16),
                           wide = with(DType::f32, kernels::treadle_gemm_amx_f32);
  return job.output == DType::f32 ? wide : narrow;
}

void set_tiles(const ops::Call& call, Plan& plan, uint32_t tile_m, uint32_t tile_n) {
  plan.tile_m = tile_m, plan.tiles_m = parts(plan.m, tile_m);
  plan.tile_n = tile_n, plan.tiles_n = parts(plan.n, tile_n);
  // The product lies in a buffer, so this cannot overflow.
  call.limit("tiles", uint64_t{plan.tiles_m} * plan.tiles_n * plan.batch, std::numeric_limits<int32_t>::max());
}

void launch_tiles(const ops::Call& call, Job job, GemmVariant id, std::span<const AnyKernel> kernels,
                  const std::function<void(Arguments&, size_t)>& set_functor) {
  const Variant& variant = choose(call.device(), job.input, job.plan, id);
  job.plan.one_order = call.deterministic();
  set_tiles(call, job.plan, id.tile_m, id.tile_n);

  // The parameters of gemm::multiply, in order.
  enum Parameter : uint8_t { plan, left, right, result, bias, residual, functor };
  Arguments arguments(kernels[static_cast<size_t>(variant.slot)]);
  set_functor(arguments, functor);
  for (const treadle::detail::Binding& binding : arguments.bindings())
    call.require(!job.product.overlaps(AnyBuffer(binding.region)), "product", "overlaps a buffer of the functor");

  const Grid groups = variant.prepare(call.commands(), job);
  arguments.set(plan, job.plan).set(result, job.product).set(bias, job.bias).set(residual, job.residual);
  // A kernel may reach its operands through tensor maps alone.
  arguments.set(left, job.lhs).set(right, job.rhs).uses(job.lhs, false).uses(job.rhs, false);
  call.commands().dispatch(arguments, groups);
}

}  // namespace treadle::gemm
