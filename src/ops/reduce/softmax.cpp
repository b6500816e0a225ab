#include <treadle/softmax.hpp>

#include "ops/reduce/lines.hpp"
#include "softmax_lines.treadle.hpp"

namespace treadle {
namespace {

Tensor record(const Softmax& family, Commands& commands, const SoftmaxOptions& options, const Tensor& x,
              const Tensor& out, bool logarithm) {
  const ops::Call call(logarithm ? "log_softmax" : "softmax", family, commands);
  call.input("x", x, ops::float_types);
  const size_t axis = call.axis("axis", options.axis, x.rank());
  if (!options.variant.empty()) call.check_variant(options.variant, family.variants());
  Tensor result = call.output("out", out, x.type(), x.shape());
  if (result.size() == 0) return result;

  const reduce::LineLaunch launch(call, x, axis, axis + 1, reduce::Work::transform, options.variant);
  const auto write = [&](const Tensor& target) {
    launch.record_transform(kernels::treadle_softmax_f32, kernels::treadle_softmax_f16, kernels::treadle_softmax_bf16,
                            logarithm, launch.x().elements(), target.elements());
  };
  return call.write_dense(result, {x}, write, ops::Call::InPlace::if_same_view, launch.alignment());
}

}  // namespace

Tensor Softmax::softmax(Commands& commands, const SoftmaxOptions& options, const Tensor& x, const Tensor& out) const {
  return record(*this, commands, options, x, out, false);
}

Tensor Softmax::log_softmax(Commands& commands, const SoftmaxOptions& options, const Tensor& x,
                            const Tensor& out) const {
  return record(*this, commands, options, x, out, true);
}

std::vector<std::string> Softmax::variants() const {
  return reduce::variants_for(device().info(), reduce::Work::transform);
}

}  // namespace treadle
