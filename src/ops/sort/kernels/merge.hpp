// Sorts rows that fit in workgroup memory, in one pass over them; and moves values that are not 32 bits wide.
#pragma once

#include "ops/sort/kernels/keys.hpp"

namespace treadle::ops::sort {

/// Each thread sorts a few keys, and runs are then merged in pairs, each thread making an equal share of the result.
/// A row takes `plan.tile` slots, a power of two, and those past its end hold the last code.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads) void merge(const Plan& plan, Source from, Target to) {
  constexpr uint32_t slots = merge_tile(sizeof(Word)), items = slots / threads, banks = 128 / sizeof(Word);
  TREADLE_SHARED Word shared_codes[slots + slots / banks + 1];
  TREADLE_SHARED vec<uint16_t, items> shared_positions[threads];
  // A gap after each row of banks keeps apart threads that are a few slots from each other.
  const auto code_at = [&](uint32_t slot) -> Word& { return shared_codes[slot + slot / banks]; };
  const auto position_at = [&](uint32_t slot) { return reinterpret_cast<const uint16_t*>(shared_positions)[slot]; };
  const uint32_t thread = local_id().x, own = thread * items, bits = std::countr_zero(plan.tile), mask = plan.tile - 1;
  const uint32_t first_row = group_id().x * (slots >> bits);

  const Positions at{std::min(first_row + (own >> bits), plan.rows - 1) * plan.length, plan.length, own & mask, 1};
  auto positions = make_vec<uint32_t, items>([&](uint32_t i) { return at[i]; });
  auto codes = from.load<Word, items>(plan, at);
  unrolled<items>([&](uint32_t i) { codes[i] = plan.order.code(codes[i]) | -Word{!at.holds(i)}; });
  // Exchanging only neighbours keeps equal keys in order.
  unrolled<items * items>([&](uint32_t step) {
    const uint32_t i = step % items;
    if (i % 2 != step / items % 2 || i + 1 == items) return;
    const bool swaps = codes[i + 1] < codes[i];
    const auto order = [&](auto& low, auto& high) {
      const auto first = swaps ? high : low;
      high = swaps ? low : high, low = first;
    };
    order(codes[i], codes[i + 1]);
    order(positions[i], positions[i + 1]);
  });

  for (uint32_t run = items; run < plan.tile; run *= 2) {
    unrolled<items>([&](uint32_t i) { code_at(own + i) = codes[i]; });
    shared_positions[thread] = vec_cast<uint16_t>(positions);
    barrier();
    // Of the keys before this thread's share, how many come from the first run.
    const uint32_t start = own & -(2 * run), middle = start + run, before = own - start;
    uint32_t low = before - std::min(before, run), high = std::min(before, run);
    while (low < high) {
      const uint32_t guess = (low + high) / 2;
      const bool more = code_at(start + guess) <= code_at(middle + before - 1 - guess);
      low = more ? guess + 1 : low, high = more ? high : guess;
    }
    uint32_t left = start + low, right = middle + before - low;
    Word left_code = code_at(left), right_code = code_at(right);
    unrolled<items>([&](uint32_t i) {
      const bool takes_left = (right == middle + run) | ((left < middle) & (left_code <= right_code));
      const uint32_t taken = takes_left ? left : right;
      codes[i] = takes_left ? left_code : right_code;
      positions[i] = position_at(taken);
      const Word next = code_at(taken + 1);
      left += takes_left, right += !takes_left;
      left_code = takes_left ? next : left_code, right_code = takes_left ? right_code : next;
    });
    barrier();
  }

  shared_positions[thread] = vec_cast<uint16_t>(positions);
  barrier();
  with_stored_type<Word>(plan.order, [&]<class T>(T) {
    for (uint32_t first = 0; first < slots; first += threads) {
      const uint32_t slot = first + thread, row = first_row + (slot >> bits), origin = row * plan.length;
      if (row >= plan.rows || (slot & mask) >= plan.keep) continue;
      const uint32_t position = position_at(slot);
      to.store(plan, row * plan.keep + (slot & mask), from.keys_as<T>()[origin + position],
               from.cargo(plan, origin, position));
    }
  });
}

/// Reorders each row of `from.keys` by the positions in `from.values`.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED void reorder(const Plan& plan, Source from, Target to) {
  const uint32_t index = thread_id().x, source = index / plan.length * plan.length + from.values[index];
  with_stored_type<Word>(plan.order, [&]<class T>(T) { to.store(plan, index, from.keys_as<T>()[source], 0); });
}

}  // namespace treadle::ops::sort
