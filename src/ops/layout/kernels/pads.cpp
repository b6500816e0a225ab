// Writes a tensor with a border, in one pass over the output.
#include "ops/common/kernels/words.hpp"
#include "ops/layout/kernels/pad_plan.hpp"

using namespace treadle;
using padding::Border;

namespace {

/// The input's position that stands at `place` of the output, where `border` is not a constant.
uint32_t source_of(const padding::Axis& axis, Border border, uint32_t place) {
  if (border == Border::edge) return place < axis.before ? 0 : std::min(place - axis.before, axis.size - 1);
  const uint32_t phase = axis.period.divide(place + axis.phase).remainder;
  return phase < axis.size ? phase : axis.period.divisor - phase;
}

template <class Word>
Word constant_word(std::array<uint32_t, 2> halves) {
  if constexpr (sizeof(Word) == 16)
    return {halves[0], halves[1], halves[0], halves[1]};
  else if constexpr (sizeof(Word) == 8)
    return std::bit_cast<Word>(halves);
  else
    return static_cast<Word>(halves[0]);
}

/// Calls `visit(place)` at least once for each from `first` to `last`, with a CPU's whole subgroup and so with no mask.
void cover(uint32_t first, uint32_t last, auto visit) {
  const uint32_t lanes = subgroup::size();
  if (last - first < lanes)
    for (uint32_t place = first; place < last; ++place) visit(place);
  else
    for (uint32_t place = first; place < last; place += lanes) visit(std::min(place, last - lanes) + subgroup::lane());
}

}  // namespace

TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(ops::deal_group) void treadle_pad(const padding::Plan& plan,
                                                                                 const padding::Axis& along,
                                                                                 std::span<const std::byte> from,
                                                                                 std::span<std::byte> to) {
  if (!ops::Hand<1>::is_dealt(plan.deal)) return;
  const ops::Hand<1> hand(plan.deal);
  // Every axis but the one that was dealt is the same for the whole hand.
  int64_t row = plan.origin;
  uint32_t start = 0, size = along.size;
  for (uint32_t k = plan.rank, rest = hand.first(0); k-- > 0;) {
    const padding::Axis& axis = plan.axes[k];
    const auto [outer, place] = axis.extent.divide(rest);
    rest = outer;
    if (k == plan.deal.axis)
      start = place;
    else if (place - axis.before < axis.size)
      row += (place - axis.before) * axis.stride;
    else if (plan.border != Border::constant)
      row += source_of(axis, plan.border, place) * axis.stride;
    else
      size = 0;
  }
  ops::with_word(plan.bytes, [&]<class Word>(Word) {
    const auto* in = reinterpret_cast<const Word*>(from.data());
    auto* const out = reinterpret_cast<Word*>(to.data());
    const auto inner = [&](uint32_t place) { return in[row + (place - along.before) * along.stride]; };
    const auto outer = [&](uint32_t place) {
      if (plan.border == Border::constant) return constant_word<Word>(plan.value);
      return in[row + source_of(along, plan.border, place) * along.stride];
    };
    if (!target::has(Feature::cpu)) {
      const auto word_in = [&](uint32_t slot) {
        const uint32_t place = start + hand.distance(slot);
        return place - along.before < size ? inner(place) : outer(place);
      };
      return ops::write_words<padding::slots>(hand, word_in,
                                              [&](uint32_t slot) -> Word& { return out[hand.offset(0, slot)]; });
    }
    const auto write = [&](uint32_t first, uint32_t last, auto word) {
      cover(first, last,
            [&](uint32_t place) { out[hand.first(0) + (place - start) * plan.deal.strides[0]] = word(place); });
    };
    const uint32_t end = start + std::min(plan.deal.length - start, ops::cpu_hand * subgroup::size());
    const uint32_t low = std::clamp(along.before, start, end), high = std::clamp(along.before + size, start, end);
    write(low, high, inner);
#pragma nounroll
    for (uint32_t side = 0; side < 2; ++side) write(side == 0 ? start : high, side == 0 ? low : end, outer);
  });
}
