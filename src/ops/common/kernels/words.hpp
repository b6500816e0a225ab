// Words whose size a kernel learns from an argument.
#pragma once

#include <treadle/ops/hand.hpp>

#include "ops/common/kernels/copy_plan.hpp"

namespace treadle::ops {

/// Calls `visit` with a zero of `bytes` bytes: a power of two up to 16, or on the CPU up to 8.
void with_word(uint32_t bytes, auto visit) {
  if (!target::has(Feature::cpu) && bytes == 16) return visit(vec<uint32_t, 4>{});
  if (bytes == 4) return visit(uint32_t{});
  if (bytes == 2) return visit(uint16_t{});
  if (bytes == 1) return visit(uint8_t{});
  if (target::has(Feature::cpu)) return visit(uint64_t{});
  visit(vec<uint32_t, 2>{});
}

/// Sets `place(slot)` to `word(slot)` for each position of `hand`. A GPU also calls `word` for a slot with no position.
template <uint32_t Count, size_t N>
void write_words(const Hand<N>& hand, auto word, auto place) {
  if (target::has(Feature::cpu))
    return hand.template each<Count>([&](uint32_t slot) {
      if (hand.holds(slot)) place(slot) = word(slot);
    });
  // All loads come first, since none may pass a store that could change it.
  std::array<decltype(word(0)), Count> words;
  hand.template each<Count>([&](uint32_t slot) { words[slot] = word(slot); });
  hand.template each<Count>([&](uint32_t slot) {
    if (hand.holds(slot)) place(slot) = words[slot];
  });
}

/// Moves a word of `bytes` for each position of `hand`, from `source(slot)` to `destination(slot)`, which count words.
template <size_t N>
void move_words(const Hand<N>& hand, uint32_t bytes, const std::byte* from, auto source, std::byte* to,
                auto destination) {
  with_word(bytes, [&]<class Word>(Word) {
    write_words<copy_slots>(
        hand,
        [&](uint32_t slot) { return reinterpret_cast<const Word*>(from)[hand.holds(slot) ? source(slot) : source(0)]; },
        [&](uint32_t slot) -> Word& { return reinterpret_cast<Word*>(to)[destination(slot)]; });
  });
}

}  // namespace treadle::ops
