// Kernels for which a device may skip threads, reorder them or put off their additions.
#include <gmock/gmock.h>

#include <numeric>

#include "shortcuts.treadle.hpp"
#include "support/devices.hpp"

namespace {

using Shortcuts = treadle::test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Shortcuts);

TEST_P(Shortcuts, SumsAreCompleteWhateverTheBuffersSize) {
  for (const uint32_t size : {1, 7, 4096, 4097}) {
    const uint32_t each = 500'000 / size;
    std::vector<uint32_t> bins(size, 5), view(1), seen(1);
    treadle::run(device(), kernels::count_remainders, size * each, bins, view, seen, false);
    EXPECT_THAT(bins, testing::Each(5 + each)) << size;
  }
}

TEST_P(Shortcuts, AThreadSeesItsAdditionThroughAnotherArgument) {
  const auto bins = device().buffer<uint32_t>(7), seen = device().buffer<uint32_t>(2100);
  auto commands = device().record();
  commands.launch(kernels::count_remainders, seen.size(), bins, bins, seen, true);
  device().submit(commands);
  EXPECT_THAT(seen.read().get(), testing::Each(1));
  EXPECT_THAT(bins.read().get(), testing::Each(300));
}

TEST_P(Shortcuts, BranchesForTheFirstThreadsReachExactlyThose) {
  for (const int limit : {-1, 0, 1, 15, 16, 17, 32, 64, 127, 128, 1000}) {
    std::vector<uint32_t> out(256), expected;
    treadle::run(device(), kernels::first_threads, out.size(), out, limit);
    for (int i = 0; i < 256; ++i) {
      const int place = i % 128;
      const uint32_t flags =
          (place < limit ? 17 : 0) | (place <= limit ? 2 : 32) | (place == limit ? 4 : 0) | (place < 3 ? 8 : 0);
      expected.push_back(flags | (place < limit ? flags << 8 : 64));
    }
    EXPECT_EQ(out, expected) << limit;
  }
}

TEST_P(Shortcuts, EveryThreadOfALargeRaggedVolumeRunsOnce) {
  std::vector<uint32_t> cells(size_t{333} * 61 * 37), expected(cells.size());
  std::iota(expected.begin(), expected.end(), 0);
  treadle::run(device(), kernels::number_cells, {333, 61, 37}, cells);
  EXPECT_EQ(cells, expected);
}

}  // namespace
