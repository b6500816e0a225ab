// An open WebGPU device, and what is made on it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/webgpu/api.hpp"
#include "runtime/address_book.hpp"

namespace treadle::detail::webgpu {

/// A device that can be opened.
struct Adapter {
  Owned<WGPUAdapter> handle;
  WGPULimits limits{};
  bool has(auto feature) const { return wgpu().AdapterHasFeature(handle.get(), static_cast<WGPUFeatureName>(feature)); }
};

/// Where a shader expects a buffer, and the part of one that it gets there. No bytes stand for the whole buffer.
struct Binding {
  uint32_t group, number;
  WGPUBufferBindingType type;
  WGPUBuffer buffer = nullptr;
  uint64_t offset = 0, bytes = 0;
};

struct Pipeline {
  Owned<WGPUComputePipeline> handle;
  std::vector<Owned<WGPUBindGroupLayout>> layouts;
};

/// A pipeline with its buffers.
struct Bound {
  WGPUComputePipeline pipeline = nullptr;
  std::vector<Owned<WGPUBindGroup>> groups;
};

/// Any thread may use it, and it must outlive what it made.
class Context {
 public:
  Context(const Adapter& adapter, Features features);

  Owned<WGPUBuffer> make_buffer(uint64_t bytes, WGPUBufferUsage usage) const;
  /// A buffer that any command can use.
  Owned<WGPUBuffer> make_buffer(uint64_t bytes) const;
  /// Host memory is plain memory, since WebGPU cannot use a buffer that is mapped. Throws `OutOfMemory`.
  std::unique_ptr<Memory> allocate(size_t bytes, Placement placement);
  /// The empty range at an address in device memory.
  Range find(uint64_t address) const { return addresses_.find(address); }

  /// Compiles WGSL whose entry takes `bindings`, of which the places and types matter. Errors name `label`.
  Pipeline compile(const std::string& label, std::string code, std::string_view entry,
                   std::span<const Binding> bindings, std::span<const WGPUConstantEntry> constants = {}) const;
  /// A binding without a buffer gets a spare one.
  Bound bind(const Pipeline& pipeline, std::span<const Binding> bindings) const;

  const WGPULimits limits;
  const bool has_timestamps;
  const Owned<WGPUDevice> device;
  const Owned<WGPUQueue> queue;

 private:
  AddressBook addresses_;
  /// One to read and one to write, as no buffer may be both.
  std::array<Owned<WGPUBuffer>, 2> spares_;
};

/// The buffer that `range` is part of, or null if it is not in device memory.
WGPUBuffer buffer_of(const Range& range);

/// Opens a device, with subgroups if `features` has them.
std::unique_ptr<Backend> open(const Adapter& adapter, Features features);

}  // namespace treadle::detail::webgpu
