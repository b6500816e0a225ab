// The back ends that the runtime knows, and the choice among their devices.
#pragma once

#include <span>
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

/// The names of the back ends that have drivers, the fastest first.
std::vector<std::string_view> gpu_backends();

/// The best usable device, or null: by kind, then in the order given.
const Candidate* best_of(std::span<const Candidate> candidates);

}  // namespace treadle::detail
