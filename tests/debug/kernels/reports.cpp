#include <treadle/kernel.hpp>

using treadle::println;
using treadle::thread_id;

enum class Colour : uint8_t { red, green };

TREADLE_KERNEL void print_each_type(float x, int64_t wide) {
  println("{} {:.2f} {} {} {:#x}", x, treadle::f16(x), wide, static_cast<uint64_t>(wide), static_cast<uint32_t>(wide));
  treadle::print("{} {} {} {} {:>5}|", x > 0, 'c', int8_t{-3}, Colour::green, x > 2 ? "big" : "small");
  println("{{é}} 100%");
}

TREADLE_KERNEL void print_positions(uint32_t every, int tag) {
  const auto [x, y, z] = thread_id();
  for (int turn = 0; turn < tag && x % every == 0; ++turn) treadle::print("{}:{},{};", turn, x, y);
}

TREADLE_KERNEL TREADLE_GROUP(64) void print_round_barriers(std::span<int> out) {
  const uint32_t i = treadle::local_id().x;
  const int total = treadle::group::sum(static_cast<int>(i));
  if (i == 63) println("group {} has {}", treadle::group_id().x, total);
  out[thread_id().x] = treadle::group::max(total);
}

TREADLE_KERNEL void print_then_overrun(std::span<int> out, int count) {
  for (int i = 0; i < count; ++i) {
    treadle::print("{} ", i);
    out[i] = i;
  }
}

static int checked_half(int value) {
#line 100
  assert(value % 2 == 0 && "odd");
  return value / 2;
}

TREADLE_KERNEL TREADLE_UNCHECKED void halve(std::span<int> values, uint32_t width) {
  int& value = values[thread_id().y * width + thread_id().x];
#line 200
  assert(value >= 0);
  value = checked_half(value);
}

TREADLE_KERNEL TREADLE_GROUP(64) void assert_before_barrier(std::span<int> values) {
  const int value = values[thread_id().x];
  if (value == 7) println("found {}", value);
#line 300
  assert(value != 7);
  values[thread_id().x] = treadle::group::sum(value);
}
