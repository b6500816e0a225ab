#pragma once

#include <array>
#include <cstdint>

/// Red, green, blue and opacity.
struct alignas(4) Pixel {
  std::array<uint8_t, 4> channels;
};
