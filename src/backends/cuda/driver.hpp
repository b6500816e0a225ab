// The CUDA driver, opened when first needed.
#pragma once

#include <cuda.h>

#include <atomic>

#include "runtime/backend.hpp"

// cuda.h renames some of these to their newest versions. The driver is asked for each by its plain name and a version.
// clang-format off
#define TREADLE_CUDA_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
  X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
  X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) \
  X(cuMemHostGetDevicePointer) X(cuMemcpyAsync) X(cuMemsetD32Async) X(cuModuleLoadDataEx) X(cuModuleUnload) \
  X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernelEx) X(cuStreamCreate) \
  X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) \
  X(cuEventSynchronize) X(cuEventElapsedTime) X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddKernelNode) \
  X(cuGraphAddMemcpyNode) X(cuGraphAddMemsetNode) X(cuGraphAddEventRecordNode) X(cuGraphInstantiateWithFlags) \
  X(cuGraphExecDestroy) X(cuGraphExecKernelNodeSetParams) X(cuGraphLaunch) X(cuTensorMapEncodeTiled) \
  X(cuTensorMapEncodeIm2col) X(cuCtxGetDevice) X(cuStreamGetCtx) X(cuStreamIsCapturing) X(cuPointerGetAttribute)

// clang-format on

namespace treadle::detail::cuda {

/// The driver's entry points.
struct Driver {
#define TREADLE_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses): a declarator
  TREADLE_CUDA_FUNCTIONS(TREADLE_MEMBER)
#undef TREADLE_MEMBER
  /// The form whose edges let kernels overlap; null before CUDA 12.3.
  decltype(&::cuGraphAddDependencies) add_edges = nullptr;
  /// As `cuDriverGetVersion` gives it.
  int version = 0;
};

/// The started driver. Throws `Error` with the reason if there is none.
const Driver& driver();

/// Throws the error that `result` stands for.
[[noreturn]] void fail(CUresult result, const char* doing);

inline void check(CUresult result, const char* doing) {
  if (result != CUDA_SUCCESS) fail(result, doing);
}

/// Makes a context current for a scope.
class Current {
 public:
  explicit Current(CUcontext context) {
    driver().cuCtxGetCurrent(&previous_);
    restores_ = previous_ != context && (previous_ || context != implicit);
    if (previous_ != context) driver().cuCtxSetCurrent(context);
  }
  Current(const Current&) = delete;
  ~Current() {
    if (restores_) driver().cuCtxSetCurrent(previous_);
  }

  /// The first device's primary context, which CUDA's runtime gives a thread that has none. Such a thread keeps it, so
  /// that its next call finds nothing to do; any other would move the thread's own work to another device.
  static inline std::atomic<CUcontext> implicit = nullptr;

 private:
  CUcontext previous_ = nullptr;
  bool restores_;
};

/// Has `cleanup` call `destroy(handle)` in `context`.
template <class Handle>
void own(Cleanup& cleanup, CUcontext context, CUresult (*destroy)(Handle), Handle handle) {
  cleanup.add([=] {
    Current current(context);
    destroy(handle);
  });
}

/// An event in `context`, which `cleanup` owns.
CUevent make_event(Cleanup& cleanup, CUcontext context, unsigned flags);

/// What a device is, and why it cannot be used if that is so.
DeviceInfo describe(CUdevice device);

}  // namespace treadle::detail::cuda
