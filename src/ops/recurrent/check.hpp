// Checks a recurrent layer's arguments, and describes it to the kernels.
#pragma once

#include <treadle/recurrent.hpp>

#include "ops/common/call.hpp"
#include "ops/recurrent/plan.hpp"

namespace treadle::recurrent {

/// A checked call.
struct Checked {
  /// All but its strides and its pitch.
  Layer layer;
  /// Whether each gate has the function that it would have by default.
  bool usual_functions;
  /// Those that were left out are new.
  RecurrentOutputs out;
};

/// Throws `ShapeError` for an argument that does not suit, and `Unsupported` for a layer that is too large.
Checked check(const ops::Call& call, Cell cell, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
              const Tensor& r, const RecurrentOutputs& given);

}  // namespace treadle::recurrent
