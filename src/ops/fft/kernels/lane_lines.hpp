// How a CPU moves lines between a buffer and its lanes, a vector at a time where their layout allows.
#pragma once

#include <treadle/gemm/lanes.hpp>

#include "ops/fft/kernels/tiles.hpp"

namespace treadle::ops::fft {

/// The lines of one subgroup on one side of a pass. All of its lanes must make each call.
template <class Float>
class LaneLines {
 public:
  LaneLines(const Plan& plan, const Block& block, const LaneTile& tile, const Side& side, Float* buffer)
      : scale_(side.scale),
        width_(side.real ? 1 : 2),
        held_(tile.held()),
        data_(buffer + size_t{width_} * block.origin(side, tile.first())),
        apart_(size_t{width_} * side.strides[0]),
        step_(size_t{width_} * side.step) {
    // Half a spectrum has one point more than its transform.
    const uint32_t most = plan.length + (side.edge.kind != Edge::Kind::none ? 1 : 0);
    const auto points_of = [&](uint32_t line) {
      return std::min((side.count + plan.cuts - 1 - block.cut(line)) / plan.cuts, most);
    };
    shortest_ = points_of(tile.first() + held_ - 1), longest_ = points_of(tile.first());
    is_long_ = shortest_ * plan.cuts + block.cut(tile.line()) < side.count;
  }

  /// The points of the longest line. Later cuts of a long line may have one fewer.
  uint32_t longest() const { return longest_; }

  /// Calls `take(k, point)` for each of those, with this lane's point or else zero.
  void read(auto take) const {
    const auto scaled = [&](uint32_t k, Complex point) { take(k, point * scale_); };
    if (has_squares() && apart_ != 0)
      with_shape([&]<uint32_t Lanes, uint32_t Width>() { read_along<Lanes, Width>(scaled); });
    else
      for (uint32_t k = 0; k < shortest_; ++k) scaled(k, read_across(point_of(k)));
    if (shortest_ != longest_) scaled(shortest_, is_long_ ? get(own(point_of(shortest_))) : Complex{});
  }

  /// Stores `give(k)` as each point of this lane's line.
  void write(auto give) const {
    const auto scaled = [&](uint32_t k) { return give(k) * scale_; };
    if (has_squares())
      with_shape([&]<uint32_t Lanes, uint32_t Width>() { write_along<Lanes, Width>(scaled); });
    else
      for (uint32_t k = 0; k < shortest_; ++k) write_across(point_of(k), scaled(k));
    if (shortest_ != longest_ && is_long_) put(own(point_of(shortest_)), scaled(shortest_));
  }

 private:
  /// Prefetches run four cache lines ahead along a line, and 16 points ahead across lines.
  static constexpr size_t line_floats = 16, floats_ahead = 4 * line_floats, points_ahead = 16;

  /// Whether a vector of each line makes a square, to be transposed. The last square overlaps the one before it, so
  /// that none needs a mask.
  bool has_squares() const { return step_ == width_ && shortest_ * width_ >= subgroup::size(); }

  void with_shape(auto run) const {
    const auto with_lanes = [&]<uint32_t Lanes>() {
      width_ == 1 ? run.template operator()<Lanes, 1>() : run.template operator()<Lanes, 2>();
    };
    if (target::has(Feature::avx512)) return with_lanes.template operator()<16>();
    target::has(Feature::avx2) ? with_lanes.template operator()<8>() : with_lanes.template operator()<4>();
  }

  /// This lane's float in a vector of one line, from float `first` on.
  Float& part_of(uint32_t line, size_t first) const {
    Float* const vector = data_ + std::min(line, held_ - 1) * apart_ + first;
    gemm::prefetch(vector + floats_ahead);
    return vector[size_t{subgroup::lane()}];
  }

  template <uint32_t Lanes, uint32_t Width>
  void read_along(auto take) const {
    constexpr uint32_t run = Lanes / Width;
    for (uint32_t done = 0; done < shortest_; done += run) {
      const uint32_t first = std::min(done, shortest_ - run);
      auto square = make_vec<float, Lanes>([&](uint32_t line) { return part_of(line, size_t{first} * Width); });
      gemm::transpose_lanes<Lanes>(square);
      unrolled<run>([&](uint32_t i) {
        if (first + i >= done) take(first + i, Complex{square[i * Width], Width == 1 ? 0 : square[i * Width + 1]});
      });
    }
  }

  template <uint32_t Lanes, uint32_t Width>
  void write_along(auto give) const {
    constexpr uint32_t run = Lanes / Width;
    for (uint32_t done = 0; done < shortest_; done += run) {
      const uint32_t first = std::min(done, shortest_ - run);
      vec<float, Lanes> square;
      unrolled<run>([&](uint32_t i) {
        const Complex point = give(first + i);
        unrolled<Width>([&](uint32_t part) { square[i * Width + part] = point[part]; });
      });
      gemm::transpose_lanes<Lanes>(square);
      unrolled<Lanes>([&](uint32_t line) { part_of(line, size_t{first} * Width) = square[line]; });
    }
  }

  /// Point `k` of the first line. That of a later point is prefetched.
  Float* point_of(uint32_t k) const {
    Float* const first = data_ + k * step_;
    for (size_t i = 0; i < 2 * size_t{subgroup::size()}; i += line_floats)
      gemm::prefetch(first + points_ahead * step_ + i);
    return first;
  }
  /// The same point of this lane's line.
  Float* own(Float* first) const { return first + std::min(subgroup::lane(), held_ - 1) * apart_; }

  Complex get(const float* element) const { return {element[0], width_ == 1 ? 0 : element[1]}; }
  void put(float* element, Complex point) const {
    element[0] = point.x;
    if (width_ != 1) element[1] = point.y;
  }

  /// Whether one point of each line makes up whole vectors.
  bool side_by_side() const { return apart_ == width_ && held_ == subgroup::size(); }

  Complex read_across(Float* first) const {
    if (apart_ == 0) return get(first);
    if (!side_by_side()) return get(own(first));
    const uint32_t lane = subgroup::lane(), size = subgroup::size();
    const float low = first[size_t{lane}];
    if (width_ == 1) return {low, 0};
    const float high = first[size_t{lane} + size];
    return make_vec<float, 2>([&](uint32_t part) {
      const uint32_t source = 2 * lane % size + part;
      const float from_low = subgroup::shuffle(low, source), from_high = subgroup::shuffle(high, source);
      return lane < size / 2 ? from_low : from_high;
    });
  }

  void write_across(Float* first, Complex point) const {
    if (!side_by_side()) return put(own(first), point);
    const uint32_t lane = subgroup::lane(), size = subgroup::size();
    if (width_ == 1) return put(first + lane, point);
    unrolled<2>([&](uint32_t half) {
      const uint32_t source = half * size / 2 + lane / 2;
      const float real = subgroup::shuffle(point.x, source), imaginary = subgroup::shuffle(point.y, source);
      first[size_t{lane} + size_t{half} * size] = lane % 2 == 0 ? real : imaginary;
    });
  }

  Complex scale_;
  /// The floats of an element, and the number of lines.
  uint32_t width_, held_;
  /// The first line's start, and the floats from one line to the next and from one point to the next.
  Float* data_;
  size_t apart_, step_;
  uint32_t shortest_, longest_;
  /// If those differ, whether this lane's line is of the longer.
  bool is_long_;
};

}  // namespace treadle::ops::fft
