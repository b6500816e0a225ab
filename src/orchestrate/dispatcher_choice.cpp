// A dispatcher's choice of device for one job.
#include <algorithm>
#include <cmath>

#include "orchestrate/dispatcher.hpp"

namespace treadle::detail {
namespace {

// Until they have been measured: what starting a driver and compiling a kernel cost with CUDA on an H100, and PCIe 3
// with a copy through staging memory.
constexpr double usual_start_seconds = 0.3, usual_load_seconds = 0.1, usual_seconds_per_byte = 1 / 8e9;

double or_else(double measured, double usual) { return measured > 0 ? measured : usual; }

const char* reason_for(std::span<const Offer> offers, size_t winner) {
  const Offer& chosen = offers[winner];
  const auto any = [&](auto is_better) { return std::ranges::any_of(offers, is_better); };
  if (offers.size() == 1) return "no other device can take it";
  if (chosen.guess.seconds() == 0) return "its cost is not known yet";
  if (any([&](const Offer& other) { return other.total() < chosen.total(); }))
    return "it may be faster there, which only a run can show";
  if (any([&](const Offer& other) { return other.start > 0 && other.total() - other.start < chosen.total(); }))
    return "a faster device would not save what it costs to start";
  if (any([&](const Offer& other) { return other.total() - other.queue < chosen.total() - chosen.queue; }))
    return "a faster device is busy";
  return "it should end soonest there";
}

}  // namespace

void Dispatcher::for_each_candidate(Record& record, Wish wish, double bytes, const Visit& visit) {
  const auto failure_of = [&](Candidacy& device) -> const Failure* {
    device.find_again();
    if (device.failure) return &device.failure;
    if (const Failure& failure = record.standings[&device].failure) return &failure;
    const bool is_full =
        device.full && bytes >= device.full_bytes && std::chrono::steady_clock::now() < device.full_until;
    return is_full ? &device.full : nullptr;
  };
  if (!wish.device.empty()) {
    Candidacy& device = named(wish.device);
    const Failure* failure = failure_of(device);
    if (visit(device, failure) && failure && wish.fallback) visit(devices_.front(), failure_of(devices_.front()));
    return;
  }
  // A debug build is one only on the CPU.
  if (has_cpu_ && record.cpu && record.cpu->image.debug)
    return void(visit(devices_.front(), failure_of(devices_.front())));
  // Two back ends mostly reach the same card, so a second is not started while the first will do.
  bool has_gpu = false;
  // NOLINTNEXTLINE(modernize-loop-convert): a visit may add devices
  for (size_t index = 0; index < devices_.size(); ++index) {
    Candidacy& device = devices_[index];
    if (device.role == Role::reserve || !device.may_run(*record.kernel)) continue;
    if (device.role == Role::scout && has_gpu && !device.queue) continue;
    if (!visit(device, failure_of(device))) return;
    has_gpu |= !device.is_cpu && !device.failure && !record.standings[&device].failure;
  }
}

Offer Dispatcher::offer_of(Record& record, const Demand& demand, Bid& bid, double cpu_seconds) {
  const Candidacy& device = *bid.device;
  const uint32_t cores = host_device().limits().compute_units;
  bid.curve = &record.ledger.devices[curve_name(device, demand.calls > 1)].curve;
  bid.load = demand.resident ? demand.resident->load(device.queue.get()) : demand.load;
  // A core wants a group of its own, and a multiprocessor some 2,048 threads; a large card has 128.
  bid.terms = device.is_cpu
                  ? DeviceTerms{cores * 256.0, 0, usual_seconds_per_byte}
                  : DeviceTerms{(device.queue ? device.queue->info.limits.compute_units : 128) * 2048.0, gpu_round_trip,
                                or_else(device_ledger().devices[device.name].seconds_per_byte, usual_seconds_per_byte)};
  if (device.is_cpu && !demand.resident) bid.load.moved = 0;

  Offer offer{.queue = device.pending};
  if (const auto guess = bid.curve->guess(bid.load, bid.terms)) {
    offer.guess = *guess;
  } else if (!device.is_cpu) {
    offer.guess = first_gpu_guess(bid.load, bid.terms, cpu_seconds, cores);
  } else if (const double one = record.cpu->core_seconds(demand.header) * demand.calls; std::isfinite(one)) {
    offer.guess = first_cpu_guess(bid.load, bid.terms, one, cores);
  }
  if (record.standings[&device].is_loaded) return offer;
  offer.start = or_else(record.ledger.devices[device.name].start_seconds, usual_load_seconds);
  if (!device.is_started())
    offer.start += or_else(device_ledger().devices[device.name].start_seconds, usual_start_seconds);
  return offer;
}

Dispatcher::Auction Dispatcher::hold_auction(Record& record, const Demand& demand, Wish wish, Choice* choice) {
  Auction auction;
  const Failure* first_failure = nullptr;
  double cpu_seconds = 0;
  bool is_small = false;
  if (choice) *choice = {demand.kernel.info.name};
  for_each_candidate(record, wish, demand.load.moved, [&](Candidacy& device, const Failure* failure) {
    Offer offer;
    if (!failure)
      offer = auction.offers.emplace_back(offer_of(record, demand, auction.bids.emplace_back(&device), cpu_seconds));
    if (!first_failure) first_failure = failure;
    if (choice)
      choice->estimates.push_back({device.queue ? device.queue->info.id : device.name, offer.start, offer.queue,
                                   offer.guess.transfer, offer.guess.compute, offer.guess.runs,
                                   failure ? failure->text : ""});
    if (!device.is_cpu || failure) return true;
    cpu_seconds = offer.guess.seconds();
    is_small = cpu_seconds > 0 && cpu_seconds < gpu_round_trip && !demand.resident;
    return !is_small;
  });
  if (auction.bids.empty()) {
    // With nowhere else to go, the next call may as well try those that were full.
    const std::exception_ptr error = first_failure->error;
    for (Candidacy& device : devices_) device.full = {};
    std::rethrow_exception(error);
  }
  auction.winner = pick(auction.offers);
  if (!choice) return auction;
  const Candidacy& winner = *auction.bids[auction.winner].device;
  choice->device = winner.queue ? winner.queue->info.id : winner.name;
  choice->reason = !wish.device.empty()
                       ? (first_failure ? "the device that was asked for cannot take it" : "it was asked for")
                   : is_small ? "it is over before a GPU could answer"
                              : reason_for(auction.offers, auction.winner);
  return auction;
}

}  // namespace treadle::detail
