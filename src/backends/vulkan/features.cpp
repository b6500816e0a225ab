#include "backends/vulkan/features.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

namespace treadle::detail::vulkan {
namespace {

/// Where a chain holds a feature, and what makes that structure known.
struct Flag {
  VkStructureType type;
  size_t offset;
  const char* extension;
  uint32_t promoted;
};

template <class Members>
struct Structure {
  using Type = Members;
  VkStructureType type;
  const char* extension = nullptr;
  uint32_t promoted = extension ? UINT32_MAX : VK_API_VERSION_1_2;

  constexpr Flag flag(size_t offset) const {
    const size_t start =
        std::same_as<Members, VkPhysicalDeviceFeatures> ? offsetof(VkPhysicalDeviceFeatures2, features) : 0;
    return {type, start + offset, extension, promoted};
  }
};

namespace structures {

#define TREADLE_STRUCTURE(name, Type, TAG, ...) \
  constexpr Structure<VkPhysicalDevice##Type> name { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TAG, __VA_ARGS__ }
TREADLE_STRUCTURE(v10, Features, FEATURES_2);
TREADLE_STRUCTURE(v11, Vulkan11Features, VULKAN_1_1_FEATURES);
TREADLE_STRUCTURE(v12, Vulkan12Features, VULKAN_1_2_FEATURES);
TREADLE_STRUCTURE(v13, Vulkan13Features, VULKAN_1_3_FEATURES);
TREADLE_STRUCTURE(storage16, 16BitStorageFeatures, 16BIT_STORAGE_FEATURES);
TREADLE_STRUCTURE(storage8, 8BitStorageFeatures, 8BIT_STORAGE_FEATURES);
TREADLE_STRUCTURE(narrow, ShaderFloat16Int8Features, SHADER_FLOAT16_INT8_FEATURES);
TREADLE_STRUCTURE(addresses, BufferDeviceAddressFeatures, BUFFER_DEVICE_ADDRESS_FEATURES);
TREADLE_STRUCTURE(scalar_layout, ScalarBlockLayoutFeatures, SCALAR_BLOCK_LAYOUT_FEATURES);
TREADLE_STRUCTURE(timelines, TimelineSemaphoreFeatures, TIMELINE_SEMAPHORE_FEATURES);
TREADLE_STRUCTURE(memory_model, VulkanMemoryModelFeatures, VULKAN_MEMORY_MODEL_FEATURES);
TREADLE_STRUCTURE(atomics64, ShaderAtomicInt64Features, SHADER_ATOMIC_INT64_FEATURES);
TREADLE_STRUCTURE(subgroup_types, ShaderSubgroupExtendedTypesFeatures, SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES);
TREADLE_STRUCTURE(size_control, SubgroupSizeControlFeatures, SUBGROUP_SIZE_CONTROL_FEATURES,
                  VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, VK_API_VERSION_1_3);
TREADLE_STRUCTURE(dot, ShaderIntegerDotProductFeatures, SHADER_INTEGER_DOT_PRODUCT_FEATURES,
                  VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, VK_API_VERSION_1_3);
TREADLE_STRUCTURE(maintenance, Maintenance4Features, MAINTENANCE_4_FEATURES, VK_KHR_MAINTENANCE_4_EXTENSION_NAME,
                  VK_API_VERSION_1_3);
TREADLE_STRUCTURE(float_atomics, ShaderAtomicFloatFeaturesEXT, SHADER_ATOMIC_FLOAT_FEATURES_EXT,
                  VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
TREADLE_STRUCTURE(explicit_layout, WorkgroupMemoryExplicitLayoutFeaturesKHR,
                  WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR,
                  VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME);
TREADLE_STRUCTURE(reconvergence, ShaderMaximalReconvergenceFeaturesKHR, SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR,
                  VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME);
TREADLE_STRUCTURE(bfloat16, ShaderBfloat16FeaturesKHR, SHADER_BFLOAT16_FEATURES_KHR,
                  VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
TREADLE_STRUCTURE(matrix, CooperativeMatrixFeaturesKHR, COOPERATIVE_MATRIX_FEATURES_KHR,
                  VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
TREADLE_STRUCTURE(matrix2, CooperativeMatrix2FeaturesNV, COOPERATIVE_MATRIX_2_FEATURES_NV,
                  VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
#undef TREADLE_STRUCTURE

}  // namespace structures

/// A chain may hold a feature in either structure, and never in both.
struct FeatureRow {
  bool DeviceFeatures::* member;
  Flag own, merged;

  bool is_known(const Support& support) const { return support.has(own.extension, own.promoted); }

  /// Its flag in `chain`, or null.
  VkBool32* find(const void* chain) const {
    for (VkBaseInStructure head{}; chain; chain = head.pNext) {
      std::memcpy(&head, chain, sizeof head);  // a structure may not be read through another type
      for (const Flag& flag : {own, merged})
        if (head.sType == flag.type)
          return reinterpret_cast<VkBool32*>(static_cast<std::byte*>(const_cast<void*>(chain)) + flag.offset);
    }
    return nullptr;
  }
};

#define TREADLE_PLACE(name, where) structures::where.flag(offsetof(decltype(structures::where)::Type, name))
#define TREADLE_ROW(name, own, merged) {&DeviceFeatures::name, TREADLE_PLACE(name, own), TREADLE_PLACE(name, merged)},
constexpr FeatureRow feature_rows[] = {TREADLE_VULKAN_REQUIRED(TREADLE_ROW) TREADLE_VULKAN_OPTIONAL(TREADLE_ROW)};
#undef TREADLE_ROW
#undef TREADLE_PLACE

}  // namespace

std::vector<const char*> DeviceFeatures::missing() const {
  std::vector<const char*> names;
#define TREADLE_NOTE(name, ...) \
  if (!name) names.push_back(#name);
  TREADLE_VULKAN_REQUIRED(TREADLE_NOTE)
#undef TREADLE_NOTE
  return names;
}

bool Support::has(const char* extension, uint32_t promoted) const {
  return version >= promoted || (extension && std::ranges::contains(extensions, extension));
}

DeviceFeatures offered_features(const Instance& instance, VkPhysicalDevice device, const Support& support) {
  DeviceFeatures features;
  for (const FeatureRow& row : feature_rows) {
    if (!row.is_known(support)) continue;
    FeatureStructure own{{row.own.type}};
    VkPhysicalDeviceFeatures2 all{structures::v10.type, row.own.type == structures::v10.type ? nullptr : &own};
    instance.vkGetPhysicalDeviceFeatures2(device, &all);
    features.*row.member = *row.find(&all);
  }
  return features;
}

DeviceFeatures enabled_features(const VkDeviceCreateInfo& info, uint32_t version) {
  const Support support{version,
                        {info.ppEnabledExtensionNames, info.ppEnabledExtensionNames + info.enabledExtensionCount}};
  VkPhysicalDeviceFeatures2 apart{structures::v10.type, const_cast<void*>(info.pNext)};
  if (info.pEnabledFeatures) apart.features = *info.pEnabledFeatures;
  DeviceFeatures features;
  for (const FeatureRow& row : feature_rows) {
    const VkBool32* flag = row.find(info.pEnabledFeatures ? &apart : info.pNext);
    features.*row.member = flag && *flag && row.is_known(support);
  }
  return features;
}

FeatureRequest::FeatureRequest(VkDeviceCreateInfo& info, const DeviceFeatures& features, const Support& support)
    : extensions_(info.ppEnabledExtensionNames, info.ppEnabledExtensionNames + info.enabledExtensionCount) {
  for (const FeatureRow& row : feature_rows) {
    if (!(features.*row.member)) continue;
    if (!row.find(info.pNext)) add_structure(info, row.own.type);
    if (VkBool32* flag = row.find(info.pNext); !*flag) *flag = VK_TRUE;
    if (support.version < row.own.promoted) add_extension(row.own.extension);
  }
  // A driver that is layered on another API, such as MoltenVK, must be told that its gaps are understood.
  if (constexpr const char* subset = "VK_KHR_portability_subset"; support.has(subset)) add_extension(subset);
  info.enabledExtensionCount = extensions_.size();
  info.ppEnabledExtensionNames = extensions_.data();
}

void FeatureRequest::add_structure(VkDeviceCreateInfo& info, VkStructureType type) {
  auto* next = static_cast<VkBaseOutStructure*>(const_cast<void*>(info.pNext));
  FeatureStructure& added = structures_.emplace_back(VkBaseOutStructure{type, next});
  info.pNext = &added;
  if (type == structures::v10.type && info.pEnabledFeatures)
    std::memcpy(added.flags.data(), std::exchange(info.pEnabledFeatures, nullptr), sizeof added.flags);
}

void FeatureRequest::add_extension(const char* name) {
  if (!std::ranges::contains(extensions_, std::string_view(name))) extensions_.push_back(name);
}

}  // namespace treadle::detail::vulkan
