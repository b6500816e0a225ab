// The back ends that the runtime knows, and the choice among their devices.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/backend.hpp"

namespace treadle::detail {

// Each back end's devices, in its driver's order; the runtime fills in `id` and `backend`. They throw `Error` with the
// reason when they have none.
std::vector<Candidate> discover_cpu();
std::vector<Candidate> discover_cuda();
std::vector<Candidate> discover_vulkan();
std::vector<Candidate> discover_webgpu();
std::vector<Candidate> discover_opencl();

/// Has `Device::open(name)` open `candidate`, or with none no longer do so. Tests put a device that fails there, while
/// no other thread is opening one.
void stand_in(const std::string& name, std::optional<Candidate> candidate);

/// The names of the back ends that have drivers, the fastest first.
std::vector<std::string_view> gpu_backends();

/// The device that `Device::open(name)` would open. Throws `Unsupported` if there is none.
Candidate device_named(std::string_view name);

/// The best usable device, or null: by kind, then in the order given.
const Candidate* best_of(std::span<const Candidate> candidates);

}  // namespace treadle::detail
