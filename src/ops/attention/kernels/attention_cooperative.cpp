// Attention on KHR_cooperative_matrix.
//
// Only the driver knows which elements of a matrix a lane holds. So each of a lane's eight slots keeps a softmax of its
// own, whose peak is its row's, and the common step needs no more. Whatever needs an element's place goes through
// workgroup memory: masks, and raising a peak, which waits until some weight would pass 2^8.
#include <treadle/kernel/vulkan/cooperative_matrix.hpp>

#include "ops/attention/kernels/sequence.hpp"

namespace treadle::attention {

/// A subgroup's way between `Side` x `Side` matrices and lanes that each own eight neighbours in a known row.
template <class T, uint32_t Side>
class Staging {
 public:
  using Floats = vec<float, 8>;
  using Sum = vulkan::CooperativeMatrix<float, TileRole::sum, Side>;
  using Left = vulkan::CooperativeMatrix<T, TileRole::left, Side>;
  /// An odd number of pieces to a row puts eight rows in different banks.
  static constexpr uint32_t pitch = Side / 4 + 1, pieces = Side * pitch, row_lanes = Side / 8;

  Staging(Piece* memory, uint32_t lane) : row(lane / row_lanes), column(lane % row_lanes * 8), memory_(memory) {}

  /// Each `put` is followed by a `take` in the other form.
  void put(const Sum& matrix) const { matrix.store(memory_, pitch); }
  void put(const Floats& values) const {
    const auto halves = std::bit_cast<std::array<Piece, 2>>(values);
    *place(4) = halves[0], place(4)[1] = halves[1], wait();
  }
  Floats take() const {
    wait();
    const auto values = std::bit_cast<Floats>(std::array{*place(4), place(4)[1]});
    return wait(), values;
  }
  void take(Sum& matrix) const { matrix.load(memory_, pitch), wait(); }

  Floats own(const Sum& matrix) const { return put(matrix), take(); }
  void spread(const Floats& values, Sum& matrix) const { put(values), take(matrix); }
  void spread(const Piece& values, Left& matrix) const {
    *place(8) = values, wait();
    matrix.load(memory_, pitch), wait();
  }
  static Piece round(const Floats& values) { return std::bit_cast<Piece>(vec_cast<T>(values)); }

  /// Combines each row of the matrix whose slots hold `slots`, and returns the result for this lane's row.
  float across_row(const Floats& slots, auto combine) const {
    Sum matrix;
    fill(matrix, slots);
    const Floats values = own(matrix);
    float result = values[0];
    each<7>([&](uint32_t i) { result = combine(result, values[i + 1]); });
    return row_lanes == 1 ? result : combine(result, subgroup::shuffle_xor(result, 1));
  }

  /// Whether each slot stands for the same element in a sum as in a left operand.
  bool slots_agree() const {
    const Floats numbers = make_vec<float, 8>([&](uint32_t i) { return row * Side + column + i; });
    Sum sum;
    Left left;
    spread(numbers, sum), spread(round(numbers), left);
    bool same = left.held() == 8;
    each<8>([&](uint32_t slot) { same &= sum.get(slot) == static_cast<float>(left.get(slot)); });
    return subgroup::all(same);
  }

  static Floats slots(const Sum& matrix) {
    Floats values;
    each<8>([&](uint32_t slot) { values[slot] = matrix.get(slot); });
    return values;
  }
  static void fill(auto& matrix, const auto& values) {
    matrix.clear();
    each<8>([&](uint32_t slot) { matrix.set(slot, values[slot]); });
  }

  const uint32_t row, column;

 private:
  /// A driver with small matrices runs a subgroup as one vector, and takes its barrier for one of the whole group.
  static void wait() { Side == 8 ? group_fence() : vulkan::shared_barrier<vulkan::Scope::subgroup>(); }
  Piece* place(uint32_t per_piece) const { return memory_ + row * pitch + column / per_piece; }

  Piece* memory_;
};

/// Brings tiles of `Count` keys or values, `Size` columns of them, through registers into workgroup memory.
template <uint32_t Count, uint32_t Size, uint32_t Threads>
class TileLoader {
 public:
  static constexpr uint32_t across = Size / 8, pitch = across + 1, pieces = Count * pitch;

  TileLoader(const Job& job, const Sequence& sequence, Operand operand, uint32_t column, Piece* tile)
      : sequence_(sequence), operand_(operand), tile_(tile) {
    const bool is_key = operand == Operand::keys;
    column += piece() * 8;
    inside_ = column < (is_key ? job.plan.key_size : job.plan.value_size);
    start_ = (is_key ? job.keys : job.values) + (inside_ ? column * 2 : 0);
  }

  /// No read is in a branch, at whose end NVIDIA's driver would wait for it. Keys past the last repeat it.
  void fetch(int32_t first) {
    const Plan& plan = sequence_.plan();
    const Strides& layout = operand_ == Operand::keys ? plan.key_layout : plan.value_layout;
    const auto key = [&](uint32_t i) { return std::min<uint32_t>(first + row() + i * down, sequence_.keys().end - 1); };
    std::array<int64_t, held> offsets;
    if (plan.paging.table.words == 0) {
      each<held>([&](uint32_t i) { offsets[i] = layout.at(group_id().z, group_id().y / plan.splits, key(i)); });
    } else {
      // The lanes that read the same keys each look up one.
      const int64_t own = sequence_.offset(operand_, key(piece() % held));
      each<held>([&](uint32_t i) { offsets[i] = subgroup::shuffle(own, subgroup::lane() - piece() + i); });
    }
    each<held>([&](uint32_t i) { held_[i] = as<Piece>(start_ + offsets[i]); });
  }
  /// Writes what was fetched from `first` on, with zeros past the last key or column.
  void stash(int32_t first) const {
    if (down > Count && row() >= Count) return;
    Piece* own = tile_ + row() * pitch + piece();
    each<held>([&](uint32_t i) { own[i * down * pitch] = held_[i]; });
    const int32_t real = inside_ ? sequence_.keys().end - first - row() : 0;
    if (real > static_cast<int32_t>((held - 1) * down)) return;
    each<held>([&](uint32_t i) {
      if (static_cast<int32_t>(i * down) >= real) own[i * down * pitch] = {};
    });
  }
  const Piece* at(uint32_t key, uint32_t column) const { return tile_ + key * pitch + column / 8; }

 private:
  static constexpr uint32_t down = Threads / across, held = (Count + down - 1) / down;
  static_assert(held <= across);
  static uint32_t thread() { return subgroup::id() * subgroup::size() + subgroup::lane(); }
  static uint32_t row() { return thread() / across; }
  static uint32_t piece() { return subgroup::lane() % across; }

  const Sequence& sequence_;
  Operand operand_;
  Piece* tile_;
  const std::byte* start_;
  bool inside_;
  std::array<Piece, held> held_;
};

/// The `Side` rows of one subgroup. If `Direct` the slots must agree, and with no branch between them the products hide
/// the exponentials.
template <class T, uint32_t Size, uint32_t Side, uint32_t Threads, bool Direct = false>
class CooperativeRows {
  using Stage = Staging<T, Side>;
  using Floats = Stage::Floats;
  using Right = vulkan::CooperativeMatrix<T, TileRole::right, Side>;
  static constexpr uint32_t tile_keys = cooperative_keys(Size, Side, Threads), blocks = tile_keys / Side;
  static constexpr uint32_t columns = std::min(Size, max_group_columns), lanes = vulkan::matrix_lanes<Side>;
  using KeyLoader = TileLoader<tile_keys, Size, Threads>;
  using ValueLoader = TileLoader<tile_keys, columns, Threads>;

 public:
  static void run(const Job& job) {
    constexpr uint32_t parts = Threads / lanes, tiles = KeyLoader::pieces + ValueLoader::pieces;
    TREADLE_SHARED Piece memory[tiles + parts * Stage::pieces];
    const Sequence sequence = Sequence::of_group(job, tile_keys);
    const Keys keys = sequence.keys();
    const uint32_t part = subgroup::id() % parts, column = group_id().x / job.plan.row_tiles * columns;
    KeyLoader key_tile(job, sequence, Operand::keys, 0, memory);
    ValueLoader value_tile(job, sequence, Operand::values, column, memory + KeyLoader::pieces);
    CooperativeRows own(job, sequence, {memory + tiles + part * Stage::pieces, subgroup::lane() % lanes},
                        Sequence::first_row(job.plan) + part * Side);
    // Few rows wait for memory, and have both tiles on their way if registers allow. For many, the two take turns.
    constexpr bool both = Threads == cooperative_rows_threads && Size <= max_group_columns;
    if (keys.begin < keys.end) {
      key_tile.fetch(keys.begin);
      if (both) value_tile.fetch(keys.begin);
#pragma nounroll
      for (int32_t first = keys.begin; first < keys.end; first += tile_keys) {
        key_tile.stash(first);
        both ? key_tile.fetch(first + tile_keys) : value_tile.fetch(first);
        vulkan::shared_barrier<vulkan::Scope::workgroup>();
        own.multiply_keys(key_tile);
        value_tile.stash(first);
        both ? value_tile.fetch(first + tile_keys) : key_tile.fetch(first + tile_keys);
        vulkan::shared_barrier<vulkan::Scope::workgroup>();
        own.multiply_values(value_tile, first);
      }
    }
    own.store(column);
    if constexpr (Direct) check_index(own.staging_.slots_agree(), "the driver's layouts of matrices", 0, 1, 1);
  }

 private:
  /// The plan's `arrangement` is nonzero to send the weights through workgroup memory even where the slots agree.
  CooperativeRows(const Job& job, const Sequence& sequence, Stage staging, uint32_t top)
      : sequence_(sequence), staging_(staging), row_(sequence.row(top + staging.row)) {
    const std::byte* query = job.queries + sequence.query_offset(row_);
    std::array<Piece, Size / Side> pieces{};
    each<Size / Side>([&](uint32_t i) {
      const uint32_t column = i * Side + staging.column;
      if (column < job.plan.key_size) pieces[i] = as<Piece>(query + column * sizeof(T));
    });
    in_registers_ = !Direct && staging.slots_agree() && job.plan.arrangement == 0;
    each<Size / Side>([&](uint32_t i) { staging.spread(pieces[i], queries_[i]); });
    each<columns / Side>([&](uint32_t i) { sums_[i].clear(); });
  }

  void multiply_keys(const KeyLoader& tile) {
    Right keys;
    each<blocks>([&](uint32_t block) { scores_[block].clear(); });
    each<Size / Side * blocks>([&](uint32_t i) {
      keys.load(tile.at(i % blocks * Side, i / blocks * Side), tile.pitch, true);
      scores_[i % blocks].accumulate(queries_[i / blocks], keys);
    });
  }

  void multiply_values(const ValueLoader& tile, int32_t first) {
    float factor = sequence_.plan().factor;
    if (!sequence_.only_scales() || !subgroup::all(row_.keys.holds_all(first, tile_keys))) score(first), factor = 1;
    std::array<Floats, blocks> scores;
    each<blocks>([&](uint32_t block) { scores[block] = Stage::slots(scores_[block]); });
    Floats top = scores[0];
    each<(blocks - 1) * 8>([&](uint32_t i) { top[i % 8] = larger(top[i % 8], scores[i / 8 + 1][i % 8]); });
    bool high = false;
    each<8>([&](uint32_t slot) { high |= top[slot] * factor - slots_[slot].peak > slack; });
    if (subgroup::any(high)) {
      raise(top * factor);
      // Scaled first, the highest score is exactly its peak, however large.
      each<blocks>([&](uint32_t block) { scores[block] *= factor; });
      factor = 1;
    }

    typename Stage::Left weights[blocks];
    each<blocks * 8>([&](uint32_t i) { scores[i / 8][i % 8] = slots_[i % 8].weigh(scores[i / 8][i % 8], factor); });
    if (Direct || in_registers_)
      each<blocks>([&](uint32_t block) { Stage::fill(weights[block], rounded(scores[block])); });
    else
      each<blocks>([&](uint32_t block) {
        Stage::fill(scores_[block], scores[block]);
        staging_.spread(Stage::round(staging_.own(scores_[block])), weights[block]);
      });
    Right values;
    constexpr uint32_t across = columns / Side;
    each<blocks * across>([&](uint32_t i) {
      values.load(tile.at(i / across * Side, i % across * Side), tile.pitch);
      sums_[i % across].accumulate(weights[i / across], values);
    });
  }

  /// Rounding to bf16 takes six instructions, or one if ties go up. A NaN may be lost, but its row's total has it.
  static vec<T, 8> rounded(const Floats& weights) {
    if constexpr (std::same_as<T, f16>) return vec_cast<T>(weights);
    return make_vec<T, 8>(
        [&](uint32_t i) { return T::from_bits((std::bit_cast<uint32_t>(weights[i]) + 0x8000) >> 16); });
  }

  /// Calls `visit(i, with)` for each of `Count` matrices, in a loop to keep the code short. `with(use)` passes the
  /// matrix.
  template <uint32_t Count>
  static void in_turn(auto& matrices, auto visit) {
#pragma nounroll
    for (uint32_t turn = 0; turn < Count; ++turn)
      visit(turn, [&](auto use) {
        each<Count>([&](uint32_t i) {
          if (i == turn) use(matrices[i]);
        });
      });
  }

  void score(int32_t first) {
    in_turn<blocks>(scores_, [&](uint32_t block, auto with) {
      with([&](const auto& matrix) { staging_.put(matrix); });
      Floats values = staging_.take();
      sequence_.template score_and_hide<8, T>(
          row_, first + block * Side + staging_.column, [](uint32_t i) { return static_cast<int32_t>(i); },
          [&](uint32_t i) -> float& { return values[i]; });
      staging_.put(values);
      with([&](auto& matrix) { staging_.take(matrix); });
    });
  }

  void raise(const Floats& top) {
    if (const float highest = staging_.across_row(top, larger); highest - peak_ > slack) peak_ = highest;
    typename Stage::Sum peaks;
    staging_.spread(splat<8>(peak_), peaks);
    Floats shrink;
    each<8>([&](uint32_t slot) { shrink[slot] = slots_[slot].raise(peaks.get(slot)); });
    each<columns / Side>([&](uint32_t i) { Stage::fill(sums_[i], Stage::slots(sums_[i]) * shrink); });
  }

  void store(uint32_t column) const {
    const Floats totals = make_vec<float, 8>([&](uint32_t slot) { return slots_[slot].total; });
    const Softmax softmax{peak_, staging_.across_row(totals, [](float a, float b) { return a + b; })};
    in_turn<columns / Side>(sums_, [&](uint32_t i, auto with) {
      with([&](const auto& matrix) { staging_.put(matrix); });
      sequence_.template store<8, T>(row_, column + i * Side + staging_.column, staging_.take(), softmax);
    });
  }

  /// A weight of up to 2^8 is far within the range of f16.
  static constexpr float slack = 8;

  const Sequence& sequence_;
  Stage staging_;
  /// The row that this lane owns in `staging_`, and its peak.
  Row row_;
  float peak_ = least_score;
  bool in_registers_;
  Softmax slots_[8];
  Stage::Left queries_[Size / Side];
  Stage::Sum scores_[blocks], sums_[columns / Side];
};

template <class T, uint32_t Size, uint32_t Threads = cooperative_threads>
struct Cooperative : Defaults {
  static constexpr uint32_t threads = Threads;

  static void run(const Job& job, Extra) {
    constexpr Feature large = std::same_as<T, f16> ? Feature::cooperative_matrix : Feature::cooperative_bf16;
    const bool found = vulkan::with_matrix_side<T>([&](auto side) {
      if constexpr (Size <= cooperative_max_size(side))
        CooperativeRows<T, Size, side, Threads>::run(job);
      else
        target::require(large);
    });
    if (!found) target::require(large);
  }
};

template <class T, uint32_t Size>
struct CooperativeDirect : Defaults {
  static constexpr uint32_t threads = cooperative_direct_threads(Size);

  static void run(const Job& job, Extra) {
    target::require(std::same_as<T, f16> ? Feature::cooperative_matrix : Feature::cooperative_bf16);
    CooperativeRows<T, Size, 16, threads, true>::run(job);
  }
};

template <class T>
constexpr std::array cooperative_kernels{&attend<Cooperative<T, 32>>, &attend<Cooperative<T, 64>>,
                                         &attend<Cooperative<T, 128>>, &attend<Cooperative<T, 256>>};
template <class T, uint32_t Threads = cooperative_rows_threads>
constexpr std::array cooperative_rows_kernels{
    &attend<Cooperative<T, 64, Threads>>, &attend<Cooperative<T, 128, Threads>>, &attend<Cooperative<T, 256, Threads>>};

template <class T>
constexpr std::array direct_kernels{&attend<CooperativeDirect<T, 32>>, &attend<CooperativeDirect<T, 64>>,
                                    &attend<CooperativeDirect<T, max_group_columns>>};

}  // namespace treadle::attention

TREADLE_INSTANTIATE(treadle_attention_cooperative_direct_f16, treadle::attention::direct_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_attention_cooperative_direct_bf16, treadle::attention::direct_kernels<treadle::bf16>);
TREADLE_INSTANTIATE(treadle_attention_cooperative_f16, treadle::attention::cooperative_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_attention_cooperative_bf16, treadle::attention::cooperative_kernels<treadle::bf16>);
TREADLE_INSTANTIATE(treadle_attention_cooperative_rows_f16, treadle::attention::cooperative_rows_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_attention_cooperative_rows_bf16,
                    treadle::attention::cooperative_rows_kernels<treadle::bf16>);
