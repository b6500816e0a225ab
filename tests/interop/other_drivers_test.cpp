// The driver at hand, made to answer as others do.
#include <cstring>

#include "backends/webgpu/devices.hpp"
#include "interop/common.hpp"
#include "interop/vulkan_host.hpp"

namespace treadle::test {
namespace {

/// What to change in the driver's answers.
struct Disguise {
  VulkanHandles handles;
  /// Gets each structure of a chain of properties.
  std::function<void(VkBaseOutStructure&)> properties;
  std::optional<std::vector<VkExtensionProperties>> extensions;
  std::optional<VkCooperativeMatrixPropertiesKHR> matrix;
  VkMemoryPropertyFlags memory_flags = 0;
  bool has_clock = true, fails_once = false;
} disguise;

template <class Structure>
void edit(VkStructureType type, const std::function<void(Structure&)>& change) {
  disguise.properties = [=, earlier = disguise.properties](VkBaseOutStructure& link) {
    if (earlier) earlier(link);
    if (link.sType == type) change(reinterpret_cast<Structure&>(link));
  };
}

void edit_limits(const std::function<void(VkPhysicalDeviceLimits&)>& change) {
  edit<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                    [=](auto& all) { change(all.properties.limits); });
}

void claim_subgroups(uint32_t usual, uint32_t least, uint32_t most, bool can_pin) {
  edit<VkPhysicalDeviceVulkan11Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                           [=](auto& v11) { v11.subgroupSize = usual; });
  edit<VkPhysicalDeviceSubgroupSizeControlProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES, [=](auto& sizes) {
        sizes.minSubgroupSize = least, sizes.maxSubgroupSize = most;
        sizes.requiredSubgroupSizeStages = can_pin ? VK_SHADER_STAGE_COMPUTE_BIT : 0;
      });
}

template <class Item>
VkResult answer(std::span<const Item> all, uint32_t* count, Item* items) {
  *count = all.size();
  if (items) std::ranges::copy(all, items);
  return VK_SUCCESS;
}

PFN_vkVoidFunction VKAPI_CALL find_disguised(VkInstance instance, const char* name) {
  static const VulkanHandles& handles = disguise.handles;
#define REPLACE(function, ...) \
  if (std::strcmp(name, "vk" #function) == 0) return reinterpret_cast<PFN_vkVoidFunction>(PFN_vk##function{__VA_ARGS__})
  REPLACE(GetPhysicalDeviceProperties2, [](auto device, auto* all) {
    VK(GetPhysicalDeviceProperties2)(device, all);
    for (auto* link = reinterpret_cast<VkBaseOutStructure*>(all); link && disguise.properties; link = link->pNext)
      disguise.properties(*link);
  });
  REPLACE(EnumerateDeviceExtensionProperties, [](auto device, auto layer, auto* count, auto* items) {
    return disguise.extensions ? answer<VkExtensionProperties>(*disguise.extensions, count, items)
                               : VK(EnumerateDeviceExtensionProperties)(device, layer, count, items);
  });
  REPLACE(GetPhysicalDeviceCooperativeMatrixPropertiesKHR, [](auto device, auto* count, auto* items) {
    return disguise.matrix ? answer<VkCooperativeMatrixPropertiesKHR>({&*disguise.matrix, 1}, count, items)
                           : VK(GetPhysicalDeviceCooperativeMatrixPropertiesKHR)(device, count, items);
  });
  REPLACE(GetPhysicalDeviceMemoryProperties, [](auto device, auto* memory) {
    VK(GetPhysicalDeviceMemoryProperties)(device, memory);
    for (VkMemoryType& type : memory->memoryTypes) type.propertyFlags |= disguise.memory_flags;
  });
  REPLACE(GetPhysicalDeviceQueueFamilyProperties, [](auto device, auto* count, auto* items) {
    VK(GetPhysicalDeviceQueueFamilyProperties)(device, count, items);
    if (items && !disguise.has_clock) items[0].timestampValidBits = 0;
  });
  REPLACE(GetDeviceProcAddr, [](auto device, const char* name) {
    REPLACE(CreateDescriptorPool, [](auto... arguments) {
      return std::exchange(disguise.fails_once, false) ? VK_ERROR_OUT_OF_HOST_MEMORY
                                                       : VK(CreateDescriptorPool)(arguments...);
    });
    return VK(GetDeviceProcAddr)(device, name);
  });
#undef REPLACE
  return find_in_loader(instance, name);
}

class OtherDriver : public VulkanHost {
 protected:
  void SetUp() override {
    VulkanHost::SetUp();
    handles.get_instance_proc_addr = find_disguised;
    disguise = {handles};
  }

  Device rejoin() const { return join_vulkan(handles, request); }
};

TEST_F(OtherDriver, APortabilityDriverIsToldOfItsSubset) {
  disguise.extensions = {{"VK_KHR_portability_subset"}};
  const VulkanFeatures features(handles, request);
  ASSERT_EQ(request.enabledExtensionCount, 1);
  EXPECT_STREQ(request.ppEnabledExtensionNames[0], "VK_KHR_portability_subset");
}

TEST_F(OtherDriver, CoreFeaturesNeedNoExtension) {
  disguise.extensions.emplace();
  EXPECT_TRUE(join().features().has(Feature::packed_dot));
}

TEST_F(OtherDriver, EachMakersSubgroupsGetAWidthThatABallotHolds) {
  create_full_device();
  const auto width = [&](auto... claim) { return claim_subgroups(claim...), rejoin().limits().subgroup_width; };
  EXPECT_EQ(width(64, 32, 64, true), 32) << "AMD RDNA";
  EXPECT_EQ(width(64, 64, 64, true), 64) << "AMD GCN";
  EXPECT_EQ(width(32, 8, 32, true), 32) << "Intel";
  EXPECT_EQ(width(32, 4, 32, false), 32) << "Apple";
  EXPECT_EQ(width(16, 16, 16, true), 16) << "Mali";
  EXPECT_EQ(width(128, 64, 128, true), 64) << "Adreno";
  EXPECT_THAT(Call([&] { width(128, 128, 128, false); }), refuses<Unsupported>("subgroups of 64 lanes or fewer"));
}

TEST_F(OtherDriver, SeveralWidthsNeedFullSubgroups) {
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  request.pNext = &v13;
  create_full_device();
  v13.computeFullSubgroups = VK_FALSE;
  claim_subgroups(32, 8, 32, true);
  EXPECT_THAT(Call([&] { rejoin(); }), refuses<Unsupported>("computeFullSubgroups"));
}

TEST_F(OtherDriver, MatricesAreUsedOnlyInTheShapesThatKernelsHave) {
  const auto has_matrices = [](const Device& device) {
    return device.features().has(Feature::cooperative_matrix) || device.features().has(Feature::cooperative_matrix8);
  };
  if (!has_matrices(join())) GTEST_SKIP() << "the device lacks cooperative matrices";
  const auto uses = [&](uint32_t lanes, uint32_t m, uint32_t n, uint32_t k) {
    constexpr auto half = VK_COMPONENT_TYPE_FLOAT16_KHR, full = VK_COMPONENT_TYPE_FLOAT32_KHR;
    claim_subgroups(lanes, lanes, lanes, true);
    disguise.matrix = {{}, nullptr, m, n, k, half, half, full, full, VK_FALSE, VK_SCOPE_SUBGROUP_KHR};
    return has_matrices(rejoin());
  };
  EXPECT_TRUE(uses(32, 16, 16, 16)) << "AMD RDNA";
  EXPECT_FALSE(uses(64, 16, 16, 16));
  EXPECT_FALSE(uses(8, 8, 8, 16)) << "Intel";
  EXPECT_FALSE(uses(32, 8, 16, 16)) << "Intel";
  EXPECT_FALSE(uses(32, 8, 8, 8)) << "Apple";
}

TEST_F(OtherDriver, DoublesThatMayLoseNanAreNotUsed) {
  edit<VkPhysicalDeviceVulkan12Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
                                           [](auto& v12) { v12.shaderSignedZeroInfNanPreserveFloat64 = VK_FALSE; });
  EXPECT_FALSE(join().supports(kernels::halve));
}

TEST_F(OtherDriver, AGroupWithSubgroupsMustFitAlongOneAxis) {
  edit_limits([](auto& limits) { limits.maxComputeWorkGroupSize[0] = 32; });
  Commands commands = join().record();
  EXPECT_THAT(Call([&] { commands.launch(kernels::total, {8, 8}, Buffer<f16>(), Buffer<int8_t>(), Buffer<float>()); }),
              refuses<Unsupported>("at most 32"));
}

TEST_F(OtherDriver, AQueueWithoutAClockRunsAllButTimestamps) {
  disguise.has_clock = false;
  const Device device = join();
  const auto values = device.buffer<int>(1);
  Commands commands = device.record();
  const Timestamp start = commands.timestamp();
  commands.fill(values, 3);
  device.submit(commands);
  EXPECT_EQ(values.read().get()[0], 3);
  EXPECT_THAT(Call([&] { start.seconds_since(start); }), refuses<Unsupported>("timestampValidBits"));
}

TEST_F(OtherDriver, AllocationsStopAtTheirLimit) {
  edit_limits([](auto& limits) { limits.maxMemoryAllocationCount = 2; });
  const Device device = join();
  const auto allocate = [&](size_t count) { return device.buffer<int>(count << 16, uninitialized); };
  auto first = allocate(1), second = allocate(2);
  EXPECT_THROW(allocate(3), OutOfMemory);
  first = {};
  EXPECT_EQ(allocate(3).size(), 3 << 16);
}

TEST_F(OtherDriver, MemoryThatNeedsAFeatureIsNotUsed) {
  disguise.memory_flags = VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  EXPECT_THAT(Call([&] { join().buffer<int>(1); }), refuses<Error>("no type of memory"));
}

TEST_F(OtherDriver, ACommandBufferIsFitForUseAfterAFailure) {
  const Device device = join();
  const auto values = device.buffer<int>(1);
  disguise.fails_once = true;
  EXPECT_THROW(increase(device, values, 100), OutOfMemory);
  for (int round = 0; round < 4; ++round) increase(device, values, 1).wait();
  EXPECT_EQ(values.read().get()[0], 4);
}

TEST(OtherAdapter, WebgpuUsesNoSubgroupsThatMayOutgrowABallot) {
  const auto width = [](WGPUBackendType backend, uint32_t vendor) {
    return detail::webgpu::usual_subgroup_width(
        {.backendType = backend, .adapterType = WGPUAdapterType_IntegratedGPU, .vendorID = vendor});
  };
  EXPECT_EQ(width(WGPUBackendType_Vulkan, 0x1002), 64) << "AMD";
  EXPECT_EQ(width(WGPUBackendType_Metal, 0), 32) << "Apple";
  EXPECT_EQ(width(WGPUBackendType_Vulkan, 0x1010), 1) << "Imagination";
  EXPECT_EQ(width(WGPUBackendType_Vulkan, 0x5143), 1) << "Qualcomm";
  EXPECT_EQ(width(WGPUBackendType_D3D12, 0x4d4f4351), 1) << "Qualcomm";
}

}  // namespace
}  // namespace treadle::test
