// Calls of one kernel that run together.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <treadle/arguments.hpp>

#include "runtime/queue.hpp"

namespace treadle::detail {

/// Whether a binding is to the user's own memory.
inline bool is_host_range(const Binding& binding) { return !binding.region.storage && binding.region.bytes != 0; }

/// The memory of such a binding, or of a buffer on the CPU.
inline std::span<std::byte> host_bytes(const Region& region) {
  return {reinterpret_cast<std::byte*>(region.address), region.bytes};
}

/// Replaces each `Param` with the value that it has now.
void fix_params(Arguments& arguments);

/// What a cost depends on.
struct Load {
  /// The geometric mean of the threads and the elements of the longest span: either may be what grows.
  double size = 0;
  /// The bytes that go to a device and come back.
  double moved = 0;
};

/// One call or a batch, held without the 4 KB that each `Arguments` takes.
class Job {
 public:
  /// Both throw what a launch would for arguments or threads that suit no device.
  Job(Arguments& arguments, const Grid& threads, bool overwrites, size_t expected_calls = 1);
  void add(Arguments& arguments, const Grid& threads, bool overwrites);

  const Decoded& kernel() const { return first_.decoded(); }
  size_t calls() const { return shared_bytes_.size(); }
  /// A call's argument block, with its header.
  std::byte* block(size_t call) { return blocks_[call * lines_].bytes; }
  const abi::Header& header(size_t call) const { return reinterpret_cast<const abi::Header&>(blocks_[call * lines_]); }
  /// The most dynamic workgroup memory that a call asks for.
  size_t shared_bytes() const;
  /// Each call's spans in turn.
  const std::vector<Binding>& bindings() const { return bindings_; }
  /// Gives a span other memory of the same size.
  void rebind(size_t binding, Region region);
  /// Whether the spans that are only written need no first contents.
  bool overwrites() const { return overwrites_; }
  /// Whether the kernel reaches buffers by other means than spans.
  bool has_hidden_buffers() const { return first_.bindings().size() != kernel().info.buffers.size(); }
  /// Whether no two spans share memory that either writes.
  bool is_unaliased() const;
  /// The device of its first buffer; null if it has none.
  std::shared_ptr<Queue> home() const;
  /// Whether it has no host ranges, or must run beside its buffers for another reason.
  bool is_at_home() const;
  /// Its load on `device`, or on a GPU that holds none of its buffers if that is null.
  Load load(const Queue* device) const;
  /// Adds each call to `recording`.
  void record(Queue& queue, Recording& recording);
  /// Whether two jobs would record the same launches.
  bool launches_as(const Job& other) const;

 private:
  Arguments first_;
  size_t lines_;
  std::vector<Script::Line> blocks_;
  std::vector<size_t> shared_bytes_;
  std::vector<Binding> bindings_;
  double size_ = 0;
  bool overwrites_ = true;
};

}  // namespace treadle::detail
