// The parts of a tensor that indices list, in one form for every `Indexing`.
#pragma once

#include <treadle/gather.hpp>

#include "ops/common/axes.hpp"
#include "ops/common/call.hpp"
#include "ops/gather/kernels/plan.hpp"

namespace treadle::gathering {

/// Where each listed element lies.
struct Selection {
  /// The list's shape, with the strides of the list, the data and the indices. The list's are left to `with_list`.
  ops::Axes<3> axes;
  Lookup lookup;

  /// `axes` for a list that has their shape.
  ops::Axes<3> with_list(const Tensor& list) const;
};

/// Checks `indices` against `data`, and describes what they list once they are dense.
Selection select(const ops::Call& call, Indexing indexing, int64_t axis, const Tensor& data, const Tensor& indices);

}  // namespace treadle::gathering
