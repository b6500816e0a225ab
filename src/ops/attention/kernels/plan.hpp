// What the host tells the attention kernels. Fit for both sides.
#pragma once

#include <array>
#include <cstdint>

#include <treadle/ops/divider.hpp>

namespace treadle::attention {

/// The most elements in a head.
inline constexpr uint32_t max_head_size = 256;

/// The most queries or keys: positions, and their sums with a distance of this size, fit in an `int32_t`.
inline constexpr int32_t max_length = 1 << 30;

/// The type of a tensor's elements.
enum class Element : uint32_t { none, boolean, f16, bf16, f32 };

/// Where the elements of a tensor of four axes lie, in bytes.
struct Strides {
  int64_t origin, batch, head, row, column;

  int64_t at(uint32_t b, uint32_t h, uint32_t r) const { return origin + b * batch + h * head + r * row; }
};

/// Whole numbers: `constant`, plus the elements of a matrix, which are `words` 32-bit words each or absent.
struct Integers {
  int64_t constant;
  uint32_t words, origin;
  int32_t batch_stride, stride;
};

/// How a cache holds its sequences: in `pages` pages that `table` names or, with no table, one after the other.
struct Paging {
  Integers table;
  ops::Divider page_size;
  uint32_t pages;
  /// The keys that each sequence has room for.
  int32_t capacity;
};

/// A checked call of `attend`, and the way it is cut into workgroups.
struct Plan {
  /// A key head's `rows` are its `group` query heads for the first query, then for the second, and so on.
  uint32_t batch, key_heads, queries, rows;
  ops::Divider group;
  uint32_t key_size, value_size;
  Element type, mask_type;
  Strides query_layout, key_layout, value_layout, out_layout, mask_layout, new_key_layout, new_value_layout;
  Paging paging;
  /// How many of each sequence's last keys the kernel appends.
  int32_t appended;

  /// Scores count powers of two. One is a product times `factor` or, if there is a `cap`, that times the tanh of this.
  float factor, cap;
  Integers lengths, offsets;
  /// Nonzero if `offsets` count from the key length.
  uint32_t offsets_from_end;
  /// A query sees from `before` keys before its position up to, but not including, `after` keys after it.
  int64_t before, after;

  /// A group takes `tile_rows` rows and one of `splits` runs of keys, which are `split_keys` long or, if that is zero,
  /// equal. With several runs, each row of the output is a `partial_floats` record for each of them.
  uint32_t tile_rows, row_tiles, splits, split_keys;
  /// A number whose meaning is up to the kernel.
  uint32_t arrangement;
};

/// A run's record for a row: its peak, its total, two floats of padding, and its sums up to a multiple of 16 bytes.
constexpr uint32_t partial_floats(uint32_t value_size) { return 4 + (value_size + 3) / 4 * 4; }

/// A group of the `wgmma` kernel: warpgroups of 64 rows, the keys in a tile, and the tiles that fit in 227 KB.
struct WgmmaShape {
  uint32_t consumers, keys, size;

  constexpr uint32_t query_bytes() const { return consumers * 64 * size * 2; }
  constexpr uint32_t stage_bytes() const { return keys * size * 2; }
  /// Two more kilobytes align the tiles and hold the barriers.
  constexpr uint32_t stages() const { return (225 * 1024 - query_bytes()) / stage_bytes(); }
  constexpr uint32_t shared_bytes() const { return 2048 + query_bytes() + stages() * stage_bytes(); }
};

/// A thread holds `size / 2` sums, `keys / 2` scores and `keys / 4` packed weights, in 232 registers or, if there are
/// three consumers, 160. Small heads spend as long on exponentials as on products, and need the third to hide them.
inline constexpr WgmmaShape wgmma_shapes[] = {{3, 128, 64}, {2, 128, 128}, {2, 80, 256}};

/// The tensor maps of the queries, keys and values.
struct alignas(64) TensorMaps {
  std::array<uint64_t, 16> queries, keys, values;
};

/// The `mma.sync` kernel has four warps and three stages.
inline constexpr uint32_t mma_warps = 4, mma_stages = 3;

/// The keys that one of its warps takes at a time: as many as leave three stages of the largest heads within 96 KB.
constexpr uint32_t mma_keys(uint32_t size) { return size <= 64 ? 64 : 32; }

/// Their workgroup memory with their values, in rows of at least 128 bytes.
constexpr uint32_t mma_tile_bytes(uint32_t size) { return 2 * mma_keys(size) * (size < 64 ? 64 : size) * 2; }

/// The most columns of the output that a group keeps in registers, on cooperative matrices or in the portable kernel.
/// Larger heads take two groups.
inline constexpr uint32_t max_group_columns = 128;

/// The threads of a group on cooperative matrices: eight subgroups of 32 share each tile of keys among 128 rows.
/// For few rows, one such subgroup reads its keys alone.
inline constexpr uint32_t cooperative_threads = 256, cooperative_rows_threads = 32;

/// Small heads spend their time on exponentials, which two smaller groups that are out of step hide better.
constexpr uint32_t cooperative_direct_threads(uint32_t size) { return cooperative_threads / (size <= 64 ? 2 : 1); }

/// Its keys in a tile: what fits in 48 KB, or 4 KB for a lone subgroup. The drivers with small matrices run on a CPU,
/// and compile long code slowly.
constexpr uint32_t cooperative_keys(uint32_t size, uint32_t side, uint32_t threads) {
  if (side == 8) return 16;
  if (threads == cooperative_rows_threads) return size <= 64 ? 32 : 16;
  return size <= 128 ? 64 : 32;
}

/// Its largest head, for the same reason.
constexpr uint32_t cooperative_max_size(uint32_t side) { return side == 16 ? max_head_size : 64; }

/// The rows, and the keys, in a tile of the portable kernel and of the CPU's.
inline constexpr uint32_t tile_side = 64;

/// The most rows that the CPU multiplies straight from memory: more fill over half of the widest vector.
inline constexpr uint32_t cpu_max_rows = 8;

/// The threads of a portable group that takes one row or four: their partial scores fill 8 KB.
constexpr uint32_t rows_threads(uint32_t rows) { return rows == 1 ? 256 : 128; }

/// How many keys each of those threads has on their way: 256 or 128 bytes with their values, as registers allow.
constexpr uint32_t rows_depth(uint32_t rows, uint32_t element_bytes) { return (rows == 1 ? 16 : 8) / element_bytes; }

/// How the records of `splits` runs make the output, whose sequences have `rows` rows in `parts` parts.
struct MergePlan {
  Strides out;
  Element type;
  uint32_t splits, rows;
  ops::Divider parts, queries;
};

/// A checked call of `append`, which moves `unit` bytes to a thread.
struct AppendPlan {
  Strides keys, values, key_cache, value_cache;
  Paging paging;
  Integers positions;
  uint32_t unit, key_units;
  /// The units of a key with its value, and the tokens of a sequence.
  ops::Divider units, tokens;
};

/// A checked call of `rotate`. A thread turns a run of pairs in each of `heads_each` heads.
struct RotaryPlan {
  Strides in, out, cos, sin;
  Element type, table_type;
  Integers positions, ids;
  /// The rows of tables that positions index, or -1 where the tables have a row for each token.
  int64_t table_rows;
  uint32_t heads, heads_each, head_size, pairs, interleaved;
  ops::Divider runs, tokens;
  /// With no tables: the part of a turn, in 64 bits, that each pair makes for each position.
  std::array<uint64_t, max_head_size / 2> frequencies;
};

}  // namespace treadle::attention
