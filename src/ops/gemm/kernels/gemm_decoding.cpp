// Products with quantised weights on Hopper. The tensor cores work on the transposed product, whose left operand may
// come from registers: each thread decodes its own weights there, and they never lie in memory as floats.
#include <treadle/kernel/cuda/cluster.hpp>

#include "codes.hpp"
#include "decoding_plan.hpp"
#include "either_epilogue.hpp"

namespace treadle::gemm {

/// Two f16 in a word.
using Halves = uint32_t;

/// Codes `2 * pair` and `2 * pair + 1` of a word, without their bias. Each is left where it lies and given the exponent
/// that makes its lowest bit worth one: that of 1024, or four bits higher that of 64.
template <uint32_t Bits>
Halves two_codes(uint32_t word, uint32_t pair) {
  using native::in, native::out;
  Halves raised = 0, codes = 0;
  if constexpr (Bits == 8)
    native::emit<"prmt.b32 $0, $1, 0x64, $2;">(out(raised), in(word), in(0x4140 + 0x202 * pair));
  else
    native::emit<"prmt.b32 $0, $1, 0, $2; lop3.b32 $0, $0, 0x00f0000f, 0x54006400, 0xea;">(out(raised), in(word),
                                                                                           in(0x101 * pair));
  native::emit<"sub.f16x2 $0, $1, $2;">(out(codes), in(raised), in(Bits == 8 ? 0x64806480U : 0x54806408U));
  return codes;
}

/// Both codes times one of two `scales`, rounded once to `T`.
template <class T>
uint32_t scaled(Halves codes, Halves scales, uint32_t which) {
  if constexpr (std::same_as<T, bf16>) {
    const auto both = std::bit_cast<vec<f16, 2>>(codes);
    const float scale = f16::from_bits(scales >> 16 * which);
    return sm80::pack<T>(float{both.x} * scale, float{both.y} * scale);
  }
  Halves scale = 0;
  native::emit<"prmt.b32 $0, $1, 0, $2;">(native::out(scale), native::in(scales), native::in(0x1010 + 0x2222 * which));
  native::emit<"mul.f16x2 $0, $0, $1;">(native::inout(codes), native::in(scale));
  return codes;
}

/// One group's part of a tile whose K is shared among `Splits` groups. Its first warpgroup multiplies, and its second
/// fills a ring of stages. Each holds a slice of the rows, of the panels' words, and of their scales.
template <class T, uint32_t Bits, uint32_t Splits>
class Decoding {
 public:
  Decoding(const Plan& plan, uint32_t depth)
      : plan_(plan), first_k_(rank_ * depth), last_k_(std::min(plan.k, first_k_ + depth)) {
    // Besides the copies of words, those of the rows and each thread's copy of scales fill a stage.
    pipeline_.initialize(thread_, warps, 1 + panels * blocks);
    barrier();
  }

  bool multiplies() const { return warp_ < warps; }

  /// One warp copies rows, one words, and two scales. Only the first need wait for a kernel that leaves the weights.
  void produce(const f16* scales, bool settled) const {
    const uint32_t role = warp_ - warps;
    if (role < 2 && subgroup::lane() != 0) return;
    if (role < 2) sm90::prefetch_map(role == 0 ? &plan_.lhs_map : &plan_.rhs_map);
    if (role == 0 || !settled) overlap::wait_for_earlier_kernel();
    if (role == 0) {
      for_each_slice([&](uint32_t k, const sm90::Pipeline& at) {
        sm90::load_box(stage(at) + words_bytes, &plan_.lhs_map, {k, corner_.row, 0},
                       at.acquire(plan_.lhs_box * sm80::panel_row_bytes));
      });
    } else if (role == 1) {
      for_each_slice([&](uint32_t k, const sm90::Pipeline& at) {
        const sm90::Barrier done = at.acquire(words_bytes);
        ops::unrolled<boxes>([&](uint32_t box) {
          sm90::load_box(stage(at) + box * box_bytes, &plan_.rhs_map,
                         {k * boxes + box * sm80::panel_side, corner_.column / gpu_panel, 0}, done);
        });
      });
    } else {
      copy_scales(scales, thread_ % (panels * blocks));
    }
  }

  /// Leaves in each group the sums of its own rows from every stretch of K.
  void multiply() const {
    switch (plan_.tile_m) {
      case 16: return multiply<16>();
      case 32: return multiply<32>();
      case 64: return multiply<64>();
      case 96: return multiply<96>();
      default: return multiply<decoding_max_tile_m>();
    }
  }

  /// Adds those up in order. Each warp takes a row at a time, or several if there are enough.
  void finish(auto epilogue) const {
    constexpr uint32_t rows = std::max(4 / Splits, 1U);
    const uint32_t own_rows = plan_.tile_m / Splits, top = corner_.row + rank_ * own_rows;
    const uint32_t column = subgroup::lane() * gpu_panel;
    const auto* parts = reinterpret_cast<const float*>(memory_ + (stages_ - sm80::shared_address(memory_))) + column;
#pragma nounroll
    for (uint32_t row = warp_; row < own_rows && top + row < plan_.m; row += rows * warps) {
      const auto part = [&](uint32_t rank) {
        return Matrix<float>::load_vectors<rows, gpu_panel>(parts + (rank * own_rows + row) * decoding_sums_stride,
                                                            warps * decoding_sums_stride);
      };
      Patch<float, rows, gpu_panel> sums = part(0);
      for_each_element<Splits - 1, rows>([&](uint32_t rank, uint32_t i) { sums[i] += part(rank + 1)[i]; });
      epilogue.template finish<rows, gpu_panel>({{0, top + row, corner_.column + column}, warps}, sums);
    }
  }

 private:
  static constexpr uint32_t warps = 4, panels = decoding_tile_n / gpu_panel, blocks = sm80::panel_side / block_weights;
  /// A box of words has a swizzled row for each panel.
  static constexpr uint32_t boxes = Bits / 4, box_bytes = panels * sm80::panel_row_bytes,
                            words_bytes = boxes * box_bytes;

  /// A thread's codes in a block: a word of each of its columns for each 8 steps along K.
  struct Block {
    std::array<sm80::Fragment, block_weights / thin_piece> words;
    std::array<Halves, 2> scales;
  };

  sm80::SharedAddress stage(const sm90::Pipeline& at) const { return stages_ + at.stage() * stage_bytes_; }
  sm80::SharedAddress scales_of(const sm90::Pipeline& at) const { return scales_ + at.stage() * decoding_scales_bytes; }

  /// A stretch past the end of K has one slice of zeros. If the loop could be skipped, ptxas would not overlap
  /// products.
  void for_each_slice(auto visit) const {
    sm90::Pipeline pipeline = pipeline_;
    uint32_t k = first_k_;
#pragma nounroll
    do {
      visit(k, pipeline);
      pipeline.advance();
    } while ((k += sm80::panel_side) < last_k_);
  }

  /// A panel's scales need not be aligned as the copy engine wants. Those past an edge become zeros.
  void copy_scales(const f16* scales, uint32_t own) const {
    const uint32_t column = corner_.column + own / blocks * gpu_panel, ahead = own % blocks * block_weights;
    scales += (size_t{column / gpu_panel} * plan_.k + first_k_ + ahead) / block_weights * gpu_panel;
    const uint32_t end = column < plan_.n ? plan_.k : 0;
    for_each_slice([&](uint32_t k, const sm90::Pipeline& at) {
      using native::in;
      at.wait_until_free();
      native::emit<
          "cp.async.ca.shared.global.L2::128B [$0], [$1], 8, $2; cp.async.mbarrier.arrive.noinc.shared.b64 [$3];">(
          in(scales_of(at) + own * 8), in(scales), in(k + ahead < end ? 8U : 0), in(at.filled().address));
      scales += blocks * gpu_panel;
    });
    native::emit<"cp.async.wait_all;">();
  }

  /// The four lanes that share a panel read the same words, and each decodes its own pair of every eight codes.
  std::array<Block, blocks> read(const sm90::Pipeline& at) const {
    using native::in, native::out;
    std::array<Block, blocks> all;
    for_each_element<blocks, block_weights / thin_piece>([&](uint32_t block, uint32_t i) {
      const uint32_t word = (block * block_weights / thin_piece + i) * boxes, later = Bits == 8 ? pair_ / 2 : 0;
      native::emit<"ld.shared.v4.b32 {$0}, [$1];">(
          out(all[block].words[i]), in(stage(at) + word / 8 * box_bytes + sm80::swizzled(panel_, word % 8 + later)));
    });
    native::emit<"ld.shared.v4.b32 {$0, $1}, [$2];">(out(all[0].scales), out(all[1].scales),
                                                     in(scales_of(at) + panel_ * 16));
    return all;
  }

  /// Starts a block's products. The panel's first two columns are a thread's two rows in one, and its others in
  /// another.
  template <uint32_t Height>
  void start(float* sums, const Block& block, uint64_t near, uint64_t far) const {
    using native::in, native::Text;
    std::array<sm80::Fragment, 4> left;
    for_each_element<block_weights / thin_piece, gpu_panel>([&](uint32_t i, uint32_t j) {
      left[i / 2 * 2 + j / 2][i % 2 * 2 + j % 2] =
          scaled<T>(two_codes<Bits>(block.words[i][j], pair_ % (16 / Bits)), block.scales[j / 2], j % 2);
    });
    static constexpr auto name = sm90::product_name<T, Height>;
    using Sums = native::Operand<'+', float, Height / 2>;
    native::emit<Text("wgmma.fence.sync.aligned; ") + (name + Text(" {$0}, {$2}, $6, 1, 1, 1, 0; ")) +
                 (name + Text(" {$1}, {$3}, $6, 1, 1, 1, 0; ")) + (name + Text(" {$0}, {$4}, $7, 1, 1, 1, 0; ")) +
                 (name + Text(" {$1}, {$5}, $7, 1, 1, 1, 0; wgmma.commit_group.sync.aligned;"))>(
        Sums{sums}, Sums{sums + Height / 2}, in(left[0]), in(left[1]), in(left[2]), in(left[3]), in(near), in(far));
    sm90::finish_earlier_products();
  }

  template <uint32_t Height>
  void multiply() const {
    std::array<float, Height> sums{};
    uint32_t previous = 0;
    for_each_slice([&](uint32_t k, const sm90::Pipeline& at) {
      at.wait();
      const std::array<Block, blocks> codes = read(at);
      const sm90::Descriptors rows = sm90::describe(stage(at) + words_bytes, true);
      start<Height>(sums.data(), codes[0], rows[0], rows[1]);
      if ((subgroup::lane() == 0) & (k != first_k_)) at.release(previous);
      start<Height>(sums.data(), codes[1], rows[2], rows[3]);
      previous = at.stage();
    });
    sm90::finish_products<Height>(sums.data());
    // The sums take the place of the stages.
    meet(sm90::announce_to_cluster);
    constexpr uint32_t own_rows = Height / Splits;
    for_each_element<Height / 8, 2>([&](uint32_t j, uint32_t odd) {
      const uint32_t upper = j * 8 + pair_ * 2, row = rank_ * own_rows + upper % own_rows + odd;
      const sm80::SharedAddress near = stages_ + (row * decoding_sums_stride + panel_ * gpu_panel) * sizeof(float);
      const auto own = [&](uint32_t column) {
        return native::in(sums[column / 2 * Height / 2 + j * 4 + column % 2 * 2 + odd]);
      };
      static constexpr auto space = [] {
        if constexpr (Splits == 1)
          return native::Text("st.shared");
        else
          return native::Text("st.shared::cluster");
      }();
      native::emit<space + native::Text(".v4.f32 [$0], {$1, $2, $3, $4};")>(
          native::in(Splits == 1 ? near : sm90::in_group(near, upper / own_rows)), own(0), own(1), own(2), own(3));
    });
    meet(sm90::arrive_in_cluster);
  }

  /// A barrier of the threads that multiply. That of a cluster also waits for the others to end.
  static void meet(auto arrive) {
    if (Splits == 1)
      native::emit<"bar.sync 1, 128;">();
    else
      arrive(), sm90::wait_for_cluster();
  }

  const Plan& plan_;
  // The shuffle tells ptxas that the number is the same throughout a warp.
  const uint32_t thread_ = local_id().x, warp_ = subgroup::shuffle(thread_ / sm80::warp_size, 0);
  const uint32_t rank_ = group_id().x % Splits, first_k_, last_k_;
  const Position corner_ = tile_corner(plan_, 0, group_id().x / Splits);
  /// A warp's panels go to its lanes in the order 0, 3, 4, 7, 1, 2, 5, 6, so that neither words nor sums share banks.
  const uint32_t pair_ = thread_ % 4, panel_ = warp_ * 8 + (0x65217430 >> subgroup::lane() / 4 * 4 & 7);
  const uint32_t stage_bytes_ = decoding_stage_bytes(plan_.tile_m, Bits);
  /// The swizzle repeats every 1024 bytes. The barriers come first, and the scales last.
  std::byte* const memory_ = dynamic_shared<std::byte>().data();
  const sm90::Pipeline pipeline_{sm80::shared_address(memory_), plan_.stages, rank_};
  const sm80::SharedAddress stages_ =
      (sm80::shared_address(memory_) + plan_.stages * sm90::Pipeline::stage_barrier_bytes + 1023) & ~1023U;
  const sm80::SharedAddress scales_ = stages_ + plan_.stages * stage_bytes_;
};

/// `Splits` groups for each tile, each of which takes `depth` steps along K. The weights are `settled` if the kernel
/// before does not write them.
template <class T, uint32_t Bits, uint32_t Splits>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(2 * sm90::warpgroup_size)
    TREADLE_RESIDENT(2) void multiply_codes(const Plan& plan, std::span<const f16> scales, std::span<std::byte> product,
                                            std::span<const std::byte> bias, std::span<const std::byte> residual,
                                            Activation activation, uint32_t wide, uint32_t depth, uint32_t settled) {
  target::require(Feature::sm_90a);
  if constexpr (Splits > 1) sm90::run_in_clusters<Splits>();
  const Decoding<T, Bits, Splits> decoding(plan, depth);
  // Half of a multiprocessor's 512 registers for each of a warpgroup's threads: 32 + 224.
  if (!decoding.multiplies()) return sm90::release_registers<32>(), decoding.produce(scales.data(), settled != 0);
  sm90::claim_registers<224>();
  overlap::wait_for_earlier_kernel();
  decoding.multiply();
  EitherEpilogue<T>{plan, {product, bias, residual}, activation, wide != 0}.visit(
      [&](const auto& epilogue) { decoding.finish(epilogue); });
}

/// The kernels for 1, 2, 4 and 8 groups to a tile: those of 8 bits, and then those of 4.
template <class T>
inline constexpr std::array decoding_kernels{
    &multiply_codes<T, 8, 1>, &multiply_codes<T, 8, 2>, &multiply_codes<T, 8, 4>, &multiply_codes<T, 8, 8>,
    &multiply_codes<T, 4, 1>, &multiply_codes<T, 4, 2>, &multiply_codes<T, 4, 4>, &multiply_codes<T, 4, 8>};

}  // namespace treadle::gemm

TREADLE_INSTANTIATE(treadle_gemm_decoding_f16, treadle::gemm::decoding_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_gemm_decoding_bf16, treadle::gemm::decoding_kernels<treadle::bf16>);
