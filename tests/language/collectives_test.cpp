// Subgroup and group operations.
#include "language/collectives.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <ranges>

#include "collectives.treadle.hpp"
#include "differential/host/host.hpp"
#include "support/devices.hpp"

namespace {

using language::collective_count, language::collective_threads;

/// Groups in which: all stay; half have returned; whole subgroups have returned; one stays; one holds a NaN.
template <class T>
class Trial {
 public:
  static constexpr uint32_t groups = 5, threads = groups * collective_threads;

  Trial() {
    std::mt19937_64 random(1);
    for (uint32_t i = 0; i < threads; ++i) {
      const uint32_t local = i % collective_threads;
      const bool patterns[groups] = {true, random() % 2 == 0, local > 70, local == 41, true};
      stays_.push_back(patterns[i / collective_threads]);
      // Small whole numbers add up exactly in any order.
      in_.push_back(std::is_integral_v<T> ? static_cast<T>(random())
                                          : static_cast<T>(static_cast<int>(random() % 41) - 20));
    }
    in_[threads - 30] = std::numeric_limits<T>::quiet_NaN();
  }

  void run_and_check(auto run) {
    std::vector<T> out(size_t{threads} * collective_count);
    std::vector<uint32_t> width(1);
    run(in_, stays_, out, width);
    for (uint32_t i = 0; i < threads; ++i) {
      if (stays_[i] == 0) continue;
      const uint32_t local = i % collective_threads, lane = local % width[0];
      auto expected = over(i - lane, i - lane + std::min(width[0], collective_threads - (local - lane)), i);
      for (T value : over(i - local, i - local + collective_threads, i)) expected.push_back(value);
      for (uint32_t k = 0; k < collective_count; ++k) {
        const T actual = out[i * collective_count + k];
        ASSERT_TRUE(actual == expected[k] || (std::isnan(actual + 0) && std::isnan(expected[k] + 0)))
            << "result " << k << " of thread " << i << " at width " << width[0] << " is " << actual + 0 << ", not "
            << expected[k] + 0;
      }
    }
  }

 private:
  /// The five results for thread `self`, among threads `[first, end)`.
  std::vector<T> over(uint32_t first, uint32_t end, uint32_t self) const {
    std::conditional_t<std::is_integral_v<T>, uint64_t, double> sum = 0, scan = 0, before = 0;
    T least = in_[self], greatest = in_[self];
    for (uint32_t i = first; i < end; ++i) {
      if (stays_[i] == 0) continue;
      if (i == self) before = sum;
      sum += in_[i];
      if (i == self) scan = sum;
      if (in_[i] < least || std::isnan(in_[i] + 0)) least = in_[i];
      if (in_[i] > greatest || std::isnan(in_[i] + 0)) greatest = in_[i];
    }
    return {static_cast<T>(sum), least, greatest, static_cast<T>(scan), static_cast<T>(before)};
  }

  std::vector<T> in_;
  std::vector<uint8_t> stays_;
};

template <class T>
void check_on_host(uint32_t width) {
  Trial<T>().run_and_check([&](auto&... buffers) {
    treadle::test::run_on_host({Trial<T>::groups, collective_threads, width},
                               [&] { language::collect<T>(buffers...); });
  });
}

TEST(Widths, ReductionsAndScansAreRightFromOneLaneToSixtyFour) {
  for (uint32_t width = 1; width <= 64; width *= 2) {
    check_on_host<int64_t>(width);
    check_on_host<double>(width);
  }
}

class Collectives : public treadle::test::OnEachDevice {
 protected:
  template <class T>
  void check(auto kernel) {
    SCOPED_TRACE(kernel.info().name);
    Trial<T>().run_and_check([&](auto&... buffers) { treadle::run(device(), kernel, Trial<T>::threads, buffers...); });
  }
};
TREADLE_ON_EACH_DEVICE(Collectives);

TEST_P(Collectives, ReduceAndScanAmongThreadsThatHaveNotReturned) {
  check<int8_t>(kernels::collect_i8);
  check<uint16_t>(kernels::collect_u16);
  check<int64_t>(kernels::collect_i64);
  check<treadle::f16>(kernels::collect_f16);
}

TEST_P(Collectives, ReduceAndScanDoubles) {
  if (!device().features().has(treadle::Feature::f64)) GTEST_SKIP() << "the device lacks f64";
  check<double>(kernels::collect_f64);
}

TEST_P(Collectives, SumOverAThousandThreads) {
  std::vector<float> out(1000);
  treadle::run(device(), kernels::sum_to_thousand, {10, 10, 10}, out, 3);
  EXPECT_THAT(out, testing::Each(500500 * (1 + 2 + 3)));
}

TEST_P(Collectives, SomeLanesSumWhileTheOthersWaitAtABarrier) {
  std::vector<uint32_t> out(64);
  treadle::run(device(), kernels::count_odd, 64, out);
  EXPECT_THAT(out, testing::Each(1));
}

TEST_P(Collectives, VotesAndShufflesSeeTheLanesThatArriveTogether) {
  std::vector<uint32_t> in(64);
  std::ranges::generate(in, [random = std::mt19937(1)]() mutable { return random() % 60000; });
  std::vector<uint64_t> out(8 * in.size());
  treadle::run(device(), kernels::vote, {16, 4}, in, out);
  const uint32_t width = out[0] >> 16;
  ASSERT_TRUE(std::has_single_bit(width));
  for (uint32_t i = 0; i < in.size(); ++i) {
    const uint32_t first = i / width * width, source = first + in[i] % width, opposite = i ^ (width - 1);
    const auto lanes = [&](auto holds) {
      uint64_t mask = 0;
      for (uint32_t lane = 0; lane < width; ++lane) mask |= uint64_t{holds(in[first + lane])} << lane;
      return mask;
    };
    const bool any = lanes([](uint32_t x) { return x % 16 == 0; }) != 0,
               all = lanes([](uint32_t x) { return x % 16 == 1; }) == 0;
    ASSERT_THAT(std::span(out).subspan(8 * size_t{i}, 8),
                testing::ElementsAre(
                    width << 16 | i / width << 8 | i % width, lanes([](uint32_t x) { return x % 2 == 0; }),
                    any + 2 * all, in[source] + source + 1, uint64_t{in[opposite]} << 32 | opposite,
                    first + std::countr_zero(lanes([&](uint32_t x) { return (x % 3 == 0) == (in[i] % 3 == 0); })),
                    lanes([&](uint32_t x) { return x % 4 == in[i] % 4; }), width))
        << "thread " << i;
  }
}

TEST_P(Collectives, OperationsInMacrosAndBehindPointersStayInTheirTurn) {
  std::vector<treadle::vec<uint32_t, 4>> out(64);
  treadle::run(device(), kernels::count_leavers, out.size(), out, 5);
  const uint32_t width = out[0].w, half = (width + 1) / 2;
  EXPECT_THAT(out, testing::Each(testing::FieldsAre(half, width, half, width)));
}

TEST_P(Collectives, TheLanesThatReachAPlaceOnOneTurnAreTogether) {
  using language::meeting_count;
  std::vector<uint32_t> in(256);
  std::ranges::generate(in, std::mt19937(1));
  for (const bool waits : {false, true}) {
    std::vector<uint64_t> seen(meeting_count * in.size());
    treadle::run(device(), kernels::meet, in.size(), in, seen, waits);
    const uint32_t width = std::bit_ceil<uint32_t>(std::bit_width(std::ranges::max(seen)));
    for (uint32_t place = 0; place < meeting_count; ++place) {
      const auto at = [&](uint32_t thread) { return seen[thread * meeting_count + place]; };
      const auto came = std::views::iota(0U, 256U) | std::views::filter(at) | std::ranges::to<std::vector>();
      EXPECT_EQ(came.empty(), place == 26 && !waits) << "place " << place;
      for (const uint32_t thread : came) {
        uint64_t together = 0;
        for (const uint32_t other : came) together |= uint64_t{other / width == thread / width} << other % width;
        ASSERT_EQ(at(thread), together) << "place " << place << ", thread " << thread;
      }
    }
  }
}

}  // namespace
