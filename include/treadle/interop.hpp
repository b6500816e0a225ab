// Pointers and CUDA streams shared with the rest of a program. For Vulkan, see vulkan_interop.hpp.
#pragma once

#include <cstddef>
#include <memory>

#include <treadle/device.hpp>

struct CUctx_st;
struct CUstream_st;

namespace treadle {

/// A buffer over memory that Treadle did not allocate: the host's for the CPU, or what a CUDA device's kernels can
/// reach. `owner` is let go, on any thread, once no buffer or work uses the memory. Throws `Unsupported` on other back
/// ends.
AnyBuffer adopt(const Device& device, void* address, size_t bytes, std::shared_ptr<void> owner = {});

/// Where a buffer of the CPU or of a CUDA device lies, for as long as it lives; null if it is empty.
void* pointer_to(const AnyBuffer& buffer);
template <class T>
T* pointer_to(const Buffer<T>& buffer) {
  return static_cast<T*>(pointer_to(static_cast<const AnyBuffer&>(buffer)));
}

/// The same type as `CUstream` and `cudaStream_t`.
using CudaStream = CUstream_st*;
/// The same type as `CUcontext`.
using CudaContext = CUctx_st*;

/// A device that runs its commands in the program's `stream`, and in that one's context. `owner` is let go once Treadle
/// has destroyed all that it made there.
Device join_cuda(CudaStream stream, std::shared_ptr<void> owner = {});

/// The stream that a CUDA device runs its commands in. Throws `Unsupported` on other back ends, as does all below.
CudaStream cuda_stream(const Device& device);
/// That stream's context.
CudaContext cuda_context(const Device& device);
/// Makes what is submitted to `device` from now on wait for what `stream` holds now. The host does not wait.
void order_after(const Device& device, CudaStream stream);
/// Makes what is put in `stream` from now on wait for what has been submitted to `device`.
void order_before(const Device& device, CudaStream stream);

}  // namespace treadle
