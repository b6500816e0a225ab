// Softmax along any axis of a tensor.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <treadle/commands.hpp>
#include <treadle/family.hpp>

namespace treadle {

/// The options of a softmax.
struct SoftmaxOptions {
  int64_t axis = -1;
  /// One of `variants()`, in place of the library's choice.
  std::string variant;
};

/// Softmax of f32, f16 and bf16. The output may be the input.
class Softmax : public Family {
 public:
  using Family::Family;

  /// Records `exp(x) / sum(exp(x))`.
  Tensor softmax(Commands& commands, const SoftmaxOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// Records `x - log(sum(exp(x)))`.
  Tensor log_softmax(Commands& commands, const SoftmaxOptions& options, const Tensor& x, const Tensor& out = {}) const;

  /// The variants that this device has.
  std::vector<std::string> variants() const;
};

}  // namespace treadle
