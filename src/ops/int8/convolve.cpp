// Checks and records the convolutions of `Int8Gemm`.
#include "int8_windows.treadle.hpp"
#include "ops/common/window.hpp"
#include "ops/int8/product.hpp"

namespace treadle {
namespace int8 {
namespace {

SweptAxis swept(const ops::WindowAxis& axis) {
  const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
  return {ops::Divider::by(axis.output),
          ops::Divider::by(axis.taps),
          word(axis.input),
          word(axis.stride),
          word(axis.dilation),
          word(axis.before)};
}

class ConvolutionCall : ops::Call {
 public:
  ConvolutionCall(const Int8Gemm& family, Commands& commands, const Int8Options& options, const Window& window,
                  int64_t groups, const Quantized& x, const Quantized& w)
      : Call("int8_conv", family, commands), options_(options), groups_(groups) {
    check_operand(*this, {"x", "x_scale", "x_zero_point"}, x);
    check_operand(*this, {"w", "w_scale", "w_zero_point"}, w);
    const Dims& shape = w.values.shape();
    require(shape.size() == x.values.rank(), "w", "has shape {}, but must have as many axes as x", shape.text());
    geometry_ = ops::sweep_window(*this, window, x.values, shape.part(std::min<size_t>(2, shape.size())));
    outputs_ = shape[0];
    require(groups > 0 && outputs_ % groups == 0 && geometry_.channels % groups == 0, "groups",
            "is {}, which must divide {} input and {} output channels", groups, geometry_.channels, outputs_);
    require(shape[1] * groups == geometry_.channels, "w", "has {} channels for each output, but a group has {}",
            shape[1], geometry_.channels / groups);
    const int64_t depth = shape.part(1).product();
    limit("elements to each sum", depth, INT32_MAX - piece_bytes);
    left_ = {.bytes = geometry_.as_pixels(x.values),
             .depth = depth,
             .source = x.values.type(),
             .zeros = term_for(*this, "x_zero_point", x.zero_point, {}),
             .scales = term_for(*this, "x_scale", x.scale, {})};
    right_ = {.bytes = w.values.rank() == 4 ? w.values : w.values.reshaped({outputs_, shape[1], 1, shape[2]}),
              .depth = depth,
              .source = w.values.type(),
              .zeros = term_for(*this, "w_zero_point", w.zero_point, {outputs_}),
              .scales = term_for(*this, "w_scale", w.scale, {outputs_})};
  }

  Tensor record(const Tensor& out) {
    const DType type = result_type(*this, options_, left_.scales || right_.scales, out);
    right_.bias = term_for(*this, "bias", options_.bias, {outputs_});
    if (!options_.variant.empty()) check_variant(options_.variant, convolution_variants(device()));
    Tensor result = output("out", out, type, geometry_.output_shape(outputs_));
    if (result.size() == 0) return result;
    // Writing out the windows costs as much as two outputs of the direct kernel, and a tile is at least 32 wide.
    const bool direct = options_.variant.empty() ? outputs_ / groups_ < 4 : options_.variant == "direct";
    direct ? record_direct(geometry_.as_pixels(result)) : record_products(geometry_.as_pixels(result));
    return result;
  }

  static std::vector<std::string> convolution_variants(const DeviceInfo& device) {
    std::vector<std::string> names = variant_names(device);
    names.emplace_back("direct");
    return names;
  }

 private:
  int64_t image_pixels() const { return geometry_.y.output * geometry_.x.output; }

  /// The plan of a launch with `items` threads for each output pixel, and how many threads that makes.
  std::pair<Sweep, uint64_t> sweep(int64_t items) const {
    const uint64_t threads = Dims{geometry_.batch, image_pixels(), items}.product();
    limit("results, or pieces of windows", threads, UINT32_MAX);
    using ops::Divider;
    return {{swept(geometry_.y), swept(geometry_.x), Divider::by(geometry_.channels / groups_),
             Divider::by(outputs_ / groups_), static_cast<uint32_t>(groups_), Divider::by(items)},
            threads};
  }

  void record_direct(const Tensor& out) const {
    auto [plan, threads] = sweep(outputs_);
    // A divider of zero counts as one.
    if (left_.depth == 0) plan.y.inputs = 0;
    Terms terms = common_terms(*this, options_, left_, right_, out.type());
    const auto term = [](const Tensor& numbers) {
      return Term{bytes_of(numbers), numbers.rank() == 0 ? 0 : static_cast<uint32_t>(numbers.stride(0)), 0};
    };
    terms.rows.zeros = term(left_.zeros), terms.rows.scales = term(left_.scales);
    terms.columns.zeros = term(right_.zeros), terms.columns.scales = term(right_.scales);
    terms.bias = term(right_.bias);
    const Tensor x = dense(left_.bytes), weights = dense(right_.bytes.permuted({2, 3, 1, 0}));
    const ops::Inputs read = {
        x,           weights,        left_.zeros,        left_.scales, right_.zeros, right_.scales,
        right_.bias, options_.scale, options_.zero_point};
    write_dense(out, read, [&](const Tensor& target) {
      const Matrices results{target.elements(), out.size() / outputs_, outputs_, outputs_, 0};
      commands().launch(kernels::treadle_int8_direct, threads, plan, product_layout(results, out.type()), bytes_of(x),
                        bytes_of(weights), bytes_of(target), terms);
    });
  }

  /// The windows as [groups, batch, pixels, depth], of i8 if `wants_signed` and they must be copied.
  Tensor windows(bool wants_signed) const {
    const auto is_identity = [](const ops::WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
    };
    if (is_identity(geometry_.y) && is_identity(geometry_.x))
      if (const Tensor view = left_.bytes.try_reshaped({geometry_.batch, image_pixels(), groups_, left_.depth}))
        return view.permuted({2, 0, 1, 3});
    const DType type = wants_signed ? DType::i8 : left_.source;
    const int64_t length = padded(left_.depth);
    Tensor lines = scratch(type, {groups_, geometry_.batch, image_pixels(), length});
    const auto [plan, threads] = sweep(length / piece_bytes);
    commands().launch(AnyKernel(kernels::treadle_int8_windows), {threads, groups_}, plan,
                      type == left_.source ? 0U : 0x80808080U, bytes_of(dense(left_.bytes, piece_bytes)),
                      bytes_of(left_.zeros), lines.elements());
    return lines;
  }

  void record_products(const Tensor& out) {
    const Dims lines{groups_, 1, outputs_ / groups_}, results{geometry_.batch, image_pixels(), groups_, lines[2]};
    // Where the channels come first the windows become the right operand, which kernels take signed.
    left_.bytes = windows(geometry_.layout == ImageLayout::channels_first);
    right_.bytes = dense(right_.bytes.permuted({0, 2, 3, 1})).reshaped({groups_, 1, lines[2], right_.depth});
    for (Tensor* term : {&right_.zeros, &right_.scales, &right_.bias})
      if (*term) *term = term->reshaped(lines);
    const Tensor view = out.try_reshaped(results), target = view ? view : scratch(out.type(), results);
    multiply(*this, options_, left_, right_, target.permuted({2, 0, 1, 3}));
    if (!view) copy(target.reshaped(out.shape()), out);
  }

  const Int8Options& options_;
  int64_t groups_, outputs_ = 0;
  ops::WindowGeometry geometry_;
  /// At first their bytes are the images and the weights.
  Lines left_, right_;
};

}  // namespace
}  // namespace int8

Tensor Int8Gemm::convolve(Commands& commands, const Int8Options& options, const Window& window, const Quantized& x,
                          const Quantized& w, int64_t groups, const Tensor& out) const {
  return int8::ConvolutionCall(*this, commands, options, window, groups, x, w).record(out);
}

std::vector<std::string> Int8Gemm::convolution_variants() const {
  return int8::ConvolutionCall::convolution_variants(device().info());
}

}  // namespace treadle
