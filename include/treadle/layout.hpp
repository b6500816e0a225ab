// Copies that rearrange a tensor's elements.
#pragma once

#include <span>
#include <vector>

#include <treadle/family.hpp>
#include <treadle/scalar.hpp>

namespace treadle {

/// ONNX's `Slice`: negative bounds count from the end, and those outside the axis are moved to its ends.
struct SliceOptions {
  Dims starts, ends;
  /// By default the first ones.
  Dims axes{};
  /// By default ones.
  Dims steps{};
};

/// What lies past the ends of `a b c`: a value; `c b | a b c | b a`; `a a | a b c | c c`; or `b c | a b c | a b`.
enum class PadMode : uint8_t { constant, reflect, edge, wrap };

/// ONNX's `Pad`.
struct PadOptions {
  /// How many positions to add at each end of each of `axes`. A negative number first takes that many away.
  Dims before, after;
  /// By default the last ones.
  Dims axes{};
  PadMode mode = PadMode::constant;
  Scalar value = 0;
};

/// Give `sizes`, or `parts`.
struct SplitOptions {
  int64_t axis = 0;
  /// Each part's extent along `axis`.
  std::vector<int64_t> sizes{};
  /// How many parts of equal extent to make; the last ones are shorter if they must be.
  int64_t parts = 0;
};

/// Copies of any type, exact to the bit. Inputs and outputs have any strides, and may overlap. Where no copy is needed,
/// `Tensor` has views of the same kinds.
class Layout : public Family {
 public:
  using Family::Family;

  /// `x` in other memory: by default dense.
  Tensor copy(Commands& commands, const Tensor& x, const Tensor& out = {}) const;
  /// The tensor whose axis `i` is `axes[i]` of `x`. With no axes, their order is reversed.
  Tensor transpose(Commands& commands, const Dims& axes, const Tensor& x, const Tensor& out = {}) const;
  /// A part of `x`.
  Tensor slice(Commands& commands, const SliceOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// `x` repeated to the shape that it and `shape` broadcast to.
  Tensor expand(Commands& commands, const Dims& shape, const Tensor& x, const Tensor& out = {}) const;
  /// `x` laid end to end `repeats[i]` times along axis `i`. The shorter of shape and `repeats` gains leading ones.
  Tensor tile(Commands& commands, const Dims& repeats, const Tensor& x, const Tensor& out = {}) const;
  /// `parts` end to end along `axis`.
  Tensor concat(Commands& commands, int64_t axis, std::span<const Tensor> parts, const Tensor& out = {}) const;
  /// The reverse. `outs` is empty, or has a tensor for each part.
  std::vector<Tensor> split(Commands& commands, const SplitOptions& options, const Tensor& x,
                            std::span<const Tensor> outs = {}) const;
  /// `x` with a border.
  Tensor pad(Commands& commands, const PadOptions& options, const Tensor& x, const Tensor& out = {}) const;
};

}  // namespace treadle
