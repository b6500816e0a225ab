// Attention on Hopper. One thread feeds a ring of tiles through the copy engine. The warpgroups take turns on the
// tensor cores, and each finds one tile's weights while the tile before is multiplied by its values.
#include <treadle/kernel/cuda/sm90.hpp>

#include "ops/attention/kernels/fragments.hpp"

namespace treadle::attention {

/// Persistent groups that take tiles of one head's queries. If the plan's `arrangement` is 2 they take them in pairs
/// from both ends, which under a causal mask all have the same work.
///
/// The tiles of keys are counted back from the last key that is seen. So nothing past a length is ever read, and the
/// copy engine gives zeros for what lies before the first key.
template <class T, WgmmaShape Shape>
class Wgmma : public Defaults {
 public:
  using Extra = TensorMaps;
  static constexpr uint32_t threads = (Shape.consumers + 1) * sm90::warpgroup_size;

  static void run(const Job& job, const TensorMaps& maps) {
    target::require(Feature::sm_90a);
    // The swizzle repeats every 1024 bytes.
    const sm80::SharedAddress queries = (sm80::shared_address(dynamic_shared<std::byte>().data()) + 1023) & ~1023U;
    const sm80::SharedAddress tiles = queries + Shape.query_bytes(),
                              barriers = tiles + Shape.stages() * Shape.stage_bytes();
    Memory memory{
        queries, tiles, {barriers, 1, 0}, {barriers + sm90::Pipeline::stage_barrier_bytes, Shape.stages(), 0}};
    // The shuffle tells ptxas that the number is the same throughout a warp, so it can go in a uniform register.
    const uint32_t thread = local_id().x, warpgroup = subgroup::shuffle(thread / sm90::warpgroup_size, 0);
    if (thread == producer)
      sm90::prefetch_map(&maps.queries), sm90::prefetch_map(&maps.keys), sm90::prefetch_map(&maps.values);
    memory.query_stage.initialize(thread, Shape.consumers * 4), memory.ring.initialize(thread, Shape.consumers * 4);
    barrier();
    overlap::wait_for_earlier_kernel();

    // A multiprocessor has 512 registers for each of a warpgroup's threads: 40 + 2 * 232, or 32 + 3 * 160.
    if (warpgroup == Shape.consumers) {
      sm90::release_registers<Shape.consumers == 2 ? 40 : 32>();
      if (thread != producer) return;
      for_each_tile(job, [&](const Sequence& sequence, const Tile& tile) { produce(maps, memory, sequence, tile); });
      overlap::admit_next_kernel();
    } else {
      sm90::claim_registers<Shape.consumers == 2 ? 232 : 160>();
      if (warpgroup == Shape.consumers - 1) end_turn(warpgroup);
      for_each_tile(job, [&](const Sequence& sequence, const Tile& tile) {
        const uint32_t query = tile.query + thread / sm80::warp_size * 16 + thread % sm80::warp_size / 4;
        Rows own{sequence, {sequence.row(tile.head, query), sequence.row(tile.head, query + 8)}};
        if (sequence.keys().end != sequence.keys().begin) consume(memory, own, warpgroup);
        own.store(job.out);
      });
    }
  }

 private:
  static constexpr uint32_t producer = Shape.consumers * sm90::warpgroup_size, tile_rows = Shape.consumers * 64;
  static constexpr uint32_t panels = Shape.size / sm80::panel_side;
  static constexpr uint32_t query_panel = tile_rows * sm80::panel_row_bytes,
                            key_panel = Shape.keys * sm80::panel_row_bytes;
  using Rows = WarpRows<T, Shape.keys, Shape.size>;

  /// The ring holds the first keys, and then in turn the next keys and the values of those before.
  struct Memory {
    sm80::SharedAddress queries, tiles;
    sm90::Pipeline query_stage, ring;

    sm80::SharedAddress tile(uint32_t stage) const { return tiles + stage * Shape.stage_bytes(); }
    /// Waits for the next stage, and returns its number.
    uint32_t take() {
      const uint32_t stage = ring.stage();
      ring.wait(), ring.advance();
      return stage;
    }
  };

  struct Tile {
    uint32_t batch, head, key_head, query;
  };

  static void for_each_tile(const Job& job, auto visit) {
    const Plan& plan = job.plan;
    const uint32_t heads = plan.key_heads * plan.group.divisor;
    const uint32_t turns = plan.arrangement == 2 ? (plan.row_tiles + 1) / 2 : plan.row_tiles;
    const uint32_t count = turns * plan.splits * heads * plan.batch;
#pragma nounroll
    for (uint32_t i = group_id().x, second = 0; i < count;) {
      const uint32_t turn = i % turns, run = i / turns, head = run / plan.splits % heads;
      const uint32_t late = plan.row_tiles - 1 - turn;
      const Tile tile{run / plan.splits / heads, head, plan.group.quotient(head), (second ? turn : late) * tile_rows};
      visit(Sequence(job, tile.batch, tile.key_head, tile.query, std::min(tile.query + tile_rows, plan.queries) - 1,
                     run % plan.splits, Shape.keys),
            tile);
      second = !second && plan.arrangement == 2 && late != turn;
      if (!second) i += group_count().x;
    }
  }

  static void load(sm80::SharedAddress to, uint32_t panel_bytes, const void* map, int32_t row, uint32_t head,
                   uint32_t batch, sm90::Barrier done) {
    each<panels>([&](uint32_t panel) {
      const std::array<uint32_t, 4> from{panel * sm80::panel_side, static_cast<uint32_t>(row), head, batch};
      native::emit<
          "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1, {$2}], [$3];">(
          native::in(to + panel * panel_bytes), native::in(map), native::in(from), native::in(done.address));
    });
  }

  static void produce(const TensorMaps& maps, Memory& memory, const Sequence& sequence, const Tile& tile) {
    const Keys keys = sequence.keys();
    if (keys.begin == keys.end) return;
    const auto load_tile = [&](const void* map, int32_t end) {
      const sm90::Barrier done = memory.ring.acquire(Shape.stage_bytes());
      load(memory.tile(memory.ring.stage()), key_panel, map, end - Shape.keys, tile.key_head, tile.batch, done);
      memory.ring.advance();
    };
    load_tile(&maps.keys, keys.end);
    load(memory.queries, query_panel, &maps.queries, tile.query, tile.head, tile.batch,
         memory.query_stage.acquire(Shape.query_bytes()));
    memory.query_stage.advance();
#pragma nounroll
    for (int32_t end = keys.end; end > keys.begin; end -= Shape.keys) {
      if (const int32_t next = end - Shape.keys; next > keys.begin) load_tile(&maps.keys, next);
      load_tile(&maps.values, end);
    }
  }

  static void consume(Memory& memory, Rows& own, uint32_t warpgroup) {
    const Keys keys = own.sequence.keys();
    const bool leader = local_id().x % sm80::warp_size == 0;
    const sm80::SharedAddress queries = memory.queries + warpgroup * 64 * sm80::panel_row_bytes;
    typename Rows::Scores scores;
    typename Rows::Weights weights;
    int32_t first = keys.end - Shape.keys;

    memory.query_stage.wait(), memory.query_stage.advance();
    uint32_t key_stage = memory.take();
    start_scores(scores, queries, memory.tile(key_stage));
    finish<0>(scores);
    if (leader) memory.ring.release(key_stage);
    own.weigh(scores, first);
    Rows::round(scores, weights);

    typename Rows::Pair shrink{1, 1};
#pragma nounroll
    while (first > keys.begin) {
      first -= Shape.keys;
      key_stage = memory.take();
      await_turn(warpgroup);
      start_scores(scores, queries, memory.tile(key_stage));
      own.shrink_sums(shrink);
      const uint32_t value_stage = memory.take();
      start_sums(own.sums, weights, memory.tile(value_stage));
      end_turn(warpgroup);
      finish<1>(scores);
      if (leader) memory.ring.release(key_stage);
      shrink = own.weigh(scores, first);
      pin(scores);
      finish<0>(own.sums);
      if (leader) memory.ring.release(value_stage);
      Rows::round(scores, weights);
    }
    if (leader) memory.query_stage.release(0);
    own.shrink_sums(shrink);
    const uint32_t value_stage = memory.take();
    start_sums(own.sums, weights, memory.tile(value_stage));
    finish<0>(own.sums);
    if (leader) memory.ring.release(value_stage);
  }

  /// Barrier 0 is the group's. Each warpgroup waits at one of its own for the warpgroup before it.
  static void await_turn(uint32_t warpgroup) { native::emit<"bar.sync $0, 256;">(native::in(warpgroup + 1)); }
  static void end_turn(uint32_t warpgroup) {
    native::emit<"bar.arrive $0, 256;">(native::in(warpgroup + 1 == Shape.consumers ? 1 : warpgroup + 2));
  }

  /// Keeps the work on `values` on its side of the statements around this one.
  static void pin(auto& values) { native::emit<"">(native::inout(values)); }

  /// Waits for all but the last `Pending` products, after which `results` are set.
  template <size_t Pending>
  static void finish(auto& results) {
    native::emit<native::Text("wgmma.wait_group.sync.aligned ") + native::number<Pending>() + native::Text(";")>(
        native::inout(results));
  }

  template <size_t Width>
  static constexpr auto product = sm90::product_name<T, Width>;

  /// The descriptor of what lies `bytes` into panels that are `panel_bytes` apart: see `sm90::describe`.
  static uint64_t describe(sm80::SharedAddress start, uint32_t bytes, uint32_t panel_bytes = 16) {
    return uint64_t{1024 / 16 | 1U << 30} << 32 | ((start & 0x3ffff) / 16 + (bytes / 16 + (panel_bytes / 16 << 16)));
  }

  static void start_scores(auto& scores, sm80::SharedAddress queries, sm80::SharedAddress keys) {
    using native::in, native::Text;
    native::emit<Text("wgmma.fence.sync.aligned; ") + product<Shape.keys> + Text(" {$0}, $1, $2, 0, 1, 1, 0, 0;")>(
        native::out(scores), in(describe(queries, 0)), in(describe(keys, 0)));
    each<Shape.size / 16 - 1>([&](uint32_t done) {
      const uint32_t panel = (done + 1) / 4, along = (done + 1) % 4 * 32;
      native::emit<product<Shape.keys> + Text(" {$0}, $1, $2, 1, 1, 1, 0, 0;")>(
          native::inout(scores), in(describe(queries, panel * query_panel + along)),
          in(describe(keys, panel * key_panel + along)));
    });
    native::emit<"wgmma.commit_group.sync.aligned;">();
  }

  static void start_sums(auto& sums, typename Rows::Weights& weights, sm80::SharedAddress values) {
    each<Shape.keys / 16>([&](uint32_t step) { pin(weights[step]); });
    native::emit<"wgmma.fence.sync.aligned;">(native::inout(sums));
    each<Shape.keys / 16>([&](uint32_t step) {
      native::emit<product<Shape.size> + native::Text(" {$0}, {$1}, $2, 1, 1, 1, 1;")>(
          native::inout(sums), native::in(weights[step]),
          native::in(describe(values, step * 16 * sm80::panel_row_bytes, key_panel)));
    });
    native::emit<"wgmma.commit_group.sync.aligned;">();
  }
};

template <class T>
constexpr auto wgmma_kernels = []<size_t... I>(std::index_sequence<I...>) {
  return std::array{&attend<Wgmma<T, wgmma_shapes[I]>>...};
}(std::make_index_sequence<std::size(wgmma_shapes)>{});

}  // namespace treadle::attention

TREADLE_INSTANTIATE(treadle_attention_wgmma_f16, treadle::attention::wgmma_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_attention_wgmma_bf16, treadle::attention::wgmma_kernels<treadle::bf16>);
