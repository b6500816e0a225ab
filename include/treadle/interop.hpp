// Memory and streams that belong to another library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <treadle/device.hpp>

namespace treadle {

/// A buffer over memory that Treadle did not allocate: the host's for the CPU, or a CUDA device's own. `owner` is let
/// go, on any thread, once no buffer or work uses the memory. Throws `Unsupported` on other back ends.
AnyBuffer adopt(const Device& device, void* address, size_t bytes, std::shared_ptr<void> owner = {});

/// A `CUstream` or `cudaStream_t`, as a number.
using CudaStream = uintptr_t;

/// The stream that a CUDA device runs its commands in. Throws `Unsupported` on other back ends, as do the two below.
CudaStream cuda_stream(const Device& device);
/// Makes what is submitted to `device` from now on wait for what `stream` holds now. The host does not wait.
void order_after(const Device& device, CudaStream stream);
/// Makes what is put in `stream` from now on wait for what has been submitted to `device`.
void order_before(const Device& device, CudaStream stream);

}  // namespace treadle
