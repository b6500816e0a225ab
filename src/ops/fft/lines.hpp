// The forward transform of every line of an array, along one axis.
#pragma once

#include <span>
#include <string_view>

#include "ops/fft/kernels/plan.hpp"
#include "ops/fft/tables.hpp"

namespace treadle::ops::fft {

/// One end of a transform: a dense array of `outer` x `side.count` x `inner` elements.
struct End {
  Tensor data;
  Side side;
};

/// The lines of such arrays.
struct Lines {
  const Call& call;
  Tables& tables;
  /// One of `Fft::variants()`, or empty.
  std::string_view variant;
  uint32_t outer, inner;

  /// Records their transforms of `length` points. Ends of one shape may be the same array.
  void transform(uint32_t length, End from, const End& to) const;

  /// Working memory for lines of `count` complex points.
  End scratch(uint32_t count) const;
  /// The most points that a pass should take, in a transform of `length`.
  uint32_t longest_pass(uint32_t length) const;

 private:
  void cross_edge(const End& from, const End& to) const;
  void run_passes(std::span<const uint32_t> lengths, uint32_t length, End from, const End& to) const;
};

}  // namespace treadle::ops::fft
