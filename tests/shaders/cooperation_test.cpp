// Workgroup memory, atomics and subgroups, at whatever width the device has.
#include <algorithm>
#include <numeric>
#include <random>

#include "cooperation.treadle.hpp"
#include "lanes.treadle.hpp"
#include "shaders/shader_test.hpp"

namespace {

using testing::ElementsAre, testing::ElementsAreArray;

using Cooperation = treadle::test::ShaderTest;
TREADLE_ON_EACH_DEVICE(Cooperation);

std::vector<int> random_values(size_t count, int limit) {
  std::mt19937 random(1);
  std::vector<int> values(count);
  for (int& value : values) value = static_cast<int>(random() % (2 * limit + 1)) - limit;
  return values;
}

// The values of the subgroup of thread `i`, or with `before` of its earlier lanes.
std::vector<int> subgroup_of(const std::vector<int>& values, size_t i, size_t width, bool before = false) {
  const size_t first = i - i % width;
  return {values.begin() + first, values.begin() + (before ? i : std::min(first + width, values.size()))};
}

int sum(const std::vector<int>& values) { return std::reduce(values.begin(), values.end()); }
int product(const std::vector<int>& values) {
  return std::reduce(values.begin(), values.end(), 1U, std::multiplies<uint32_t>());
}
int positives(const std::vector<int>& values) {
  return std::ranges::count_if(values, [](int value) { return value > 0; });
}

TEST_P(Cooperation, AGroupSumsThroughItsMemory) {
  const std::vector<int> values = random_values(100, 1000);
  auto results = device().buffer<int>(2);
  launch(kernels::tree_sum, values.size(), buffer(values), results);
  EXPECT_THAT(read<int>(results), ElementsAre(sum(subgroup_of(values, 0, 64)), sum(subgroup_of(values, 64, 64))));
}

TEST_P(Cooperation, AtomicsLoseNoUpdate) {
  std::vector<int> values(96);
  std::iota(values.begin(), values.end(), -40);
  auto results = device().buffer<int>(6);
  auto words = buffer<uint32_t>({9, 0, 0xfff, 0x100, 0, 0, 0});
  launch(kernels::atomics, values.size(), buffer(values), results, words);
  EXPECT_THAT(read<int>(results), ElementsAre(sum(values), -40, 55, 1, 95, 3 * 496));
  EXPECT_THAT(read<uint32_t>(words), ElementsAre(0, UINT32_MAX, 0xf00, 0x1ff, 96, 7, 1));
}

TEST_P(Cooperation, WaveOperationsActAmongTheActiveLanes) {
  const std::vector<int> values = random_values(40, 3);
  auto results = device().buffer<int>(values.size() * 12);
  auto width = device().buffer<uint32_t>(1);
  launch(kernels::waves, values.size(), buffer(values), results, width);
  const std::vector<int> found = read<int>(results);
  const uint32_t lanes = read<uint32_t>(width)[0];
  ASSERT_GE(lanes, 4);
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == 0) continue;
    std::vector<int> all = subgroup_of(values, i, lanes), before = subgroup_of(values, i, lanes, true);
    std::erase(all, 0), std::erase(before, 0);
    const bool all_positive = positives(all) == std::ssize(all);
    const int expected[] = {sum(all),
                            sum(before),
                            std::ranges::min(all),
                            std::ranges::max(all),
                            product(all),
                            product(before),
                            std::reduce(all.begin(), all.end(), 0, std::bit_xor()),
                            all[0],
                            positives(before),
                            before.empty(),
                            all_positive,
                            all_positive || positives(all) == 0};
    EXPECT_THAT(std::span(found).subspan(i * 12, 12), ElementsAreArray(expected)) << "thread " << i;
  }
}

TEST_P(Cooperation, AWaveOperationBeforeABreakStaysInItsLoop) {
  const std::vector<int> values = random_values(40, 1);
  auto results = device().buffer<int>(values.size());
  auto width = device().buffer<uint32_t>(1);
  launch(kernels::leaving, values.size(), buffer(values), results, width);
  const uint32_t lanes = read<uint32_t>(width)[0];
  std::vector<int> expected(values.size());
  for (size_t i = 0; i < values.size(); ++i) expected[i] = std::ranges::count(subgroup_of(values, i, lanes), values[i]);
  EXPECT_EQ(read<int>(results), expected);
}

TEST_P(Cooperation, QuadsExchangeValues) {
  auto results = device().buffer<int>(8);
  launch(kernels::quads, 8, results);
  EXPECT_THAT(read<int>(results), ElementsAre(2321, 2230, 2103, 2012, 6765, 6674, 6547, 6456));
}

TEST_P(Cooperation, AnExchangedValueOutlastsLaterExchanges) {
  auto first = device().buffer<int>(4);
  auto rest = device().buffer<uint32_t>(4);
  launch(kernels::late_use, {2, 2}, buffer<int>({1, 2, 3, 4}), first, rest);
  EXPECT_THAT(read<int>(first), ElementsAre(2, 1, 4, 3));
  EXPECT_THAT(read<uint32_t>(rest), ElementsAre(222, 111, 444, 333));
}

TEST_P(Cooperation, AShaderMayAskForTheWidthOfItsWaves) {
  for (auto [kernel, lanes] :
       {std::pair{kernels::wave_of_8, 8}, {kernels::wave_of_32, 32}, {kernels::wave_of_64, 64}}) {
    auto results = device().buffer<int>(128);
    launch(kernel, 128, results);
    std::vector<int> expected(128);
    for (int i = 0; i < 128; ++i)
      expected[i] = (i - i % lanes) * lanes + lanes * (lanes - 1) / 2 + 10000 * (i % lanes / 2) + 1000000 * lanes;
    EXPECT_EQ(read<int>(results), expected);
  }
}

TEST_P(Cooperation, EachElementOfAVectorIsEqualAcrossAWaveOrNot) {
  auto results = device().buffer<int>(4);
  launch(kernels::all_equal, 4, buffer<int>({7}), results);
  EXPECT_THAT(read<int>(results), ElementsAre(1, 1, 1, 1));
}

TEST_P(Cooperation, GlslHasScansShufflesAndMasks) {
  const std::vector<int> values = random_values(64, 1000);
  auto results = device().buffer<kernels::Found>(values.size());
  launch(kernels::lanes, values.size(), buffer(values), results);
  const std::vector<int> found = read<int>(results);
  for (int i = 0, width = found[0]; i < 64; ++i) {
    const std::vector<int> before = subgroup_of(values, i, width, true);
    const int expected[] = {width,
                            i + 1000 * (64 / width),
                            before.empty() ? values[i] : std::max(values[i], std::ranges::max(before)),
                            before.empty() ? INT16_MAX : std::ranges::min(before),
                            sum(subgroup_of(values, i, width)),
                            values[i ^ (width - 1)],
                            before.empty() ? 0 : before.back(),
                            positives(before),
                            width - 1};
    EXPECT_THAT(std::span(found).subspan(i * 9, 9), ElementsAreArray(expected)) << "thread " << i;
  }
}

}  // namespace
