// A kernel's CPU code, and how its groups are shared among the cores.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "backends/cpu/debug_code.hpp"
#include "runtime/backend.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {

/// Any number of threads may run one program at once.
class CpuProgram final : public Program {
 public:
  CpuProgram(const KernelInfo& info, const bundle::Image& image);

  /// Runs the launch that `block` describes: on this thread alone, with no allocation, if it is small. If `quiet`,
  /// what it prints is dropped.
  void run(const std::byte* block, bool quiet = false) const;

  /// How long one core should take over that launch; infinite while the kernel's cost is unknown.
  double core_seconds(const abi::Header& header) const;

  /// Measures the cost by running one group from the middle of the launch, several times over. The kernel must not
  /// print, nor be a debug build.
  void sample(const std::byte* block) const;

 private:
  void run_printing(const std::byte* block, bool quiet) const;
  void run_groups(const std::byte* block) const;
  void run_here(const std::byte* block, uint64_t first, uint64_t last) const;
  void run_on_all_cores(const std::byte* block, uint64_t first, uint64_t last) const;

  /// One or the other.
  system::Pages code_;
  std::optional<DebugCode> debug_code_;
  /// From `Image::group_cost` at first, and then as measured.
  mutable std::atomic<float> group_seconds_;
};

}  // namespace treadle::detail
