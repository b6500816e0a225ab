// std::atomic_ref and fences, on buffers and on workgroup memory.
#include <gmock/gmock.h>

#include "atomics.treadle.hpp"
#include "support/devices.hpp"

namespace {

using testing::ElementsAre;

class Atomics : public treadle::test::OnEachDevice {
 protected:
  template <class T>
  void check_updates(auto kernel) {
    constexpr T groups = 30;
    std::vector<T> cells(8 * (groups + 1));
    for (size_t i = 4; i < cells.size(); i += 8) cells[i] = 0xff;
    treadle::run(device(), kernel, 100 * groups, cells);
    for (T group = 0; group <= groups; ++group) {
      const T threads = group == 0 ? 100 * groups : 100, sum = threads * (threads - 1) / 2;
      T squares = 0;
      for (T i = 0; i < threads; ++i) squares ^= i * i;
      const auto own = std::span(cells).subspan(8 * group, 8);
      ASSERT_THAT(own, ElementsAre(sum, -3 * threads, std::numeric_limits<std::make_signed_t<T>>::max(), squares, 0xe0,
                                   testing::Lt(threads), sum - own[5], threads - 1))
          << group;
    }
  }

  template <class T>
  void check_histogram(auto kernel) {
    std::vector<T> bins(5, 1);
    treadle::run(device(), kernel, 64 * 100, bins);
    EXPECT_THAT(bins, testing::Each(1 - 0.75 * 64 * 100 / 5));
  }
};
TREADLE_ON_EACH_DEVICE(Atomics);

TEST_P(Atomics, IntegersOf32Bits) { check_updates<int32_t>(kernels::update_i32); }

TEST_P(Atomics, IntegersOf64Bits) {
  if (!device().features().has(treadle::Feature::atomic64)) GTEST_SKIP() << "the device lacks atomic64";
  check_updates<uint64_t>(kernels::update_u64);
}

TEST_P(Atomics, Floats) { check_histogram<float>(kernels::histogram_f32); }

TEST_P(Atomics, Doubles) {
  if (!device().features().has(treadle::Feature::f64)) GTEST_SKIP() << "the device lacks f64";
  check_histogram<double>(kernels::histogram_f64);
}

TEST_P(Atomics, EachThreadSeesItsOwnOldValue) {
  std::vector<uint32_t> counter(1), owners(2000), expected;
  for (uint32_t i = 0; i < 3000; ++i)
    if (i % 3 != 0) expected.push_back(i);
  treadle::run(device(), kernels::take_tickets, 3000, counter, owners);
  std::ranges::sort(owners);
  EXPECT_EQ(owners, expected);
}

TEST_P(Atomics, FencesAndOrderedAtomicsPublishWritesToOtherGroups) {
  constexpr uint32_t groups = 2000, threads = 32 * groups;
  for (const bool fenced : {false, true}) {
    std::vector<uint32_t> partial(groups), state(2);
    treadle::run(device(), kernels::last_group_sums, threads, partial, state, fenced);
    EXPECT_THAT(state, ElementsAre(groups, threads / 2 * (threads - 1))) << fenced;
  }
}

}  // namespace
