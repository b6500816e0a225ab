// Buffers, recordings and futures, with each call failing in turn.
#include <algorithm>
#include <array>
#include <experimental/scope>

#include <treadle/cross_check.hpp>
#include <treadle/debug.hpp>
#include <treadle/pinned.hpp>

#include "injection/sweep.hpp"
#include "steps.treadle.hpp"

namespace treadle {
namespace {

using std::experimental::scope_exit, std::experimental::scope_fail;
using Four = std::array<int, 4>;

TREADLE_SWEEP(Runtime);

Four read_four(const Buffer<int>& buffer) {
  Four values{};
  buffer.read(values).wait();
  return values;
}

TEST_P(Runtime, OpensAndClosesWithWorkInFlight) {
  fail_each_call({}, [&] {
    const Device device = open();
    const auto buffer = attempt([&] { return device.upload(Four{1, 2, 3, 4}); });
    EXPECT_EQ(attempt([&] { return read_four(buffer); }), (Four{1, 2, 3, 4}));
    attempt([&] { device.buffer<int>(1000); });
  });
}

TEST_P(Runtime, MovesData) {
  sweep([&](const Device& device) {
    const auto buffer = attempt([&] { return device.buffer<int>(4); });
    attempt([&] { buffer.slice(1, 2).write(std::array{7, 8}); });
    EXPECT_EQ(attempt([&] { return buffer.read().then([](const auto& all) { return all[2]; }).get(); }), 8);
    Four values{};
    attempt([&] {
      const Future<> done = buffer.read(values);
      while (!done.ready()) std::this_thread::yield();
      done.wait();
    });
    EXPECT_EQ(values, (Four{0, 7, 8, 0}));
  });
}

TEST_P(Runtime, NeverDeliversAReadThatHasFailed) {
  // Long enough to go in two pieces.
  const std::vector<int> values((8 << 20) / sizeof(int) + 4, 5);
  std::array destinations{values, values};
  sweep([&](const Device& device) {
    const auto buffer = attempt([&] { return device.buffer<int>(values.size(), uninitialized); });
    const auto ends = [](const std::vector<int>& all) { return std::pair(all.front(), all.back()); };
    const auto mark = [](std::vector<int>& all) { all.front() = all.back() = -1; };
    attempt([&] { buffer.write(values); });
    std::ranges::for_each(destinations, mark);
    bool has_failed = false;
    attempt([&] {
      // The memory is the caller's again.
      const scope_fail reuse([&] { mark(destinations[0]), has_failed = true; });
      buffer.read(destinations[has_failed]).wait();
    });
    attempt([&] { device.wait(); });
    EXPECT_EQ(ends(destinations[has_failed]), std::pair(5, 5));
    EXPECT_EQ(ends(destinations[!has_failed]), std::pair(-1, -1));
  });
}

TEST_P(Runtime, KeepsTheErrorOfAFutureThatHasFailed) {
  sweep([&](const Device& device) {
    const auto buffer = attempt([&] { return device.upload(Four{1, 2, 3, 4}); });
    Four values{};
    const Future<> done = attempt([&] { return buffer.read(values); });
    bool has_failed = false;
    attempt([&] {
      const scope_fail note([&] { has_failed = true; });
      if (!has_failed) done.wait();
    });
    attempt([&] { device.wait(); });
    if (has_failed)
      EXPECT_ANY_THROW(done.wait());
    else
      EXPECT_EQ(values, (Four{1, 2, 3, 4}));
  });
}

TEST_P(Runtime, MovesPinnedMemory) {
  sweep([&](const Device& device) {
    PinnedMemory memory(device);
    auto values = attempt([&] { return std::pmr::vector<int>(1 << 16, 3, &memory); });
    const auto buffer = attempt([&] { return device.upload(values); });
    values.back() = 0;
    attempt([&] { buffer.read(values).wait(); });
    EXPECT_EQ(values.back(), 3);
  });
}

TEST_P(Runtime, RecordsAndReplays) {
  sweep([&](const Device& device) {
    const auto buffer = attempt([&] { return device.buffer<int>(4, uninitialized); });
    const auto counts = attempt([&] { return device.upload(std::array{1U, 1U, 1U}); });
    auto amount = attempt([] { return Param<int>(); });
    auto commands = attempt([&] { return device.record(); });
    Four values{};
    const Timestamp start = attempt([&] { return commands.timestamp(); });
    attempt([&] { commands.write(buffer, Four{1, 2, 3, 4}); });
    attempt([&] { commands.fill(buffer.as<uint8_t>().slice(3, 6), 0); });
    attempt([&] { commands.launch(kernels::bump, 4, buffer, amount); });
    attempt([&] { commands.dispatch(kernels::bump, counts, buffer, 100); });
    const Timestamp end = attempt([&] { return commands.timestamp(); });
    for (int value : {10, 20, 30}) amount.set(value), attempt([&] { device.submit(commands); });
    EXPECT_EQ(attempt([&] { return read_four(buffer); }), (Four{131, 130, 130, 134}));
    EXPECT_GE(attempt([&] { return end.seconds_since(start); }), 0);

    attempt([&] { commands.launch(kernels::bump, 4, buffer, 1000); });
    attempt([&] { commands.read(buffer, values); });
    attempt([&] { device.submit(commands).wait(); });
    EXPECT_EQ(values, (Four{1131, 1130, 1130, 1134}));
  });
}

TEST_P(Runtime, Prints) {
  std::string text;
  const scope_exit restore([before = set_print([&](std::string_view more) { text += more; })] { set_print(before); });
  sweep([&](const Device& device) {
    auto value = attempt([] { return Param<int>(); });
    auto commands = attempt([&] { return device.record(); });
    attempt([&] { commands.launch(kernels::say, 2, value); });
    for (int digit : {1, 2}) {
      value.set(digit);
      attempt([&] { text.clear(), device.submit(commands).wait(); });
      EXPECT_EQ(text, digit == 1 ? "1\n1\n" : "2\n2\n");
    }
  });
}

TEST_P(Runtime, LosesNoFaultOfAKernel) {
  const auto bad_index_of = [](auto wait) -> int64_t {
    try {
      return wait(), 0;
    } catch (const OutOfBounds& fault) {
      return fault.index;
    }
  };
  sweep([&](const Device& device) {
    const auto buffer = attempt([&] { return device.buffer<int>(1, uninitialized); });
    auto index = attempt([] { return Param<uint32_t>(); });
    auto commands = attempt([&] { return device.record(); });
    attempt([&] { commands.launch(kernels::store, 1, buffer, index); });
    const auto submit = [&](uint32_t at) { return index.set(at), attempt([&] { return device.submit(commands); }); };
    const auto fault_of_first = [&] {
      const Future<> bad = submit(7), good = submit(0);
      return bad_index_of([&] { bad.wait(); });
    };
    EXPECT_EQ(attempt(fault_of_first), 7);
    // A run that was abandoned may have faulted too.
    while (attempt([&] { return bad_index_of([&] { device.wait(); }); }) != 0) continue;
    EXPECT_EQ(attempt([&] { return bad_index_of([&] { submit(0).wait(); }); }), 0);
  });
}

TEST_P(Runtime, CrossChecks) {
  CrossCheck check = CrossCheck::testing();
  check.repeats = 1;
  set_cross_check(check);
  const scope_exit restore([] { set_cross_check({}); });
  sweep([&](const Device& device) {
    const auto in = attempt([&] { return device.upload(Four{1, 2, 3, 4}); });
    const auto out = attempt([&] { return device.buffer<int>(4); });
    auto commands = attempt([&] { return device.record(); });
    Four values{};
    attempt([&] { commands.launch(kernels::twice, 4, in, out); });
    attempt([&] { commands.read(out, values); });
    attempt([&] { device.submit(commands).wait(); });
    EXPECT_EQ(values, (Four{2, 4, 6, 8}));
  });
}

}  // namespace
}  // namespace treadle
