// Memory and devices that the user made.
#pragma once

#include <memory>

#include <treadle/device.hpp>

#include "runtime/backend.hpp"

namespace treadle::detail {

/// A buffer over `bytes` of `memory` from `offset`, which keeps `owner`.
AnyBuffer adopt_memory(const Device& device, std::unique_ptr<Memory> memory, size_t offset, size_t bytes,
                       std::shared_ptr<void> owner);

/// Opens a device on a back end that runs on the user's handles. `info` names the back end, and gets an id of its own.
Device adopt_backend(DeviceInfo info, std::unique_ptr<Backend> backend);

/// Throws `ShapeError` unless a CUDA device's kernels can reach both ends of a range. The CUDA back end defines it.
void check_cuda_reaches(const Device& device, uint64_t address, size_t bytes);

}  // namespace treadle::detail
