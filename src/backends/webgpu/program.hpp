// Loaded kernels, and how a launch's buffers meet WebGPU's rules for bindings.
#pragma once

#include <utility>

#include "backends/webgpu/context.hpp"

namespace treadle::detail::webgpu {

/// A launch, ready to run any number of times. A buffer that cannot be bound where it lies runs from a copy.
struct Dispatch {
  Bound bound;
  std::vector<std::unique_ptr<Memory>> scratch;
  std::vector<Copy> before, after;
  /// Words to put in the device's copy of the argument block, by their place in it.
  std::vector<std::pair<uint32_t, uint32_t>> patches;

  /// Has the launch use `place` for `original`.
  void stage(const Range& original, const Range& place, bool writes) {
    before.push_back({original, place});
    if (writes) after.push_back({place, original});
  }
};

struct WebgpuProgram : Program {
  WebgpuProgram(Context& context, const KernelInfo& info, const bundle::Image& image)
      : Program(info, image), context(context) {}

  /// Binds the buffers that `block` names. `device_block` is where it will be. One thread at a time may call this.
  virtual Dispatch prepare(const std::byte* block, const Range& device_block) const = 0;

  /// The buffer whose address `block` holds at `offset`; one with no bytes has no memory.
  Range buffer_at(const std::byte* block, uint32_t offset) const;

  Context& context;
};

/// Loads WGSL that the compiler wrote: see bundle/wgsl.hpp.
std::unique_ptr<Program> load_generated(Context& context, const KernelInfo& info, const bundle::Image& image,
                                        uint32_t shared_bytes);

/// Loads the user's own WGSL.
std::unique_ptr<Program> load_native(Context& context, const KernelInfo& info, const bundle::Image& image);

}  // namespace treadle::detail::webgpu
