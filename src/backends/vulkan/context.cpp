#include "backends/vulkan/context.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include <treadle/error.hpp>

#include "backends/vulkan/reconverge.hpp"

namespace treadle::detail::vulkan {
namespace {

/// Vulkan lists types with fewer properties first, so the first that fits has no costly extras.
std::optional<uint32_t> memory_type(const Adapter& adapter, uint32_t allowed, VkMemoryPropertyFlags wanted) {
  // These may be used only with features that Treadle does not enable.
  constexpr VkMemoryPropertyFlags gated = VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  for (uint32_t index = 0; index < adapter.memory.memoryTypeCount; ++index) {
    const auto [flags, heap] = adapter.memory.memoryTypes[index];
    if ((allowed >> index & 1) && (flags & (wanted | gated)) == wanted &&
        !(adapter.memory.memoryHeaps[heap].flags & VK_MEMORY_HEAP_TILE_MEMORY_BIT_QCOM))
      return index;
  }
  return std::nullopt;
}

uint32_t memory_type(const Adapter& adapter, uint32_t allowed, Placement placement) {
  constexpr VkMemoryPropertyFlags mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  bool host = placement == Placement::host;
  // The host reads uncached memory at a hundredth of the speed.
  auto type =
      memory_type(adapter, allowed,
                  host ? mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VkFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT});
  if (!type) type = memory_type(adapter, allowed, host ? mapped : 0);
  if (!type) throw Error(adapter.info.name + " has no type of memory that suits a buffer");
  return *type;
}

uint64_t device_address(const Context& vk, VkBuffer buffer) {
  const VkBufferDeviceAddressInfo query{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
  return vk.vkGetBufferDeviceAddress(vk.device, &query);
}

}  // namespace

Context::Context(Adapter physical, const VulkanHandles& joined, std::shared_ptr<void> owner)
    : owner_(std::move(owner)),
      adapter(std::move(physical)),
      device(joined.device),
      queue(joined.queue),
      queue_mutex(joined.queue_mutex ? joined.queue_mutex : &own_mutex_),
      is_shared(joined.device != VK_NULL_HANDLE) {
  if (!joined.device) create_device();
#define TREADLE_FIND(name) name = reinterpret_cast<PFN_##name>(adapter.instance.vkGetDeviceProcAddr(device, #name));
  TREADLE_VULKAN_DEVICE_FUNCTIONS(TREADLE_FIND)
#undef TREADLE_FIND
  if (!joined.device) {
    cleanup_.add([destroy = vkDestroyDevice, device = device] { destroy(device, nullptr); });
    vkGetDeviceQueue(device, adapter.queue_family, 0, &queue);
  }

  VkDescriptorSetLayoutBinding block{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  set_layout =
      make(cleanup_, vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
           {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &block});
  pipeline_layout =
      make(cleanup_, vkCreatePipelineLayout, vkDestroyPipelineLayout,
           {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout});
}

void Context::create_device() {
  const float priority = 1;
  VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                 .queueFamilyIndex = adapter.queue_family,
                                 .queueCount = 1,
                                 .pQueuePriorities = &priority};
  VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues};
  const FeatureRequest request(info, adapter.enabled, adapter.support);
  check(adapter.instance.vkCreateDevice(adapter.handle, &info, nullptr, &device), "opening the device");
}

std::unique_ptr<VulkanMemory> VulkanMemory::adopt(const Context& vk, VkBuffer buffer) {
  auto memory = std::make_unique<VulkanMemory>();
  memory->buffer = buffer;
  memory->address = device_address(vk, buffer);
  return memory;
}

std::unique_ptr<VulkanMemory> VulkanMemory::allocate(const Context& vk, size_t bytes, Placement placement) try {
  auto memory = std::make_unique<VulkanMemory>();
  memory->cleanup_.add([&count = vk.allocations] { --count; });
  if (++vk.allocations > vk.adapter.most_allocations) return nullptr;
  memory->buffer = vk.make(memory->cleanup_, vk.vkCreateBuffer, vk.vkDestroyBuffer,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .size = bytes + memory_alignment,
                            .usage = vulkan_buffer_usage | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                                     VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT});
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(vk.device, memory->buffer, &needs);
  uint32_t type = memory_type(vk.adapter, needs.memoryTypeBits, placement);
  if (needs.size > vk.adapter.memory.memoryHeaps[vk.adapter.memory.memoryTypes[type].heapIndex].size) return nullptr;
  VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                  VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkDeviceMemory backing = vk.make(memory->cleanup_, vk.vkAllocateMemory, vk.vkFreeMemory,
                                   {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type});
  check(vk.vkBindBufferMemory(vk.device, memory->buffer, backing, 0), "allocating memory");

  const uint64_t address = device_address(vk, memory->buffer);
  memory->start = -address % memory_alignment;
  memory->address = address + memory->start;
  if (placement == Placement::host) {
    void* mapped = nullptr;
    check(vk.vkMapMemory(vk.device, backing, 0, VK_WHOLE_SIZE, 0, &mapped), "mapping memory");
    memory->host = static_cast<std::byte*>(mapped) + memory->start;
  }
  return memory;
} catch (const OutOfMemory&) {
  return nullptr;
}

VkDescriptorSet VulkanMemory::block_set(const Context& vk) const {
  if (set_) return set_;
  VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
  VkDescriptorPool pool = vk.make(
      cleanup_, vk.vkCreateDescriptorPool, vk.vkDestroyDescriptorPool,
      {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size});
  VkDescriptorSetAllocateInfo request{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1, &vk.set_layout};
  check(vk.vkAllocateDescriptorSets(vk.device, &request, &set_), "making a descriptor set");
  VkDescriptorBufferInfo window{buffer, start, abi::max_block_bytes};
  VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                             .dstSet = set_,
                             .descriptorCount = 1,
                             .descriptorType = size.type,
                             .pBufferInfo = &window};
  vk.vkUpdateDescriptorSets(vk.device, 1, &write, 0, nullptr);
  return set_;
}

VulkanProgram::VulkanProgram(const Context& vk, const KernelInfo& info, const bundle::Image& image,
                             uint32_t shared_bytes)
    : Program(info, image) {
  std::vector<uint32_t> words(image.code.size() / sizeof(uint32_t));
  std::memcpy(words.data(), image.code.data(), words.size() * sizeof(uint32_t));
  if (image.uses_subgroups && vk.adapter.enabled.shaderMaximalReconvergence) ask_to_reconverge(words);
  Cleanup temporaries;
  VkShaderModule module = vk.make(temporaries, vk.vkCreateShaderModule, vk.vkDestroyShaderModule,
                                  {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = words.size() * sizeof(uint32_t),
                                   .pCode = words.data()});
  // Generated code's `dynamic_bytes` and `on_software`.
  const uint32_t values[] = {shared_bytes, vk.adapter.info.kind == DeviceKind::software};
  const VkSpecializationMapEntry entries[] = {{0, 0, sizeof(uint32_t)}, {1, sizeof(uint32_t), sizeof(uint32_t)}};
  const VkSpecializationInfo constants{std::size(entries), entries, sizeof values, values};
  VkComputePipelineCreateInfo create{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                     .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                               .module = module,
                                               .pName = "main",
                                               .pSpecializationInfo = &constants},
                                     .layout = vk.pipeline_layout};

  // An image that uses subgroups has all its threads along x. Left to itself, a driver may use narrower subgroups than
  // it reports, or leave lanes empty.
  const Adapter& adapter = vk.adapter;
  const uint64_t threads = threads_in_group(info);
  uint32_t width = adapter.info.limits.subgroup_width;
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo pinned{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, width};
  if (image.uses_subgroups) {
    uint64_t most = adapter.info.limits.group_size[0];
    if (adapter.pins_subgroups) most = std::min(most, uint64_t{width} * adapter.most_subgroups);
    if (threads > most) throw past_limit(info, "threads in a workgroup with subgroup operations", threads, most);
    if (adapter.pins_subgroups) create.stage.pNext = &pinned;
    if (adapter.enabled.computeFullSubgroups && threads % width == 0)
      create.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }

  VkResult result = vk.vkCreateComputePipelines(vk.device, VK_NULL_HANDLE, 1, &create, nullptr, &pipeline);
  if (result == VK_ERROR_UNKNOWN || result == VK_ERROR_INVALID_SHADER_NV || result == VK_ERROR_INITIALIZATION_FAILED)
    throw CompileError(adapter.info.name + "'s driver rejected kernel " + info.name + " (" + image.profile + ")");
  check(result, "making a pipeline");
  vk.own(cleanup_, vk.vkDestroyPipeline, pipeline);
}

}  // namespace treadle::detail::vulkan
