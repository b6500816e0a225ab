// Each buffer is bound whole and the kernel adds its offset, which therefore need not be a multiple of 256. Arguments
// that lie in one written buffer share a binding, in a pipeline of their own.
#include <cstring>
#include <map>
#include <numeric>

#include <treadle/error.hpp>

#include "backends/webgpu/program.hpp"
#include "bundle/wgsl.hpp"

namespace treadle::detail::webgpu {
namespace {

namespace wgsl = bundle::wgsl;

/// The arguments that lie in one buffer, by their index among the shader's.
struct Cluster {
  Range hull;
  bool writes = false;
  std::vector<size_t> members;

  void add(size_t index, const Range& range, bool is_written) {
    const uint64_t end = std::max(hull.offset + hull.bytes, range.offset + range.bytes);
    hull.offset = std::min(hull.offset, range.offset);
    hull.bytes = end - hull.offset;
    writes |= is_written;
    members.push_back(index);
  }
};

/// What a range takes when it is moved and keeps its alignment.
uint64_t room_for(const Range& range) { return (range.bytes / memory_alignment + 2) * memory_alignment; }

class GeneratedProgram final : public WebgpuProgram {
 public:
  GeneratedProgram(Context& context, const KernelInfo& info, const bundle::Image& image, uint32_t shared_bytes)
      : WebgpuProgram(context, info, image),
        shader_(image.code),
        shared_bytes_(shared_bytes),
        most_bindings_(context.limits.maxStorageBuffersPerShaderStage) {
    // Most launches give each argument its own binding, and a submission should not have to wait for the compiler.
    std::vector<uint32_t> apart(shader_.buffers().size());
    std::iota(apart.begin(), apart.end(), 0);
    if (apart.size() <= most_bindings_) pipeline_for(apart);
  }

  void check_arguments(const std::byte* block) const override {
    if (shader_.buffers().size() <= most_bindings_) return;
    const uint64_t bytes = staged_bytes(gather(ranges_in(block)));
    if (const uint64_t limit = context.limits.maxStorageBufferBindingSize; bytes > limit)
      throw past_limit(info, "bytes in the buffers that must share the last binding", bytes, limit);
  }

  Dispatch prepare(const std::byte* block, const Range& device_block) const override {
    const std::vector<Range> ranges = ranges_in(block);
    std::vector<Cluster> clusters = gather(ranges);
    Dispatch dispatch;
    if (clusters.size() > most_bindings_) stage_smallest(clusters, ranges, dispatch);

    std::vector<uint32_t> numbers(ranges.size());
    for (uint32_t number = 0; number < clusters.size(); ++number)
      for (size_t member : clusters[number].members) numbers[member] = number;
    std::vector<Binding> bindings = bindings_for(numbers);
    bindings[0] = {0, 0, bindings[0].type, buffer_of(device_block), device_block.offset, info.block_bytes};
    for (size_t number = 0; number < clusters.size(); ++number)
      bindings[wgsl::first_binding + number].buffer = buffer_of(clusters[number].hull);
    dispatch.bound = context.bind(pipeline_for(numbers), bindings);
    return dispatch;
  }

 private:
  bool writes(size_t index) const { return shader_.buffers()[index].writes; }

  std::vector<Range> ranges_in(const std::byte* block) const {
    std::vector<Range> ranges;
    ranges.reserve(shader_.buffers().size());
    for (const auto& buffer : shader_.buffers()) ranges.push_back(buffer_at(block, buffer.address_offset));
    return ranges;
  }

  /// The largest come first if there are too many.
  std::vector<Cluster> gather(const std::vector<Range>& ranges) const {
    std::vector<Cluster> clusters;
    for (size_t index = 0; index < ranges.size(); ++index) {
      const Memory* memory = ranges[index].memory;
      bool shares = ranges.size() > most_bindings_;
      for (size_t other = 0; other < ranges.size(); ++other) shares |= ranges[other].memory == memory && writes(other);
      auto found = std::ranges::find(clusters, memory, [](const Cluster& cluster) { return cluster.hull.memory; });
      if (!memory || !shares || found == clusters.end()) found = clusters.insert(clusters.end(), {ranges[index]});
      found->add(index, ranges[index], writes(index));
    }
    if (clusters.size() > most_bindings_)
      std::ranges::stable_sort(clusters, std::greater(), [](const Cluster& cluster) { return cluster.hull.bytes; });
    return clusters;
  }

  uint64_t staged_bytes(const std::vector<Cluster>& clusters) const {
    uint64_t bytes = 0;
    for (size_t i = most_bindings_ - 1; clusters.size() > most_bindings_ && i < clusters.size(); ++i)
      bytes += room_for(clusters[i].hull);
    return bytes;
  }

  /// Moves the smallest clusters into one new buffer, which takes the last binding.
  void stage_smallest(std::vector<Cluster>& clusters, const std::vector<Range>& ranges, Dispatch& dispatch) const {
    const std::span moved = std::span(clusters).subspan(most_bindings_ - 1);
    Cluster all{{dispatch.scratch.emplace_back(context.allocate(staged_bytes(clusters), Placement::device)).get()}};
    for (const auto& [hull, is_written, members] : moved) {
      const Range place = all.hull.part(all.hull.bytes + hull.offset % memory_alignment, hull.bytes);
      dispatch.stage(hull, place, is_written);
      for (size_t member : members) {
        dispatch.patches.emplace_back(shader_.buffers()[member].address_offset,
                                      place.offset + ranges[member].offset - hull.offset);
        all.members.push_back(member);
      }
      all.hull.bytes += room_for(hull);
    }
    clusters.resize(most_bindings_);
    clusters.back() = std::move(all);
  }

  std::vector<Binding> bindings_for(const std::vector<uint32_t>& numbers) const {
    std::vector<Binding> bindings{{0, 0, WGPUBufferBindingType_Uniform}};
    for (size_t index = 0; index < numbers.size(); ++index) {
      const uint32_t number = wgsl::first_binding + numbers[index];
      while (bindings.size() <= number)
        bindings.push_back({0, static_cast<uint32_t>(bindings.size()), WGPUBufferBindingType_ReadOnlyStorage});
      if (writes(index)) bindings[number].type = WGPUBufferBindingType_Storage;
    }
    return bindings;
  }

  const Pipeline& pipeline_for(const std::vector<uint32_t>& numbers) const {
    Pipeline& pipeline = pipelines_[numbers];
    if (pipeline.handle) return pipeline;
    const WGPUConstantEntry size{.key = to_wgpu(wgsl::dynamic_bytes), .value = static_cast<double>(shared_bytes_)};
    const bool sized = shared_bytes_ != 0 && image.code.find(wgsl::dynamic_bytes) != std::string::npos;
    return pipeline = context.compile(info.name, shader_.link(numbers), image.entry, bindings_for(numbers),
                                      {&size, sized ? 1U : 0U});
  }

  const wgsl::Shader shader_;
  const uint32_t shared_bytes_, most_bindings_;
  /// By the binding of each argument.
  mutable std::map<std::vector<uint32_t>, Pipeline> pipelines_;
};

}  // namespace

Range WebgpuProgram::buffer_at(const std::byte* block, uint32_t offset) const {
  const auto read = [&](size_t field) {
    uint64_t value = 0;
    std::memcpy(&value, block + offset + field, sizeof value);
    return value;
  };
  uint64_t bytes = image.prints.empty() ? sizeof(abi::Fault) : sizeof(abi::Log);
  if (const auto span = std::ranges::find(info.buffers, offset, &BufferInfo::offset); span != info.buffers.end())
    bytes = (span->fixed_count != 0 ? span->fixed_count : read(offsetof(abi::Span, count))) * span->element_size;
  const Range start = bytes == 0 ? Range{} : context.find(read(offsetof(abi::Span, address)));
  return start.memory ? start.part(0, bytes) : Range{};
}

std::unique_ptr<Program> load_generated(Context& context, const KernelInfo& info, const bundle::Image& image,
                                        uint32_t shared_bytes) {
  return std::make_unique<GeneratedProgram>(context, info, image, shared_bytes);
}

}  // namespace treadle::detail::webgpu
