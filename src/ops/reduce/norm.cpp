#include <treadle/norm.hpp>

#include <bit>

#include "norm_lines.treadle.hpp"
#include "norm_rows.treadle.hpp"
#include "ops/common/broadcast.hpp"
#include "ops/common/types.hpp"
#include "ops/reduce/kernels/rows_plan.hpp"
#include "ops/reduce/lines.hpp"

namespace treadle {
namespace {

using reduce::Work;

/// One call of any of the norms.
class NormCall : public ops::Call {
 public:
  NormCall(const char* operation, const Norm& family, Commands& commands, const NormOptions& options, const Tensor& x,
           const Tensor& out)
      : Call(operation, family, commands), options_(options), x_(x) {
    input("x", x, ops::float_types);
    require(options.epsilon >= 0, "epsilon", "is {}, but must not be negative", options.epsilon);
    if (!options.variant.empty()) check_variant(options.variant, family.variants());
    residual_ = broadcast("residual", options.residual, x.shape());
    out_ = output("out", out, x.type(), x.shape());
    if (options.sum) sum_ = output("sum", options.sum, x.type(), x.shape());
    require(!clashes(sum_, {out_}), "sum", "overlaps out");
    norm_.epsilon = options.epsilon;
  }

  Tensor over_last_axes(bool centers) {
    const size_t first = axis("axis", options_.axis.value_or(-1), x_.rank());
    const Dims normalized = x_.shape().part(first);
    weight_ = broadcast("weight", options_.weight, normalized);
    bias_ = broadcast("bias", options_.bias, normalized);
    norm_.centers = centers;
    norm_.per_line = normalized.product();
    return record({x_.shape().part(0, first).product(), normalized.product(), 1}, Work::transform);
  }

  Tensor over_groups(std::optional<int64_t> groups) {
    const size_t channel_axis = take_channels();
    require(channel_axis != 0, "axis", "is the first, which counts the items of the batch");
    const int64_t channels = x_.extent(channel_axis), count = groups.value_or(std::max<int64_t>(channels, 1));
    require(count > 0 && channels % count == 0, "groups", "is {}, which does not divide {} channels", count, channels);
    norm_.centers = true;
    norm_.period = ops::Divider::by(count);
    norm_.per_line = channels / count;
    const int64_t items = x_.extent(0),
                  run = x_.shape().part(1, channel_axis).product() * x_.shape().part(channel_axis + 1).product();
    if (count == channels && channel_axis + 1 == x_.rank()) return record({items, run, channels}, Work::transform);
    // A group must be one line, so the channels go second.
    Dims order;
    for (size_t i = 0; i < x_.rank(); ++i)
      if (i != channel_axis) order.push_back(static_cast<int64_t>(i));
    order.insert(1, static_cast<int64_t>(channel_axis));
    const Tensor result = out_;
    for (Tensor* tensor : {&x_, &residual_, &out_, &sum_})
      if (*tensor) *tensor = tensor->permuted(order);
    norm_.run = ops::Divider::by(run);
    record({items * count, norm_.per_line * run, 1}, Work::transform);
    return result;
  }

  Tensor with_statistics(const Tensor& mean, const Tensor& variance) {
    const size_t channel_axis = take_channels();
    const int64_t channels = x_.extent(channel_axis);
    input("mean", given_mean_ = mean, x_.type(), {channels});
    input("variance", given_variance_ = variance, x_.type(), {channels});
    require(!options_.mean && !options_.inverse_deviation, "options", "ask for statistics, but none are computed");
    norm_.period = ops::Divider::by(channels);
    norm_.per_line = 1;
    const int64_t before = x_.shape().part(0, channel_axis).product(),
                  after = x_.shape().part(channel_axis + 1).product();
    return record(after == 1 ? Dims{1, before, channels} : Dims{before * channels, after, 1}, Work::apply);
  }

 private:
  Tensor broadcast(const char* argument, const Tensor& tensor, const Dims& shape) const {
    if (!tensor) return {};
    const DType type = x_.type();
    input(argument, tensor, {&type, 1});
    // Leading axes of one position change nothing.
    Tensor given = tensor;
    while (given.rank() > shape.size() && given.extent(0) == 1) given = given.select(0, 0);
    return ops::broadcast(*this, argument, given, shape);
  }

  /// Takes parameters for each channel, and gives the axis of those.
  size_t take_channels() {
    const size_t channel_axis = axis("axis", options_.axis.value_or(1), x_.rank());
    weight_ = broadcast("weight", options_.weight, {x_.extent(channel_axis)});
    bias_ = broadcast("bias", options_.bias, {x_.extent(channel_axis)});
    return channel_axis;
  }

  Tensor statistic(const char* argument, const Tensor& given, int64_t count) const {
    if (!given) return {};
    output(argument, given, DType::f32, given.shape());
    require(given.size() == count, argument, "has {} elements, but must have {}", given.size(), count);
    require(!clashes(given, {out_, sum_}), argument, "overlaps another output");
    require(x_.size() != 0 || count == 0, argument, "would be of no elements");
    return given;
  }

  /// Whether a group for each line is best: where it has a read for each thread, or else where the lines are few.
  bool suits_rows(const Dims& shape) const {
    const Limits& limits = device().limits;
    const uint64_t reads = shape[1] * size_of(x_.type()) / 16;
    if (!options_.variant.empty() || limits.subgroup_width < 8 || norm_.per_line != shape[1] ||
        reads > reduce::row_threads * reduce::most_row_reads)
      return false;
    return reads >= reduce::row_threads / (deterministic() ? 4 : 1) ||
           (!deterministic() && shape[0] <= 8 * limits.compute_units);
  }

  void record_rows(const Tensor& x, const Tensor& residual, const Tensor& weight, const Tensor& bias, const Tensor& out,
                   const Tensor& sum) const {
    const auto length = static_cast<uint32_t>(x.extent(1));
    const size_t index = std::bit_width(ops::parts(length * size_of(x.type()) / 16, reduce::row_threads) - 1);
    const AnyKernel kernel =
        ops::float_kernel(x.type(), kernels::treadle_norm_rows_f32[index], kernels::treadle_norm_rows_f16[index],
                          kernels::treadle_norm_rows_bf16[index]);
    const reduce::RowsPlan plan{static_cast<uint64_t>(x.stride(0)), length, norm_.centers,
                                1 / static_cast<float>(length), norm_.epsilon};
    commands().dispatch(kernel, x.extent(0), plan, x.elements(), residual.elements(), weight.elements(),
                        bias.elements(), out.elements(), sum.elements());
  }

  /// Records the norm of `x_` seen as `shape`, which is [outer, length, inner].
  Tensor record(const Dims& shape, Work work) {
    const Tensor mean = statistic("mean", options_.mean, shape[0] * shape[2]);
    const Tensor deviation = statistic("inverse_deviation", options_.inverse_deviation, shape[0] * shape[2]);
    require(!clashes(deviation, {mean}), "inverse_deviation", "overlaps mean");
    if (x_.size() == 0) return out_;

    using enum reduce::Parameters;
    const bool by_element = weight_ && norm_.run.divisor == 1 && norm_.period.divisor == 1;
    norm_.parameters = norm_.per_line == 1 || (!weight_ && !bias_) ? by_line
                       : !by_element                               ? by_run
                       : bias_                                     ? weights_and_biases
                                                                   : weights;
    const int64_t run = norm_.parameters == by_run ? norm_.run.divisor : 0;
    const Tensor lines = x_.try_reshaped(shape);
    const reduce::LineLaunch launch(*this, lines ? lines : dense(x_).reshaped(shape), 1, 2, work, options_.variant,
                                    run);
    const size_t alignment = launch.alignment();
    const Tensor residual = dense(residual_, alignment), weight = dense(weight_, alignment),
                 bias = dense(bias_, alignment);
    const Tensor given_mean = dense(given_mean_), given_variance = dense(given_variance_);

    // Each thread writes only the positions that it has read, so an output may be the same view as x or the residual.
    const auto is_direct = [&](const Tensor& wanted, size_t least_alignment, InPlace in_place) {
      return wanted.is_dense() && wanted.elements().alignment() >= least_alignment &&
             !clashes(wanted, {x_, residual}, in_place) && !clashes(wanted, {weight, bias, given_mean, given_variance});
    };
    const auto write_elements = [&](const Tensor& wanted, const auto& then) {
      write(wanted, wanted && is_direct(wanted, alignment, InPlace::if_same_view), then);
    };
    const auto write_statistic = [&](const Tensor& wanted, const auto& then) {
      write(wanted, wanted && is_direct(wanted, 1, InPlace::never), then);
    };
    const bool plain = norm_.run.divisor == 1 && norm_.period.divisor == 1 && !mean && !deviation && !given_mean;
    const auto record_into = [&](const Tensor& out, const Tensor& sum, const Tensor& means, const Tensor& deviations) {
      if (plain && alignment == 16 && suits_rows(shape))
        return record_rows(launch.x(), residual, weight, bias, out, sum);
      launch.record_transform(kernels::treadle_norm_f32, kernels::treadle_norm_f16, kernels::treadle_norm_bf16, norm_,
                              launch.x().elements(), residual.elements(), weight.elements(), bias.elements(),
                              given_mean.elements(), given_variance.elements(), out.elements(), sum.elements(),
                              means.elements(), deviations.elements());
    };
    write_elements(out_, [&](const Tensor& out) {
      write_elements(sum_, [&](const Tensor& sum) {
        write_statistic(mean, [&](const Tensor& means) {
          write_statistic(deviation, [&](const Tensor& deviations) { record_into(out, sum, means, deviations); });
        });
      });
    });
    return out_;
  }

  const NormOptions& options_;
  Tensor x_, residual_, weight_, bias_, given_mean_, given_variance_, out_, sum_;
  reduce::Normalization norm_{};
};

}  // namespace

Tensor Norm::layer_norm(Commands& commands, const NormOptions& options, const Tensor& x, const Tensor& out) const {
  return NormCall("layer_norm", *this, commands, options, x, out).over_last_axes(true);
}

Tensor Norm::rms_norm(Commands& commands, const NormOptions& options, const Tensor& x, const Tensor& out) const {
  return NormCall("rms_norm", *this, commands, options, x, out).over_last_axes(false);
}

Tensor Norm::group_norm(Commands& commands, const NormOptions& options, const Tensor& x, int64_t groups,
                        const Tensor& out) const {
  return NormCall("group_norm", *this, commands, options, x, out).over_groups(groups);
}

Tensor Norm::instance_norm(Commands& commands, const NormOptions& options, const Tensor& x, const Tensor& out) const {
  return NormCall("instance_norm", *this, commands, options, x, out).over_groups({});
}

Tensor Norm::batch_norm(Commands& commands, const NormOptions& options, const Tensor& x, const Tensor& mean,
                        const Tensor& variance, const Tensor& out) const {
  return NormCall("batch_norm", *this, commands, options, x, out).with_statistics(mean, variance);
}

std::vector<std::string> Norm::variants() const { return reduce::variants_for(device().info(), Work::transform); }

}  // namespace treadle
