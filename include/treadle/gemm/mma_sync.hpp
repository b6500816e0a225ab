// The product on the tensor cores of compute capability 8.0 and later: cp.async into swizzled panels, ldmatrix,
// mma.sync.
#pragma once

#include <algorithm>

#include <treadle/gemm/fragments.hpp>

namespace treadle::gemm {

/// Copies an operand's `Extent` x 64 slices into panels, as they are stored. Its rows must be aligned to 16 bytes.
template <class In, uint32_t Extent, uint32_t Threads>
class PanelLoader {
 public:
  static constexpr uint32_t panels = Extent / sm80::panel_side, bytes = panels * sm80::panel_bytes;

  /// `origin` is the tile's first row of the left operand, or its first column of the right one.
  PanelLoader(Matrix<const In> matrix, uint32_t batch, uint32_t origin, uint32_t thread)
      : k_major_(matrix.layout.k_major), stride_(matrix.layout.stride), place_(sm80::swizzled(thread / 8, thread % 8)) {
    const Position first{batch, thread / 8 + (k_major_ ? origin : 0), thread % 8 * 8 + (k_major_ ? 0 : origin)};
    next_ = matrix.address(first);
    rows_left_ = matrix.layout.rows - first.row;
    columns_left_ = matrix.layout.columns - first.column;
  }

  /// Starts quarter `quarter` of the copies of the current slice.
  void copy(sm80::SharedAddress to, uint32_t quarter) const {
    constexpr uint32_t row_step = Threads / 8, per_panel = sm80::panel_side / row_step, share = panels * per_panel / 4;
    static_assert(share > 0, "each thread needs a piece of each quarter");
#pragma unroll
    for (uint32_t i = 0; i < share; ++i) {
      const uint32_t panel = (quarter * share + i) / per_panel,
                     inner_row = (quarter * share + i) % per_panel * row_step;
      const int32_t row = inner_row + (k_major_ ? panel * sm80::panel_side : 0);
      const int32_t column = k_major_ ? 0 : panel * sm80::panel_side;
      const uint32_t count = row < rows_left_ ? std::clamp(columns_left_ - column, 0, 8) : 0;
      sm80::copy_async(to + place_ + panel * sm80::panel_bytes + inner_row * sm80::panel_row_bytes,
                       next_ + row * stride_ + column, count * sizeof(In));
    }
  }

  /// Moves on to the next slice along K.
  void advance() {
    next_ += sm80::panel_side * (k_major_ ? 1 : stride_);
    rows_left_ -= k_major_ ? 0 : sm80::panel_side;
    columns_left_ -= k_major_ ? sm80::panel_side : 0;
  }

 private:
  bool k_major_;
  uint64_t stride_;
  uint32_t place_;
  const In* next_;
  int32_t rows_left_, columns_left_;
};

/// Reads `Count` successive 16 x 16 tiles of one operand from its panels, all within one panel.
template <TileRole Role, uint32_t Count>
class FragmentReader {
 public:
  using Fragments = std::array<sm80::Fragment, Count>;

  /// `first` is the first tile's row of the left operand, or its column of the right one.
  FragmentReader(bool k_major, uint32_t first) : k_major_(k_major) {
    const uint32_t lane = subgroup::lane(), down = lane / 8 % 2 * 8, across = lane / 16 * 8;
    const uint32_t outer = first % sm80::panel_side + (Role == TileRole::left ? down : across);
    const uint32_t k = Role == TileRole::left ? across : down;
    place_ = first / sm80::panel_side * sm80::panel_bytes +
             (k_major ? sm80::swizzled(outer + lane % 8, k / 8) : sm80::swizzled(k + lane % 8, outer / 8));
  }

  /// The tiles at `16 * step` along K.
  Fragments read(sm80::SharedAddress panels, uint32_t step) const {
    // A tile further along a row is 32 bytes away under the swizzle, and one further down 16 rows away.
    const auto at = [&](uint32_t along, uint32_t down) {
      return panels + (place_ ^ along * 32) + down * tile_size * sm80::panel_row_bytes;
    };
    Fragments fragments;
    if (k_major_) {
#pragma unroll
      for (uint32_t i = 0; i < Count; ++i) fragments[i] = sm80::load_matrices<false>(at(step, i));
    } else {
#pragma unroll
      for (uint32_t i = 0; i < Count; ++i) fragments[i] = sm80::load_matrices<true>(at(i, step));
    }
    return fragments;
  }

 private:
  bool k_major_;
  uint32_t place_;
};

/// Warps that each sum `Strips` strips, one below the other, of a `TileM` x `TileN` tile. `Left` loads the left
/// operand.
template <uint32_t TileM, uint32_t TileN, uint32_t Strips,
          template <class, uint32_t, uint32_t> class Left = PanelLoader>
struct MmaSync {
  static constexpr uint32_t warps_m = TileM / (Strips * strip_rows), warps_n = TileN / strip_columns;
  static constexpr uint32_t threads = warps_m * warps_n * sm80::warp_size, resident = 1;

  template <class In>
  static void run(const Plan& plan, const auto& lhs, Matrix<const In> rhs, const auto& epilogue) {
    target::require(Feature::sm_80);
    constexpr uint32_t steps = sm80::panel_side / tile_size, tiles_n = strip_columns / tile_size;
    const Position corner = own_tile_corner(plan);
    const uint32_t thread = local_id().x, warp = thread / sm80::warp_size;
    const uint32_t row = warp % warps_m * Strips * strip_rows, column = warp / warps_m * strip_columns;
    Left<In, TileM, threads> left(lhs, corner.batch, corner.row, thread);
    PanelLoader<In, TileN, threads> right(rhs, corner.batch, corner.column, thread);
    const FragmentReader<TileRole::left, Strips> left_reader(lhs.layout.k_major, row);
    const FragmentReader<TileRole::right, tiles_n> right_reader(rhs.layout.k_major, column);

    // The stages form a ring: while one is multiplied, the one before it is filled with the slice furthest ahead.
    std::byte* memory = dynamic_shared<std::byte>().data();
    constexpr uint32_t left_bytes = decltype(left)::bytes, stage_bytes = left_bytes + decltype(right)::bytes;
    const sm80::SharedAddress first = sm80::shared_address(memory), last = first + (mma_sync_stages - 1) * stage_bytes;
    const auto copy = [&](sm80::SharedAddress stage, uint32_t quarter) {
      left.copy(stage, quarter);
      right.copy(stage + left_bytes, quarter);
      if (quarter == steps - 1) sm80::commit_copies(), left.advance(), right.advance();
    };
#pragma nounroll
    for (uint32_t stage = 0; stage < mma_sync_stages - 1; ++stage) {
#pragma unroll
      for (uint32_t quarter = 0; quarter < steps; ++quarter) copy(first + stage * stage_bytes, quarter);
    }
    sm80::wait_for_copies<mma_sync_stages - 2>();
    barrier();

    std::array<float, Strips * strip_floats> sums{};
    sm80::SharedAddress reading = first, filling = last;
    auto next_left = left_reader.read(reading, 0);
    auto next_right = right_reader.read(reading + left_bytes, 0);
    for (uint32_t k = 0; k < plan.k; k += sm80::panel_side) {
#pragma unroll
      for (uint32_t step = 1; step <= steps; ++step) {
        const auto a = next_left;
        const auto b = next_right;
        copy(filling, step - 1);
        // The last step's tiles are in registers by now, so its products hide the change of stage.
        if (step == steps) {
          sm80::wait_for_copies<mma_sync_stages - 2>();
          barrier();
          filling = reading;
          reading = reading == last ? first : reading + stage_bytes;
        }
        next_left = left_reader.read(reading, step % steps);
        next_right = right_reader.read(reading + left_bytes, step % steps);
        for_each_element<Strips, tiles_n>(
            [&](uint32_t i, uint32_t j) { sm80::mma<In>(&sums[i * strip_floats + j * 8], a[i], b[j]); });
      }
    }

    // The copies past the end of K still write zeros.
    sm80::wait_for_copies<0>();
    barrier();
    const Lattice strips{{corner.batch, corner.row + row, corner.column + column}, strip_rows, 0};
    finish_strips(epilogue, sums, Strips, strips, memory + warp * strip_staging_bytes);
  }
};

}  // namespace treadle::gemm
