// The stream that a device runs in, with its context.
#pragma once

#include <mutex>

#include "backends/cuda/driver.hpp"

namespace treadle::detail::cuda {

/// Any thread may use it.
class Stream {
  const std::shared_ptr<void> owner_;

 public:
  /// A new stream in the device's primary context.
  explicit Stream(CUdevice device);
  /// The user's stream, which `owner` keeps alive.
  Stream(CUstream joined, std::shared_ptr<void> owner);

  /// Makes `later` wait for what `earlier` holds now. The default streams are those of `context`.
  void order(CUstream earlier, CUstream later);
  /// Throws `Unsupported` while the user is capturing the stream into a graph.
  void refuse_capture() const;

  const bool is_joined;
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUstream handle = nullptr;

 private:
  Cleanup cleanup_;
  std::mutex handover_mutex_;
  CUevent handover_ = nullptr;
};

/// Runs commands in a stream.
std::unique_ptr<Backend> open(std::unique_ptr<Stream> stream, const DeviceInfo& info);

/// The stream of a back end that `open` gave.
Stream& stream_of(Backend& backend);

}  // namespace treadle::detail::cuda
