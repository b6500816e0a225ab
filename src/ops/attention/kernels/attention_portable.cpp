// Attention by plain multiplications and additions in f32, for any GPU and type. Neither kernel uses subgroups.
#include <treadle/kernel/vulkan/cooperative_matrix.hpp>

#include "ops/attention/kernels/sequence.hpp"

namespace treadle::attention {

using Quad = vec<float, 4>;

/// Vulkan's barrier would also wait for the reads that are on their way.
inline void wait() { target::has(Feature::vulkan) ? vulkan::shared_barrier<vulkan::Scope::workgroup>() : barrier(); }

/// The CPU has kernels of its own.
inline void require_gpu() {
  if (target::has(Feature::cpu)) target::require(Feature::cuda);
}

/// Tiles of 64 rows and 64 keys, in which a thread has 4 x 4 scores and 4 rows of `Columns / 16` sums.
template <uint32_t Columns>
class Portable : public Defaults {
 public:
  static constexpr uint32_t threads = 256, resident = 2;

  static void run(const Job& job, Extra) {
    require_gpu();
    const Plan& plan = job.plan;
    // The weights take the place of the slices of queries and keys, and a slice of values that of the rows' tops.
    TREADLE_SHARED Quad front[2 * tile_side * slice_pitch], back[value_keys * Columns / 4];
    Quad *const query_slice = front, *const key_slice = front + tile_side * slice_pitch;
    const Sequence sequence = Sequence::of_group(job, tile_side);
    const Keys keys = sequence.keys();
    const uint32_t thread = local_id().x, top = Sequence::first_row(plan),
                   left = group_id().x / plan.row_tiles * Columns;
    // 32 neighbours cover 4 x 8 threads' scores, which halves the cost of reading a slice.
    const uint32_t y = thread / 64 * 4 + thread / 8 % 4, x = thread / 32 % 2 * 8 + thread % 8;
    const auto fetch = [&](Operand operand, int32_t key, uint32_t column) {
      Eight values{};
      sequence.read<1>(operand, key, 0, column, [&](uint32_t, auto from, bool wanted) {
        if (wanted) values = load_floats<8>(plan.type, from, 0);
      });
      return values;
    };
    const std::byte* query = job.queries + sequence.query_offset(sequence.row(top + thread / 4));

    Softmax softmax[4];
    Quad sums[4][Columns / 64]{};
    for (int32_t first = keys.begin; first < keys.end; first += tile_side) {
      Quad scores[4]{};
      for (uint32_t start = 0; start < plan.key_size; start += depth) {
        const uint32_t column = start + thread % 4 * 8, place = thread / 4 * slice_pitch + thread % 4 * 2;
        const Eight key = fetch(Operand::keys, first + thread / 4, column);
        const Eight own = column < plan.key_size ? load_floats<8>(plan.type, query, column) : Eight{};
        wait();
        stash(own, query_slice + place), stash(key, key_slice + place);
        wait();
        each<depth / 4>([&](uint32_t k) {
          Quad a[4], b[4];
          each<4>([&](uint32_t i) {
            a[i] = query_slice[(y + 16 * i) * slice_pitch + k], b[i] = key_slice[(x + 16 * i) * slice_pitch + k];
          });
          each<64>([&](uint32_t i) { scores[i / 4 % 4][i % 4] += a[i / 4 % 4][i / 16] * b[i % 4][i / 16]; });
        });
      }
      if (sequence.only_scales() && sees_all(sequence, top, first))
        each<4>([&](uint32_t i) { scores[i] *= plan.factor; });
      else
        score(sequence, top + y, first + x, scores);

      if (plan.key_size == 0) wait();
      const Quad tops = across_row(back, y, x, make_vec<float, 4>([&](uint32_t i) {
                                     return larger(larger(scores[i].x, scores[i].y), larger(scores[i].z, scores[i].w));
                                   }),
                                   larger);
      // A row's weights are in the order of their threads: key `x + 16 j` is at `4 x + j`.
      each<4>([&](uint32_t i) {
        const float shrink = softmax[i].raise(tops[i]);
        each<Columns / 64>([&](uint32_t j) { sums[i][j] *= shrink; });
        each<4>([&](uint32_t j) { scores[i][j] = softmax[i].weigh(scores[i][j]); });
        front[(y + 16 * i) * weight_pitch + x] = scores[i];
      });
#pragma nounroll
      for (uint32_t start = 0; start < tile_side; start += value_keys) {
        const uint32_t place = start + thread / (Columns / 8);
        const Eight value =
            fetch(Operand::values, first + place / 4 + place % 4 * 16, left + thread % (Columns / 8) * 8);
        wait();
        stash(value, back + thread * 2);
        wait();
        each<value_keys / 4>([&](uint32_t k) {
          Quad weights[4];
          each<4>([&](uint32_t i) { weights[i] = front[(y + 16 * i) * weight_pitch + start / 4 + k]; });
          each<4 * Columns / 64>([&](uint32_t j) {
            const Quad values = back[(k * 4 + j % 4) * (Columns / 4) + j / 4 * 16 + x];
            each<4>([&](uint32_t i) { sums[i][j / 4] += weights[i][j % 4] * values; });
          });
        });
      }
    }

    wait();
    const Quad totals = across_row(back, y, x, make_vec<float, 4>([&](uint32_t i) { return softmax[i].total; }),
                                   [](float a, float b) { return a + b; });
    each<4>([&](uint32_t i) {
      const Row row = sequence.row(top + y + 16 * i);
      each<Columns / 64>(
          [&](uint32_t j) { sequence.store(row, left + j * 64 + x * 4, sums[i][j], {softmax[i].peak, totals[i]}); });
    });
  }

 private:
  using Eight = vec<float, 8>;
  /// Each thread brings eight elements of a slice. An odd number of quads to a row puts eight rows in different banks.
  static constexpr uint32_t depth = threads * 8 / tile_side, value_keys = threads * 8 / Columns;
  static constexpr uint32_t slice_pitch = depth / 4 + 1, weight_pitch = tile_side / 4 + 1;

  static void stash(const Eight& values, Quad* to) {
    each<2>([&](uint32_t half) { to[half] = make_vec<float, 4>([&](uint32_t i) { return values[half * 4 + i]; }); });
  }

  static bool sees_all(const Sequence& sequence, uint32_t top, int32_t first) {
    return sequence.row(top).keys.holds_all(first, tile_side) &
           sequence.row(top + tile_side - 1).keys.holds_all(first, tile_side);
  }

  /// The rows pass in turn through the first place, which keeps the code short and the scores in registers.
  static void score(const Sequence& sequence, uint32_t row, int32_t first, Quad (&scores)[4]) {
#pragma nounroll
    for (uint32_t turn = 0; turn < 4; ++turn) {
      Quad values = scores[0];
      sequence.score_and_hide<4>(
          sequence.row(row + 16 * turn), first, [](uint32_t j) { return static_cast<int32_t>(16 * j); },
          [&](uint32_t j) -> float& { return values[j]; });
      each<3>([&](uint32_t i) { scores[i] = scores[i + 1]; });
      scores[3] = values;
    }
  }

  /// Combines, for each of four rows, the values of the 16 threads that share it.
  static Quad across_row(Quad* memory, uint32_t y, uint32_t x, const Quad& own, auto combine) {
    memory[x * 17 + y] = own;
    wait();
    Quad result = memory[y];
    each<15>([&](uint32_t other) {
      const Quad next = memory[(other + 1) * 17 + y];
      each<4>([&](uint32_t i) { result[i] = combine(result[i], next[i]); });
    });
    return result;
  }
};

/// `Rows` rows at the speed of memory. The plan's `arrangement` of threads, a power of two from 4 to 32, form a team:
/// each has eight columns of the team's keys and values, and the team has a softmax of its own until the end.
template <class T, uint32_t Rows>
class PortableRows : public Defaults {
 public:
  static constexpr uint32_t threads = rows_threads(Rows), resident = 512 / threads;

  static void run(const Job& job, Extra) {
    require_gpu();
    const Plan& plan = job.plan;
    TREADLE_SHARED Quad partial_quads[std::max(count, 8U) * pitch / 4], score_quads[threads / 4 * count / 4];
    auto *const partials = &partial_quads[0].x, *const scores = &score_quads[0].x;
    const uint32_t thread = local_id().x, members = plan.arrangement, shift = std::countr_zero(members);
    const uint32_t teams = threads >> shift, team = thread >> shift, column = (thread & (members - 1)) * 8;
    const uint32_t top = Sequence::first_row(plan), step = teams * depth;
    const Sequence sequence = Sequence::of_group(job, step);
    const Keys keys = sequence.keys();

    Packed held_keys[depth], held_values[depth];
    const auto fetch = [&](Operand operand, int32_t first, Packed(&held)[depth]) {
      sequence.read<depth, true>(operand, first + team, teams, column, [&](uint32_t i, auto from, bool wanted) {
        held[i] = {};
        if (wanted) held[i] = as<Packed>(from);
      });
    };
    Eight queries[Rows]{}, sums[Rows]{};
    if (column < plan.key_size)
      each<Rows>([&](uint32_t r) {
        queries[r] = widen(as<Packed>(job.queries + sequence.query_offset(sequence.row(top + r)) + column * sizeof(T)));
      });
    fetch(Operand::keys, keys.begin, held_keys), fetch(Operand::values, keys.begin, held_values);
    sequence.append(threads);

    Softmax softmax[Rows];
    const Row scored = sequence.row(top + thread % Rows);
    for (int32_t first = keys.begin; first < keys.end; first += step) {
      each<depth>([&](uint32_t i) {
        const Eight key = widen(held_keys[i]);
        each<Rows>([&](uint32_t r) { partials[(i * Rows + r) * pitch + thread] = dot(queries[r], key); });
      });
      fetch(Operand::keys, first + step, held_keys);
      wait();
      for (uint32_t i = thread; i < teams * count; i += threads) {
        const Quad* parts = partial_quads + i % count * (pitch / 4) + i / count * (members / 4);
        Quad sum = parts[0];
        for (uint32_t j = 1; j < members / 4; ++j) sum += parts[j];
        float score = (sum.x + sum.y) + (sum.z + sum.w);
        sequence.score_and_hide<1>(
            scored, first + i % count / Rows * teams + i / count, [](uint32_t) { return 0; },
            [&](uint32_t) -> float& { return score; });
        scores[i] = score;
      }
      wait();
      auto weights = ops::load_vector<count>(scores + team * count);
      each<Rows>([&](uint32_t r) {
        float highest = weights[r];
        each<depth - 1>([&](uint32_t i) { highest = larger(highest, weights[(i + 1) * Rows + r]); });
        sums[r] *= softmax[r].raise(highest);
      });
      each<depth>([&](uint32_t i) {
        const Eight value = widen(held_values[i]);
        each<Rows>([&](uint32_t r) { sums[r] += softmax[r].weigh(weights[i * Rows + r]) * value; });
      });
      fetch(Operand::values, first + step, held_values);
    }

    // The teams' sums are brought to the highest peak, and added up a row at a time. PoCL goes wrong if a loop
    // with barriers has two ways out.
    const uint32_t own_rows = Rows == 1 ? 1 : std::min(Rows, plan.rows - top);
    uint32_t r = 0;
#pragma nounroll
    do {
      wait();
      if (column == 0) scores[team] = softmax[0].peak;
      wait();
      Softmax whole;
      for (uint32_t i = 0; i < teams / 4; ++i)
        each<4>([&](uint32_t j) { whole.peak = larger(whole.peak, score_quads[i][j]); });
      const float weight = whole.absorb(softmax[0]);
      if (column == 0) scores[teams + team] = whole.total;
      ops::store_vector(partials + thread * 8, sums[0] * weight);
      wait();
      if (thread < members * 4) {
        vec<float, 2> sum{};
        whole.total = 0;
        for (uint32_t i = 0; i < teams / 4; ++i)
          each<4>([&](uint32_t j) {
            sum += ops::load_vector<2>(partials + (i * 4 + j) * members * 8 + thread * 2);
            whole.total += score_quads[teams / 4 + i][j];
          });
        sequence.template store<2, T>(sequence.row(top + r), thread * 2, sum, whole);
      }
      if constexpr (Rows > 1) each<Rows - 1>([&](uint32_t i) { softmax[i] = softmax[i + 1], sums[i] = sums[i + 1]; });
    } while (++r < own_rows);
  }

 private:
  using Eight = vec<float, 8>;
  /// Eight elements as they are stored, which for 16 bits is two to a register.
  using Packed = vec<uint32_t, 2 * sizeof(T)>;
  /// A team's scores in a step. Four spare floats to each row of partial scores shift it by four banks.
  static constexpr uint32_t depth = rows_depth(Rows, sizeof(T)), count = depth * Rows, pitch = threads + 4;

  static Eight widen(const Packed& packed) { return vec_cast<float>(std::bit_cast<vec<T, 8>>(packed)); }
};

constexpr std::array portable_kernels{&attend<Portable<64>>, &attend<Portable<max_group_columns>>};
template <class T>
constexpr std::array rows_kernels{&attend<PortableRows<T, 1>>, &attend<PortableRows<T, 4>>};

}  // namespace treadle::attention

TREADLE_INSTANTIATE(treadle_attention_portable, treadle::attention::portable_kernels);
TREADLE_INSTANTIATE(treadle_attention_rows_f32, treadle::attention::rows_kernels<float>);
TREADLE_INSTANTIATE(treadle_attention_rows_f16, treadle::attention::rows_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_attention_rows_bf16, treadle::attention::rows_kernels<treadle::bf16>);
