// What tiles share when each waits for the sums of those before it, as in Merrill and Garland's decoupled look-back.
// That needs a promise that a group which has started goes on running, and only CUDA gives it.
#pragma once

#include <atomic>

#include <treadle/kernel.hpp>

namespace treadle::ops::chain {

/// The low two bits of a tile's status, which starts as zero, say what the rest holds: the sum of the tile, or of all
/// up to its end. One word holds both, so no fence is needed.
inline constexpr uint32_t own_sum = 1, whole_sum = 2, flags = own_sum | whole_sum;

/// Numbers the groups in the order that they start, so that none waits for one that has not. Holds a barrier.
template <class Word>
uint32_t take_ticket(Word& counter) {
  TREADLE_SHARED uint32_t ticket;
  if (local_id().x == 0) ticket = std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed);
  barrier();
  return ticket;
}

template <class Word>
void publish(Word& status, std::type_identity_t<Word> sum, uint32_t flag) {
  std::atomic_ref(status).store((sum & ~Word{flags}) | flag, std::memory_order_relaxed);
}

template <class Word>
Word peek(Word& status) {
  return std::atomic_ref(status).load(std::memory_order_relaxed);
}

}  // namespace treadle::ops::chain
