// Recording a checked job.
#pragma once

#include <functional>

#include "ops/gemm/job.hpp"
#include "ops/gemm/kernels/plans.hpp"

namespace treadle::gemm {

/// Records a job with the library's kernels, and returns the variant that it took.
GemmVariant run(const ops::Call& call, Job job, std::optional<GemmVariant> forced);

/// Records one pass of a job with the kernel of a variant, whose splits it ignores unless it makes them itself.
using Launch = void (*)(const ops::Call& call, const Job& job, GemmVariant variant);

/// Records a job in as many passes as `variant` takes.
void run_with(const ops::Call& call, const Job& job, GemmVariant variant, Launch launch);

/// Cuts a plan's products into tiles of `tile_m` x `tile_n`. Throws `Unsupported` if they are too many.
void set_tiles(const ops::Call& call, Plan& plan, uint32_t tile_m, uint32_t tile_n);

/// Records a job with the kernels of a `TREADLE_GEMM`. `set_functor` fills in the parameter whose index it is given.
void launch_tiles(const ops::Call& call, Job job, GemmVariant id, std::span<const AnyKernel> kernels,
                  const std::function<void(Arguments&, size_t)>& set_functor);

/// The library's kernels for tiles. Throws `Unsupported` for types that it lacks.
std::span<const AnyKernel> library_kernels(DType input, DType output);

/// Those for a job, which on a CPU with a matrix unit may be others.
std::span<const AnyKernel> tile_kernels(const ops::Call& call, const Job& job);

/// Each records a job with one of the kernels for special shapes.
void launch_thin(const ops::Call& call, Job job, GemmVariant variant);
void launch_small(const ops::Call& call, Job job, GemmVariant variant);
void launch_panels(const ops::Call& call, const Job& job);

/// Records the decoding of a job's quantised weights into scratch memory, and points the job at that.
void unpack(const ops::Call& call, Job& job);

/// Records a copy of a job's left operand as f32, with the rows of a batch side by side, and returns it.
Tensor widened(const ops::Call& call, const Job& job);

/// What those kernels need to know of a job's epilogue.
inline Results results_of(const Job& job) {
  const Plan& plan = job.plan;
  return {plan.product,       plan.bias, plan.residual, plan.alpha, plan.beta, job.activation, job.output == DType::f32,
          plan.residual_first};
}

}  // namespace treadle::gemm
