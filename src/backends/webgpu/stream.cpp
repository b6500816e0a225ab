#include "backends/webgpu/stream.hpp"

#include <bit>
#include <thread>

#include <treadle/error.hpp>

#include "runtime/parallel.hpp"

namespace treadle::detail::webgpu {
namespace {

/// Buffers to read through are kept up to this size, which holds a piece of `Buffer::read` at any offset.
constexpr size_t largest_kept = size_t{16} << 20;

size_t whole_words(size_t bytes) { return (bytes + 3) & ~size_t{3}; }

}  // namespace

void Stream::end_pass() {
  if (pass_) wgpu().ComputePassEncoderEnd(pass_.get());
  pass_.reset();
}

WGPUCommandEncoder Stream::encoder() {
  end_pass();
  if (!encoder_) encoder_.reset(wgpu().DeviceCreateCommandEncoder(context_.device.get(), nullptr));
  return encoder_.get();
}

WGPUComputePassEncoder Stream::pass(const Bound& bound) {
  if (!pass_) pass_.reset(wgpu().CommandEncoderBeginComputePass(encoder(), nullptr));
  wgpu().ComputePassEncoderSetPipeline(pass_.get(), bound.pipeline);
  for (uint32_t group = 0; group < bound.groups.size(); ++group)
    wgpu().ComputePassEncoderSetBindGroup(pass_.get(), group, bound.groups[group].get(), 0, nullptr);
  return pass_.get();
}

void Stream::write(WGPUBuffer buffer, uint64_t offset, const void* data, size_t bytes) const {
  wgpu().QueueWriteBuffer(context_.queue.get(), buffer, offset, data, bytes);
}

void Stream::read(WGPUBuffer buffer, uint64_t offset, std::span<std::byte> destination) {
  const size_t skipped = offset % 4, bytes = whole_words(skipped + destination.size());
  Reading reading{nullptr, bytes > largest_kept ? bytes : std::bit_ceil(bytes), skipped, destination};
  if (const std::lock_guard lock(mutex_); auto kept = idle_.extract(reading.capacity))
    reading.buffer = std::move(kept.mapped());
  if (!reading.buffer)
    reading.buffer = context_.make_buffer(reading.capacity, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
  wgpu().CommandEncoderCopyBufferToBuffer(encoder(), buffer, offset - skipped, reading.buffer.get(), 0, bytes);
  readings_.push_back(std::move(reading));
}

void Stream::note_progress(bool succeeded, void* progress) {
  const std::unique_ptr<std::shared_ptr<Progress>> own(static_cast<std::shared_ptr<Progress>*>(progress));
  if (!succeeded) (*own)->failed = true;
  --(*own)->awaited;
}

void Stream::send() {
  end_pass();
  const Owned<WGPUCommandBuffer> commands(encoder_ ? wgpu().CommandEncoderFinish(encoder_.get(), nullptr) : nullptr);
  encoder_.reset();
  check("recording commands");  // wgpu would end the process if they were submitted
  WGPUCommandBuffer list = commands.get();
  last_ = wgpu().QueueSubmitForIndex(context_.queue.get(), list ? 1 : 0, &list);

  // A buffer is mapped once the batch is done, so that only a batch without one needs a notice of its own.
  Batch batch{last_, std::exchange(readings_, {}), std::make_shared<Progress>()};
  batch.progress->awaited = std::max<size_t>(batch.readings.size(), 1);
  const auto mapped = [](WGPUMapAsyncStatus status, WGPUStringView, void* progress, void*) {
    note_progress(status == WGPUMapAsyncStatus_Success, progress);
  };
  const auto finished = [](WGPUQueueWorkDoneStatus status, void* progress, void*) {
    note_progress(status == WGPUQueueWorkDoneStatus_Success, progress);
  };
  constexpr WGPUCallbackMode mode = WGPUCallbackMode_AllowSpontaneous;
  for (const Reading& reading : batch.readings)
    wgpu().BufferMapAsync(reading.buffer.get(), WGPUMapMode_Read, 0,
                          whole_words(reading.skipped + reading.destination.size()),
                          {nullptr, mode, mapped, new std::shared_ptr(batch.progress)});
  if (batch.readings.empty())
    wgpu().QueueOnSubmittedWorkDone(context_.queue.get(),
                                    {nullptr, mode, finished, new std::shared_ptr(batch.progress)});
  const std::lock_guard lock(mutex_);
  sent_.push_back(std::move(batch));
}

void Stream::discard() {
  end_pass();
  encoder_.reset();
  readings_.clear();
}

bool Stream::deliver_through(WGPUSubmissionIndex batch) {
  const std::lock_guard lock(mutex_);
  for (; !sent_.empty() && sent_.front().index <= batch; sent_.pop_front()) {
    if (sent_.front().progress->awaited != 0) return false;
    if (sent_.front().progress->failed) throw DeviceLost("WebGPU failed running commands: the device was lost");
    for (auto& [buffer, capacity, skipped, destination] : sent_.front().readings) {
      const void* words = wgpu().BufferGetConstMappedRange(buffer.get(), 0, whole_words(skipped + destination.size()));
      parallel_copy(destination.data(), static_cast<const std::byte*>(words) + skipped, destination.size());
      wgpu().BufferUnmap(buffer.get());
      if (capacity <= largest_kept) idle_.emplace(capacity, std::move(buffer));
    }
  }
  return true;
}

bool Stream::done(WGPUSubmissionIndex batch) {
  if (deliver_through(batch)) return true;
  wgpu().DevicePoll(context_.device.get(), false, nullptr);
  return deliver_through(batch);
}

void Stream::wait(WGPUSubmissionIndex batch) {
  // Another thread may have taken the batch's callbacks, and not yet have run them.
  for (bool again = false; !deliver_through(batch); again = true) {
    if (again) std::this_thread::yield();
    wgpu().DevicePoll(context_.device.get(), true, &batch);
  }
}

}  // namespace treadle::detail::webgpu
