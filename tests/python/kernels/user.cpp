// What test_kernels.py launches.
#include <treadle/kernel.hpp>

using treadle::thread_id;

TREADLE_KERNEL void axpy(float a, std::span<const float> x, std::span<float> y) {
  y[thread_id().x] += a * x[thread_id().x];
}

TREADLE_KERNEL void transpose(treadle::mdspan<const int32_t, 2> from, treadle::mdspan<int32_t, 2> to) {
  to(thread_id().x, thread_id().y) = from(thread_id().y, thread_id().x);
}

struct Point {
  float x, y;
};

struct Move {
  std::span<Point> points;
  treadle::vec<float, 2> by;
  std::array<int8_t, 2> signs;
  bool twice;
};

TREADLE_KERNEL void move(Move move) {
  Point& point = move.points[thread_id().x];
  const float times = move.twice ? 2 : 1;
  point.x += times * static_cast<float>(move.signs[0]) * move.by[0];
  point.y += times * static_cast<float>(move.signs[1]) * move.by[1];
}

TREADLE_KERNEL void numbers(uint64_t wide, treadle::f16 half, std::span<uint64_t> out) {
  out[0] = wide;
  out[1] = static_cast<uint64_t>(static_cast<float>(half));
}

TREADLE_KERNEL TREADLE_GROUP(4) void reverse(std::span<int32_t> values) {
  const std::span<int32_t> shared = treadle::dynamic_shared<int32_t>();
  shared[treadle::local_id().x] = values[thread_id().x];
  treadle::barrier();
  values[thread_id().x] = shared[3 - treadle::local_id().x];
}

TREADLE_KERNEL void require_even(std::span<const int32_t> values) { assert(values[thread_id().x] % 2 == 0); }
