// Code that an optimiser or a shader printer is known to get wrong.
#include <cmath>
#include <limits>

#include <treadle/kernel.hpp>

using namespace treadle;

namespace {

/// `__restrict` would let the second load of `in` reuse the first.
uint32_t load_around_barriers(const uint32_t* __restrict in, uint32_t* __restrict out) {
  const uint32_t before = *in;
  barrier();
  *out = before + 1;
  barrier();
  return *in;
}

}  // namespace

TREADLE_KERNEL TREADLE_GROUP(64) void restricted(std::span<uint32_t> cells, std::span<uint32_t> seen) {
  const uint32_t i = local_id().x;
  seen[i] = load_around_barriers(&cells[63 - i], &cells[i]);
}

/// The closed form of this sum takes 33 bits.
TREADLE_KERNEL void triangle(std::span<uint32_t> values) {
  uint32_t sum = 0;
  for (uint32_t i = 0; i < values[thread_id().x]; ++i) sum += i;
  values[thread_id().x] = sum;
}

TREADLE_KERNEL void ping_pong(std::span<uint32_t> a, std::span<uint32_t> b) {
  const uint32_t i = thread_id().x;
  for (uint32_t turn = 0; turn < i % 5; ++turn) {
    b[i] = a[i] + 1;
    std::swap(a, b);
  }
}

struct Rgb {
  uint8_t r, g, b;
};
struct Rgb16 {
  uint16_t r, g, b;
};

/// Neighbouring threads store parts of one word, and one buffer is reached at several widths.
TREADLE_KERNEL void narrow_stores(std::span<uint8_t> memory, uint32_t count) {
  const uint32_t i = thread_id().x;
  auto* deep = reinterpret_cast<Rgb16*>(memory.data());
  auto* pixels = reinterpret_cast<Rgb*>(deep + 2 * count);
  if (i % 7 == 0) return;
  deep[count + i] = deep[i];
  pixels[count + i] = pixels[i];
}

/// Leaves two loops at once on some turns of a third, so a stale exit flag would end the next turn early.
TREADLE_KERNEL void leave_and_reenter(std::span<uint32_t> steps, uint32_t size) {
  const uint32_t i = thread_id().x;
  for (uint32_t turn = 0; turn < size; ++turn) {
    [&] {
      for (uint32_t y = 0; y < size; ++y)
        for (uint32_t x = 0; x < size; ++x) {
          if ((i >> turn & 1) != 0 && x + y == 1) return;
          ++steps[i];
        }
    }();
  }
}

TREADLE_KERNEL void special_constants(std::span<float> out) {
  using Limits = std::numeric_limits<float>;
  const float x = out[0];
  out[0] = std::fmin(Limits::infinity(), x);
  out[1] = -Limits::infinity() * x;
  out[2] = Limits::quiet_NaN();
  out[3] = -0.0F * x;
  out[4] = std::fmax(out[5], x);
  out[5] = out[5] < x || out[5] >= x ? 1 : 2;
}

/// A processor's own division would trap on the lanes that the conditions leave out.
TREADLE_KERNEL void guarded_division(std::span<int32_t> values, std::span<const int32_t> divisors) {
  const uint32_t i = thread_id().x;
  if (divisors[i] != 0 && divisors[i] != -1) values[i] /= divisors[i];
}

/// NVPTX would take each for its shift that clamps, which sees only the low half of the count.
TREADLE_KERNEL void shift_or_zero(std::span<uint64_t> out, uint64_t value, uint64_t count) {
  out[0] = count < 64 ? value << count : 0;
  out[1] = count < 64 ? value >> count : 0;
}
