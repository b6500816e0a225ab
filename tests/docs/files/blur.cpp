// debugging.md breaks at line 14.
#include <treadle/kernel.hpp>

constexpr uint32_t width = 8;

TREADLE_KERNEL TREADLE_GROUP(width) void blur(std::span<const float> in, std::span<float> out) {
  TREADLE_SHARED float tile[width];
  const uint32_t i = treadle::local_id().x;
  const uint32_t left = (i + width - 1) % width;
  const uint32_t right = (i + 1) % width;

  tile[i] = in[i];

  treadle::barrier();
  out[i] = (tile[left] + tile[right]) / 2;
}
