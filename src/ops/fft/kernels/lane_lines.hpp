// How a CPU moves complex lines between a buffer and its lanes, a vector at a time where their layout allows.
#pragma once

#include <treadle/gemm/cpu_tiles.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

/// The `held` lines of one subgroup, of which the first starts at `data`. All of its lanes must make each call.
template <uint32_t Lanes, class Float>
struct LaneLines {
  const Side& side;
  Float* data;
  uint32_t held;

  /// Calls `take(k, point)` with the first `count` points of this lane's line, in order.
  void read(uint32_t count, auto take) const {
    if (side.step != 1) {
      for (uint32_t k = 0; k < count; ++k) take(k, read_across(k));
      return;
    }
    for (uint32_t first = 0; first < count; first += run) {
      vec<float, Lanes> square{};
      const bool exists = subgroup::lane() < 2 * (count - first);
      unrolled<Lanes>([&](uint32_t line) {
        const Float* const from = run_of(std::min(line, held - 1), first);
        gemm::prefetch(from + 64);
        if (exists) square[line] = from[size_t{subgroup::lane()}];
      });
      gemm::transpose_lanes<Lanes>(square);
      float parts[Lanes];
      unrolled<Lanes>([&](uint32_t i) { parts[i] = square[i]; });
      for (size_t i = 0; i < std::min(run, count - first); ++i)
        take(first + i, Complex{parts[2 * i], parts[2 * i + 1]});
    }
  }

  /// Stores `give(k)` as each of the first `count` points of this lane's line, in order.
  void write(uint32_t count, auto give) const {
    if (side.step != 1) {
      for (uint32_t k = 0; k < count; ++k) write_across(k, give(k));
      return;
    }
    float parts[Lanes]{};
    for (uint32_t first = 0; first < count; first += run) {
      for (size_t i = 0; i < std::min(run, count - first); ++i) {
        const Complex point = give(first + i);
        parts[2 * i] = point.x, parts[2 * i + 1] = point.y;
      }
      auto square = make_vec<float, Lanes>([&](size_t i) { return parts[i]; });
      gemm::transpose_lanes<Lanes>(square);
      const auto store = [&] {
        unrolled<Lanes>([&](uint32_t line) {
          gemm::prefetch(run_of(line, first) + 64);
          if (line < held) run_of(line, first)[size_t{subgroup::lane()}] = square[line];
        });
      };
      // Apart, since a store under a mask is slow on some processors.
      if (first + run <= count) store();
      if (first + run > count && subgroup::lane() < 2 * (count - first)) store();
    }
  }

 private:
  /// The points of one line that a vector holds.
  static constexpr uint32_t run = Lanes / 2;

  Float* run_of(uint32_t line, uint32_t k) const { return data + 2 * (size_t{line} * side.strides[0] + k); }

  /// Point `k` of the first line. That of a later point is prefetched.
  Float* point_of(uint32_t k) const {
    Float* const first = data + size_t{2} * k * side.step;
    unrolled<(Lanes + 7) / 8>([&](uint32_t line) { gemm::prefetch(first + size_t{32} * side.step + 16 * line); });
    return first;
  }

  /// Whether the lines' points make up two whole vectors.
  bool side_by_side() const { return side.strides[0] == 1 && held == Lanes; }

  Complex read_across(uint32_t k) const {
    const Float* const first = point_of(k);
    const uint32_t lane = subgroup::lane();
    if (!side_by_side()) return load_vector<2>(first + size_t{2} * std::min(lane, held - 1) * side.strides[0]);
    const float low = first[size_t{lane}], high = first[size_t{lane} + Lanes];
    return make_vec<float, 2>([&](uint32_t part) {
      const uint32_t source = 2 * lane % Lanes + part;
      const float from_low = subgroup::shuffle(low, source), from_high = subgroup::shuffle(high, source);
      return lane < run ? from_low : from_high;
    });
  }

  void write_across(uint32_t k, Complex point) const {
    Float* const first = point_of(k);
    const uint32_t lane = subgroup::lane();
    if (side_by_side())
      return unrolled<2>([&](uint32_t half) {
        const uint32_t source = half * run + lane / 2;
        const float real = subgroup::shuffle(point.x, source), imaginary = subgroup::shuffle(point.y, source);
        first[size_t{lane} + half * Lanes] = lane % 2 == 0 ? real : imaginary;
      });
    if (lane < held) store_vector(first + size_t{2} * lane * side.strides[0], point);
  }
};

}  // namespace treadle::ops::fft
