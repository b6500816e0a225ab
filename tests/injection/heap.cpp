#include "injection/heap.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <stdexcept>

namespace treadle::test {
namespace {

// Every thread's `delete` looks here, so it takes no lock and reads one row.
constexpr size_t rows = 1021;
std::atomic<const void*> watched[rows][8];
std::atomic<size_t> watched_count = 0;

bool replace(const void* start, const void* from, const void* to) {
  return std::ranges::any_of(watched[reinterpret_cast<uintptr_t>(start) % rows], [&](auto& place) {
    const void* expected = from;
    return place.load(std::memory_order_relaxed) == from && place.compare_exchange_strong(expected, to);
  });
}

void* take(size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) noexcept {
  void* start = nullptr;
  if (heap_fails && heap_fails()) return nullptr;
  return posix_memalign(&start, std::max(static_cast<size_t>(alignment), sizeof start), bytes) == 0 ? start : nullptr;
}

void* or_throw(void* start) { return start ? start : throw std::bad_alloc(); }

void give_back(void* start) noexcept {
  if (start && replace(start, start, nullptr)) --watched_count;
  std::free(start);
}

}  // namespace

void watch_object(const void* start) {
  if (!replace(start, nullptr, start)) throw std::length_error("too many objects are watched");
  ++watched_count;
}

size_t live_objects() { return watched_count; }

}  // namespace treadle::test

using std::align_val_t, std::nothrow_t;
using treadle::test::give_back, treadle::test::or_throw, treadle::test::take;

// The forms for arrays call these.
void* operator new(size_t bytes) { return or_throw(take(bytes)); }
void* operator new(size_t bytes, align_val_t alignment) { return or_throw(take(bytes, alignment)); }
void* operator new(size_t bytes, const nothrow_t&) noexcept { return take(bytes); }
void* operator new(size_t bytes, align_val_t alignment, const nothrow_t&) noexcept { return take(bytes, alignment); }
void operator delete(void* start) noexcept { give_back(start); }
void operator delete(void* start, size_t) noexcept { give_back(start); }
void operator delete(void* start, align_val_t) noexcept { give_back(start); }
void operator delete(void* start, size_t, align_val_t) noexcept { give_back(start); }
