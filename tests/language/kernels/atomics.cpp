#include <algorithm>
#include <atomic>

#include <treadle/kernel.hpp>

using namespace treadle;

namespace {

/// Applies thread `i`'s share of seven operations, each to its own cell.
template <class T>
void contribute(T* cells, T i) {
  std::atomic_ref<T>{cells[0]} += i;
  std::atomic_ref(cells[1]).fetch_sub(3, std::memory_order_relaxed);
  std::atomic_ref(cells[2]).fetch_or(T{1} << i % (8 * sizeof(T) - 1), std::memory_order_release);
  std::atomic_ref(cells[3]).fetch_xor(i * i, std::memory_order_acq_rel);
  std::atomic_ref(cells[4]).fetch_and(~(T{1} << i % 5));
  // Whatever the order, each value is taken out once, or is left behind.
  std::atomic_ref(cells[6]).fetch_add(std::atomic_ref(cells[5]).exchange(i));
  const std::atomic_ref greatest(cells[7]);
  for (T seen = greatest.load(); seen < i && !greatest.compare_exchange_weak(seen, i);) {
  }
}

}  // namespace

/// The first eight cells are for the launch, and each group copies eight from workgroup memory after them.
template <class T>
TREADLE_KERNEL TREADLE_GROUP(100) void update(std::span<T> cells) {
  TREADLE_SHARED T own[8];
  const uint32_t local = local_id().x;
  T* copy = &cells[8 * (group_id().x + 1)];
  if (local < 8) own[local] = copy[local];
  barrier();
  contribute<T>(cells.data(), thread_id().x);
  contribute<T>(own, local);
  barrier();
  if (local < 8) copy[local] = own[local];
}
TREADLE_INSTANTIATE(update_i32, update<int32_t>);
TREADLE_INSTANTIATE(update_u64, update<uint64_t>);

template <class T>
TREADLE_KERNEL TREADLE_GROUP(64) void histogram(std::span<T> bins) {
  TREADLE_SHARED T own[5];
  const uint32_t local = local_id().x;
  if (local < 5) own[local] = 0;
  barrier();
  std::atomic_ref(own[thread_id().x % 5]).fetch_add(T{0.75});
  barrier();
  if (local < 5) std::atomic_ref<T>{bins[local]} -= own[local];
}
TREADLE_INSTANTIATE(histogram_f32, histogram<float>);
TREADLE_INSTANTIATE(histogram_f64, histogram<double>);

TREADLE_KERNEL void take_tickets(std::span<uint32_t> counter, std::span<uint32_t> owners) {
  const uint32_t i = thread_id().x;
  if (i % 3 != 0) owners[std::atomic_ref(counter[0])++] = i;
}

/// Each group publishes a sum, and the last to finish adds them up. Without `fenced`, the atomic alone orders memory.
TREADLE_KERNEL TREADLE_GROUP(32) void last_group_sums(std::span<uint32_t> partial, std::span<uint32_t> state,
                                                      bool fenced) {
  const uint32_t sum = group::sum(thread_id().x);
  if (local_id().x != 0) return;
  partial[group_id().x] = sum;
  const std::atomic_ref finished(state[0]);
  uint32_t ticket = 0;
  if (fenced) {
    group_fence();
    device_fence();
    ticket = finished.fetch_add(1, std::memory_order_relaxed);
    device_fence();
  } else {
    ticket = finished.fetch_add(1);
  }
  if (ticket + 1 < group_count().x) return;
  for (const uint32_t value : partial) state[1] += value;
}
