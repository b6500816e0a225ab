// Products on a CPU with weights that already lie in panels. A workgroup is one core's task and a subgroup is one
// vector. Each sum is formed in the same order whatever the number of rows.
#include "codes.hpp"
#include "row_epilogue.hpp"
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
  PanelTask(const PanelPlan& plan, const float* lhs, const Word* words, const f16* scales)
      : plan_(plan), lhs_(lhs), words_(words), scales_(scales) {}

  /// Takes an equal share of the blocks, which run down a band of rows and then across its panels.
  void run(const ResultBuffers& buffers) {
    const uint32_t m = plan_.results.product.rows, blocks = (m + block_rows - 1) / block_rows;
    const uint64_t panels = (plan_.results.product.columns + cpu_panel - 1) / cpu_panel;
    const uint64_t last = blocks * panels * (group_id().x + 1) / group_count().x;
    float sums[band_blocks * block_rows][vectors];
    for (uint64_t first = blocks * panels * group_id().x / group_count().x; first < last;) {
      const uint32_t band = first / (band_blocks * panels), height = std::min(band_blocks, blocks - band * band_blocks);
      const uint64_t within = first - band * (band_blocks * panels);
      const uint32_t panel = within / height, block = within % height;
      const uint32_t count = std::min<uint64_t>(height - block, last - first);
      const uint32_t top = (band * band_blocks + block) * block_rows, rows = std::min(count * block_rows, m - top);
      first += count;
      const RowEpilogue<float, 4> epilogue(plan_.results, buffers);
      multiply(sums, group_id().y * panels + panel, top, rows, first < last, [&](uint32_t row) {
        ops::unrolled<cpu_panel * sizeof(float) / 64>([&](uint32_t line) {
          epilogue.visit_addresses({group_id().y, row, panel * cpu_panel + line * 16},
                                   [](const float* at) { prefetch(at); });
        });
      });
      for (uint32_t row = 0; row < rows; ++row)
        for (uint32_t vector = 0; vector < vectors; vector += 4) {
          const Lattice where{{group_id().y, top + row, panel * cpu_panel + vector * Lanes + lane_}, 1, Lanes};
          const auto values = make_vec<float, 4>([&](uint32_t j) { return sums[row][vector + j]; });
          epilogue.finish(where, values, epilogue.fetch(where));
        }
    }
  }

 private:
  static constexpr uint32_t block_rows = panel_block_rows, vectors = cpu_panel / Lanes, per_word = Weights::per_word;
  /// A band's slice of the left operand, and two of a panel, fill half of a second-level cache of 1 MB or 512 KB.
  static constexpr uint32_t band_blocks = 24, slice_depth = Lanes == 16 ? 512 : 256;
  static constexpr uint32_t line_words = 64 / sizeof(Word), lone_vectors = std::min(vectors, 8U);

  static void prefetch(const auto* address) { native::emit<"prefetch $0">(native::in(address)); }

  /// Calls `anticipate` with each row shortly before its sums are done.
  void multiply(auto& sums, uint32_t panel, uint32_t top, uint32_t rows, bool more, auto anticipate) {
    uint32_t k = 0;
    do {
      const size_t start = size_t{panel} * plan_.k + k;
      const uint32_t depth = std::min(slice_depth, plan_.k - k);
      const Slice slice{words_ + start / per_word * cpu_panel, scales_ + start / block_weights * cpu_panel, k, depth};
      const size_t words = depth / per_word * cpu_panel;
      next_ = slice.words + words;
      last_ = next_ + (more || k + depth < plan_.k ? words : 0);
      for (uint32_t row = 0; row < rows; row += block_rows) {
        if (k + depth == plan_.k)
          for (uint32_t i = row; i < std::min(row + block_rows, rows); ++i) anticipate(top + i);
        // A lone row takes the panel's whole width if its sums fit, and so reads memory in order.
        if (rows - row == 1)
          for (uint32_t j = 0; j < vectors; j += lone_vectors)
            multiply_block<1, lone_vectors>(&sums[row], slice, top + row, j);
        else
          for (uint32_t j = 0; j < vectors; j += Registers / 8)
            multiply_block<block_rows, Registers / 8>(&sums[row], slice, top + row, j);
      }
    } while ((k += slice_depth) < plan_.k);
  }

  struct Slice {
    const Word* words;
    const f16* scales;
    uint32_t k, depth;
  };

  template <uint32_t Rows, uint32_t Vectors>
  void multiply_block(float (*sums)[vectors], const Slice& slice, uint32_t top, uint32_t vector) {
    const Runs<Rows> runs(plan_, lhs_ + group_id().y * plan_.lhs_batch_stride, top);
    Patch<float, Rows, Vectors> block{};
    for (uint32_t k = 0; k < slice.depth;) {
      const auto [starts, length, padded] = runs.find(slice.k + k, slice.depth - k);
      const Patch<float, Rows, Vectors> before = block;
      if (padded != (1U << Rows) - 1)
        add_run<Rows, Vectors>(block, starts, slice.words + k * cpu_panel + vector * Lanes,
                               slice.scales + vector * Lanes, length);
      if (padded != 0)
        for_each_element<Rows, Vectors>(
            [&](uint32_t i, uint32_t j) { block[i][j] = padded >> i & 1 ? +before[i][j] : +block[i][j]; });
      k += length;
    }
    if (slice.k != 0)
      for_each_element<Rows, Vectors>([&](uint32_t i, uint32_t j) { block[i][j] += sums[i][vector + j]; });
    for_each_element<Rows, Vectors>([&](uint32_t i, uint32_t j) { sums[i][vector + j] = block[i][j]; });
  }

  /// With quantised weights a run is a whole slice.
  template <uint32_t Rows, uint32_t Vectors>
  void add_run(Patch<float, Rows, Vectors>& block, const std::array<const float*, Rows>& rows, const Word* words,
               const f16* first_scales, size_t length) {
    const auto add_word = [&](size_t k) {
      const Word* row = words + k / per_word * cpu_panel;
      // The processor's own prefetcher stops at the end of each page.
      ops::unrolled<(Vectors * Lanes + line_words - 1) / line_words>(
          [&](uint32_t line) { prefetch(row + (64 + line) * line_words); });
      const f16* scales = first_scales + k / block_weights * cpu_panel;
      ops::unrolled<per_word>([&](uint32_t step) {
        const auto weights = make_vec<float, Vectors>([&](uint32_t j) {
          const float value = Weights::value(row[j * Lanes + size_t{lane_}], step);
          return per_word == 1 ? value : value * static_cast<float>(scales[j * Lanes + size_t{lane_}]);
        });
        for_each_element<Rows, Vectors>([&](uint32_t i, uint32_t j) { block[i][j] += rows[i][k + step] * weights[j]; });
      });
    };
    size_t k = 0;
    if constexpr (Rows > 1) {
      // The next slice comes from memory at an even pace while this one is multiplied.
      constexpr uint32_t turn_words = per_word == 1 ? 4 : 1,
                         turn_lines = (turn_words * Vectors * Lanes / 4 + line_words - 1) / line_words;
      for (; k + turn_words * per_word <= length; k += turn_words * per_word) {
        next_ = std::min(next_ + turn_lines * line_words, last_);
        ops::unrolled<turn_lines>([&](uint32_t line) { prefetch(next_ + line * line_words); });
        ops::unrolled<turn_words>([&](uint32_t word) { add_word(k + word); });
      }
    }
    if constexpr (Rows == 1 || per_word == 1)
      for (; k < length; k += per_word) add_word(k);
  }

  const PanelPlan& plan_;
  const float* lhs_;
  const Word* words_;
  const f16* scales_;
  const uint32_t lane_ = subgroup::lane();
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
    PanelTask<Word, Weights, Lanes, Registers>(plan, lhs.data(), reinterpret_cast<const Word*>(rhs.data()),
                                               scales.data())
        .run({product, bias, residual});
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
