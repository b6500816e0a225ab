// Runs a kernel that the host compiler built, with a thread of the operating system for each of its threads.
#pragma once

#include <cstdint>
#include <functional>

namespace treadle::test {

/// A launch along one axis.
struct HostLaunch {
  uint32_t groups, group_size, subgroup_width = 1;
};

/// Calls `kernel` in every thread, one group at a time. A subgroup operation waits for every lane that has not
/// returned.
void run_on_host(HostLaunch launch, const std::function<void()>& kernel);

}  // namespace treadle::test
