// Attention on a CPU. A workgroup is one core's task and a subgroup is one vector, so a thread's own array is an array
// of vectors, and workgroup memory holds what the lanes share.
#include <treadle/gemm/lanes.hpp>

#include "ops/attention/kernels/sequence.hpp"

namespace treadle::attention {

/// Starts fetching `count` keys or values from `first` on, where they lie in plain rows.
inline void prefetch_rows(const Job& job, const Sequence& sequence, Operand operand, int32_t first, int32_t count) {
  const Plan& plan = job.plan;
  if (plan.paging.table.words != 0 || first >= sequence.keys().end) return;
  const bool is_key = operand == Operand::keys;
  const Strides& layout = is_key ? plan.key_layout : plan.value_layout;
  const int64_t bytes = (is_key ? plan.key_size : plan.value_size) * layout.column;
  const std::byte* row = (is_key ? job.keys : job.values) + sequence.offset(operand, first);
  for (int32_t i = 0; i < count; ++i, row += layout.row)
    for (int64_t byte = 0; byte < bytes; byte += 64) gemm::prefetch(row + byte);
}

/// This lane's element, from `start` on, of a row of `size`; zero past its end.
template <class T>
float load_lane(const std::byte* row, size_t start, size_t size) {
  const size_t column = start + subgroup::lane();
  return column < size ? static_cast<float>((&as<T>(row))[column]) : 0;
}

/// Up to 64 rows, which run across the lanes: the softmax needs no shuffles, and both products multiply vectors by
/// single elements of the keys or values.
template <uint32_t Lanes>
class CpuTile {
 public:
  static void run(const Job& job) {
    TREADLE_SHARED Shared shared;
    Vectors queries[max_head_size], sums[max_head_size], scores[tile_side];
    CpuTile(job, shared).run(queries, sums, scores);
  }

 private:
  /// Four rows of sums by as many vectors as fill half of the registers: 32 with 16 lanes, and otherwise 16.
  static constexpr uint32_t block_rows = 4, block_vectors = Lanes == 16 ? 4 : 2, max_vectors = tile_side / Lanes;
  /// One cache line more than a head keeps a tile's rows in different sets of the cache.
  static constexpr size_t pitch = max_head_size + 16;
  using Vectors = float[max_vectors];

  struct Shared {
    float tile[tile_side * pitch];
    int64_t offsets[tile_side];
  };

  CpuTile(const Job& job, Shared& shared) : job_(job), plan_(job.plan), shared_(shared) {}

  void run(Vectors* queries, Vectors* sums, Vectors* scores) {
    const Keys keys = sequence_.keys();
    Softmax softmax[max_vectors];
    Vectors shrink;
    load_queries(queries);
    for (uint32_t column = 0; column < plan_.value_size + Lanes && column < max_head_size; ++column)
      for (uint32_t v = 0; v < vectors_; ++v) sums[column][v] = 0;

    for (int32_t first = keys.begin; first < keys.end; first += tile_side) {
      const uint32_t count = std::min<uint32_t>(tile_side, keys.end - first);
      copy_tile(Operand::keys, job_.keys, first, count, plan_.key_size);
      for (uint32_t key = 0; key < count; key += block_rows) {
        prefetch_rows(job_, sequence_, Operand::values, first + key, block_rows);
        multiply<pitch, 1>(shared_.tile + key * pitch, queries, plan_.key_size,
                           [&](uint32_t i, uint32_t v, float sum) { scores[key + i][v] = sum; });
      }
      for (uint32_t v = 0; v < vectors_; ++v) shrink[v] = weigh(scores, v, first, count, softmax[v]);
      copy_tile(Operand::values, job_.values, first, count, plan_.value_size);
      const uint32_t fetched = (tile_side * block_rows + plan_.value_size - 1) / plan_.value_size;
      for (uint32_t column = 0; column < plan_.value_size; column += block_rows) {
        prefetch_rows(job_, sequence_, Operand::keys, first + tile_side + column / block_rows * fetched, fetched);
        multiply<1, pitch>(shared_.tile + column, scores, count, [&](uint32_t i, uint32_t v, float sum) {
          sums[column + i][v] = sums[column + i][v] * shrink[v] + sum;
        });
      }
    }
    store(sums, softmax);
  }

  Row row(uint32_t vector) const { return sequence_.row(top_ + vector * Lanes + lane_); }

  void load_queries(Vectors* queries) {
    for (uint32_t v = 0; v < vectors_; ++v) {
      shared_.offsets[lane_] = sequence_.query_offset(row(v));
      subgroup::barrier();
      for (size_t column = 0; column < plan_.key_size; column += Lanes) {
        vec<float, Lanes> square;
        with_type(plan_.type, [&]<class T>(T) {
          each<Lanes>(
              [&](uint32_t i) { square[i] = load_lane<T>(job_.queries + shared_.offsets[i], column, plan_.key_size); });
        });
        gemm::transpose_lanes<Lanes>(square);
        each<Lanes>([&](uint32_t i) { queries[column + i][v] = square[i]; });
      }
      subgroup::barrier();
    }
  }

  /// Widens keys or values into the tile. The last is repeated up to a whole block.
  void copy_tile(Operand operand, const std::byte* from, int32_t first, uint32_t count, size_t size) {
    subgroup::barrier();
    for (uint32_t key = 0; key < count; key += Lanes)
      shared_.offsets[key + lane_] = sequence_.offset(operand, first + std::min(key + lane_, count - 1));
    subgroup::barrier();
    with_type(plan_.type, [&]<class T>(T) {
      for (size_t key = 0; key < (count + block_rows - 1) / block_rows * block_rows; ++key) {
        const std::byte* row = from + shared_.offsets[key];
        for (size_t column = 0; column < size; column += Lanes)
          shared_.tile[key * pitch + column + lane_] = load_lane<T>(row, column, size);
      }
    });
    subgroup::barrier();
  }

  /// Calls `finish(i, v, sum)` with the sum over `k` of `left[i * RowStep + k * Step] * right[k][v]`.
  template <size_t RowStep, size_t Step>
  void multiply(const float* left, const Vectors* right, size_t depth, auto finish) const {
    const auto block = [&]<uint32_t Width>(uint32_t start) {
      float sums[block_rows][Width]{};
      for (size_t k = 0; k < depth; ++k)
        each<block_rows * Width>([&](uint32_t i) {
          sums[i / Width][i % Width] += left[i / Width * RowStep + k * Step] * right[k][start + i % Width];
        });
      each<block_rows * Width>([&](uint32_t i) { finish(i / Width, start + i % Width, sums[i / Width][i % Width]); });
    };
    uint32_t start = 0;
    for (; start + block_vectors <= vectors_; start += block_vectors) block.template operator()<block_vectors>(start);
    if constexpr (block_vectors > 2)
      if (start + 2 <= vectors_) block.template operator()<2>(std::exchange(start, start + 2));
    if (start < vectors_) block.template operator()<1>(start);
  }

  /// Turns one vector of rows' products into weights. Returns what their sums must first be multiplied by.
  float weigh(Vectors* scores, uint32_t v, int32_t first, uint32_t count, Softmax& kept) const {
    const Row own = row(v);
    Softmax softmax = kept;
    vec<float, block_rows> top = splat<block_rows>(hidden);
    const auto for_each_block = [&](auto visit) {
      for (uint32_t key = 0; key < count; key += block_rows) {
        auto values = make_vec<float, block_rows>([&](size_t i) { return scores[key + i][v]; });
        visit(first + static_cast<int32_t>(key), values);
        each<block_rows>([&](uint32_t i) { scores[key + i][v] = values[i], top[i] = larger(top[i], values[i]); });
      }
    };
    const int32_t padded = (count + block_rows - 1) / block_rows * block_rows;
    if (sequence_.only_scales() && subgroup::all(own.keys.holds_all(first, padded)))
      for_each_block([&](int32_t, auto& values) { values *= plan_.factor; });
    else
      for_each_block([&](int32_t key, auto& values) {
        sequence_.template score_and_hide<block_rows>(
            own, key, [](uint32_t i) { return static_cast<int32_t>(i); },
            [&](uint32_t i) -> float& { return values[i]; });
      });
    const float shrink = softmax.raise(larger(larger(top.x, top.y), larger(top.z, top.w)));
    for (uint32_t key = 0; key < count; ++key) scores[key][v] = softmax.weigh(scores[key][v]);
    kept = softmax;
    return shrink;
  }

  void store(const Vectors* sums, const Softmax* softmax) {
    for (uint32_t v = 0; v < vectors_; ++v) {
      subgroup::barrier();
      shared_.offsets[lane_] = sequence_.out_offset(row(v));
      subgroup::barrier();
      const uint32_t rows = std::min(Lanes, plan_.rows - top_ - v * Lanes);
      for (size_t start = 0; start < plan_.value_size; start += Lanes) {
        auto square = softmax[v].finish(make_vec<float, Lanes>([&](size_t i) { return sums[start + i][v]; }));
        gemm::transpose_lanes<Lanes>(square);
        each<Lanes>([&](uint32_t i) { shared_.tile[i * Lanes + lane_] = square[i]; });
        with_type(plan_.type, [&]<class T>(T) {
          for (size_t i = 0; i < rows; ++i) {
            T* const row = &as<T>(job_.out + shared_.offsets[i]);
            if (start + lane_ < plan_.value_size) row[start + lane_] = shared_.tile[i * Lanes + lane_];
          }
        });
      }
    }
  }

  const Job& job_;
  const Plan& plan_;
  Shared& shared_;
  const Sequence sequence_ = Sequence::of_group(job_, tile_side);
  const uint32_t lane_ = subgroup::lane(), top_ = Sequence::first_row(plan_);
  const uint32_t vectors_ = (std::min(plan_.tile_rows, plan_.rows - top_) + Lanes - 1) / Lanes;
};

/// A few rows, with the lanes along a head, so that keys and values are multiplied straight from memory.
template <uint32_t Lanes>
class CpuRows {
 public:
  static void run(const Job& job) {
    const Plan& plan = job.plan;
    TREADLE_SHARED int64_t key_offsets[Lanes], value_offsets[Lanes];
    TREADLE_SHARED float weights[Lanes];
    const Sequence sequence = Sequence::of_group(job, Lanes);
    const Keys keys = sequence.keys();
    const uint32_t lane = subgroup::lane(), top = Sequence::first_row(plan);
    const uint32_t rows = std::min(plan.tile_rows, plan.rows - top);
    float queries[cpu_max_rows][max_head_size / Lanes], sums[cpu_max_rows][max_head_size / Lanes];
    Softmax softmax[cpu_max_rows];
    for (uint32_t r = 0; r < rows; ++r) {
      const std::byte* query = job.queries + sequence.query_offset(sequence.row(top + r));
      for (size_t v = 0; v * Lanes < plan.key_size; ++v)
        with_type(plan.type, [&]<class T>(T) { queries[r][v] = load_lane<T>(query, v * Lanes, plan.key_size); });
      for (size_t v = 0; v * Lanes < plan.value_size; ++v) sums[r][v] = 0;
    }

    for (int32_t first = keys.begin; first < keys.end; first += Lanes) {
      const uint32_t count = std::min<uint32_t>(Lanes, keys.end - first);
      key_offsets[lane] = sequence.offset(Operand::keys, first + std::min(lane, count - 1));
      value_offsets[lane] = sequence.offset(Operand::values, first + std::min(lane, count - 1));
      subgroup::barrier();
      for (uint32_t r = 0; r < rows; ++r) {
        if (r == 0) prefetch_rows(job, sequence, Operand::keys, first + Lanes, Lanes);
        vec<float, Lanes> products{};
        with_type(plan.type, [&]<class T>(T) {
          for (size_t v = 0; v * Lanes < plan.key_size; ++v)
            each<Lanes>([&](uint32_t i) {
              products[i] += queries[r][v] * load_lane<T>(job.keys + key_offsets[i], v * Lanes, plan.key_size);
            });
        });
        float score = sum_each(products);
        sequence.score_and_hide<1>(
            sequence.row(top + r), first + lane, [](uint32_t) { return 0; }, [&](uint32_t) -> float& { return score; });
        const float shrink = softmax[r].raise(subgroup::max(score));
        weights[lane] = softmax[r].weigh(score);
        subgroup::barrier();
        if (r == rows / 2) prefetch_rows(job, sequence, Operand::values, first + Lanes, Lanes);
        with_type(plan.type, [&]<class T>(T) {
          for (size_t v = 0; v * Lanes < plan.value_size; ++v) {
            float sum = 0;
            for (size_t i = 0; i < count; ++i)
              sum += weights[i] * load_lane<T>(job.values + value_offsets[i], v * Lanes, plan.value_size);
            sums[r][v] = sums[r][v] * shrink + sum;
          }
        });
        subgroup::barrier();
      }
    }
    for (uint32_t r = 0; r < rows; ++r) {
      const Row row = sequence.row(top + r);
      const Softmax whole{softmax[r].peak, subgroup::sum(softmax[r].total)};
      for (uint32_t v = 0; v * Lanes < plan.value_size; ++v)
        sequence.store(row, v * Lanes + lane, vec<float, 1>{sums[r][v]}, whole);
    }
  }

 private:
  /// Gives lane `i` the sum over all lanes of element `i`, by halving the elements and the lanes together.
  static float sum_each(vec<float, Lanes> values) {
    each<Lanes - 1>([&](uint32_t turn) {
      const uint32_t bit = std::bit_floor(Lanes - 1 - turn), i = Lanes - 1 - turn - bit;
      const bool upper = (subgroup::lane() & bit) != 0;
      const float low = values[i], high = values[i + bit];
      values[i] = (upper ? high : low) + subgroup::shuffle_xor(upper ? low : high, bit);
    });
    return values[0];
  }
};

/// A task for each workgroup, of which only the first subgroup works.
template <template <uint32_t> class Task>
struct OnCpu : Defaults {
  static constexpr uint32_t threads = 16;

  static void run(const Job& job, Extra) {
    target::require(Feature::cpu);
    if (subgroup::id() != 0) return;
    if (target::has(Feature::avx512)) return Task<16>::run(job);
    target::has(Feature::avx2) ? Task<8>::run(job) : Task<4>::run(job);
  }
};

}  // namespace treadle::attention

TREADLE_INSTANTIATE(treadle_attention_cpu_tiles,
                    treadle::attention::attend<treadle::attention::OnCpu<treadle::attention::CpuTile>>);
TREADLE_INSTANTIATE(treadle_attention_cpu_rows,
                    treadle::attention::attend<treadle::attention::OnCpu<treadle::attention::CpuRows>>);
