// The rows of a left operand as a CPU reads them: in place, a contiguous run along K at a time.
#pragma once

#include <algorithm>

#include <treadle/ops/vectors.hpp>

#include "plans.hpp"

namespace treadle::gemm {

/// `Rows` successive rows of a matrix or of windows. Those past the last repeat it.
template <uint32_t Rows>
class Runs {
 public:
  Runs(const PanelPlan& plan, const float* lhs, uint32_t top) : plan_(plan), lhs_(lhs), top_(top) {
    const Windows& windows = plan.windows;
    if (!windows.present()) return;
    // Where no window meets the padding at its sides, the taps of a row are one run.
    joined_ = windows.x.dilation == 1 && plan.lhs_stride == windows.depth.divisor;
    ops::unrolled<Rows>([&](uint32_t i) {
      const uint32_t x = (corners_[i] = windows.corner(row(i))).x;
      joined_ &= (x < windows.x.inputs) & (x + windows.x.taps <= windows.x.inputs);
    });
  }

  /// A stretch of K that is contiguous in each row.
  struct Run {
    std::array<const float*, Rows> starts;
    uint32_t length;
    /// A bit for each row that lies in the padding. It points at the first pixel, since a pointer that might lie in
    /// another array would cost a branch at each read.
    uint32_t padded = 0;
  };

  /// The run from step `k`, of up to `most` steps.
  Run find(uint32_t k, uint32_t most) const {
    const Windows& windows = plan_.windows;
    Run run{.length = most};
    if (!windows.present()) {
      ops::unrolled<Rows>([&](uint32_t i) { run.starts[i] = lhs_ + row(i) * plan_.lhs_stride + k; });
      return run;
    }
    const WindowTap tap = windows.tap(0, k);
    ops::unrolled<Rows>([&](uint32_t i) {
      const WindowCorner at{corners_[i].image, corners_[i].y + tap.y, corners_[i].x + tap.x};
      const bool inside = windows.inside(at.y, at.x);
      run.starts[i] = lhs_ + (inside ? windows.pixel(at) * plan_.lhs_stride + tap.channel : 0);
      run.padded |= uint32_t{!inside} << i;
    });
    run.length = std::min(most, (joined_ ? windows.x.taps - tap.x : 1) * windows.depth.divisor - tap.channel);
    return run;
  }

 private:
  uint32_t row(uint32_t i) const { return std::min(top_ + i, plan_.results.product.rows - 1); }

  const PanelPlan& plan_;
  const float* lhs_;
  uint32_t top_;
  bool joined_ = false;
  std::array<WindowCorner, Rows> corners_{};
};

}  // namespace treadle::gemm
