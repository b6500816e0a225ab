#include "runtime/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstring>

#include "runtime/system.hpp"

namespace treadle::detail {
namespace {

/// A core moves about 10 GB/s, so this much takes 50 µs: several times the cost of waking another.
constexpr size_t grain_bytes = size_t{512} << 10;

}  // namespace

void parallel_for(uint64_t count, uint64_t grain, const std::function<void(uint64_t, uint64_t)>& body) {
  if (count <= grain) return body(0, count);
  // A fork leaves TBB's threads behind, perhaps holding its locks.
  static const uint32_t started_at = system::fork_depth();
  if (system::fork_depth() != started_at) return body(0, count);
  // The caller may hold a device's lock, so while it waits it must not take up a task of the user's that wants it too.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(tbb::blocked_range<uint64_t>(0, count, grain),
                      [&](const auto& range) { body(range.begin(), range.end()); });
  });
}

void parallel_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  auto copy = [&](uint64_t first, uint64_t last) { std::memcpy(destination + first, source + first, last - first); };
  parallel_for(bytes, grain_bytes, std::ref(copy));
}

void parallel_fill(std::byte* destination, uint32_t word, size_t bytes) {
  auto* words = reinterpret_cast<uint32_t*>(destination);
  auto fill = [&](uint64_t first, uint64_t last) {
    if (word == 0)
      std::memset(words + first, 0, (last - first) * sizeof word);
    else
      std::fill(words + first, words + last, word);
  };
  parallel_for(bytes / sizeof word, grain_bytes / sizeof word, std::ref(fill));
}

}  // namespace treadle::detail
