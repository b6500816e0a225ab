// Between real numbers and the small integers that stand for them.
#pragma once

#include <cstdint>
#include <optional>

#include <treadle/commands.hpp>
#include <treadle/family.hpp>

namespace treadle {

/// Integers that stand for `(values - zero_point) * scale`. A scale that is left out is one, and a zero point zero.
struct Quantized {
  Tensor values;
  /// Of f32, f16 or bf16.
  Tensor scale = {};
  /// Of the values' type.
  Tensor zero_point = {};
};

/// Which values a scale and a zero point serve: all if there is one, and a position along `axis` if they are vectors.
struct QuantizeOptions {
  int64_t axis = 1;
  /// With this, they have the values' shape but for `axis`, along which each serves so many positions. Without it,
  /// those of the values' rank have one position along any one axis, and serve all of that axis.
  int64_t block_size = 0;
  /// The result's. By default integers have the zero point's type or else u8, and reals have the scale's.
  std::optional<DType> type = {};
};

/// How `Quantize::dynamic_quantize` fits integers to the range that it finds.
struct DynamicQuantizeOptions {
  /// u8 or i8. By default i8 if `symmetric`, and else u8.
  std::optional<DType> type = {};
  /// Whether zero stands for zero, and the largest magnitude becomes 127. There is then no zero point.
  bool symmetric = false;
  /// Whether each row along the last axis has a scale and zero point of its own.
  bool per_row = false;
};

/// Quantises and dequantises, as ONNX's QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear do.
class Quantize : public Family {
 public:
  using Family::Family;

  /// `x / scale + zero_point`, rounded to nearest even and saturated to u8, i8, u16 or i16. NaN gives the zero point.
  Tensor quantize(Commands& commands, const QuantizeOptions& options, const Tensor& x, const Tensor& scale,
                  const Tensor& zero_point = {}, const Tensor& out = {}) const;
  /// The reals that integers of those types, or of i32, stand for.
  Tensor dequantize(Commands& commands, const QuantizeOptions& options, const Quantized& x,
                    const Tensor& out = {}) const;
  /// Quantises with the f32 scale and the zero point that just span `x` and zero. They have no axes or, for each row,
  /// the shape of `x` with a last extent of one.
  Quantized dynamic_quantize(Commands& commands, const DynamicQuantizeOptions& options, const Tensor& x,
                             const Quantized& out = {}) const;
};

}  // namespace treadle
