#include "host.hpp"

#include <algorithm>
#include <array>
#include <barrier>
#include <bit>
#include <deque>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include <treadle/kernel/builtins.hpp>

namespace treadle {
namespace {

using builtin::Combine;

/// A word from each active lane.
using Words = std::array<std::optional<uint32_t>, 64>;

struct Subgroup {
  explicit Subgroup(uint32_t lanes) : meeting(lanes) {}
  std::barrier<> meeting;
  Words posted;
};

thread_local struct {
  test::HostLaunch launch;
  uint32_t group, local;
  std::barrier<>* meeting;
  Subgroup* subgroup;
} self;

uint32_t lane() { return self.local % self.launch.subgroup_width; }

Words exchange(uint32_t word) {
  Subgroup& subgroup = *self.subgroup;
  subgroup.posted[lane()] = word;
  subgroup.meeting.arrive_and_wait();
  const Words words = subgroup.posted;
  subgroup.meeting.arrive_and_wait();
  subgroup.posted[lane()].reset();
  return words;
}

uint32_t combined(Combine combine, uint32_t a, uint32_t b) {
  switch (combine) {
    case Combine::add: return a + b;
    case Combine::add_f32: return std::bit_cast<uint32_t>(std::bit_cast<float>(a) + std::bit_cast<float>(b));
    case Combine::max_unsigned: return std::max(a, b);
    default: throw std::logic_error("the host does not combine words that way");
  }
}

/// Combines the words of the first `lanes` lanes. Zero is neutral in each way that `combined` knows.
uint32_t fold(Combine combine, uint32_t word, uint32_t lanes) {
  const Words words = exchange(word);
  uint32_t result = 0;
  for (uint32_t i = 0; i < lanes; ++i) result = combined(combine, result, words[i].value_or(0));
  return result;
}

}  // namespace

void test::run_on_host(HostLaunch launch, const std::function<void()>& kernel) {
  for (uint32_t group = 0; group < launch.groups; ++group) {
    std::barrier<> meeting(launch.group_size);
    std::deque<Subgroup> subgroups;
    std::vector<std::jthread> threads;
    for (uint32_t local = 0; local < launch.group_size; ++local) {
      if (local % launch.subgroup_width == 0)
        subgroups.emplace_back(std::min(launch.subgroup_width, launch.group_size - local));
      threads.emplace_back([&, local, subgroup = &subgroups.back()] {
        self = {launch, group, local, &meeting, subgroup};
        kernel();
        subgroup->meeting.arrive_and_drop();
        meeting.arrive_and_drop();
      });
    }
  }
}

extern "C" {

uint32_t builtin::treadle_local_id(uint32_t axis) { return axis == 0 ? self.local : 0; }
uint32_t builtin::treadle_group_id(uint32_t axis) { return axis == 0 ? self.group : 0; }
uint32_t builtin::treadle_group_size(uint32_t axis) { return axis == 0 ? self.launch.group_size : 1; }
uint32_t builtin::treadle_thread_id(uint32_t axis) {
  return treadle_group_id(axis) * treadle_group_size(axis) + treadle_local_id(axis);
}
void builtin::treadle_barrier() { self.meeting->arrive_and_wait(); }

uint32_t builtin::treadle_subgroup_size() { return self.launch.subgroup_width; }
uint32_t builtin::treadle_subgroup_lane() { return lane(); }
uint32_t builtin::treadle_subgroup_id() { return self.local / self.launch.subgroup_width; }
uint32_t builtin::treadle_reduce(Combine combine, uint32_t word) {
  return fold(combine, word, treadle_subgroup_size());
}
uint32_t builtin::treadle_scan(Combine combine, uint32_t word) { return fold(combine, word, lane() + 1); }

uint32_t builtin::treadle_shuffle(uint32_t word, uint32_t lane) {
  const std::optional<uint32_t> source = exchange(word).at(lane);
  if (!source) throw std::logic_error("a shuffle read a lane that is not active");
  return *source;
}

uint64_t builtin::treadle_ballot(bool condition) {
  const Words words = exchange(condition);
  uint64_t mask = 0;
  for (size_t i = 0; i < words.size(); ++i) mask |= uint64_t{words[i].value_or(0)} << i;
  return mask;
}
}

}  // namespace treadle
