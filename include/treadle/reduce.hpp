// Reductions over any axes of a tensor.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <treadle/commands.hpp>
#include <treadle/family.hpp>

namespace treadle {

/// What a reduction computes. `l1` sums magnitudes, and `l2` is the root of `sum_square`.
enum class Reduction : uint8_t { sum, mean, min, max, prod, l1, l2, sum_square, log_sum, log_sum_exp, argmin, argmax };

/// The options of a reduction.
struct ReduceOptions {
  /// The axes to reduce: all of them if left out, and none if empty. `argmin` and `argmax` count positions over these
  /// axes together, the last one fastest.
  std::optional<Dims> axes;
  /// Whether those axes stay, with one position each.
  bool keep_dims = false;
  /// Whether `argmin` and `argmax` give the last of equal elements, and not the first.
  bool last_index = false;
  /// The result's type, if not the input's: another floating-point type for floats, or another integer type.
  std::optional<DType> type;
  /// One of `variants()`, in place of the library's choice.
  std::string variant;
};

/// Reductions of f32, f16 and bf16 in `float`, and of booleans and integers of 8, 32 and 64 bits in 64 bits, which
/// wrap. Positions are i64.
class Reduce : public Family {
 public:
  using Family::Family;

  /// Records `reduction` over the axes of `x` that `options` names.
  Tensor reduce(Commands& commands, Reduction reduction, const ReduceOptions& options, const Tensor& x,
                const Tensor& out = {}) const;

  /// The commonest by name.
#define TREADLE_REDUCTION(name)                                                                                  \
  Tensor name(Commands& commands, const ReduceOptions& options, const Tensor& x, const Tensor& out = {}) const { \
    return reduce(commands, Reduction::name, options, x, out);                                                   \
  }
  TREADLE_REDUCTION(sum)
  TREADLE_REDUCTION(mean)
  TREADLE_REDUCTION(min)
  TREADLE_REDUCTION(max)
  TREADLE_REDUCTION(prod)
  TREADLE_REDUCTION(argmin)
  TREADLE_REDUCTION(argmax)
#undef TREADLE_REDUCTION

  /// The variants that this device has.
  std::vector<std::string> variants() const;
};

}  // namespace treadle
