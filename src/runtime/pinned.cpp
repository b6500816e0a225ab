#include "runtime/pinned.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include <treadle/error.hpp>
#include <treadle/pinned.hpp>

#include "runtime/queue.hpp"

namespace treadle {
namespace {

struct PinnedBlocks {
  std::mutex mutex;
  /// By their addresses, highest first.
  std::map<const std::byte*, detail::Storage, std::greater<>> blocks;
};

/// Never destroyed, so that a static container may still give its memory back.
PinnedBlocks& pinned_blocks() {
  static auto* const instance = new PinnedBlocks;
  return *instance;
}

}  // namespace

void* PinnedMemory::do_allocate(size_t bytes, size_t alignment) {
  if (alignment > detail::memory_alignment)
    throw Unsupported("pinned memory", "alignment", std::to_string(alignment), "at most 256");
  // A back end that only imitates such memory may align it as `new` does.
  auto allocation = device_.queue()->allocate(std::max(bytes, bytes + alignment), detail::Placement::host);
  std::byte* start = allocation->range.host();
  start += -reinterpret_cast<uintptr_t>(start) % alignment;
  const std::lock_guard lock(pinned_blocks().mutex);
  pinned_blocks().blocks.emplace(start, detail::Storage{device_.queue(), std::move(allocation)});
  return start;
}

void PinnedMemory::do_deallocate(void* start, size_t /*bytes*/, size_t /*alignment*/) {
  const std::lock_guard lock(pinned_blocks().mutex);
  pinned_blocks().blocks.erase(static_cast<std::byte*>(start));
}

std::optional<detail::Place> detail::find_pinned(const Queue& queue, std::span<const std::byte> host) {
  if (queue.traits.is_host) return {};
  queue.check_process();
  const std::lock_guard lock(pinned_blocks().mutex);
  const auto found = pinned_blocks().blocks.lower_bound(host.data());
  if (found == pinned_blocks().blocks.end()) return {};
  const auto& [owner, allocation] = found->second;
  // The queues of one CUDA device share their memory.
  const bool reaches =
      owner.get() == &queue || (queue.info.features.has(Feature::cuda) && owner->info.id == queue.info.id);
  const size_t offset = host.data() - allocation->range.host();
  if (!reaches || offset + host.size() > allocation->range.bytes) return {};
  return Place(allocation, offset + host.size()).part(offset, host.size());
}

}  // namespace treadle
