#include "backends/cpu/debug_code.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "backends/cpu/races.hpp"
#include "runtime/fiber.hpp"

/// A debugger's breakpoint here stops at a failed assertion, a bad index or a race, with the kernel on the stack.
extern "C" [[gnu::noinline]] void treadle_fault() { asm volatile(""); }

namespace treadle::detail {
namespace {

/// Beyond its variables, a thread's stack holds the compiler's temporaries, the race check, and a debugger's calls.
constexpr size_t spare_stack_bytes = size_t{512} << 10;

/// One launch of a debug image.
class Turns {
 public:
  Turns(const Program& program, abi::DebugEntry* entry, const std::byte* block)
      : entry_(entry),
        block_(block),
        header_(*reinterpret_cast<const abi::Header*>(block)),
        memory_((program.image.scratch_bytes + header_.dynamic_shared_bytes) / sizeof(Script::Line) + 1),
        races_(program, block, shared()) {
    const auto [x, y, z] = program.info.group_size;
    for (uint32_t i = 0; i < x * y * z; ++i) {
      Thread& thread =
          threads_.emplace_back(abi::DebugThread{{i % x, i / x % y, i / x / y}, {}, shared().data(), notify}, this);
      // Any other kernel has no barrier, and a backtrace from it can reach `main`.
      if (program.info.whole_groups) thread.fiber.emplace(program.image.stack_bytes + spare_stack_bytes);
    }
  }

  void run() {
    for (uint32_t z = 0; z < header_.group_count[2]; ++z)
      for (uint32_t y = 0; y < header_.group_count[1]; ++y)
        for (uint32_t x = 0; x < header_.group_count[0]; ++x) run_group({x, y, z});
  }

 private:
  struct Thread : abi::DebugThread {
    Turns* turns;
    uint32_t number = 0;
    std::optional<system::Fiber> fiber{};
  };

  std::span<std::byte> shared() { return std::as_writable_bytes(std::span(memory_)); }

  void run_group(const std::array<uint32_t, 3>& group) {
    // What nothing has written then shows as NaN, or as -1.
    std::ranges::fill(shared(), std::byte{0xff});
    races_.start_group();
    for (Thread& thread : threads_) {
      thread.group_id = group;
      thread.number = next_thread_++;
      if (thread.fiber)
        thread.fiber->start([this, &thread] { entry_(block_, &thread); });
      else
        entry_(block_, &thread);
    }
    const auto is_waiting = [](const Thread& thread) { return thread.fiber && !thread.fiber->done(); };
    for (; std::ranges::any_of(threads_, is_waiting); races_.pass_barrier())
      for (Thread& thread : threads_)
        if (is_waiting(thread)) thread.fiber->resume();
  }

  static void notify(abi::DebugThread* from, abi::DebugThread::Event event, uint32_t site, std::byte* memory,
                     int64_t offset) noexcept {
    Thread& thread = *static_cast<Thread*>(from);
    RaceCheck& races = thread.turns->races_;
    switch (event) {
      using enum abi::DebugThread::Event;
      case access:
        if (auto race = races.access(thread.number, site, memory + offset, offset)) thread.turns->report(*race);
        break;
      case barrier: thread.fiber->pause(); break;
      case fence: races.pass_fence(thread.number); break;
      case fault: treadle_fault(); break;
    }
  }

  /// As a kernel reports its own faults.
  void report(abi::Fault race) const {
    treadle_fault();
    race.launch = header_.launch;
    if (auto& claim = *reinterpret_cast<uint32_t*>(header_.fault_claim); claim == 0) {
      claim = 1;
      *reinterpret_cast<abi::Fault*>(header_.fault) = race;
    }
  }

  abi::DebugEntry* entry_;
  const std::byte* block_;
  const abi::Header& header_;
  std::vector<Script::Line> memory_;
  RaceCheck races_;
  std::deque<Thread> threads_;
  uint32_t next_thread_ = 0;
};

}  // namespace

void DebugCode::run(const std::byte* block) const {
  Turns(program_, reinterpret_cast<abi::DebugEntry*>(library_.symbol(abi::debug_entry)), block).run();
}

}  // namespace treadle::detail
