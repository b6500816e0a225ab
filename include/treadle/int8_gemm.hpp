// Matrix products and convolutions of 8-bit integers, with exact 32-bit sums.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <treadle/activation.hpp>
#include <treadle/quantize.hpp>
#include <treadle/window.hpp>

namespace treadle {

/// What becomes of the sums: `activation(sum * scales + bias)`, which is then quantised if there is a `scale`.
struct Int8Options {
  /// A number for each column or output channel: of i32, added to the sum itself, or a float, added after the scales.
  Tensor bias = {};
  Activation activation = Activation::none;
  /// The one scale and zero point of a result of u8 or i8.
  Tensor scale = {}, zero_point = {};
  /// The result's. By default the zero point's or u8 with a `scale`, f32 if an operand has one, and else i32.
  std::optional<DType> type = {};
  /// One of `Int8Gemm::variants`, to use in place of the best.
  std::string variant = {};
};

namespace int8 {

/// An operand as its rows or columns, which are called lines. The terms have a number for each line, or are absent.
struct Lines {
  /// [..., lines, depth], or longer with zeros at the end of each line.
  Tensor bytes;
  int64_t depth = 0;
  /// The operand's own type. If `bytes` have the other, each was moved by 128.
  DType source = DType::i8;
  Tensor zeros = {}, scales = {}, bias = {}, sums = {};
};

}  // namespace int8

/// A right operand in the form that the kernels read, from `Int8Gemm::pack`. It shares no memory with its source.
class Int8Weights {
 public:
  /// That of the operand that was packed.
  const Dims& shape() const { return shape_; }

 private:
  friend class Int8Gemm;
  Int8Weights(int8::Lines columns, const Dims& shape) : columns_(std::move(columns)), shape_(shape) {}
  int8::Lines columns_;
  Dims shape_;
};

/// Products of u8 and i8 in any mix. Sums are exact, and wrap modulo 2^32; results do not depend on the variant.
class Int8Gemm : public Family {
 public:
  using Family::Family;

  /// The variants that this device can run.
  std::vector<std::string> variants() const;

  /// NumPy's product, as ONNX's MatMulInteger and QLinearMatMul. The scales and zero points of `a` broadcast to
  /// [..., M, 1] or are a vector of M, and those of `b` broadcast to [..., 1, N].
  Tensor matmul(Commands& commands, const Int8Options& options, const Quantized& a, const Quantized& b,
                const Tensor& out = {}) const;
  /// The same, without the passes that would bring `b` into form and sum its columns.
  Tensor matmul(Commands& commands, const Int8Options& options, const Quantized& a, const Int8Weights& b,
                const Tensor& out = {}) const;
  /// Prepares a right operand for many products. It is ready for those recorded, or submitted, after this.
  Int8Weights pack(Commands& commands, const Quantized& b) const;

  /// ONNX's ConvInteger and QLinearConv, over one or two axes. `w` is [outputs, inputs / groups, height, width] in
  /// either layout. `x` has one scale and zero point, and `w` one or one for each output channel.
  Tensor convolve(Commands& commands, const Int8Options& options, const Window& window, const Quantized& x,
                  const Quantized& w, int64_t groups = 1, const Tensor& out = {}) const;
  /// The variants that `convolve` takes: those of products, and "direct".
  std::vector<std::string> convolution_variants() const;
};

}  // namespace treadle
