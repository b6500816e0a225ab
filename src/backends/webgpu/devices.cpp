#include "backends/webgpu/devices.hpp"

#include "backends/webgpu/context.hpp"
#include "runtime/discovery.hpp"
#include "runtime/pool.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace webgpu {

uint32_t usual_subgroup_width(const WGPUAdapterInfo& about) {
  constexpr uint32_t amd = 0x1002, apple = 0x106b, nvidia = 0x10de, arm = 0x13b5, intel = 0x8086;
  if (about.adapterType == WGPUAdapterType_CPU) return 8;
  switch (about.vendorID) {
    case amd: return 64;
    case apple:
    case nvidia: return 32;
    case arm:
    case intel: return 16;
    default: return about.backendType == WGPUBackendType_Metal ? 32 : 1;
  }
}

namespace {

/// Keeps to what the standard promises of every device, which is what a page gets unless it asks for more.
void keep_to_defaults(WGPULimits& limits) {
  limits.maxStorageBuffersPerShaderStage = 8;
  limits.maxStorageBufferBindingSize = 128 << 20;
  limits.minStorageBufferOffsetAlignment = limits.minUniformBufferOffsetAlignment = 256;
  limits.maxComputeWorkgroupStorageSize = 16 << 10;
  limits.maxComputeInvocationsPerWorkgroup = limits.maxComputeWorkgroupSizeX = limits.maxComputeWorkgroupSizeY = 256;
  limits.maxComputeWorkgroupSizeZ = 64;
}

// WebGPU tells neither the size of the memory, nor the number of multiprocessors, nor the width of a subgroup.
DeviceInfo describe(const Adapter& adapter) {
  WGPUAdapterInfo about{.adapterType = WGPUAdapterType_Unknown};
  wgpu().AdapterGetInfo(adapter.handle.get(), &about);
  DeviceInfo info{.name = std::string(from_wgpu(about.device)),
                  .kind = about.adapterType == WGPUAdapterType_DiscreteGPU ? DeviceKind::discrete
                          : about.adapterType == WGPUAdapterType_CPU       ? DeviceKind::software
                                                                           : DeviceKind::integrated,
                  .memory_bytes = system::memory_bytes(),
                  .features = {Feature::webgpu}};
  const uint32_t width = adapter.has(WGPUNativeFeature_Subgroup) ? usual_subgroup_width(about) : 1;
  wgpu().AdapterInfoFreeMembers(about);

  if (width > 1) info.features.add(Feature::subgroups);
  const bool software = info.kind == DeviceKind::software;
  const WGPULimits& limits = adapter.limits;
  const uint32_t groups = limits.maxComputeWorkgroupsPerDimension;
  info.limits = {
      .compute_units = software                            ? system::core_count()
                       : info.kind == DeviceKind::discrete ? 32U
                                                           : 8U,
      .subgroup_width = width,
      .shared_bytes = limits.maxComputeWorkgroupStorageSize,
      .group_threads = limits.maxComputeInvocationsPerWorkgroup,
      .group_size = {limits.maxComputeWorkgroupSizeX, limits.maxComputeWorkgroupSizeY, limits.maxComputeWorkgroupSizeZ},
      .group_count = {groups, groups, groups},
      // A buffer is bound whole, and reached by 32-bit offsets.
      .buffer_bytes = largest_class_within(
          std::min({limits.maxBufferSize, limits.maxStorageBufferBindingSize, uint64_t{UINT32_MAX}}))};
  return info;
}

}  // namespace
}  // namespace webgpu

std::vector<Candidate> discover_webgpu() {
  using namespace webgpu;
  std::vector<WGPUAdapter> handles(wgpu().InstanceEnumerateAdapters(wgpu().instance, nullptr, nullptr));
  if (!handles.empty()) wgpu().InstanceEnumerateAdapters(wgpu().instance, nullptr, handles.data());
  std::vector<Candidate> found;
  for (WGPUAdapter handle : handles) {
    auto adapter = std::make_shared<Adapter>();
    adapter->handle.reset(handle);
    wgpu().AdapterGetLimits(handle, &adapter->limits);
    if (system::environment("TREADLE_WEBGPU_DEFAULT_LIMITS") == "1") keep_to_defaults(adapter->limits);
    found.push_back({describe(*adapter), [adapter](DeviceInfo& info) {
                       if (!info.features.has(Feature::subgroups)) info.limits.subgroup_width = 1;
                       return open(*adapter, info.features);
                     }});
  }
  return found;
}

}  // namespace treadle::detail
