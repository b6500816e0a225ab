#include "runtime/recording.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include <treadle/error.hpp>

#include "runtime/parallel.hpp"
#include "runtime/queue.hpp"

namespace treadle::detail {
namespace {

constexpr size_t word_bytes = sizeof(uint32_t);

/// A pattern that is no word starts as this many bytes from the host, and doubles on the device.
constexpr size_t seed_bytes = size_t{64} << 10;

/// `count` bytes of `pattern` repeated, from `phase` on.
std::vector<std::byte> repeated(std::span<const std::byte> pattern, size_t phase, size_t count) {
  std::vector<std::byte> bytes(count);
  for (size_t i = 0; i < count; ++i) bytes[i] = pattern[(phase + i) % pattern.size()];
  return bytes;
}

bool repeats_each_word(std::span<const std::byte> pattern) {
  size_t period = std::gcd(pattern.size(), word_bytes);
  return std::ranges::equal(pattern.subspan(period), pattern.first(pattern.size() - period));
}

}  // namespace

Place::Place(const Region& region) : range{nullptr, region.address, region.bytes} {
  if (!region.storage) return;
  allocation = region.storage->allocation;
  range = allocation->range.part(region.address - allocation->range.address(), region.bytes);
}

Place Place::part(size_t first, size_t bytes) const {
  Place result = *this;
  result.range = range.part(first, bytes);
  return result;
}

void check_device(const Region& region, const Queue& queue, const std::string& operation, const std::string& argument) {
  if (region.bytes == 0 || (region.storage && region.storage->queue.get() == &queue)) return;
  if (!region.storage) throw ShapeError(operation, argument, "is host memory: upload it, or use treadle::run");
  throw ShapeError(operation, argument,
                   "is on another device: " + region.storage->queue->info.id + ", not this " + queue.info.id);
}

void check_same_size(const char* operation, const char* argument, size_t bytes, size_t expected) {
  if (bytes != expected)
    throw ShapeError(operation, argument, "has " + std::to_string(bytes) + " bytes, not " + std::to_string(expected));
}

void check_bindings(const Arguments& arguments, const Queue& queue, bool host_allowed) {
  static const auto* const unnamed = new BufferInfo{.name = "a buffer"};
  for (const auto& [region, span, writes] : arguments.bindings())
    if (region.storage || !host_allowed)
      check_device(region, queue, arguments.info().name, (span ? span : unnamed)->name);
  check_extents(arguments);
}

void check_extents(const Arguments& arguments) {
  for (const auto& [region, span, writes] : arguments.bindings())
    if (span && span->fixed_count != 0 && region.bytes != size_t{span->fixed_count} * span->element_size)
      throw ShapeError(arguments.info().name, span->name,
                       "must have " + std::to_string(span->fixed_count) + " elements, and has " +
                           std::to_string(region.bytes / span->element_size));
}

void Recording::note(const Place& place, bool reads, bool writes) {
  uint64_t begin = place.range.address();
  uses.push_back(
      {{begin, begin + place.range.bytes, reads, writes}, static_cast<uint32_t>(commands.size()), place.allocation});
}

void Recording::launch(Queue& queue, const Arguments& arguments, const abi::Header& header, size_t shared_bytes,
                       const Region& counts) {
  const Program& program = queue.programs.get(arguments.decoded(), shared_bytes);
  // The user's own code cannot be told where its part of a launch begins.
  for (size_t axis = 0; axis < 3 && program.image.native; ++axis)
    if (uint32_t limit = queue.info.limits.group_count[axis]; header.group_count[axis] > limit)
      throw Unsupported("kernel " + program.info.name, "groups along an axis", std::to_string(header.group_count[axis]),
                        "at most " + std::to_string(limit));
  program.check_arguments(arguments.block().data());

  for_each_part(header.group_count, queue.info.limits.group_count, [&](auto first, auto groups) {
    const auto command = static_cast<uint32_t>(commands.size());
    const size_t offset = block_bytes();
    for (const auto& [at, param] : arguments.params()) patches.push_back({param.cell(), offset + at, command});
    for (const auto& [region, span, writes] : arguments.bindings())
      if (region.bytes != 0)
        uses.push_back({{region.address, region.address + region.bytes, !span || span->reads, writes},
                        command,
                        region.storage ? region.storage->allocation : nullptr});
    Place indirect(counts);
    if (counts.bytes != 0) note(indirect, true, false);
    abi::Header part = header;
    part.first_group = first;
    add_launch(queue.traits, {&program, 0, groups, header.dynamic_shared_bytes, indirect.range}, part,
               arguments.block().data());
  });
}

void Recording::add_launch(const Traits& traits, Launch launch, abi::Header header, const std::byte* arguments) {
  const Program& program = *launch.program;
  const size_t alignment = traits.blocks_on_device ? memory_alignment : abi::block_alignment;
  launch.block = block_bytes();
  blocks.resize(blocks.size() + ((program.info.block_bytes + alignment - 1) & -alignment) / sizeof(Line));
  header.launch = static_cast<uint32_t>(commands.size());
  std::memcpy(block(launch.block), arguments, program.info.block_bytes);
  std::memcpy(block(launch.block), &header, sizeof header);
  commands.push_back({launch});
  prints |= !program.image.prints.empty() && !traits.is_host;
  checked |= !program.image.sites.empty() || prints;
  stamp_for_trace();
}

void Recording::copy(const Place& source, const Place& destination) {
  if (source.range.bytes == 0) return;
  note(source, true, false);
  note(destination, false, true);
  commands.push_back({Copy{source.range, destination.range}});
  stamp_for_trace();
}

Place Recording::stage(Queue& queue, size_t bytes) {
  Place staging(queue.allocate(bytes, Placement::host), bytes);
  staged_bytes += bytes;
  return staging;
}

void Recording::write(Queue& queue, const Place& destination, std::span<const std::byte> values) {
  if (values.empty()) return;
  Place staging = stage(queue, values.size());
  staging_copy(staging.range.host(), values.data(), values.size());
  copy(staging, destination);
}

void Recording::read(Queue& queue, const Place& source, std::span<std::byte> destination) {
  if (queue.traits.is_host || destination.empty()) return copy(source, Place(destination));
  Place staging = stage(queue, destination.size());
  copy(source, staging);
  deliveries.push_back({staging.range.host(), destination});
}

void Recording::fill(Queue& queue, const Place& destination, std::span<const std::byte> value) {
  size_t bytes = destination.range.bytes;
  size_t head = -destination.range.address() % word_bytes, tail = (bytes - head) % word_bytes;
  if (bytes < head + word_bytes || !repeats_each_word(value)) {
    size_t done = std::min(bytes, std::max<size_t>(seed_bytes / value.size(), 1) * value.size());
    write(queue, destination.part(0, done), repeated(value, 0, done));
    for (size_t step; (step = std::min(done, bytes - done)) != 0; done += step)
      copy(destination.part(0, step), destination.part(done, step));
    return;
  }
  // Drivers fill whole words, so ragged ends come from the host. Both go through one allocation, which may throw.
  if (head + tail != 0) {
    Place ends = stage(queue, 2 * word_bytes);
    std::ranges::copy(repeated(value, 0, head), ends.range.host());
    std::ranges::copy(repeated(value, bytes - tail, tail), ends.range.host() + word_bytes);
    copy(ends.part(0, head), destination.part(0, head));
    copy(ends.part(word_bytes, tail), destination.part(bytes - tail, tail));
  }
  std::array<std::byte, word_bytes> word;
  for (size_t i = 0; i < word_bytes; ++i) word[i] = value[(head + i) % value.size()];
  Place middle = destination.part(head, bytes - head - tail);
  note(middle, false, true);
  commands.push_back({Fill{middle.range, std::bit_cast<uint32_t>(word)}});
  stamp_for_trace();
}

void Recording::deliver() const {
  for (const auto& [source, destination] : deliveries) staging_copy(destination.data(), source, destination.size());
}

void Recording::stamp_for_trace() {
  if (traced) commands.push_back({Stamp{timestamps++}});
}

void Recording::refresh_params() {
  if (patches.empty()) return;
  std::lock_guard lock(Cell::mutex);
  for (const Patch& patch : patches) {
    const auto& value = patch.cell->bytes;
    if (std::memcmp(block(patch.offset), value.data(), value.size()) == 0) continue;
    if (changed.empty() || changed.back() != patch.command) changed.push_back(patch.command);
    std::memcpy(block(patch.offset), value.data(), value.size());
  }
}

RecordingSize Recording::size() const {
  return {commands.size(), blocks.size(), uses.size(), patches.size(), deliveries.size(), kept.size()};
}

void Recording::truncate(const RecordingSize& size) {
  const auto cut = [](auto& items, size_t count) { items.erase(items.begin() + count, items.end()); };
  cut(commands, size.commands);
  cut(blocks, size.blocks);
  cut(uses, size.uses);
  cut(patches, size.patches);
  cut(deliveries, size.deliveries);
  cut(kept, size.kept);
}

void Recording::forget_runs() {
  prepared.reset();
  runs = last_ticket = 0;
  sealed = ran_whole = false;
}

void Recording::clear() {
  forget_runs();
  truncate({});
  changed.clear();
  checked_times.clear();
  block_memory.reset();
  timestamps = staged_bytes = 0;
  if (fault_slot.log) fault_slot = {};
  checked = prints = false;
}

}  // namespace treadle::detail
