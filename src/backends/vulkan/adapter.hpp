// What a physical device offers, and what Treadle asks of it.
#pragma once

#include <cstdint>
#include <optional>

#include "backends/vulkan/api.hpp"
#include "backends/vulkan/features.hpp"
#include "runtime/backend.hpp"

namespace treadle::detail::vulkan {

/// A physical device, as Treadle uses it. If it cannot, `info` says why.
class Adapter {
 public:
  /// With `created_with`, as the user has opened it, with a queue of `family`.
  Adapter(const Instance& instance, VkPhysicalDevice handle, const VkDeviceCreateInfo* created_with = nullptr,
          uint32_t family = 0);

  Instance instance;
  VkPhysicalDevice handle;
  Support support;
  DeviceFeatures enabled;
  DeviceInfo info;
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t most_allocations = 0;
  /// A queue without a clock has no bits.
  uint32_t queue_family = 0, timestamp_bits = 0;
  double timestamp_seconds = 0;

  /// Whether a pipeline can ask for `info.limits.subgroup_width`.
  bool pins_subgroups = false;
  uint32_t most_subgroups = 0;

 private:
  void query_properties(const DeviceFeatures& offered);
  void choose_queue(std::optional<uint32_t> given);
  void name_features(const VkPhysicalDeviceVulkan12Properties& properties);
  void require(bool present, const char* what);
};

}  // namespace treadle::detail::vulkan
