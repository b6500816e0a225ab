// What a kernel costs on a device, as learned from its runs, and the choice that follows. Nothing here reads a clock.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "orchestrate/job.hpp"

namespace treadle::detail {

/// What shapes a device's costs whatever the kernel.
struct DeviceTerms {
  /// The size below which part of it is idle, so that a larger job may take no longer.
  double width;
  /// What the smallest call costs.
  double overhead;
  double seconds_per_byte;
};

/// A prediction, in seconds.
struct Guess {
  double compute = 0, transfer = 0;
  /// The least that the two could well come to, given how little is known.
  double least = 0;
  /// The runs of about this size behind it.
  uint32_t runs = 0;

  double seconds() const { return compute + transfer; }
};

/// A guess for the CPU before it has run the kernel, from the time that one of its `cores` should take.
Guess first_cpu_guess(const Load& load, const DeviceTerms& cpu, double core_seconds, uint32_t cores);

/// A guess for a GPU that has never run the kernel, from the time that the CPU's `cores` take.
Guess first_gpu_guess(const Load& load, const DeviceTerms& gpu, double cpu_seconds, uint32_t cores);

/// One kernel's times on one device, by size.
class CostCurve {
 public:
  /// The runs within half an octave of size.
  struct Point {
    Load load;
    /// The latest times, as if each run had had that load.
    std::array<double, 5> recent{};
    uint32_t runs = 0;
    /// The time that such calls have taken on other devices since the last trial here.
    double elsewhere = 0;
    /// The runs that are left of a trial.
    uint32_t trial = 0;
    /// The highest that `seconds` has been since it last fell sharply.
    double peak = 0;

    /// The median; until there are enough runs for one, the least, since first runs are slow.
    double seconds() const;
  };

  /// Nothing if there has been no run.
  std::optional<Guess> guess(const Load& load, const DeviceTerms& terms) const;
  /// Notes a run. Returns whether such runs have become much cheaper, as they may have on other devices too.
  bool add(const Load& load, const DeviceTerms& terms, double seconds);
  /// Notes that a call took `seconds` on another device, which leads in the end to another trial of this one.
  void passed_over(const Load& load, double seconds, bool became_cheaper);

  /// By `level_of` their size.
  std::map<int, Point> points;
  static int level_of(double size);

 private:
  /// As `Point::elsewhere`, for the levels that have no point.
  std::map<int, double> untried_;
};

/// What a device would take over a call.
struct Offer {
  Guess guess;
  double start = 0, queue = 0;

  double total() const { return start + queue + guess.seconds(); }
};

/// The offer to take: the one that could well be cheapest, so that doubts get settled, but no driver's start is paid
/// for a mere hope.
size_t pick(std::span<const Offer> offers);

}  // namespace treadle::detail
