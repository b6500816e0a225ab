// Number types and built-in functions.
#include <cmath>
#include <numbers>

#include "functions.treadle.hpp"
#include "numbers.treadle.hpp"
#include "shaders/shader_test.hpp"

namespace {

using testing::ElementsAre, testing::ElementsAreArray, testing::FloatNear, testing::Pointwise;
using treadle::f16, treadle::Feature;

using Numbers = treadle::test::ShaderTest;
TREADLE_ON_EACH_DEVICE(Numbers);

TEST_P(Numbers, EachOperationOnSixteenBitsRoundsOrWraps) {
  auto halves = buffer<f16>({0.5, 2048, -65504});
  auto shorts = buffer<int16_t>({1, 200, -3});
  launch(kernels::narrow_numbers, 3, halves, shorts);
  EXPECT_THAT(read<f16>(halves), ElementsAre(2.5F, 2048.0F, -65504.0F));
  EXPECT_THAT(read<int16_t>(shorts), ElementsAre(150, -2768, -450));
}

TEST_P(Numbers, IntegersHaveSixtyFourBits) {
  auto longs = buffer<uint64_t>({3, 0x8000000000000001});
  launch(kernels::long_numbers, 2, longs);
  EXPECT_THAT(read<uint64_t>(longs), ElementsAre(0x300000003, 0x8000000140000001));
}

TEST_P(Numbers, AtomicsOfSixtyFourBitsRunOrAreRefused) {
  auto longs = buffer<uint64_t>({1});
  if (!device().info().features.has(Feature::atomic64)) {
    EXPECT_THROW(launch(kernels::long_atomics, 4, longs), treadle::Unsupported);
    return;
  }
  launch(kernels::long_atomics, 4, longs);
  EXPECT_THAT(read<uint64_t>(longs), ElementsAre(0x200000001));
}

TEST_P(Numbers, DoublesRunOrAreRefusedAtTheirLine) {
  auto doubles = buffer<double>({0x1p200, 0x1p-40});
  auto run = [&] { launch(kernels::double_numbers, 1, doubles); };
  if (!device().info().features.has(Feature::f64)) {
    EXPECT_THAT(run, testing::ThrowsMessage<treadle::Unsupported>(testing::HasSubstr("numbers.hlsl:2")));
    return;
  }
  run();
  EXPECT_THAT(read<double>(doubles), ElementsAre(1 + 0x1p-40, 0x1p100));
}

TEST_P(Numbers, HlslThatSlangLacksWorks) {
  // Row-major, as the file's pragma says, with each row in a register.
  auto shapes = buffer<float>({1, 2, 0, 0, 3, 4, 0, 0, 5, 0, 0, 0, 6, 0, 0, 0, 7, 0, 0, 0});
  auto floats = buffer<float>({1, 2, 3, 0, 4, 5, 6, 0, 0, 0, 0, 0});
  launch(kernels::additions, 1, shapes.as<kernels::Shapes>(), floats.as<treadle::vec<float, 4>>());
  EXPECT_THAT(read<float>(floats), ElementsAre(1, 2, 3, 4, 10, 12, 14, 36, 3, 3, 1, 1));
}

TEST_P(Numbers, GlslFunctionsGiveWhatTheHostDoes) {
  constexpr float x = 0.75, y = -2.5, degree = std::numbers::pi_v<float> / 180;
  const kernels::Inputs inputs{.m = {{{{2, 0, 1}}, {{1, 1, 0}}, {{0, 3, 1}}}},
                               .u = {1, 2, 2},
                               .v = {0, 1, 0},
                               .x = x,
                               .y = y,
                               .i = -3,
                               .bits = 0xc1003c58};
  const float bend = x * 2 / 3 + std::sqrt(1 - x * x * 5 / 9);
  // clang-format off
  const std::vector<float> reals{
      std::sin(x), std::cos(x), std::tan(x), std::asin(x), std::acos(x), std::atan(x), std::atan2(x, y),
      std::sinh(x), std::cosh(x), std::tanh(x), std::asinh(x), std::acosh(-y), std::atanh(x),
      std::exp(x), std::log(x), std::exp2(x), std::log2(x), std::pow(x, y), y * y * y, std::sqrt(x), 1 / std::sqrt(x),
      -2, -2, -3, -2, 0.5, 2.5, -1, 0.5,
      y * degree, y / degree, y, x, -1, 1 + (y - 1) * x,
      0, x * x * (3 - 2 * x), x * y + x, y / 8,
      -0.5, -2, -0.625, 2,
      3, std::sqrt(6.0F), 2, 5,
      1 / 3.0F, 2 / 3.0F, 2 / 3.0F,  -2, 0, 1,  -1, -2, -2,  1, -2, 2,  x / 3, x * 2 / 3 - bend, x * 2 / 3,
      4, 8, 3,  4, 3, 8,  1, 10, 3,  1, 2, 2,  0.6F, -1.2F, 0.4F,  2,
      0, -0x3f00 / 32767.0F, -2.5};
  const std::vector<uint32_t> words{
      3, -1U, -2U, 0xc1003c58, 2, -1U,
      3, 31, 1, -1U,
      10, 0x1a3c0083, 0xc5,
      0xffffffc1, 0xc1003c58, 0xc1003f58,
      0x820078b0, 1, 0x3effc3a9, 1,
      0xc1, 0x003c5800,
      0xffff00bf, 0x80015fff, 0xc1003a00,
      11};
  // clang-format on
  auto found_reals = device().buffer<float>(reals.size());
  auto found_words = device().buffer<uint32_t>(words.size());
  launch(kernels::functions, 1, found_reals, found_words, inputs);
  EXPECT_THAT(read<float>(found_reals), Pointwise(FloatNear(5e-5F), reals));
  EXPECT_THAT(read<uint32_t>(found_words), ElementsAreArray(words));
}

TEST_P(Numbers, BitsOfANarrowNumberAreCountedInItsOwnWidth) {
  auto counts = device().buffer<int>(4);
  launch(kernels::narrow_bits, 2, buffer<int16_t>({-4, 0}), counts);
  EXPECT_THAT(read<int>(counts), ElementsAre(14, 2, 0, -1));
}

}  // namespace
