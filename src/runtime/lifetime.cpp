#include "runtime/lifetime.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "runtime/decoded.hpp"
#include "runtime/queue.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace {

struct Entry {
  std::string name;
  Features without;
  std::weak_ptr<Queue> queue;
};

struct Registry {
  std::mutex mutex;
  std::vector<Entry> entries;
  /// The queues that are held still during a fork.
  std::vector<std::shared_ptr<Queue>> frozen;

  std::shared_ptr<Queue> find(std::string_view name, Features without) const {
    for (const Entry& entry : entries)
      if (entry.name == name && entry.without == without)
        if (auto queue = entry.queue.lock(); queue && !queue->backend().is_lost) return queue;
    return nullptr;
  }

  std::vector<std::shared_ptr<Queue>> open_queues() const {
    std::vector<std::shared_ptr<Queue>> queues;
    for (const Entry& entry : entries)
      if (auto queue = entry.queue.lock(); queue && std::ranges::count(queues, queue) == 0) queues.push_back(queue);
    return queues;
  }
};

std::atomic<bool> drivers_used = false, drivers_inherited = false, exiting = false;

Registry& registry();

void before_fork() {
  registry().mutex.lock();
  registry().frozen = registry().open_queues();
  for (const auto& queue : registry().frozen) queue->freeze();
  Cell::mutex.lock();
}

void after_fork() {
  Cell::mutex.unlock();
  for (const auto& queue : registry().frozen) queue->thaw();
  registry().frozen.clear();
  registry().mutex.unlock();
}

void in_child() {
  drivers_inherited = drivers_used.load();
  std::erase_if(registry().entries, [](const Entry& entry) {
    auto queue = entry.queue.lock();
    return !queue || !queue->traits.is_host;
  });
  after_fork();
}

/// Never destroyed, so that the destructors of other statics may still open devices.
Registry& registry() {
  static Registry* const instance = (system::on_fork(before_fork, after_fork, in_child), new Registry);
  return *instance;
}

void at_exit() {
  if (!drivers_alive()) return;
  for (const auto& queue : open_queues()) {
    try {
      if (!queue->traits.is_host) queue->drain();
    } catch (const Error& error) {
      log_message(LogLevel::warning, error.what());
    }
  }
  exiting = true;
}

}  // namespace

std::shared_ptr<Queue> find_queue(std::string_view name, Features without) {
  std::lock_guard lock(registry().mutex);
  return registry().find(name, without);
}

std::shared_ptr<Queue> share_queue(std::string_view name, Features without, std::shared_ptr<Queue> queue) {
  std::lock_guard lock(registry().mutex);
  if (auto first = registry().find(name, without)) return first;
  std::erase_if(registry().entries, [](const Entry& entry) { return entry.queue.expired(); });
  registry().entries.push_back({std::string(name), without, queue});
  return queue;
}

std::vector<std::shared_ptr<Queue>> open_queues() {
  std::lock_guard lock(registry().mutex);
  return registry().open_queues();
}

void start_using_drivers() {
  registry();
  if (drivers_inherited) throw Error("this process was forked from one that had started a GPU driver");
  drivers_used = true;
}

void outlast_driver_state() { system::on_process_exit(at_exit); }

bool drivers_alive() { return !drivers_inherited && !exiting; }

Cleanup::~Cleanup() {
  if (drivers_alive()) std::for_each(steps_.rbegin(), steps_.rend(), [](const auto& step) { step(); });
}

}  // namespace treadle::detail
