#include <array>
#include <coroutine>
#include <future>
#include <thread>

#include "basics.treadle.hpp"
#include "support/devices.hpp"

namespace treadle {
namespace {

using testing::ElementsAre;

class Futures : public test::OnEachDevice {
 protected:
  /// A read of {1, 2} that a GPU takes a while to get to.
  Future<std::vector<int>> slow_read() const {
    auto buffer = device().upload(std::array{1, 2});
    auto commands = device().record();
    commands.launch(kernels::churn, 1024, commands.scratch<uint32_t>(1024), 20'000);
    device().submit(commands);
    return buffer.read();
  }
};
TREADLE_ON_EACH_DEVICE(Futures);

/// A coroutine that starts at once and owns itself.
/// It starts suspended, since GCC's code for the first call would race with a thread that resumed it.
struct Detached {
  struct promise_type {
    Detached get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  std::coroutine_handle<> start;
};

TEST_P(Futures, BecomeReadyWhenOnlyPolled) {
  Future<> done = device().submit(device().record());
  auto read = slow_read();
  while (!done.ready() || !read.ready()) std::this_thread::yield();
  EXPECT_THAT(read.get(), ElementsAre(1, 2));
  EXPECT_THAT(Future(read).get(), ElementsAre(1, 2));
  EXPECT_THAT(read.get(), ElementsAre(1, 2));
}

TEST_P(Futures, Chain) {
  auto sum = slow_read().then([](const std::vector<int>& values) { return values[0] + values[1]; });
  EXPECT_EQ(*sum.then([](int value) { return std::make_unique<int>(value * 10); }).get(), 30);
}

TEST_P(Futures, RunTheirNextStepWithNobodyWaiting) {
  std::promise<int> heard;
  auto result = heard.get_future();
  slow_read().then([heard = std::move(heard)](const std::vector<int>& values) mutable { heard.set_value(values[1]); });
  EXPECT_EQ(result.get(), 2);
}

TEST_P(Futures, PassErrorsDownAChain) {
  auto commands = device().record();
  commands.launch(kernels::store, 1, device().buffer<int>(1), 1, 0);
  bool ran = false;
  EXPECT_THROW(device().submit(commands).then([&] { ran = true; }).then([&] { ran = true; }).wait(), OutOfBounds);
  EXPECT_FALSE(ran);
  EXPECT_THROW(slow_read().then([](const auto&) { throw Cancelled("on purpose"); }).wait(), Cancelled);
}

TEST_P(Futures, CanBeAwaited) {
  std::promise<int> heard;
  auto result = heard.get_future();
  const auto add = [](auto first, auto second, std::promise<int> heard) -> Detached {
    std::vector<int> values = co_await first;
    // A wait inside the waiting thread must not depend on that thread.
    int more = second.then([](const auto& others) { return others[1]; }).get();
    heard.set_value(values[0] + more);
  };
  add(slow_read(), slow_read(), std::move(heard)).start();
  EXPECT_EQ(result.get(), 3);
}

TEST_P(Futures, AndBuffersOutliveTheirDevice) {
  auto buffer = Device::open(GetParam().id, {Feature::atomic64}).upload(std::array{4, 5});
  auto read = buffer.read();
  buffer = {};
  EXPECT_THAT(read.get(), ElementsAre(4, 5));
}

}  // namespace
}  // namespace treadle
