// The rotary embedding.
#include <cmath>
#include <numbers>

#include "ops/attention/kernels/tensors.hpp"

namespace treadle::attention {

/// A thread for each run of `Width` pairs, token and set of heads (x), and each sequence (y). The runs past the last
/// pair are copied. `position` is added to the plan's.
template <uint32_t Width>
TREADLE_KERNEL TREADLE_UNCHECKED void rotate(const RotaryPlan& plan, int32_t position,
                                             std::span<const int32_t> positions, std::span<const int32_t> position_ids,
                                             std::span<const std::byte> cos, std::span<const std::byte> sin,
                                             std::span<const std::byte> x, std::span<std::byte> out) {
  using Run = vec<float, Width>;
  const uint32_t batch = thread_id().y;
  const auto [row, run] = plan.runs.divide(thread_id().x);
  const auto [set, token] = plan.tokens.divide(row);
  const uint32_t pair = run * Width;
  const bool turns = pair < plan.pairs, halves = turns && !plan.interleaved;
  const int64_t at = integer_at(plan.positions, positions.data(), batch) + position +
                     (plan.ids.words != 0 ? integer_at(plan.ids, position_ids.data(), batch, token) : token);
  const bool indexed = plan.table_type != Element::none && plan.table_rows >= 0;
  check_index(!indexed || (at >= 0 && at < plan.table_rows), "position", batch * plan.tokens.divisor + token, at,
              plan.table_rows);

  Run cosine{}, sine{};
  if (turns && plan.table_type != Element::none) {
    const uint32_t table_row = indexed ? at : token;
    cosine = load_floats<Width>(plan.table_type, cos.data() + plan.cos.at(batch, 0, table_row), pair);
    sine = load_floats<Width>(plan.table_type, sin.data() + plan.sin.at(batch, 0, table_row), pair);
  } else if (turns) {
    // Whole turns overflow, so the angle is as exact at any position as at the first.
    each<Width>([&](uint32_t i) {
      const auto part = static_cast<int32_t>(static_cast<uint64_t>(at) * plan.frequencies[pair + i] >> 32);
      const float angle = static_cast<float>(part) * (std::numbers::pi_v<float> * 0x1p-31F);
      cosine[i] = std::cos(angle), sine[i] = std::sin(angle);
    });
  }

  const uint32_t first = halves ? pair : 2 * pair, second = first + (halves ? plan.pairs : Width);
  for (uint32_t head = set * plan.heads_each; head < std::min((set + 1) * plan.heads_each, plan.heads); ++head) {
    const std::byte* from = x.data() + plan.in.at(batch, head, token);
    std::byte* to = out.data() + plan.out.at(batch, head, token);
    Run held[2] = {load_floats<Width>(plan.type, from, first)};
    if (second < plan.head_size) held[1] = load_floats<Width>(plan.type, from, second);
    const auto turn = [&](uint32_t i, float& real, float& imaginary) {
      const float before = real;
      real = before * cosine[i] - imaginary * sine[i], imaginary = before * sine[i] + imaginary * cosine[i];
    };
    if (halves)
      each<Width>([&](uint32_t i) { turn(i, held[0][i], held[1][i]); });
    else if (turns)
      each<Width>([&](uint32_t i) {
        turn(i, held[2 * i / Width][2 * i % Width], held[(2 * i + 1) / Width][(2 * i + 1) % Width]);
      });
    store_floats(plan.type, to, first, held[0]);
    if (second < plan.head_size) store_floats(plan.type, to, second, held[1]);
  }
}

}  // namespace treadle::attention

TREADLE_INSTANTIATE(treadle_attention_rotate, treadle::attention::rotate<1>);
TREADLE_INSTANTIATE(treadle_attention_rotate_quads, treadle::attention::rotate<4>);
