// Chooses a device for each job, runs it there, learns from the time, and tries elsewhere if the device fails.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include <treadle/orchestrator.hpp>

#include "orchestrate/execute.hpp"
#include "orchestrate/fleet.hpp"
#include "orchestrate/history.hpp"
#include "orchestrate/task.hpp"
#include "runtime/unlocked.hpp"

namespace treadle::detail {

/// No GPU returns a result sooner than this: CUDA takes 9 µs to launch and wait, and each copy adds a few.
inline constexpr double gpu_round_trip = 15e-6;

/// A device that a call asks for, if it does.
struct Wish {
  std::string_view device;
  /// Whether the CPU may stand in for it.
  bool fallback = false;
};

/// What choosing needs to know of a job, which need not exist.
struct Demand {
  Demand(const Decoded& kernel, Load load, const abi::Header& header) : kernel(kernel), load(load), header(header) {}
  explicit Demand(const Job& job);

  const Decoded& kernel;
  /// On a GPU that holds none of its data.
  Load load;
  /// That of its first call.
  abi::Header header;
  size_t calls = 1;
  /// Set if it has buffers.
  const Job* resident = nullptr;
};

/// Any number of threads may use one.
class Dispatcher {
 public:
  explicit Dispatcher(const OrchestratorOptions& options);
  ~Dispatcher();

  /// Runs a job and waits. Returns the back end that did it.
  std::string run(Job& job, Wish wish, CallReport* report = nullptr, KeptBatch* kept = nullptr);
  Choice explain(const Demand& demand, Wish wish);
  /// Opens each device that could be chosen and loads the kernel there. Returns the back end of the first, and throws
  /// if there is none.
  std::string prepare(const Decoded& kernel, Wish wish);
  /// Whether a call that wishes for nothing may go to the CPU.
  bool may_use_cpu() const;
  /// Waits for the devices that are being prepared in the background.
  void wait();
  std::vector<DeviceUse> usage();
  /// Writes what has been learned.
  void save();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Role = Candidacy::Role;
  using Visit = std::function<bool(Candidacy&, const Failure*)>;

  /// How far a kernel has got on a device.
  struct Standing {
    bool is_loaded = false, is_preparing = false;
    Failure failure;
  };
  /// What is known of one kernel.
  struct Record {
    std::shared_ptr<const Decoded> kernel;
    Ledger ledger;
    const CpuProgram* cpu = nullptr;
    std::map<const Candidacy*, Standing> standings;
    /// The time measured since the ledger was last written.
    double unsaved = 0;
  };
  /// A device that could take a job.
  struct Bid {
    Candidacy* device;
    Load load;
    DeviceTerms terms;
    CostCurve* curve;
  };
  struct Auction {
    std::vector<Bid> bids;
    std::vector<Offer> offers;
    size_t winner = 0;
  };

  /// A batch costs more than one launch of its size, so it has a curve of its own.
  static std::string curve_name(const Candidacy& device, bool is_batch) {
    return is_batch ? device.name + " batch" : device.name;
  }

  Wish settle(Wish wish) const;
  Record& record_of(const Decoded& kernel);
  Ledger& device_ledger();
  Candidacy& named(std::string_view name);
  /// Calls `visit(device, failure)` for each device that may be considered, until that returns false. `failure` is null
  /// unless the device cannot take the job.
  void for_each_candidate(Record& record, Wish wish, double bytes, const Visit& visit);
  Offer offer_of(Record& record, const Demand& demand, Bid& bid, double cpu_seconds);
  /// Throws why no device can take the job, if none can.
  Auction hold_auction(Record& record, const Demand& demand, Wish wish, Choice* choice);
  void prepare_rivals(Record& record, const Auction& auction);
  /// Opens a device and loads a kernel, or notes why not. It lets go of the lock meanwhile.
  void make_ready(Candidacy& device, Record& record, Lock& lock);
  /// Lets go of a device that was lost, unless a call still has it. It lets go of the lock meanwhile.
  void close_if_lost(Candidacy& device, Lock& lock);
  bool is_choosable(const Queue& home, Record& record, Lock& lock);
  void sample_on_cpu(Record& record, Job& job, Lock& lock);
  void run_winner(Record& record, const Auction& auction, Job& job, Progress& progress, KeptBatch* kept, Lock& lock);
  void save(double least_unsaved);

  const bool is_listed_;
  const std::filesystem::path folder_;
  const bool has_cpu_;
  std::mutex mutex_;
  std::deque<Candidacy> devices_;
  std::map<const Decoded*, Record> records_;
  std::optional<Ledger> device_ledger_;
  std::vector<std::shared_ptr<Task>> preparing_;
  std::atomic<bool> is_closing_ = false;
};

}  // namespace treadle::detail
