#include <treadle/device.hpp>

#include <treadle/error.hpp>

#include "runtime/queue.hpp"

namespace treadle {

size_t detail::bytes_of(size_t count, size_t element_size) {
  if (count > SIZE_MAX / element_size) throw OutOfMemory("the device", SIZE_MAX);
  return count * element_size;
}

const DeviceInfo& Device::info() const { return queue_->info; }

bool Device::supports(AnyKernel kernel) const { return kernel && detail::can_run(kernel.decoded(), info()); }

const std::string& Device::profile(AnyKernel kernel) const {
  return detail::choose_image(kernel.decoded(), info()).profile;
}

AnyBuffer Device::allocate(size_t bytes, bool zeroed, const std::source_location& where) const {
  AnyBuffer buffer(queue_->allocate_region(bytes));
  if (bytes == 0) return buffer;
  queue_->device_pool().label(*buffer.region().storage->allocation, bytes, where);
  if (zeroed) {
    // A block is a whole number of words, so clearing a little past the end saves a ragged one.
    detail::Region words = buffer.region();
    words.bytes = (bytes + sizeof(uint32_t) - 1) & -sizeof(uint32_t);
    Commands commands = record();
    commands.fill(Buffer<uint32_t>(std::move(words)), 0);
    queue_->submit(commands.recording_);
  }
  return buffer;
}

void Device::wait() const {
  if (auto fault = queue_->drain(); fault && !fault->reported.exchange(true)) fault->raise();
}

MemoryUse Device::memory() const { return queue_->memory(); }

void Device::set_budget(size_t bytes) const {
  queue_->device_pool().set_budget(bytes);
  if (memory().reserved > bytes) trim();
}

std::vector<LiveBuffer> Device::live_buffers() const { return queue_->device_pool().live_buffers(); }

void Device::trim() const { queue_->trim(); }

}  // namespace treadle
