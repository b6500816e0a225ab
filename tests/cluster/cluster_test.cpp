// Starting, joining and leaving a cluster, and placing workers in it.
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "cluster/fixture.hpp"
#include "cluster/placement.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::ExitedWithCode;

// Death tests run first, each in a process that has joined nothing.
TEST(ClusterDeathTest, EndsWithAProgramThatIsKilled) {
  const auto be_killed = [] {
    const auto own = Cluster::local({{.cores = 1, .gpus = 0}});
    std::raise(is_alone() ? SIGTERM : SIGKILL);
  };
  EXPECT_EXIT(be_killed(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(eventually(is_alone));
}

TEST(ClusterDeathTest, EndsWithAProgramThatExitsDuringACall) {
  const auto leave = [] {
    const Probes pool = Cluster::local({{.cores = 1, .gpus = 0}}).workers(probe, {}, 0, "");
    pool.execute({0, Order::await});
    std::exit(7);
  };
  EXPECT_EXIT(leave(), ExitedWithCode(7), "");
  EXPECT_TRUE(eventually(is_alone));
}

TEST(ClusterDeathTest, SaysWhyItCannotBeJoined) {
  const auto join = [](const char* address) {
    try {
      Cluster::connect(address);
    } catch (const Error& error) {
      std::cerr << error.what();
      std::exit(3);
    }
  };
  EXPECT_EXIT(join("nowhere"), ExitedWithCode(3), "an address is HOST:PORT");
  EXPECT_EXIT(join("127.0.0.1:1"), ExitedWithCode(3), "cannot join the cluster at 127.0.0.1:1: .*refused");
}

TEST(Cluster, ListensOnLoopbackAloneWithNoDashboard) {
  shared_pool();
  const Scratch folder;
  const std::string listeners =
      folder.run("ss --listening --numeric --tcp --udp --no-header | awk '{print $5}'").output;
  EXPECT_THAT(listeners, HasSubstr(cluster().address().substr(cluster().address().find(':'))));
  std::istringstream lines(listeners);
  for (std::string line; std::getline(lines, line);) EXPECT_THAT(line, HasSubstr("127.0.0.1"));
  EXPECT_EQ(folder.run("grep -la 'dashboard[.]py' /proc/[0-9]*/cmdline").output, "");
  EXPECT_THAT([] { Cluster::local(); }, ThrowsMessage<InvalidState>(HasSubstr("one cluster, once")));
}

TEST(Cluster, PacksWorkersOnGpusByTheirMemory) {
  // Each of the head's GPUs has room for one. So has the other node's for five, but the smaller fill first.
  const Scratch folder;
  const std::string closed = folder.path() / "closed";
  Probes pool = cluster().workers(probe, {.count = 4, .memory = 750 * mebibyte}, 0, closed);
  const int head = shared_pool().execute({}).get().node;
  std::map<size_t, bool> on_head;
  for (std::string key = "k"; on_head.size() < pool.size(); key += 'k')
    on_head[pool.worker_of(key)] = pool.execute({}, {.key = key}).get().node == head;
  std::multiset<std::pair<bool, size_t>> places;
  for (const auto& [worker, is_on_head] : on_head) places.emplace(is_on_head, pool.workers()[worker].gpu.value());
  EXPECT_EQ(places, (decltype(places){{true, 0}, {true, 1}, {false, 0}, {false, 0}}));

  const auto waiting = pool.execute({0, Order::await});
  pool.close();
  EXPECT_THROW(waiting.wait(), Cancelled);
  EXPECT_TRUE(std::filesystem::exists(closed));
  EXPECT_THROW(pool.execute({}), InvalidState);
}

TEST(Cluster, SaysWhyWorkersCannotStart) {
  const auto start = [](const WorkerOptions& options, size_t resident = 0) {
    return [=] { cluster().workers(probe, options, resident, ""); };
  };
  EXPECT_THAT(start({.count = 0}), ThrowsMessage<Error>(HasSubstr("count must be more than zero")));
  EXPECT_THAT(start({.count = 7, .backend = "cpu"}), ThrowsMessage<Unsupported>(HasSubstr("found room for 6")));
  EXPECT_THAT(start({.count = 1, .backend = "cpu"}, size_t{1} << 60),
              ThrowsMessage<Error>(HasSubstr("a worker could not start: cpu could not allocate")));
  shared_pool();
  EXPECT_THAT(start({.backend = "cpu", .cores = 5, .start_timeout = Seconds(0.2)}),
              ThrowsMessage<TimedOut>(HasSubstr("others may hold its resources")));
}

TEST(Placement, FollowsMemoryAndFallsBackToCores) {
  using remote::Resources;
  using Workers = std::vector<Resources>;
  const Resources small{{"CPU", 4}, {"GPU", 2}, {"gpu_mib:1000", 1}, {"memory", 1e10}};
  const Resources large{{"CPU", 1}, {"GPU", 1}, {"gpu_mib:4000", 1}, {"memory", 1e10}};
  const Resources unsized{{"GPU", 1}}, plain{{"CPU", 8}, {"memory", 3000}};
  const auto place = [](const Workers& nodes, const WorkerOptions& options) {
    return remote::place_workers(nodes, options);
  };
  const auto of_large = [](double share) { return Resources{{"GPU", share}, {"gpu_mib:4000", 1e-4}}; };
  const Resources gpu{{"GPU", 1}}, core{{"CPU", 1}};

  EXPECT_EQ(place({small, large, plain}, {}), Workers(3, gpu));
  EXPECT_EQ(place({plain}, {}), Workers(8, core));
  EXPECT_EQ(place({large, plain}, {.count = 2}), (Workers{gpu, core}));
  EXPECT_EQ(place({small}, {.backend = "cpu", .cores = 2}), (Workers(2, {{"CPU", 2}})));
  EXPECT_EQ(place({plain}, {.memory = 1000}), (Workers(3, {{"CPU", 1}, {"memory", 1000}})));
  EXPECT_EQ(place({small, large}, {.memory = 2000 * mebibyte}), Workers{of_large(1)});
  EXPECT_EQ(place({small, large}, {.count = 2, .memory = 2000 * mebibyte}), Workers(2, of_large(0.5)));
  EXPECT_EQ(place({unsized}, {.count = 1, .memory = mebibyte}), Workers{gpu});
  EXPECT_EQ(place({small}, {.count = 1, .memory = 2000 * mebibyte})[0].count("CPU"), 1);
  EXPECT_THROW(place({large}, {.count = 2, .backend = "cuda", .memory = 2001 * mebibyte}), Unsupported);
}

TEST(Example, JoinsTheClusterAndGivesTheReferencesEmbeddings) {
  const auto expected = nlohmann::json::parse(std::ifstream(REFERENCE)).at("sentence-transformers/all-MiniLM-L6-v2");
  const Scratch folder;
  std::string texts = "\xEF\xBB\xBF";
  for (const auto& [text, vector] : expected.items()) texts += text + "\r\n";
  for (int word = 0; word < 600; ++word) texts += "long ";
  folder.write("my téxts", texts);
  const std::string command =
      "'" EMBED_FILE "' --device cpu --workers 2 --address " + cluster().address() + " 'my téxts' out";
  const Scratch::Result result = folder.run(command);
  const char* required = std::getenv("TREADLE_TEST_REQUIRE");
  if (result.errors.contains("cannot download") && !(required && std::string_view(required).contains("hub")))
    GTEST_SKIP() << result.errors;

  EXPECT_THAT(result, testing::FieldsAre(1, "",
                                         AllOf(HasSubstr("Embedding: 66%"), HasSubstr("line 3: the text needs"),
                                               HasSubstr("1 of 3 texts failed"))));
  std::istringstream lines(folder.read("out"));
  nlohmann::json line;
  for (const std::vector<float> vector : expected) {
    lines >> line;
    const std::vector<float> found = line;
    ASSERT_EQ(found.size(), vector.size());
    EXPECT_GT(std::inner_product(found.begin(), found.end(), vector.begin(), 0.0), 0.999);
  }
  lines >> line;
  EXPECT_TRUE(line.is_null());
  EXPECT_THAT(folder.run("RAY_AUTH_TOKEN=mistyped " + command).errors,
              AllOf(HasSubstr("cannot join"), HasSubstr("token")));
}

}  // namespace
}  // namespace treadle::test
