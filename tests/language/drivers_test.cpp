// Code that a shader's printer, or the driver that compiles its text, is known to get wrong.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "drivers.treadle.hpp"
#include "language/narrow.hpp"
#include "support/devices.hpp"

namespace {

using testing::ElementsAre;

using Drivers = treadle::test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Drivers);

TEST_P(Drivers, SwapTwoBytes) {
  const std::vector<uint16_t> in{0xdf24, 0x0180};
  std::vector<uint16_t> out(6);
  treadle::run(device(), kernels::swap_bytes, in.size(), in, out);
  EXPECT_THAT(out, ElementsAre(0x24df, 0x24df, 0x24df, 0x8001, 0x8001, 0x8001));
}

TEST_P(Drivers, TestsForOverflowBesideAWideConversion) {
  const std::vector<uint32_t> in{0, 5, 65537, 65535, 65538, 65535, INT32_MAX, 1};
  std::vector<int64_t> out(in.size());
  treadle::run(device(), kernels::overflows, in.size() / 2, in, out);
  constexpr int64_t unit = -(int64_t{1} << 40);
  EXPECT_THAT(out, ElementsAre(0, 5 * unit, 1000, 255 * unit, 11110, 255 * unit, 1, unit));
}

TEST_P(Drivers, NarrowNumbersKeepTheirSigns) {
  std::vector<uint64_t> in{0, 1, 0x7f, 0xff, 0x1234'5678'9abc'def0};
  for (const int bit : {7, 15, 19, 31, 39, 59}) in.insert(in.end(), {uint64_t{1} << bit, ~uint64_t{0} << bit});
  std::vector<language::NarrowResults> out(in.size());
  treadle::run(device(), kernels::narrow_numbers, in.size(), in, out);
  for (const auto& [word, results] : std::views::zip(in, out))
    EXPECT_EQ(results, language::narrow_results(&word)) << std::hex << word;
}

TEST_P(Drivers, ReadsBeforeABarrierMissWritesAfterIt) {
  std::vector<uint32_t> values(8192), expected(values.size());
  for (uint32_t i = 0; i < values.size(); ++i) values[i] = i % 251, expected[i ^ 255] = i % 251;
  for (const auto& kernel : {kernels::reverse, kernels::reverse_low_bytes}) {
    const auto buffer = device().upload(values);
    treadle::run(device(), kernel, values.size(), buffer, buffer);
    EXPECT_EQ(buffer.read().get(), expected) << kernel.info().name;
  }
}

TEST_P(Drivers, TheUpperWordOfAProductIsTakenBeforeItIsScaled) {
  std::vector<uint32_t> values(200), remainders(200);
  for (uint32_t i = 0; i < values.size(); ++i) values[i] = 1000 + i, remainders[i] = values[i] % 7;
  treadle::run(device(), kernels::less_high_words, 32, values, UINT32_MAX / 7 + 1, 7);
  EXPECT_EQ(values, remainders);
}

TEST_P(Drivers, ThreadsMeetAfterGoingRoundByDifferentWays) {
  constexpr uint32_t turns = 5;
  std::vector<uint32_t> values(64);
  std::iota(values.begin(), values.end(), 0);
  std::vector<uint32_t> expected = values, ring = values;
  for (uint32_t turn = 1; turn <= turns; ++turn) {
    std::ranges::rotate(ring, ring.begin() + 1);
    for (size_t i = 0; i < ring.size(); ++i) {
      if (ring[i] % 3 != 0) expected[i] += ring[i];
      if (ring[i] % 3 == 2) ring[i] += turn;
    }
  }
  treadle::run(device(), kernels::pass_round, values.size(), values, turns);
  EXPECT_EQ(values, expected);
}

}  // namespace
