// A number that an operation takes in place of a tensor.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

#include <treadle/dtype.hpp>

namespace treadle {

/// A boolean, an integer or a real number. It takes on the type of the tensors that it is used with.
class Scalar {
 public:
  constexpr Scalar(std::same_as<bool> auto value) : bits_(value), real_(value), type_(DType::boolean) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  constexpr Scalar(T value)
      : bits_(static_cast<uint64_t>(value)), real_(static_cast<double>(value)), type_(DType::i64) {}
  constexpr Scalar(std::floating_point auto value) : real_(value), type_(DType::f32) {}

  /// The type that it has with no tensor beside it: `boolean`, `i64` or `f32`.
  DType type() const { return type_; }
  /// The nearest `double`.
  double real() const { return real_; }
  /// Its encoding in `type`, with an integer's sign extended; nothing if that is an integer type that cannot hold it.
  std::optional<uint64_t> bits(DType type) const;
  /// Such as "3" or "0.5".
  std::string text() const;

 private:
  uint64_t bits_ = 0;
  double real_;
  DType type_;
};

}  // namespace treadle
