// Joins several parts in one launch on CUDA, which then writes whole lines of its cache however narrow they are.
#include <treadle/ops/vectors.hpp>

#include "ops/common/kernels/words.hpp"
#include "ops/layout/kernels/concat_plan.hpp"

using namespace treadle;
using namespace treadle::ops;

TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(join_threads) void treadle_join(
    const Joining& plan, std::span<const std::byte> first, std::span<const std::byte> second,
    std::span<const std::byte> third, std::span<const std::byte> fourth, std::span<std::byte> out) {
  target::require(Feature::cuda);
  const uint32_t own = group_id().x * join_threads * copy_slots + local_id().x;
  std::array<const std::byte*, copy_slots> parts;
  std::array<uint32_t, copy_slots> sources, destinations;
  unrolled<copy_slots>([&](uint32_t slot) {
    const auto [row, column] = plan.width.divide(std::min(own + slot * join_threads, plan.count - 1));
    const auto pick = [&](auto a, auto b, auto c, auto d) {
      const auto low = column < plan.ends[0] ? a : b, high = column < plan.ends[2] ? c : d;
      return column < plan.ends[1] ? low : high;
    };
    const auto [a, b, c, d] = plan.ends;
    parts[slot] = pick(first.data(), second.data(), third.data(), fourth.data());
    sources[slot] = row * pick(a, b - a, c - b, d - c) + column - pick(0U, a, b, c);
    destinations[slot] = row * plan.pitch + column;
  });
  with_word(plan.word_bytes, [&]<class Word>(Word) {
    std::array<Word, copy_slots> words;
    unrolled<copy_slots>(
        [&](uint32_t slot) { words[slot] = reinterpret_cast<const Word*>(parts[slot])[sources[slot]]; });
    unrolled<copy_slots>([&](uint32_t slot) {
      if (own + slot * join_threads < plan.count) reinterpret_cast<Word*>(out.data())[destinations[slot]] = words[slot];
    });
  });
}
