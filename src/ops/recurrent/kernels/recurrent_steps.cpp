// The kernels of `Recurrent` that run on every device and take every type.
#include <algorithm>

#include "ops/recurrent/kernels/cell.hpp"

using namespace treadle;
using namespace treadle::recurrent;

/// Widens what the steps need, with x along the units, y the gates or sequences and z the directions. The two biases
/// become one, which the input's product adds.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_recurrent_start(
    const Layer& layer, DType passed_type, std::span<const std::byte> bias, std::span<const std::byte> peepholes,
    std::span<const std::byte> initial_h, std::span<const std::byte> initial_c, std::span<float> biases,
    std::span<float> constants, std::span<Carried> carried, std::span<std::byte> passed) {
  const Index3 id = thread_id();
  const auto index = [&](size_t rows, uint32_t row) { return (id.z * rows + row) * layer.hidden + id.x; };
  const auto bias_of = [&](uint32_t row) { return load_real(bias, layer.type, index(2 * layer.gates, row)); };
  const auto pass = [&](uint32_t round, float h) {
    store_real(passed, passed_type, passed_index(layer, round, id.z, id.y, id.x), h);
  };
  if (id.x >= layer.hidden) {
    if (id.y < layer.batch) pass(0, 0), pass(1, 0);
    return;
  }
  const bool scaled = layer.cell == Cell::gru;
  if (id.y < layer.gates)
    biases[index(layer.gates, id.y)] = bias_of(id.y) + (scaled && id.y == 2 ? 0 : bias_of(layer.gates + id.y));
  if (id.y < 3) constants[index(3, id.y)] = scaled ? bias_of(5) : load_real(peepholes, layer.type, index(3, id.y));
  if (id.y >= layer.batch) return;
  const size_t own = index(layer.batch, id.y);
  const float h = load_real(initial_h, layer.type, own);
  carried[own] = {h, load_real(initial_c, layer.type, own)};
  pass(0, h);
}

/// Lays out the weights of each tile of units (y) in each direction (z) in the order that they are read: as floats
/// [depth, slots, units], or as the `fragments` of `mma`.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_recurrent_pack(const Layer& layer, bool fragments,
                                                             std::span<const std::byte> r,
                                                             std::span<std::byte> packed) {
  const Index3 id = thread_id(), count = thread_count();
  const uint32_t tile = tile_units(target::has(Feature::cpu));
  uint32_t unit = id.x % tile, slot = id.x / tile % slots, k = id.x / tile / slots;
  if (target::has(Feature::cuda) && fragments) {
    const uint32_t word = id.x / 2 % 4, lane = id.x / 8 % 32;
    unit = lane / 4;
    slot = id.x / 256 % 2 * 2 + word % 2;
    k = id.x / 512 * 16 + word / 2 * 8 + lane % 4 * 2 + id.x % 2;
  }
  unit += id.y * tile;
  const size_t row = (size_t{id.z} * layer.gates + layer.gate_in(slot)) * layer.hidden + unit;
  const float value = unit < layer.hidden && k < layer.hidden ? load_real(r, layer.type, row * layer.hidden + k) : 0;
  store_real(packed, fragments ? layer.type : DType::f32, (size_t{id.z} * count.y + id.y) * count.x + id.x, value);
}

/// Writes the last states, whose batch comes first if the output's does.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_recurrent_end(const Layer& layer, bool batch_first,
                                                            std::span<const Carried> carried, std::span<std::byte> h,
                                                            std::span<std::byte> c) {
  const Index3 id = thread_id();
  const size_t from = size_t{id.z} * layer.batch + id.y,
               to = batch_first ? size_t{id.y} * layer.directions + id.z : from;
  const Carried last = carried[from * layer.hidden + id.x];
  store_real(h, layer.type, to * layer.hidden + id.x, last.h);
  if (!c.empty()) store_real(c, layer.type, to * layer.hidden + id.x, last.extra);
}

/// Takes `rounds` for some units (x) of four sequences (y) in one direction (z). It may take several only if it has all
/// the units. `passed` holds two vectors, which rounds use in turn. If there are `products`, a GEMM has used the
/// weights.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(step_threads) void treadle_recurrent_steps(
    const Layer& layer, const Rounds& rounds, std::span<const float> packed, std::span<const float> products,
    std::span<const float> projections, std::span<const float> constants, std::span<const int32_t> lengths,
    std::span<Carried> carried, std::span<std::byte> passed, std::span<std::byte> y) {
  // On a GPU, the threads past the group's width take other slices of the depth.
  const bool cpu = target::has(Feature::cpu);
  const uint32_t thread = local_id().x, width = 1U << rounds.width_bits, tile = tile_units(cpu);
  const uint32_t own = cpu ? thread : thread & (width - 1), slice = cpu ? 0 : thread >> rounds.width_bits;
  const uint32_t slices = cpu ? 1 : step_threads >> rounds.width_bits;
  const uint32_t first_unit = group_id().x * width, first_item = group_id().y * step_items, direction = group_id().z;
  const uint32_t tiles = (layer.hidden + tile - 1) / tile, items = std::min(step_items, layer.batch - first_item);
  const size_t unit = size_t{first_unit} + own;
  const size_t first_row = size_t{direction} * layer.batch + first_item;
  // The padding puts the sequences of one unit in different banks.
  TREADLE_SHARED float partial[step_items][slots][step_threads + 2];

  for (uint32_t round = rounds.first; round < rounds.last; ++round) {
    if (products.empty() && own < width && unit < tiles * tile) {
      const float* vectors =
          reinterpret_cast<const float*>(passed.data()) + passed_index(layer, round, direction, first_item, 0);
      const float* weights =
          &packed[(size_t{direction} * tiles + first_unit / tile + own / tile) * layer.hidden * slots * tile +
                  own % tile];
      std::array<Gates, step_items> sums{};
#pragma unroll 4
      for (size_t k = slice; k < layer.hidden; k += slices) {
        const Gates factors = make_vec<float, slots>([&](size_t slot) { return weights[(k * slots + slot) * tile]; });
        ops::unrolled<step_items>(
            [&](uint32_t i) { sums[i] += factors * vectors[size_t{std::min(i, items - 1)} * layer.passed_pitch + k]; });
      }
      ops::unrolled<step_items * slots>(
          [&](uint32_t i) { partial[i / slots][i % slots][thread] = sums[i / slots][i % slots]; });
    }
    barrier();
    for (uint32_t i = slice; i < items; i += slices) {
      if (own >= width || unit >= layer.hidden) continue;
      const Unit self(layer, direction, first_item + i, unit, lengths, constants);
      const Gates inputs = self.inputs(projections, round);
      Carried kept = carried[self.index()];
      Gates sums{};
      if (!products.empty()) sums = self.gates_in(&products[(first_row + i) * layer.gates * layer.hidden]);
      for (uint32_t from = 0; from < (products.empty() ? slices : 0); ++from)
        sums += make_vec<float, slots>([&](size_t slot) { return partial[i][slot][from * width + own]; });
      const auto apply = [&](uint32_t function, float x) {
        return evaluate(layer.curves[direction * 3 + function], x);
      };
      const float next = layer.cell == Cell::lstm ? self.advance<true>(round, kept, inputs, sums, apply)
                                                  : self.advance<false>(round, kept, inputs, sums, apply);
      carried[self.index()] = kept;
      store_real(passed, rounds.passed_type, self.passed_index(round + 1), next);
      if (self.ends_step(round)) store_real(y, layer.type, self.output_index(round), self.runs(round) ? next : 0);
    }
    barrier();
  }
}
