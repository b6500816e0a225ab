// Joins the records that runs of keys have left for each row into its output.
#include "ops/attention/kernels/softmax.hpp"
#include "ops/attention/kernels/tensors.hpp"

namespace treadle::attention {

/// A thread for each `Width` columns of each row of a sequence (x), and each sequence (y).
template <uint32_t Width>
TREADLE_KERNEL TREADLE_UNCHECKED void merge(const MergePlan& plan, std::span<const float> records,
                                            std::span<std::byte> out) {
  const auto [row, part] = plan.parts.divide(thread_id().x);
  const auto [head, query] = plan.queries.divide(row);
  const uint32_t pitch = partial_floats(plan.parts.divisor * Width);
  const float* first = records.data() + (uint64_t{thread_id().y} * plan.rows + row) * plan.splits * pitch;
  Softmax softmax;
  vec<float, Width> sums{};
  // Eight runs are read before any is used. Those past the last weigh nothing.
  constexpr uint32_t ahead = 8;
  for (uint32_t start = 0; start < plan.splits; start += ahead) {
    Softmax runs[ahead];
    vec<float, Width> values[ahead];
    each<ahead>([&](uint32_t i) {
      const float* record = first + uint64_t{std::min(start + i, plan.splits - 1)} * pitch;
      const auto state = ops::load_vector<2>(record);
      const auto held = ops::load_vector<Width>(record + 4 + part * Width);
      const bool exists = start + i < plan.splits;
      runs[i] = {state.x, exists ? state.y : 0};
      values[i] = make_vec<float, Width>([&](size_t j) { return exists ? held[j] : 0; });
    });
    float top = hidden;
    each<ahead>([&](uint32_t i) { top = larger(top, runs[i].peak); });
    sums *= softmax.raise(top);
    each<ahead>([&](uint32_t i) { sums += softmax.absorb(runs[i]) * values[i]; });
  }
  store_floats(plan.type, out.data() + plan.out.at(thread_id().y, head, query), part * Width, softmax.finish(sums));
}

}  // namespace treadle::attention

TREADLE_INSTANTIATE(treadle_attention_merge, treadle::attention::merge<1>);
TREADLE_INSTANTIATE(treadle_attention_merge_pairs, treadle::attention::merge<2>);
