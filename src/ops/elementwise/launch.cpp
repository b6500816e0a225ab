#include "ops/elementwise/launch.hpp"

#include "ops/common/dealer.hpp"
#include "ops/common/words.hpp"

namespace treadle::elementwise {
namespace {

using ops::Axes;

/// A launch takes about as long as this many elements do, so fewer are not worth a second one.
constexpr int64_t launch_elements = int64_t{1} << 20;

/// Whether `tensor`'s neighbours in memory lie along another axis than the output's, so that reading it as it is would
/// use one element of each line that it fetches.
bool crosses(const Tensor& tensor, const Tensor& out) {
  if (tensor.size() < launch_elements / 16 || tensor.is_dense() || !out.is_dense()) return false;
  const Axes<1> axes = Axes<1>::of(tensor).merged();
  constexpr int64_t line_floats = 16;
  return std::abs(axes.strides[0].back()) >= line_floats && std::ranges::count(axes.strides[0], 1) != 0;
}

/// The launches of one kernel, whose plan has room for `N` inputs.
template <size_t N>
class Launcher {
 public:
  Launcher(const ops::Call& call, Arguments& arguments, size_t inputs, std::span<const Feed> feeds, const Tensor& out)
      : call_(call), arguments_(arguments), elements_(gpu_elements(inputs)) {
    Axes<N + 1> axes{out.shape()};
    Dims still = out.shape();
    std::ranges::fill(still, 0);
    axes.strides.fill(still);
    bind(axes, 0, out);
    plan_.output = format_of(out);
    for (size_t k = 0; k < feeds.size(); ++k) {
      const Feed& feed = feeds[k];
      plan_.inputs[k] = {format_of(feed.tensor), feed.source, feed.constant};
      if (feed.source == Source::position) axes.strides[k + 1] = dense_strides(out.shape());
      if (feed.source != Source::memory) continue;
      const Tensor tensor = crosses(feed.tensor, out) ? call.dense(feed.tensor) : feed.tensor;
      bind(axes, k + 1, tensor.shape() == out.shape() ? tensor : tensor.broadcast_to(out.shape()));
    }
    record(axes.sorted().merged());
  }

 private:
  static Format format_of(const Tensor& tensor) {
    return {tensor.type(), static_cast<uint32_t>(size_of(tensor.type()))};
  }

  void bind(Axes<N + 1>& axes, size_t k, const Tensor& tensor) {
    axes.strides[k] = tensor.strides();
    axes.origins[k] = tensor.origin();
    misaligned_[k] = tensor.elements().alignment() < 4 * size_of(tensor.type());
    arguments_.set_buffer(arguments_.info().parameters[2 + k].offset, tensor.elements());
  }

  /// Whether each row of each operand starts with an aligned quad, or with one value for a whole quad.
  bool starts_with_quads(const Axes<N + 1>& axes) const {
    for (size_t k = 0; k <= N; ++k) {
      const int64_t stride = axes.strides[k].back();
      if (stride != 0 && (stride != 1 || axes.row_alignment(k) < 4 || misaligned_[k])) return false;
    }
    return true;
  }

  void record(const Axes<N + 1>& axes) {
    const int64_t length = axes.shape.back(), tail = length % 4;
    const bool quads = !call_.device().features.has(Feature::cpu) && starts_with_quads(axes);
    if (quads && tail == 0) return record_as(axes, true);
    if (!quads || axes.rank() > 1 || length < launch_elements) return record_as(axes, false);
    Axes<N + 1> part = axes;
    part.shape[0] = length - tail;
    record_as(part, true);
    for (size_t k = 0; k <= N; ++k) part.origins[k] += part.shape[0] * part.strides[k][0];
    part.shape[0] = tail;
    record_as(part, false);
  }

  void record_as(const Axes<N + 1>& axes, bool quads) {
    const bool cpu = call_.device().features.has(Feature::cpu);
    Plan<N> plan = plan_;
    plan.quads = quads;
    const auto launch = [&](const ops::Deal<N + 1>& dealt, uint64_t threads) {
      plan.deal = dealt;
      for (size_t k = 0; k < N; ++k)
        if (plan_.inputs[k].source == Source::memory) {
          const bool repeats = cpu ? dealt.strides[k + 1] == 0 : quads && axes.strides[k + 1].back() == 0;
          plan.inputs[k].source = repeats ? Source::repeated : Source::memory;
        }
      call_.commands().launch(arguments_.set(0, plan), threads);
    };
    ops::deal(quads ? ops::in_words(axes, 4) : axes, call_.device(), quads ? elements_ / 4 : elements_, launch);
  }

  const ops::Call& call_;
  Arguments& arguments_;
  uint32_t elements_;
  Plan<N> plan_;
  std::array<bool, N + 1> misaligned_{};
};

}  // namespace

void launch(const ops::Call& call, Arguments& arguments, size_t inputs, std::span<const Feed> feeds,
            const Tensor& out) {
  if (out.size() == 0) return;
  const bool clashes = std::ranges::any_of(feeds, [&](const Feed& feed) {
    return ops::Call::clashes(out, {feed.tensor}, ops::Call::InPlace::if_same_view);
  });
  call.write(out, !clashes, [&](const Tensor& target) {
    if (plan_inputs(inputs) == 3)
      Launcher<3>(call, arguments, inputs, feeds, target);
    else
      Launcher<most_inputs>(call, arguments, inputs, feeds, target);
  });
}

}  // namespace treadle::elementwise
