// Steps whose weights lie in registers, as floats. A few neighbouring lanes share out the depth of four rows, and each
// lane then works out one unit of one sequence.
#include <treadle/kernel/cuda/cluster.hpp>

#include "ops/recurrent/kernels/cell.hpp"

using namespace treadle;
using namespace treadle::recurrent;

using Chunk = vec<float, chunk_depth>;

/// The unit, among its group's, of a thread's row in `slot`.
inline uint32_t unit_in(const Layer& layer, const Residence& plan, uint32_t thread, uint32_t slot) {
  const uint32_t team = thread >> plan.slice_bits;
  return layer.cell == Cell::rnn ? team * slots + slot : team;
}

/// Lays out the weights of each group (y) in each direction (z) as [chunks, slots, threads] of chunks.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_recurrent_pack_resident(const Layer& layer, const Residence& plan,
                                                                      std::span<const std::byte> r,
                                                                      std::span<float> packed) {
  target::require(Feature::cuda);
  const Index3 id = thread_id(), count = thread_count();
  const uint32_t place = id.x / chunk_depth, thread = place % resident_threads, slot = place / resident_threads % slots;
  const uint32_t chunk = place / resident_threads / slots << plan.slice_bits | thread % (1U << plan.slice_bits);
  const uint32_t unit = id.y * plan.units + unit_in(layer, plan, thread, slot),
                 k = chunk * chunk_depth + id.x % chunk_depth;
  const size_t row = (size_t{id.z} * layer.gates + layer.gate_in(slot)) * layer.hidden + unit;
  packed[(size_t{id.z} * count.y + id.y) * count.x + id.x] =
      unit < layer.hidden && k < layer.hidden ? load_real(r, layer.type, row * layer.hidden + k) : 0;
}

/// A thread's slice of four rows.
class Weights {
 public:
  Weights(const Residence& plan, const Chunk* own) : plan_(plan) {
    each_chunk([&](uint32_t chunk) {
      ops::unrolled<slots>([&](uint32_t slot) { held_[chunk][slot] = own[(chunk * slots + slot) * resident_threads]; });
    });
  }

  /// The whole rows' products with a vector, of which `own` is this thread's first chunk.
  Gates times(const Chunk* own) const {
    Gates sums{};
    each_chunk([&](uint32_t chunk) {
      const Chunk states = own[chunk << plan_.slice_bits];
      ops::unrolled<chunk_depth * slots>(
          [&](uint32_t i) { sums[i % slots] += held_[chunk][i % slots][i / slots] * states[i / slots]; });
    });
    for (uint32_t mask = 1; mask < 1U << plan_.slice_bits; mask *= 2) sums += subgroup::shuffle_xor(sums, mask);
    return sums;
  }

 private:
  template <uint32_t First = 0>
  void each_chunk(auto visit) const {
    ops::unrolled<chunk_step>([&](uint32_t i) { visit(First + i); });
    if constexpr (First + chunk_step < resident_chunks)
      if (First + chunk_step < plan_.chunks) each_chunk<First + chunk_step>(visit);
  }

  const Residence& plan_;
  std::array<std::array<Chunk, slots>, resident_chunks> held_;
};

/// How the groups that share some sequences hand each other their states between rounds.
template <uint32_t Groups>
class Exchange {
 public:
  /// Call once this group's first vectors are written. Each round gives `states`.
  explicit Exchange(uint32_t states) : bytes_(states * sizeof(float)) {
    target::require(Feature::sm_90a);
    sm90::run_in_clusters<Groups>();
    TREADLE_SHARED uint64_t arrivals[2];
    arrivals_ = sm80::shared_address(arrivals);
    if (local_id().x < 2) arrival(local_id().x).initialize(1);
    native::emit<"fence.mbarrier_init.release.cluster;">();
    sm90::arrive_in_cluster();
    sm90::wait_for_cluster();
  }

  void send(uint32_t turn, float& place, float state) const {
    ops::unrolled<Groups>([&](uint32_t rank) {
      native::emit<"st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f32 [$0], $1, [$2];">(
          native::in(sm90::in_group(sm80::shared_address(&place), rank)), native::in(state),
          native::in(sm90::in_group(arrival(turn).address, rank)));
    });
  }

  void wait(uint32_t turn) const {
    if (local_id().x == 0) arrival(turn).arrive_expecting(bytes_);
    arrival(turn).wait(turn / 2 % 2);
  }

 private:
  sm90::Barrier arrival(uint32_t turn) const { return {arrivals_ + turn % 2 * 8}; }

  sm80::SharedAddress arrivals_;
  uint32_t bytes_;
};

template <>
class Exchange<1> {
 public:
  explicit Exchange(uint32_t /*states*/) { barrier(); }
  static void send(uint32_t /*turn*/, float& place, float state) { place = state; }
  static void wait(uint32_t /*turn*/) { barrier(); }
};

/// Takes the plan's rounds for some units (x) of some sequences (y) in one direction (z). It may take several only if
/// `Groups` have all the units. Unless the cell is an RNN's, its functions are the usual ones.
template <uint32_t Groups>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(resident_threads)
    TREADLE_RESIDENT(1) void resident_steps(const Layer& layer, const Residence& plan, std::span<const Chunk> packed,
                                            std::span<const float> projections, std::span<const float> constants,
                                            std::span<const int32_t> lengths, std::span<Carried> carried,
                                            std::span<float> passed, std::span<std::byte> y) {
  target::require(Feature::cuda);
  // The weights are older than the launch of the round before, so they can load while that runs.
  const bool overlaps = target::has(Feature::sm_90a);
  if (overlaps && plan.first == 0) overlap::wait_for_earlier_kernel();
  const uint32_t thread = local_id().x, slice = thread % (1U << plan.slice_bits), direction = group_id().z;
  const size_t group = size_t{direction} * group_count().x + group_id().x;
  const Weights weights(plan, &packed[group * plan.chunks * slots * resident_threads + thread]);
  if (overlaps) overlap::wait_for_earlier_kernel(), overlap::admit_next_kernel();

  // Past the edges a thread repeats the last unit or sequence, and stores nothing.
  const uint32_t first_unit = group_id().x * plan.units, units = std::min(plan.units, layer.hidden - first_unit);
  const uint32_t first_item = group_id().y * plan.items, items = std::min(plan.items, layer.batch - first_item);
  const uint32_t unit = unit_in(layer, plan, thread, slice % slots),
                 item = layer.cell == Cell::rnn ? slice / slots : slice;
  const bool exists = unit < units && item < items;
  const Unit self(layer, direction, first_item + std::min(item, items - 1), first_unit + std::min(unit, units - 1),
                  lengths, constants);
  Carried kept = carried[self.index()];
  Gates inputs = self.inputs(projections, plan.first);

  // Rounds use two sets of vectors in turn. Copying both brings the zeros past each vector's end.
  Chunk* vectors = dynamic_shared<Chunk>().data();
  const uint32_t pitch = layer.passed_pitch / chunk_depth, set = items * pitch, turns = plan.last - plan.first;
  const size_t first_row = (size_t{plan.first % 2} * layer.directions + direction) * layer.batch + first_item;
#pragma unroll 4
  for (uint32_t i = thread; i < set; i += resident_threads) {
    vectors[i] = reinterpret_cast<const Chunk*>(passed.data())[first_row * pitch + i];
    if (turns > 1) vectors[set + i] = vectors[i];
  }
  const Exchange<Groups> exchange(items * layer.hidden);
  const bool busy = subgroup::any(exists);
  if (Groups > 1 && !busy) return;

  for (uint32_t turn = 0;; ++turn) {
    const uint32_t round = plan.first + turn;
    const bool last = turn + 1 == turns;
    const Gates next_inputs = self.inputs(projections, last ? round : round + 1);
    Gates products{};
    for (uint32_t i = 0; i < (busy ? items : 0); ++i) {
      const Gates sums = weights.times(vectors + turn % 2 * set + i * pitch + slice);
      products = i == item ? sums : products;
    }

    const auto usual = [](uint32_t function, float x) { return function == 0 ? sigmoid(x) : std::tanh(x); };
    float next = 0;
    if (layer.cell == Cell::rnn) {
      const float pair[] = {slice % 2 == 0 ? products.x : products.y, slice % 2 == 0 ? products.z : products.w};
      next = self.advance<false>(round, kept, inputs, splat<slots>(slice % slots < 2 ? pair[0] : pair[1]),
                                 [&](uint32_t, float x) { return evaluate(layer.curves[direction * 3], x); });
    } else {
      next = layer.cell == Cell::lstm ? self.advance<true>(round, kept, inputs, products, usual)
                                      : self.advance<false>(round, kept, inputs, products, usual);
    }
    float* coming = reinterpret_cast<float*>(vectors + (turn + 1) % 2 * set + item * pitch);
    if (exists && !last) exchange.send(turn, coming[first_unit + unit], next);
    if (exists && self.ends_step(round))
      store_real(y, layer.type, self.output_index(round), self.runs(round) ? next : 0);
    if (last) {
      if (exists) carried[self.index()] = kept, passed[self.passed_index(plan.last)] = next;
      return;
    }
    exchange.wait(turn);
    inputs = next_inputs;
  }
}

TREADLE_INSTANTIATE(treadle_recurrent_resident,
                    std::array{&resident_steps<resident_clusters[0]>, &resident_steps<resident_clusters[1]>,
                               &resident_steps<resident_clusters[2]>});
