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
  const std::array parts{first.data(), second.data(), third.data(), fourth.data()};
  std::array<Division, copy_slots> places;
  unrolled<copy_slots>(
      [&](uint32_t slot) { places[slot] = plan.width.divide(std::min(own + slot * join_threads, plan.count - 1)); });
  with_word(plan.word_bytes, [&]<class Word>(Word) {
    std::array<Word, copy_slots> words{};
    // Each part has loads of its own under predicates, since a choice of buffers would be a branch.
    unrolled<joined_parts * copy_slots>([&](uint32_t i) {
      const uint32_t part = i / copy_slots, start = part == 0 ? 0 : plan.ends[part - 1];
      const Division place = places[i % copy_slots];
      const uint32_t width = plan.ends[part] - start, column = place.remainder - start;
      if (column < width)
        words[i % copy_slots] = reinterpret_cast<const Word*>(parts[part])[place.quotient * width + column];
    });
    unrolled<copy_slots>([&](uint32_t slot) {
      const uint32_t destination = places[slot].quotient * plan.pitch + places[slot].remainder;
      if (own + slot * join_threads < plan.count) reinterpret_cast<Word*>(out.data())[destination] = words[slot];
    });
  });
}
