// Prefix sums. docs/library/scan.md is the manual.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <treadle/family.hpp>

namespace treadle {

/// Which elements each sum covers.
struct ScanOptions {
  int64_t axis = -1;
  /// Leaves each element out of its own sum, so that the first is zero.
  bool exclusive = false;
  /// Starts from the end of the axis.
  bool reverse = false;
  /// Forces one of `Scan::variants()`.
  std::string variant;
};

/// Running sums along one axis, of floating-point numbers or of integers of 32 or 64 bits, which wrap.
class Scan : public Family {
 public:
  using Family::Family;

  /// The sums, with the type and shape of `x`. `out` may be `x`.
  Tensor sum(Commands& commands, const ScanOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// The algorithms that `ScanOptions::variant` may name.
  std::vector<std::string> variants() const;
};

}  // namespace treadle
