// The open devices, and what becomes of them when the process forks or exits.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <treadle/feature.hpp>

namespace treadle::detail {

class Queue;

/// The open device that `name` and `without` stand for, or null. One that is lost does not count.
std::shared_ptr<Queue> find_queue(std::string_view name, Features without);

/// Has `name` and `without` stand for `queue` while it is open. If another thread came first, returns that one's.
std::shared_ptr<Queue> share_queue(std::string_view name, Features without, std::shared_ptr<Queue> queue);

/// Every open device.
std::vector<std::shared_ptr<Queue>> open_queues();

/// Call before a GPU driver is first used. Throws `Error` if the process was forked from one that had used one.
void start_using_drivers();

/// Call after a driver may have set up more state of its own. At exit the runtime then finishes its work, and stops
/// calling drivers, before that state is torn down.
void outlast_driver_state();

/// Whether drivers may be given their handles back.
bool drivers_alive();

}  // namespace treadle::detail
