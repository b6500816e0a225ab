// How a failed bounds check, a failed assertion or a race finds its way to the user.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include <treadle/debug.hpp>
#include <treadle/error.hpp>

#include "runtime/backend.hpp"
#include "runtime/ordering.hpp"
#include "runtime/pool.hpp"

namespace treadle::detail {

/// Throws the error for a fault that `program` wrote.
[[noreturn]] void throw_fault(const Program& program, const abi::Fault& fault);

/// Where one recording's kernels report.
struct FaultSlot {
  /// Empties a record that has held its fault.
  void forget(const Allocation& full) { *reinterpret_cast<abi::Fault*>(full.range.host()) = {}, claimed = true; }

  /// `abi::Header::fault_claim`, on the device, and `abi::Header::fault`, on the host.
  std::shared_ptr<Allocation> claim, record;
  /// Where the host gets a copy of the `abi::Log`, if `claim` is one.
  std::shared_ptr<Allocation> log{};
  /// Whether the claim must be zeroed before a kernel uses it.
  bool claimed = true;
};

/// A fault, and whether the user has heard of it. If nothing ever throws it, it goes to the log.
struct FaultReport {
  FaultReport(const Program& program, const abi::Fault& fault);
  FaultReport(const FaultReport&) = delete;
  ~FaultReport();
  [[noreturn]] void raise() const;
  const std::variant<OutOfBounds, AssertionFailed, DataRace> error;
  std::atomic<bool> reported = false;
};

/// The memory that holds results of faults which the user has not heard of.
class Taint {
 public:
  /// Notes that what `uses` write cannot be trusted.
  void spread(const std::shared_ptr<FaultReport>& report, std::span<const Use> uses);
  /// An unreported fault whose results `uses` read, or null.
  std::shared_ptr<FaultReport> read_by(std::span<const Use> uses);
  /// The oldest unreported fault, or null.
  std::shared_ptr<FaultReport> oldest();

 private:
  struct Stain {
    Access access;
    /// Once this has expired the addresses belong to another buffer.
    std::weak_ptr<Allocation> allocation;
  };
  struct Source {
    std::shared_ptr<FaultReport> report;
    std::vector<Stain> stains;
  };

  void forget_reported();

  std::vector<Source> sources_;
};

}  // namespace treadle::detail
