#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <random>
#include <thread>

#include "basics.treadle.hpp"
#include "support/counting.hpp"
#include "support/devices.hpp"

namespace treadle {
namespace {

using testing::Each;
using testing::ElementsAre;

using Recorded = test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Recorded);

TEST_P(Recorded, LaunchAdds) {
  auto x = device().upload(std::vector<float>{1, 2, 3, 4, 5}),
       y = device().upload(std::vector<float>{10, 20, 30, 40, 50});
  auto z = device().buffer<float>(5);
  auto commands = device().record();
  commands.launch(kernels::add, 5, x, y, z);
  device().submit(commands);
  EXPECT_THAT(z.read().get(), ElementsAre(11, 22, 33, 44, 55));
}

// Random commands on random slices of one buffer, beside the same done in order on the host.
TEST_P(Recorded, CommandsBehaveAsIfRunInOrder) {
  constexpr size_t size = 4096;
  std::mt19937 random(2);
  std::vector<int> model(size);
  auto buffer = device().buffer<int>(size);
  std::vector<Commands> recordings;
  std::vector<std::vector<std::function<void()>>> steps(12);
  for (auto& script : steps) {
    Commands& commands = recordings.emplace_back(device().record());
    for (int left = 1 + random() % 12; left > 0; --left) {
      size_t count = 1 + random() % 600, from = random() % (size / 2 - count),
             to = size / 2 + random() % (size / 2 - count);
      if (random() % 2) std::swap(from, to);
      auto source = buffer.slice(from, count), destination = buffer.slice(to, count);
      int amount = random() % 100, kind = random() % 4;
      if (kind == 0) commands.launch(kernels::offset, count, source, destination, amount);
      if (kind == 1) commands.copy(source, destination);
      if (kind == 2) commands.fill(destination, amount);
      if (kind == 3) commands.write(destination, std::vector<int>(count, amount));
      script.emplace_back([=, &model] {
        for (size_t i = 0; i < count; ++i) model[to + i] = (kind < 2 ? model[from + i] : 0) + (kind == 1 ? 0 : amount);
      });
    }
  }
  std::vector<std::pair<Future<std::vector<int>>, std::vector<int>>> reads;
  for (int round = 0; round < 80; ++round) {
    size_t chosen = random() % recordings.size();
    device().submit(recordings[chosen]);
    for (const auto& step : steps[chosen]) step();
    if (round % 4 == 3) reads.emplace_back(buffer.read(), model);
  }
  for (const auto& [seen, expected] : reads) ASSERT_TRUE(seen.get() == expected);
}

TEST_P(Recorded, ReadsSeeTheirPlaceInTheOrder) {
  auto buffer = device().buffer<int>(2);
  std::array<int, 2> before{-1, -1}, after{-1, -1};
  auto commands = device().record();
  commands.read(buffer, before);
  commands.launch(kernels::raise, 2, buffer, 2);
  commands.read(buffer, after);
  for (int run = 0; run < 3; ++run) {
    device().submit(commands).wait();
    EXPECT_THAT(before, Each(run));
    EXPECT_THAT(after, Each(run + 1));
  }
}

TEST_P(Recorded, ParamsChangeBetweenSubmissionsWithoutWaiting) {
  auto out = device().buffer<int>(50), total = device().buffer<int>(1);
  Param<uint32_t> index;
  Param<int> value;
  int copied = 1000;
  auto commands = device().record();
  commands.launch(kernels::store, 1, out, index, value);
  commands.launch(kernels::offset, 1, total, total, copied);
  commands.launch(kernels::offset, 1, total, total, value);
  std::vector<int> expected;
  for (uint32_t step = 0; step < 50; ++step, ++copied) {
    index.set(step);
    value.set(expected.emplace_back(step / 2 * 3));
    device().submit(commands);
  }
  EXPECT_EQ(out.read().get(), expected);
  EXPECT_THAT(total.read().get(), ElementsAre(std::accumulate(expected.begin(), expected.end(), 50 * 1000)));
}

TEST_P(Recorded, MoreCanBeAddedAfterSubmitting) {
  auto total = device().buffer<int>(1);
  auto commands = device().record();
  for (int amount : {1, 10, 100}) {
    commands.launch(kernels::offset, 1, total, total, amount);
    device().submit(commands);
    device().submit(commands);
  }
  EXPECT_THAT(total.read().get(), ElementsAre(2 * (1 + 11 + 111)));
}

TEST_P(Recorded, IndirectDispatchReadsItsCountsWhenItRuns) {
  auto counts = device().upload(std::array<uint32_t, 4>{9, 0, 3, 2}).slice(1);
  auto out = device().buffer<uint32_t>(30);
  Param<int> width;
  auto commands = device().record();
  commands.fill(out, 0);
  commands.launch(kernels::store, 1, counts.as<int>(), 0, width);
  commands.dispatch(kernels::mark_groups, counts, out);
  for (int x : {4, 0, 5, 1}) {
    width.set(x);
    device().submit(commands);
    std::vector<uint32_t> expected(30);
    std::fill_n(expected.begin(), x * 6, x * 6);
    EXPECT_EQ(out.read().get(), expected);
  }
}

TEST_P(Recorded, ManyGroups) {
  constexpr uint32_t count = 16'776'961;
  auto values = device().buffer<int>(count + 1000);
  auto commands = device().record();
  EXPECT_EQ(kernels::raise.groups_for(count), Grid(65'536));
  commands.dispatch(kernels::raise, kernels::raise.groups_for(count), values, count);
  device().submit(commands);
  auto result = values.read().get();
  EXPECT_EQ(std::count(result.begin(), result.begin() + count, 1), count);
  EXPECT_EQ(std::count(result.begin() + count, result.end(), 0), 1000);
}

TEST_P(Recorded, LaunchesPastTheLimitOfAnyAxisGoInParts) {
  for (Grid groups : {Grid(2, 70'000), Grid(1, 2, 70'000)}) {
    auto out = device().buffer<uint32_t>(140'000);
    auto commands = device().record();
    commands.dispatch(kernels::mark_groups, groups, out);
    device().submit(commands);
    device().submit(commands);
    EXPECT_EQ(std::ranges::count(out.read().get(), 2 * 140'000U), 140'000);
  }
}

TEST_P(Recorded, WorkgroupMemoryIsSizedAtLaunch) {
  for (size_t count : {size_t{5}, size_t{1000}, device().limits().shared_bytes / sizeof(int) - 256}) {
    auto values = test::counting<int>(count);
    auto buffer = device().upload(values);
    run(kernels::reverse, Grid(64).with_shared(count * sizeof(int)), buffer);
    std::ranges::reverse(values);
    EXPECT_TRUE(buffer.read().get() == values) << count;
  }
}

TEST_P(Recorded, TimestampsLieWithinTheSubmission) {
  auto states = device().buffer<uint32_t>(4096);
  auto commands = device().record();
  Timestamp start = commands.timestamp();
  commands.launch(kernels::churn, states.size(), states, 5000);
  Timestamp end = commands.timestamp();
  EXPECT_THROW(end.seconds_since(start), Error);
  for (int run = 0; run < 3; ++run) {
    auto before = std::chrono::steady_clock::now();
    device().submit(commands);
    double seconds = end.seconds_since(start);
    EXPECT_GT(seconds, 5000 * 0.2e-9);  // no processor takes a step in under a cycle at 5 GHz
    EXPECT_LT(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count());
  }
  EXPECT_THROW(end.seconds_since(device().record().timestamp()), ShapeError);
}

TEST_P(Recorded, LongSubmission) {
  auto total = device().buffer<int>(1 << 18);
  auto commands = device().record();
  for (int i = 0; i < 2000; ++i) commands.launch(kernels::raise, 256, total, 256);
  device().submit(commands);
  device().submit(commands);
  EXPECT_THAT(total.slice(0, 256).read().get(), Each(4000));
}

TEST_P(Recorded, SharedArgumentBlock) {
  constexpr int threads = 8, launches = 1000;
  auto out = device().buffer<int>(threads * launches), total = device().buffer<int>(1);
  auto count = device().record();
  count.launch(kernels::raise, 1, total, 1);
  {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (int thread = 0; thread < threads; ++thread)
      workers.emplace_back([&, thread] {
        for (int i = thread * launches; i < (thread + 1) * launches; ++i) {
          auto commands = device().record();
          commands.launch(kernels::store, 1, out.slice(i, 1), 0, i);
          Future<> done = device().submit(commands);
          if (i % 100 != 0) continue;
          device().submit(count);
          done.wait();
          EXPECT_THAT(device().upload(std::array{i}).read().get(), ElementsAre(i));
        }
      });
  }
  EXPECT_TRUE(out.read().get() == test::counting<int>(out.size()));
  EXPECT_THAT(total.read().get(), ElementsAre(threads * launches / 100));
}

TEST_P(Recorded, BadCommandsRecordNothing) {
  auto buffer = device().upload(std::array{1, 2, 3, 4});
  std::array<int, 3> three{};
  auto commands = device().record();
  EXPECT_THROW(commands.copy(buffer.slice(0, 3), buffer.slice(1, 3)), ShapeError);
  EXPECT_THROW(commands.copy(buffer.slice(0, 1), buffer.slice(2, 2)), ShapeError);
  EXPECT_THROW(commands.write(buffer, three), ShapeError);
  EXPECT_THROW(commands.read(buffer, three), ShapeError);
  EXPECT_THROW(commands.launch(kernels::raise, -1, buffer, 4), ShapeError);
  EXPECT_THROW(commands.launch(kernels::raise, uint64_t{1} << 32, buffer, 4), Unsupported);
  EXPECT_THROW(commands.dispatch(kernels::raise, 1 << 24, buffer, 4), Unsupported);
  EXPECT_THROW(commands.dispatch(kernels::raise, buffer.as<uint32_t>().slice(2), buffer, 4), ShapeError);
  EXPECT_THROW(commands.launch(kernels::reverse, Grid(64).with_shared(device().limits().shared_bytes + 1), buffer),
               Unsupported);
  EXPECT_THROW(commands.launch(kernels::raise, 3, Span<int>(three), 3), ShapeError);
  EXPECT_THROW(commands.launch(Kernel<>(), 1), Error);
  device().submit(commands);
  EXPECT_THAT(buffer.read().get(), ElementsAre(1, 2, 3, 4));
}

TEST_P(Recorded, AnotherDevicesWorkIsRefused) {
  Device other = Device::open("cpu", {Feature::f64});
  auto foreign = other.buffer<int>(1);
  auto commands = device().record();
  EXPECT_THROW(commands.launch(kernels::raise, 1, foreign, 1), ShapeError);
  EXPECT_THROW(commands.fill(foreign, 1), ShapeError);
  EXPECT_THROW(other.submit(commands), ShapeError);
}

}  // namespace
}  // namespace treadle
