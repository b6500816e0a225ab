// What the kernels of `Recurrent` that use tensor cores share.
#pragma once

#include <treadle/kernel/cuda/sm80.hpp>

#include "ops/recurrent/kernels/cell.hpp"

namespace treadle::recurrent {

/// Adds the product of 16 x 16 weights and two words of states, 16 x 8: the first half of `sm80::mma`.
template <class T>
void add_product(std::array<float, 4>& sums, const sm80::Fragment& weights, const uint32_t* states) {
  using native::Text, sm80::type_name;
  native::emit<Text("mma.sync.aligned.m16n8k16.row.col.f32.") + type_name<T> + Text(".") + type_name<T> +
               Text(".f32 {$0}, {$1}, {$2}, {$0};")>(native::inout(sums), native::in(weights),
                                                     native::Operand<'<', uint32_t, 2>{states});
}

/// `Unit::advance` with the usual functions, as exact as results of 16 bits need.
template <bool Lstm>
float advance_quickly(const Layer& layer, const Unit& unit, uint32_t round, Carried& carried, const Gates& inputs,
                      const Gates& products) {
  return unit.advance<Lstm>(round, carried, inputs, products, [&](uint32_t function, float x) {
    // tanh(x) is 2 sigmoid(2 x) - 1.
    const float scale = function != 0 || (!Lstm && layer.cell == Cell::rnn) ? 2 : 1;
    return scale * fast::reciprocal(1 + fast::exp2(x * (-scale * std::numbers::log2e_v<float>))) - (scale - 1);
  });
}

}  // namespace treadle::recurrent
