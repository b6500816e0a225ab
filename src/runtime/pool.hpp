// Memory taken from a driver in slabs and handed out in size classes.
#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <vector>

#include <treadle/device.hpp>

#include "runtime/backend.hpp"

namespace treadle::detail {

/// A block of a pool, which goes back when the last owner lets go.
struct Allocation {
  Range range;
};

/// The size of the block that holds `bytes`.
size_t size_class(size_t bytes);

/// The size of the largest block that is no larger than `bytes`.
size_t largest_class_within(size_t bytes);

/// One placement's memory. It must outlive its allocations.
class Pool {
 public:
  /// Keeps at most about `idle_limit` bytes that nothing uses. `mutex` guards it.
  Pool(Backend& backend, Placement placement, size_t idle_limit, std::mutex& mutex)
      : backend_(backend), placement_(placement), idle_limit_(idle_limit), mutex_(mutex) {}

  /// A block that the pool already has, or null.
  std::shared_ptr<Allocation> reuse(size_t bytes) { return take(bytes, false); }
  /// A block, from the driver if need be; null if it has no more.
  std::shared_ptr<Allocation> allocate(size_t bytes) { return take(bytes, true); }
  /// Frees every slab that is not in use.
  void trim();
  MemoryUse use() const;
  /// From now on nothing is allocated that would take the pool past `bytes`.
  void set_budget(size_t bytes);
  /// Lists one of this pool's blocks among `live_buffers` until it comes back.
  void label(Allocation& allocation, size_t bytes, const std::source_location& where);
  std::vector<LiveBuffer> live_buffers() const;

  /// If not empty, the pool's use goes in the trace under this name.
  std::string traced_as;

 private:
  struct Slab {
    std::unique_ptr<Memory> memory;
    size_t bytes, blocks_in_use = 0;
  };
  struct Spot {
    Slab* slab;
    size_t offset;
  };
  struct Class {
    std::list<Slab> slabs;
    /// It has room for all `blocks`, so that giving one back allocates nothing.
    std::vector<Spot> free;
    size_t blocks = 0;
  };
  struct Lease;

  std::shared_ptr<Allocation> take(size_t bytes, bool may_grow);
  bool grow(Class& group, size_t block_bytes);
  void give_back(const Lease& lease);
  void trace_use() const;
  void drop_idle_slabs(Class& group);

  Backend& backend_;
  Placement placement_;
  size_t idle_limit_;
  std::mutex& mutex_;
  std::map<size_t, Class> classes_;
  MemoryUse use_;
  /// Labels go from one list to the other, so that a warm pool allocates none.
  std::list<LiveBuffer> live_, spare_labels_;
};

}  // namespace treadle::detail
