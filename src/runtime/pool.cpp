#include "runtime/pool.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "runtime/trace.hpp"

namespace treadle::detail {
namespace {

// A class's slabs double from the first size to the last. Vulkan promises only 4,096 allocations, and with these sizes
// that many hold at least 64 GiB.
constexpr size_t first_slab_bytes = size_t{64} << 10, last_slab_bytes = size_t{32} << 20;

/// The widest step between classes, so that a buffer which nearly fills a device still fits.
constexpr size_t widest_step = size_t{16} << 20;

/// Eight classes to each doubling waste at most an eighth.
size_t step_at(size_t bytes) { return std::clamp(std::bit_floor(bytes) / 8, memory_alignment, widest_step); }

}  // namespace

size_t size_class(size_t bytes) { return (bytes + step_at(bytes) - 1) & -step_at(bytes); }

size_t largest_class_within(size_t bytes) { return bytes & -step_at(bytes); }

struct Pool::Lease : Allocation {
  Lease(Pool& pool, Spot spot, size_t block_bytes)
      : Allocation{{spot.slab->memory.get(), spot.offset, block_bytes}}, pool(pool), spot(spot) {}
  Lease(const Lease&) = delete;
  ~Lease() { pool.give_back(*this); }
  Pool& pool;
  Spot spot;
  std::optional<std::list<LiveBuffer>::iterator> label;
};

std::shared_ptr<Allocation> Pool::take(size_t bytes, bool may_grow) {
  size_t block_bytes = size_class(bytes);
  std::lock_guard lock(mutex_);
  if (use_.in_use + block_bytes > use_.budget) return nullptr;
  Class& group = classes_[block_bytes];
  if (group.free.empty() && !(may_grow && grow(group, block_bytes))) return nullptr;
  auto lease = std::make_shared<Lease>(*this, group.free.back(), block_bytes);
  group.free.pop_back();
  ++lease->spot.slab->blocks_in_use;
  use_.in_use += block_bytes;
  use_.peak = std::max(use_.peak, use_.in_use);
  trace_use();
  return lease;
}

bool Pool::grow(Class& group, size_t block_bytes) {
  size_t wanted = group.slabs.empty() ? first_slab_bytes : std::min(2 * group.slabs.back().bytes, last_slab_bytes);
  // Slabs that are partly used must not crowd out what would fit.
  wanted = std::min(wanted, use_.budget / 64);
  size_t bytes = backend_.traits.lone_blocks ? block_bytes : std::max<size_t>(wanted / block_bytes, 1) * block_bytes;
  auto ask_driver = [&] {
    return use_.reserved + bytes > use_.budget
               ? nullptr
               : backend_.noting_loss([&] { return backend_.allocate(bytes, placement_); });
  };
  auto memory = ask_driver();
  if (!memory) {
    for (auto& [size, other] : classes_) drop_idle_slabs(other);
    bytes = block_bytes;
    memory = ask_driver();
    if (!memory) return false;
  }
  group.free.reserve(std::bit_ceil(group.blocks + bytes / block_bytes));
  Slab& slab = group.slabs.emplace_back(Slab{std::move(memory), bytes});
  group.blocks += bytes / block_bytes;
  for (size_t end = bytes; end > 0; end -= block_bytes) group.free.push_back({&slab, end - block_bytes});
  use_.reserved += bytes;
  ++use_.driver_allocations;
  return true;
}

void Pool::give_back(const Lease& lease) {
  const Spot spot = lease.spot;
  const size_t block_bytes = lease.range.bytes;
  std::lock_guard lock(mutex_);
  if (lease.label) spare_labels_.splice(spare_labels_.end(), live_, *lease.label);
  Class& group = classes_[block_bytes];
  group.free.push_back(spot);
  use_.in_use -= block_bytes;
  trace_use();
  if (--spot.slab->blocks_in_use > 0) return;
  // Other sizes go first: this one was wanted last, so it is the likeliest to be wanted again.
  auto too_much = [&] { return use_.reserved - use_.in_use > idle_limit_ || use_.reserved > use_.budget; };
  for (auto other = classes_.rbegin(); too_much() && other != classes_.rend(); ++other)
    if (&other->second != &group) drop_idle_slabs(other->second);
  if (too_much()) drop_idle_slabs(group);
}

void Pool::drop_idle_slabs(Class& group) {
  group.blocks -= std::erase_if(group.free, [](const Spot& spot) { return spot.slab->blocks_in_use == 0; });
  group.slabs.remove_if([&](const Slab& slab) {
    if (slab.blocks_in_use == 0) use_.reserved -= slab.bytes;
    return slab.blocks_in_use == 0;
  });
}

void Pool::trim() {
  std::lock_guard lock(mutex_);
  for (auto& [size, group] : classes_) drop_idle_slabs(group);
  spare_labels_.clear();
}

void Pool::trace_use() const {
  if (!traced_as.empty()) trace::add_memory(traced_as, use_.in_use, use_.reserved);
}

void Pool::set_budget(size_t bytes) {
  std::lock_guard lock(mutex_);
  use_.budget = bytes;
}

void Pool::label(Allocation& allocation, size_t bytes, const std::source_location& where) {
  std::lock_guard lock(mutex_);
  if (spare_labels_.empty()) spare_labels_.emplace_back();
  const auto label = std::prev(spare_labels_.end());
  // The name is copied, since the library that holds it may be unloaded first.
  label->bytes = bytes, label->where.file = where.file_name(), label->where.line = where.line();
  live_.splice(live_.end(), spare_labels_, label);
  static_cast<Lease&>(allocation).label = label;
}

std::vector<LiveBuffer> Pool::live_buffers() const {
  std::lock_guard lock(mutex_);
  return {live_.begin(), live_.end()};
}

MemoryUse Pool::use() const {
  std::lock_guard lock(mutex_);
  return use_;
}

}  // namespace treadle::detail
