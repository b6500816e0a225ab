// An operation's life, its batches and streams, and the one that is made of a kernel.
#include <latch>
#include <ranges>
#include <thread>

#include <treadle/kernel_operation.hpp>
#include <treadle/stream.hpp>

#include "jobs.treadle.hpp"
#include "orchestrate/fake_gpu.hpp"
#include "support/devices.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Floats = std::vector<float>;
using Twice = KernelOperation<Floats, Floats>;

/// Squares what is not negative. For 0 it waits to be stopped.
struct Square : Operation<int, int> {
  Square() : Operation("square", "Square") {}
  ~Square() override { close(); }

  Validation validate(const int& input) const override {
    return input < 0 ? Validation{"no good", {"negative", "odd"}} : Validation{};
  }
  void on_initialize(std::stop_token) override {
    if (++initializations <= failures) throw Error("not yet");
  }
  int on_execute(const int& input, std::stop_token stop) override {
    ++executions;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // longer than a tick of any clock
    if (input != 0) return input * input;
    std::latch stopped(1);
    const std::stop_callback callback(stop, [&] { stopped.count_down(); });
    blocked.count_down();
    stopped.wait();
    throw Cancelled("stopped");
  }
  void on_close() override { ++closes; }

  int failures = 0, initializations = 0, executions = 0, closes = 0;
  std::latch blocked{1};
};

TEST(Operation, IsUsableOnlyBetweenInitializeAndClose) {
  Square square;
  EXPECT_TRUE(square.id() == "square" && square.display_name() == "Square" && !square.is_gpu_accelerated());
  EXPECT_THAT([&] { square.execute(2); }, ThrowsMessage<InvalidState>("square: execute was called before initialize"));
  EXPECT_THROW(square.warm_up(), InvalidState);
  square.failures = 1;
  EXPECT_THROW(square.initialize().wait(), Error);
  EXPECT_FALSE(square.is_initialized());
  EXPECT_THROW(square.execute_batch({2}), InvalidState);

  square.initialize();
  square.initialize();
  EXPECT_EQ(square.estimated_time(1), Seconds(0));
  EXPECT_EQ(square.execute(3).get(), 9);
  EXPECT_TRUE(square.is_initialized() && square.initializations == 2);
  EXPECT_GT(square.estimated_time(1), Seconds(0));
  EXPECT_EQ(square.memory_requirements(3).total(), 2 * sizeof(int));

  square.close();
  square.close();
  EXPECT_TRUE(!square.is_initialized() && square.closes == 1);
  EXPECT_THAT([&] { square.execute(2); }, ThrowsMessage<InvalidState>(HasSubstr("after close")));
  EXPECT_THROW(square.initialize(), InvalidState);
}

TEST(Operation, RunsABatchInOrderOrNotAtAll) {
  Square square;
  square.initialize();
  EXPECT_THAT([&] { square.execute_batch({1, -1}).wait(); },
              ThrowsMessage<InvalidInput>("square: item 1 is invalid: no good: negative; odd"));
  EXPECT_THROW(square.execute(-1).wait(), InvalidInput);
  EXPECT_EQ(square.executions, 0);
  EXPECT_THAT(square.execute_batch({3, 1, 2}).get(), ElementsAre(9, 1, 4));
  EXPECT_THAT(square.execute_batch({}).get(), ElementsAre());
}

TEST(Operation, IsCancelledWhileWaitingOrRunning) {
  Square square;
  std::stop_source early, running, waiting;
  early.request_stop();
  EXPECT_THROW(square.initialize(early.get_token()).wait(), Cancelled);
  square.initialize();
  const auto first = square.execute(0, running.get_token()), second = square.execute(2, waiting.get_token());
  const auto third = square.execute(3);
  square.blocked.wait();
  waiting.request_stop();
  EXPECT_THROW(second.wait(), Cancelled);
  EXPECT_FALSE(first.ready() || third.ready());
  running.request_stop();
  EXPECT_THROW(first.wait(), Cancelled);
  EXPECT_EQ(third.get(), 9);
}

TEST(Operation, CancelsWhatIsLeftWhenClosed) {
  Square square;
  square.initialize();
  const auto running = square.execute(0), waiting = square.execute(2);
  square.blocked.wait();
  square.close();
  EXPECT_TRUE(running.ready() && waiting.ready() && square.executions == 1);
  EXPECT_THROW(waiting.wait(), Cancelled);
}

TEST(Operation, StreamsWithBackPressure) {
  Square square;
  square.initialize();
  int taken = 0, seen = 0;
  const auto endless = std::views::iota(1) | std::views::transform([&](int value) { return taken = value; });
  std::stop_source stop;
  const auto read = [&] {
    for (const int output : stream(square, endless, 3, stop.get_token())) {
      ++seen;
      EXPECT_TRUE(output == seen * seen && taken == seen + 2);
      if (seen == 20) stop.request_stop();
    }
  };
  EXPECT_THROW(read(), Cancelled);
  EXPECT_EQ(seen, 20);

  // Leaving the loop cancels the call for 0, which would otherwise never end.
  for (const int output : stream(square, std::vector{5, 0, 6})) {
    EXPECT_EQ(output, 25);
    break;
  }
  EXPECT_EQ(square.execute(2).get(), 4);
}

KernelOperationOptions on(std::string device) {
  return {.device = std::move(device), .orchestrator = Orchestrator({.history = ""})};
}

using KernelOperations = OnEachDevice;
TREADLE_ON_EACH_DEVICE(KernelOperations);

TEST_P(KernelOperations, RunCallsBatchesAndStreams) {
  for (const bool elementwise : {false, true}) {
    KernelOperationOptions options = on(GetParam().id);
    options.fallback = false;
    options.elementwise = elementwise;
    Twice twice(kernels::twice, options);
    twice.initialize();
    twice.warm_up();
    EXPECT_THAT(twice.execute({1, 2}).get(), ElementsAre(2, 4));
    EXPECT_EQ(twice.backend(), GetParam().backend);
    EXPECT_EQ(twice.is_gpu_accelerated(), GetParam().backend != "cpu");
    // The second and third are replays of the first, and the fourth has the same size in another shape.
    for (const float x : {1.0F, 2.0F, 3.0F})
      EXPECT_EQ(twice.execute_batch({{x}, {}, {5, x}}).get(), (std::vector<Floats>{{2 * x}, {}, {10, 2 * x}}));
    EXPECT_EQ(twice.execute_batch({{1, 2}, {}, {3}}).get(), (std::vector<Floats>{{2, 4}, {}, {6}}));

    float next = 0;
    const auto inputs = std::views::iota(0, 12) | std::views::transform([](int x) { return Floats(50'000, x); });
    for (const Floats& output : stream(twice, inputs)) EXPECT_TRUE(output == Floats(50'000, 2 * next++));
    EXPECT_EQ(next, 12);
  }
}

// The calls are spread over the cores, and so are the groups of each.
TEST(KernelOperation, RunsABatchOfLongCallsOnTheCpu) {
  Twice twice(kernels::twice, on("cpu"));
  twice.initialize();
  std::vector<Floats> inputs, expected;
  for (int item = 1; item <= 8; ++item) inputs.emplace_back(1 << 20, item), expected.emplace_back(1 << 20, 2 * item);
  EXPECT_TRUE(twice.execute_batch(inputs).get() == expected);
}

TEST(KernelOperation, MakesABatchOneSubmission) {
  FakeGpu gpu("gpu");
  const auto bind = [](const int& input, int& output) {
    output = 100;
    return KernelCall(kernels::bump, 1, std::span(&output, 1), input, {});
  };
  KernelOperation<int, int> add(kernels::bump, bind, on("gpu"));
  add.initialize();
  for (const int first : {0, 5}) {
    const std::vector inputs(std::from_range, std::views::iota(first, first + 1000));
    EXPECT_TRUE(std::ranges::equal(add.execute_batch(inputs).get(), std::views::iota(first + 100, first + 1100)));
  }
  EXPECT_EQ(gpu.submissions, 2);
  add.close();
  gpu.device.trim();
  EXPECT_EQ(gpu.device.memory().reserved, 0);
}

TEST(KernelOperation, FallsBackToTheCpuAndSaysSo) {
  const Notices notices;
  Twice missing(kernels::twice, on("abacus"));
  missing.initialize();
  EXPECT_THAT(missing.execute({4}).get(), ElementsAre(8));
  EXPECT_EQ(missing.backend(), "cpu");

  FakeGpu gpu("gpu");
  Twice lost(kernels::twice, on("gpu"));
  lost.initialize().wait();
  EXPECT_TRUE(lost.is_gpu_accelerated());
  gpu.on_submit = [](auto&) { throw DeviceLost("gone"); };
  EXPECT_EQ(lost.execute_batch({{1}, {2}}).get(), (std::vector<Floats>{{2}, {4}}));
  EXPECT_FALSE(lost.is_gpu_accelerated());
  EXPECT_THAT(notices, ElementsAre(HasSubstr("abacus cannot run twice"), HasSubstr("gone; running it on cpu")));

  Twice strict(kernels::twice, {.device = "abacus", .fallback = false});
  EXPECT_THROW(strict.initialize().wait(), Unsupported);
}

TEST(KernelOperation, EstimatesFromItsRuns) {
  FakeGpu gpu("gpu");
  const KernelOperationOptions options = on("gpu");
  Twice twice(kernels::twice, options, [](const Floats& input) { return Validation{input.empty() ? "is empty" : ""}; });
  EXPECT_THAT(twice.memory_requirements(Floats(10)), FieldsAre(40, 40, 80));
  EXPECT_FALSE(twice.validate({}));
  twice.initialize();
  gpu.on_submit = [](auto&) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  twice.execute(Floats(1000)).wait();
  EXPECT_GE(twice.estimated_time(1000), Seconds(0.0199));
  EXPECT_GT(twice.estimated_time(100'000'000), 10 * twice.estimated_time(1000));
}

}  // namespace
}  // namespace treadle::test
