// Products on Hopper whose tiles all run at once, so that their time is mostly latency. A group takes one tile, or a
// cluster of groups takes it and shares out K. The kernel is small enough to start beside the one before.
#include <treadle/gemm/wgmma.hpp>
#include <treadle/kernel/cuda/cluster.hpp>

#include "row_epilogue.hpp"

namespace treadle::gemm {

/// One group's part of a tile that `Splits` groups share. Both operands' rows run along K.
template <class T, uint32_t Splits>
class Small {
 public:
  explicit Small(const SmallPlan& plan) : plan_(plan) {}

  /// What can be done while the kernel before runs.
  void prepare(std::span<const std::byte> bias) const {
    sm90::admit_next_kernel();
    pipeline_.initialize(thread_, 4);
    const uint32_t lane = thread_ - producer_thread;
    if (lane == 0 && plan_.k != 0) sm90::prefetch_map(&plan_.lhs_map);
    // The cache holds what is right whenever it is read, even if the kernel before is still writing it.
    if (const uint32_t k = first_k_ + lane * sm80::panel_side; lane < plan_.early_slices && k < last_k_)
      native::emit<"cp.async.bulk.prefetch.tensor.3d.L2.global [$0, {$1}];">(native::in(&plan_.rhs_map),
                                                                             native::in(right_at(k)));
    if (const size_t byte = (left_ + thread_) * sizeof(T); thread_ < plan_.tile_n && byte < bias.size())
      native::emit<"prefetch.global.L2 [$0];">(native::in(bias.data() + byte));
    Splits == 1 ? barrier() : sm90::cluster_barrier();
  }

  void run(const ResultBuffers& buffers) {
    if (thread_ == producer_thread) produce();
    subgroup::barrier();
    // The group finishes its own rows of the tile, four columns to a thread.
    const RowEpilogue<T, 4> epilogue(plan_.results, buffers);
    std::array<typename RowEpilogue<T, 4>::Addends, turns> addends{};
    const auto each_turn = [&](auto visit) {
      for_each_element<turns, 1>([&](uint32_t turn, uint32_t) {
        const uint32_t index = thread_ + turn * small_threads, row = index / (plan_.tile_n / 4);
        const uint32_t column = index * 4 - row * plan_.tile_n;
        const Position at{group_id().y, top_ + rank_ * own_rows + row, left_ + column};
        if (row < own_rows && at.row < plan_.results.product.rows) visit(turn, Lattice{at}, row * stride_ + column);
      });
    };
    each_turn([&](uint32_t turn, Lattice where, uint32_t) { addends[turn] = epilogue.fetch(where); });
    if (warp_ < 4) {
      switch (plan_.tile_n) {
        case 16: multiply<16>(); break;
        case 32: multiply<32>(); break;
        case 48: multiply<48>(); break;
        default: multiply<small_max_tile_n>();
      }
    }
    if (Splits == 1)
      barrier();
    else
      sm90::arrive_in_cluster(), sm90::wait_for_cluster();
    const auto* parts = reinterpret_cast<const float*>(memory_ + (sums_ - sm80::shared_address(memory_)));
    each_turn([&](uint32_t turn, Lattice where, uint32_t offset) {
      const auto own = Matrix<float>::load_vectors<Splits, 4>(parts + offset, own_rows * stride_);
      vec<float, 4> sums = own[0];
      for_each_element<Splits - 1, 1>([&](uint32_t part, uint32_t) { sums += own[part + 1]; });
      epilogue.finish(where, sums, addends[turn]);
    });
  }

 private:
  static constexpr uint32_t producer_thread = small_threads - sm80::warp_size, own_rows = small_tile_m / Splits;
  static constexpr uint32_t turns = (own_rows * small_max_tile_n / 4 + small_threads - 1) / small_threads;

  sm90::Coordinates right_at(uint32_t k) const { return {k, left_, plan_.rhs_batched ? group_id().y : 0}; }
  sm80::SharedAddress stage() const { return stages_ + pipeline_.stage() * stage_bytes_; }

  void produce() {
    sm90::Pipeline pipeline = pipeline_;
    const WindowCorner corner = plan_.windows.corner(top_);
#pragma nounroll
    for (uint32_t k = first_k_; k < last_k_; k += sm80::panel_side, pipeline.advance()) {
      const sm90::Barrier done = pipeline.acquire(stage_bytes_);
      const sm80::SharedAddress to = stages_ + pipeline.stage() * stage_bytes_;
      if (plan_.windows.present())
        load_windows(to, plan_.lhs_map, corner, plan_.windows.tap(group_id().y, k), group_id().y * plan_.lhs_batched,
                     done);
      else
        sm90::load_box(to, &plan_.lhs_map, {k, top_, plan_.lhs_batched ? group_id().y : 0}, done);
      sm90::load_box(to + left_bytes_, &plan_.rhs_map, right_at(k), done);
    }
  }

  /// Sends each row of sums to the group that finishes it. Rows past a short box come from whatever follows it.
  template <uint32_t Width>
  void multiply() {
    const uint32_t lane = subgroup::lane();
    std::array<float, Width / 2> sums{};
    uint32_t previous = 0;
#pragma nounroll
    for (uint32_t k = first_k_; k < last_k_; k += sm80::panel_side, pipeline_.advance()) {
      pipeline_.wait();
      sm90::start_product<T, Width, true, true>(sums.data(), sm90::describe(stage(), true),
                                                sm90::describe(stage() + left_bytes_, true), true);
      sm90::finish_earlier_products();
      if ((lane == 0) & (k != first_k_)) pipeline_.release(previous);
      previous = pipeline_.stage();
    }
    sm90::finish_products<Width / 2>(sums.data());
    const uint32_t row = warp_ * 16 + lane / 4;
    if (top_ + row >= plan_.results.product.rows) return;
    const uint32_t place = (rank_ * own_rows + row % own_rows) * small_sums_stride(Width) + lane % 4 * 2;
    const sm80::SharedAddress near = sums_ + place * sizeof(float);
    const sm80::SharedAddress to = Splits == 1 ? near : sm90::in_group(near, row / own_rows);
    for_each_element<Width / 8, 2>([&](uint32_t j, uint32_t lower) {
      const sm80::SharedAddress at = to + (lower * 8 * small_sums_stride(Width) + j * 8) * sizeof(float);
      const native::Operand<'<', float, 2> pair{&sums[j * 4 + lower * 2]};
      if (Splits == 1)
        native::emit<"st.shared.v2.f32 [$0], {$1};">(native::in(at), pair);
      else
        native::emit<"st.shared::cluster.v2.f32 [$0], {$1};">(native::in(at), pair);
    });
  }

  const SmallPlan& plan_;
  // The shuffle tells ptxas that the number is the same throughout a warp.
  const uint32_t thread_ = local_id().x, warp_ = subgroup::shuffle(thread_ / sm80::warp_size, 0);
  const uint32_t rank_ = group_id().x % Splits, tile_ = group_id().x / Splits;
  const uint32_t top_ = tile_ % plan_.tiles_m * small_tile_m, left_ = tile_ / plan_.tiles_m * plan_.tile_n;
  const uint32_t first_k_ = rank_ * plan_.depth, last_k_ = std::min(plan_.k, first_k_ + plan_.depth);
  const uint32_t left_bytes_ = plan_.lhs_box * sm80::panel_row_bytes, stride_ = small_sums_stride(plan_.tile_n);
  const uint32_t stage_bytes_ = left_bytes_ + plan_.tile_n * sm80::panel_row_bytes;
  /// The swizzle repeats every 1024 bytes. The sums follow the stages, and the barriers them.
  std::byte* const memory_ = dynamic_shared<std::byte>().data();
  const sm80::SharedAddress stages_ = (sm80::shared_address(memory_) + 1023) & ~1023U;
  const sm80::SharedAddress sums_ = stages_ + plan_.stages * stage_bytes_;
  sm90::Pipeline pipeline_{sums_ + small_tile_m * stride_ * uint32_t{sizeof(float)}, plan_.stages, rank_};
};

/// `Splits` groups for each tile (x) of each product (y).
template <class T, uint32_t Splits>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(small_threads)
    TREADLE_RESIDENT(2) void multiply_small(const SmallPlan& plan, std::span<std::byte> product,
                                            std::span<const std::byte> bias, std::span<const std::byte> residual) {
  target::require(Feature::sm_90a);
  if constexpr (Splits > 1) sm90::run_in_clusters<Splits>();
  Small<T, Splits> small(plan);
  small.prepare(bias);
  sm90::wait_for_earlier_kernel();
  small.run({product, bias, residual});
}

/// The kernels for 1, 2 and 4 groups to a tile.
template <class T>
inline constexpr std::array small_kernels{&multiply_small<T, 1>, &multiply_small<T, 2>, &multiply_small<T, 4>};

}  // namespace treadle::gemm

TREADLE_INSTANTIATE(treadle_gemm_small_f16, treadle::gemm::small_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_gemm_small_bf16, treadle::gemm::small_kernels<treadle::bf16>);
