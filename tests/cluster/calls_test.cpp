// Calls to workers that stay alive.
#include <set>

#include "cluster/fixture.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

TEST(Calls, ABatchIsSharedAndComesBackInOrder) {
  const auto outcomes = shared_pool().execute_batch(orders(3000, Order::nap)).get();
  ASSERT_EQ(outcomes.size(), 3000);
  std::set<int> processes;
  size_t largest = 0;
  for (const auto& [index, outcome] : std::views::enumerate(outcomes)) {
    ASSERT_EQ(outcome.value().value, answer_to(index));
    ASSERT_EQ(std::pair(outcome->initializations, outcome->warm_ups), std::pair(1, 1));
    processes.insert(outcome->process);
    largest = std::max(largest, outcome->batch);
  }
  EXPECT_EQ(processes.size(), 2);
  EXPECT_GT(largest, 1);
  EXPECT_TRUE(shared_pool().execute_batch({}).get().empty());
}

TEST(Calls, StateStaysWithItsKeyAndSeesEachItemOnceInOrder) {
  const Probes& pool = shared_pool();
  const CallOptions keyed{.key = "some user"};
  const int64_t before = pool.execute({0, Order::count}, keyed).get().value;
  std::vector<Order> sums = orders(300, Order::count);
  sums.push_back({0, Order::fail});
  const auto batch = pool.execute_batch(sums, keyed);
  const auto last = pool.execute({0, Order::count}, keyed);
  for (int64_t i = 0; i < 300; ++i) ASSERT_EQ(batch.get()[i].value().value, before + i * (i + 1) / 2);
  EXPECT_EQ(batch.get()[300].error().cause, "told to fail");
  EXPECT_EQ(last.get().value, before + 299 * 300 / 2);
  EXPECT_EQ(last.get().process, pool.workers()[pool.worker_of("some user")].process);
}

TEST(Calls, GoPastABusyWorker) {
  const Probes& pool = shared_pool();
  const Scratch folder;
  std::stop_source stop;
  const auto busy = pool.execute({0, Order::await, folder.path() / "began"}, {.key = "a", .stop = stop.get_token()});
  ASSERT_TRUE(eventually([&] { return exists(folder.path() / "began"); }));
  const WorkerInfo held = pool.workers()[pool.worker_of("a")];
  for (const auto& outcome : pool.execute_batch(orders(100)).get()) ASSERT_NE(outcome.value().process, held.process);

  // The same process answers again, so the stop reached the operation.
  stop.request_stop();
  EXPECT_THROW(busy.wait(), Cancelled);
  EXPECT_EQ(pool.execute({}, {.key = "a"}).get().process, held.process);
}

TEST(Calls, TimeOutAndWhatWaitedNeverRuns) {
  const Probes& pool = shared_pool();
  const Scratch folder;
  const auto late = pool.execute_batch({{0, Order::await}, {0, Order::nothing, folder.path() / "ran"}},
                                       {.key = "a", .timeout = Seconds(0.1)});
  EXPECT_THAT([&] { late.wait(); }, ThrowsMessage<TimedOut>(HasSubstr("2 of 2 items were not done after 0.1 s")));
  EXPECT_EQ(pool.execute({3}, {.key = "a", .timeout = Seconds::max()}).get().value, answer_to(3));
  EXPECT_FALSE(exists(folder.path() / "ran"));
}

TEST(Calls, AnItemThatAlwaysFailsIsReportedAndTheRestFinish) {
  const Scratch folder;
  std::vector<Order> batch = orders(500);
  batch[123].act = Order::fail;
  batch[124].act = Order::be_invalid;
  batch[400] = {400, Order::fail_once, folder.path() / "tried"};
  const auto outcomes = shared_pool().execute_batch(batch).get();
  EXPECT_STREQ(outcomes[123].error().what(), "item 123 failed: told to fail");
  EXPECT_THAT(outcomes[124].error().cause, HasSubstr("told to be: invalid"));
  for (const auto& [index, outcome] : std::views::enumerate(outcomes))
    ASSERT_EQ(outcome ? outcome->value : 0, index == 123 || index == 124 ? 0 : answer_to(index));
  EXPECT_THROW(shared_pool().execute({0, Order::fail}).wait(), ItemFailed);
  EXPECT_EQ(shared_pool().execute({2, Order::fail_once, folder.path() / "alone"}).get().value, answer_to(2));
}

TEST(Calls, AStreamReadsNoFurtherAheadThanItsWindow) {
  int64_t read = 0, seen = 0;
  auto endless = std::views::iota(0) | std::views::transform([&](int value) {
                   ++read;
                   return Order{value, value == 77 ? Order::fail : Order::nothing};
                 });
  for (const auto& outcome : shared_pool().stream(endless, {}, 40)) {
    ASSERT_LE(read - seen, 40);
    ASSERT_EQ(outcome ? outcome->value : outcome.error().index, seen == 77 ? 77 : answer_to(seen));
    if (++seen == 300) break;
  }
  EXPECT_GT(read, seen);
}

TEST(Calls, ADroppedStreamStopsItsItems) {
  std::vector<Order> inputs = orders(50, Order::await);
  inputs[0].act = Order::nothing;
  const Probes& pool = shared_pool();
  EXPECT_TRUE(*pool.stream(inputs, {.key = "a"}, 8).begin());
  EXPECT_EQ(pool.execute({4}, {.key = "a"}).get().value, answer_to(4));

  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW((void)pool.stream(inputs, {.stop = stop.get_token()}).begin(), Cancelled);
}

TEST(Calls, ItemsGoWhereTheirMemoryFits) {
  const Probes& pool = shared_pool();
  const auto need = [](size_t mebibytes) { return Order{static_cast<int64_t>(mebibytes * mebibyte), Order::need}; };
  for (const auto& outcome : pool.execute_batch(std::vector(200, need(20))).get()) ASSERT_LE(outcome.value().batch, 3);

  const int crowded = pool.execute({40 * mebibyte, Order::keep}, {.key = "a"}).get().process;
  EXPECT_EQ(pool.workers()[pool.worker_of("a")].free_memory, 23 * mebibyte);
  for (const auto& outcome : pool.execute_batch(std::vector(20, need(30))).get())
    ASSERT_NE(outcome.value().process, crowded);
  EXPECT_THAT([&] { pool.execute(need(64)).wait(); }, ThrowsMessage<ItemFailed>(HasSubstr("needs 67108864 bytes")));
  pool.execute({0, Order::keep}, {.key = "a"}).wait();
}

// Past 100 KiB, Ray returns results through its object store.
TEST(Calls, CarryLargeItems) {
  const std::vector<float> load(3 * mebibyte, 0.5F);
  EXPECT_TRUE(shared_pool().execute({.load = load}).get().load == load);
}

}  // namespace
}  // namespace treadle::test
