// Commands on their way to the device, and results on their way back.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "backends/webgpu/context.hpp"

namespace treadle::detail::webgpu {

/// Gathers commands into batches. One thread at a time may add to it, while any ask about batches that it has sent.
class Stream {
 public:
  explicit Stream(const Context& context) : context_(context) {}

  /// For commands other than dispatches.
  WGPUCommandEncoder encoder();
  /// A pass that is ready to dispatch `bound`.
  WGPUComputePassEncoder pass(const Bound& bound);
  /// Writes whole words. They arrive before every command of the present batch.
  void write(WGPUBuffer buffer, uint64_t offset, const void* data, size_t bytes) const;
  /// Has `destination` filled by the time that the present batch is seen to be done.
  void read(WGPUBuffer buffer, uint64_t offset, std::span<std::byte> destination);

  bool has_commands() const { return encoder_ != nullptr; }
  /// Sends the present batch.
  void send();
  /// Forgets it instead.
  void discard();

  /// The last batch that was sent.
  WGPUSubmissionIndex last() const { return last_; }
  bool done(WGPUSubmissionIndex batch);
  void wait(WGPUSubmissionIndex batch);

 private:
  struct Reading {
    Owned<WGPUBuffer> buffer;
    size_t capacity, skipped;
    std::span<std::byte> destination;
  };
  /// What wgpu's callbacks write to, on whichever thread calls it next.
  struct Progress {
    std::atomic<size_t> awaited;
    std::atomic<bool> failed;
  };
  struct Batch {
    WGPUSubmissionIndex index;
    std::vector<Reading> readings;
    std::shared_ptr<Progress> progress;
  };

  static void note_progress(bool succeeded, void* progress);
  void end_pass();
  bool deliver_through(WGPUSubmissionIndex batch);

  const Context& context_;
  Owned<WGPUCommandEncoder> encoder_;
  Owned<WGPUComputePassEncoder> pass_;
  std::vector<Reading> readings_;
  WGPUSubmissionIndex last_ = 0;

  /// Guards the rest.
  std::mutex mutex_;
  std::deque<Batch> sent_;
  std::multimap<size_t, Owned<WGPUBuffer>> idle_;
};

}  // namespace treadle::detail::webgpu
