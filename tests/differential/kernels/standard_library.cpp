// The written corpus: the standard library.
#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>

#include "differential/program.hpp"

namespace standard_library {

using namespace differential;

inline bool is_odd(uint32_t x) { return x % 2 == 1; }

inline void searches(Cells c) {
  const std::span a(c.a, 2 + c.thread % 7);
  const uint32_t key = c.word(0);
  c.b[0] = std::find_if(a.begin(), a.end(), is_odd) - a.begin();
  c.b[1] = std::ranges::count_if(a, [&](uint32_t x) { return x < key; });
  const auto [least, greatest] = std::minmax_element(a.begin(), a.end());
  c.b[2] = *greatest - *least;
  c.b[3] = std::clamp(key, *least, *greatest) + std::max({key, c.word(1), c.word(2)});
  static constexpr std::array<uint16_t, 7> primes{2, 3, 5, 7, 11, 13, 17};
  c.b[4] = std::lower_bound(primes.begin(), primes.end(), key % 20) - primes.begin();
  c.b[5] = std::all_of(a.begin(), a.end(), is_odd) + 2 * std::is_sorted(a.begin(), a.end());
  c.b[6] = std::equal(c.bytes, c.bytes + key % 3, c.bytes + 4);
  constexpr std::string_view text = "kernels are plain functions";
  c.b[7] = text.find(static_cast<char>('a' + key % 26)) + text.substr(key % 9).starts_with("ne");
}

inline void rearrangements(Cells c) {
  const uint32_t count = 2 + c.thread % 7;
  std::reverse(c.a, c.a + count);
  std::rotate(c.b, c.b + c.word(0) % count, c.b + count);
  std::fill(std::remove_if(c.a, c.a + count, is_odd), c.a + count, 5);
  std::make_heap(c.halves, c.halves + count, std::greater{});
  std::sort_heap(c.halves, c.halves + count, std::greater{});
  std::next_permutation(c.bytes, c.bytes + count);
  std::array<uint32_t, cell_count> local{};
  std::transform(c.a, c.a + count, c.b, local.begin(), std::bit_xor{});
  std::copy(local.begin(), std::unique(local.begin(), local.end()), c.wide);
}

inline void numeric_and_bits(Cells c) {
  const uint32_t x = c.word(0), y = c.word(1);
  c.wide[0] = std::accumulate(c.a, c.a + x % 9, uint64_t{1});
  c.wide[1] = std::inner_product(c.a, c.a + cell_count, c.b, 0U);
  std::partial_sum(c.a, c.a + y % 9, c.a);
  std::iota(c.bytes, c.bytes + 4, x);
  c.b[0] = std::gcd(x % 1000, y % 1000) + std::lcm(x % 50, y % 50);
  c.b[1] = std::midpoint(x, y) + std::abs(c.halves[0]);
  c.b[2] = std::rotl(x, static_cast<int>(y % 64)) ^ std::rotr(y, 5);
  c.b[3] = std::bit_ceil(x >> 1) + std::bit_floor(y) + std::has_single_bit(x);
  c.b[4] = std::popcount(c.wide[2]) + 100 * std::countl_zero(c.wide[3]) + 10000 * std::countr_one(c.wide[4]);
  c.wide[5] = __builtin_bswap64(c.wide[5]) ^ __builtin_bswap16(x);
  std::bitset<100> bits(c.wide[6]);
  bits <<= x % 50;
  bits[y % 100].flip();
  c.b[5] = bits.count();
}

inline std::optional<uint32_t> half_of(uint32_t x) { return is_odd(x) ? std::nullopt : std::optional(x / 2); }

inline std::tuple<uint8_t, int64_t, float> split(uint32_t x) { return {x, -int64_t{x}, static_cast<float>(x % 64)}; }

inline void vocabulary(Cells c) {
  const std::optional<uint32_t> half = half_of(c.word(0));
  c.a[0] = half ? half_of(*half).value_or(1) : 2;
  std::tie(c.bytes[0], c.wide[0], c.reals[0]) = split(c.word(1));
  c.a[1] = std::apply([](auto... parts) { return (static_cast<uint32_t>(parts) + ...); }, split(c.word(2)));
  c.a[2] = std::pair(c.bytes[1] % 2, c.halves[0]) < std::pair(c.bytes[2] % 2, c.halves[1]);
  std::variant<int8_t, uint64_t> either = static_cast<int8_t>(c.bytes[3]);
  if (is_odd(c.word(3))) either = c.wide[1];
  c.wide[2] = std::visit([](auto value) -> uint64_t { return value * sizeof(value); }, either);
  std::array<std::array<int16_t, 3>, 2> grid{{{1, 2, 3}, {c.halves[2], 5, 6}}};
  grid[c.word(4) % 2].fill(c.halves[3]);
  c.a[3] = grid[0] == grid[1] ? 0 : grid[c.word(5) % 2][c.word(6) % 3];
}

/// Mixed arguments make these functions work in double.
inline void promotions(Cells c) {
  const float x = static_cast<float>(c.halves[0]) / 8192, y = static_cast<float>(c.bytes[0] + 1) / 64;
  c.reals[2] = static_cast<float>(std::pow(y, 3) + std::log(c.word(0) + 1.0) + std::fmod(x, 0.75));
}

inline void mathematics(Cells c) {
  const float x = static_cast<float>(c.halves[0]) / 8192, y = static_cast<float>(c.bytes[0] + 1) / 64;
  c.reals[0] = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<float>) + std::erf(x);
  c.reals[1] = std::hypot(x, y, 1.0F) + std::lerp(x, y, 0.25F);
  c.reals[3] = std::floor(x) + 2 * std::ceil(x) + 4 * std::round(x) + std::fmax(x, y) + std::copysign(y, x);
  const auto any = std::bit_cast<float>(c.word(1) | 0x00800000);
  c.a[0] =
      std::isnan(any) + 2 * std::isinf(any) + 4 * std::isfinite(any) + 8 * std::signbit(any) + 16 * std::isnormal(any);
  const int kind = std::fpclassify(any);  // each C library numbers the kinds in its own way
  c.a[1] = (kind == FP_NAN) + 2 * (kind == FP_INFINITE) + 4 * (kind == FP_NORMAL);
  const std::complex z(x, y), w = std::polar(y, x);
  const std::complex<float> result = std::exp(z * w / 16.0F) + std::sqrt(z) / std::conj(w);
  c.reals[4] = result.real() / std::abs(result);
  c.reals[5] = std::arg(z) + std::norm(std::pow(w, 2) - z);
}

}  // namespace standard_library

TREADLE_INSTANTIATE(library_programs, std::array{&differential::plain<standard_library::searches>,
                                                 &differential::plain<standard_library::rearrangements>,
                                                 &differential::plain<standard_library::numeric_and_bits>,
                                                 &differential::plain<standard_library::vocabulary>,
                                                 &differential::plain<standard_library::mathematics>});
TREADLE_INSTANTIATE(promoting_programs, std::array{&differential::plain<standard_library::promotions>});
