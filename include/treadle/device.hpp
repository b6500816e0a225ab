// A device: where buffers live and commands run.
#pragma once

#include <cstddef>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <treadle/buffer.hpp>
#include <treadle/commands.hpp>
#include <treadle/device_info.hpp>
#include <treadle/future.hpp>
#include <treadle/module.hpp>

namespace treadle {

/// Asks for a buffer whose contents are not set.
inline constexpr struct Uninitialized {
} uninitialized;

/// What a device's pool holds.
struct MemoryUse {
  /// Bytes in buffers that are alive or that work still uses.
  size_t in_use = 0;
  /// Bytes taken from the driver, those in use included.
  size_t reserved = 0;
  /// How often the pool has gone to the driver.
  size_t driver_allocations = 0;
  /// The most that `in_use` has been.
  size_t peak = 0;
  /// The most that `reserved` may be.
  size_t budget = SIZE_MAX;
};

/// A buffer whose memory has not been freed, and the line that made it.
struct LiveBuffer {
  size_t bytes;
  SourceLine where;
};

/// An open device. Copies share it, and any number of threads may use it at once.
class Device {
 public:
  /// Opens "cpu", "cuda", "vulkan:1" and so on; with no name, TREADLE_DEVICE or else the best device. It then acts as
  /// if it lacked the features in `without`. Opening a device that is open gives the same one, unless it was lost.
  /// Throws `Unsupported`, with the reason, if there is no such device.
  static Device open(std::string_view name = {}, Features without = {});
  /// Every device, or those of one back end. A back end that has none gives one entry that is not `usable`.
  static std::vector<DeviceInfo> list(std::string_view backend = {});

  explicit Device(std::shared_ptr<detail::Queue> queue) : queue_(std::move(queue)) {}

  const DeviceInfo& info() const;
  const Features& features() const { return info().features; }
  const Limits& limits() const { return info().limits; }

  /// Whether the kernel can run here. Loads nothing.
  bool supports(AnyKernel kernel) const;
  /// The form of the kernel that runs here, such as "avx2" or "sm_90a". Throws `Unsupported` if there is none.
  const std::string& profile(AnyKernel kernel) const;

  /// `count` elements, all zero.
  template <class T>
  Buffer<T> buffer(size_t count, std::source_location where = std::source_location::current()) const {
    return Buffer<T>(allocate(detail::bytes_of(count, sizeof(T)), true, where).region());
  }
  template <class T>
  Buffer<T> buffer(size_t count, Uninitialized, std::source_location where = std::source_location::current()) const {
    return Buffer<T>(allocate(detail::bytes_of(count, sizeof(T)), false, where).region());
  }
  /// A buffer holding a copy of a contiguous range.
  template <class Range>
  auto upload(const Range& values, std::source_location where = std::source_location::current()) const {
    auto result = buffer<std::remove_cvref_t<decltype(*std::data(values))>>(std::size(values), uninitialized, where);
    result.write({std::data(values), std::size(values)});
    return result;
  }

  /// An empty recording.
  Commands record() const { return Commands(queue_); }
  /// Runs `commands` after all that was submitted before. From the second time on they are replayed as a whole.
  Future<> submit(const Commands& commands) const;
  /// Waits for all that was submitted, and throws a fault that nothing has reported yet.
  void wait() const;

  /// What the pool holds of the device's own memory.
  MemoryUse memory() const;
  /// Has the pool take at most `bytes` from the driver: a buffer that does not fit throws `OutOfMemory`.
  void set_budget(size_t bytes) const;
  /// The buffers made by `buffer` and `upload` that something still holds, oldest first.
  std::vector<LiveBuffer> live_buffers() const;
  /// Gives unused memory back to the driver.
  void trim() const;

  /// The device, as the runtime knows it.
  const std::shared_ptr<detail::Queue>& queue() const { return queue_; }
  friend bool operator==(const Device&, const Device&) = default;

 private:
  AnyBuffer allocate(size_t bytes, bool zeroed, const std::source_location& where) const;

  std::shared_ptr<detail::Queue> queue_;
};

}  // namespace treadle
