// One kernel for each kind of thing that a generated header must name.
#include <algorithm>
#include <array>
#include <complex>
#include <treadle/kernel.hpp>

#include "shared.hpp"

namespace {
enum class Sign : int8_t { minus = -1, plus = 1 };

template <class T, int N>
struct Weights {
  T values[N];
  Sign sign = Sign::minus;
  float gain = 0.5F;
};
}  // namespace

struct Base {
  short offset;
};

struct Derived : Base {
  struct Flags {
    unsigned low : 3, high : 9;
  } flags;
  union {
    uint32_t word;
    uint8_t bytes[4];
  };
};

struct [[gnu::packed]] Packed {
  char tag;
  int value;
};

struct Empty {};

namespace outer::inner {
TREADLE_KERNEL void local_types(Weights<int, 3> weights, Empty, Derived derived, Packed packed, bool flag,
                                shapes::Totals totals) {
  totals.values[0] = weights.values[totals.first] * static_cast<int>(weights.sign) * weights.gain;
  totals.values[1] = derived.offset + derived.flags.high + derived.bytes[1];
  totals.values[2] = packed.value + flag;
}
}  // namespace outer::inner

struct Defaults {
  treadle::vec<float, 3> gravity{0, -9.5F, 0};
  int16_t grid[2][3] = {{1}, {2, -3}};
  std::complex<float> turn{0, 4};
  treadle::f16 half = 0.5F;
  Derived derived{{-5}, {1, 6}, {.bytes = {0, 7}}};
  Weights<int, 2> weights = {};
  int narrow : 5 = -8;
  bool flag = true;
  union {
    int unused;
    float chosen = 9;
  };
};

TREADLE_KERNEL void defaults(Defaults given, std::span<float> out) {
  std::ranges::copy(std::array<float, 12>{given.gravity.y, float(given.grid[1][1]), float(given.grid[1][2]),
                                          given.turn.imag(), given.half, float(given.derived.offset),
                                          float(given.derived.flags.high), float(given.derived.bytes[1]),
                                          given.weights.gain, float(given.narrow), float(given.flag), given.chosen},
                    out.begin());
}

TREADLE_KERNEL void fixed_extent(std::span<const std::complex<float>, 2> pair, int index, std::span<float> out) {
  out[0] = pair[index].imag();
}

template <class T, int Threads>
TREADLE_KERNEL TREADLE_GROUP(Threads) void count_from(std::span<T> out, T start) {
  out[treadle::local_id().x] = start + treadle::local_id().x;
}
TREADLE_INSTANTIATE(count_i8, count_from<int8_t, 2>);
TREADLE_INSTANTIATE(count_f32, std::array<decltype(&count_from<float, 1>), 3>{count_from<float, 1>, nullptr,
                                                                              count_from<float, 3>});
