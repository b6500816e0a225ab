#include "backends/webgpu/api.hpp"

#include <fmt/format.h>

#include <optional>
#include <string>
#include <utility>

#include <treadle/error.hpp>

#include "runtime/system.hpp"

namespace treadle::detail::webgpu {
namespace {

/// The layouts and enumerators of webgpu.h change from one major version to the next.
constexpr uint32_t major_version = 27;

struct Failure {
  WGPUErrorType type;
  std::string message;
};

/// wgpu reports an error during the call that causes it. A lost device is `WGPUErrorType_Unknown` here.
thread_local std::optional<Failure> failure;

void note(WGPUErrorType type, WGPUStringView message) {
  if (!failure) failure = {type, std::string(from_wgpu(message))};
}

Api load() {
  Api api{};
#define TREADLE_FIND(name) \
  api.name = reinterpret_cast<decltype(api.name)>(system::driver_symbol(system::Driver::webgpu, "wgpu" #name));
#define TREADLE_FIND_RELEASE(name) TREADLE_FIND(name##Release)
  TREADLE_WGPU_FUNCTIONS(TREADLE_FIND)
  TREADLE_WGPU_HANDLES(TREADLE_FIND_RELEASE)
#undef TREADLE_FIND_RELEASE
#undef TREADLE_FIND
  // Only its makers' own builds know their version. Older ones lack one of the functions above.
  if (const uint32_t major = api.GetVersion() >> 24; major != 0 && major != major_version)
    throw Error(fmt::format("wgpu-native is version {}, and Treadle needs {}", major, major_version));

  // OpenGL, which is not among these, would reach the same devices again.
  const WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                                  .backends = WGPUInstanceBackend_Primary};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  api.instance = api.CreateInstance(&descriptor);
  if (!api.instance) throw Error("wgpu-native could not start");
  return api;
}

}  // namespace

const Api& wgpu() {
  static const Api api = load();
  return api;
}

void catch_errors(WGPUDeviceDescriptor& device) {
  device.uncapturedErrorCallbackInfo.callback = [](const WGPUDevice*, WGPUErrorType type, WGPUStringView message, void*,
                                                   void*) { note(type, message); };
  device.deviceLostCallbackInfo.callback = [](const WGPUDevice*, WGPUDeviceLostReason reason, WGPUStringView message,
                                              void*, void*) {
    if (reason != WGPUDeviceLostReason_Destroyed) note(WGPUErrorType_Unknown, message);
  };
}

void check(std::string_view doing) {
  const std::optional<Failure> found = std::exchange(failure, std::nullopt);
  if (!found) return;
  if (found->type == WGPUErrorType_OutOfMemory) throw OutOfMemory(fmt::format("WebGPU, {},", doing), 0);
  const std::string message = fmt::format("WebGPU failed {}: {}", doing, found->message);
  if (found->type == WGPUErrorType_Unknown) throw DeviceLost(message);
  throw Error(message);
}

}  // namespace treadle::detail::webgpu
