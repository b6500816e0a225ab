// Code that an optimiser or a shader printer is known to get wrong.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "support/devices.hpp"
#include "traps.treadle.hpp"

namespace {

using testing::ElementsAre;

using Traps = treadle::test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Traps);

TEST_P(Traps, RestrictDoesNotMoveLoadsAcrossBarriers) {
  std::vector<uint32_t> cells(64), seen(64), expected(64);
  std::iota(cells.begin(), cells.end(), 0);
  std::iota(expected.begin(), expected.end(), 1);
  treadle::run(device(), kernels::restricted, 64, cells, seen);
  EXPECT_EQ(seen, expected);
}

TEST_P(Traps, ShiftGuardedByAllOfItsCount) {
  std::vector<uint64_t> out(2);
  treadle::run(device(), kernels::shift_or_zero, 1, out, 6, 1);
  EXPECT_THAT(out, ElementsAre(12, 3));
  treadle::run(device(), kernels::shift_or_zero, 1, out, 6, (uint64_t{1} << 32) + 1);
  EXPECT_THAT(out, ElementsAre(0, 0));
}

TEST_P(Traps, SumWhoseClosedFormNeeds33Bits) {
  // lavapipe ends any loop after 65535 turns.
  std::vector<uint32_t> values{0, 1, 10, 60000};
  treadle::run(device(), kernels::triangle, values.size(), values);
  EXPECT_THAT(values, ElementsAre(0, 0, 45, 1799970000));
}

TEST_P(Traps, SwappedBuffers) {
  std::vector<uint32_t> a(6, 10), b(6, 20);
  treadle::run(device(), kernels::ping_pong, a.size(), a, b);
  EXPECT_THAT(a, ElementsAre(10, 10, 12, 12, 14, 10));
  EXPECT_THAT(b, ElementsAre(20, 11, 11, 13, 13, 20));
}

TEST_P(Traps, NarrowStoresLeaveTheirNeighboursAlone) {
  constexpr size_t count = 1001;
  std::vector<uint8_t> memory(2 * count * (6 + 3));
  std::iota(memory.begin(), memory.end(), 0);
  std::vector<uint8_t> expected = memory;
  for (size_t i = 0; i < count; ++i) {
    if (i % 7 == 0) continue;
    std::copy_n(&memory[6 * i], 6, &expected[6 * (count + i)]);
    std::copy_n(&memory[12 * count + 3 * i], 3, &expected[12 * count + 3 * (count + i)]);
  }
  treadle::run(device(), kernels::narrow_stores, count, memory, count);
  EXPECT_EQ(memory, expected);
}

TEST_P(Traps, ExitsThroughSeveralLoopsStartAfresh) {
  std::vector<uint32_t> steps(8);
  treadle::run(device(), kernels::leave_and_reenter, steps.size(), steps, 3);
  // A turn takes nine steps, or one if the thread's bit for it is set.
  EXPECT_THAT(steps, ElementsAre(27, 19, 19, 11, 19, 11, 11, 3));
}

TEST_P(Traps, InfinityNanAndNegativeZero) {
  std::vector<float> out{2, 0, 0, 0, 0, NAN};
  treadle::run(device(), kernels::special_constants, 1, out);
  EXPECT_THAT(out, ElementsAre(2, -INFINITY, testing::IsNan(), 0, 2, 2));
  EXPECT_TRUE(std::signbit(out[3]));
}

TEST_P(Traps, InactiveLanesDoNotDivide) {
  std::vector<int32_t> values{7, INT32_MIN, -7, 9};
  const std::vector<int32_t> divisors{0, -1, 2, -3};
  treadle::run(device(), kernels::guarded_division, values.size(), values, divisors);
  EXPECT_THAT(values, ElementsAre(7, INT32_MIN, -3, -3));
}

}  // namespace
