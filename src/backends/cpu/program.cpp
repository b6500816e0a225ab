#include "backends/cpu/program.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <new>
#include <thread>
#include <utility>

#include "runtime/parallel.hpp"

namespace treadle::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// About two instructions a cycle at 2.5 GHz.
constexpr float instruction_seconds = 0.2e-9F;

/// Taking a task costs up to 0.1 µs: a twentieth of this.
constexpr double task_seconds = 2e-6;

/// Scratch memory up to this size is on the stack, which even a small thread has room for.
constexpr size_t stack_scratch_bytes = size_t{32} << 10;

const abi::Header& header_of(const std::byte* block) { return *reinterpret_cast<const abi::Header*>(block); }

uint64_t groups_in(const abi::Header& header) {
  return uint64_t{header.group_count[0]} * header.group_count[1] * header.group_count[2];
}

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

/// This thread's working memory. It starts a huge page, so that it covers the sets of the second-level cache evenly.
std::byte* thread_scratch(size_t bytes) {
  constexpr size_t huge_page = size_t{2} << 20;
  static thread_local system::Pages pages;
  const size_t mapped = (bytes + 2 * huge_page - 1) / huge_page * huge_page;
  if (!pages || pages.get_deleter().bytes < mapped) pages = system::map_data(mapped);
  if (!pages) throw std::bad_alloc();
  return pages.get() + -reinterpret_cast<uintptr_t>(pages.get()) % huge_page;
}

}  // namespace

CpuProgram::CpuProgram(const KernelInfo& info, const bundle::Image& image)
    : Program(info, image),
      code_(system::map_code(image.code)),
      group_seconds_(image.group_cost != 0 ? image.group_cost * instruction_seconds
                                           : std::numeric_limits<float>::infinity()) {}

double CpuProgram::core_seconds(const abi::Header& header) const {
  uint64_t groups = groups_in(header);
  return groups == 0 ? 0 : static_cast<double>(groups) * group_seconds_.load(std::memory_order_relaxed);
}

void CpuProgram::run(const std::byte* block) const {
  uint64_t groups = groups_in(header_of(block));
  if (groups == 0) return;
  if (groups == 1) return run_here(block, 0, 1);
  if (pays_to_share(core_seconds(header_of(block)))) return run_on_all_cores(block, 0, groups);
  if (image.group_cost != 0) return run_here(block, 0, groups);

  // A kernel with loops may cost far more with these arguments than with the last, so look at the clock on the way.
  auto start = Clock::now();
  for (uint64_t done = 0;;) {
    uint64_t next = std::min(groups, 4 * done + 1);
    run_here(block, std::exchange(done, next), next);
    if (done == groups) return;
    double each = seconds_since(start) / static_cast<double>(done);
    group_seconds_.store(static_cast<float>(each), std::memory_order_relaxed);
    if (pays_to_share(each * static_cast<double>(groups - done))) return run_on_all_cores(block, done, groups);
  }
}

void CpuProgram::run_on_all_cores(const std::byte* block, uint64_t first, uint64_t last) const {
  // This thread's groups stand for all, since a sum that every core added to would be fought over.
  struct alignas(64) {
    double seconds = 0;
    uint64_t groups = 0;
  } own;
  auto body = [this, block, first, &own, leader = std::this_thread::get_id()](uint64_t from, uint64_t to) {
    if (std::this_thread::get_id() != leader) return run_here(block, first + from, first + to);
    auto start = Clock::now();
    run_here(block, first + from, first + to);
    own.seconds += seconds_since(start), own.groups += to - from;
  };
  double grain = task_seconds / std::max(group_seconds_.load(std::memory_order_relaxed), instruction_seconds);
  parallel_for(last - first, std::max<uint64_t>(1, static_cast<uint64_t>(grain)), std::ref(body));
  if (own.groups != 0)
    group_seconds_.store(static_cast<float>(own.seconds / static_cast<double>(own.groups)), std::memory_order_relaxed);
}

void CpuProgram::run_here(const std::byte* block, uint64_t first, uint64_t last) const {
  auto* entry = reinterpret_cast<abi::CpuEntry*>(code_.get());
  size_t bytes = size_t{image.scratch_bytes} + header_of(block).dynamic_shared_bytes;
  if (bytes <= stack_scratch_bytes) {
    alignas(Script::Line) std::byte scratch[stack_scratch_bytes];
    return entry(block, first, last, scratch);
  }
  entry(block, first, last, thread_scratch(bytes));
}

}  // namespace treadle::detail
