#include "backends/cuda/stream.hpp"

#include <treadle/error.hpp>

#include "runtime/lifetime.hpp"

namespace treadle::detail::cuda {

Stream::Stream(CUdevice device) : is_joined(false), device(device) {
  const Driver& cu = driver();
  check(cu.cuDevicePrimaryCtxRetain(&context, device), "opening the device");
  cleanup_.add([device] { driver().cuDevicePrimaryCtxRelease(device); });
  if (CUdevice first = 0; cu.cuDeviceGet(&first, 0) == CUDA_SUCCESS && first == device) Current::implicit = context;
  const Current current(context);
  check(cu.cuStreamCreate(&handle, CU_STREAM_NON_BLOCKING), "opening the device");
  own(cleanup_, context, cu.cuStreamDestroy, handle);
  handover_ = make_event(cleanup_, context, CU_EVENT_DISABLE_TIMING);
}

Stream::Stream(CUstream joined, std::shared_ptr<void> owner)
    : owner_(std::move(owner)), is_joined(true), handle(joined) {
  if (joined == CU_STREAM_PER_THREAD)
    throw ShapeError("join_cuda", "stream", "is the per-thread default stream, and any thread may use a device");
  const CUresult result = driver().cuStreamGetCtx(joined, &context);
  if (result == CUDA_ERROR_INVALID_CONTEXT)
    throw ShapeError("join_cuda", "stream", "is the default stream, and this thread has no current context");
  check(result, "joining a stream");
  const Current current(context);
  check(driver().cuCtxGetDevice(&device), "joining a stream");
  handover_ = make_event(cleanup_, context, CU_EVENT_DISABLE_TIMING);
}

void Stream::order(CUstream earlier, CUstream later) {
  // At exit, other libraries hand memory back after the driver has gone.
  if (!drivers_alive()) return;
  constexpr const char* doing = "ordering streams";
  const Driver& cu = driver();
  const Current current(context);
  const std::lock_guard lock(handover_mutex_);
  // An event is recorded in its own context, and can be waited for in any.
  CUcontext source = context;
  if (earlier != handle) check(cu.cuStreamGetCtx(earlier, &source), doing);
  Cleanup temporary;
  CUevent event = source == context ? handover_ : make_event(temporary, source, CU_EVENT_DISABLE_TIMING);
  check(cu.cuEventRecord(event, earlier), doing);
  check(cu.cuStreamWaitEvent(later, event, 0), doing);
}

void Stream::refuse_capture() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(handle, &status), "submitting commands");
  if (status != CU_STREAM_CAPTURE_STATUS_NONE)
    throw Unsupported("a submission", "a stream that runs its work", "no capture", "one that is being captured");
}

}  // namespace treadle::detail::cuda
