// Every step of eight sequences in one cluster, which keeps the weights in registers and workgroup memory. After each
// round a warp sends its units' states to every group, and waits only until its own group has them all.
#include <treadle/kernel/cuda/cluster.hpp>

#include "ops/recurrent/kernels/products.hpp"

using namespace treadle;
using namespace treadle::recurrent;
using sm80::Fragment, sm80::SharedAddress, sm80::warp_size;

/// A warp's part of the vector is [units, sequences] of 16 bits.
inline constexpr uint32_t block_bytes = warp_units * cluster_items * 2;

/// `Depth` is the number of units, rounded up. The layer's functions are the usual ones.
template <class T, uint32_t Depth>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(cluster_warps* warp_size)
    TREADLE_RESIDENT(1) void steps_in_cluster(const Layer& layer, std::span<const vec<uint32_t, 4>> packed,
                                              std::span<const float> projections, std::span<const float> constants,
                                              std::span<const int32_t> lengths, std::span<Carried> carried,
                                              std::span<T> y) {
  target::require(Feature::sm_90a);
  sm90::run_in_clusters<cluster_groups>();
  // Each 16 of the depth has two fragments: slots 0 and 1, then 2 and 3.
  constexpr uint32_t fragments = Depth / 8, in_registers = std::min(Depth, register_depth) / 8;
  TREADLE_SHARED vec<T, cluster_items> vectors[2][Depth];
  TREADLE_SHARED uint64_t arrivals[2];
  const uint32_t thread = local_id().x, warp = thread / warp_size, lane = thread % warp_size;
  const uint32_t block = warp * cluster_groups + sm90::cluster_rank(),
                 blocks = (layer.hidden + warp_units - 1) / warp_units;
  const uint32_t first_item = group_id().y * cluster_items, direction = group_id().z;
  const SharedAddress vectors_at = sm80::shared_address(vectors), arrivals_at = sm80::shared_address(arrivals);
  const auto arrival = [&](uint32_t round) { return sm90::Barrier{arrivals_at + round % 2 * 8}; };

  for (uint32_t unit = thread; unit < Depth; unit += cluster_warps * warp_size) {
    vectors[0][unit] = vectors[1][unit] = make_vec<T, cluster_items>([&](uint32_t i) {
      const size_t row = size_t{direction} * layer.batch + std::min(first_item + i, layer.batch - 1);
      const float h = carried[row * layer.hidden + std::min(unit, layer.hidden - 1)].h;
      return unit < layer.hidden ? h : 0;
    });
  }
  if (thread < 2) arrival(thread).initialize(1);
  native::emit<"fence.mbarrier_init.release.cluster;">();
  sm90::arrive_in_cluster();
  sm90::wait_for_cluster();
  if (block >= blocks) return;

  const vec<uint32_t, 4>* source = &packed[(size_t{direction} * blocks + block) * fragments * warp_size + lane];
  vec<uint32_t, 4>* rest =
      &dynamic_shared<vec<uint32_t, 4>>().data()[warp * (fragments - in_registers) * warp_size + lane];
  std::array<vec<uint32_t, 4>, in_registers> weights;
  ops::unrolled<fragments - in_registers>(
      [&](uint32_t i) { rest[i * warp_size] = source[(in_registers + i) * warp_size]; });
  ops::unrolled<in_registers>([&](uint32_t i) { weights[i] = source[i * warp_size]; });

  // A thread has one unit of two sequences. Past the edges it repeats the last, and stores nothing.
  const uint32_t unit = block * warp_units + lane / 4, item = first_item + lane % 4 * 2;
  const auto unit_of = [&](uint32_t i) {
    return Unit(layer, direction, std::min(item + i, layer.batch - 1), std::min(unit, layer.hidden - 1), lengths,
                constants);
  };
  const auto exists = [&](uint32_t i) { return unit < layer.hidden && item + i < layer.batch; };
  const std::array units{unit_of(0), unit_of(1)};
  std::array kept{carried[units[0].index()], carried[units[1].index()]};
  std::array inputs{units[0].inputs(projections, 0), units[1].inputs(projections, 0)};

  for (uint32_t round = 0; round < layer.rounds(); ++round) {
    const bool last = round + 1 == layer.rounds();
    const uint32_t coming = last ? round : round + 1;
    const std::array next_inputs{units[0].inputs(projections, coming), units[1].inputs(projections, coming)};
    if (round != 0) arrival(round).wait((round - 1) / 2 % 2);
    if (thread == 0 && !last) arrival(round + 1).arrive_expecting(blocks * block_bytes);

    // Four chains of products keep the tensor cores busy.
    std::array<std::array<float, 4>, 4> sums{};
    ops::unrolled<Depth / 32>([&](uint32_t step) {
      const Fragment states = sm80::load_matrices<true>(vectors_at + ((round % 2 * Depth + step * 32) + lane) * 16);
      ops::unrolled<4>([&](uint32_t chain) {
        const uint32_t i = step * 4 + chain;
        const vec<uint32_t, 4> factors =
            i < in_registers ? weights[i % in_registers] : rest[(i - in_registers) * warp_size];
        add_product<T>(sums[chain], std::bit_cast<Fragment>(factors), &states[chain / 2 * 2]);
      });
    });

    const auto products = [&](uint32_t i) {
      return make_vec<float, slots>(
          [&](size_t slot) { return sums[slot / 2][slot % 2 * 2 + i] + sums[2 + slot / 2][slot % 2 * 2 + i]; });
    };
    const auto advance = [&]<bool Lstm>() {
      return make_vec<float, 2>(
          [&](uint32_t i) { return advance_quickly<Lstm>(layer, units[i], round, kept[i], inputs[i], products(i)); });
    };
    const vec<float, 2> next =
        layer.cell == Cell::lstm ? advance.template operator()<true>() : advance.template operator()<false>();

    // Four lanes hold a unit's row between them, and each sends it to two groups.
    const uint32_t pair = unit < layer.hidden ? sm80::pack<T>(next.x, next.y) : 0;
    Fragment row;
    ops::unrolled<4>([&](uint32_t i) { row[i] = subgroup::shuffle(pair, lane / 4 * 4 + i); });
    ops::unrolled<2>([&](uint32_t i) {
      if (const uint32_t rank = lane % 4 * 2 + i; rank < blocks && !last)
        sm90::send_in_cluster(sm90::in_group(vectors_at + ((round + 1) % 2 * Depth + unit) * 16, rank), row,
                              {sm90::in_group(arrival(round + 1).address, rank)});
    });
    ops::unrolled<2>([&](uint32_t i) {
      if (exists(i) && units[i].ends_step(round)) y[units[i].output_index(round)] = units[i].runs(round) ? next[i] : 0;
    });
    inputs = next_inputs;
  }
  ops::unrolled<2>([&](uint32_t i) {
    if (exists(i)) carried[units[i].index()] = kept[i];
  });
}

template <class T>
inline constexpr std::array depths{&steps_in_cluster<T, 128>, &steps_in_cluster<T, 256>, &steps_in_cluster<T, 384>,
                                   &steps_in_cluster<T, 512>};

TREADLE_INSTANTIATE(treadle_recurrent_cluster_f16, depths<f16>);
TREADLE_INSTANTIATE(treadle_recurrent_cluster_bf16, depths<bf16>);
