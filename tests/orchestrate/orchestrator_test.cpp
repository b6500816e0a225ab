// Calls on host arrays: what moves, what runs at once, and what happens when a device fails.
#include <latch>
#include <numeric>

#include <treadle/orchestrator.hpp>
#include <treadle/pinned.hpp>

#include "jobs.treadle.hpp"
#include "orchestrate/fake_gpu.hpp"
#include "runtime/pinned.hpp"
#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Orchestrator among(std::vector<std::string> devices) {
  return Orchestrator({.devices = std::move(devices), .history = ""});
}

/// More than one piece of a transfer.
constexpr size_t many = 5'000'000;

bool all_are(const std::vector<int>& values, int value) {
  return std::ranges::count(values, value) == std::ssize(values);
}

using Orchestrating = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Orchestrating);

TEST_P(Orchestrating, MovesOnlyWhatIsReadOrWritten) {
  const Orchestrator orchestrator = among({GetParam().id});
  const size_t unit = GetParam().backend == "cpu" ? 0 : sizeof(float);
  for (const size_t size : {size_t{5}, many}) {
    std::vector<float> in(size, 3), out(size);
    const auto moved = [&](const KernelCall& call) {
      const CallReport report = orchestrator.run(call).get();
      return std::pair(report.bytes_uploaded, report.bytes_downloaded);
    };
    EXPECT_EQ(moved({kernels::twice, size - 1, in, out}), std::pair(size * unit, size * unit));
    EXPECT_THAT(std::span(out).last(2), ElementsAre(6, 0));
    out.back() = -1;
    EXPECT_EQ(moved({kernels::twice, size - 1, in, out}), std::pair(2 * size * unit, size * unit));
    EXPECT_THAT(std::span(out).last(2), ElementsAre(6, -1));
    KernelCall whole(kernels::twice, size, in, out);
    whole.overwrites = true;
    EXPECT_EQ(moved(whole), std::pair(size * unit, size * unit));
    EXPECT_THAT(std::span(out).last(2), ElementsAre(6, 6));
    std::vector<int> values(size), unused(size);
    EXPECT_EQ(moved({kernels::bump, size, values, 1, unused}), std::pair(size * unit, size * unit));
    EXPECT_TRUE(all_are(values, 1));
  }
}

TEST_P(Orchestrating, MovesLargeRangesFromAnyAddressPinnedOrNot) {
  PinnedMemory pinned(device());
  constexpr int size = 1'100'001;
  for (std::pmr::memory_resource* memory :
       {std::pmr::get_default_resource(), static_cast<std::pmr::memory_resource*>(&pinned)}) {
    std::pmr::vector<int> values(size + 4, memory);
    std::ranges::iota(values, 0);
    run(device(), kernels::bump, size, std::span(values).subspan(3, size), 7, {});
    int wrong = 0;
    for (int i = 0; i < size + 4; ++i) wrong += values[i] != (i >= 3 && i < size + 3 ? i + 7 : i);
    EXPECT_EQ(wrong, 0);
    const auto bytes = std::as_bytes(std::span(values)).subspan(5);
    EXPECT_EQ(detail::find_pinned(*device().queue(), bytes).has_value(),
              memory == &pinned && GetParam().backend != "cpu");
  }
}

TEST_P(Orchestrating, OrdersCallsThatShareMemory) {
  const Orchestrator orchestrator = among({GetParam().id});
  std::vector<std::vector<float>> chains(6, std::vector<float>(2000, 1));
  for (int step = 0; step < 10; ++step)
    for (std::span<float> chain : chains)
      orchestrator.run(kernels::twice, 1000, chain.subspan(step % 2 * 1000, 1000),
                       chain.subspan(1000 - step % 2 * 1000, 1000));
  orchestrator.run_and_wait({kernels::twice, 1000, std::span(chains[0]).first(1000), std::span(chains[0]).last(1000)});
  EXPECT_EQ(chains[0].back(), 2048);
  orchestrator.wait();
  for (const auto& chain : chains) EXPECT_EQ(chain[999], 1024);
}

TEST_P(Orchestrating, AllocatesNothingOnceWarm) {
  const Orchestrator orchestrator = among({GetParam().id});
  std::vector<int> values(100'000);
  const auto allocations_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round)
      for (size_t size = 10; size <= values.size(); size *= 100)
        orchestrator.run(kernels::bump, size, std::span(values).first(size), 1, {}).wait();
    return orchestrator.usage().back().driver_allocations;
  };
  const size_t warm = allocations_after(3);
  EXPECT_EQ(allocations_after(10), warm);
  EXPECT_EQ(values.back(), 13);
}

TEST(Orchestrator, RunsByName) {
  const Orchestrator orchestrator = among({"cpu"});
  std::vector<float> in{1, 2}, out(2);
  orchestrator.add(kernels::twice);
  EXPECT_EQ(orchestrator.run("twice", 2, in, out).get().choice.device, "cpu");
  EXPECT_THAT(out, ElementsAre(2, 4));
  EXPECT_THAT([&] { orchestrator.run("thrice", 2, in, out); }, ThrowsMessage<Error>(HasSubstr("it has twice")));
  EXPECT_THROW(orchestrator.run("twice", 2, in), ShapeError);
}

TEST(Orchestrator, RunsIndependentCallsAtOnceAcrossDevices) {
  FakeGpu a("a"), b("b");
  const Orchestrator orchestrator = among({"a", "b"});
  orchestrator.prepare(kernels::bump);
  // Neither can finish until the other has started.
  std::latch both(2);
  a.on_submit = b.on_submit = [&](auto&) { both.arrive_and_wait(); };
  std::vector<int> x(10), y(10);
  const auto first = orchestrator.run(kernels::bump, 10, x, 1, {}),
             second = orchestrator.run(kernels::bump, 10, y, 2, {});
  EXPECT_NE(first.get().choice.device, second.get().choice.device);
  EXPECT_TRUE(all_are(x, 1) && all_are(y, 2));
}

TEST(Orchestrator, PassesOnErrorsAndStops) {
  FakeGpu gpu("gpu");
  const Orchestrator orchestrator = among({"gpu"});
  std::latch go(1);
  gpu.on_submit = [&](auto&) { go.wait(); };
  std::vector<float> a(4, 1), b(4, -1), c(4, -1);
  std::stop_source stop;
  const auto faulty = orchestrator.run(kernels::twice, 5, a, b), reader = orchestrator.run(kernels::twice, 4, b, c);
  const auto stopped = orchestrator.run({kernels::twice, 4, a, b}, stop.get_token());
  stop.request_stop();
  go.count_down();
  EXPECT_THROW(faulty.wait(), OutOfBounds);
  EXPECT_THROW(reader.wait(), OutOfBounds);
  EXPECT_THROW(stopped.wait(), Cancelled);
  EXPECT_TRUE(b[0] == -1 && c[0] == -1);
}

TEST(Orchestrator, RunsAgainFromUntouchedInputsWhereverADeviceIsLost) {
  // Before the upload ends, at the launch, and between the pieces of the download.
  for (int lost_at = 1;; ++lost_at) {
    FakeGpu a("a"), b("b");
    a.on_submit = [&](auto&) {
      if (a.submissions >= lost_at) throw DeviceLost("it fell off the bus");
    };
    const Orchestrator orchestrator = among({"a", "b"});
    std::vector<int> values(many, 5);
    const Notices notices;
    const CallReport report = orchestrator.run(kernels::bump, values.size(), values, 1, {}).get();
    ASSERT_TRUE(all_are(values, 6)) << lost_at;
    if (a.submissions < lost_at) {
      EXPECT_GT(lost_at, 5);
      break;
    }
    EXPECT_EQ(report.choice.device, "b");
    EXPECT_THAT(report.failures, ElementsAre("a could not run bump: it fell off the bus"));
    EXPECT_THAT(notices, ElementsAre(HasSubstr("fell off the bus; running it on b")));
    EXPECT_THAT(orchestrator.explain({kernels::bump, 1, values, 1, {}}).text(), HasSubstr("a: it fell off the bus"));
  }
}

TEST(Orchestrator, LetsGoOfALostDeviceAndTakesUpItsSuccessor) {
  const Orchestrator orchestrator = among({"gpu"});
  std::vector<int> values(4);
  const auto bump = [&] { orchestrator.run(kernels::bump, 4, values, 1, {}).wait(); };
  std::weak_ptr<detail::Queue> lost;
  {
    FakeGpu gpu("gpu");
    lost = gpu.device.queue();
    bump();
    gpu.on_submit = [](auto&) { throw DeviceLost("gone"); };
    EXPECT_THROW(bump(), DeviceLost);
  }
  EXPECT_TRUE(lost.expired());
  EXPECT_THROW(bump(), DeviceLost);

  FakeGpu successor("gpu");
  bump();
  EXPECT_TRUE(all_are(values, 2));
  EXPECT_THAT(orchestrator.usage(), testing::Contains(testing::Field(&DeviceUse::calls, 2)));
}

TEST(Orchestrator, PassesOverADeviceThatIsFull) {
  FakeGpu a("a"), b("b");
  const Orchestrator orchestrator = among({"a", "b"});
  a.is_full = true;
  std::vector<int> values(100, 5);
  const Notices notices;
  EXPECT_THAT(orchestrator.run(kernels::bump, 100, values, 1, {}).get().failures,
              ElementsAre(HasSubstr("could not allocate")));
  EXPECT_THAT(orchestrator.run(kernels::bump, 100, values, 1, {}).get().failures, ElementsAre());
  EXPECT_TRUE(all_are(values, 7));
  EXPECT_EQ(notices.size(), 1);

  const Orchestrator alone = among({"a"});
  EXPECT_THROW(alone.run(kernels::bump, 100, values, 1, {}).wait(), OutOfMemory);
  a.is_full = false;
  alone.run(kernels::bump, 100, values, 1, {}).wait();
  EXPECT_TRUE(all_are(values, 8));
}

TEST(Orchestrator, CountsWhereTheDataLives) {
  FakeGpu a("a"), b("b");
  const Orchestrator orchestrator = among({"a", "b"});
  orchestrator.prepare(kernels::twice);
  const Buffer<float> in = b.device.upload(std::vector<float>(1'000'000, 4));
  std::vector<float> out(2);
  const Choice choice = orchestrator.explain({kernels::twice, 2, in, out});
  EXPECT_EQ(choice.device, "b");
  EXPECT_GT(choice.estimates[0].transfer, 1000 * choice.estimates[1].transfer);
  EXPECT_EQ(orchestrator.explain({kernels::twice, 2, in, in}).reason, "its buffers live there");

  // A buffer is fetched, and written back, when its own device cannot do the work.
  const Buffer<float> small = b.device.upload(std::vector<float>{7, 7, 7, 7});
  const std::vector<float> host(100'000, 1);
  EXPECT_THAT(small.slice(1).read().get(), ElementsAre(7, 7, 7));
  b.is_full = true;
  const Notices notices;
  EXPECT_EQ(orchestrator.run(kernels::twice, 2, host, small.slice(1)).get().choice.device, "a");
  EXPECT_THAT(small.read().get(), ElementsAre(7, 2, 2, 7));
}

TEST(Orchestrator, KeepsWhatItLearnsAndSurvivesDamage) {
  const Scratch scratch;
  const OrchestratorOptions options{.devices = {"cpu"}, .history = scratch.path().string()};
  std::vector<int> values(many);
  const KernelCall call(kernels::bump, values.size(), values, 1, {});
  const auto known_runs = [&] { return Orchestrator(options).explain(call).estimates[0].runs; };
  EXPECT_EQ(known_runs(), 0);
  size_t runs = 0;
  {
    const Orchestrator orchestrator(options);
    // Only a few milliseconds are worth a file.
    for (double seconds = 0; seconds < 0.02; ++runs) seconds += orchestrator.run(call).get().seconds;
  }
  EXPECT_EQ(known_runs(), runs);
  for (const auto& file : std::filesystem::directory_iterator(scratch.path()))
    std::filesystem::resize_file(file, file.file_size() - 10);
  EXPECT_EQ(known_runs(), 0);
}

TEST(Orchestrator, ASmallJobOpensNoGpu) {
  const Orchestrator orchestrator = among({"cpu", "a device that is not there"});
  // No test runs this kernel for long enough to measure it, so its cost is the compiler's estimate on any machine.
  std::vector<uint32_t> values(11);
  const CallReport report = orchestrator.run(kernels::tickets, 10, values).get();
  EXPECT_THAT(report.choice.text(),
              AllOf(HasSubstr("tickets goes to cpu: it is over before a GPU"), HasSubstr("compute")));
  EXPECT_THAT(report.failures, ElementsAre());
}

}  // namespace
}  // namespace treadle::test
