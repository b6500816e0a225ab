// Host memory that a device reaches directly.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <utility>

#include <treadle/device.hpp>

namespace treadle {

/// Memory for `std::pmr` containers, whose transfers to and from one device need no copy by the host. It comes from the
/// device's pool, cannot be paged out, and is not for a forked child. It must outlive its containers.
class PinnedMemory final : public std::pmr::memory_resource {
 public:
  explicit PinnedMemory(Device device) : device_(std::move(device)) {}

 private:
  /// Throws `OutOfMemory`, or `Unsupported` for an alignment over 256.
  void* do_allocate(size_t bytes, size_t alignment) override;
  void do_deallocate(void* start, size_t bytes, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Device device_;
};

}  // namespace treadle
