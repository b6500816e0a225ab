// A script, with all that the runtime keeps beside it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <treadle/commands.hpp>

#include "runtime/backend.hpp"
#include "runtime/faults.hpp"
#include "runtime/ordering.hpp"
#include "runtime/pool.hpp"

namespace treadle::detail {

class Queue;

/// What a buffer owns. Recordings keep only the allocation, so that work in flight does not keep its own queue alive.
struct Storage {
  std::shared_ptr<Queue> queue;
  std::shared_ptr<Allocation> allocation;
};

/// Memory that a command names, with its owner; host memory has none.
struct Place {
  Place(const Region& region);
  Place(const std::shared_ptr<Allocation>& allocation, size_t bytes)
      : range(allocation->range.part(0, bytes)), allocation(allocation) {}
  Place(std::span<const std::byte> host) : range{nullptr, reinterpret_cast<uintptr_t>(host.data()), host.size()} {}
  Place part(size_t first, size_t bytes) const;

  Range range;
  std::shared_ptr<Allocation> allocation;
};

/// Throws `ShapeError` unless each fixed extent is met and every buffer is on `queue`'s device. Host memory passes only
/// with `host_allowed`.
void check_bindings(const Arguments& arguments, const Queue& queue, bool host_allowed);

/// The first of those checks alone.
void check_extents(const Arguments& arguments);

/// Throws `ShapeError` unless `region` is empty or on `queue`'s device.
void check_device(const Region& region, const Queue& queue, const std::string& operation, const std::string& argument);

/// Throws `ShapeError` unless `argument`, which has `bytes`, has the `expected` number.
void check_same_size(const char* operation, const char* argument, size_t bytes, size_t expected);

/// What `Commands` fills and `Queue` submits.
struct Recording : Script {
  /// A `Param`'s place in the block of a launch.
  struct Patch {
    std::shared_ptr<Cell> cell;
    size_t offset;
    uint32_t command;
  };
  /// A copy to the user's memory, made when the device has finished.
  struct Delivery {
    const std::byte* source;
    std::span<std::byte> destination;
  };

  /// Adds a launch, in as many parts as the device needs. `counts` makes it indirect.
  void launch(Queue& queue, const Arguments& arguments, const abi::Header& header, size_t shared_bytes,
              const Region& counts = {});
  /// Adds one part of a launch, whose uses have been noted, with `header` and the rest of `arguments` as its block.
  void add_launch(const Traits& traits, Launch launch, abi::Header header, const std::byte* arguments);
  void copy(const Place& source, const Place& destination);
  /// Adds a copy of what `values` holds now.
  void write(Queue& queue, const Place& destination, std::span<const std::byte> values);
  void read(Queue& queue, const Place& source, std::span<std::byte> destination);
  /// Repeats `value`, whose size divides that of `destination`.
  void fill(Queue& queue, const Place& destination, std::span<const std::byte> value);
  /// Gives each `Param`'s present value to the blocks, and notes in `changed` where that made a difference.
  void refresh_params();
  /// Makes the copies in `deliveries`.
  void deliver() const;
  /// Adds a `Stamp` if it is `traced`.
  void stamp_for_trace();
  RecordingSize size() const;
  /// Drops what was added since it had that size.
  void truncate(const RecordingSize& size);
  /// Makes it as if it had never been submitted.
  void forget_runs();
  /// Empties it for another user, keeping its arrays and its fault slot.
  void clear();

  std::vector<Use> uses;
  std::vector<Patch> patches;
  std::vector<uint32_t> changed;
  std::vector<Delivery> deliveries;
  /// Scratch memory, and whatever owns the destination of a read.
  std::vector<std::shared_ptr<void>> kept;
  /// How much host memory its writes and reads take.
  size_t staged_bytes = 0;
  /// Whether any of its kernels can fault.
  bool checked = false;
  /// Whether any prints on a device other than the host. The last command of a submitted one then fetches the log.
  bool prints = false;
  /// Whether a `Stamp` comes first and after each command, for the trace.
  bool traced = false;

  // The queue sets the rest when it is submitted.
  bool sealed = false;
  /// Whether the driver took all of its latest submission.
  bool ran_whole = false;
  Edges edges;
  std::shared_ptr<Allocation> block_memory;
  FaultSlot fault_slot;
  uint64_t last_ticket = 0;
  /// For the trace: when it was last submitted.
  double submitted = 0;
  /// When each timestamp was reached, if its latest run was cross-checked, and so went in pieces.
  std::vector<double> checked_times;

 private:
  void note(const Place& place, bool reads, bool writes);
  Place stage(Queue& queue, size_t bytes);
};

}  // namespace treadle::detail
