#include <treadle/elementwise/kernel.hpp>
#include <treadle/kernel/check_index.hpp>

struct Blend {
  float weight;
  float operator()(float a, float b, bool keep) const { return keep ? a : a + weight * (b - a); }
};
TREADLE_ELEMENTWISE(blend, Blend, treadle::f16, treadle::f16, float, bool);

struct Weigh {
  std::span<const int32_t> table;
  int64_t operator()(uint8_t row, int8_t a, int16_t b, int32_t c, int64_t d) const {
    return table[row] * (a + b) + c - d;
  }
};
TREADLE_ELEMENTWISE(weigh, Weigh, int64_t, uint8_t, int8_t, int16_t, int32_t, int64_t);

// Has bounds checks and a barrier besides its own check.
TREADLE_KERNEL TREADLE_GROUP(64) void look_up(std::span<const int64_t> rows, uint32_t size, std::span<int32_t> out) {
  const uint32_t i = treadle::thread_id().x;
  const int64_t row = rows[i];
  treadle::check_index(static_cast<uint64_t>(row) < size, "rows", i, row, size);
  treadle::barrier();
  out[i] = static_cast<int32_t>(row);
}
