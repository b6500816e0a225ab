// Workers and nodes that die.
#include "cluster/backlog.hpp"
#include "cluster/fixture.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

size_t total(const Probes& pool, size_t WorkerInfo::* field) {
  return std::ranges::fold_left(pool.workers() | std::views::transform(field), size_t{0}, std::plus());
}

TEST(Recovery, AnItemThatKillsWorkersIsFoundAndTheRestFinish) {
  std::vector<Order> batch = orders(200);
  batch[150].act = Order::crash;
  const auto outcomes = shared_pool().execute_batch(batch).get();
  for (const auto& [index, outcome] : std::views::enumerate(outcomes))
    ASSERT_EQ(outcome ? outcome->value : 0, index == 150 ? 0 : answer_to(index));
  EXPECT_STREQ(outcomes[150].error().what(), "item 150 failed: its worker died");
}

TEST(Recovery, ALostDeviceGetsANewProcess) {
  const Probes& pool = shared_pool();
  const Scratch folder;
  const WorkerInfo before = pool.workers()[pool.worker_of("a")];
  const Receipt receipt = pool.execute({5, Order::lose_device_once, folder.path() / "lost"}, {.key = "a"}).get();
  EXPECT_EQ(receipt.value, answer_to(5));
  EXPECT_NE(receipt.process, before.process);
  EXPECT_EQ(pool.workers()[pool.worker_of("a")].restarts, before.restarts + 1);
}

TEST(Recovery, AnItemThatHangsIsStoppedOrItsWorkerReplaced) {
  const WorkerOptions impatient{
      .count = 1, .backend = "cpu", .attempts = 1, .item_timeout = Seconds(1), .grace = Seconds(1)};
  const Probes pool = cluster().workers(probe, impatient, 0, "");
  for (const Order::Act act : {Order::await, Order::hang}) {
    const auto outcomes = pool.execute_batch({{0, act}}).get();
    EXPECT_EQ(outcomes[0].error().cause, "it ran for more than 1 s");
  }
  EXPECT_TRUE(eventually([&] { return total(pool, &WorkerInfo::restarts) > 0; }));
}

// It leaves the cluster one node, so it is the last to use it.
TEST(Recovery, TenThousandItemsOutliveWorkersAndThenANode) {
  // While the shared pool holds four cores, each node has one left.
  const int head = shared_pool().execute({}).get().node;
  const Probes pool = cluster().workers(probe, {.count = 2, .backend = "cpu"}, 0, "");
  int other = head;
  for (std::string key = "k"; key.size() < 40 && other == head; key += 'k')
    other = pool.execute({}, {.key = key}).get().node;
  const size_t earlier = total(pool, &WorkerInfo::completed);
  ASSERT_NE(other, head);

  int64_t seen = 0;
  for (const auto& outcome : pool.stream(orders(10'000, Order::nap), {}, 800)) {
    ASSERT_EQ(outcome.value().value, answer_to(seen));
    ++seen;
    if (seen == 1000 || seen == 3000) kill(pool.workers()[seen / 2000].process, SIGKILL);
    if (seen == 6000) {
      ASSERT_TRUE(eventually([&] { return total(pool, &WorkerInfo::restarts) == 2; }));
      close_shared_pool();
    }
    if (seen == 7000) kill(other, SIGKILL);
  }
  EXPECT_EQ(seen, 10'000);
  EXPECT_EQ(total(pool, &WorkerInfo::completed) - earlier, 10'000);
  EXPECT_TRUE(eventually([&] { return total(pool, &WorkerInfo::restarts) == 3; }));
  for (const auto& outcome : pool.execute_batch(orders(100)).get()) ASSERT_EQ(outcome.value().node, head);
}

TEST(Recovery, ItemsFailOnlyWhenNoWorkerIsLeftForThem) {
  using namespace remote;
  Backlog backlog(2);
  const auto add = [&](std::optional<size_t> worker) {
    auto call = std::make_shared<PoolCall>(std::make_unique<OneItem<int, int>>(0), CallOptions{});
    backlog.add({.call = call, .count = 1, .worker = worker});
    return call;
  };
  const auto its_own = add(0), anyones = add({});
  backlog.note_absent(0, "gone");
  EXPECT_THAT([&] { its_own->wait(); }, ThrowsMessage<ItemFailed>(HasSubstr("gone")));
  EXPECT_FALSE(anyones->ready());
  backlog.note_absent(1, "gone too");
  EXPECT_THAT([&] { anyones->wait(); }, ThrowsMessage<ItemFailed>(HasSubstr("gone too")));
}

}  // namespace
}  // namespace treadle::test
