// One launch of a recording, with copies of its memory from which the CPU can run it too.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <treadle/cross_check.hpp>

#include "runtime/queue.hpp"

namespace treadle::detail {

/// Appends the commands of `source` from `first` up to `last` to `target`, with their blocks and uses, and
/// without timestamps.
void append_commands(const Queue& queue, Recording& target, const Recording& source, size_t first, size_t last);

/// The commands from `first` up to `last` are the parts of one launch.
class CheckedLaunch {
 public:
  CheckedLaunch(Queue& queue, const Recording& source, size_t first, size_t last, const CrossCheck& check);

  /// Whether there is anything to compare. If not, `report` needs no run.
  bool runs() const { return uses_cpu() || repeats_ != 0; }
  /// Adds to `target` the launch and its repeats, with a copy of its memory before and after each.
  void record(Recording& target);
  /// Once that has run. Nothing if there was nothing to check: it ran on the CPU, once.
  std::optional<CheckReport> report();

 private:
  /// Device memory that one or more of the launch's uses cover.
  struct Area {
    Place place;
    bool writes;
    /// As it was before the launch, and then after each run. They lie as it does within 256 bytes.
    std::vector<Place> copies;
  };

  bool uses_cpu() const { return obstacle_.empty() && !queue_.traits.is_host; }
  void find_areas();
  std::string find_obstacle() const;
  /// The area that holds a span's memory, and where in it that lies; null if the span is empty.
  std::pair<const Area*, Range> locate(const BufferInfo& span) const;
  static Place new_copy(Queue& queue, const Area& area, Placement placement = Placement::host);
  /// Adds a last copy of each written area, as the CPU leaves it.
  void run_on_cpu();
  /// Compares two of each written area's copies.
  void compare_copies(size_t expected, size_t actual, std::optional<double> tolerance, CheckReport& report) const;

  Queue& queue_;
  const Recording& source_;
  size_t first_, last_;
  const Launch& launch_;
  const Decoded& kernel_;
  std::vector<Script::Line> block_;
  std::vector<Area> areas_;
  /// Why the CPU's result would say nothing; empty if it would.
  std::string obstacle_;
  uint32_t repeats_;
  std::optional<double> tolerance_;
};

}  // namespace treadle::detail
