// Layer, RMS, group, instance and batch normalisation.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <treadle/commands.hpp>
#include <treadle/family.hpp>

namespace treadle {

/// The options of a norm. Any tensor may be left out, and all but the statistics have the input's type.
struct NormOptions {
  /// The results are multiplied by `weight`, and then `bias` is added. For layer and RMS norm they broadcast to the
  /// normalised axes; for the others they have an element for each channel.
  Tensor weight, bias;
  float epsilon = 1e-5F;
  /// For layer and RMS norm, the first of the normalised axes: by default the last. For the others, the axis of the
  /// channels: by default 1.
  std::optional<int64_t> axis;
  /// Broadcast and added to the input, in `float`, before anything else.
  Tensor residual;
  /// An output for that sum, which may be the input or the residual.
  Tensor sum;
  /// Outputs of f32, of any shape that has an element for each set of elements that is normalised together.
  Tensor mean, inverse_deviation;
  /// One of `variants()`, in place of the library's choice.
  std::string variant;
};

/// Norms of f32, f16 and bf16: `(x - mean) / sqrt(variance + epsilon)`. The output may be the input or the residual.
class Norm : public Family {
 public:
  using Family::Family;

  /// Records the norm over the last axes.
  Tensor layer_norm(Commands& commands, const NormOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// The same with a mean of zero.
  Tensor rms_norm(Commands& commands, const NormOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// Records the norm over each of `groups` runs of channels, in each item of the first axis.
  Tensor group_norm(Commands& commands, const NormOptions& options, const Tensor& x, int64_t groups,
                    const Tensor& out = {}) const;
  /// The same with a group for each channel.
  Tensor instance_norm(Commands& commands, const NormOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// Records the norm with a given `mean` and `variance` for each channel.
  Tensor batch_norm(Commands& commands, const NormOptions& options, const Tensor& x, const Tensor& mean,
                    const Tensor& variance, const Tensor& out = {}) const;

  /// The variants that this device has.
  std::vector<std::string> variants() const;
};

}  // namespace treadle
