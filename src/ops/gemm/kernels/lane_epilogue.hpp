// The epilogue of a CPU's kernels, whose lanes hold neighbouring columns of f32.
#pragma once

#include "row_epilogue.hpp"

namespace treadle::gemm {

/// Finishes `Count` adjacent vectors of one row at a time.
template <uint32_t Lanes, size_t Count>
class LaneEpilogue : public RowEpilogue<float, Count> {
  using Base = RowEpilogue<float, Count>;

 public:
  using Base::Base;

  /// `first` is the same in every lane. The vectors may reach past the last column.
  void finish_vectors(Position first, vec<float, Count> sums) const {
    const uint32_t columns = Base::results_.product.columns;
    // A store under a mask takes 18 cycles on some processors, whatever the mask holds.
    if (first.column + Count * Lanes <= columns) return finish_where(first, sums, [](size_t) { return true; });
    finish_where(first, sums, [&](size_t column) { return static_cast<uint32_t>(column) + first.column < columns; });
  }

 private:
  void finish_where(Position first, vec<float, Count> sums, auto exists) const {
    const auto column = [](uint32_t j) { return j * Lanes + size_t{subgroup::lane()}; };
    const auto read = [&](const float* row) {
      return make_vec<float, Count>([&](uint32_t j) { return exists(column(j)) ? row[column(j)] : 0; });
    };
    float* const row = Base::product_.address(first);
    typename Base::Addends addends = Base::no_addends();
    if (Base::results_.beta != 0) addends.old = read(row);
    if (Base::bias_.present()) addends.bias = read(Base::bias_.address({first.batch, 0, first.column}));
    if (Base::residual_.present()) addends.residual = read(Base::residual_.address(first));
    const vec<float, Count> values = Base::finished(sums, addends);
    for_each_element<1, Count>([&](uint32_t, uint32_t j) {
      if (exists(column(j))) row[column(j)] = values[j];
    });
  }
};

}  // namespace treadle::gemm
