// What a device is, and what it can do.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <treadle/feature.hpp>

namespace treadle {

/// What a device is made of, in the order that the default is chosen. `software` is a GPU driver that runs on the CPU.
enum class DeviceKind { discrete, integrated, cpu, software };

/// The kind's name, as spelled in `DeviceKind`.
constexpr std::string_view name_of(DeviceKind kind) {
  constexpr std::string_view names[] = {"discrete", "integrated", "cpu", "software"};
  return names[static_cast<int>(kind)];
}

/// The sizes that a device works in.
struct Limits {
  /// Cores or multiprocessors; an estimate where a Vulkan driver does not say.
  uint32_t compute_units = 1;
  uint32_t subgroup_width = 1;
  /// The most workgroup memory that a kernel may use, fixed and dynamic together.
  uint32_t shared_bytes = 0;
  /// The most threads in a workgroup, in all and along each axis.
  uint32_t group_threads = 0;
  std::array<uint32_t, 3> group_size{};
  /// The most workgroups that the hardware takes at once. Larger launches go in parts, unless they are indirect.
  std::array<uint32_t, 3> group_count{};
  /// The largest buffer.
  uint64_t buffer_bytes = 0;
};

/// A device, or a back end that has none.
struct DeviceInfo {
  /// What `Device::open` takes: "cpu", "cuda:0", "vulkan:1".
  std::string id;
  /// "cpu", "cuda", "vulkan", "webgpu" or "opencl".
  std::string backend;
  /// The maker's name for it.
  std::string name;
  DeviceKind kind = DeviceKind::discrete;
  uint64_t memory_bytes = 0;
  Features features;
  Limits limits;
  /// Whether `Device::open(id)` can open it.
  bool usable = true;
  /// Why it is never the default; empty if it can be.
  std::string skipped;
};

}  // namespace treadle
