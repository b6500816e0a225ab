#include "backends/cpu/program.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>
#include <new>
#include <thread>
#include <utility>

#include "runtime/blocks.hpp"
#include "runtime/parallel.hpp"
#include "runtime/printing.hpp"
#include "runtime/stopwatch.hpp"
#include "runtime/trace.hpp"

namespace treadle::detail {
namespace {

/// About two instructions a cycle at 2.5 GHz.
constexpr float instruction_seconds = 0.2e-9F;

/// Taking a task costs up to 0.1 µs: a twentieth of this.
constexpr double task_seconds = 2e-6;

/// Scratch memory up to this size is on the stack, which even a small thread has room for.
constexpr size_t stack_scratch_bytes = size_t{32} << 10;

const abi::Header& header_of(const std::byte* block) { return *reinterpret_cast<const abi::Header*>(block); }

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
      code_(image.debug ? nullptr : system::map_code(image.code)),
      group_seconds_(image.group_cost != 0 ? image.group_cost * instruction_seconds
                                           : std::numeric_limits<float>::infinity()) {
  if (image.debug) debug_code_.emplace(*this);
}

double CpuProgram::core_seconds(const abi::Header& header) const {
  uint64_t groups = groups_in(header);
  return groups == 0 ? 0 : static_cast<double>(groups) * group_seconds_.load(std::memory_order_relaxed);
}

void CpuProgram::run(const std::byte* block, bool quiet) const {
  trace::Span span([&] { return trace::label_of(*this, block); });
  image.prints.empty() ? run_groups(block) : run_printing(block, quiet);
}

// The launch gets a log of its own in place of the caller's claim, so that no caller need know that it prints.
void CpuProgram::run_printing(const std::byte* block, bool quiet) const {
  alignas(abi::block_alignment) std::byte own[abi::max_block_bytes];
  std::memcpy(own, block, info.block_bytes);
  auto log = std::make_unique_for_overwrite<abi::Log>();
  auto* claim = reinterpret_cast<uint32_t*>(
      std::exchange(reinterpret_cast<abi::Header*>(own)->fault_claim, reinterpret_cast<uintptr_t>(log.get())));
  log->claim.site = claim ? *claim : 0;
  log->used = 0;
  run_groups(own);
  if (claim) *claim = log->claim.site;
  if (!quiet) print_log(*log, [&](uint32_t) -> const Program& { return *this; });
}

void CpuProgram::run_groups(const std::byte* block) const {
  if (debug_code_) return debug_code_->run(block);
  uint64_t groups = groups_in(header_of(block));
  if (groups == 0) return;
  if (groups == 1 && image.group_cost != 0) return run_here(block, 0, 1);
  if (groups > 1 && pays_to_share(core_seconds(header_of(block)))) return run_on_all_cores(block, 0, groups);
  if (image.group_cost != 0) return run_here(block, 0, groups);

  // A kernel with loops may cost far more with these arguments than with the last, so look at the clock on the way.
  const Stopwatch watch;
  for (uint64_t done = 0;;) {
    uint64_t next = std::min(groups, 4 * done + 1);
    run_here(block, std::exchange(done, next), next);
    // A launch of one group is measured too: the orchestrator would otherwise never know it to be short.
    if (done == groups && groups > 1) return;
    double each = watch.seconds() / static_cast<double>(done);
    group_seconds_.store(static_cast<float>(each), std::memory_order_relaxed);
    if (done == groups) return;
    if (pays_to_share(each * static_cast<double>(groups - done))) return run_on_all_cores(block, done, groups);
  }
}

void CpuProgram::sample(const std::byte* block) const {
  const uint64_t middle = groups_in(header_of(block)) / 2;
  double least = std::numeric_limits<double>::infinity();
  // The first run touches pages, and any may be interrupted.
  for (int run = 0; run < 3; ++run) {
    const Stopwatch watch;
    run_here(block, middle, middle + 1);
    least = std::min(least, watch.seconds());
  }
  group_seconds_.store(static_cast<float>(least), std::memory_order_relaxed);
}

void CpuProgram::run_on_all_cores(const std::byte* block, uint64_t first, uint64_t last) const {
  // This thread's groups stand for all, since a sum that every core added to would be fought over.
  struct alignas(64) {
    double seconds = 0;
    uint64_t groups = 0;
  } own;
  auto body = [this, block, first, &own, leader = std::this_thread::get_id()](uint64_t from, uint64_t to) {
    if (std::this_thread::get_id() != leader) return run_here(block, first + from, first + to);
    const Stopwatch watch;
    run_here(block, first + from, first + to);
    own.seconds += watch.seconds(), own.groups += to - from;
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
