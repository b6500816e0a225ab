// Turns f32 sums in memory into results: those of a product that was split along K, or that is gated.
#include "row_epilogue.hpp"

namespace treadle::gemm {

/// One thread for each four results (x) of each product (y). `sums` holds `parts` matrices for each product, which are
/// added in order. If they are wider than the product, their second half multiplies the activation of the first.
template <class Out>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(256) void finish_sums(const Results& results, const Layout& layout,
                                                                     uint32_t parts, std::span<const float> sums,
                                                                     std::span<std::byte> product,
                                                                     std::span<const std::byte> bias,
                                                                     std::span<const std::byte> residual) {
  // A CPU's threads are the lanes of a vector, so there neighbouring threads take neighbouring columns.
  const uint32_t team = target::has(Feature::cpu) ? 16 : 1, columns = results.product.columns;
  const uint32_t teams = (columns + 4 * team - 1) / (4 * team), own = thread_id().x / team;
  const Lattice where{{thread_id().y, own / teams, own % teams * 4 * team + thread_id().x % team}, 1, team};
  if (where.first.row >= layout.rows) return;
  const RowEpilogue<Out, 4> epilogue(results, {product, bias, residual});
  const auto total = [&](Lattice at) {
    const Matrix<const float> matrix{sums.data(), layout};
    vec<float, 4> sum{};
    at.first.batch *= parts;
#pragma unroll 4
    for (uint32_t part = 0; part < parts; ++part, ++at.first.batch) sum += matrix.load<1, 4>(at)[0];
    return sum;
  };
  const auto addends = epilogue.fetch(where);
  vec<float, 4> gate = splat<4>(1.0F);
  if (layout.columns != columns) {
    Lattice second = where;
    second.first.column += columns;
    gate = epilogue.scaled(total(second), epilogue.fetch(second));
  }
  epilogue.finish(where, total(where), addends, gate);
}

}  // namespace treadle::gemm

TREADLE_INSTANTIATE(treadle_gemm_finish,
                    (std::array{&treadle::gemm::finish_sums<float>, &treadle::gemm::finish_sums<treadle::f16>,
                                &treadle::gemm::finish_sums<treadle::bf16>}));
