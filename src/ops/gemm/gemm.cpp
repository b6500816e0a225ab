// The form that takes buffers and layouts, as BLAS does.
#include "ops/common/enums.hpp"
#include "ops/gemm/choice.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/gemm/variants.hpp"

namespace treadle {

GemmBase::GemmBase(Device device, DType input, DType output, std::vector<AnyKernel> kernels, Mode mode)
    : Family(std::move(device), mode),
      input_(ops::check_enum("gemm", "operands", input)),
      output_(ops::check_enum("gemm", "product", output)),
      kernels_(std::move(kernels)) {}

std::vector<GemmVariant> GemmBase::variants() const {
  return kernels_.empty() ? gemm::library_variants(device().info(), input_, output_)
                          : gemm::tile_variants(device().info(), input_);
}

GemmVariant GemmBase::variant_for(const GemmProblem& problem) const {
  const gemm::Job job{input_, output_, gemm::check_sizes(problem)};
  return kernels_.empty() ? gemm::choose_for_library(device().info(), mode(), job, problem.variant)
                          : gemm::choose(device().info(), input_, job.plan, problem.variant).id;
}

GemmVariant GemmBase::record(Commands& commands, const GemmProblem& problem, const Operand& lhs, const Operand& rhs,
                             const Operand& product, const std::function<void(Arguments&, size_t)>& set_functor) const {
  const ops::Call call("gemm", *this, commands);
  const gemm::Job job = gemm::check(problem, input_, output_, lhs, rhs, product);
  if (kernels_.empty()) return gemm::run(call, job, problem.variant);
  const GemmVariant variant = variant_for(problem);
  if (!job.product.empty()) gemm::launch_tiles(call, job, variant, kernels_, set_functor);
  return variant;
}

Gemm::Gemm(const Device& device, DType operands, std::optional<DType> product, Mode mode)
    : GemmBase(device, operands, product.value_or(operands), {}, mode) {
  gemm::library_kernels(operands, product.value_or(operands));
}

GemmVariant Gemm::encode(Commands& commands, const GemmProblem& problem, const Operand& lhs, const Operand& rhs,
                         const Operand& product) const {
  return record(commands, problem, lhs, rhs, product, {});
}

}  // namespace treadle
