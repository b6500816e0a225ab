// Sorting and top-k. docs/library/sort.md is the manual.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <treadle/family.hpp>

namespace treadle {

/// Along which axis a sort goes, and which way.
struct SortOptions {
  int64_t axis = -1;
  bool descending = false;
  /// Forces one of `Sort::variants()`.
  std::string variant;
};

/// Which elements `Sort::top_k` keeps.
struct TopKOptions {
  int64_t k = 1;
  int64_t axis = -1;
  /// The largest in descending order, or else the smallest in ascending order.
  bool largest = true;
};

/// Sorted keys, and what moved with them.
struct Sorted {
  Tensor keys;
  /// The caller's values, or the positions that the keys had: i64, unless the output given for them holds i32.
  Tensor values;
};

/// Stable sorts of keys of any type: equal keys keep their order. NaN is greater than every number, and -0 equals 0.
class Sort : public Family {
 public:
  using Family::Family;

  /// The keys in order.
  Tensor sort(Commands& commands, const SortOptions& options, const Tensor& keys, const Tensor& out = {}) const;
  /// The positions that the sorted keys had: i64, unless `out` holds i32.
  Tensor argsort(Commands& commands, const SortOptions& options, const Tensor& keys, const Tensor& out = {}) const;
  /// The keys in order, each with its element of `values`, which has their shape and any type. With no `values`, each
  /// comes with its position.
  Sorted sort_pairs(Commands& commands, const SortOptions& options, const Tensor& keys, const Tensor& values = {},
                    const Sorted& out = {}) const;
  /// The first `k` keys of a sort, with their positions.
  Sorted top_k(Commands& commands, const TopKOptions& options, const Tensor& keys, const Sorted& out = {}) const;
  /// The algorithms that `SortOptions::variant` may name.
  std::vector<std::string> variants() const;
};

}  // namespace treadle
