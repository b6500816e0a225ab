// An open device: its memory, its kernels and the work in flight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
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
///
/// Any call to the driver may throw. Whoever hears that a submission or a wait has failed may free the destinations of
/// its reads, so the submissions concerned are abandoned: they deliver nothing, and their futures keep the error. Their
/// memory is held until the device is seen to be past them.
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
  /// The same for a caller that has an error of its own to throw. Afterwards no read is in flight.
  void drain_quietly() noexcept;
  double seconds_between(const Recording& recording, uint32_t from, uint32_t to);

  /// A recording's commands, blocks, uses and reads, with the values that its `Param`s have now.
  std::shared_ptr<Recording> copy_of(const Recording& recording);
  /// Gives a recording's timestamps their values, when such a copy has run in its place.
  void set_times(Recording& recording, std::vector<double> times);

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
  /// How far the host may run ahead: as deep as CUDA's own queue of launches.
  static constexpr size_t most_in_flight = 1024;
  /// A CUDA event costs about as much as a launch, so one to this many submissions adds under 2%.
  static constexpr uint64_t fence_interval = 64;
  /// Enough host memory in flight to keep a bus busy for milliseconds.
  static constexpr size_t most_staged_bytes = size_t{64} << 20;

  /// The fault that a run had, or whose results it read.
  struct Outcome {
    std::shared_ptr<FaultReport> fault;
    /// Its own fault is thrown by every wait. Another's is thrown unless the user has heard of it.
    bool is_own = false;
  };
  /// What a submission's future waits for. The queue's lock guards it.
  struct Ticket final : Completion {
    explicit Ticket(std::shared_ptr<Queue> queue) : queue(std::move(queue)) {}
    bool ready() override;
    void wait() override;

    const std::shared_ptr<Queue> queue;
    uint64_t number = 0;
    Outcome outcome;
    /// Why it was abandoned.
    std::exception_ptr error;
  };
  /// A submission that has not been seen to finish.
  struct Flight {
    /// For the exception that is being handled.
    void abandon();

    std::shared_ptr<Recording> recording;
    std::weak_ptr<Ticket> future;
    /// Where its fault will be; null if it has no checks, or a later run of the recording answers for it.
    std::shared_ptr<Allocation> fault_record;
    /// Where its prelude copies the fault of the run before.
    std::shared_ptr<Allocation> moved_fault;
    std::shared_ptr<Fence> fence;
    bool is_abandoned = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  std::shared_ptr<Allocation> allocate_now(size_t bytes, Placement placement);
  std::shared_ptr<Recording> take_spare();
  uint64_t last_ticket() const { return retired_ + flights_.size(); }
  Flight& flight(uint64_t ticket) { return flights_[ticket - retired_ - 1]; }

  // Starting work, in queue_submit.cpp.
  void seal(Recording& recording);
  void add_log(Recording& recording);
  std::shared_ptr<Allocation> new_fault_record();
  std::shared_ptr<Allocation> keep_faults_apart(FaultSlot& slot, uint64_t previous_ticket);
  void clear_slot(Recording& recording);
  void start(Recording& recording, bool barrier);
  Outcome run_on_host(Recording& recording);
  void take_off(const std::shared_ptr<Recording>& recording, const std::shared_ptr<Ticket>& future);
  void send(const std::shared_ptr<Recording>& recording, const std::shared_ptr<Ticket>& future, Lock& lock);

  // Finishing it, in queue_wait.cpp.
  void hand_over(Recording& recording);
  Outcome outcome_of(Recording& recording, const Allocation* fault_record);
  const Allocation* find_fault_record(const Flight& first);
  void place_fence();
  void retire_through(uint64_t ticket);
  void abandon_through(uint64_t ticket);
  void poll();
  void wait(uint64_t ticket, Lock& lock);
  void wait_or_abandon(uint64_t ticket, Lock& lock);

  const uint32_t fork_depth_;
  Pool device_pool_, host_pool_;
  std::vector<std::shared_ptr<Recording>> spare_;

  /// Guards the rest, and calls that submit to the back end.
  std::mutex mutex_;
  std::deque<Flight> flights_;
  /// The last ticket that is known to have finished, and the last that has a fence.
  uint64_t retired_ = 0, fenced_ = 0;
  /// The last ticket whose commands the driver may have been given only in part. Nothing follows it until it is over.
  uint64_t cut_short_ = 0;
  size_t staged_in_flight_ = 0;
  std::vector<Command> prelude_;
  Hazards hazards_;
  Taint taint_;
};

}  // namespace treadle::detail
