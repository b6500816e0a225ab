// Convolutions in which each thread sums a few outputs of its own: those whose groups are too small for a product of
// matrices, and the last pass of a transposed one.
#include <algorithm>

#include <treadle/gemm/activation.hpp>
#include <treadle/ops/vectors.hpp>

#include "plan.hpp"

namespace treadle::conv {

using gemm::for_each_element;
using ops::unrolled;

/// One thread's footprint in `Width` adjacent channels.
template <class T, uint32_t Width, Stencil Kind>
class StencilThread {
 public:
  StencilThread(const StencilPlan& plan, const T* input, const T* weights)
      : plan_(plan), input_(input), weights_(weights) {}

  /// Finds the footprint, and returns whether there is one.
  bool locate() {
    const uint32_t team = target::has(Feature::cpu) ? channel_team : 1, part = thread_id().x / team;
    image_ = part;
    const auto next = [&](const ops::Divider& parts) {
      const auto [rest, index] = parts.divide(image_);
      return image_ = rest, index;
    };
    if (!planar()) channel_ = next(plan_.channel_parts);
    left_ = next(plan_.x_parts) * columns;
    top_ = next(plan_.y_parts) * rows;
    if (planar()) channel_ = next(plan_.channel_parts);
    channel_ = channel_ * team * Width + thread_id().x % team;
    return (part < plan_.parts) & (channel_ < plan_.channels);
  }

  /// `products`, if there are any, are those of each input pixel and tap: [pixels, groups, taps, outputs of a group].
  void sum(std::span<const float> products) {
    if constexpr (Kind == Stencil::any) {
      sum_any();
    } else if constexpr (Kind == Stencil::transposed) {
      sum_transposed(products);
    } else if constexpr (Kind == Stencil::sliding) {
      // Four taps at a time: with 7, as in many networks, only one is idle.
      for (uint32_t down = 0; down < plan_.y.taps; ++down)
        for (uint32_t across = 0; across < plan_.x.taps; across += 4)
          slide<1, 4, 1>(down, across, plan_.x.taps - across);
    } else {
      slide<3, 3, Kind == Stencil::square ? 1 : 2>(0, 0, 3);
    }
  }

  void finish(T* output, std::span<const T> bias, std::span<const T> residual) {
    const auto each_pixel = [&](auto visit) {
      const uint32_t first = offset(plan_.output, top_, left_, channel_);
      for_each_element<rows, columns>([&](uint32_t i, uint32_t j) {
        if ((top_ + i < plan_.y.outputs.divisor) & (left_ + j < plan_.x.outputs.divisor))
          visit(sums_[i * columns + j], first + i * plan_.output.y + j * plan_.output.x);
      });
    };
    if (!bias.empty()) {
      const Sums added = widen(ops::load_vector<Width>(bias.data() + channel_));
      unrolled<rows * columns>([&](uint32_t i) { sums_[i] += added; });
    }
    const auto add_residual = [&] {
      each_pixel([&](Sums& sums, uint32_t at) { sums += widen(ops::load_vector<Width>(residual.data() + at)); });
    };
    if (!residual.empty() && plan_.residual_first) add_residual();
    gemm::activate<rows * columns, Width>(plan_.activation, sums_);
    if (!residual.empty() && !plan_.residual_first) add_residual();
    each_pixel([&](const Sums& sums, uint32_t at) { ops::store_vector<Width>(output + at, vec_cast<T>(sums)); });
  }

 private:
  static constexpr uint32_t rows = footprint(Kind).rows, columns = footprint(Kind).columns;
  using Sums = vec<float, Width>;
  /// Values stay whole words until they are used, as taking one apart would wait for its load.
  using Words = std::conditional_t<Width == 1, vec<T, 1>, vec<uint32_t, (Width * sizeof(T) + 3) / 4>>;

  static Sums widen(auto values) { return vec_cast<float>(std::bit_cast<vec<T, Width>>(values)); }
  bool planar() const { return Width == 1 && !target::has(Feature::cpu) && plan_.planar; }

  uint32_t offset(const Strides& strides, uint32_t y, uint32_t x, uint32_t channel) const {
    return image_ * strides.image + y * strides.y + x * strides.x + channel * (planar() ? strides.channel : 1);
  }

  /// NVIDIA's Vulkan driver waits for a load at the end of the branch that it is in.
  template <class Value>
  Value read(uint32_t at, bool inside) const {
    const auto load = [&](uint32_t index) { return *reinterpret_cast<const Value*>(input_ + index); };
    if (!target::has(Feature::vulkan)) return inside ? load(at) : Value{};
    const Value value = load(inside ? at : 0);
    return inside ? value : Value{};
  }

  Words weight(uint32_t row) const {
    return *reinterpret_cast<const Words*>(weights_ + row * plan_.channels + channel_);
  }

  /// Adds the products of one tap, which reads pixel `x` of row `y` for the first output and `step` on for each next.
  void add_tap(uint32_t tap, uint32_t y, uint32_t x, uint32_t step) {
    const auto add = [&](uint32_t row, uint32_t channel, auto value_at) {
      const Sums factor = widen(weight(row));
      const uint32_t first = offset(plan_.input, y, x, channel);
      unrolled<columns>([&](uint32_t j) {
        const bool inside = (y < plan_.y.inputs) & (x + j * step < plan_.x.inputs);
        sums_[j] += factor * value_at(first + j * step * plan_.input.x, inside);
      });
    };
    if (plan_.group_inputs == 1 && plan_.group_outputs.divisor == 1)
      return add(tap, channel_, [&](uint32_t at, bool inside) { return widen(read<Words>(at, inside)); });
    const uint32_t first = plan_.group_outputs.quotient(channel_) * plan_.group_inputs;
    for (uint32_t i = 0; i < plan_.group_inputs; ++i)
      add(tap * plan_.group_inputs + i, first + i,
          [&](uint32_t at, bool inside) { return static_cast<float>(read<T>(at, inside)); });
  }

  void sum_any() {
    const gemm::WindowAxis &y = plan_.y, &x = plan_.x;
    for (uint32_t down = 0; down < y.taps; ++down)
      for (uint32_t across = 0; across < x.taps; ++across)
        add_tap(down * x.taps + across, top_ * y.stride + down * y.dilation - y.before,
                left_ * x.stride + across * x.dilation - x.before, x.stride);
  }

  /// Calls `visit(tap, input)` for each tap that reaches `output` from an input.
  static void for_each_source(const gemm::WindowAxis& axis, const ops::Divider& stride, uint32_t output, auto visit) {
    const auto reach = static_cast<int32_t>(output + axis.before);
    if (reach < 0) return;
    // With adjacent taps, just every `stride`th can reach it.
    const uint32_t step = axis.dilation == 1 ? axis.stride : 1;
    for (uint32_t tap = step == 1 ? 0 : stride.divide(reach).remainder; tap < axis.taps; tap += step) {
      const auto [input, remainder] = stride.divide(reach - tap * axis.dilation);
      if ((tap * axis.dilation <= static_cast<uint32_t>(reach)) & (remainder == 0) & (input < axis.inputs))
        visit(tap, input);
    }
  }

  void sum_transposed(std::span<const float> products) {
    const uint32_t taps = plan_.y.taps * plan_.x.taps, outputs = plan_.group_outputs.divisor;
    const uint32_t column = plan_.group_outputs.quotient(channel_) * (taps - 1) * outputs + channel_;
    for_each_source(plan_.y, plan_.y_stride, top_, [&](uint32_t down, uint32_t y) {
      for_each_source(plan_.x, plan_.x_stride, left_, [&](uint32_t across, uint32_t x) {
        const uint32_t tap = down * plan_.x.taps + across;
        if (products.empty()) return add_tap(tap, y, x, 0);
        const uint32_t pixel = (image_ * plan_.y.inputs + y) * plan_.x.inputs + x;
        sums_[0] += ops::load_vector<Width>(products.data() + (pixel * taps * plan_.channels + tap * outputs + column));
      });
    });
  }

  /// Adds `Down` x `Across` adjacent taps, of which the first `real` in each row exist, reading each input once.
  template <uint32_t Down, uint32_t Across, uint32_t Stride>
  void slide(uint32_t down, uint32_t across, uint32_t real) {
    constexpr uint32_t height = (rows - 1) * Stride + Down, width = (columns - 1) * Stride + Across;
    const uint32_t y = top_ * plan_.y.stride + down * plan_.y.dilation - plan_.y.before;
    const uint32_t x = left_ * Stride + across - plan_.x.before, first = offset(plan_.input, y, x, channel_);
    std::array<Words, height * width> inputs;
    for_each_element<height, width>([&](uint32_t i, uint32_t j) {
      inputs[i * width + j] = read<Words>(first + i * plan_.input.y + j * plan_.input.x,
                                          (y + i < plan_.y.inputs) & (x + j < plan_.x.inputs));
    });
    for_each_element<Down, Across>([&](uint32_t p, uint32_t q) {
      if (q >= real) return;
      const Sums factor = widen(weight((down + p) * (Down == 1 ? plan_.x.taps : Across) + across + q));
      for_each_element<rows, columns>([&](uint32_t i, uint32_t j) {
        sums_[i * columns + j] += factor * widen(inputs[(i * Stride + p) * width + j * Stride + q]);
      });
    });
  }

  const StencilPlan& plan_;
  const T *input_, *weights_;
  uint32_t image_ = 0, top_ = 0, left_ = 0, channel_ = 0;
  gemm::Patch<float, rows * columns, Width> sums_{};
};

template <class T, uint32_t Width, Stencil Kind>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(128) void apply_stencil(
    const StencilPlan& plan, std::span<const T> input, std::span<const T> weights, std::span<const float> products,
    std::span<T> output, std::span<const T> bias, std::span<const T> residual) {
  // A CPU's vectors are of threads.
  if (Width > 1 && target::has(Feature::cpu)) target::require(Feature::cuda);
  StencilThread<T, Width, Kind> thread(plan, input.data(), weights.data());
  if (!thread.locate()) return;
  thread.sum(products);
  thread.finish(output.data(), bias, residual);
}

/// For each `Stencil`, the kernel for single channels and then that for vectors of them.
template <class T>
inline constexpr auto stencil_kernels = []<size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&apply_stencil < T, Index % 2 == 0 ? 1 : channel_vector, static_cast<Stencil>(Index / 2) > ...};
}(std::make_index_sequence<2 * static_cast<size_t>(Stencil::count)>{});

}  // namespace treadle::conv

TREADLE_INSTANTIATE(treadle_stencil_f32, treadle::conv::stencil_kernels<float>);
TREADLE_INSTANTIATE(treadle_stencil_f16, treadle::conv::stencil_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_stencil_bf16, treadle::conv::stencil_kernels<treadle::bf16>);
