#include "backends/webgpu/context.hpp"

#include <cstdlib>

#include <treadle/error.hpp>

namespace treadle::detail::webgpu {
namespace {

struct DeviceMemory final : Memory {
  DeviceMemory(Owned<WGPUBuffer> buffer, AddressBook& addresses) : buffer(std::move(buffer)), addresses(addresses) {
    addresses.enter(*this);
  }
  ~DeviceMemory() override { addresses.forget(*this); }
  Owned<WGPUBuffer> buffer;
  AddressBook& addresses;
};

struct HostMemory final : Memory {
  HostMemory(size_t bytes, AddressBook& addresses) : addresses(addresses) {
    host = static_cast<std::byte*>(operator new(bytes, std::align_val_t{memory_alignment}, std::nothrow));
    if (!host) throw OutOfMemory("the host", bytes);
    addresses.enter(*this);
  }
  ~HostMemory() override {
    addresses.forget(*this);
    operator delete(host, std::align_val_t{memory_alignment});
  }
  AddressBook& addresses;
};

WGPUDevice request_device(const Adapter& adapter, bool subgroups, bool timestamps) {
  std::vector<WGPUFeatureName> wanted;
  if (subgroups) wanted.push_back(static_cast<WGPUFeatureName>(WGPUNativeFeature_Subgroup));
  if (timestamps) wanted.push_back(WGPUFeatureName_TimestampQuery);
  if (adapter.has(WGPUFeatureName_ShaderF16)) wanted.push_back(WGPUFeatureName_ShaderF16);  // for users' own WGSL
  WGPUDeviceDescriptor descriptor{.requiredFeatureCount = wanted.size(),
                                  .requiredFeatures = wanted.data(),
                                  .requiredLimits = &adapter.limits,
                                  .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous}};
  catch_errors(descriptor);

  // wgpu answers before the request returns.
  using Answer = std::pair<WGPUDevice, std::string>;
  Answer answer;
  const auto hear = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView message, void* answer, void*) {
    *static_cast<Answer*>(answer) = {device, std::string(from_wgpu(message))};
  };
  wgpu().AdapterRequestDevice(adapter.handle.get(), &descriptor,
                              {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = hear, .userdata1 = &answer});
  if (!answer.first) throw Error("WebGPU failed opening the device: " + answer.second);
  return answer.first;
}

}  // namespace

Context::Context(const Adapter& adapter, Features features)
    : limits(adapter.limits),
      has_timestamps(adapter.has(WGPUFeatureName_TimestampQuery)),
      device(request_device(adapter, features.has(Feature::subgroups), has_timestamps)),
      queue(wgpu().DeviceGetQueue(device.get())),
      spares_{make_buffer(memory_alignment), make_buffer(memory_alignment)} {}

Owned<WGPUBuffer> Context::make_buffer(uint64_t bytes, WGPUBufferUsage usage) const {
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
  Owned<WGPUBuffer> buffer(wgpu().DeviceCreateBuffer(device.get(), &descriptor));
  check("making a buffer");
  return buffer;
}

Owned<WGPUBuffer> Context::make_buffer(uint64_t bytes) const {
  return make_buffer(bytes, WGPUBufferUsage_Storage | WGPUBufferUsage_Uniform | WGPUBufferUsage_Indirect |
                                WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst);
}

std::unique_ptr<Memory> Context::allocate(size_t bytes, Placement placement) {
  if (placement == Placement::host) return std::make_unique<HostMemory>(bytes, addresses_);
  return std::make_unique<DeviceMemory>(make_buffer(bytes), addresses_);
}

Pipeline Context::compile(const std::string& label, std::string code, std::string_view entry,
                          std::span<const Binding> bindings, std::span<const WGPUConstantEntry> constants) const {
  // wgpu has subgroups, and refuses the standard's way of asking for them.
  constexpr std::string_view directive = "enable subgroups;";
  if (const size_t at = code.find(directive); at != std::string::npos) code.erase(at, directive.size());
  const WGPUShaderSourceWGSL source{{.sType = WGPUSType_ShaderSourceWGSL}, to_wgpu(code)};
  const WGPUShaderModuleDescriptor text{&source.chain, to_wgpu(label)};
  const Owned<WGPUShaderModule> module(wgpu().DeviceCreateShaderModule(device.get(), &text));
  check("compiling " + label);

  std::vector<std::vector<WGPUBindGroupLayoutEntry>> groups;
  for (const Binding& binding : bindings) {
    groups.resize(std::max<size_t>(groups.size(), binding.group + 1));
    groups[binding.group].push_back(
        {.binding = binding.number, .visibility = WGPUShaderStage_Compute, .buffer = {.type = binding.type}});
  }
  Pipeline pipeline;
  std::vector<WGPUBindGroupLayout> layouts;
  for (const auto& entries : groups) {
    const WGPUBindGroupLayoutDescriptor group{.entryCount = entries.size(), .entries = entries.data()};
    layouts.push_back(pipeline.layouts.emplace_back(wgpu().DeviceCreateBindGroupLayout(device.get(), &group)).get());
  }
  const WGPUPipelineLayoutDescriptor all{.bindGroupLayoutCount = layouts.size(), .bindGroupLayouts = layouts.data()};
  const Owned<WGPUPipelineLayout> layout(wgpu().DeviceCreatePipelineLayout(device.get(), &all));
  const WGPUComputePipelineDescriptor descriptor{
      .label = to_wgpu(label),
      .layout = layout.get(),
      .compute = {nullptr, module.get(), to_wgpu(entry), constants.size(), constants.data()}};
  pipeline.handle.reset(wgpu().DeviceCreateComputePipeline(device.get(), &descriptor));
  check("loading " + label);
  return pipeline;
}

Bound Context::bind(const Pipeline& pipeline, std::span<const Binding> bindings) const {
  Bound bound{pipeline.handle.get()};
  std::vector<WGPUBindGroupEntry> entries;
  for (const auto& layout : pipeline.layouts) {
    entries.clear();
    for (const auto& [group, number, type, buffer, offset, bytes] : bindings)
      if (group == bound.groups.size())
        entries.push_back({.binding = number,
                           .buffer = buffer ? buffer : spares_[type == WGPUBufferBindingType_Storage].get(),
                           .offset = offset,
                           .size = bytes != 0 ? bytes : WGPU_WHOLE_SIZE});
    const WGPUBindGroupDescriptor group{
        .layout = layout.get(), .entryCount = entries.size(), .entries = entries.data()};
    bound.groups.emplace_back(wgpu().DeviceCreateBindGroup(device.get(), &group));
  }
  check("binding buffers");
  return bound;
}

WGPUBuffer buffer_of(const Range& range) {
  return range.memory && !range.memory->host ? static_cast<const DeviceMemory*>(range.memory)->buffer.get() : nullptr;
}

}  // namespace treadle::detail::webgpu
