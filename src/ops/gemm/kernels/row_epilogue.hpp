// The epilogue of kernels whose time is mostly latency: what it reads can be fetched before the sums are known.
#pragma once

#include <treadle/gemm/activation.hpp>

#include "plans.hpp"

namespace treadle::gemm {

/// The buffers that `Results` describes.
struct ResultBuffers {
  std::span<std::byte> product;
  std::span<const std::byte> bias, residual;
};

/// Finishes `Count` sums of one row at a time.
template <class Out, size_t Count>
class RowEpilogue {
 public:
  using Values = vec<float, Count>;
  /// Pairs of 16-bit values stay whole words, as taking one apart would wait for its read.
  using Words = std::conditional_t<sizeof(Out) == 2 && Count == 4, vec<uint32_t, 2>, vec<Out, Count>>;
  struct Addends {
    Words old, bias, residual;
  };

  RowEpilogue(const Results& results, const ResultBuffers& buffers)
      : results_(results),
        product_{reinterpret_cast<Out*>(buffers.product.data()), results.product},
        bias_{reinterpret_cast<const Out*>(buffers.bias.data()), results.bias},
        residual_{reinterpret_cast<const Out*>(buffers.residual.data()), results.residual} {}

  /// Calls `visit` with the addresses of a result and of its residual.
  void visit_addresses(Position at, auto visit) const {
    visit(product_.address(at));
    if (residual_.present()) visit(residual_.address(at));
  }

  /// Starts reading what is added at `where`.
  Addends fetch(Lattice where) const {
    Addends addends = no_addends();
    // With a beta of zero the old values are not read, as they may be NaN.
    if (results_.beta != 0) addends.old = read(product_, where);
    if (bias_.present()) addends.bias = read(bias_, {{where.first.batch, 0, where.first.column}, 1, where.column_step});
    if (residual_.present()) addends.residual = read(residual_, where);
    return addends;
  }

  /// The activation's argument. Each step rounds as it does in `Epilogue`.
  Values scaled(Values sums, const Addends& addends) const {
#pragma clang fp contract(off)
    return make_vec<float, Count>([&](uint32_t j) {
      const float sum = std::fma(results_.beta, value(addends.old, j), sums[j] * results_.alpha);
      return sum + value(addends.bias, j);
    });
  }

  /// Stores the results, with the activation's values multiplied by `gate`.
  void finish(Lattice where, Values sums, const Addends& addends, Values gate = splat<Count>(1.0F)) const {
    product_.template store<1, Count>(where, {vec_cast<Out>(finished(sums, addends, gate))});
  }

 protected:
  static Addends no_addends() {
    // Adding minus zero changes no bits.
    const auto nothing = std::bit_cast<Words>(splat<Count>(Out(-0.0F)));
    return {nothing, nothing, nothing};
  }

  Values finished(Values sums, const Addends& addends, Values gate = splat<Count>(1.0F)) const {
#pragma clang fp contract(off)
    Patch<float, 1, Count> values{scaled(sums, addends)};
    const auto residual = make_vec<float, Count>([&](uint32_t j) { return value(addends.residual, j); });
    if (results_.residual_first) values[0] += residual;
    activate<1, Count>(results_.activation, values);
    if (!results_.residual_first) values[0] = values[0] * gate + residual;
    return values[0];
  }

  static Words read(const auto& matrix, Lattice where) {
    if (matrix.template holds_vectors<1, Count>(where))
      return *reinterpret_cast<const Words*>(matrix.address(where.first));
    return std::bit_cast<Words>(matrix.template load_elements<1, Count>(where)[0]);
  }
  static float value(const Words& words, uint32_t j) {
    if constexpr (std::same_as<Words, vec<Out, Count>>)
      return words[j];
    else
      return Out::from_bits(words[j / 2] >> j % 2 * 16);
  }

  const Results& results_;
  Matrix<Out> product_;
  Matrix<const Out> bias_, residual_;
};

}  // namespace treadle::gemm
