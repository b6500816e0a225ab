#include "runtime/parallel.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <experimental/scope>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/stream_copy.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace {

using std::experimental::scope_exit;

/// A core moves about 10 GB/s, so this much takes 50 µs: several times the cost of waking another.
constexpr size_t grain_bytes = size_t{512} << 10;

/// A piece is a quarter of what is left of its share, so that few are needed and the last are small. Since costs may be
/// uneven, it is at most the larger of 16 grains and 3% of the share.
uint64_t piece_size(uint64_t left, uint64_t share, uint64_t grain) {
  return std::clamp(left / 4, grain, std::max(16 * grain, share / 32));
}

/// A helper waits this long for more work, which is several times what waking it again would take.
constexpr std::chrono::microseconds patience{200};

/// Waking the other cores costs 5 to 10 µs, and handing work to those that wait 1 to 2. It must take twice as long.
constexpr double waking_seconds = 20e-6, sharing_seconds = 5e-6;

/// Passes the time in a loop that waits. The thread that it waits for may be in line for the same core.
void idle(uint32_t tries) { tries % 64 == 63 ? std::this_thread::yield() : system::relax(); }

/// What belongs to one thread, in cache lines of its own.
struct Seat {
  /// How much of its share has been started.
  alignas(64) std::atomic<uint64_t> taken = 0;
  alignas(64) std::atomic<bool> busy = false;
  /// Whether its helper has been called, and has not left.
  std::atomic<bool> filled = false;
};

/// One `parallel_for`.
struct Loop {
  uint64_t count, grain, sharers;
  const std::function<void(uint64_t, uint64_t)>* body;
};

/// A thread and its helpers. Those are tasks of TBB's that stay from one loop to the next, and no loop waits for one
/// that has yet to come.
class Team {
 public:
  /// The calling thread's, if it is in `with_team` and between loops.
  static inline thread_local Team* current = nullptr;

  /// The time of the work that it could have shared so far.
  double shareable_seconds = 0;

  void lead(const std::function<void()>& body) {
    helpers_.run_and_wait([&] {
      const scope_exit leave([this] { current = nullptr, turn_.store(dismissed); });
      current = this;
      body();
    });
  }

  void run(uint64_t count, uint64_t grain, const std::function<void(uint64_t, uint64_t)>& body) {
    if (seats_.empty()) seats_ = std::vector<Seat>(tbb::this_task_arena::max_concurrency());
    loop_ = {count, grain, std::min<uint64_t>(seats_.size(), count / grain), &body};
    for (uint64_t share = 0; share < loop_.sharers; ++share) seats_[share].taken.store(0, std::memory_order_relaxed);
    // A team has one loop at a time, so a loop inside the body gets a team of its own.
    current = nullptr;
    const scope_exit close([this] {
      current = this;
      ++turn_;
      for (const Seat& seat : seats_)
        for (uint32_t tries = 0; seat.busy; ++tries) idle(tries);
    });
    ++turn_;
    for (Seat& seat : std::span(seats_).subspan(1, loop_.sharers - 1))
      if (!seat.filled.load(std::memory_order_relaxed)) {
        seat.filled = true;
        helpers_.run([this, &seat] { help(seat); });
      }
    work();
  }

 private:
  static constexpr uint64_t dismissed = UINT64_MAX;

  void help(Seat& seat) {
    using Clock = std::chrono::steady_clock;
    uint64_t done = 0;
    uint32_t tries = 0;
    for (auto deadline = Clock::now() + patience;; idle(tries++)) {
      const uint64_t turn = turn_;
      if (turn == dismissed) break;
      if (turn % 2 == 1 && turn != done) {
        // The leader ends a turn and then looks at the seats, so one of the two sees the other's write.
        seat.busy = true;
        const scope_exit rest([&] { seat.busy.store(false, std::memory_order_release); });
        if (turn_ == turn) work();
        done = turn, tries = 0, deadline = Clock::now() + patience;
      } else if (Clock::now() > deadline) {
        break;
      }
    }
    seat.filled = false;
  }

  /// Each thread starts on a share of its own, the same one each time, so that it streams through memory and finds in
  /// its cache what it left there. Then it helps with the others' shares.
  void work() {
    const auto [count, grain, sharers, body] = loop_;
    const auto start_of = [&](uint64_t share) { return count / sharers * share + std::min(share, count % sharers); };
    const auto own = static_cast<uint64_t>(tbb::this_task_arena::current_thread_index());
    for (uint64_t turn = 0; turn < sharers; ++turn) {
      const uint64_t share = (own + turn) % sharers, start = start_of(share), length = start_of(share + 1) - start;
      std::atomic<uint64_t>& taken = seats_[share].taken;
      for (uint64_t at = taken.load(std::memory_order_relaxed); at < length;) {
        const uint64_t end = std::min(at + piece_size(length - at, length, grain), length);
        if (taken.compare_exchange_weak(at, end, std::memory_order_relaxed))
          (*body)(start + std::exchange(at, end), start + end);
      }
    }
  }

  /// Cancelling a task of the user's must not cancel what it submits.
  tbb::task_group_context context_{tbb::task_group_context::isolated};
  tbb::task_group helpers_{context_};
  std::vector<Seat> seats_;
  /// Odd while `loop_` is open.
  alignas(64) std::atomic<uint64_t> turn_ = 0;
  Loop loop_{};
};

/// A fork leaves TBB's threads behind, perhaps holding its locks.
bool has_threads() {
  static const uint32_t started_at = system::fork_depth();
  return system::fork_depth() == started_at;
}

}  // namespace

void with_team(const std::function<void()>& body) {
  if (Team::current || !has_threads()) return body();
  // The caller may hold a device's lock, so while it waits it must not take up a task of the user's that wants it too.
  tbb::this_task_arena::isolate([&] { Team().lead(body); });
}

bool pays_to_share(double seconds) {
  if (seconds <= sharing_seconds) return false;
  return (Team::current ? Team::current->shareable_seconds += seconds : seconds) > waking_seconds;
}

void parallel_for(uint64_t count, uint64_t grain, const std::function<void(uint64_t, uint64_t)>& body) {
  if (count < 2 * grain || !has_threads()) return body(0, count);
  const auto run = [&] { Team::current->run(count, grain, body); };
  with_team(std::ref(run));
}

void parallel_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  auto copy = [&](uint64_t first, uint64_t last) { std::memcpy(destination + first, source + first, last - first); };
  parallel_for(bytes, grain_bytes, std::ref(copy));
}

void staging_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  if (bytes < 4 * grain_bytes) return parallel_copy(destination, source, bytes);
  constexpr size_t unit = size_t{64} << 10;
  auto copy = [&](uint64_t first, uint64_t last) {
    system::stream_copy(destination + first * unit, source + first * unit, std::min(last * unit, bytes) - first * unit);
  };
  parallel_for((bytes + unit - 1) / unit, 2, std::ref(copy));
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
