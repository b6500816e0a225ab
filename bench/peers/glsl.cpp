// The user kernels written in GLSL, with bound buffers and push constants.
#include <map>

#include "peers/vulkan.hpp"

namespace treadle::bench {
namespace {

using vulkan::check;

const std::map<std::string, std::vector<uint32_t>> shaders{
#include "glsl_shaders.inc"
};

/// A task's pipeline, and a descriptor set for each copy of its data.
class Launcher {
 public:
  Launcher(const vulkan::Gpu& gpu, const UserTask& task) : device_(gpu.device), task_(task), owner_(gpu) {
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    size_t largest = 0;
    for (const Argument& argument : task.arguments) {
      largest = std::max(largest, argument.bytes.size());
      if (argument.kind == Argument::Kind::scalar)
        scalars_.insert(scalars_.end(), argument.bytes.begin(), argument.bytes.end());
      else
        bindings.push_back({static_cast<uint32_t>(bindings.size()), storage, 1, VK_SHADER_STAGE_COMPUTE_BIT});
    }
    staging_ = owner_.buffer(largest, &staged_);
    const auto count = static_cast<uint32_t>(bindings.size());
    set_layout_ =
        owner_.make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                    {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, count, bindings.data()});
    make_pipeline(shaders.at(task.kernel));
    for (size_t copy = 0; copy < task.copies; ++copy) add_copy(count);
  }

  /// Calls on different copies may overlap, as Treadle's do.
  Batch prepare(size_t calls) {
    return owner_.record([&](VkCommandBuffer commands) {
      constexpr VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;
      constexpr VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
      const auto groups = [&](size_t axis) { return (task_.threads[axis] - 1) / task_.group[axis] + 1; };
      vkCmdBindPipeline(commands, compute, pipeline_);
      if (!scalars_.empty())
        vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, scalars_.size(), scalars_.data());
      for (size_t i = 0; i < calls; ++i) {
        if (i != 0 && i % task_.copies == 0) vulkan::Owner::barrier(commands, stage, stage);
        vkCmdBindDescriptorSets(commands, compute, layout_, 0, 1, &sets_[i % task_.copies], 0, nullptr);
        vkCmdDispatch(commands, groups(0), groups(1), 1);
      }
    });
  }

  Bytes output() {
    return gather_outputs(task_, [&](size_t index, std::span<std::byte> bytes) {
      owner_.copy(first_copy_.at(index), staging_, bytes.size());
      std::memcpy(bytes.data(), staged_, bytes.size());
    });
  }

 private:
  static constexpr VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;

  void make_pipeline(const std::vector<uint32_t>& code) {
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, 128};
    layout_ = owner_.make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                          {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_, 1, &range});
    VkShaderModule module =
        owner_.make(vkCreateShaderModule, vkDestroyShaderModule,
                    {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size() * 4, code.data()});
    const VkSpecializationMapEntry axes[] = {{0, 0, 4}, {1, 4, 4}};
    const VkSpecializationInfo group{2, axes, sizeof task_.group, task_.group.data()};
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &group},
                                           .layout = layout_};
    check(vkCreateComputePipelines(device_, nullptr, 1, &info, nullptr, &pipeline_));
    owner_.own(pipeline_, vkDestroyPipeline);
  }

  void add_copy(uint32_t count) {
    const VkDescriptorPoolSize size{storage, count};
    VkDescriptorPool pool = owner_.make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                                        {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size});
    const VkDescriptorSetAllocateInfo request{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1,
                                              &set_layout_};
    check(vkAllocateDescriptorSets(device_, &request, &sets_.emplace_back()));
    std::vector<VkDescriptorBufferInfo> buffers;
    for (size_t i = 0; i < task_.arguments.size(); ++i) {
      const Argument& argument = task_.arguments[i];
      if (argument.kind == Argument::Kind::scalar) continue;
      buffers.push_back({owner_.buffer(argument.bytes.size()), 0, VK_WHOLE_SIZE});
      first_copy_.emplace(i, buffers.back().buffer);
      std::memcpy(staged_, argument.bytes.data(), argument.bytes.size());
      owner_.copy(staging_, buffers.back().buffer, argument.bytes.size());
    }
    const VkWriteDescriptorSet write{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, sets_.back(), 0, 0, count, storage, nullptr, buffers.data()};
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
  }

  VkDevice device_;
  const UserTask& task_;
  vulkan::Owner owner_;
  Bytes scalars_;
  VkBuffer staging_;
  void* staged_ = nullptr;
  VkDescriptorSetLayout set_layout_;
  VkPipelineLayout layout_ = nullptr;
  VkPipeline pipeline_ = nullptr;
  std::vector<VkDescriptorSet> sets_;
  std::map<size_t, VkBuffer> first_copy_;
};

}  // namespace

void bench_user(const UserTask& task, Contenders& contenders) {
  if (!shaders.contains(task.kernel)) return;
  static const vulkan::Gpu gpu(task.ordinal);
  const auto launcher = std::make_shared<Launcher>(gpu, task);
  contenders.push_back(
      {"GLSL", [=](size_t calls) { return launcher->prepare(calls); }, [=] { return launcher->output(); }});
}

}  // namespace treadle::bench
