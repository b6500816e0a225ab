#include <atomic>

#include <treadle/kernel.hpp>

using treadle::barrier;
using treadle::local_id;
using treadle::thread_id;

// Two rounds of reversal, less the barrier that `missing` numbers.
TREADLE_KERNEL TREADLE_GROUP(64) void reverse_twice(std::span<int> values, int missing) {
  TREADLE_SHARED int tile[64];
  int value = values[thread_id().x];
  for (int round = 0; round < 2; ++round) {
#line 100
    tile[local_id().x] = value;
    if (missing != 1) barrier();
    value = tile[63 - local_id().x] + 1;
    if (missing != 2) barrier();
  }
  values[thread_id().x] = value;
}

TREADLE_KERNEL TREADLE_GROUP(64) void shift(std::span<const int> in, std::span<int> out) {
#line 200
  const int value = in[thread_id().x / 64 * 64 + 64];
  barrier();
  out[thread_id().x] = value;
}

// No race: collectives, atomics, a flag that all raise, neighbouring bytes, and the last group gathering the others'.
TREADLE_KERNEL TREADLE_GROUP(64) void orderly(std::span<int> sums, std::span<int> state, std::span<uint8_t> bytes) {
  const int sum = treadle::group::sum(1) + treadle::group::max(1);
  state[0] = 1;
  bytes[thread_id().x] = static_cast<uint8_t>(thread_id().x);
  if (local_id().x == 5) sums[treadle::group_id().x] = sum;
  barrier();
  if (local_id().x == 0 && std::atomic_ref(state[1]).fetch_add(1) + 1 == static_cast<int>(sums.size()))
    for (int each : sums) state[2] += each;
}
