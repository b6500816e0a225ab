// One round of a wide layer of 16 bits, on tensor cores. A group has eight units, and its warps share out the depth.
#include <treadle/kernel/cuda/sm90.hpp>

#include "ops/recurrent/kernels/products.hpp"

using namespace treadle;
using namespace treadle::recurrent;
using sm80::warp_size;

/// Eight weights or states. A lane takes neighbours along the depth, since `mma` may add its terms in any order.
using Run = vec<uint32_t, 4>;

/// `r` and `passed` have rows of `passed_pitch` that end in zeros. The layer's functions are the usual ones.
template <class T>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(mma_warps* warp_size)
    TREADLE_RESIDENT(2) void round_by_mma(const Layer& layer, uint32_t round, std::span<const Run> r,
                                          std::span<const float> projections, std::span<const float> constants,
                                          std::span<const int32_t> lengths, std::span<Carried> carried,
                                          std::span<T> passed, std::span<T> y) {
  target::require(Feature::sm_80);
  // The weights are older than the launch of the round before, so they can load while that runs.
  const bool overlaps = target::has(Feature::sm_90a);
  if (overlaps && round == 0) overlap::wait_for_earlier_kernel();
  constexpr uint32_t runs = mma_max_hidden / (mma_warps * 32), tiles = mma_items / 8;
  const uint32_t thread = local_id().x, warp = thread / warp_size, lane = thread % warp_size;
  const uint32_t first_unit = group_id().x * warp_units, direction = group_id().z, pitch = layer.passed_pitch / 8;
  const auto run_number = [&](uint32_t i) { return (i * mma_warps + warp) * 4 + lane % 4; };
  const auto read = [&](const Run* row, uint32_t i) { return run_number(i) < pitch ? row[run_number(i)] : Run{}; };
  std::array<std::array<Run, runs>, slots> weights;
  ops::unrolled<slots * runs>([&](uint32_t i) {
    const uint32_t gate = direction * layer.gates + layer.gate_in(i / runs);
    const uint32_t row = gate * layer.hidden + std::min(first_unit + lane / 4, layer.hidden - 1);
    weights[i / runs][i % runs] = read(&r[row * pitch], i % runs);
  });
  if (overlaps) overlap::wait_for_earlier_kernel(), overlap::admit_next_kernel();

  TREADLE_SHARED Gates partial[mma_warps][mma_items][warp_units];
  for (uint32_t first = group_id().y * mma_items; first < layer.batch; first += group_count().y * mma_items) {
    // Past the edges a thread repeats the last unit or sequence, and stores nothing.
    const uint32_t unit = first_unit + thread % warp_units, item = first + thread / warp_units;
    const Unit self(layer, direction, std::min(item, layer.batch - 1), std::min(unit, layer.hidden - 1), lengths,
                    constants);
    const Gates inputs = self.inputs(projections, round);
    Carried kept = carried[self.index()];

    // Two tiles of sequences at a time leave the registers for two groups on a multiprocessor.
    for (uint32_t pair = 0; pair < tiles && first + pair * 8 < layer.batch; pair += 2) {
      std::array<std::array<Run, runs>, 2> states;
      ops::unrolled<2 * runs>([&](uint32_t i) {
        const uint32_t sequence = std::min(first + (pair + i / runs) * 8 + lane / 4, layer.batch - 1);
        const T* row = &passed[passed_index(layer, round, direction, sequence, 0)];
        states[i / runs][i % runs] = read(reinterpret_cast<const Run*>(row), i % runs);
      });
      ops::unrolled<2>([&](uint32_t tile) {
        std::array<std::array<float, 4>, 2> sums{};
        ops::unrolled<runs * 4>([&](uint32_t step) {
          const uint32_t i = step / 4, word = step / 2 % 2 * 2, slot = step % 2 * 2;
          const Run &upper = weights[slot][i], &lower = weights[slot + 1][i];
          const std::array own{states[tile][i][word], states[tile][i][word + 1]};
          add_product<T>(sums[slot / 2], {upper[word], lower[word], upper[word + 1], lower[word + 1]}, own.data());
        });
        ops::unrolled<2>([&](uint32_t i) {
          partial[warp][(pair + tile) * 8 + lane % 4 * 2 + i][lane / 4] = {sums[0][i], sums[0][2 + i], sums[1][i],
                                                                           sums[1][2 + i]};
        });
      });
    }
    barrier();
    if (unit < layer.hidden && item < layer.batch) {
      Gates products{};
      ops::unrolled<mma_warps>([&](uint32_t from) { products += partial[from][item - first][unit - first_unit]; });
      const float next = layer.cell == Cell::lstm ? advance_quickly<true>(layer, self, round, kept, inputs, products)
                                                  : advance_quickly<false>(layer, self, round, kept, inputs, products);
      carried[self.index()] = kept;
      passed[self.passed_index(round + 1)] = next;
      if (self.ends_step(round)) y[self.output_index(round)] = self.runs(round) ? next : 0;
    }
    barrier();
  }
}

TREADLE_INSTANTIATE(treadle_recurrent_mma_f16, round_by_mma<f16>);
TREADLE_INSTANTIATE(treadle_recurrent_mma_bf16, round_by_mma<bf16>);
