// The rows of a left operand as a CPU finds them: a contiguous run along K at a time.
#pragma once

#include <algorithm>

#include <treadle/kernel.hpp>

#include "plans.hpp"

namespace treadle::gemm {

/// Calls `visit(done, length, first, padded)` for each run in `depth` steps of a row from `k` on. `first` counts the
/// operand's elements, and means nothing if the run is `padded` with zeros.
void for_each_run(const PanelPlan& plan, uint32_t row, uint32_t k, uint32_t depth, auto visit) {
  const Windows& windows = plan.windows;
  if (!windows.present()) return visit(0, depth, row * plan.lhs_stride + k, false);
  const WindowCorner corner = windows.corner(row);
  const uint32_t channels = windows.depth.divisor;
  // Where the window does not meet the padding at its sides, the taps of a row are one run.
  const bool joined = windows.x.dilation == 1 && plan.lhs_stride == channels && corner.x < windows.x.inputs &&
                      corner.x + windows.x.taps <= windows.x.inputs;
  WindowTap tap = k == 0 ? WindowTap{} : windows.tap(0, k);
  for (uint32_t done = 0; done < depth;) {
    const uint32_t taps = joined ? windows.x.taps - tap.x : 1;
    const uint32_t length = std::min(depth - done, taps * channels - tap.channel);
    const WindowCorner at{corner.image, corner.y + tap.y, corner.x + tap.x};
    visit(done, length, windows.pixel(at) * plan.lhs_stride + tap.channel, !windows.inside(at.y, at.x));
    done += length;
    tap = {tap.y, tap.x + taps * windows.x.dilation, 0};
    if (tap.x == windows.x.taps * windows.x.dilation) tap = {tap.y + windows.y.dilation, 0, 0};
  }
}

}  // namespace treadle::gemm
