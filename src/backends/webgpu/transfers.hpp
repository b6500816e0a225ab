// Copies and fills.
#pragma once

#include "backends/webgpu/stream.hpp"

namespace treadle::detail::webgpu {

/// WebGPU copies only whole words, only between two buffers, and fills only with zeros. A kernel does the rest.
class Transfers {
 public:
  Transfers(const Context& context, Stream& stream) : context_(context), stream_(stream) {}

  void copy(const Copy& copy);
  void fill(const Fill& fill);

 private:
  /// Fills `destination` from `source`, or with `word` if that is empty.
  void run_kernel(const Range& destination, const Range& source, uint32_t word);
  void copy_words(const Range& source, WGPUBuffer destination, uint64_t offset);

  const Context& context_;
  Stream& stream_;
  Pipeline pipeline_;
};

}  // namespace treadle::detail::webgpu
