// Functions applied to each position of tensors that broadcast together.
#pragma once

#include <array>
#include <optional>
#include <span>

#include <treadle/elementwise/operations.hpp>
#include <treadle/elementwise/plan.hpp>
#include <treadle/family.hpp>
#include <treadle/scalar.hpp>

namespace treadle {

/// An operand: a tensor, or a number that stands for every position.
struct Term {
  /// No operand.
  Term() = default;
  Term(Tensor tensor) : tensor(std::move(tensor)) {}
  template <Number T>
  Term(const Buffer<T>& buffer) : tensor(buffer) {}
  template <std::convertible_to<Scalar> T>
  Term(T number) : number(number) {}

  explicit operator bool() const { return tensor || number; }

  Tensor tensor;
  std::optional<Scalar> number;
};

/// A function of one number, with the attributes of ONNX's activation of that name. Those left out have its defaults.
struct UnaryOptions {
  Unary function;
  /// For `shrink`, this is `lambd`.
  std::optional<float> alpha{};
  /// For `selu`, this is `gamma`; for `shrink`, `bias`.
  std::optional<float> beta{};
};

/// Arithmetic, activations, comparisons, logic and conversions. Operands broadcast by NumPy's rule and have any
/// strides, and the output may lie over any of them. Each result depends on its own operands alone, in either `Mode`.
class Elementwise : public Family {
 public:
  using Family::Family;

  /// `function(x)`.
  Tensor unary(Commands& commands, const UnaryOptions& options, const Tensor& x, const Tensor& out = {}) const;
  Tensor unary(Commands& commands, Unary function, const Tensor& x, const Tensor& out = {}) const {
    return unary(commands, UnaryOptions{function}, x, out);
  }
  /// `function(a, b)`, in a type that holds both.
  Tensor binary(Commands& commands, Binary function, const Term& a, const Term& b, const Tensor& out = {}) const;
  /// `a` where the boolean `condition` holds, and `b` elsewhere.
  Tensor where(Commands& commands, const Tensor& condition, const Term& a, const Term& b, const Tensor& out = {}) const;
  /// `minimum(maximum(x, low), high)`. Either bound may be left out.
  Tensor clip(Commands& commands, const Tensor& x, const Term& low, const Term& high, const Tensor& out = {}) const;
  /// `x` as `type`. Integers wrap; a float becomes an integer by rounding toward zero and saturating, and NaN as zero.
  Tensor cast(Commands& commands, DType type, const Tensor& x, const Tensor& out = {}) const;
  /// Sets each element of `out` to `value`.
  Tensor fill(Commands& commands, Scalar value, const Tensor& out) const;
  /// `start`, `start + step` and so on, up to but without `stop`.
  Tensor range(Commands& commands, DType type, Scalar start, Scalar stop, Scalar step = 1,
               const Tensor& out = {}) const;

  /// `functor(inputs...)` as one launch of what `TREADLE_ELEMENTWISE` made: see treadle/elementwise/kernel.hpp.
  template <size_t N, class Functor, class Out, class... In>
  Tensor apply(Commands& commands, Kernel<elementwise::Plan<N>, Functor, Span<Out>, Span<const In>...> kernel,
               const std::type_identity_t<Functor>& functor, const std::array<Term, sizeof...(In)>& inputs,
               const Tensor& out = {}) const {
    Arguments arguments(kernel);
    arguments.set(1, functor);
    return apply(commands, arguments, std::array{dtype_of<Out>, dtype_of<In>...}, inputs, out);
  }

 private:
  /// `types` has the output's, then each input's.
  Tensor apply(Commands& commands, Arguments& arguments, std::span<const DType> types, std::span<const Term> inputs,
               const Tensor& out) const;
};

}  // namespace treadle
