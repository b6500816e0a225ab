// Loaders that fill GEMM's slices from the windows of an image, which never lie in memory as a matrix.
#pragma once

#include <treadle/gemm/cooperative_matrix.hpp>
#include <treadle/gemm/mma_sync.hpp>
#include <treadle/gemm/portable.hpp>

namespace treadle::conv {

/// The left operand of a plan that has windows. Each pixel's channels are whole vectors of 16 bytes.
template <class In>
struct Image {
  const In* data;
  gemm::Layout layout;
  const gemm::Plan& plan;
};

/// The layout of either operand, with what is known of it as constants, which leave one of a schedule's forms.
inline gemm::Layout along_k(gemm::Layout layout) { return layout.k_major = 1, layout.alignment = 16, layout; }

/// Finds one thread's vectors in `Rows` evenly spaced windows. It counts whole vectors, in 32 bits.
template <class Vector, uint32_t Rows>
class WindowReader {
 public:
  template <class In>
  WindowReader(const Image<In>& image, uint32_t batch, uint32_t row, uint32_t row_step)
      : plan_(image.plan),
        data_(reinterpret_cast<const Vector*>(image.data)),
        width_(sizeof(Vector) / sizeof(In)),
        batch_(batch),
        stride_(image.layout.stride / width_) {
    ops::each<Rows>([&](uint32_t i) {
      // Past the product's edge a thread repeats a window, whose sums are never stored.
      const gemm::WindowCorner corner = plan_.windows.corner(std::min(row + i * row_step, plan_.m - 1));
      const auto channels = static_cast<uint32_t>(batch * image.layout.batch_stride / width_);
      rows_[i] = {plan_.windows.pixel(corner) * stride_ + channels, corner.y, corner.x};
    });
  }

  /// Calls `visit(i, vector, inside)` for `Count` windows from `first` on. Unless `inside`, step `k` is zero there, and
  /// `vector` merely has a valid address.
  template <uint32_t Count = Rows>
  void find(uint32_t k, uint32_t first, auto visit) const {
    const gemm::WindowTap tap = plan_.windows.tap(batch_, k);
    const uint32_t offset = plan_.windows.pixel({0, tap.y, tap.x}) * stride_ + tap.channel / width_;
    const bool real = (k < plan_.k) & (tap.channel < plan_.lhs.columns);
    ops::each<Count>([&](uint32_t i) {
      const Row& row = rows_[first + i];
      const bool inside = real & plan_.windows.inside(row.y + tap.y, row.x + tap.x);
      visit(first + i, data_[inside ? row.start + offset : 0], inside);
    });
  }

  /// Starts reading step `k` of those windows, with no branch: NVIDIA's Vulkan driver waits for a load at the end of
  /// one.
  template <uint32_t Count = Rows>
  void fetch(uint32_t k, uint32_t first = 0) {
    find<Count>(k, first,
                [&](uint32_t i, const Vector& vector, bool inside) { held_[i] = vector, inside_[i] = inside; });
  }

  /// What was fetched from window `i`.
  Vector take(uint32_t i) const { return inside_[i] ? held_[i] : Vector{}; }

 private:
  struct Row {
    uint32_t start, y, x;
  };

  const gemm::Plan& plan_;
  const Vector* data_;
  uint32_t width_, batch_, stride_;
  std::array<Row, Rows> rows_;
  std::array<Vector, Rows> held_{};
  std::array<bool, Rows> inside_{};
};

/// In place of `gemm::SliceLoader`.
template <class In, uint32_t Extent, uint32_t Depth, uint32_t Threads>
class SliceGatherer {
 public:
  using Slice = typename gemm::SliceLoader<In, Extent, Depth, Threads>::Slice;

  SliceGatherer(const Image<In>& image, uint32_t batch, uint32_t origin, uint32_t thread)
      : row_(thread / quads), k_(thread % quads * 4), reader_(image, batch, origin + row_, row_step) {}

  void fetch(uint32_t k) { reader_.fetch(k + k_); }

  void stash(Slice& slice, uint32_t) const {
    gemm::Patch<In, pieces, 4> patch;
    ops::each<pieces>([&](uint32_t i) { patch[i] = std::bit_cast<vec<In, 4>>(reader_.take(i)); });
    gemm::stash_transposed<pieces, In>(slice, patch, k_, row_, row_step);
  }

 private:
  static constexpr uint32_t quads = Depth / 4, row_step = Threads / quads, pieces = Extent / row_step;

  uint32_t row_, k_;
  WindowReader<vec<uint32_t, sizeof(In)>, pieces> reader_;
};

/// In place of `gemm::PanelLoader`.
template <class In, uint32_t Extent, uint32_t Threads>
class PanelGatherer {
 public:
  static constexpr uint32_t bytes = Extent * sm80::panel_row_bytes;

  PanelGatherer(const Image<In>& image, uint32_t batch, uint32_t origin, uint32_t thread)
      : place_(sm80::swizzled(thread / 8, thread % 8)),
        k_(thread % 8 * 8),
        reader_(image, batch, origin + thread / 8, row_step) {}

  void copy(sm80::SharedAddress to, uint32_t quarter) const {
    reader_.template find<share>(k_, quarter * share, [&](uint32_t i, const auto& vector, bool inside) {
      sm80::copy_async(to + place_ + i * row_step * sm80::panel_row_bytes, &vector, inside ? sizeof vector : 0);
    });
  }

  void advance() { k_ += sm80::panel_side; }

 private:
  static constexpr uint32_t row_step = Threads / 8, share = Extent / row_step / 4;

  uint32_t place_, k_;
  WindowReader<vec<uint32_t, 4>, 4 * share> reader_;
};

/// In place of `gemm::PieceLoader`.
template <class In, uint32_t Extent, uint32_t Depth, uint32_t Threads>
class PieceGatherer : public gemm::PiecePanel<Extent, Depth, Threads> {
  using Panel = gemm::PiecePanel<Extent, Depth, Threads>;

 public:
  PieceGatherer(const Image<In>& image, uint32_t batch, uint32_t origin, uint32_t thread, vulkan::Piece* panel)
      : Panel(true, thread, panel), reader_(image, batch, origin + Panel::row_, Panel::row_step(true)) {}

  void fetch_last(uint32_t i, uint32_t k) { fetch(true, i, k); }
  void fetch(bool, uint32_t i, uint32_t k) { reader_.template fetch<1>(k + Panel::piece_ * 8, i); }
  void stash(bool, uint32_t i) const { Panel::put(true, i, reader_.take(i)); }

 private:
  WindowReader<vulkan::Piece, Panel::reads> reader_;
};

}  // namespace treadle::conv
