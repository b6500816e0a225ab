// One unit of one sequence: what the kernels of `Recurrent` share.
#pragma once

#include <algorithm>
#include <cmath>

#include <treadle/ops/vectors.hpp>

#include "ops/recurrent/plan.hpp"

namespace treadle::recurrent {

using Gates = vec<float, slots>;

/// Element `index` of a tensor whose type is known only now; zero if the tensor was left out.
inline float load_real(std::span<const std::byte> tensor, DType type, size_t index) {
  if (tensor.empty()) return 0;
  if (type == DType::f32) return reinterpret_cast<const float*>(tensor.data())[index];
  const uint16_t bits = reinterpret_cast<const uint16_t*>(tensor.data())[index];
  return type == DType::f16 ? float{f16::from_bits(bits)} : float{bf16::from_bits(bits)};
}

inline void store_real(std::span<std::byte> tensor, DType type, size_t index, float value) {
  if (type == DType::f32)
    reinterpret_cast<float*>(tensor.data())[index] = value;
  else
    reinterpret_cast<uint16_t*>(tensor.data())[index] = type == DType::f16 ? f16(value).bits : bf16(value).bits;
}

inline float sigmoid(float x) { return fast::reciprocal(1 + fast::exp(std::min(-x, 87.0F))); }

inline float evaluate(const Curve& curve, float x) {
  using Shape = Curve::Shape;
  if (curve.shape == Shape::sigmoid) return sigmoid(x);
  if (curve.shape == Shape::tanh) return curve.scale * std::tanh(curve.slope * x);
  if (curve.shape == Shape::elu) return x < 0 ? curve.scale * std::expm1(x) : x;
  if (curve.shape == Shape::softsign) return x / (1 + std::fabs(x));
  if (curve.shape == Shape::softplus) return std::max(x, 0.0F) + std::log1p(fast::exp(-std::fabs(x)));
  const float y = x > curve.threshold ? curve.slope * x + curve.offset : curve.scale * x;
  return curve.shape == Shape::ramp ? std::clamp(y, 0.0F, 1.0F) : y;
}

/// A unit's place in the vectors that pass between rounds, [2, directions, batch, pitch], as `round` reads them.
inline size_t passed_index(const Layer& layer, uint32_t round, uint32_t direction, uint32_t item, size_t unit) {
  return ((size_t{round % 2} * layer.directions + direction) * layer.batch + item) * layer.passed_pitch + unit;
}

class Unit {
 public:
  /// `constants` is [directions, 3, hidden]: an LSTM's peepholes, or first the bias that a GRU's reset gate scales.
  Unit(const Layer& layer, uint32_t direction, uint32_t item, size_t unit, std::span<const int32_t> lengths,
       std::span<const float> constants)
      : layer_(layer),
        direction_(direction),
        item_(item),
        unit_(unit),
        length_(lengths.empty() ? INT32_MAX : lengths[item]),
        constants_(make_vec<float, 3>([&](size_t i) { return constants[(direction * 3 + i) * layer.hidden + unit]; })) {
  }

  /// Its place in a tensor [directions, batch, hidden].
  size_t index() const { return (size_t{direction_} * layer_.batch + item_) * layer_.hidden + unit_; }
  size_t passed_index(uint32_t round) const { return recurrent::passed_index(layer_, round, direction_, item_, unit_); }
  size_t output_index(uint32_t round) const {
    return step_of(round) * layer_.y_step + direction_ * layer_.y_direction + item_ * layer_.y_item + unit_;
  }
  bool ends_step(uint32_t round) const { return layer_.cell != Cell::gru_in_two_rounds || round % 2 == 1; }
  /// Whether the sequence is long enough for this round.
  bool runs(uint32_t round) const { return static_cast<int32_t>(step_of(round)) < length_; }

  /// Its gates in a row of `gates * hidden`.
  Gates gates_in(const float* row) const {
    return make_vec<float, slots>(
        [&](uint32_t slot) { return row[size_t{layer_.gate_in(slot)} * layer_.hidden + unit_]; });
  }
  Gates inputs(std::span<const float> projections, uint32_t round) const {
    return gates_in(&projections[step_of(round) * layer_.input_step + item_ * layer_.input_item +
                                 size_t{direction_} * layer_.gates * layer_.hidden]);
  }

  /// Takes a round from the input's and the recurrence's products, and gives the unit's part of the next vector.
  /// `apply(n, x)` is the layer's function number `n`.
  template <bool Lstm>
  float advance(uint32_t round, Carried& carried, const Gates& inputs, const Gates& products, auto apply) const {
    const auto gate = [&](uint32_t function, float x) {
      return apply(function, x > layer_.clip ? layer_.clip : x < -layer_.clip ? -layer_.clip : x);
    };
    const Gates sums = inputs + products;
    Carried next = carried;
    float passed = 0;
    if constexpr (Lstm) {
      const float in = gate(0, sums.x + constants_.x * carried.extra);
      const float forget = gate(0, sums.z + constants_.z * carried.extra);
      next.extra = (layer_.input_forget ? 1 - in : forget) * carried.extra + in * gate(1, sums.w);
      passed = next.h = gate(0, sums.y + constants_.y * next.extra) * apply(2, next.extra);
    } else {
      const float first = gate(0, sums.x), reset = gate(0, sums.z);
      const bool at_once = layer_.cell == Cell::gru;
      const float candidate = gate(1, at_once ? inputs.w + reset * (products.w + constants_.x) : sums.w);
      const float update = at_once ? first : carried.extra;
      if (ends_step(round)) next.h = layer_.cell == Cell::rnn ? first : (1 - update) * candidate + update * carried.h;
      next.extra = first;
      passed = ends_step(round) ? next.h : reset * carried.h;
    }
    carried = runs(round) ? next : carried;
    return runs(round) ? passed : carried.h;
  }

 private:
  uint32_t step_of(uint32_t round) const {
    const uint32_t taken = layer_.cell == Cell::gru_in_two_rounds ? round / 2 : round;
    return (layer_.reversed >> direction_ & 1) != 0 ? layer_.steps - 1 - taken : taken;
  }

  const Layer& layer_;
  uint32_t direction_, item_;
  size_t unit_;
  int32_t length_;
  vec<float, 3> constants_;
};

}  // namespace treadle::recurrent
