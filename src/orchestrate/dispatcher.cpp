#include "orchestrate/dispatcher.hpp"

#include <algorithm>
#include <cmath>
#include <experimental/scope>

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "orchestrate/cross_check.hpp"
#include "runtime/blocks.hpp"
#include "runtime/discovery.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace {

/// Writing a ledger takes a fraction of a millisecond. It is worth that at exit once this much time has been measured,
/// and on the way, in case the program is killed, after each second.
constexpr double worth_saving = 2e-3, worth_saving_now = 1;

size_t digest(const Decoded& kernel) {
  size_t digest = 0;
  for (const bundle::Image& image : kernel.images) digest = 31 * digest + std::hash<std::string>()(image.code);
  return digest;
}

Choice choice_of_home(const Job& job) {
  return {job.kernel().info.name, job.home()->info.id, "its buffers live there"};
}

}  // namespace

Demand::Demand(const Job& job)
    : kernel(job.kernel()),
      load(job.load(nullptr)),
      header(job.header(0)),
      calls(job.calls()),
      resident(job.home() ? &job : nullptr) {}

Dispatcher::Dispatcher(const OrchestratorOptions& options)
    : is_listed_(!options.devices.empty()),
      folder_(history_folder(options.history)),
      has_cpu_(!is_listed_ || std::ranges::contains(options.devices, "cpu")) {
  // The CPU comes first: a GPU's first guess is made from its time.
  devices_.emplace_back("cpu", has_cpu_ ? Role::listed : Role::reserve);
  for (const std::string& name : options.devices)
    if (name != "cpu") devices_.emplace_back(name, Role::listed);
  if (is_listed_) return;
  for (std::string_view backend : gpu_backends()) devices_.emplace_back(std::string(backend), Role::scout);
}

Dispatcher::~Dispatcher() {
  is_closing_ = true;
  wait();
  save();
}

Wish Dispatcher::settle(Wish wish) const {
  return wish.device.empty() && !is_listed_ ? Wish{system::environment("TREADLE_DEVICE"), wish.fallback} : wish;
}

bool Dispatcher::may_use_cpu() const {
  const std::string_view name = settle({}).device;
  return has_cpu_ && (name.empty() || name == "cpu");
}

Dispatcher::Record& Dispatcher::record_of(const Decoded& kernel) {
  if (const auto found = records_.find(&kernel); found != records_.end()) return found->second;
  Ledger ledger(folder_, kernel.info.where.file + " " + kernel.info.name, digest(kernel));
  Record record{kernel.shared_from_this(), std::move(ledger)};
  Standing& on_cpu = record.standings[&devices_.front()];
  try {
    devices_.front().queue = host_device().queue();
    record.cpu = &host_program(kernel, 0);
    on_cpu.is_loaded = true;
  } catch (const Error& error) {
    on_cpu.failure = Failure::of(error);
  }
  return records_.emplace(&kernel, std::move(record)).first->second;
}

Ledger& Dispatcher::device_ledger() {
  return device_ledger_ ? *device_ledger_ : device_ledger_.emplace(folder_, "", 0);
}

Candidacy& Dispatcher::named(std::string_view name) {
  for (Candidacy& device : devices_)
    if (device.name == name && device.role != Role::scout) return device;
  return devices_.emplace_back(std::string(name), Role::reserve);
}

/// Whether the device that holds a job's buffers is one of those to choose from.
bool Dispatcher::is_choosable(const Queue& home, Record& record, Lock& lock) {
  // NOLINTNEXTLINE(modernize-loop-convert): opening one may add others
  for (size_t index = 0; index < devices_.size(); ++index) {
    Candidacy& device = devices_[index];
    if (device.role == Role::reserve || (device.name != home.info.id && device.name != home.info.backend)) continue;
    if (device.role == Role::scout && !home.info.skipped.empty()) return false;
    if (!record.standings[&device].is_loaded) make_ready(device, record, lock);
    if (device.queue.get() == &home) return true;
  }
  return false;
}

/// A first call may be the only one, and far too long for the CPU. Running a group early does no harm if the kernel
/// prints nothing, and reads nothing that it writes.
void Dispatcher::sample_on_cpu(Record& record, Job& job, Lock& lock) {
  constexpr uint64_t fewest_groups = 256;
  if (!has_cpu_ || !record.cpu || std::isfinite(record.cpu->core_seconds(job.header(0))) || job.calls() != 1 ||
      groups_in(job.header(0)) < fewest_groups || !record.ledger.devices["cpu"].curve.points.empty())
    return;
  if (record.cpu->image.debug || !record.cpu->image.prints.empty()) return;
  const auto updates = [](const Binding& binding) { return binding.writes && binding.span->reads; };
  if (job.home() || std::ranges::any_of(job.bindings(), updates) || !job.is_unaliased()) return;
  const Unlocked unlocked(lock);
  run_block(host_program(job.kernel(), job.shared_bytes()), job.block(0), Purpose::sample);
}

void Dispatcher::run_winner(Record& record, const Auction& auction, Job& job, Progress& progress, KeptBatch* kept,
                            Lock& lock) {
  const Bid& bid = auction.bids[auction.winner];
  Candidacy& device = *bid.device;
  // Buffers belong to the device's own queue, and so does a budget.
  Candidacy::Lane& lane =
      job.home() || device.queue->memory().budget != SIZE_MAX ? device.lanes[0] : device.free_lane();
  if (device.is_cpu || &lane == &device.lanes[0]) lane.queue = device.queue;
  const double expected = auction.offers[auction.winner].guess.seconds();
  size_t beside = device.running++;
  device.pending += expected;
  ++lane.users;
  double seconds = 0;
  {
    const std::experimental::scope_exit leave([&] {
      --lane.users;
      beside += --device.running;
      device.pending = device.running == 0 ? 0 : device.pending - expected;
    });
    if (!lane.queue) {
      lock.unlock();
      const std::lock_guard opening(device.opening);
      lock.lock();
      if (!lane.queue) lane.queue = (Unlocked(lock), open_lane(device.queue));
    }
    Queue& queue = *lane.queue;
    const Unlocked unlocked(lock);
    if (&lane != &device.lanes[0]) queue.programs.get(job.kernel(), 0);
    const Stopwatch watch;
    execute(queue, job, progress, kept);
    seconds = watch.seconds();
  }
  ++device.use.calls;
  device.use.bytes_uploaded += progress.uploaded;
  device.use.bytes_downloaded += progress.downloaded;
  if (is_cross_checking()) return;

  // Calls that ran beside it had their share of the time, unless each had a core to itself.
  if (!device.is_cpu || seconds > 2 * gpu_round_trip) seconds /= 1 + static_cast<double>(beside) / 2;
  const bool became_cheaper = bid.curve->add(bid.load, bid.terms, seconds);
  for (const Bid& other : auction.bids)
    if (&other != &bid) other.curve->passed_over(other.load, seconds, became_cheaper);
  if (progress.seconds_per_byte > 0 && beside == 0) {
    double& rate = device_ledger().devices[device.name].seconds_per_byte;
    rate = std::min(progress.seconds_per_byte, rate > 0 ? 1.1 * rate : INFINITY);
  }
  if (record.unsaved += seconds; record.unsaved > worth_saving_now) save(worth_saving_now);
}

std::string Dispatcher::run(Job& job, Wish wish, CallReport* report, KeptBatch* kept) {
  const Stopwatch watch;
  Progress progress;
  const auto finish = [&](const Queue& queue) {
    if (report)
      report->seconds = watch.seconds(), report->bytes_uploaded = progress.uploaded,
      report->bytes_downloaded = progress.downloaded;
    return queue.info.backend;
  };
  wish = settle(wish);
  const std::shared_ptr<Queue> home = job.home();
  const bool is_pinned = home && (!wish.device.empty() || job.is_at_home());
  Lock lock(mutex_);
  Record* record = is_pinned ? nullptr : &record_of(job.kernel());
  if (is_pinned || (home && !is_choosable(*home, *record, lock))) {
    lock.unlock();
    if (report) report->choice = choice_of_home(job);
    execute(*home, job, progress);
    return finish(*home);
  }
  if (wish.device.empty()) sample_on_cpu(*record, job, lock);

  const auto tell = [&](const Candidacy& device, const Failure& failure) {
    const std::string text = device.name + " could not run " + job.kernel().info.name + ": " + failure.text;
    if (report) report->failures.push_back(text);
    return text;
  };
  const Demand demand(job);
  for (std::string notice;;) {
    const Auction auction = hold_auction(*record, demand, wish, report ? &report->choice : nullptr);
    Candidacy& device = *auction.bids[auction.winner].device;
    if (!notice.empty())
      (Unlocked(lock), log_message(LogLevel::warning, std::exchange(notice, {}) + "; running it on " + device.name));
    if (const Standing& standing = record->standings[&device]; !standing.is_loaded) {
      make_ready(device, *record, lock);
      // That a back end has no GPU is no news.
      if (!standing.is_loaded && device.role != Role::scout)
        notice = tell(device, device.failure ? device.failure : standing.failure ? standing.failure : device.full);
      continue;
    }
    prepare_rivals(*record, auction);
    progress = {};
    try {
      run_winner(*record, auction, job, progress, kept, lock);
      std::string backend = finish(*device.queue);
      close_if_lost(device, lock);
      return backend;
    } catch (const Error& error) {
      const bool is_lost = dynamic_cast<const DeviceLost*>(&error);
      // It may have been another lane that was told. With buffers, it may be another device that failed.
      if (is_lost && !home && !device.is_cpu) device.queue->backend().is_lost = true;
      if (is_lost && device.queue->backend().is_lost) device.failure = Failure::of(error);
      if (is_lost && kept) *kept = {};
      close_if_lost(device, lock);
      if (device.is_cpu ||
          !(is_lost || dynamic_cast<const OutOfMemory*>(&error) || dynamic_cast<const Unsupported*>(&error)))
        throw;
      // A device that held some of the job's data cannot be replaced.
      if (home && (is_lost || progress.changed_buffers)) throw;
      if (!is_lost) device.set_full(error, demand.load.moved);
      notice = tell(device, Failure::of(error));
    }
  }
}

Choice Dispatcher::explain(const Demand& demand, Wish wish) {
  wish = settle(wish);
  Lock lock(mutex_);
  Record& record = record_of(demand.kernel);
  if (const Job* job = demand.resident;
      job && (!wish.device.empty() || job->is_at_home() || !is_choosable(*job->home(), record, lock)))
    return choice_of_home(*job);
  Choice choice;
  hold_auction(record, demand, wish, &choice);
  return choice;
}

std::vector<DeviceUse> Dispatcher::usage() {
  const Lock lock(mutex_);
  std::vector<DeviceUse> all;
  for (const Candidacy& device : devices_)
    if (device.queue || !device.use.device.empty()) all.push_back(device.usage());
  return all;
}

void Dispatcher::save() {
  const Lock lock(mutex_);
  save(worth_saving);
}

void Dispatcher::save(double least_unsaved) {
  bool any = false;
  for (auto& [kernel, record] : records_) {
    if (record.unsaved < least_unsaved) continue;
    record.ledger.save();
    record.unsaved = 0;
    any = true;
  }
  if (any && device_ledger_) device_ledger_->save();
}

}  // namespace treadle::detail
