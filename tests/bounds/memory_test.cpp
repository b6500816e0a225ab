// What a bad access to each kind of memory reports.
#include <gmock/gmock.h>

#include "memory.treadle.hpp"
#include "support/counting.hpp"
#include "support/devices.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Bounds : public treadle::test::OnEachDevice {
 protected:
  /// "ARGUMENT[INDEX] of SIZE", or "" if the launch succeeds.
  std::string outcome(auto kernel, treadle::Grid threads, const auto&... arguments) {
    auto commands = device().record();
    commands.launch(kernel, threads, arguments...);
    try {
      device().submit(commands).wait();
      return "";
    } catch (const treadle::OutOfBounds& error) {
      return error.argument + "[" + std::to_string(error.index) + "] of " + std::to_string(error.size);
    }
  }

  /// 0, 1, 2 and so on.
  treadle::Buffer<int> numbers(size_t count) { return device().upload(treadle::test::counting<int>(count)); }
};
TREADLE_ON_EACH_DEVICE(Bounds);

TEST_P(Bounds, TheErrorNamesKernelArgumentIndexAndLine) {
  EXPECT_THAT([&] { treadle::run(device(), kernels::copy, 6, numbers(5), numbers(6)); },
              testing::ThrowsMessage<treadle::OutOfBounds>(
                  HasSubstr("memory.cpp:6: kernel copy used index 5 of in, whose size is 5")));
}

TEST_P(Bounds, ManyThreadsFailAndTouchNothing) {
  auto all = device().buffer<int>(100000);
  EXPECT_THAT(outcome(kernels::copy, all.size(), numbers(all.size()), all.slice(0, 10)), testing::StartsWith("out["));
  EXPECT_THAT(all.slice(10).read().get(), Each(0));
}

TEST_P(Bounds, ASearchPastTheEndStops) {
  auto out = numbers(32);
  EXPECT_EQ(outcome(kernels::search, 1, numbers(50), -1, out), "haystack[50] of 50");
  EXPECT_EQ(outcome(kernels::search_together, 32, numbers(50), -1, out), "haystack[50] of 50");
  EXPECT_EQ(outcome(kernels::search_together, 32, numbers(50), 49, out), "");
  EXPECT_THAT(out.read().get(), Each(49));
}

TEST_P(Bounds, AThreadThatFailsBetweenBarriersHoldsNobodyUp) {
  EXPECT_EQ(outcome(kernels::rotate, 64, numbers(64), 5, 2), "ring[64] of 64");
  EXPECT_EQ(outcome(kernels::rotate, 64, numbers(63), 5, -1), "values[63] of 63");
  auto values = numbers(64);
  EXPECT_EQ(outcome(kernels::rotate, 64, values, 5, -1), "");
  EXPECT_EQ(values.read().get()[60], 1);
}

TEST_P(Bounds, WorkgroupMemorySizedAtLaunch) {
  auto values = numbers(8);
  EXPECT_EQ(outcome(kernels::reverse, treadle::Grid(8).with_shared(32), values), "");
  EXPECT_THAT(values.read().get(), ElementsAre(7, 6, 5, 4, 3, 2, 1, 0));
  EXPECT_EQ(outcome(kernels::reverse, treadle::Grid(8).with_shared(31), values), "dynamic_shared[7] of 7");
}

TEST_P(Bounds, Atomics) {
  EXPECT_EQ(outcome(kernels::count, 8, numbers(8), numbers(8)), "");
  EXPECT_EQ(outcome(kernels::count, 8, numbers(8), numbers(7)), "counts[7] of 7");
  EXPECT_EQ(outcome(kernels::claim, 4, numbers(3), 0), "");
  EXPECT_EQ(outcome(kernels::claim, 4, numbers(3), -1), "owners[-1] of 3");
}

TEST_P(Bounds, AMemberOfAnElementOfASpanInAStruct) {
  kernels::Scene scene{device().buffer<kernels::Particle>(4), numbers(9)};
  EXPECT_EQ(outcome(kernels::lift, 1, scene, 3), "");
  EXPECT_EQ(outcome(kernels::lift, 1, scene, 4), "scene.particles[4] of 4");
  EXPECT_EQ(outcome(kernels::lift, 1, scene, -1), "scene.particles[-1] of 4");
}

TEST_P(Bounds, AnAccessThatOnlyEndsOutside) {
  auto out = device().buffer<uint32_t>(1);
  EXPECT_EQ(outcome(kernels::word_at, 1, device().buffer<uint8_t>(8), 1U, out), "");
  EXPECT_EQ(outcome(kernels::word_at, 1, device().buffer<uint8_t>(7), 1U, out), "bytes[4] of 7");
  EXPECT_EQ(outcome(kernels::word_at, 1, device().buffer<uint8_t>(3), 0U, out), "bytes[0] of 3");
}

TEST_P(Bounds, APointerIntoOneOfTwoBuffers) {
  EXPECT_EQ(outcome(kernels::either, 1, numbers(4), numbers(2), 3, numbers(2)), "");
  EXPECT_EQ(outcome(kernels::either, 2, numbers(4), numbers(2), 3, numbers(2)), "right[3] of 2");
  EXPECT_EQ(outcome(kernels::either, 2, numbers(2), numbers(4), 3, numbers(2)), "left[3] of 2");
}

TEST_P(Bounds, AViewEndsAtItsLastElement) {
  auto image = numbers(100).strided({3, 4}, {10, 1});
  EXPECT_EQ(outcome(kernels::pixel, 1, image, 2, 3, numbers(1)), "");
  EXPECT_EQ(outcome(kernels::pixel, 1, image, 2, 4, numbers(1)), "image[24] of 24");
}

TEST_P(Bounds, ArraysAmongTheArguments) {
  auto out = numbers(3);
  auto at = [&](int index) {
    return outcome(kernels::look_up, 1, std::array{1, 2, 3, 4, 5}, std::array{10, 11, 12, 13, 14, 15},
                   std::array{20, 21, 22, 23, 24, 25, 26}, index, out);
  };
  EXPECT_EQ(at(4), "");
  EXPECT_THAT(out.read().get(), ElementsAre(14, 25, 3));
  EXPECT_EQ(at(6), "table[6] of 6");
  EXPECT_EQ(at(-1), "table[-1] of 6");
  EXPECT_EQ(at(3), "before[5] of 5");
}

TEST_P(Bounds, ABadIndexThatUnrollingMakesConstant) {
  EXPECT_EQ(outcome(kernels::one_too_many, 1, numbers(1)), "squares[4] of 4");
}

TEST_P(Bounds, AnArrayThatTheOptimiserHasNoUseFor) {
  EXPECT_EQ(outcome(kernels::pass_through, 1, 3, numbers(1)), "");
  EXPECT_EQ(outcome(kernels::pass_through, 1, 4, numbers(1)), "slots[4] of 4");
}

TEST_P(Bounds, ALoopOverPointers) {
  auto out = numbers(1);
  EXPECT_EQ(outcome(kernels::total, 1, numbers(10), 0U, out), "");
  EXPECT_THAT(out.read().get(), ElementsAre(45));
  EXPECT_EQ(outcome(kernels::total, 1, numbers(10), 1000U, out), "values[10] of 10");
}

TEST_P(Bounds, AnIndexThatWrapsRoundInsideAHugeBuffer) {
  constexpr uint32_t size = 3'000'000'000, step = 2'500'000'000;
  if (device().limits().buffer_bytes < size || device().info().kind == treadle::DeviceKind::software)
    GTEST_SKIP() << "the device has no buffers so large";
  auto bytes = device().buffer<uint8_t>(size, treadle::uninitialized);
  // The indices are 0, 2.5e9, 0.7e9 and 3.2e9.
  EXPECT_EQ(outcome(kernels::mark, 1, bytes, 0U, step, 3U), "");
  EXPECT_THAT(bytes.slice(2 * step, 1).read().get(), ElementsAre(3));
  EXPECT_EQ(outcome(kernels::mark, 1, bytes, 0U, step, 4U), "bytes[" + std::to_string(3 * step) + "] of 3000000000");
}

TEST_P(Bounds, AnUncheckedKernelHasNoChecks) {
  auto out = numbers(1);
  EXPECT_EQ(outcome(kernels::peek, 1, numbers(5).slice(0, 4), out), "");
  EXPECT_THAT(out.read().get(), ElementsAre(4));
}

}  // namespace
