// Checks contenders' answers and times them side by side.
#pragma once

#include <limits>
#include <optional>

#include <treadle/device.hpp>

#include "peer.hpp"

namespace treadle::bench {

/// What a reference gives for an element that rounding may change altogether, such as a point of a chaotic orbit.
inline constexpr double unknowable = std::numeric_limits<double>::quiet_NaN();

/// The right answer to a case.
struct Reference {
  /// The value of one element of the output, in double precision.
  std::function<double(size_t)> at;
  /// How many elements to compare. Every element is checked for poison.
  size_t samples = 4096;
  double tolerance = 1e-5;
};

/// How one contender did.
struct Timing {
  std::string name;
  /// The median time of a call.
  double us = 0;
  /// The largest error over the largest reference value; infinite if an element was left poisoned.
  double error = 0;
  bool right = true;
};

/// One line of the results.
struct Row {
  std::string name;
  Timing ours;
  std::optional<Timing> peer;
};

/// Checks each contender's first call, then times batches of each in turn.
std::vector<Timing> measure(const Contenders& contenders, size_t copies, const Reference& reference);

/// The fastest of `peers` that gave the right answer.
std::optional<Timing> fastest(std::span<const Timing> peers);

/// How many copies of `bytes` of data it takes for none to be in a cache when its turn comes again.
size_t copies_for(const Device& device, size_t bytes);

/// A `Contender::prepare` that records each call with `record(commands, copy)`, and submits them together.
std::function<Batch(size_t)> recorded(const Device& device, size_t copies,
                                      const std::function<void(Commands&, size_t)>& record);

/// Element `index` of `bytes`, which hold numbers of `type`.
double element(const Bytes& bytes, DType type, size_t index);

/// The middle value.
double median(std::vector<double> values);

/// The wall-clock time of `work`.
double microseconds(const Batch& work);

}  // namespace treadle::bench
