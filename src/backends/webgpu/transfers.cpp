#include "backends/webgpu/transfers.hpp"

namespace treadle::detail::webgpu {
namespace {

/// The start of the buffer that the kernel reads. The bytes to copy follow it.
struct Job {
  uint32_t first, end;
  /// Where in this buffer the first byte to copy lies; 0 for a fill.
  uint32_t source;
  uint32_t word;
};

constexpr const char* kernel = R"(
@group(0) @binding(0) var<storage, read> job: array<u32>;
@group(0) @binding(1) var<storage, read_write> destination: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let first = job[0];
  let end = job[1];
  let at = (first / 4u + id.x) * 4u;
  if (at >= end) { return; }
  var word = job[3];
  if (job[2] != 0u) {
    let source = job[2] + at - first;
    let shift = source % 4u * 8u;
    word = (job[source / 4u] >> shift) | ((job[source / 4u + 1u] << 1u) << (31u - shift));
  }
  let inside = (~0u << ((max(first, at) - at) * 8u)) & (~0u >> (32u - min(end - at, 4u) * 8u));
  if (inside != ~0u) { word = (word & inside) | (destination[at / 4u] & ~inside); }
  destination[at / 4u] = word;
})";

/// A thread takes a word, so that the most for one dispatch is half of the 65,535 groups that any device allows.
constexpr uint64_t group_bytes = 256 * sizeof(uint32_t), piece_bytes = group_bytes << 15;

}  // namespace

void Transfers::copy_words(const Range& source, WGPUBuffer destination, uint64_t offset) {
  if (WGPUBuffer buffer = buffer_of(source))
    wgpu().CommandEncoderCopyBufferToBuffer(stream_.encoder(), buffer, source.offset, destination, offset,
                                            source.bytes);
  else
    stream_.write(destination, offset, source.host(), source.bytes);
}

void Transfers::copy(const Copy& copy) {
  const auto& [source, destination] = copy;
  if (source.bytes == 0) return;
  if (!buffer_of(destination))
    return stream_.read(buffer_of(source), source.offset, {destination.host(), source.bytes});
  if ((source.offset | destination.offset | source.bytes) % 4 != 0 || source.memory == destination.memory)
    return run_kernel(destination, source, 0);
  if (!buffer_of(source) && stream_.has_commands()) stream_.send();  // or the write would overtake them
  copy_words(source, buffer_of(destination), destination.offset);
}

void Transfers::fill(const Fill& fill) {
  const Range& range = fill.destination;
  if (fill.word != 0) return run_kernel(range, {}, fill.word);
  wgpu().CommandEncoderClearBuffer(stream_.encoder(), buffer_of(range), range.offset, range.bytes);
}

void Transfers::run_kernel(const Range& destination, const Range& source, uint32_t word) {
  std::array<Binding, 2> bindings{Binding{0, 0, WGPUBufferBindingType_ReadOnlyStorage},
                                  Binding{0, 1, WGPUBufferBindingType_Storage, buffer_of(destination)}};
  if (!pipeline_.handle) pipeline_ = context_.compile("the kernel that copies", kernel, "main", bindings);
  for (uint64_t done = 0; done < destination.bytes; done += piece_bytes) {
    const uint32_t bytes = std::min(piece_bytes, destination.bytes - done), first = destination.offset + done;
    const uint32_t skipped = source.offset % 4, copied = source.bytes == 0 ? 0 : (skipped + bytes + 3) / 4 * 4;
    const Job job{first, first + bytes, copied == 0 ? 0 : static_cast<uint32_t>(sizeof(Job)) + skipped, word};
    // The kernel reads a word past the end.
    const Owned<WGPUBuffer> buffer = context_.make_buffer(sizeof job + copied + sizeof(uint32_t));
    stream_.write(buffer.get(), 0, &job, sizeof job);
    if (copied != 0) copy_words(source.part(done - skipped, copied), buffer.get(), sizeof job);
    bindings[0].buffer = buffer.get();
    wgpu().ComputePassEncoderDispatchWorkgroups(stream_.pass(context_.bind(pipeline_, bindings)),
                                                bytes / group_bytes + 2, 1, 1);
  }
}

}  // namespace treadle::detail::webgpu
