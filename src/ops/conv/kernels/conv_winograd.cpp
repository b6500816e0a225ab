// Convolutions of 3 x 3 taps on a CPU by Winograd's F(4 x 4, 3 x 3): a tile of 16 outputs takes 36 products for each
// pair of channels, in place of 144. Weights are transformed as they are read, since they would be four times as large
// in memory. A workgroup is one core's task and a subgroup is one vector.
#include <treadle/gemm/lanes.hpp>
#include <treadle/ops/vectors.hpp>

#include "ops/gemm/kernels/lane_epilogue.hpp"
#include "winograd_plan.hpp"

namespace treadle::conv {

using gemm::cpu_panel, gemm::for_each_element, gemm::prefetch;
using ops::unrolled;

/// The transforms along one axis, which evaluate at 0, a, -a, b, -b and infinity. These points lose a third as much to
/// rounding as 1 and 2 do.
struct Points {
  static constexpr float a = 0.625F, b = 1.5F, aa = a * a, bb = b * b;
  using Six = std::array<float, 6>;

  static Six of_inputs(const Six& d) {
    const float even_a = d[4] - bb * d[2], odd_a = d[3] - bb * d[1];
    const float even_b = d[4] - aa * d[2], odd_b = d[3] - aa * d[1];
    return {d[4] + aa * bb * d[0] - (aa + bb) * d[2],
            even_a + a * odd_a,
            even_a - a * odd_a,
            even_b + b * odd_b,
            even_b - b * odd_b,
            d[5] + aa * bb * d[1] - (aa + bb) * d[3]};
  }

  static Six of_taps(float first, float middle, float last) {
    const float even_a = first + aa * last, even_b = first + bb * last;
    return {first, even_a + a * middle, even_a - a * middle, even_b + b * middle, even_b - b * middle, last};
  }

  static std::array<float, winograd_side> outputs(const Six& m) {
    constexpr float zero_scale = 1 / (aa * bb), a_scale = 1 / (2 * aa * (aa - bb)), b_scale = 1 / (2 * bb * (bb - aa));
    const float even_a = (m[1] + m[2]) * a_scale, odd_a = (m[1] - m[2]) * a_scale;
    const float even_b = (m[3] + m[4]) * b_scale, odd_b = (m[3] - m[4]) * b_scale;
    return {m[0] * zero_scale + even_a + even_b, a * odd_a + b * odd_b, aa * even_a + bb * even_b,
            m[5] + a * aa * odd_a + b * bb * odd_b};
  }
};

/// A run of tiles, by up to a panel of output channels.
template <uint32_t Lanes>
class WinogradTask {
 public:
  static void run(const WinogradPlan& plan, const float* image, const float* panels,
                  const gemm::ResultBuffers& buffers) {
    TREADLE_SHARED float inputs[points * (winograd_tiles + 1) * slice];
    Pair sums[cpu_panel / strip * points * (winograd_tiles + 1)], taps[6][slice];
    WinogradTask(plan, image, panels, inputs, sums, taps).run({plan.product.results, buffers});
  }

 private:
  /// Output channels are taken a strip at a time, and input channels a slice at a time: six points' weights for both
  /// fill half of the first-level cache.
  static constexpr uint32_t points = 36, strip = 2 * Lanes, slice = 32;
  using Pair = float[2];
  using Epilogue = gemm::LaneEpilogue<Lanes, 2>;

  WinogradTask(const WinogradPlan& plan, const float* image, const float* panels, float* inputs, Pair* sums,
               Pair (*taps)[slice])
      : plan_(plan),
        image_(image + group_id().y * plan.product.lhs_batch_stride),
        weights_(panels +
                 (size_t{group_id().y} * ((outputs_ + cpu_panel - 1) / cpu_panel) + column_ / cpu_panel) *
                     plan.product.k * cpu_panel +
                 column_ % cpu_panel),
        inputs_(inputs),
        sums_(sums),
        taps_(taps) {}

  void run(const Epilogue& epilogue) {
    const uint32_t strips = (std::min(plan_.width, outputs_ - column_) + strip - 1) / strip;
    for (channel_ = 0; channel_ < channels_; channel_ += slice) {
      depth_ = std::min(slice, channels_ - channel_);
      subgroup::barrier();
      for (uint32_t tile = 0; tile < rows_; ++tile) transform_inputs(tile);
      subgroup::barrier();
      for (uint32_t index = 0; index < strips; ++index)
        for (uint32_t down = 0; down < 6; ++down) {
          transform_taps(index, down);
          for (uint32_t across = 0; across < 6; ++across) multiply(index, down * 6 + across, taps_[across]);
        }
    }
    for (uint32_t tile = 0; tile < count_; ++tile)
      for (uint32_t index = 0; index < strips; ++index) finish(epilogue, tile, index);
  }

  /// The first output of one of this task's tiles. Those past the last repeat it.
  gemm::WindowCorner corner(uint32_t tile) const {
    const uint32_t index = first_ + std::min(tile, count_ - 1), line = index / plan_.tiles_across;
    return {line / plan_.tiles_down, line % plan_.tiles_down * winograd_side,
            index % plan_.tiles_across * winograd_side};
  }

  /// Channel 0 of the input that lies this far from an output's first tap.
  const float* input(gemm::WindowCorner at) const { return image_ + windows_.pixel(at) * plan_.product.lhs_stride; }

  const float* weights(uint32_t index, uint32_t tap, uint32_t channel) const {
    return weights_ + (size_t{tap} * channels_ + channel) * cpu_panel + index * strip;
  }

  void transform_inputs(uint32_t tile) {
    const auto [image, y, x] = corner(tile);
    const uint32_t top = y - windows_.y.before, left = x - windows_.x.before;
    const size_t step = plan_.product.lhs_stride;
    for (uint32_t channel = 0; channel < depth_; channel += Lanes) {
      const bool exists = channel + lane_ < depth_;
      float rows[6][6];
#pragma nounroll
      for (uint32_t i = 0; i < 6; ++i) {
        Points::Six row{};
        if (top + i < windows_.y.inputs) {
          const float* first = input({image, top + i, 0}) + static_cast<int32_t>(left) * static_cast<ptrdiff_t>(step) +
                               channel_ + channel;
          unrolled<6>([&](uint32_t j) {
            if (left + j >= windows_.x.inputs) return;
            if (exists) row[j] = first[j * step + lane_];
            prefetch(first + j * step + slice);
          });
        }
        row = Points::of_inputs(row);
        unrolled<6>([&](uint32_t j) { rows[j][i] = row[j]; });
      }
#pragma nounroll
      for (size_t j = 0; j < 6; ++j) {
        const Points::Six column = Points::of_inputs(std::to_array(rows[j]));
        float* const first = inputs_ + (j * pitch_ + tile) * slice + channel;
        unrolled<6>([&](size_t i) { first[i * 6 * slice * pitch_ + lane_] = column[i]; });
      }
    }
  }

  /// Leaves one row of points in `taps_`.
  void transform_taps(uint32_t index, uint32_t down) {
    const float* const first = weights(index, 0, channel_);
    const size_t step = size_t{channels_} * cpu_panel;
    const auto transform = [&](auto combine) {
      for (size_t k = 0; k < depth_; ++k)
        unrolled<2>([&](uint32_t j) {
          const float* const at = first + k * cpu_panel + j * Lanes + lane_;
          const Points::Six row = Points::of_taps(combine(at), combine(at + step), combine(at + 2 * step));
          unrolled<6>([&](uint32_t across) { taps_[across][k][j] = row[across]; });
        });
    };
    if (down == 0 || down == 5) return transform([row = down == 0 ? 0 : 6 * step](const float* at) { return at[row]; });
    const float size = down < 3 ? Points::a : Points::b, point = down % 2 == 1 ? size : -size;
    transform([&](const float* at) { return at[0] + point * (at[3 * step] + point * at[6 * step]); });
  }

  void multiply(uint32_t index, uint32_t point, const Pair* taps) {
    // The next slice's weights come from memory at an even pace.
    constexpr uint32_t share = 9 * slice / points;
    if (channel_ + slice < channels_) {
      const float* const next = weights(index, point / 4, channel_ + slice + point % 4 * share);
      for_each_element<share, (strip + 15) / 16>(
          [&](uint32_t i, uint32_t j) { prefetch(next + i * cpu_panel + j * 16); });
    }
    const float* left = inputs_ + point * pitch_ * slice;
    Pair* sums = sums_ + (index * points + point) * pitch_;
    uint32_t rest = rows_;
    for (; rest >= 6 && rest != 8; rest -= 6, left += 6 * slice, sums += 6) multiply_block<6>(left, taps, sums);
    for (; rest != 0; rest -= 4, left += 4 * slice, sums += 4) multiply_block<4>(left, taps, sums);
  }

  template <uint32_t Rows>
  void multiply_block(const float* left, const Pair* taps, Pair* sums) const {
    gemm::Patch<float, Rows, 2> block{};
    const auto add = [&](size_t k) {
      for_each_element<Rows, 2>([&](uint32_t i, uint32_t j) { block[i][j] += left[i * slice + k] * taps[k][j]; });
    };
    unrolled<(Rows * strip + 15) / 16>([&](uint32_t line) { prefetch(&sums[0][0] + line * 16 / Lanes); });
    size_t k = 0;
    for (; k + 4 <= depth_; k += 4) {
      unrolled<(Rows + 3) / 4>([&](uint32_t line) { prefetch(left + Rows * slice + k * Rows + line * 16); });
      unrolled<4>([&](uint32_t step) { add(k + step); });
    }
    for (; k < depth_; ++k) add(k);
    if (channel_ != 0) for_each_element<Rows, 2>([&](uint32_t i, uint32_t j) { block[i][j] += sums[i][j]; });
    for_each_element<Rows, 2>([&](uint32_t i, uint32_t j) { sums[i][j] = block[i][j]; });
  }

  void finish(const Epilogue& epilogue, uint32_t tile, uint32_t index) const {
    const Pair* const sums = sums_ + index * points * pitch_ + tile;
    Pair results[winograd_side * winograd_side];
    float zero_if_finite = 0;
#pragma nounroll
    for (uint32_t half = 0; half < 2; ++half) {
      std::array<Points::Six, winograd_side> rows;
      unrolled<6>([&](size_t j) {
        Points::Six column;
        unrolled<6>([&](size_t i) { column[i] = sums[(i * 6 + j) * pitch_][half]; });
        const auto outputs = Points::outputs(column);
        unrolled<winograd_side>([&](uint32_t i) { rows[i][j] = outputs[i]; });
      });
      unrolled<winograd_side>([&](uint32_t i) {
        const auto outputs = Points::outputs(rows[i]);
        unrolled<winograd_side>([&](uint32_t j) { results[i * winograd_side + j][half] = outputs[j]; });
        zero_if_finite += 0 * ((outputs[0] + outputs[1]) + (outputs[2] + outputs[3]));
      });
    }
    // The transforms spread an infinity or a NaN over the tile, so such a tile is summed again by the definition.
    const bool spoilt = subgroup::any(zero_if_finite != 0);
    const auto [image, top, left] = corner(tile);
    const uint32_t height = windows_.y.outputs.divisor, width = windows_.x.outputs.divisor;
    for (uint32_t y = top; y < std::min(top + winograd_side, height); ++y)
      for (uint32_t x = left; x < std::min(left + winograd_side, width); ++x) {
        const Pair& result = results[(y - top) * winograd_side + x - left];
        epilogue.finish_vectors({group_id().y, (image * height + y) * width + x, column_ + index * strip},
                                spoilt ? sum_directly({image, y, x}, index) : vec<float, 2>{result[0], result[1]});
      }
  }

  vec<float, 2> sum_directly(gemm::WindowCorner output, uint32_t index) const {
    vec<float, 2> sums{};
#pragma nounroll
    for (uint32_t tap = 0; tap < 9; ++tap) {
      const uint32_t y = output.y + tap / 3 - windows_.y.before, x = output.x + tap % 3 - windows_.x.before;
      if (!windows_.inside(y, x)) continue;
      const float* const pixel = input({output.image, y, x});
      for (uint32_t channel = 0; channel < channels_; ++channel)
        unrolled<2>([&](uint32_t j) { sums[j] += pixel[channel] * weights(index, tap, channel)[j * Lanes + lane_]; });
    }
    return sums;
  }

  const WinogradPlan& plan_;
  const gemm::Windows& windows_ = plan_.product.windows;
  const size_t lane_ = subgroup::lane();
  const uint32_t channels_ = windows_.depth.divisor, outputs_ = plan_.product.results.product.columns;
  /// Tasks go across the output channels, and then to the next run of tiles.
  const uint32_t across_ = (outputs_ + plan_.width - 1) / plan_.width, column_ = group_id().x % across_ * plan_.width;
  const uint32_t first_ = uint64_t{plan_.tiles} * (group_id().x / across_) / plan_.runs;
  const uint32_t count_ = uint64_t{plan_.tiles} * (group_id().x / across_ + 1) / plan_.runs - first_;
  const uint32_t rows_ = winograd_rows(count_);
  /// An odd distance between points keeps a tile's in different sets of the cache.
  const size_t pitch_ = rows_ + 1;
  const float *image_, *weights_;
  /// [points, pitch, slice], [strips, points, pitch] and [6, slice].
  float* inputs_;
  Pair* sums_;
  Pair (*taps_)[slice];
  /// The slice at hand.
  uint32_t channel_ = 0, depth_ = 0;
};

/// A group for each task (x) of each group of channels (y), of which only the first subgroup works.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(16) void treadle_conv_winograd(
    const WinogradPlan& plan, std::span<const float> image, std::span<const float> panels, std::span<std::byte> product,
    std::span<const std::byte> bias, std::span<const std::byte> residual) {
  target::require(Feature::cpu);
  if (subgroup::id() != 0) return;
  const gemm::ResultBuffers buffers{product, bias, residual};
  if (target::has(Feature::avx512)) return WinogradTask<16>::run(plan, image.data(), panels.data(), buffers);
  if (target::has(Feature::avx2)) return WinogradTask<8>::run(plan, image.data(), panels.data(), buffers);
  WinogradTask<4>::run(plan, image.data(), panels.data(), buffers);
}

}  // namespace treadle::conv
