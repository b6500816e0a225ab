// CUDA's part of treadle/interop.hpp.
#include <fmt/format.h>

#include <treadle/error.hpp>
#include <treadle/interop.hpp>

#include "backends/cuda/stream.hpp"
#include "runtime/adopt.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/queue.hpp"

namespace treadle {
namespace {

detail::cuda::Stream& cuda_stream_of(const Device& device) {
  if (!device.features().has(Feature::cuda)) throw Unsupported("a stream", "a CUDA device", "cuda", device.info().id);
  return detail::cuda::stream_of(device.queue()->backend());
}

}  // namespace

// A kernel that touched any other address would end the context, for the rest of the program too.
void detail::check_cuda_reaches(const Device& device, uint64_t address, size_t bytes) {
  device.queue()->check_process();
  const cuda::Current current(cuda_context(device));
  for (const uint64_t end : {address, address + bytes - 1}) {
    CUdeviceptr seen = 0;
    const CUresult result = cuda::driver().cuPointerGetAttribute(&seen, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, end);
    if (result != CUDA_ERROR_INVALID_VALUE) cuda::check(result, "adopting memory");
    if (seen != end)
      throw ShapeError("adopt", end == address ? "address" : "bytes",
                       fmt::format("leads to {:#x}, which kernels on {} cannot reach", end, device.info().id));
  }
}

Device join_cuda(CudaStream stream, std::shared_ptr<void> owner) {
  detail::start_using_drivers();
  auto joined = std::make_unique<detail::cuda::Stream>(stream, std::move(owner));
  const DeviceInfo info = detail::cuda::describe(joined->device);
  if (!info.usable)
    throw Unsupported("join_cuda", "a device", "one that runs kernels", info.name + ": " + info.skipped);
  return detail::adopt_backend(info, detail::cuda::open(std::move(joined), info));
}

CudaStream cuda_stream(const Device& device) { return cuda_stream_of(device).handle; }

CudaContext cuda_context(const Device& device) { return cuda_stream_of(device).context; }

void order_after(const Device& device, CudaStream stream) { cuda_stream_of(device).order(stream, cuda_stream(device)); }

void order_before(const Device& device, CudaStream stream) {
  cuda_stream_of(device).order(cuda_stream(device), stream);
}

}  // namespace treadle
