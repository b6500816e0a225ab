// An open device: its memory, its kernels and the work in flight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include <treadle/future.hpp>

#include "runtime/backend.hpp"
#include "runtime/faults.hpp"
#include "runtime/ordering.hpp"
#include "runtime/pool.hpp"
#include "runtime/programs.hpp"
#include "runtime/recording.hpp"

namespace treadle::detail {

/// What `Device` shares. Submissions are numbered by tickets, which count up from 1.
class Queue : public std::enable_shared_from_this<Queue> {
  std::unique_ptr<Backend> backend_;
  /// Guards the pools, the programs and the spare recordings, and is never held while waiting for work.
  std::mutex shelf_mutex_;

 public:
  Queue(DeviceInfo info, std::unique_ptr<Backend> backend);
  ~Queue();

  /// Throws `OutOfMemory` only after waiting for work in flight to let go of its memory.
  std::shared_ptr<Allocation> allocate(size_t bytes, Placement placement);
  /// The same on the device, as a buffer.
  Region allocate_region(size_t bytes);
  MemoryUse memory() const { return device_pool_.use(); }
  Pool& device_pool() { return device_pool_; }
  void trim();

  /// An empty recording.
  std::shared_ptr<Recording> record();
  /// Lets go of a recording, and keeps it for `record` if nothing else has it.
  void recycle(std::shared_ptr<Recording> recording);
  /// Waits for a recording that was submitted, and makes it fit for more commands.
  void reopen(Recording& recording);

  /// Runs a recording. Given the future of an `earlier` submission, the one returned stands for both.
  Future<> submit(const std::shared_ptr<Recording>& recording, const Future<>& earlier = {});
  /// Waits for everything, and returns a fault that the user has not heard of, if there is one.
  std::shared_ptr<FaultReport> drain();
  double seconds_between(const Recording& recording, uint32_t from, uint32_t to);

  /// A recording's commands, blocks, uses and reads, with the values that its `Param`s have now.
  std::shared_ptr<Recording> copy_of(const Recording& recording);
  /// Gives a recording's timestamps their values, when such a copy has run in its place.
  void set_times(Recording& recording, std::vector<double> times);
  /// Leaves the reads in flight undelivered, once the device is lost: their destinations may be used again.
  void abandon_reads();

  /// Seals a recording that the user will run outside the queue, and gives `encode` what each run consists of.
  void hand_out(Recording& recording, const std::function<void(const Submission&)>& encode);
  /// Hands over the results of such a run, which has finished. The future is ready, and has its fault.
  Future<> take_back(Recording& recording);

  /// Holds, and releases, every lock, so that a forked child finds none held.
  void freeze();
  void thaw();
  /// Throws `DeviceLost` in a process that was forked after a GPU was opened.
  void check_process() const;

  Backend& backend() { return *backend_; }

  const DeviceInfo info;
  const Traits traits;
  Programs programs;

 private:
  class Ticket;
  /// A submission that has not been seen to finish.
  struct Flight {
    std::shared_ptr<Recording> recording;
    std::weak_ptr<Ticket> future;
    /// Where its fault will be; null if it has no checks, or a later run of the recording answers for it.
    std::shared_ptr<Allocation> fault_record;
    /// Where its prelude copies the fault of the run before.
    std::shared_ptr<Allocation> moved_fault;
    std::shared_ptr<Fence> fence;
  };
  using Lock = std::unique_lock<std::mutex>;

  std::shared_ptr<Allocation> allocate_now(size_t bytes, Placement placement);
  void seal(Recording& recording);
  void add_log(Recording& recording);
  std::shared_ptr<Allocation> plan_fault_slot(Recording& recording);
  std::shared_ptr<Allocation> new_fault_record();
  void start(Recording& recording);
  void settle(Recording& recording, Allocation* fault_record, const auto& get_future);
  uint64_t last_ticket() const { return retired_ + flights_.size(); }
  Flight& flight(uint64_t ticket) { return flights_[ticket - retired_ - 1]; }
  void place_fence();
  void retire_through(uint64_t ticket);
  void poll();
  void wait(uint64_t ticket, Lock& lock);

  const uint32_t fork_depth_;
  Pool device_pool_, host_pool_;
  std::vector<std::shared_ptr<Recording>> spare_;

  /// Guards the rest, and calls that submit to the back end.
  std::mutex mutex_;
  std::deque<Flight> flights_;
  /// The last ticket that is known to have finished, and the last that has a fence.
  uint64_t retired_ = 0, fenced_ = 0;
  size_t staged_in_flight_ = 0;
  std::vector<Command> prelude_;
  Hazards hazards_;
  Taint taint_;
};

/// Submits a user's launches, cross-checking them if that is switched on. It is defined in src/orchestrate.
Future<> submit_checked(Queue& queue, const std::shared_ptr<Recording>& recording);

}  // namespace treadle::detail
