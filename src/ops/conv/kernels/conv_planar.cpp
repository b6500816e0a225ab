// Products of windows and weights that read and write images with their channels first, with no pass to turn them.
#include <treadle/ops/vectors.hpp>

#include "loaders.hpp"

namespace treadle::conv {

/// One thread's window in a dense image whose channels come first. Neighbouring threads take neighbouring windows.
template <class In, uint32_t Count>
class PlaneReader {
 public:
  /// Adjacent channels of one pixel, of which the first `real` count and the others stand for zeros.
  struct Channels {
    std::array<In, Count> values;
    uint32_t real;

    In operator[](uint32_t j) const { return j < real ? In(values[j]) : In{}; }
  };

  PlaneReader(const Image<In>& image, uint32_t batch, uint32_t row)
      : plan_(image.plan),
        data_(image.data),
        corner_(plan_.windows.corner(std::min(row, plan_.m - 1))),
        first_channel_((corner_.image * plan_.batch + batch) * plan_.lhs.columns) {}

  /// Starts reading from step `k` on, with no branch.
  Channels fetch(uint32_t k) const {
    const gemm::Windows& windows = plan_.windows;
    const gemm::WindowTap tap = windows.tap(0, k);
    const uint32_t y = corner_.y + tap.y, x = corner_.x + tap.x, plane = windows.y.inputs * windows.x.inputs;
    const bool inside = (k < plan_.k) & windows.inside(y, x);
    const uint32_t first = windows.pixel({first_channel_ + tap.channel, y, x});
    Channels channels{.real = inside ? plan_.lhs.columns - tap.channel : 0};
    ops::each<Count>([&](uint32_t j) { channels.values[j] = data_[j < channels.real ? first + j * plane : 0]; });
    return channels;
  }

 private:
  const gemm::Plan& plan_;
  const In* data_;
  gemm::WindowCorner corner_;
  uint32_t first_channel_;
};

/// In place of `gemm::SliceLoader`.
template <class In, uint32_t Extent, uint32_t Depth, uint32_t Threads>
class PlanarSliceGatherer {
  static_assert(Extent * Depth == Threads * 4, "a thread reads four channels of each slice");

 public:
  using Slice = typename gemm::SliceLoader<In, Extent, Depth, Threads>::Slice;

  PlanarSliceGatherer(const Image<In>& image, uint32_t batch, uint32_t origin, uint32_t thread)
      : row_(thread % Extent), k_(thread / Extent * 4), reader_(image, batch, origin + row_) {}

  void fetch(uint32_t k) { held_ = reader_.fetch(k + k_); }
  void stash(Slice& slice, uint32_t) const {
    gemm::stash_transposed<1, In>(slice, {make_vec<In, 4>([&](uint32_t j) { return held_[j]; })}, k_, row_, 0);
  }

 private:
  uint32_t row_, k_;
  PlaneReader<In, 4> reader_;
  PlaneReader<In, 4>::Channels held_{};
};

/// In place of `gemm::PieceLoader`.
template <class In, uint32_t Extent, uint32_t Depth, uint32_t Threads>
class PlanarPieceGatherer : public gemm::PiecePanel<Extent, Depth, Threads> {
  using Panel = gemm::PiecePanel<Extent, Depth, Threads>;

 public:
  PlanarPieceGatherer(const Image<In>& image, uint32_t batch, uint32_t origin, uint32_t thread, vulkan::Piece* panel)
      : Panel(true, thread, panel),
        first_(thread / Extent * Panel::reads),
        own_(panel + thread % Extent * Panel::stride(true) + first_),
        reader_(image, batch, origin + thread % Extent) {}

  void fetch_last(uint32_t i, uint32_t k) { fetch(true, i, k); }
  void fetch(bool, uint32_t i, uint32_t k) { held_[i] = reader_.fetch(k + (first_ + i) * 8); }
  void stash(bool, uint32_t i) const {
    own_[i] = std::bit_cast<vulkan::Piece>(make_vec<In, 8>([&](uint32_t j) { return held_[i][j]; }));
  }

 private:
  uint32_t first_;
  vulkan::Piece* own_;
  PlaneReader<In, 8> reader_;
  std::array<typename PlaneReader<In, 8>::Channels, Panel::reads> held_;
};

/// In place of `gemm::Epilogue`, for a dense output and residual whose channels come first.
template <class T>
struct PlanarEpilogue {
  const gemm::Plan& plan;
  T* product;
  std::span<const T> bias, residual;
  Activation activation;

  template <size_t Rows, size_t Columns>
  void finish(gemm::Lattice where, gemm::Patch<float, Rows, Columns> values) const {
    const auto [group, top, left] = where.first;
    const uint32_t plane = plan.windows.y.outputs.divisor * plan.windows.x.outputs.divisor;
    const auto starts = make_vec<uint32_t, Rows>([&](uint32_t i) {
      const uint32_t image = plan.windows.corner(top + i).image;
      return ((image * plan.batch + group) * plan.n + left - image) * plane + top + i;
    });
    const auto inside = [&](uint32_t i, uint32_t j) { return (top + i < plan.m) & (left + j < plan.n); };
    const auto each = [](auto visit) { gemm::for_each_element<Rows, Columns>(visit); };
    if (!bias.empty())
      each([&](uint32_t i, uint32_t j) { values[i][j] += bias[group * plan.n + std::min(left + j, plan.n - 1)]; });
    gemm::Patch<T, Rows, Columns> added{};
    if (!residual.empty())
      each([&](uint32_t i, uint32_t j) { added[i][j] = residual[inside(i, j) ? starts[i] + j * plane : 0]; });
    const auto add = [&] { each([&](uint32_t i, uint32_t j) { values[i][j] += added[i][j]; }); };
    if (!residual.empty() && plan.residual_first) add();
    gemm::activate<Rows, Columns>(activation, values);
    if (!residual.empty() && !plan.residual_first) add();
    if (Rows > 1 && plane % Rows == 0 && plan.product.alignment == 16)
      ops::each<Columns>([&](uint32_t j) {
        if (inside(0, j))
          ops::store_vector(product + (starts[0] + j * plane),
                            make_vec<T, Rows>([&](uint32_t i) { return T(values[i][j]); }));
      });
    else
      each([&](uint32_t i, uint32_t j) {
        if (inside(i, j)) product[starts[i] + j * plane] = values[i][j];
      });
  }

  /// Neighbouring threads take neighbouring rows, which are pixels.
  template <uint32_t Height, uint32_t Width, uint32_t Threads>
  void finish_staged(gemm::Position corner, const float* sums, uint32_t stride, uint32_t thread) const {
    constexpr uint32_t count = 8;
    const uint32_t row = thread % Height;
#pragma nounroll
    for (uint32_t column = thread / Height * count; column < Width; column += Threads / Height * count)
      finish<1, count>({{corner.batch, corner.row + row, corner.column + column}},
                       {ops::load_vector<count>(sums + row * stride + column)});
  }
};

/// Has the parameters of `convolve`.
template <class Schedule, class T>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(Schedule::threads) void convolve_planes(
    const gemm::Plan& plan, std::span<const T> image, std::span<const T> weights, std::span<T> product,
    std::span<const T> bias, std::span<const T> residual, Activation activation) {
  target::require(Feature::vulkan);
  Schedule::run(plan, Image<T>{image.data(), along_k(plan.lhs), plan},
                gemm::Matrix<const T>{weights.data(), along_k(plan.rhs)},
                PlanarEpilogue<T>{plan, product.data(), bias, residual, activation});
}

using PlanarPortable = gemm::Portable<64, 64, PlanarSliceGatherer>;
using PlanarCooperative = gemm::CooperativeSubgroups<64, 64, 2, 2, PlanarPieceGatherer>;

}  // namespace treadle::conv

TREADLE_INSTANTIATE(treadle_conv_planes_f32, &treadle::conv::convolve_planes<treadle::conv::PlanarPortable, float>);
TREADLE_INSTANTIATE(treadle_conv_planes_f16,
                    &treadle::conv::convolve_planes<treadle::conv::PlanarCooperative, treadle::f16>);
TREADLE_INSTANTIATE(treadle_conv_planes_bf16,
                    &treadle::conv::convolve_planes<treadle::conv::PlanarCooperative, treadle::bf16>);
