// Each thread makes one pixel.
#include <algorithm>
#include <cmath>

#include <treadle/kernel.hpp>

#include "pixel.hpp"

using Source = treadle::mdspan<const Pixel, 2>;
using Target = treadle::mdspan<Pixel, 2>;

namespace {

/// The pixel that far from this thread's, or the nearest one inside the picture.
Pixel near(Source from, int right, int down) {
  const auto x = static_cast<int>(treadle::thread_id().x) + right, y = static_cast<int>(treadle::thread_id().y) + down;
  return from(std::clamp(y, 0, static_cast<int>(from.extent(0)) - 1),
              std::clamp(x, 0, static_cast<int>(from.extent(1)) - 1));
}

Pixel& own(Target to) { return to(treadle::thread_id().y, treadle::thread_id().x); }

float brightness(Pixel pixel) {
  const auto [red, green, blue, opacity] = pixel.channels;
  return static_cast<float>(299 * red + 587 * green + 114 * blue) / 1000;
}

Pixel shade(float level) {
  const auto byte = static_cast<uint8_t>(std::round(std::min(level, 255.0F)));
  return {byte, byte, byte, 255};
}

}  // namespace

TREADLE_KERNEL void grey(Source from, Target to) { own(to) = shade(brightness(near(from, 0, 0))); }

TREADLE_KERNEL void blur(Source from, Target to) {
  constexpr std::array weights{1, 4, 6, 4, 1};
  std::array<int, 4> sums{};
  for (int y = 0; y < 5; ++y)
    for (int x = 0; x < 5; ++x) {
      const Pixel pixel = near(from, x - 2, y - 2);
      for (int c = 0; c < 4; ++c) sums[c] += weights[y] * weights[x] * pixel.channels[c];
    }
  Pixel mean{};
  std::ranges::transform(sums, mean.channels.begin(), [](int sum) { return (sum + 128) / 256; });
  own(to) = mean;
}

/// Sobel's operator.
TREADLE_KERNEL void edges(Source from, Target to) {
  float across = 0, down = 0;
  for (int y = -1; y <= 1; ++y)
    for (int x = -1; x <= 1; ++x) {
      const float level = brightness(near(from, x, y)) * (x == 0 || y == 0 ? 2.0F : 1.0F);
      across += static_cast<float>(x) * level, down += static_cast<float>(y) * level;
    }
  own(to) = shade(std::hypot(across, down));
}
