// The forward transform of every line of an array, along one axis.
#pragma once

#include <string_view>

#include "ops/common/call.hpp"
#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

/// One end of a transform: a dense array of `outer` x `side.count` x `inner` elements, and its edge's weights.
struct End {
  Tensor data;
  Side side;
  Tensor weights;
};

/// The lines of such arrays.
struct Lines {
  const Call& call;
  /// One of `Fft::variants()`, or empty.
  std::string_view variant;
  uint32_t outer, inner;

  /// Records their transforms of `length` points. Ends of one shape may be the same array.
  void transform(uint32_t length, End from, const End& to) const;

 private:
  End scratch(uint32_t count) const;
  void cross_edge(const End& from, const End& to) const;
  void run_passes(const std::vector<uint32_t>& lengths, uint32_t length, End from, const End& to) const;
  void convolve(uint32_t length, End from, End to) const;
};

}  // namespace treadle::ops::fft
