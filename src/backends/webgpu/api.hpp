// wgpu-native, opened when first needed.
#pragma once

#include <wgpu.h>

#include <memory>
#include <string_view>
#include <type_traits>

#include "runtime/lifetime.hpp"

// clang-format off
#define TREADLE_WGPU_HANDLES(X)                                                                                    \
  X(Adapter) X(BindGroup) X(BindGroupLayout) X(Buffer) X(CommandBuffer) X(CommandEncoder) X(ComputePassEncoder)    \
  X(ComputePipeline) X(Device) X(PipelineLayout) X(QuerySet) X(Queue) X(ShaderModule)

#define TREADLE_WGPU_FUNCTIONS(X)                                                                                  \
  X(GetVersion) X(CreateInstance) X(InstanceEnumerateAdapters)                                                     \
  X(AdapterGetInfo) X(AdapterInfoFreeMembers) X(AdapterGetLimits) X(AdapterHasFeature) X(AdapterRequestDevice)     \
  X(DeviceGetQueue) X(DevicePoll) X(DeviceCreateBuffer) X(DeviceCreateShaderModule) X(DeviceCreateBindGroupLayout) \
  X(DeviceCreatePipelineLayout) X(DeviceCreateComputePipeline) X(DeviceCreateBindGroup) X(DeviceCreateQuerySet)    \
  X(DeviceCreateCommandEncoder) X(BufferMapAsync) X(BufferGetConstMappedRange) X(BufferUnmap)                      \
  X(CommandEncoderBeginComputePass) X(CommandEncoderClearBuffer) X(CommandEncoderCopyBufferToBuffer)               \
  X(CommandEncoderResolveQuerySet) X(CommandEncoderFinish) X(ComputePassEncoderSetPipeline)                        \
  X(ComputePassEncoderSetBindGroup) X(ComputePassEncoderDispatchWorkgroups)                                        \
  X(ComputePassEncoderDispatchWorkgroupsIndirect) X(ComputePassEncoderEnd)                                         \
  X(QueueWriteBuffer) X(QueueSubmitForIndex) X(QueueOnSubmittedWorkDone) X(QueueGetTimestampPeriod)
// clang-format on

namespace treadle::detail::webgpu {

/// The library's entry points, without their prefix, and the process's one instance.
struct Api {
#define TREADLE_MEMBER(name) decltype(&wgpu##name) name;  // NOLINT(bugprone-macro-parentheses): a declarator
#define TREADLE_RELEASE_MEMBER(name) TREADLE_MEMBER(name##Release)
  TREADLE_WGPU_FUNCTIONS(TREADLE_MEMBER)
  TREADLE_WGPU_HANDLES(TREADLE_RELEASE_MEMBER)
#undef TREADLE_RELEASE_MEMBER
#undef TREADLE_MEMBER
  WGPUInstance instance;
};

/// Throws `Error` with the reason if there is no library that fits the headers.
const Api& wgpu();

/// Gives a handle back, unless the driver is gone.
struct Release {
#define TREADLE_RELEASE(name)                          \
  void operator()(WGPU##name handle) const {           \
    if (drivers_alive()) wgpu().name##Release(handle); \
  }
  TREADLE_WGPU_HANDLES(TREADLE_RELEASE)
#undef TREADLE_RELEASE
};

/// Owns a `WGPUBuffer` or the like. wgpu keeps alive what unfinished work uses.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline WGPUStringView to_wgpu(std::string_view text) { return {text.data(), text.size()}; }

inline std::string_view from_wgpu(WGPUStringView text) {
  return !text.data ? "" : text.length == WGPU_STRLEN ? text.data : std::string_view(text.data, text.length);
}

/// Has a device keep its errors for `check`.
void catch_errors(WGPUDeviceDescriptor& device);

/// Throws the first error that this thread's calls have caused since it last asked, if any.
void check(std::string_view doing);

}  // namespace treadle::detail::webgpu
