// What a cluster costs, and how it scales, on two nodes of this machine.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <numeric>

#include <treadle/cluster.hpp>

#include "churn.treadle.hpp"

namespace {

using treadle::Seconds;
using Words = std::vector<uint32_t>;

/// Sums what the kernel makes of a seed in so many rounds; with none, returns its input.
class Churn final : public treadle::Operation<Words, Words> {
 public:
  Churn(treadle::Device device, uint32_t rounds) : Operation("churn"), device_(std::move(device)), rounds_(rounds) {}
  ~Churn() override { close(); }

 private:
  static constexpr size_t threads = 4096;

  Words on_execute(const Words& input, std::stop_token) override {
    if (rounds_ == 0) return input;
    auto commands = device_.record();
    commands.launch(kernels::churn, threads, input.at(0), rounds_, states_);
    device_.submit(commands);
    const Words states = states_.read().get();
    return {std::reduce(states.begin(), states.end())};
  }

  treadle::Device device_;
  uint32_t rounds_;
  treadle::Buffer<uint32_t> states_ = device_.buffer<uint32_t>(threads);
};

const treadle::Recipe<Churn, uint32_t> churn("churn");
using Pool = treadle::WorkerPool<Words, Words>;

/// Seconds by the clock, and of this process's threads.
struct Cost {
  double wall, driver;
};

Cost time_of(const auto& work) {
  const auto began = std::chrono::steady_clock::now();
  const std::clock_t used = std::clock();
  work();
  return {Seconds(std::chrono::steady_clock::now() - began).count(),
          static_cast<double>(std::clock() - used) / CLOCKS_PER_SEC};
}

Cost median(std::vector<Cost> costs) {
  std::ranges::sort(costs, {}, &Cost::wall);
  return costs[costs.size() / 2];
}

Cost time_batch(const Pool& pool, const std::vector<Words>& inputs, const std::vector<Words>& expected) {
  std::vector<treadle::Outcome<Words>> outputs;
  std::vector<Words> copy = inputs;
  const Cost cost = time_of([&] { outputs = pool.execute_batch(std::move(copy)).get(); });
  if (!std::ranges::equal(outputs, expected, {}, [](const auto& output) -> const Words& { return output.value(); }))
    throw treadle::Error("a result is wrong");
  return cost;
}

std::vector<Words> numbered(size_t count, size_t words) {
  std::vector<Words> items;
  while (items.size() < count) items.emplace_back(words, static_cast<uint32_t>(items.size()));
  return items;
}

constexpr int repeats = 5;

void scaling(const treadle::Cluster& cluster) {
  constexpr uint32_t rounds = 4000;
  const std::vector<Words> inputs = numbered(500, 1);
  Churn here(treadle::Device::open("cpu"), rounds);
  here.initialize();
  const std::vector<Words> expected = here.execute_batch(inputs).get();
  const Pool one = cluster.workers(churn, {.count = 1, .backend = "cpu"}, rounds);
  const Pool two = cluster.workers(churn, {.count = 2, .backend = "cpu"}, rounds);
  std::vector<Cost> of_one, of_two, of_none;
  for (int i = 0; i < repeats; ++i) {
    of_none.push_back(time_of([&] { here.execute_batch(inputs).wait(); }));
    of_one.push_back(time_batch(one, inputs, expected));
    of_two.push_back(time_batch(two, inputs, expected));
  }
  const double alone = median(of_one).wall, together = median(of_two).wall;
  fmt::println("{} items of {:.1f} ms: one worker {:.3f} s, two {:.3f} s: {:.2f} times", inputs.size(),
               alone / inputs.size() * 1e3, alone, together, alone / together);
  const Cost direct = median(of_none);
  fmt::println("the same with no cluster, on all cores: {:.3f} s, and {:.3f} s of those cores", direct.wall,
               direct.driver);
}

void overheads(const treadle::Cluster& cluster) {
  std::optional<Pool> pool;
  const Cost start = time_of([&] { pool = cluster.workers(churn, {.count = 1, .backend = "cpu"}, 0); });
  fmt::println("starting a pool: {:.1f} s", start.wall);
  const auto measure = [&](const char* name, size_t count, const auto& once) {
    std::vector<Cost> costs(repeats);
    std::ranges::generate(costs, once);
    const Cost cost = median(costs);
    fmt::println("{}: {:.2f} us an item, and {:.2f} us of the driver's cores", name, cost.wall / count * 1e6,
                 cost.driver / count * 1e6);
  };
  constexpr size_t calls = 200;
  measure("4 bytes each way, one call at a time", calls, [&] {
    return time_of([&] {
      for (uint32_t i = 0; i < calls; ++i)
        if (pool->execute({i}).get() != Words{i}) throw treadle::Error("a result is wrong");
    });
  });
  const auto in_batches = [&](const char* name, size_t count, size_t words) {
    const std::vector<Words> items = numbered(count, words);
    measure(name, count, [&] { return time_batch(*pool, items, items); });
  };
  in_batches("4 bytes each way, in a batch", 200'000, 1);
  in_batches("1 KiB each way, in a batch", 20'000, 256);
  in_batches("1 MiB each way, in a batch", 20, 256 << 10);
}

}  // namespace

int main() try {
  std::optional<treadle::Cluster> cluster;
  // The third place is for the pool of one, which takes turns with the pool of two.
  const Cost start =
      time_of([&] { cluster = treadle::Cluster::local({{.cores = 2, .gpus = 0}, {.cores = 1, .gpus = 0}}); });
  fmt::println("starting two nodes: {:.1f} s", start.wall);
  scaling(*cluster);
  overheads(*cluster);
} catch (const std::exception& error) {
  fmt::println(stderr, "error: {}", error.what());
  return 1;
}
