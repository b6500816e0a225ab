#include "orchestrate/fleet.hpp"

#include <algorithm>
#include <atomic>

#include <treadle/error.hpp>

#include "runtime/lifetime.hpp"

namespace treadle::detail {
namespace {

/// How long a device that was full is left alone: other programs, and this one, may give memory back.
constexpr std::chrono::seconds full_time{10};

}  // namespace

std::shared_ptr<Queue> Candidacy::open(std::vector<std::string>& others) const {
  if (role != Role::scout) return Device::open(name).queue();
  std::vector<DeviceInfo> found = Device::list(name);
  const std::string skipped = found.front().skipped;
  std::erase_if(found, [](const DeviceInfo& info) { return !info.skipped.empty(); });
  if (found.empty()) throw Unsupported("choosing " + name, "a device", "a GPU", skipped);
  std::ranges::stable_sort(found, {}, &DeviceInfo::kind);
  for (const DeviceInfo& other : std::span(found).subspan(1)) others.push_back(other.id);
  return Device::open(found.front().id).queue();
}

bool Candidacy::is_started() const { return queue || find_queue(name, {}) || find_queue(name + ":0", {}); }

bool Candidacy::may_run(const Decoded& kernel) const {
  return role != Role::scout ||
         std::ranges::any_of(kernel.images, [&](const bundle::Image& image) { return name_of(image.backend) == name; });
}

Candidacy::Lane& Candidacy::free_lane() { return *std::ranges::min_element(lanes, {}, &Lane::users); }

void Candidacy::set_full(const std::exception& error, double bytes) {
  full = Failure::of(error);
  full_bytes = bytes;
  full_until = std::chrono::steady_clock::now() + full_time;
}

DeviceUse Candidacy::usage() const {
  DeviceUse total = use;
  if (!queue) return total;
  total.device = queue->info.id;
  total.driver_allocations += queue->memory().driver_allocations;
  for (const Lane& lane : lanes)
    if (lane.queue && lane.queue != queue) total.driver_allocations += lane.queue->memory().driver_allocations;
  return total;
}

std::vector<std::shared_ptr<Queue>> Candidacy::take_queues() {
  std::vector<std::shared_ptr<Queue>> queues;
  queues.reserve(lanes.size() + 1);
  use = usage();
  for (Lane& lane : lanes) queues.push_back(std::move(lane.queue));
  queues.push_back(std::move(queue));
  return queues;
}

void Candidacy::find_again() {
  if (queue || use.device.empty()) return;
  queue = find_queue(use.device, {});
  if (queue) failure = {};
}

std::shared_ptr<Queue> open_lane(const std::shared_ptr<Queue>& queue) {
  queue->check_process();
  auto backend = queue->backend().open_sibling(queue->info);
  if (!backend) return queue;
  // Under a name that nobody opens, so that it too is finished at exit and held still during a fork.
  static std::atomic<size_t> count = 0;
  return share_queue("lane " + std::to_string(++count), {}, std::make_shared<Queue>(queue->info, std::move(backend)));
}

}  // namespace treadle::detail
