// The runtime's decisions, tested with no device.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <ranges>

#include "runtime/discovery.hpp"
#include "runtime/ordering.hpp"
#include "runtime/pool.hpp"

namespace treadle::detail {
namespace {

using testing::ElementsAre;

/// Commands that each make the accesses given.
struct Plan {
  explicit Plan(const std::vector<std::vector<Access>>& accesses, DeviceKind kind = DeviceKind::integrated) {
    for (const auto& command : accesses) {
      for (const Access& access : command) uses.push_back({access, static_cast<uint32_t>(commands.size())});
      commands.push_back({Fill{}});
    }
    edges = place_barriers(commands, uses, kind);
  }
  std::vector<size_t> where(bool Command::* flag) const {
    std::vector<size_t> indices;
    for (size_t i = 0; i < commands.size(); ++i)
      if (commands[i].*flag) indices.push_back(i);
    return indices;
  }
  std::vector<uint32_t> stages() const { return {std::from_range, commands | std::views::transform(&Command::stage)}; }
  std::vector<Command> commands;
  std::vector<Use> uses;
  Edges edges;
};

Access reading(uint64_t begin, uint64_t end) { return {begin, end, true, false}; }
Access writing(uint64_t begin, uint64_t end) { return {begin, end, false, true}; }

TEST(Barriers, PartOnlyCommandsThatShareAWrittenByte) {
  Plan plan({{reading(0, 8), writing(8, 16)},
             {reading(0, 8), writing(16, 24)},
             {reading(15, 16)},
             {writing(0, 15)},
             {writing(15, 16)},
             {writing(15, 17)}});
  EXPECT_THAT(plan.where(&Command::barrier), ElementsAre(2, 4, 5));
}

TEST(Barriers, AreSharedByIndependentChains) {
  const auto chains = [](uint64_t bytes) {
    return Plan({{writing(0, bytes)}, {reading(0, 1)}, {writing(bytes, bytes + 1)}, {reading(bytes, bytes + 1)}},
                DeviceKind::discrete);
  };
  EXPECT_THAT(chains(8).stages(), ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(chains(8).where(&Command::barrier), ElementsAre(1));
  // The second chain would part the first one's two commands, and push what passes between them out of the cache.
  EXPECT_THAT(chains(512 << 20).stages(), ElementsAre(0, 1, 1, 2));
}

TEST(Barriers, LetNoCommandPassATimestampOrLeaveItsBatch) {
  Plan plan({{writing(0, 1)}, {reading(0, 1)}, {}, {writing(1, 2)}});
  EXPECT_THAT(plan.stages(), ElementsAre(0, 1, 0, 0));
  plan.commands[2].action = Stamp{};
  place_barriers(plan.commands, plan.uses, DeviceKind::integrated);
  EXPECT_THAT(plan.stages(), ElementsAre(0, 1, 2, 2));
  Plan cut({{writing(0, 1)}, {reading(0, 64 << 20)}, {}});
  EXPECT_THAT(cut.where(&Command::cut), ElementsAre(2));
  EXPECT_THAT(cut.stages(), ElementsAre(0, 1, 1));
}

// The model is a mark on each byte. A command's stage must be the first after all in which it finds a hazard.
TEST(Barriers, CoverEveryHazardWithinAndBetweenSubmissions) {
  struct Marks {
    uint64_t read = 0, written = 0;
    void add(const Access& access) {
      uint64_t bytes = (uint64_t{1} << access.end) - (uint64_t{1} << access.begin);
      read |= access.reads ? bytes : 0, written |= access.writes ? bytes : 0;
    }
    bool conflict(const Marks& later) const {
      return (written & (later.read | later.written)) | (read & later.written);
    }
  };
  std::mt19937 random(1);
  Hazards queue;
  Marks in_flight;
  int overlapping_submissions = 0;
  for (int round = 0; round < 5000; ++round) {
    std::vector<std::vector<Access>> accesses(random() % 6);
    for (auto& command : accesses)
      for (int left = random() % 4; left > 0; --left) {
        uint64_t begin = random() % 56;
        command.push_back({begin, begin + 1 + random() % 6, random() % 3 != 0, random() % 3 == 0});
      }
    Plan plan(accesses);
    queue.admit(plan.edges) ? void(in_flight = {}) : void(++overlapping_submissions);
    std::vector<Marks> stages(1);
    for (size_t i = 0; i < accesses.size(); ++i) {
      Marks own;
      for (const Access& access : accesses[i]) own.add(access);
      size_t stage = stages.size();
      while (stage > 0 && !stages[stage - 1].conflict(own)) --stage;
      ASSERT_EQ(plan.commands[i].stage, stage) << "round " << round;
      ASSERT_EQ(plan.commands[i].barrier, stage == stages.size()) << "round " << round;
      if (plan.commands[i].barrier) stages.emplace_back();
      for (const Access& access : accesses[i]) stages[stage].add(access);
    }
    ASSERT_FALSE(in_flight.conflict(stages.front())) << "round " << round;
    if (stages.size() > 1) in_flight = {};
    in_flight.read |= stages.back().read, in_flight.written |= stages.back().written;
  }
  EXPECT_GT(overlapping_submissions, 1000);
}

TEST(Batches, EndAfterMuchWorkOrManyCommands) {
  std::vector<std::vector<Access>> products(2000, {reading(0, 64 << 20), writing(64 << 20, 96 << 20)});
  EXPECT_EQ(Plan(products).where(&Command::cut).size(), 1999U);
  EXPECT_EQ(Plan(products, DeviceKind::discrete).where(&Command::cut).size(), 1999U / 11);
  EXPECT_THAT(Plan(std::vector<std::vector<Access>>(2500, {writing(0, 4)})).where(&Command::cut),
              ElementsAre(1024, 2048));
}

/// A back end with `capacity` bytes of pretended memory, and nothing else.
struct Scarce : Backend {
  struct Taken : Memory {
    Taken(size_t& left, size_t bytes) : left(left -= bytes), bytes(bytes) {}
    ~Taken() override { left += bytes; }
    size_t &left, bytes;
  };
  explicit Scarce(size_t capacity) : Backend({}), left(capacity) {}
  std::unique_ptr<Memory> allocate(size_t bytes, Placement) override {
    return bytes <= left ? std::make_unique<Taken>(left, bytes) : nullptr;
  }
  std::unique_ptr<Program> load(const KernelInfo&, const bundle::Image&, uint32_t) override { return nullptr; }
  void submit(const Submission&) override {}
  std::shared_ptr<Fence> fence() override { return nullptr; }
  double seconds_between(const Script&, uint32_t, uint32_t) override { return 0; }
  size_t left;
  std::mutex mutex;
};

constexpr size_t mib = 1 << 20;

TEST(Pools, NeverHandOutAByteTwice) {
  Scarce backend(SIZE_MAX);
  Pool pool(backend, Placement::device, 4 * mib, backend.mutex);
  std::mt19937 random(3);
  std::vector<std::shared_ptr<Allocation>> live(40);
  for (int round = 0; round < 3000; ++round) {
    size_t bytes = 1 + random() % (size_t{1} << random() % 22);
    auto block = pool.allocate(bytes);
    const Range& range = block->range;
    ASSERT_GE(range.bytes, bytes);
    ASSERT_LE(range.bytes, bytes + std::max(bytes / 8, memory_alignment));
    ASSERT_EQ(range.offset % memory_alignment, 0U);
    ASSERT_LE(range.offset + range.bytes, static_cast<const Scarce::Taken*>(range.memory)->bytes);
    for (const auto& other : live)
      ASSERT_FALSE(other && other->range.memory == range.memory && other->range.offset == range.offset);
    live[random() % live.size()] = block;
  }
  live.clear();
  EXPECT_LE(pool.use().reserved, 4 * mib);
  pool.trim();
  EXPECT_EQ(backend.left, SIZE_MAX);
}

TEST(Pools, GiveUpIdleMemoryBeforeFailing) {
  Scarce backend(100 * mib);
  Pool pool(backend, Placement::device, SIZE_MAX, backend.mutex);
  ASSERT_TRUE(pool.allocate(64 * mib));
  EXPECT_TRUE(pool.reuse(63 * mib));
  auto held = pool.allocate(80 * mib);
  EXPECT_TRUE(held);
  EXPECT_FALSE(pool.allocate(30 * mib));
  EXPECT_TRUE(pool.allocate(20 * mib));
}

TEST(DefaultDevice, IsTheFirstOfTheBestKindThatIsUsable) {
  std::vector<Candidate> found{{{.id = "software", .kind = DeviceKind::software}},
                               {{.id = "cpu", .kind = DeviceKind::cpu}},
                               {{.id = "too old", .usable = false}}};
  EXPECT_EQ(best_of(found)->info.id, "cpu");
  found.insert(found.end(),
               {{{.id = "built in", .kind = DeviceKind::integrated}}, {{.id = "card"}}, {{.id = "second card"}}});
  EXPECT_EQ(best_of(found)->info.id, "card");
}

}  // namespace
}  // namespace treadle::detail
