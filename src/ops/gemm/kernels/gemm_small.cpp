// Products on Hopper whose tiles all run at once, so that their time is mostly latency. A group takes one tile, or a
// cluster of groups takes it and shares out K. The kernel is small enough to start beside the one before.
#include <treadle/gemm/wgmma.hpp>
#include <treadle/kernel/cuda/cluster.hpp>

#include "row_epilogue.hpp"

namespace treadle::gemm {

/// One group's part of a tile that `Splits` groups share. The left operand's rows run along K.
template <class T, uint32_t Splits>
class Small {
 public:
  explicit Small(const SmallPlan& plan) : plan_(plan) {}

  /// What can be done while the kernel before runs.
  void prepare(std::span<const std::byte> bias) const {
    // A warp runs these instructions for one lane after another, so successive stages fall to different warps.
    const uint32_t slice = thread_ % sm80::warp_size * warps + warp_;
    pipeline_.initialize(slice, 4);
    if (thread_ == 0 && plan_.k != 0) sm90::prefetch_map(&plan_.lhs_map), sm90::prefetch_map(&plan_.rhs_map);
    // The cache holds what is right whenever it is read, even if the kernel before is still writing it.
    if (const uint32_t k = first_k_ + slice * sm80::panel_side;
        slice < plan_.early_slices && k >= (plan_.settled ? ring_k_ : 0) && k < last_k_)
      native::emit<"cp.async.bulk.prefetch.tensor.3d.L2.global [$0, {$1}];">(native::in(&plan_.rhs_map),
                                                                             native::in(right_at(k)));
    if (const size_t byte = (left_ + thread_) * sizeof(T); thread_ < plan_.tile_n && byte < bias.size())
      overlap::prefetch(bias.data() + byte);
    Splits == 1 ? barrier() : sm90::cluster_barrier();
    if (plan_.settled) produce(false, true, false);
  }

  void run(const ResultBuffers& buffers) const {
    produce(true, !plan_.settled, true);
    // The group finishes its own rows of the tile, four columns to a thread.
    const RowEpilogue<T, 4> epilogue(plan_.results, buffers);
    std::array<typename RowEpilogue<T, 4>::Addends, turns> addends{};
    const auto each_turn = [&](auto visit) {
      for_each_element<turns, 1>([&](uint32_t turn, uint32_t) {
        const uint32_t index = thread_ + turn * small_threads, row = index / (plan_.tile_n / 4);
        const uint32_t column = index * 4 - row * plan_.tile_n;
        const Position at{group_id().y, top_ + rank_ * own_rows + row, left_ + column};
        if (row < own_rows && at.row < bottom_) visit(turn, Lattice{at}, row * stride_ + column);
      });
    };
    each_turn([&](uint32_t turn, Lattice where, uint32_t) { addends[turn] = epilogue.fetch(where); });
    // Unless ptxas knows that the warp is whole again, each product waits for its descriptors to leave other registers.
    uint32_t warp = 0;
    native::emit<"shfl.sync.idx.b32 $0, $1, 0, 31, -1;">(native::out(warp), native::in(warp_));
    if (warp < 4) {
      switch (plan_.tile_n) {
        case 16: multiply<16, true>(); break;
        case 32: plan_.rhs_k_major ? multiply<32, true>() : multiply<32, false>(); break;
        case 48: multiply<48, true>(); break;
        default: plan_.rhs_k_major ? multiply<small_max_tile_n, true>() : multiply<small_max_tile_n, false>();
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
  static constexpr uint32_t warps = small_threads / sm80::warp_size, own_rows = small_tile_m / Splits;
  static constexpr uint32_t turns = (own_rows * small_max_tile_n / 4 + small_threads - 1) / small_threads;

  sm90::Coordinates right_at(uint32_t k) const {
    return {plan_.rhs_k_major ? k : left_, plan_.rhs_k_major ? left_ : k, plan_.rhs_batched ? group_id().y : 0};
  }
  sm80::SharedAddress stage(const sm90::Pipeline& at) const { return stages_ + at.stage() * stage_bytes_; }

  /// Starts the copies of either operand for the slices that the ring first holds, and then perhaps of both for the
  /// `rest`. The right one's takes the stage. A thread is slower at this than the tensor cores are, so the spare warps
  /// take turns. With no more of them than stages, none gets two phases ahead of a barrier.
  void produce(bool left, bool right, bool rest) const {
    const uint32_t producers = std::min(warps - 4, plan_.stages), own = warp_ - 4;
    if (own < producers && thread_ % sm80::warp_size == 0) {
      sm90::Pipeline pipeline = pipeline_;
      pipeline.advance(own);
#pragma nounroll
      for (uint32_t k = first_k_ + own * sm80::panel_side; k < (rest ? last_k_ : ring_k_);
           k += producers * sm80::panel_side, pipeline.advance(producers)) {
        const bool takes = right || k >= ring_k_;
        const sm90::Barrier done = takes ? pipeline.acquire(stage_bytes_) : pipeline.filled();
        if (left && plan_.windows.present())
          load_windows(stage(pipeline), plan_.lhs_map, plan_.windows.corner(top_), plan_.windows.tap(group_id().y, k),
                       group_id().y * plan_.lhs_batched, done);
        else if (left)
          sm90::load_box(stage(pipeline), &plan_.lhs_map, {k, top_, plan_.lhs_batched ? group_id().y : 0}, done);
        if (takes) sm90::load_box(stage(pipeline) + left_bytes_, &plan_.rhs_map, right_at(k), done);
      }
    }
  }

  /// Sends each row of sums to the group that finishes it. Rows past a short box come from whatever follows it.
  template <uint32_t Width, bool KMajor>
  void multiply() const {
    sm90::Pipeline pipeline = pipeline_;
    const uint32_t lane = subgroup::lane();
    std::array<float, Width / 2> sums{};
    uint32_t previous = 0;
#pragma nounroll
    for (uint32_t k = first_k_; k < last_k_; k += sm80::panel_side, pipeline.advance()) {
      pipeline.wait();
      sm90::start_product<T, Width, true, KMajor>(
          sums.data(), sm90::describe(stage(pipeline), true),
          sm90::describe(stage(pipeline) + left_bytes_, KMajor, KMajor ? sm80::panel_row_bytes : Width * 2), true);
      sm90::finish_earlier_products();
      if ((lane == 0) & (k != first_k_)) pipeline.release(previous);
      previous = pipeline.stage();
    }
    sm90::finish_products<Width / 2>(sums.data());
    const uint32_t upper = warp_ * 16 + lane / 4;
    if (top_ + upper >= bottom_) return;
    const auto start_of = [&](uint32_t row) {
      const uint32_t place = (rank_ * own_rows + row % own_rows) * small_sums_stride(Width) + lane % 4 * 2;
      const sm80::SharedAddress near = sums_ + place * sizeof(float);
      return Splits == 1 ? near : sm90::in_group(near, row / own_rows);
    };
    const sm80::SharedAddress rows[] = {start_of(upper), start_of(upper + 8)};
    for_each_element<Width / 8, 2>([&](uint32_t j, uint32_t lower) {
      const sm80::SharedAddress at = rows[lower] + j * 8 * sizeof(float);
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
  const uint32_t top_ = tile_ % plan_.tiles_m * plan_.lhs_box, left_ = tile_ / plan_.tiles_m * plan_.tile_n;
  const uint32_t bottom_ = std::min(plan_.results.product.rows, top_ + plan_.lhs_box);
  const uint32_t first_k_ = rank_ * plan_.depth, last_k_ = std::min(plan_.k, first_k_ + plan_.depth);
  /// The end of the slices that the ring first holds.
  const uint32_t ring_k_ = std::min(last_k_, first_k_ + plan_.stages * sm80::panel_side);
  const uint32_t left_bytes_ = plan_.lhs_box * sm80::panel_row_bytes, stride_ = small_sums_stride(plan_.tile_n);
  const uint32_t stage_bytes_ = left_bytes_ + plan_.tile_n * sm80::panel_row_bytes;
  /// The swizzle repeats every 1024 bytes. The sums follow the stages, and the barriers them.
  std::byte* const memory_ = dynamic_shared<std::byte>().data();
  const sm80::SharedAddress stages_ = (sm80::shared_address(memory_) + 1023) & ~1023U;
  const sm80::SharedAddress sums_ = stages_ + plan_.stages * stage_bytes_;
  const sm90::Pipeline pipeline_{sums_ + small_tile_m * stride_ * uint32_t{sizeof(float)}, plan_.stages, rank_};
};

/// `Splits` groups for each tile (x) of each product (y).
template <class T, uint32_t Splits>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(small_threads)
    TREADLE_RESIDENT(2) void multiply_small(const SmallPlan& plan, std::span<std::byte> product,
                                            std::span<const std::byte> bias, std::span<const std::byte> residual) {
  target::require(Feature::sm_90a);
  if constexpr (Splits > 1) sm90::run_in_clusters<Splits>();
  const Small<T, Splits> small(plan);
  small.prepare(bias);
  overlap::wait_for_earlier_kernel();
  small.run({product, bias, residual});
}

/// The kernels for 1, 2, 4 and 8 groups to a tile.
template <class T>
inline constexpr std::array small_kernels{&multiply_small<T, 1>, &multiply_small<T, 2>, &multiply_small<T, 4>,
                                          &multiply_small<T, 8>};

}  // namespace treadle::gemm

TREADLE_INSTANTIATE(treadle_gemm_small_f16, treadle::gemm::small_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_gemm_small_bf16, treadle::gemm::small_kernels<treadle::bf16>);
