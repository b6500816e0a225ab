// Runs a GEMM on a device and compares every element of its output buffer with a reference in double precision.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include <treadle/gemm.hpp>
#include <treadle/treadle.hpp>

#include "support/devices.hpp"

namespace treadle::test {

inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();

/// The operands' type and the product's.
struct Types {
  DType input, output;
};

inline constexpr Types all_types[] = {{DType::f32, DType::f32},
                                      {DType::f16, DType::f16},
                                      {DType::f16, DType::f32},
                                      {DType::bf16, DType::bf16},
                                      {DType::bf16, DType::f32}};

/// Calls `visit` with a zero of the C++ type for `type`.
auto with_type(DType type, auto visit) {
  return type == DType::f16 ? visit(f16{}) : type == DType::bf16 ? visit(bf16{}) : visit(float{});
}

/// A buffer of `values` rounded to `type`.
inline AnyBuffer upload_as(const Device& device, DType type, const std::vector<float>& values) {
  return with_type(
      type, [&]<class T>(T) -> AnyBuffer { return device.upload(std::vector<T>(values.begin(), values.end())); });
}

/// The elements of a buffer of `type`.
inline std::vector<float> read_as(const AnyBuffer& buffer, DType type) {
  return with_type(type, [&]<class T>(T) {
    const std::vector<T> values = buffer.as<T>().read().get();
    return std::vector<float>(values.begin(), values.end());
  });
}

/// A batch of matrices on the host, with NaN before, between and after their rows.
class HostMatrix {
 public:
  HostMatrix(size_t batch, size_t rows, size_t columns, bool transposed, const MatrixLayout& layout)
      : batch_(batch), rows_(rows), columns_(columns), offset_(layout.offset) {
    const size_t stride = layout.stride.value_or(transposed ? rows : columns);
    batch_stride_ = layout.batch_stride.value_or(stride * (transposed ? columns : rows));
    row_stride_ = transposed ? 1 : stride;
    column_stride_ = transposed ? stride : 1;
    values.assign((batch * rows * columns == 0 ? offset_ : index(batch - 1, rows - 1, columns - 1) + 1) + 9, nan);
  }

  size_t index(size_t batch, size_t row, size_t column) const {
    return offset_ + batch * batch_stride_ + row * row_stride_ + column * column_stride_;
  }
  float& operator()(size_t batch, size_t row, size_t column) { return values[index(batch, row, column)]; }
  double operator()(size_t batch, size_t row, size_t column) const { return values[index(batch, row, column)]; }

  void for_each(const std::function<void(size_t, size_t, size_t)>& visit) const {
    for (size_t b = 0; b < batch_; ++b)
      for (size_t i = 0; i < rows_; ++i)
        for (size_t j = 0; j < columns_; ++j) visit(b, i, j);
  }
  /// Sets each element to `next()`, rounded to `type`.
  void fill(DType type, const std::function<float()>& next) {
    for_each([&](size_t b, size_t i, size_t j) {
      (*this)(b, i, j) = with_type(type, [&]<class T>(T) -> float { return T(next()); });
    });
  }

  std::vector<float> values;

 private:
  size_t batch_, rows_, columns_, offset_, batch_stride_, row_stride_, column_stride_;
};

inline double activate(Activation activation, double x) {
  switch (activation) {
    case Activation::none: return x;
    case Activation::relu: return x < 0 ? 0 : x;
    case Activation::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
  }
  return nan;
}

/// A problem with seeded data, which a test may change before it calls `check`.
struct Trial {
  /// An `Operand` of any value in `problem.bias` or `problem.residual` asks for one.
  Trial(Types types, const GemmProblem& p, uint32_t seed = 1)
      : types(types),
        problem(p),
        lhs(p.batch, p.m, p.k, p.transpose_lhs, p.lhs),
        rhs(p.batch, p.k, p.n, p.transpose_rhs, p.rhs),
        product(p.batch, p.m, p.n, false, p.product),
        bias(1, 1, p.n, false, {}),
        residual(p.batch, p.m, p.n, false, p.residual_layout) {
    std::minstd_rand random(seed);
    const auto next = [&] { return std::uniform_real_distribution<float>(-1, 1)(random); };
    lhs.fill(types.input, next);
    rhs.fill(types.input, next);
    if (p.beta != 0) product.fill(types.output, next);
    if (p.bias) bias.fill(types.output, next);
    if (p.residual) residual.fill(types.output, next);
  }

  /// Runs `gemm` in each of its variants, giving `encode` any `extra` arguments.
  template <class Family, class... Extra>
  void check(const Device& device, const Family& gemm, const Extra&... extra) const {
    const Reference reference = compute_reference();
    GemmProblem given = problem;
    if (given.bias) given.bias = upload_as(device, types.output, bias.values);
    if (given.residual) given.residual = upload_as(device, types.output, residual.values);
    const AnyBuffer left = upload_as(device, types.input, lhs.values),
                    right = upload_as(device, types.input, rhs.values);
    const auto variants = every_variant ? gemm.variants() : std::vector{gemm.variant_for(problem)};
    ASSERT_FALSE(variants.empty());
    for (const GemmVariant& variant : variants) {
      const AnyBuffer result = upload_as(device, types.output, product.values);
      if (residual_in_place) given.residual = result;
      given.variant = variant;
      Commands commands = device.record();
      ASSERT_EQ(gemm.encode(commands, given, left, right, result, extra...), variant);
      device.submit(commands);
      EXPECT_TRUE(matches(read_as(result, types.output), reference)) << variant.name() << ", " << describe();
    }
  }
  void check(const Device& device) const { check(device, Gemm(device, types.input, types.output)); }

  Types types;
  GemmProblem problem;
  HostMatrix lhs, rhs, product, bias, residual;
  bool residual_in_place = false, every_variant = true;
  /// Stands for a user's functor, given the value, batch, row and column.
  std::function<double(double, size_t, size_t, size_t)> functor;

 private:
  struct Reference {
    /// The whole output buffer.
    std::vector<double> values;
    double tolerance;
  };

  Reference compute_reference() const {
    std::vector<double> values(product.values.begin(), product.values.end());
    double largest = 0, magnitudes = 0;
    product.for_each([&](size_t b, size_t i, size_t j) {
      double sum = 0, magnitude = 0;
      for (size_t k = 0; k < problem.k; ++k) {
        const double term = problem.alpha * lhs(b, i, k) * rhs(b, k, j);
        sum += term;
        magnitude += std::fabs(term);
      }
      if (problem.beta != 0) sum += problem.beta * product(b, i, j);
      if (problem.bias) sum += bias(0, 0, j);
      sum = functor ? functor(sum, b, i, j) : activate(problem.activation, sum);
      if (problem.residual) sum += (residual_in_place ? product : residual)(b, i, j);
      values[product.index(b, i, j)] = sum;
      if (std::isfinite(sum)) largest = std::max(largest, std::fabs(sum));
      if (std::isfinite(magnitude)) magnitudes = std::max(magnitudes, magnitude);
    });
    // The second term matters only where every sum cancels.
    const double relative = types.output == DType::f32 ? 1e-5 : types.output == DType::f16 ? 2e-3 : 8e-3;
    return {values, std::max(relative * largest, 2e-7 * (magnitudes + 1))};
  }

  static testing::AssertionResult matches(const std::vector<float>& actual, const Reference& reference) {
    for (size_t i = 0; i < actual.size(); ++i) {
      const double expected = reference.values[i];
      if (std::isnan(expected) ? std::isnan(actual[i])
                               : actual[i] == expected || std::fabs(actual[i] - expected) <= reference.tolerance)
        continue;
      return testing::AssertionFailure() << "element " << i << " is " << actual[i] << ", not " << expected;
    }
    return testing::AssertionSuccess();
  }

  std::string describe() const {
    testing::Message text;
    text << name_of(types.input) << " to " << name_of(types.output) << ", " << problem.batch.value << " of "
         << problem.m.value << "x" << problem.n.value << "x" << problem.k.value << ", transposes "
         << problem.transpose_lhs << " " << problem.transpose_rhs;
    return text.GetString();
  }
};

}  // namespace treadle::test
