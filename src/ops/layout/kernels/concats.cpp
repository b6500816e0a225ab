// Joins several parts in one launch on CUDA, which then writes whole lines of its cache however narrow they are.
#include <treadle/kernel/native.hpp>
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
  // A choice of buffers would be a branch around each load, so all are reached from the first.
  const auto distance_to = [&](std::span<const std::byte> part) {
    int64_t bytes = 0;
    native::emit<"sub.s64 $0, $1, $2;">(native::out(bytes), native::in(part.data()), native::in(first.data()));
    return bytes;
  };
  const std::array<int64_t, joined_parts> distances{0, distance_to(second), distance_to(third), distance_to(fourth)};
  std::array<int64_t, copy_slots> sources;
  std::array<uint32_t, copy_slots> destinations;
  unrolled<copy_slots>([&](uint32_t slot) {
    const Division place = plan.width.divide(std::min(own + slot * join_threads, plan.count - 1));
    int64_t distance = 0;
    uint32_t start = 0, end = plan.ends[0];
    unrolled<joined_parts - 1>([&](uint32_t part) {
      const int64_t next = distances[part + 1];
      const uint32_t next_start = plan.ends[part], next_end = plan.ends[part + 1];
      const bool past = place.remainder >= next_start;
      distance = past ? next : distance, start = past ? next_start : start, end = past ? next_end : end;
    });
    sources[slot] = distance + int64_t{place.quotient * (end - start) + place.remainder - start} * plan.word_bytes;
    destinations[slot] = place.quotient * plan.pitch + place.remainder;
  });
  with_word(plan.word_bytes, [&]<class Word>(Word) {
    std::array<Word, copy_slots> words;
    unrolled<copy_slots>(
        [&](uint32_t slot) { words[slot] = *reinterpret_cast<const Word*>(first.data() + sources[slot]); });
    unrolled<copy_slots>([&](uint32_t slot) {
      if (own + slot * join_threads < plan.count) reinterpret_cast<Word*>(out.data())[destinations[slot]] = words[slot];
    });
  });
}
