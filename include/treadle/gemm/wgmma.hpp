// The product on Hopper: one warpgroup feeds a pipeline through the copy engine, and two multiply with wgmma.
#pragma once

#include <algorithm>
#include <limits>

#include <treadle/gemm/fragments.hpp>
#include <treadle/kernel/cuda/cluster.hpp>

namespace treadle::gemm {

/// Copies an operand's slices into panels through its tensor map, whose box is `box_extent` x 64.
struct BoxLoader {
  const TensorMap& map;
  const Layout& layout;
  uint32_t box_extent;
  /// 2 if both groups of a pair want the same slices, so that each fetches every other box for both; otherwise 1.
  uint32_t sharers = 1;

  /// The bytes that `copy` brings for `extent` rows of the left operand, or columns of the right one.
  uint32_t bytes(uint32_t extent) const { return (extent + 63) / 64 * box_extent * sm80::panel_row_bytes; }

  void copy(sm80::SharedAddress to, uint32_t batch, uint32_t origin, uint32_t extent, uint32_t k,
            sm90::Barrier done) const {
    if (layout.batch_stride == 0) batch = 0;
#pragma nounroll
    for (uint32_t box = group_id().x & (sharers - 1); box * sm80::panel_side < extent; box += sharers) {
      const uint32_t at = origin + box * sm80::panel_side;
      const sm90::Coordinates from{layout.k_major ? k : at, layout.k_major ? at : k, batch};
      if (sharers == 1)
        sm90::load_box(to + box * sm80::panel_bytes, &map, from, done);
      else
        sm90::load_box_for_pair(to + box * sm80::panel_bytes, &map, from, done);
    }
  }
};

/// Starts copying a box of windows, from the one at `corner` on, through a tensor map that was made for them.
inline void load_windows(sm80::SharedAddress to, const TensorMap& map, WindowCorner corner, WindowTap tap,
                         uint32_t first_channel, sm90::Barrier done) {
  sm90::load_pixels(to, &map, {first_channel + tap.channel, corner.x, corner.y, corner.image}, tap.x, tap.y, done);
}

/// Copies the left operand's slices, which may be of windows.
struct LeftBoxLoader : BoxLoader {
  const Windows& windows;

  void copy_rows(sm80::SharedAddress to, uint32_t batch, uint32_t origin, uint32_t extent, uint32_t k,
                 sm90::Barrier done) const {
    if (!windows.present()) return copy(to, batch, origin, extent, k, done);
    const WindowTap tap = windows.tap(batch, k);
#pragma nounroll
    for (uint32_t row = 0; row < extent; row += sm80::panel_side)
      load_windows(to + row * sm80::panel_row_bytes, map, windows.corner(origin + row), tap,
                   batch * layout.batch_stride, done);
  }
};

/// Pairs of persistent groups that take tiles of 64 or 128 rows and up to 256 columns, as the plan says.
class Wgmma {
 public:
  static constexpr uint32_t consumers = 2, threads = (1 + consumers) * sm90::warpgroup_size, resident = 1;

  template <class In>
  static void run(const Plan& plan, Matrix<const In>, Matrix<const In>, const auto& epilogue) {
    target::require(Feature::sm_90a);
    run_with<In>(plan, LeftBoxLoader{{plan.lhs_map, plan.lhs, plan.lhs_box}, plan.windows},
                 BoxLoader{plan.rhs_map, plan.rhs, plan.rhs_box, plan.sharers}, epilogue);
  }

  /// The same with any loaders that fill panels as a `BoxLoader` does.
  template <class In>
  static void run_with(const Plan& plan, const auto& left, const auto& right, const auto& epilogue) {
    sm90::run_in_clusters<2>();
    // The swizzle repeats every 1024 bytes. The warps' staging memory follows the stages, and the barriers that.
    std::byte* memory = dynamic_shared<std::byte>().data();
    const sm80::SharedAddress unaligned = sm80::shared_address(memory);
    const Stages stages{(unaligned + 1023) & ~1023U, plan.tile_m * sm80::panel_row_bytes,
                        (plan.tile_m + plan.tile_n) * sm80::panel_row_bytes};
    const sm80::SharedAddress staging = stages.left(plan.stages);
    // A warp's first lane releases a stage to its own group, and its second to the other of the pair.
    sm90::Pipeline pipeline(staging + consumer_warps * wgmma_staging_bytes, plan.stages,
                            sm90::cluster_rank() ^ (subgroup::lane() & (plan.sharers - 1)));

    // The shuffle tells ptxas that the number is the same throughout a warp, so it can go in a uniform register.
    const uint32_t thread = local_id().x, warp = subgroup::shuffle(thread / sm80::warp_size, 0);
    if (thread == producer_thread && plan.k != 0) sm90::prefetch_map(&left.map), sm90::prefetch_map(&right.map);
    const uint32_t working_warps = plan.tile_m / strip_rows;
    pipeline.initialize(thread, working_warps * plan.sharers);
    barrier();
    if (plan.sharers > 1) sm90::cluster_barrier();
    overlap::wait_for_earlier_kernel();

    // A multiprocessor's 512 registers for each of a warpgroup's threads: 40 + 2 * 232.
    if (warp >= consumer_warps) {
      sm90::release_registers<40>();
      if (thread != producer_thread) return;
      produce(plan, left, right, stages, pipeline);
      overlap::admit_next_kernel();
      if (plan.sharers > 1) pipeline.close();
    } else {
      sm90::claim_registers<232>();
      if (warp >= working_warps) return;
      const sm80::SharedAddress own = staging + warp * wgmma_staging_bytes;
      Sums sums{};  // Each tile's first product replaces these, unless K is empty.
      for_each_tile(plan, [&](const Tile& tile) {
        multiply<In, PairOfBytes<In>>(sums, plan, tile, warp / 4, stages, pipeline);
        const Lattice strips{{tile.corner.batch, tile.corner.row + warp * strip_rows, tile.corner.column}, 0, 64};
        if (warp * strip_rows < tile.height && strips.first.row < plan.m)
          finish(sums, plan, tile, strips, epilogue, own, memory + (own - unaligned));
      });
      sm90::wait_for_stores<0>();
    }
  }

 private:
  static constexpr uint32_t consumer_warps = consumers * 4, producer_thread = consumers * sm90::warpgroup_size;
  static constexpr uint32_t widest = 256;
  using Sums = std::array<float, widest / 2>;

  struct Stages {
    sm80::SharedAddress first;
    uint32_t left_bytes, bytes;
    sm80::SharedAddress left(uint32_t stage) const { return first + stage * bytes; }
    sm80::SharedAddress right(uint32_t stage) const { return left(stage) + left_bytes; }
  };

  /// At the product's edges a tile shrinks to the panels that hold something.
  struct Tile {
    Position corner;
    uint32_t height, width;
  };

  static void for_each_tile(const Plan& plan, auto visit) {
    const uint32_t each = plan.tiles_m * plan.tiles_n;
    const auto fit = [](uint32_t whole, uint32_t left) { return std::min(whole, (left + 63) / 64 * 64); };
    const uint32_t tail = each * plan.batch - plan.whole_tiles;
    for (uint32_t i = group_id().x; i < plan.whole_tiles + tail * plan.tail_parts; i += group_count().x) {
      uint32_t index = i, part = 0, height = plan.tile_m, width = plan.tile_n;
      if (i >= plan.whole_tiles) {
        part = (i - plan.whole_tiles) / tail;
        index -= part * tail;
        if (plan.tail_parts >= 2) height /= 2;
        if (plan.tail_parts == 4) width /= 2;
      }
      Position corner = tile_corner(plan, index / each, index % each);
      corner.row += part % 2 * height;
      corner.column += part / 2 * width;
      // A tile with no rows still fetches its share for the other of its pair.
      if (corner.column < plan.n)
        visit(Tile{corner, fit(height, plan.m - std::min(plan.m, corner.row)), fit(width, plan.n - corner.column)});
    }
  }

  static void produce(const Plan& plan, const auto& left, const auto& right, Stages stages, sm90::Pipeline& pipeline) {
    for_each_tile(plan, [&](const Tile& tile) {
      const uint32_t bytes = left.bytes(tile.height) + right.bytes(tile.width);
      for (uint32_t k = 0; k < plan.k; k += sm80::panel_side, pipeline.advance()) {
        const sm90::Barrier done = pipeline.acquire(bytes);
        left.copy_rows(stages.left(pipeline.stage()), tile.corner.batch, tile.corner.row, tile.height, k, done);
        right.copy(stages.right(pipeline.stage()), tile.corner.batch, tile.corner.column, tile.width, k, done);
      }
    });
  }

  /// A `wgmma` names its width and its operands' orientations, so each combination has a loop of its own.
  template <class In, bool OnlyKMajor>
  static void multiply(Sums& sums, const Plan& plan, const Tile& tile, uint32_t consumer, Stages stages,
                       sm90::Pipeline& pipeline) {
    const auto at_width = [&]<uint32_t Width>(std::integral_constant<uint32_t, Width>) {
      const auto loop = [&](auto left_k_major, auto right_k_major) {
        // A slice of 32 columns that is stored across K has rows of 64 bytes.
        constexpr uint32_t right_row_bytes = right_k_major || Width > 32 ? 128 : 64;
        drain(
            plan, pipeline,
            [&](uint32_t stage, bool add) {
              sm90::start_product<In, Width, left_k_major, right_k_major>(
                  sums.data(), sm90::describe(stages.left(stage) + consumer * sm80::panel_bytes, left_k_major),
                  sm90::describe(stages.right(stage), right_k_major, right_row_bytes), add);
              sm90::finish_earlier_products();
            },
            [&] { sm90::finish_products<Width / 2>(sums.data()); });
      };
      if constexpr (OnlyKMajor)
        loop(std::true_type{}, std::true_type{});
      else
        with_orientations(plan.lhs, plan.rhs, loop);
    };
    if (plan.k == 0) return;
    if (consumer * sm80::panel_side >= tile.height) return drain(plan, pipeline, [](uint32_t, bool) {}, [] {});
    switch (tile.width) {
      case 32: return at_width(std::integral_constant<uint32_t, 32>{});
      case 64: return at_width(std::integral_constant<uint32_t, 64>{});
      case 128: return at_width(std::integral_constant<uint32_t, 128>{});
      case 192: return at_width(std::integral_constant<uint32_t, 192>{});
      default: return at_width(std::integral_constant<uint32_t, widest>{});
    }
  }

  /// Takes one tile's stages. After `start(stage, add)` the stage before is no longer needed; after `finish()` none is.
  static void drain(const Plan& plan, sm90::Pipeline& pipeline, auto start, auto finish) {
    const bool leader = subgroup::lane() < plan.sharers;
    uint32_t k = 0, previous = 0;
#pragma nounroll
    do {
      pipeline.wait();
      start(pipeline.stage(), k != 0);
      if (leader & (k != 0)) pipeline.release(previous);
      previous = pipeline.stage();
      pipeline.advance();
    } while ((k += sm80::panel_side) < plan.k);
    finish();
    if (leader) pipeline.release(previous);
  }

  template <class Ending>
  static void finish(const Sums& sums, const Plan& plan, const Tile& tile, Lattice strips, Ending epilogue,
                     sm80::SharedAddress address, std::byte* staging) {
    using Out = typename Ending::Element;
    if constexpr (sizeof(Out) == 2 && std::same_as<Ending, Epilogue<Out, Activation>>) {
      // The copy engine would overwrite what follows a row that does not end with a whole 16 bytes.
      const bool ragged = plan.n % 8 != 0 && tile.corner.column + tile.width > plan.n;
      const auto store = [&](auto change) {
        store_strips<Out>(sums, plan, tile.width / strip_columns, strips, address, change);
      };
      if (plan.product_mapped && !ragged) {
        if (epilogue.only_scales()) return store([&](vec<float, 2> pair, uint32_t) { return pair * plan.alpha; });
        if (epilogue.only_adds_bias()) return store(bias_adder(epilogue, plan, tile.corner));
      }
      sm90::wait_for_stores<0>();
      subgroup::barrier();
    }
    // A tile of 32 columns is half a strip wide, and the other half belongs to its neighbour.
    epilogue.product.layout.columns = std::min(plan.n, tile.corner.column + tile.width);
    finish_strips(epilogue, sums, (tile.width + strip_columns - 1) / strip_columns, strips, staging);
  }

  /// What `store_strips` needs to add a bias. Each lane reads one pair of it for each strip, and shuffles for the rest.
  template <class Out>
  static auto bias_adder(const Epilogue<Out, Activation>& epilogue, const Plan& plan, Position corner) {
    const uint32_t lane = subgroup::lane();
    const Out* row = epilogue.bias.address({corner.batch, 0, 0});
    Patch<Out, widest / strip_columns, 2> held;
    for_each_element<widest / strip_columns, 2>([&](uint32_t strip, uint32_t j) {
      held[strip][j] = row[std::min(corner.column + strip * strip_columns + 2 * lane + j, plan.n - 1)];
    });
    const float least = epilogue.functor == Activation::relu ? 0 : -std::numeric_limits<float>::infinity();
    return [=](vec<float, 2> pair, uint32_t column) {
      pair += vec_cast<float>(subgroup::shuffle(held[column / strip_columns], column % strip_columns / 2 + lane % 4));
      return vec<float, 2>{pair.x < least ? least : pair.x, pair.y < least ? least : pair.y};
    };
  }

  /// Hands strips to the copy engine through two buffers, so that the last are written during the next tile's products.
  /// `change(pair, column)` makes results of two sums from the tile's eight columns that start at `column`.
  template <class Out>
  static void store_strips(const Sums& sums, const Plan& plan, uint32_t count, Lattice strips,
                           sm80::SharedAddress staging, auto change) {
    const uint32_t lane = subgroup::lane();
#pragma unroll
    for (uint32_t strip = 0; strip < widest / strip_columns; ++strip) {
      if (strip >= count) break;
      const sm80::SharedAddress buffer = staging + strip % 2 * (wgmma_staging_bytes / 2);
      if (strip == 0) sm90::wait_for_stores<0>();
      if (strip >= 2) sm90::wait_for_stores<1>();
      subgroup::barrier();
#pragma unroll
      for (uint32_t j = 0; j < strip_columns / tile_size; ++j) {
        const float* values = &sums[strip * strip_floats + j * 8];
        const auto pair = [&](uint32_t i) {
          const vec<float, 2> results =
              change(vec<float, 2>{values[i], values[i + 1]}, strip * strip_columns + j * tile_size + i / 4 * 8);
          return sm80::pack<Out>(results.x, results.y);
        };
        sm90::store_matrices(buffer + sm80::swizzled(lane % 16, j * 2 + lane / 16),
                             {pair(0), pair(2), pair(4), pair(6)});
      }
      sm90::publish_shared();
      subgroup::barrier();
      const Position at = strips.at(0, strip);
      if (lane == 0) sm90::store_box(&plan.product_map, {at.column, at.row, at.batch}, buffer);
    }
  }
};

}  // namespace treadle::gemm
