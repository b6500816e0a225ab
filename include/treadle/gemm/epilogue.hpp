// What becomes of a GEMM's sums: product = functor(alpha * sum + beta * product + bias) + residual.
#pragma once

#include <concepts>
#include <span>

#include <treadle/gemm/activation.hpp>
#include <treadle/gemm/matrix.hpp>

namespace treadle::gemm {

/// Turns sums into stored results. `Functor` is `Activation`, or a user's own.
template <class Out, class Functor>
struct Epilogue {
  using Element = Out;
  Matrix<Out> product;
  Matrix<const Out> bias, residual;
  float alpha, beta;
  const Functor& functor;
  /// Whether the residual is added before the functor is applied.
  bool residual_first = false;

  /// Whether each result is just `alpha * sum`, so that a kernel may store it by a faster way of its own.
  bool only_scales() const {
    if constexpr (std::same_as<Functor, Activation>)
      return beta == 0 && !bias.present() && !residual.present() && functor == Activation::none;
    else
      return false;
  }

  /// Whether each result is just `sum + bias`, with or without a ReLU, as in most layers.
  bool only_adds_bias() const {
    return alpha == 1 && beta == 0 && bias.present() && !residual.present() &&
           (functor == Activation::none || functor == Activation::relu);
  }

  /// Finishes and stores one thread's sums. Each element of the product must come here once.
  template <size_t Rows, size_t Columns>
  void finish(Lattice where, Patch<float, Rows, Columns> values) const {
    const auto each = [](auto visit) { for_each_element<Rows, Columns>(visit); };
    each([&](uint32_t i, uint32_t j) { values[i][j] *= alpha; });
    // With a beta of zero the old values are not read, as they may be NaN.
    if (beta != 0) {
      const auto old = product.template load<Rows, Columns>(where);
      each([&](uint32_t i, uint32_t j) { values[i][j] += beta * old[i][j]; });
    }
    if (bias.present()) {
      const auto row =
          bias.template load<1, Columns>({{where.first.batch, 0, where.first.column}, 1, where.column_step});
      each([&](uint32_t i, uint32_t j) { values[i][j] += row[0][j]; });
    }
    Patch<Out, Rows, Columns> added{};
    if (residual.present()) added = residual.template load<Rows, Columns>(where);
    const auto add = [&] { each([&](uint32_t i, uint32_t j) { values[i][j] += added[i][j]; }); };
    if (residual.present() & residual_first) add();
    if constexpr (std::same_as<Functor, Activation>) {
      activate<Rows, Columns>(functor, values);
    } else {
      each([&](uint32_t i, uint32_t j) {
        if (product.contains(where.at(i, j))) values[i][j] = call(values[i][j], where.at(i, j));
      });
    }
    if (residual.present() & !residual_first) add();
    Patch<Out, Rows, Columns> results;
    each([&](uint32_t i, uint32_t j) { results[i][j] = values[i][j]; });
    product.template store<Rows, Columns>(where, results);
  }

  /// Finishes a `Height` x `Width` block of sums that lies in workgroup memory, `stride` apart and aligned to 16 bytes.
  /// Call it from `Threads` threads, numbered by `thread`; neighbours among them store neighbouring results.
  template <uint32_t Height, uint32_t Width, uint32_t Threads>
  void finish_staged(Position corner, const float* sums, uint32_t stride, uint32_t thread) const {
    if (target::has(Feature::vulkan) && only_scales()) {
      constexpr uint32_t count = 16 / sizeof(Out);
      if (product.layout.alignment == 16 && product.layout.columns % count == 0)
        return store_scaled<Height, Width, Threads, count>(corner, sums, stride, thread);
      return store_scaled<Height, Width, Threads, 1>(corner, sums, stride, thread);
    }
    // The code grows with the rows that a thread finishes at once. So they are fewer for the 16 rows of cooperative
    // matrices, whose kernels are many, and for narrow subgroups, whose drivers compile slowly.
    constexpr uint32_t across = Width / 4, down = Threads / across, rows = Threads < 32 ? 1 : Height < 16 ? 4 : 2;
    static_assert(Width % 4 == 0 && Threads % across == 0 && Height % (rows * down) == 0,
                  "the threads must divide the block evenly");
    // A thread takes four adjacent columns if it can store them at once, and otherwise lets its neighbours fill the
    // gaps.
    const bool adjacent = product.layout.alignment >= alignof(vec<Out, 4>);
    const uint32_t column = thread % across * (adjacent ? 4 : 1);
#pragma nounroll
    for (uint32_t top = 0; top < Height; top += rows * down) {
      const uint32_t row = top + thread / across;
      const float* first = sums + row * stride + column;
      Patch<float, rows, 4> values;
      if (adjacent)
        values = Matrix<float>::load_vectors<rows, 4>(first, down * stride);
      else
        for_each_element<rows, 4>(
            [&](uint32_t i, uint32_t j) { values[i][j] = first[i * down * stride + j * across]; });
      finish<rows, 4>({{corner.batch, corner.row + row, corner.column + column}, down, adjacent ? 1 : across}, values);
    }
  }

 private:
  /// `finish_staged` for sums that are only scaled. A thread stores `Count` adjacent results at once.
  template <uint32_t Height, uint32_t Width, uint32_t Threads, uint32_t Count>
  void store_scaled(Position corner, const float* sums, uint32_t stride, uint32_t thread) const {
    constexpr uint32_t across = Width / Count, turns = Height * across / Threads;
    Out* const first = product.address(corner);
#pragma unroll Threads < 32 ? 1 : 4
    for (uint32_t turn = 0; turn < turns; ++turn) {
      const uint32_t row = (turn * Threads + thread) / across, column = (turn * Threads + thread) % across * Count;
      const auto values = Matrix<float>::load_vectors<1, Count>(sums + row * stride + column, 0)[0];
      if (product.contains({0, corner.row + row, corner.column + column}))
        *reinterpret_cast<vec<Out, Count>*>(first + row * product.layout.stride + column) =
            vec_cast<Out>(values * alpha);
    }
  }

  float call(float value, Position at) const {
    if constexpr (std::invocable<const Functor&, float, Position>) {
      return functor(value, at);
    } else {
      static_assert(std::invocable<const Functor&, float>,
                    "a GEMM's functor needs `float operator()(float value) const`, or the same with a "
                    "treadle::gemm::Position after the value");
      return functor(value);
    }
  }
};

/// The epilogue that `plan` describes.
template <class Out, class Functor>
Epilogue<Out, Functor> epilogue_of(const Plan& plan, std::span<Out> product, std::span<const Out> bias,
                                   std::span<const Out> residual, const Functor& functor) {
  return {.product = {product.data(), plan.product},
          .bias = {bias.data(), plan.bias},
          .residual = {residual.data(), plan.residual},
          .alpha = plan.alpha,
          .beta = plan.beta,
          .functor = functor,
          .residual_first = plan.residual_first != 0};
}

}  // namespace treadle::gemm
