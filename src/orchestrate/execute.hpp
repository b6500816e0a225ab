// Runs a job on a device that has been chosen.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "backends/cpu/program.hpp"
#include "orchestrate/job.hpp"
#include "runtime/stopwatch.hpp"

namespace treadle::detail {

/// What a run has done so far.
struct Progress {
  size_t uploaded = 0, downloaded = 0;
  /// The rate of a download that was long enough to time; zero if there was none.
  double seconds_per_byte = 0;
  /// Whether the kernel may have changed a buffer, so that the job cannot be run again.
  bool changed_buffers = false;
};

/// Device memory that stands for host ranges.
struct Mirror {
  Region device;
  /// For small ranges, which are packed together and go in one copy.
  std::shared_ptr<Allocation> staging;
};

/// A batch's submission, which the next batch replays if it differs only in its data.
struct KeptBatch {
  std::shared_ptr<Queue> queue;
  std::vector<Mirror> mirrors;
  /// What was done to each mirror.
  std::vector<uint8_t> steps;
  std::optional<Job> job;
  std::shared_ptr<Recording> recording;
};

/// The CPU, which stays open.
const Device& host_device();

/// Whether it can run a kernel.
inline bool has_host_form(const Decoded& kernel) { return can_run(kernel, host_device().info()); }

/// A kernel's code for it. Throws `Unsupported` if there is none.
const CpuProgram& host_program(const Decoded& kernel, size_t shared_bytes);

/// Why a block runs: for its results, to compare them with a device's, or as `CpuProgram::sample` does.
enum class Purpose : uint8_t { results, comparison, sample };

/// Runs a block of host ranges on this thread, outside any queue, so that threads run side by side.
void run_block(const CpuProgram& program, std::byte* block, Purpose purpose = Purpose::results);

/// Runs `job` and waits. What lives elsewhere than on `queue`'s device is moved there, and back if it is written. If a
/// GPU throws, host memory that the kernel reads is as it was.
void execute(Queue& queue, Job& job, Progress& progress, KeptBatch* kept = nullptr);

/// The part of that for a GPU and a job whose buffers are all on it.
void execute_mirrored(Queue& queue, const Job& job, Progress& progress, KeptBatch* kept);

}  // namespace treadle::detail
