// The user's own WGSL sees exactly the range that it is given. That goes through a copy if it starts off the device's
// alignment, or if it is only read while the same buffer is written through another binding.
#include <treadle/error.hpp>

#include "backends/webgpu/program.hpp"

namespace treadle::detail::webgpu {
namespace {

/// Each parameter is one span, so that slots and buffers correspond.
class NativeProgram final : public WebgpuProgram {
 public:
  NativeProgram(Context& context, const KernelInfo& info, const bundle::Image& image)
      : WebgpuProgram(context, info, image) {
    for (const Slot& slot : info.slots)
      bindings_.push_back({slot.set, slot.binding,
                           slot.kind == Slot::Kind::uniform           ? WGPUBufferBindingType_Uniform
                           : info.buffers.at(bindings_.size()).writes ? WGPUBufferBindingType_Storage
                                                                      : WGPUBufferBindingType_ReadOnlyStorage});
    try {
      pipeline_ = context.compile(info.where.file, image.code, image.entry, bindings_);
    } catch (const DeviceLost&) {
      throw;
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error& error) {
      throw CompileError(error.what());
    }
  }

  void check_arguments(const std::byte* block) const override {
    const std::vector<Range> ranges = ranges_in(block);
    const auto end = [](const Range& range) { return range.address() + range.bytes; };
    for (size_t i = 0; i < ranges.size(); ++i)
      for (size_t j = 0; j < i; ++j)
        if (info.buffers[i].writes && info.buffers[j].writes && ranges[i].address() < end(ranges[j]) &&
            ranges[j].address() < end(ranges[i]))
          throw ShapeError(info.name, info.buffers[i].name,
                           "overlaps " + info.buffers[j].name + ", and WGSL may not write both");
  }

  Dispatch prepare(const std::byte* block, const Range&) const override {
    const std::vector<Range> ranges = ranges_in(block);
    Dispatch dispatch;
    std::vector<Binding> bindings = bindings_;
    for (size_t index = 0; index < ranges.size(); ++index) {
      Range range = ranges[index];
      // No binding may be shorter than one element, or end inside a word.
      const uint64_t bytes = (std::max<uint64_t>(range.bytes, info.buffers[index].element_size) + 3) / 4 * 4;
      if (needs_copy(ranges, index)) {
        range = {dispatch.scratch.emplace_back(context.allocate(bytes, Placement::device)).get(), 0, range.bytes};
        dispatch.stage(ranges[index], range, info.buffers[index].writes);
      }
      Binding& binding = bindings[index];
      binding = {binding.group, binding.number, binding.type, buffer_of(range), range.offset, bytes};
    }
    dispatch.bound = context.bind(pipeline_, bindings);
    return dispatch;
  }

 private:
  std::vector<Range> ranges_in(const std::byte* block) const {
    std::vector<Range> ranges;
    ranges.reserve(info.buffers.size());
    for (const BufferInfo& buffer : info.buffers) ranges.push_back(buffer_at(block, buffer.offset));
    return ranges;
  }

  bool needs_copy(const std::vector<Range>& ranges, size_t index) const {
    const Range& own = ranges[index];
    if (!own.memory) return true;
    bool copied = own.offset % (bindings_[index].type == WGPUBufferBindingType_Uniform
                                    ? context.limits.minUniformBufferOffsetAlignment
                                    : context.limits.minStorageBufferOffsetAlignment) !=
                  0;
    for (size_t other = 0; other < ranges.size(); ++other)
      copied |= ranges[other].memory == own.memory && info.buffers[other].writes && !info.buffers[index].writes;
    return copied;
  }

  std::vector<Binding> bindings_;
  Pipeline pipeline_;
};

}  // namespace

std::unique_ptr<Program> load_native(Context& context, const KernelInfo& info, const bundle::Image& image) {
  return std::make_unique<NativeProgram>(context, info, image);
}

}  // namespace treadle::detail::webgpu
