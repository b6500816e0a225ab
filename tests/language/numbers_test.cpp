// f16, bf16, vec and the packed dot product.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include <treadle/float16.hpp>
#include <treadle/vec.hpp>

#include "numbers.treadle.hpp"
#include "support/devices.hpp"

namespace {

using treadle::bf16, treadle::f16, treadle::vec;

static_assert(std::is_trivial_v<f16> && sizeof(f16) == 2 && std::is_trivial_v<bf16> && sizeof(bf16) == 2);
static_assert(std::is_same_v<decltype(f16() + f16()), f16> && std::is_same_v<decltype(f16() * 2), float>);
static_assert(std::numeric_limits<f16>::max() == 65504 && std::numeric_limits<f16>::denorm_min() == 0x1p-24F);
static_assert(std::numeric_limits<bf16>::epsilon() == 0x1p-7F && std::numeric_limits<bf16>::min() == 0x1p-126F);
static_assert(f16(1).bits == 0x3c00 && bf16(-2).bits == 0xc000 && f16(65520).bits == 0x7c00);
// Rounding to float first would leave these on a tie.
static_assert(f16(1 + 0x1p-11 + 0x1p-40) == 1 + 0x1p-10 && bf16(0x1010001) == 0x1020000);
static_assert(alignof(vec<f16, 8>) == 16 && alignof(vec<uint8_t, 4>) == 4 && sizeof(vec<float, 3>) == 12);

/// Checks that each number converts back to itself, and that the halfway point to the next goes to the even one.
template <class T>
void expect_rounding_to_nearest_even() {
  for (uint16_t bits = 0; bits < std::numeric_limits<T>::max().bits; ++bits) {
    const float low = T::from_bits(bits), high = T::from_bits(bits + 1), middle = low + (high - low) / 2;
    ASSERT_EQ(T(low).bits, bits);
    ASSERT_EQ(T(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(T(-middle).bits, 0x8000 + bits + bits % 2);
    ASSERT_EQ(T(std::nextafter(middle, high)).bits, bits + 1);
  }
  EXPECT_TRUE(std::isnan(T(std::bit_cast<float>(0x7f800001))));
}

TEST(Float16, RoundsToNearestEvenOnTheHost) {
  expect_rounding_to_nearest_even<f16>();
  expect_rounding_to_nearest_even<bf16>();
}

/// Whether the two are the same number, or `expected` is a denormal float that the device has flushed.
bool same(float actual, float expected) {
  return std::isnan(expected) ? std::isnan(actual)
                              : std::bit_cast<uint32_t>(actual) == std::bit_cast<uint32_t>(expected) ||
                                    (actual == 0 && std::fpclassify(expected) == FP_SUBNORMAL);
}

class Numbers : public treadle::test::OnEachDevice {
 protected:
  template <class T>
  void check_conversions(auto kernel) {
    std::vector<T> narrow;
    std::vector<float> wide;
    for (uint32_t i = 0; i < 3 << 16; ++i) {
      // Every encoding, and the floats at and around halfway to the next.
      narrow.push_back(T::from_bits(i / 3));
      const float low = narrow.back(), high = T::from_bits(i / 3 + 1);
      wide.push_back(std::bit_cast<float>(std::bit_cast<uint32_t>(low + (high - low) / 2) + i % 3 - 1));
    }
    wide[0] = 65520, wide[1] = -1e30F;
    std::vector<float> widened(narrow.size());
    std::vector<T> narrowed(narrow.size()), computed(narrow.size());
    treadle::run(device(), kernel, narrow.size(), narrow, wide, widened, narrowed, computed);
    for (size_t i = 0; i < narrow.size(); ++i) {
      ASSERT_PRED2(same, widened[i], float{narrow[i]}) << i;
      ASSERT_PRED2(same, float{narrowed[i]}, float{T(wide[i])}) << wide[i];
      const T other = narrow[narrow.size() - 1 - i];
      if (std::fpclassify(narrow[i]) != FP_SUBNORMAL && std::fpclassify(other) != FP_SUBNORMAL)
        ASSERT_PRED2(same, float{computed[i]}, float{-(narrow[i] * other + T(0.5))}) << i;
    }
  }
};
TREADLE_ON_EACH_DEVICE(Numbers);

TEST_P(Numbers, F16ConvertsAndComputesAsOnTheHost) { check_conversions<f16>(kernels::convert_f16); }

TEST_P(Numbers, Bf16ConvertsAndComputesAsOnTheHost) { check_conversions<bf16>(kernels::convert_bf16); }

TEST_P(Numbers, VectorsAreLaidOutAsOnTheHost) {
  std::vector<vec<f16, 8>> halves;
  std::vector<vec<float, 3>> points;
  for (int i = 0; i < 37; ++i) {
    halves.push_back(treadle::make_vec<f16, 8>([&](int k) { return i + k; }));
    points.push_back({static_cast<float>(i), 2, 3});
  }
  std::vector<vec<float, 4>> out(points.size());
  treadle::run(device(), kernels::use_vectors, out.size(), halves, points, {1, 2, 3, 4}, out);
  for (int i = 0; i < 37; ++i) {
    // The sum of (2 (i + k) - 1)^2 over k from 0 to 7 comes first.
    const int expected[] = {32 * i * i + 192 * i + 456, -3 * i, 2 * (i + i % 8) - 1, 0};
    for (int k = 0; k < 4; ++k) ASSERT_EQ(out[i][k], (expected[k] + (k == i % 4)) * (k + 1)) << i << ", " << k;
  }
}

TEST_P(Numbers, PackedDotProductWrapsAndNeverSaturates) {
  using Bytes = vec<uint8_t, 4>;
  std::vector<Bytes> a{treadle::splat<4, uint8_t>(255), treadle::splat<4, uint8_t>(128)},
      b{treadle::splat<4, uint8_t>(127), a[1]};
  std::mt19937 random(1);
  for (auto* bytes : {&a, &b})
    std::generate_n(std::back_inserter(*bytes), 100, [&] { return std::bit_cast<Bytes, uint32_t>(random()); });
  std::vector<vec<int32_t, 4>> out(a.size());
  constexpr uint32_t start = INT32_MAX - 1000;
  treadle::run(device(), kernels::dot_bytes, out.size(), a, b, start, out);
  for (size_t i = 0; i < a.size(); ++i)
    for (int signs = 0; signs < 4; ++signs) {
      uint32_t sum = start;
      for (int k = 0; k < 4; ++k)
        sum +=
            (signs & 2 ? static_cast<int8_t>(a[i][k]) : a[i][k]) * (signs & 1 ? static_cast<int8_t>(b[i][k]) : b[i][k]);
      ASSERT_EQ(out[i][signs], static_cast<int32_t>(sum)) << i << ", " << signs;
    }
}

}  // namespace
