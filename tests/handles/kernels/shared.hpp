// Types that two kernel files and the host share.
#pragma once

#include <cstdint>
#include <span>

namespace shapes {

/// Used by the host as it is.
struct Box {
  float width, height;
  float area() const { return width * height; }
};

/// Mirrored, since it holds a span.
struct Totals {
  std::span<float> values;
  uint32_t first;
};

}  // namespace shapes
