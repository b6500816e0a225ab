#include "backends/vulkan/matrices.hpp"

#include <algorithm>

namespace treadle::detail::vulkan {
namespace {

/// Whether `list` gives a shape for products of `type` in `scope` that `fits`.
template <class Shape>
bool lists(const Adapter& adapter, auto list, VkStructureType tag, VkComponentTypeKHR type, VkScopeKHR scope,
           auto fits) {
  const auto shapes = enumerate<Shape>(
      [&](uint32_t* count, Shape* items) { check(list(adapter.handle, count, items), "listing matrix shapes"); },
      Shape{.sType = tag, .scope = scope});
  const auto sum = type == VK_COMPONENT_TYPE_SINT8_KHR ? VK_COMPONENT_TYPE_SINT32_KHR : VK_COMPONENT_TYPE_FLOAT32_KHR;
  return std::ranges::any_of(shapes, [&](const Shape& shape) {
    return !shape.saturatingAccumulation && shape.AType == type && shape.BType == type && shape.CType == sum &&
           shape.ResultType == shape.CType && shape.scope == scope && fits(shape);
  });
}

}  // namespace

bool has_subgroup_matrices(const Adapter& adapter, uint32_t side, VkComponentTypeKHR type) {
  const uint32_t depth = type == VK_COMPONENT_TYPE_SINT8_KHR ? 2 * side : side;
  return adapter.enabled.computeFullSubgroups && adapter.info.limits.subgroup_width * 8 == side * side &&
         lists<VkCooperativeMatrixPropertiesKHR>(
             adapter, adapter.instance.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR,
             VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR, type, VK_SCOPE_SUBGROUP_KHR,
             [&](const auto& shape) { return shape.MSize == side && shape.NSize == side && shape.KSize == depth; });
}

bool has_workgroup_matrices(const Adapter& adapter) {
  VkPhysicalDeviceCooperativeMatrix2PropertiesNV limits{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &limits};
  adapter.instance.vkGetPhysicalDeviceProperties2(adapter.handle, &all);
  return limits.cooperativeMatrixFlexibleDimensionsMaxDimension >= 256 &&
         limits.cooperativeMatrixWorkgroupScopeReservedSharedMemory + 24 * 1024 <= adapter.info.limits.shared_bytes &&
         lists<VkCooperativeMatrixFlexibleDimensionsPropertiesNV>(
             adapter, adapter.instance.vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV,
             VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV, VK_COMPONENT_TYPE_FLOAT16_KHR,
             VK_SCOPE_WORKGROUP_KHR, [](const auto& shape) {
               return shape.workgroupInvocations == 256 && 128 % shape.MGranularity == 0 &&
                      256 % shape.NGranularity == 0 && 32 % shape.KGranularity == 0;
             });
}

}  // namespace treadle::detail::vulkan
