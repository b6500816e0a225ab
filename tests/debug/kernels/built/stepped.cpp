#include <algorithm>
#include <array>
#include <cmath>

#include <treadle/kernel.hpp>

#line 100
static float weigh(float value, int weight) {
  const float weighed = value * static_cast<float>(weight);
  return weighed;
}

#line 200
TREADLE_KERNEL TREADLE_GROUP(4) void stepped(std::span<const float> in, std::span<float> out) {
  TREADLE_SHARED float tile[4];
  const uint32_t i = treadle::local_id().x;
  tile[i] = in[treadle::thread_id().x];
  treadle::barrier();
  float total = 0;
  for (int k = 0; k < 4; ++k) {
    total += weigh(tile[k], k);
  }
  assert(total < 100 || i != 2);
  out[treadle::thread_id().x] = total;
}

// What the debug build must still get right.
TREADLE_KERNEL void varied(treadle::mdspan<float, 2> out, std::array<float, 3> scales) {
  const auto id = treadle::thread_id();
  std::array<float, 3> sorted = scales;
  std::ranges::reverse(sorted);
  float total = 0;
  float (*const larger)(float, float) = [](float a, float b) { return std::fmax(a, b); };
  const auto add = [&](float value) {
#line 250
    total += larger(value, out(0, 0));
  };
  for (float value : sorted) add(value * std::exp(0.0F * value));
  if (id.x == 1 && id.y == 1) treadle::println("{} {}", total, sorted.at(0));
#line 300
  if (id.x + id.y != 0) out(id.y, id.x) = total + static_cast<float>(treadle::f16(id.x));
}
