#include "cluster/fixture.hpp"

#include <iostream>

namespace treadle::test {
namespace {

std::optional<Cluster> started;
std::optional<Probes> shared;

struct LeavesNothing : testing::Environment {
  void TearDown() override {
    close_shared_pool();
    started.reset();
    EXPECT_TRUE(eventually(is_alone)) << "processes outlived the cluster";
  }
};

}  // namespace

const Cluster& cluster() {
  if (started) return *started;
  // The example needs the token to join. Ray would take 15 s to be sure of a node that refuses connections.
  setenv("RAY_AUTH_TOKEN", "for these tests", 1);
  setenv("RAY_health_check_period_ms", "400", 1);
  return started.emplace(Cluster::local({{5, 2, 1024 * mebibyte}, {1, 1, 4096 * mebibyte}}));
}

const Probes& shared_pool() {
  const WorkerOptions options{.count = 2, .backend = "cpu", .cores = 2, .memory = 64 * mebibyte, .attempts = 2};
  if (!shared) shared = cluster().workers(probe, options, mebibyte, "");
  // An earlier test may have left a worker dead.
  for (int key = 0; key < 8; ++key) shared->execute({}, {.key = std::to_string(key)}).wait();
  return *shared;
}

void close_shared_pool() { shared.reset(); }

std::vector<Order> orders(size_t count, Order::Act act) {
  std::vector<Order> all;
  while (all.size() < count) all.push_back({static_cast<int64_t>(all.size()), act});
  return all;
}

bool eventually(const std::function<bool()>& holds) {
  using namespace std::chrono;
  for (const auto end = steady_clock::now() + 3min; steady_clock::now() < end; std::this_thread::sleep_for(10ms))
    if (holds()) return true;
  return false;
}

bool is_alone() {
  return std::ranges::none_of(std::filesystem::directory_iterator("/proc"), [](const auto& entry) {
    const std::string name = entry.path().filename();
    return std::isdigit(name[0]) && name != "1" && name != std::to_string(getpid());
  });
}

}  // namespace treadle::test

int main(int argc, char** argv) {
  // What scripts/isolated.sh calls the machine.
  if (char name[32] = {}; gethostname(name, sizeof name) != 0 || std::string_view(name) != "192.0.2.1") {
    std::cerr << "These tests start Ray, so they run only through scripts/isolated.sh\n";
    return 1;
  }
  testing::InitGoogleMock(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::AddGlobalTestEnvironment(new treadle::test::LeavesNothing);
  return RUN_ALL_TESTS();
}
