// Products on a CPU with weights that already lie in panels. A workgroup is one core's task and a subgroup is one
// vector. With `one_order`, each sum is formed in the same order whatever the number of rows.
#include <treadle/gemm/lanes.hpp>
#include <treadle/ops/vectors.hpp>

#include "codes.hpp"
#include "lane_epilogue.hpp"
#include "runs.hpp"

namespace treadle::gemm {

/// Weights that are floats, one to a word.
template <class T>
struct Floats {
  static constexpr uint32_t per_word = 1;
  static float value(T word, uint32_t) { return word; }
};

/// One core's work, on a processor with `Registers` vectors of `Lanes` floats.
template <class Word, class Weights, uint32_t Lanes, uint32_t Registers>
class PanelTask {
 public:
  static void run(const PanelPlan& plan, const float* lhs, const Word* words, const f16* scales,
                  const ResultBuffers& buffers) {
    TREADLE_SHARED float copies[block_rows * copy_stride];
    PanelTask(plan, lhs + group_id().y * plan.lhs_batch_stride, words, scales, copies).run({plan.results, buffers});
  }

 private:
  static constexpr uint32_t block_rows = panel_block_rows, vectors = cpu_panel / Lanes, per_word = Weights::per_word;
  /// A band's slice of the left operand, and two of a panel, fill half of a second-level cache of 1 MB or 512 KB.
  static constexpr uint32_t band_blocks = 24, slice_depth = Lanes == 16 ? 512 : 256;
  /// A copy is written in whole vectors, and one line more also keeps its rows in different sets of the cache.
  static constexpr size_t copy_stride = slice_depth + 16;
  static constexpr uint32_t line_words = 64 / sizeof(Word), block_vectors = Registers / 8, streams = 4;
  using Sums = float[vectors];
  using Epilogue = LaneEpilogue<Lanes, 4>;

  struct Slice {
    const Word* words;
    const f16* scales;
    /// `width` counts the vectors that hold columns of the product.
    uint32_t k, depth, width;
  };

  PanelTask(const PanelPlan& plan, const float* lhs, const Word* words, const f16* scales, float* copies)
      : plan_(plan), lhs_(lhs), words_(words), scales_(scales), copies_(copies) {}

  /// Takes an equal share of the blocks, which run down a band of rows and then across its panels.
  void run(const Epilogue& epilogue) {
    const uint32_t m = plan_.results.product.rows, blocks = (m + block_rows - 1) / block_rows;
    const uint64_t last = blocks * panels_ * (group_id().x + 1) / group_count().x;
    Sums sums[band_blocks * block_rows];
    for (uint64_t first = blocks * panels_ * group_id().x / group_count().x; first < last;) {
      const uint32_t band = first / (band_blocks * panels_),
                     height = std::min(band_blocks, blocks - band * band_blocks);
      const uint64_t within = first - band * (band_blocks * panels_);
      const uint32_t panel = within / height, block = within % height;
      const uint32_t count = std::min<uint64_t>(height - block, last - first);
      const uint32_t top = (band * band_blocks + block) * block_rows, rows = std::min(count * block_rows, m - top);
      first += count;
      multiply(sums, panel, top, rows, first < last, epilogue);
    }
  }

  /// A whole block finds its weights in the second-level cache, and brings them to the first. Fewer rows wait for
  /// memory, and the processor's own prefetcher stops at the end of each page.
  template <uint32_t Rows>
  static void prefetch_weights(const Word* current) {
    if (Rows != block_rows || !target::has(Feature::x86_64)) return prefetch(current + 64 * line_words);
    native::emit<"x86 prefetcht0 2048($0)">(native::in(current), native::in(uint64_t{0}));
  }

  /// Each block is finished as soon as its sums are done, so that its stores drain while the next is multiplied.
  void multiply(Sums* all_sums, uint32_t panel, uint32_t top, uint32_t rows, bool more, const Epilogue& epilogue) {
    const uint32_t left = panel * cpu_panel;
    const uint32_t width = (std::min(cpu_panel, plan_.results.product.columns - left) + Lanes - 1) / Lanes;
    uint32_t k = 0;
    do {
      const size_t start = (group_id().y * panels_ + panel) * plan_.k + k;
      const uint32_t depth = std::min(slice_depth, plan_.k - k);
      const Slice slice{words_ + start / per_word * cpu_panel, scales_ + start / block_weights * cpu_panel, k, depth,
                        width};
      const size_t words = depth / per_word * cpu_panel;
      next_ = slice.words + words;
      last_ = next_ + (more || k + depth < plan_.k ? words : 0);
      for (uint32_t row = 0; row < rows; row += block_rows) {
        const uint32_t height = std::min(block_rows, rows - row), done = k + depth == plan_.k ? height : 0;
        // Sums that are finished at once can all use the same memory.
        Sums* const sums = &all_sums[depth == plan_.k ? 0 : row];
        for (uint32_t i = 0; i < done; ++i)
          ops::unrolled<cpu_panel * sizeof(float) / 64>([&](uint32_t line) {
            epilogue.visit_addresses({group_id().y, top + row + i, left + line * 16},
                                     [](const float* at) { prefetch(at); });
          });
        multiply_rows(sums, slice, top + row, height);
        for (uint32_t i = 0; i < done; ++i)
          for (uint32_t j = 0; j < width; j += 4)
            epilogue.finish_vectors({group_id().y, top + row + i, left + j * Lanes},
                                    make_vec<float, 4>([&](uint32_t v) { return sums[i][j + v]; }));
      }
    } while ((k += slice_depth) < plan_.k);
  }

  void multiply_rows(Sums* sums, const Slice& slice, uint32_t top, uint32_t height) {
    // Rows that lie a multiple of 2 KB apart would push each other out of the first-level cache.
    if constexpr (std::same_as<Word, float>)
      if (!plan_.windows.present() && plan_.lhs_stride % 512 != 0 && height == block_rows && slice.width > 2) {
        const float* const first = lhs_ + top * plan_.lhs_stride + slice.k;
        ahead_ = first + block_rows * row_step_;
        return multiply_blocks<block_rows, block_vectors>(sums, slice, first, plan_.lhs_stride);
      }
    copy_rows(slice, top, height);
    if constexpr (per_word == 1 && Lanes == 8)
      if (height == 1 && !plan_.one_order && slice.depth % streams == 0) return multiply_in_streams(sums[0], slice);
    // Fewer rows take more of the panel's width, and so read memory in order.
    if (height == 1) return multiply_blocks<1, std::min(vectors, 8U)>(sums, slice, copies_, copy_stride);
    if (height == 2) return multiply_blocks<2, 4>(sums, slice, copies_, copy_stride);
    if constexpr (block_vectors > 2 && per_word == 1)
      if (slice.width <= 2) return multiply_blocks<block_rows, 2>(sums, slice, copies_, copy_stride);
    multiply_blocks<block_rows, block_vectors>(sums, slice, copies_, copy_stride);
  }

  /// A lone row waits for memory, from which the prefetcher of a core with AVX2 brings four streams faster than one.
  void multiply_in_streams(Sums& sums, const Slice& slice) const {
    const size_t length = slice.depth / streams;
    vec<float, vectors> block{};
    for (size_t step = 0; step < length; ++step)
      for_each_element<streams, vectors>([&](uint32_t stream, uint32_t j) {
        const size_t k = stream * length + step;
        block[j] += copies_[k] * Weights::value(slice.words[k * cpu_panel + j * Lanes + lane_], 0);
      });
    ops::unrolled<vectors>([&](uint32_t j) { sums[j] = slice.k == 0 ? +block[j] : sums[j] + block[j]; });
  }

  /// A block's rows past the last are zeros.
  void copy_rows(const Slice& slice, uint32_t top, uint32_t height) {
    subgroup::barrier();
    for (uint32_t i = 0; i < (height > 2 ? block_rows : height); ++i) {
      const auto copy = [&](size_t done, size_t length, size_t first, bool padded) {
        float* const to = copies_ + i * copy_stride + done;
        const float* const from = lhs_ + first;
        if (i == 0 && done == 0) ahead_ = from + block_rows * row_step_;
        size_t k = 0;
        for (; !padded && k + Lanes <= length; k += Lanes) to[k + lane_] = from[k + lane_];
        for (; k < length; k += Lanes)
          to[k + lane_] = !padded && subgroup::lane() < static_cast<uint32_t>(length - k) ? from[k + lane_] : 0;
        subgroup::barrier();
      };
      i < height ? for_each_run(plan_, top + i, slice.k, slice.depth, copy) : copy(0, slice.depth, 0, true);
    }
  }

  template <uint32_t Rows, uint32_t Vectors>
  void multiply_blocks(Sums* sums, const Slice& slice, const float* rows, size_t stride) {
    for (uint32_t vector = 0; vector < slice.width; vector += Vectors) {
      Patch<float, Rows, Vectors> block{};
      add_slice<Rows, Vectors>(block, rows, stride, slice.words + vector * Lanes, slice.scales + vector * Lanes,
                               slice.depth);
      if (slice.k != 0)
        for_each_element<Rows, Vectors>([&](uint32_t i, uint32_t j) { block[i][j] += sums[i][vector + j]; });
      for_each_element<Rows, Vectors>([&](uint32_t i, uint32_t j) { sums[i][vector + j] = block[i][j]; });
    }
  }

  /// The loops move pointers, so that no address arithmetic takes the multipliers' turns.
  template <uint32_t Rows, uint32_t Vectors>
  void add_slice(Patch<float, Rows, Vectors>& block, const float* rows, size_t stride, const Word* words,
                 const f16* first_scales, uint32_t depth) {
    const f16* scales = first_scales;
    const auto add_words = [&]<uint32_t Count>(const Word* end) {
#pragma nounroll
      for (; words < end; words += Count * cpu_panel, rows += Count * per_word)
        ops::unrolled<Count * per_word>([&](size_t step) {
          const Word* const row = words + step / per_word * cpu_panel;
          if (step % per_word == 0)
            ops::unrolled<(Vectors * Lanes + line_words - 1) / line_words>(
                [&](uint32_t line) { prefetch_weights<Rows>(row + line * line_words); });
          const auto weights = make_vec<float, Vectors>([&](uint32_t j) {
            const float value = Weights::value(row[j * Lanes + lane_], step % per_word);
            return per_word == 1 ? value : value * static_cast<float>(scales[j * Lanes + lane_]);
          });
          for_each_element<Rows, Vectors>(
              [&](uint32_t i, uint32_t j) { block[i][j] += rows[i * stride + step] * weights[j]; });
        });
    };
    // Quantised weights are whole turns, each with its scales.
    constexpr uint32_t turn_words = block_weights / per_word;
    const Word* const end = words + depth / per_word * cpu_panel;
    const float* ahead = ahead_;
    for (uint32_t turn = depth / block_weights; turn > 0; --turn, scales += cpu_panel, ahead += block_weights) {
      if constexpr (Rows == block_rows) {
        // The next slice, and the next block's rows, come from memory at an even pace while this one is multiplied.
        constexpr uint32_t lines = (turn_words * Vectors * Lanes / 4 + line_words - 1) / line_words;
        if (next_ < last_) {
          ops::unrolled<lines>([&](uint32_t line) { prefetch(next_ + line * line_words); });
          next_ += lines * line_words;
        }
        if (ahead_ != lhs_)
          for_each_element<Rows, 2>([&](uint32_t i, uint32_t j) { prefetch(ahead + i * row_step_ + j * 16); });
      }
      add_words.template operator()<per_word == 1 && Rows == block_rows ? 4 : 1>(words + turn_words * cpu_panel);
    }
    if constexpr (per_word == 1) add_words.template operator()<1>(end);
    ahead_ = lhs_;
  }

  const PanelPlan& plan_;
  const float* lhs_;
  const Word* words_;
  const f16* scales_;
  float* copies_;
  const size_t lane_ = subgroup::lane();
  const uint64_t panels_ = (plan_.results.product.columns + cpu_panel - 1) / cpu_panel;
  /// The usual distance from a row to the next, and where the next block then starts until it is prefetched.
  const size_t row_step_ = plan_.lhs_stride * (plan_.windows.present() ? plan_.windows.x.stride : 1);
  const float* ahead_ = lhs_;
  /// What remains to be prefetched of the next slice.
  const Word *next_ = words_, *last_ = words_;
};

/// Any number of groups (x) for each product (y), of which only the first subgroup works.
template <class Word, class Weights>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(16) void multiply_panels(
    const PanelPlan& plan, std::span<const float> lhs, std::span<const std::byte> rhs, std::span<const f16> scales,
    std::span<std::byte> product, std::span<const std::byte> bias, std::span<const std::byte> residual) {
  target::require(Feature::cpu);
  if (subgroup::id() != 0) return;
  const auto run = [&]<uint32_t Lanes, uint32_t Registers>() {
    PanelTask<Word, Weights, Lanes, Registers>::run(plan, lhs.data(), reinterpret_cast<const Word*>(rhs.data()),
                                                    scales.data(), {product, bias, residual});
  };
  if (target::has(Feature::avx512)) return run.template operator()<16, 32>();
  if (target::has(Feature::avx2)) return run.template operator()<8, 16>();
  run.template operator()<4, 16>();
}

/// For weights of f32, f16, bf16, 8 bits and 4 bits.
inline constexpr std::array panel_kernels{&multiply_panels<float, Floats<float>>, &multiply_panels<f16, Floats<f16>>,
                                          &multiply_panels<bf16, Floats<bf16>>, &multiply_panels<uint32_t, Codes<8>>,
                                          &multiply_panels<uint32_t, Codes<4>>};

}  // namespace treadle::gemm

TREADLE_INSTANTIATE(treadle_gemm_panels, treadle::gemm::panel_kernels);
