// Positions in a launch, barriers and workgroup memory.
#include <gmock/gmock.h>

#include "support/counting.hpp"
#include "support/devices.hpp"
#include "threads.treadle.hpp"

namespace {

using treadle::test::counting;

class Threads : public treadle::test::OnEachDevice {
 protected:
  /// Launches `asked` threads, and expects each of `count` to run once and to know where it is.
  void check_positions(auto kernel, treadle::Grid asked, std::array<uint32_t, 3> count) {
    const std::array<uint32_t, 3> size = kernel.info().group_size;
    std::vector<uint32_t> out(size_t{6} * count[0] * count[1] * count[2]), expected(out.size());
    treadle::run(device(), kernel, asked, out);
    for (uint32_t thread = 0; thread < out.size() / 6; ++thread)
      for (uint32_t axis = 0, rest = thread, weight = 1; axis < 3; rest /= count[axis++], weight *= 1000) {
        const uint32_t id = rest % count[axis], groups = (count[axis] + size[axis] - 1) / size[axis];
        uint32_t next = 6 * thread;
        for (uint32_t value : {id, count[axis], id % size[axis], id / size[axis], size[axis], groups})
          expected[next++] += value * weight;
      }
    EXPECT_EQ(out, expected);
  }
};
TREADLE_ON_EACH_DEVICE(Threads);

TEST_P(Threads, WithoutAGroupExactlyThoseAskedForRun) {
  check_positions(kernels::exact_positions, 777, {777, 1, 1});
  check_positions(kernels::exact_positions, {37, 19}, {37, 19, 1});
  check_positions(kernels::exact_positions, {5, 11, 7}, {5, 11, 7});
}

TEST_P(Threads, WithAGroupWholeGroupsRun) { check_positions(kernels::grouped_positions, {7, 10, 3}, {9, 10, 4}); }

TEST_P(Threads, GridStrideLoopVisitsEachElementOnce) {
  for (const uint32_t threads : {1, 100, 5000}) {
    std::vector<uint32_t> values(3001);
    treadle::run(device(), kernels::stride_through, threads, values);
    EXPECT_EQ(values, counting<uint32_t>(values.size())) << threads;
  }
}

// Many groups run at once, so this also shows that each has workgroup memory of its own.
TEST_P(Threads, ReturnedThreadsCountAsArrived) {
  const std::vector<uint32_t> in = counting<uint32_t>(128 * 1000 + 5);
  std::vector<uint32_t> sums(1001), expected(sums.size());
  for (const uint32_t value : in) expected[value / 128] += value;
  treadle::run(device(), kernels::sum_and_leave, in.size(), in, sums);
  EXPECT_EQ(sums, expected);
}

TEST_P(Threads, BarrierInALoopThatWorkgroupMemoryEnds) {
  std::vector<uint32_t> values = counting<uint32_t>(500), expected = values;
  for (auto first = expected.begin(); first != expected.end(); first += 50)
    std::rotate(first, std::find_if(first, first + 50, [](uint32_t x) { return x % 7 == 0; }), first + 50);
  treadle::run(device(), kernels::turn_until_seventh, values.size(), values);
  EXPECT_EQ(values, expected);
}

TEST_P(Threads, EveryViewOfDynamicMemoryIsTheSameBytes) {
  for (const size_t bytes : {4, 1000, 16384}) {
    std::vector<uint8_t> out(3 * bytes), expected;
    for (size_t i = 0; i < out.size(); ++i) expected.push_back(bytes - 1 - i % bytes + i / bytes);
    treadle::run(device(), kernels::reverse_through_dynamic, treadle::Grid(3 * 32).with_shared(bytes), out);
    EXPECT_EQ(out, expected) << bytes;
  }
}

}  // namespace
