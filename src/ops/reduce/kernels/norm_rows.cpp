// Layer and RMS norm of rows that one group holds in its registers. A model's few rows wait for a single subgroup's
// chain of instructions, which is a fifth as long here as in the kernel that takes every layout.
#include <treadle/kernel/cuda/overlap.hpp>
#include <treadle/ops/vectors.hpp>

#include "ops/reduce/kernels/rows_plan.hpp"

namespace treadle::reduce {

/// The sums of each of the group's `values`, with the same bits in every thread. Each call needs `slots` of its own.
template <size_t N>
vec<float, N> sum_over_group(vec<float, N> values, vec<float, N> (&slots)[row_threads]) {
  ops::unrolled<N>([&](uint32_t i) { values[i] = subgroup::sum(+values[i]); });
  if (subgroup::lane() == 0) slots[subgroup::id()] = values;
  barrier();
  values = slots[0];
  for (uint32_t i = 1; i < row_threads / subgroup::size(); ++i) values += slots[i];
  return values;
}

/// A group for each row, of which a thread holds `Reads` vectors. Tensors that were left out are empty.
template <class T, uint32_t Reads>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(row_threads)
    TREADLE_RESIDENT(std::min(24 / Reads, 8U)) void normalize_rows(const RowsPlan& plan, std::span<const T> x,
                                                                   std::span<const T> residual,
                                                                   std::span<const T> weight, std::span<const T> bias,
                                                                   std::span<T> out, std::span<T> sum) {
  if (target::has(Feature::cpu)) return;
  constexpr uint32_t width = ops::vector_size<T>;
  using Values = vec<float, width>;
  const size_t dense = size_t{group_id().x} * plan.length;
  const auto inside = [&](uint32_t i) { return (local_id().x + i * row_threads) * width < plan.length; };
  // Reads past the end repeat the last, so that no branch holds them up.
  const auto at = [&](uint32_t i) { return std::min((local_id().x + i * row_threads) * width, plan.length - width); };
  const auto read = [&](const T* row, uint32_t i) { return vec_cast<float>(ops::load_vector<width>(row + at(i))); };
  const auto add_up = [&](auto term) {
    float total = 0;
    ops::unrolled<Reads>([&](uint32_t i) {
      float part = 0;
      ops::unrolled<width>([&](uint32_t j) { part += term(i, j); });
      total += inside(i) ? part : 0;
    });
    return total;
  };

  // This kernel is too short to hide the start of the next, which is mostly a product with weights to fetch.
  overlap::admit_next_kernel();
  if (group_id().x == 0)
    ops::unrolled<Reads>([&](uint32_t i) {
      if (!weight.empty()) overlap::prefetch(&weight[at(i)]);
      if (!bias.empty()) overlap::prefetch(&bias[at(i)]);
    });
  overlap::wait_for_earlier_kernel();

  // One read's parameters arrive with it. Those of more would take too many registers.
  constexpr bool early = Reads == 1;
  const auto parameters = [&](std::span<const T> table, uint32_t i) {
    return ops::load_vector<width>((table.empty() ? x : table).data() + at(i));
  };
  std::array<Values, Reads> held;
  vec<T, width> first_weights{}, first_biases{};
  const auto load = [&](bool adds) {
    if (early) first_weights = parameters(weight, 0), first_biases = parameters(bias, 0);
    ops::unrolled<Reads>([&](uint32_t i) {
      held[i] = read(x.data() + group_id().x * plan.stride, i);
      if (adds) held[i] += read(residual.data() + dense, i);
    });
  };
  residual.empty() ? load(false) : load(true);

  TREADLE_SHARED vec<float, 1> totals[row_threads];
  TREADLE_SHARED vec<float, 2> moments[row_threads];
  const auto value = [&](uint32_t i, uint32_t j) { return +held[i][j]; };
  const float center = plan.centers ? sum_over_group(splat<1>(add_up(value)), totals)[0] * plan.each : 0;
  const auto distance = [&](uint32_t i, uint32_t j) {
#pragma clang fp contract(off)
    return held[i][j] - center;
  };
  const auto square = [&](uint32_t i, uint32_t j) { return distance(i, j) * distance(i, j); };
  const auto means = sum_over_group(vec<float, 2>{add_up(distance), add_up(square)}, moments) * plan.each;
  // The centre is the mean but for rounding, which the sum of distances shows.
  const float error = plan.centers ? means.x : 0, variance = means.y - error * error;
  const float factor = fast::rsqrt((variance < 0 ? 0 : variance) + plan.epsilon);

  ops::unrolled<Reads>([&](uint32_t i) {
    Values results = make_vec<float, width>([&](uint32_t j) { return distance(i, j) * factor - error * factor; });
    if (!weight.empty()) results *= early ? vec_cast<float>(first_weights) : read(weight.data(), i);
    if (!bias.empty()) results += early ? vec_cast<float>(first_biases) : read(bias.data(), i);
    if (inside(i)) ops::store_vector(&out[dense + at(i)], vec_cast<T>(results));
    if (inside(i) && !sum.empty()) ops::store_vector(&sum[dense + at(i)], vec_cast<T>(held[i]));
  });
}

template <class T>
inline constexpr std::array row_kernels{&normalize_rows<T, 1>, &normalize_rows<T, 2>, &normalize_rows<T, 4>,
                                        &normalize_rows<T, most_row_reads>};

}  // namespace treadle::reduce

TREADLE_INSTANTIATE(treadle_norm_rows_f32, treadle::reduce::row_kernels<float>);
TREADLE_INSTANTIATE(treadle_norm_rows_f16, treadle::reduce::row_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_norm_rows_bf16, treadle::reduce::row_kernels<treadle::bf16>);
