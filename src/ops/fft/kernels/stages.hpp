// What every stage does, whatever its butterfly: it finds its points in the tile, and turns them by roots of unity.
#pragma once

#include <treadle/kernel/native.hpp>

#include "ops/fft/kernels/butterflies.hpp"
#include "ops/fft/kernels/tiles.hpp"

namespace treadle::ops::fft {

/// Evenly spaced places, one for each point of a butterfly.
struct Legs {
  Legs(uint32_t first, uint32_t apart) : first_(first), apart_(apart) {
    // Otherwise each multiple is worked out ahead of the loop over butterflies, and spills from the registers.
    if (target::has(Feature::cuda)) native::emit<"">(native::inout(apart_));
  }
  uint32_t operator()(uint32_t j) const { return first_ + j * apart_; }

 private:
  uint32_t first_, apart_;
};

/// One butterfly of a line. Neighbouring items are the same butterfly of neighbouring transforms, which lie a pitch
/// apart in the tile, and whose results are neighbours in the output.
class Site {
 public:
  Site(const Plan& plan, uint32_t index, const Block& block, const auto& tile, uint32_t line, uint32_t item)
      : plan_(plan),
        stage_(plan.stages[index]),
        block_(block),
        line_(line),
        item_(item),
        last_(index + 1 == plan.stage_count) {
    const Division split = stage_.done.divide(item);
    offset_ = split.quotient;
    first_ = tile.start_of(line) + tile.position_of(split.remainder) + offset_;
  }

  /// Where its points lie in the tile.
  Legs in_tile() const { return {first_, stage_.leg}; }
  /// For the first stage's inputs or the last's results: where they lie in a line that starts at `origin`, and in a
  /// buffer.
  Legs in_line(uint32_t origin, uint32_t step) const { return {origin + item_ * step, stage_.deal.count * step}; }
  Legs in_buffer(const Side& side) const { return in_line(block_.origin(side, line_), side.step); }

  template <size_t N>
  Points<N> get(const auto& tile) const {
    Points<N> points;
    unrolled<N>([&, at = in_tile()](uint32_t j) { points[j] = tile.get(at(j)); });
    return points;
  }
  template <size_t N>
  void set(const auto& tile, const Points<N>& points) const {
    unrolled<N>([&, at = in_tile()](uint32_t j) { tile.set(at(j), points[j]); });
  }

  /// Whether results are turned: by a twiddle or, after the last stage, by the twist.
  bool turns() const { return !last_ || plan_.twist.order != 1; }
  /// If so, by which roots, and the number of each one's.
  Roots roots() const { return last_ ? Roots(plan_.twist) : Roots(stage_.roots); }
  Legs turns_by() const { return last_ ? in_line(0, block_.cut(line_)) : Legs(0, offset_); }

  /// Multiplies each of the results by its factor.
  template <size_t N>
  void turn(Points<N>& points) const {
    if (!turns()) return;
    // The CPU's lanes share a twiddle, but not the twist.
    if (target::has(Feature::cpu) && !last_) return twiddle(points, stage_.roots, offset_);
    const uint32_t cut = block_.cut(line_);
    twiddle(points, roots(), last_ ? cut * stage_.deal.count : offset_);
    if (!last_) return;
    const Complex common = plan_.twist(cut * item_);
    unrolled<N>([&](uint32_t j) { points[j] = times(points[j], common); });
  }

 private:
  const Plan& plan_;
  const Stage& stage_;
  const Block& block_;
  uint32_t line_, item_, offset_, first_;
  bool last_;
};

/// Calls `run.operator()<radix>()` if the kernel has a butterfly for `radix`, and returns whether it has.
template <bool Convolves, uint32_t Radix = largest_radix>
bool with_radix(uint32_t radix, auto run) {
  if constexpr (((radices_for(Convolves, true) | radices_for(Convolves, false)) >> Radix & 1) != 0)
    if ((radices_for(Convolves, target::has(Feature::cuda)) >> Radix & 1) != 0 && radix == Radix)
      return run.template operator()<Radix>(), true;
  if constexpr (Radix > 2) return with_radix<Convolves, Radix - 1>(radix, run);
  return false;
}

}  // namespace treadle::ops::fft
