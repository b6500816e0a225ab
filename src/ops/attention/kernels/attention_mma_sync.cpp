// Attention on the tensor cores of compute capability 8.0 and later: cp.async into swizzled panels, ldmatrix, mma.sync.
#include <treadle/kernel/cuda/overlap.hpp>

#include "ops/attention/kernels/fragments.hpp"

namespace treadle::attention {

/// Each warp takes 16 rows and a tile of keys at a time. The plan's `arrangement` of 1, 2 or 4 warps take the same rows
/// and successive tiles, so that a few rows, as in decoding, still keep the whole group reading.
template <class T, uint32_t Size>
class MmaSync : public Defaults {
 public:
  static constexpr uint32_t threads = mma_warps * sm80::warp_size;

  static void run(const Job& job, Extra) {
    target::require(Feature::sm_80);
    const Plan& plan = job.plan;
    const uint32_t sharers = plan.arrangement, step = sharers * tile_keys;
    const uint32_t warp = subgroup::shuffle(local_id().x / sm80::warp_size, 0), lane = local_id().x % sm80::warp_size;
    const uint32_t turn = warp & (sharers - 1), top = Sequence::first_row(plan) + warp / sharers * 16;
    // What comes before the last wait is out of the way while the kernel before still runs.
    if (plan.lengths.words + plan.offsets.words != 0) prefetch_cache(job, step), overlap::wait_for_earlier_kernel();
    const Sequence sequence = Sequence::of_group(job, step);
    const Keys keys = sequence.keys();
    Rows own{sequence, {sequence.row(top + lane / 4), sequence.row(top + lane / 4 + 8)}};

    overlap::wait_for_earlier_kernel();
    std::array<sm80::Fragment, Size / 16> queries{};
    each<2>([&](uint32_t r) {
      const std::byte* row = job.queries + sequence.query_offset(own.rows[r]) + lane % 4 * 4;
      each<Size / 8>([&](uint32_t i) {
        if (i * 8 < plan.key_size) queries[i / 2][i % 2 * 2 + r] = as<uint32_t>(row + i * 16);
      });
    });

    // The stages form a ring: while one is multiplied, the one before it is filled with the keys furthest ahead.
    std::byte* memory = dynamic_shared<std::byte>().data();
    const sm80::SharedAddress ring = sm80::shared_address(memory);
    constexpr int32_t ahead = mma_stages - 1;
    const int32_t steps = keys.tiles(step);
#pragma nounroll
    for (int32_t i = -ahead, filling = 0; i < steps; ++i) {
      if (i == 0) sequence.append(threads);
      if (i >= 0) sm80::wait_for_copies<ahead - 1>(), barrier();
#pragma nounroll
      for (uint32_t tile = 0; tile < sharers; ++tile) {
        const int32_t first = keys.begin + (i + ahead) * step + tile * tile_keys;
        if (first < keys.end) copy(sequence, first, ring + (filling * sharers + tile) * tile_bytes);
      }
      sm80::commit_copies();
      filling = filling == ahead ? 0 : filling + 1;
      const int32_t first = keys.begin + i * step + turn * tile_keys;
      if (i >= 0 && first < keys.end && top < plan.rows)
        multiply(own, queries, first, ring + (filling * sharers + turn) * tile_bytes);
    }
    if (steps == 0) sequence.append(threads);
    if (sharers > 1) merge(own, sharers, turn, reinterpret_cast<vec<float, 4>*>(memory) + local_id().x);
    if (turn == 0) own.store(job.out);
  }

 private:
  static constexpr uint32_t tile_keys = mma_keys(Size), tile_bytes = mma_tile_bytes(Size);
  static constexpr uint32_t panel_bytes = tile_keys * sm80::panel_row_bytes, values_start = tile_bytes / 2;
  using Rows = WarpRows<T, tile_keys, Size>;

  /// A decoder's weights have pushed its cache out of the GPU's, and the first `count` keys are likely to be wanted.
  static void prefetch_cache(const Job& job, uint32_t count) {
    const Plan& plan = job.plan;
    if (plan.paging.table.words != 0 || plan.splits != 1) return;
#pragma nounroll
    for (uint32_t key = local_id().x; key < std::min<uint32_t>(count, plan.paging.capacity); key += threads) {
      const std::byte* keys = job.keys + plan.key_layout.at(group_id().z, group_id().y, key);
      const std::byte* values = job.values + plan.value_layout.at(group_id().z, group_id().y, key);
      each<(Size + 31) / 32>([&](uint32_t i) {
        if (i * 32 < plan.key_size) overlap::prefetch(keys + i * 64);
        if (i * 32 < plan.value_size) overlap::prefetch(values + i * 64);
      });
    }
  }

  static void copy(const Sequence& sequence, int32_t first, sm80::SharedAddress tile) {
    constexpr uint32_t across = Size / 8, down = threads / across;
    const uint32_t row = local_id().x / across, piece = local_id().x % across;
    const auto copy_to = [&](Operand operand, sm80::SharedAddress panels) {
      sequence.read<tile_keys / down, true>(
          operand, first + row, down, piece * 8, [&](uint32_t i, auto from, bool wanted) {
            const uint32_t place = piece / 8 * panel_bytes + sm80::swizzled(row + i * down % 8, piece % 8);
            sm80::copy_async(panels + place + i * down / 8 * 8 * sm80::panel_row_bytes, from, wanted ? 16 : 0);
          });
    };
    copy_to(Operand::keys, tile), copy_to(Operand::values, tile + values_start);
  }

  static void multiply(Rows& own, const auto& queries, int32_t first, sm80::SharedAddress tile) {
    const uint32_t lane = local_id().x % sm80::warp_size;
    // Sixteen elements further along a row are 32 bytes away under the swizzle.
    const auto at = [&](uint32_t place, uint32_t along, uint32_t down) {
      return tile + (place ^ along % 4 * 32) + along / 4 * panel_bytes + down * 16 * sm80::panel_row_bytes;
    };
    const uint32_t key_place = sm80::swizzled(lane / 16 * 8 + lane % 8, lane / 8 % 2);
    const uint32_t value_place = sm80::swizzled(lane % 16, lane / 16);
    constexpr uint32_t blocks = tile_keys / 16, steps = Size / 16;

    typename Rows::Scores scores{};
    each<steps * blocks>([&](uint32_t i) {
      sm80::mma<T>(&scores[i % blocks * 8], queries[i / blocks],
                   sm80::load_matrices<false>(at(key_place, i / blocks, i % blocks)));
    });
    own.shrink_sums(own.weigh(scores, first));
    typename Rows::Weights weights;
    Rows::round(scores, weights);
    each<blocks * steps>([&](uint32_t i) {
      sm80::mma<T>(&own.sums[i % steps * 8], weights[i / steps],
                   sm80::load_matrices<true>(at(value_place, i % steps, i / steps) + values_start));
    });
  }

  /// Gives the first warp of those with the same rows the others' sums, through this thread's `slot` in each of a
  /// number of arrays.
  static void merge(Rows& own, uint32_t sharers, uint32_t turn, vec<float, 4>* slot) {
    barrier();
    if (turn != 0) {
      *slot = {own.softmax[0].peak, own.softmax[1].peak, own.softmax[0].total, own.softmax[1].total};
      each<Size / 8>([&](uint32_t i) {
        slot[(i + 1) * threads] = make_vec<float, 4>([&](uint32_t j) { return own.sums[i * 4 + j]; });
      });
    }
    barrier();
    if (turn != 0) return;
#pragma nounroll
    for (uint32_t other = 1; other < sharers; ++other) {
      slot += sm80::warp_size;
      const vec<float, 4> state = *slot;
      typename Rows::Pair shrink, weight;
      each<2>([&](uint32_t r) {
        shrink[r] = own.softmax[r].raise(state[r]);
        weight[r] = own.softmax[r].absorb({state[r], state[2 + r]});
      });
      each<Size / 8>([&](uint32_t i) {
        const vec<float, 4> sums = slot[(i + 1) * threads];
        each<4>(
            [&](uint32_t j) { own.sums[i * 4 + j] = own.sums[i * 4 + j] * shrink[j / 2] + sums[j] * weight[j / 2]; });
      });
    }
  }
};

template <class T>
constexpr std::array mma_sync_kernels{&attend<MmaSync<T, 32>>, &attend<MmaSync<T, 64>>, &attend<MmaSync<T, 128>>,
                                      &attend<MmaSync<T, 256>>};

}  // namespace treadle::attention

TREADLE_INSTANTIATE(treadle_attention_mma_sync_f16, treadle::attention::mma_sync_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_attention_mma_sync_bf16, treadle::attention::mma_sync_kernels<treadle::bf16>);
