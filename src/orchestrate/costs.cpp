#include "orchestrate/costs.hpp"

#include <algorithm>
#include <cmath>

namespace treadle::detail {
namespace {

/// How far a prediction from other sizes, or from a few runs, is often out.
constexpr double doubt = 1.5;

/// The same for one from a single run of another size, which was a first and so a slow one.
constexpr double cold_doubt = 6;

/// Trials of a device that lost cost at most this share of the time.
constexpr double trial_share = 0.02;

/// A point's time, parted into what moving data explains and the rest.
struct Parts {
  double size, compute, seconds_per_byte;
};

Parts parts_of(const CostCurve::Point& point, const DeviceTerms& terms) {
  const double seconds = point.seconds(), moved = point.load.moved;
  const double rate = moved > 0 ? std::min(terms.seconds_per_byte, 0.95 * seconds / moved) : terms.seconds_per_byte;
  return {point.load.size, seconds - rate * moved, rate};
}

double power_between(const Parts& low, const Parts& high) {
  return std::log(high.compute / low.compute) / std::log(high.size / low.size);
}

}  // namespace

Guess first_cpu_guess(const Load& load, const DeviceTerms& cpu, double core_seconds, uint32_t cores) {
  // Work longer than this is shared among the cores.
  constexpr double shared_from = 20e-6;
  Guess guess{std::max(core_seconds / cores, std::min(core_seconds, shared_from)), load.moved * cpu.seconds_per_byte};
  guess.least = guess.seconds() / doubt;
  return guess;
}

Guess first_gpu_guess(const Load& load, const DeviceTerms& gpu, double cpu_seconds, uint32_t cores) {
  // A modest GPU, such as an integrated one of 2 TFLOP/s beside cores of 60 GFLOP/s, does the work of 32 cores. At best
  // the work takes no time, and PCIe 5 moves 55 GB/s.
  constexpr double gpu_in_cores = 32, best_seconds_per_byte = 1 / 55e9;
  return {gpu.overhead + cpu_seconds * std::min(cores / gpu_in_cores, 0.5), load.moved * gpu.seconds_per_byte,
          gpu.overhead + load.moved * std::min(best_seconds_per_byte, gpu.seconds_per_byte)};
}

int CostCurve::level_of(double size) { return static_cast<int>(2 * std::log2(size)); }

double CostCurve::Point::seconds() const {
  if (runs < recent.size()) return *std::min_element(recent.begin(), recent.begin() + runs);
  auto sorted = recent;
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

std::optional<Guess> CostCurve::guess(const Load& load, const DeviceTerms& terms) const {
  if (points.empty()) return {};
  const int level = level_of(load.size);
  auto above = points.lower_bound(level);
  const Point* own = above != points.end() && above->first == level ? &above->second : nullptr;
  if (own && own->load.size <= load.size) ++above;

  Guess guess;
  double least = 0;
  const Point& nearest = above == points.begin() ? above->second : std::prev(above)->second;
  const Parts near = parts_of(nearest, terms);
  if (near.size == load.size) {
    guess.compute = near.compute;
  } else if (above == points.begin()) {
    least = near.compute * load.size / near.size;
    guess.compute = least + std::min(near.compute, terms.overhead) * (1 - load.size / near.size);
  } else {
    // Only work beyond the device's width must take longer, and what a call costs anyway does not grow.
    const double growth = std::max(load.size / std::max(near.size, terms.width), 1.0);
    least = std::max(near.compute, (near.compute - 2 * terms.overhead) * growth);
    if (above != points.end()) {
      guess.compute =
          near.compute * std::pow(load.size / near.size, power_between(near, parts_of(above->second, terms)));
    } else {
      // Points close together give a slope that is mostly noise.
      auto before = points.upper_bound(std::prev(above)->first - 2);
      const double power = before == points.begin() ? 1 : power_between(parts_of((--before)->second, terms), near);
      const double steepness = std::clamp(power, 1.0, 3.0);
      guess.compute = near.compute * std::pow(power > 0.9 ? load.size / near.size : growth, steepness);
    }
  }
  guess.transfer = near.seconds_per_byte * load.moved;

  const double seconds = guess.seconds();
  guess.runs = own ? own->runs : 0;
  const auto untried = untried_.find(level);
  const bool is_due = own ? own->trial != 0 : untried != untried_.end() && untried->second * trial_share > seconds;
  if (is_due)
    guess.least = 0;
  else if (!own)
    guess.least = (std::min(least, guess.compute) + guess.transfer) / (nearest.runs == 1 ? cold_doubt : doubt);
  else if (own->runs == 1)  // it may have paid for threads, for pinning memory and for touching pages
    guess.least = std::min(seconds / doubt, std::max(seconds / 20, seconds - 0.1 - load.moved / 1e9));
  else
    guess.least = own->runs < own->recent.size() ? seconds / doubt : seconds;
  return guess;
}

bool CostCurve::add(const Load& load, const DeviceTerms& terms, double seconds) {
  const int level = level_of(load.size);
  if (auto found = points.find(level); found != points.end()) {
    const Point& point = found->second;
    if (point.load.size != load.size || point.load.moved != load.moved)
      seconds *= point.seconds() / guess(load, terms)->seconds();
  }
  Point& point = points.try_emplace(level, load).first->second;
  point.recent[point.runs++ % point.recent.size()] = std::max(seconds, 1e-9);
  if (point.trial != 0) --point.trial;
  if (point.runs < point.recent.size()) return false;
  const double now = point.seconds();
  const bool fell = now < point.peak / 4;
  point.peak = fell ? now : std::max(point.peak, now);
  return fell;
}

void CostCurve::passed_over(const Load& load, double seconds, bool became_cheaper) {
  const auto found = points.find(level_of(load.size));
  if (found == points.end()) {
    untried_[level_of(load.size)] += seconds;
    return;
  }
  Point& point = found->second;
  point.elsewhere += seconds;
  // A trial is several runs in a row, since a device that has been idle is slow at first. Even where it costs next to
  // nothing, most calls go to the winner.
  const auto runs = static_cast<uint32_t>(point.recent.size());
  const double loss = runs * std::max(point.seconds() - seconds, seconds / 8);
  if (!became_cheaper && point.elsewhere * trial_share < loss) return;
  point.trial = runs;
  point.elsewhere = 0;
}

size_t pick(std::span<const Offer> offers) {
  const auto hope = [](const Offer& offer) {
    return offer.start > 0 ? offer.total() : offer.queue + offer.guess.least;
  };
  return std::ranges::min_element(offers, {}, hope) - offers.begin();
}

}  // namespace treadle::detail
