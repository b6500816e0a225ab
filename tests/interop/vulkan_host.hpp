// A program that uses Vulkan by itself.
#pragma once

#include <functional>
#include <ranges>

#include <treadle/vulkan_interop.hpp>

#include "runtime/system.hpp"
#include "support/devices.hpp"

namespace treadle::test {

inline PFN_vkVoidFunction VKAPI_CALL find_in_loader(VkInstance instance, const char* name) {
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      system::driver_symbol(system::Driver::vulkan, "vkGetInstanceProcAddr"))(instance, name);
}

/// A function of Vulkan's, for the `handles` in scope.
#define VK(name) reinterpret_cast<PFN_vk##name>(treadle::test::find_in_loader(handles.instance, "vk" #name))

/// Has an instance with the first physical device, under the validation layer if the tests ask for that. The layer
/// also reports whatever has not been destroyed by the end of a test.
class VulkanHost : public testing::Test {
 protected:
  /// A buffer of integers that the host can see.
  struct Mapped {
    VkBuffer buffer = VK_NULL_HANDLE;
    std::span<int> values;
    VulkanBuffer whole() const { return {buffer, 0, values.size_bytes()}; }
  };

  void SetUp() override {
    if (const DeviceInfo first = Device::list("vulkan").front(); !first.usable) {
      if (is_required("vulkan")) FAIL() << first.skipped;
      GTEST_SKIP() << first.skipped;
    }
    create_instance(VK_API_VERSION_1_3);
  }

  void TearDown() override {
    for (const auto& step : undo_ | std::views::reverse) step();
  }

  void create_instance(uint32_t version) {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = version};
    const char* layer = "VK_LAYER_KHRONOS_validation";
    const char* extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_LAYER_SETTINGS_EXTENSION_NAME};
    const VkBool32 on = VK_TRUE;
    const VkLayerSettingEXT setting{layer, "validate_sync", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on};
    const VkLayerSettingsCreateInfoEXT settings{VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT, nullptr, 1, &setting};
    VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application};
    const bool validates = is_required("validation");
    if (validates) info = {info.sType, &settings, 0, &application, 1, &layer, 2, extensions};
    handles = {.api_version = version};
    ASSERT_EQ(VK(CreateInstance)(&info, nullptr, &handles.instance), VK_SUCCESS);
    undo_.emplace_back([handles = handles] { VK(DestroyInstance)(handles.instance, nullptr); });
    if (validates) listen();
    uint32_t one = 1;
    ASSERT_GE(VK(EnumeratePhysicalDevices)(handles.instance, &one, &handles.physical_device), VK_SUCCESS);
  }

  /// Has the device of `handles` destroyed at the end of the test.
  void own_device() {
    undo_.emplace_back([handles = handles] { VK(DestroyDevice)(handles.device, nullptr); });
  }

  /// Makes the device that `request` describes.
  void create_device() {
    ASSERT_EQ(VK(CreateDevice)(handles.physical_device, &request, nullptr, &handles.device), VK_SUCCESS);
    own_device();
    VK(GetDeviceQueue)(handles.device, 0, 0, &handles.queue);
  }

  /// The same with all that Treadle asks for.
  void create_full_device() {
    features_.emplace(handles, request);
    create_device();
  }

  Device join() {
    create_full_device();
    return join_vulkan(handles, request);
  }

  Mapped make_buffer(size_t count) {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, count * sizeof(int),
                                  vulkan_buffer_usage};
    VkBuffer buffer = make(VK(CreateBuffer), VK(DestroyBuffer), info);
    VkMemoryRequirements needs;
    VK(GetBufferMemoryRequirements)(handles.device, buffer, &needs);
    VkPhysicalDeviceMemoryProperties types;
    VK(GetPhysicalDeviceMemoryProperties)(handles.physical_device, &types);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(types.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
      ++type;
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkDeviceMemory memory =
        make(VK(AllocateMemory), VK(FreeMemory),
             VkMemoryAllocateInfo{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type});
    VK(BindBufferMemory)(handles.device, buffer, memory, 0);
    void* mapped = nullptr;
    VK(MapMemory)(handles.device, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    const std::span values(static_cast<int*>(mapped), count);
    std::ranges::fill(values, 0);
    return {buffer, values};
  }

  /// A command buffer that is being recorded.
  VkCommandBuffer begin() {
    VkCommandPool pool =
        make(VK(CreateCommandPool), VK(DestroyCommandPool),
             VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, handles.queue_family});
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                           VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer buffer = VK_NULL_HANDLE;
    VK(AllocateCommandBuffers)(handles.device, &info, &buffer);
    const VkCommandBufferBeginInfo plain{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK(BeginCommandBuffer)(buffer, &plain);
    return buffer;
  }

  void fill(VkCommandBuffer buffer, const VulkanBuffer& range, int value) const {
    VK(CmdFillBuffer)(buffer, range.buffer, range.offset, range.bytes, value);
  }

  /// Copies for the host to read.
  void copy(VkCommandBuffer buffer, const VulkanBuffer& from, const Mapped& to) const {
    const VkBufferCopy region{from.offset, 0, from.bytes};
    VK(CmdCopyBuffer)(buffer, from.buffer, to.buffer, 1, &region);
    const VkMemoryBarrier seen{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
    VK(CmdPipelineBarrier)(buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &seen, 0, nullptr,
                           0, nullptr);
  }

  VkCommandBuffer end(VkCommandBuffer buffer) const {
    EXPECT_EQ(VK(EndCommandBuffer)(buffer), VK_SUCCESS);
    return buffer;
  }

  void submit(VkCommandBuffer buffer) const {
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer};
    EXPECT_EQ(VK(QueueSubmit)(handles.queue, 1, &info, VK_NULL_HANDLE), VK_SUCCESS);
  }

  /// Submits, and waits.
  void run(VkCommandBuffer buffer) const {
    submit(buffer);
    EXPECT_EQ(VK(QueueWaitIdle)(handles.queue), VK_SUCCESS);
  }

  /// Keeps `device` open until all that the host makes from now on has been destroyed.
  void borrow(const Device& device) {
    undo_.emplace_back([device] {});
    handles = vulkan_handles(device);
  }

  static constexpr float priority = 1;
  static constexpr VkDeviceQueueCreateInfo first_queue{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  VulkanHandles handles;
  VkDeviceCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &first_queue};

 private:
  template <class Handle, class Info>
  Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*), auto destroy,
              const Info& info) {
    Handle handle = VK_NULL_HANDLE;
    EXPECT_EQ(create(handles.device, &info, nullptr, &handle), VK_SUCCESS);
    undo_.emplace_back([=, device = handles.device] { destroy(device, handle, nullptr); });
    return handle;
  }

  void listen() {
    const VkDebugUtilsMessengerCreateInfoEXT info{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = [](auto, auto, const VkDebugUtilsMessengerCallbackDataEXT* data, void*) -> VkBool32 {
          ADD_FAILURE() << data->pMessage;
          return VK_FALSE;
        }};
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    VK(CreateDebugUtilsMessengerEXT)(handles.instance, &info, nullptr, &messenger);
    undo_.emplace_back(
        [handles = handles, messenger] { VK(DestroyDebugUtilsMessengerEXT)(handles.instance, messenger, nullptr); });
  }

  std::optional<VulkanFeatures> features_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace treadle::test
