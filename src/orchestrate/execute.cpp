#include "orchestrate/execute.hpp"

#include <algorithm>
#include <map>

#include "orchestrate/cross_check.hpp"
#include "runtime/parallel.hpp"

namespace treadle::detail {
namespace {

/// Finding that a batch's calls are independent takes about 0.1 µs a call, and waking the other cores 10 µs.
bool is_worth_spreading(const CpuProgram& program, const Job& job) {
  return job.calls() > 1 && (program.core_seconds(job.header(0)) - 0.3e-6) * static_cast<double>(job.calls()) > 50e-6;
}

void execute_on_host(Queue& queue, Job& job, Progress& progress) {
  if (job.home() || is_cross_checking()) {
    auto recording = queue.record();
    job.record(queue, *recording);
    progress.changed_buffers = true;
    return submit_checked(queue, recording).wait();
  }
  const auto& program = static_cast<const CpuProgram&>(queue.programs.get(job.kernel(), job.shared_bytes()));
  const auto run_calls = [&](uint64_t first, uint64_t last) {
    for (uint64_t call = first; call < last; ++call) run_block(program, job.block(call));
  };
  progress.changed_buffers = true;
  if (is_worth_spreading(program, job) && job.is_unaliased())
    parallel_for(job.calls(), 1, std::ref(run_calls));
  else
    run_calls(0, job.calls());
}

void execute_here(Queue& queue, Job& job, Progress& progress, KeptBatch* kept) {
  queue.traits.is_host ? execute_on_host(queue, job, progress) : execute_mirrored(queue, job, progress, kept);
}

/// Buffers on other devices go by way of the host. Slices of one buffer share a copy, so that they still alias.
void execute_fetched(Queue& queue, const Job& original, Progress& progress) {
  struct Fetched {
    uint64_t begin = UINT64_MAX, end = 0;
    Region host;
  };
  std::map<std::shared_ptr<Storage>, Fetched> copies;
  for (const auto& [region, span, writes] : original.bindings()) {
    if (!region.storage || region.storage->queue.get() == &queue || region.bytes == 0) continue;
    Fetched& copy = copies[region.storage];
    copy = {std::min(copy.begin, region.address), std::max(copy.end, region.address + region.bytes)};
  }
  const auto on_host = [](const Fetched& copy, uint64_t address, size_t bytes) {
    return Region{nullptr, copy.host.address + copy.begin % memory_alignment + (address - copy.begin), bytes};
  };
  for (auto& [storage, copy] : copies) {
    const size_t bytes = copy.end - copy.begin;
    copy.host = host_device().queue()->allocate_region(bytes + memory_alignment);
    Buffer<std::byte>({storage, copy.begin, bytes}).read(host_bytes(on_host(copy, copy.begin, bytes))).wait();
    progress.downloaded += bytes;
  }

  Job job = original;
  for (size_t index = 0; index < job.bindings().size(); ++index)
    if (const Region& region = original.bindings()[index].region; copies.contains(region.storage))
      job.rebind(index, on_host(copies[region.storage], region.address, region.bytes));
  execute_here(queue, job, progress, nullptr);
  progress.changed_buffers = true;
  for (const auto& [region, span, writes] : original.bindings()) {
    if (!writes || !copies.contains(region.storage)) continue;
    Buffer<std::byte>(region).write(host_bytes(on_host(copies[region.storage], region.address, region.bytes)));
    progress.uploaded += region.bytes;
  }
}

}  // namespace

const Device& host_device() {
  static const auto* const cpu = new Device(Device::open("cpu"));
  return *cpu;
}

const CpuProgram& host_program(const Decoded& kernel, size_t shared_bytes) {
  return static_cast<const CpuProgram&>(host_device().queue()->programs.get(kernel, shared_bytes));
}

void run_block(const CpuProgram& program, std::byte* block, Purpose purpose) {
  uint32_t claim = 0;
  abi::Fault fault{};
  auto& header = *reinterpret_cast<abi::Header*>(block);
  header.fault_claim = reinterpret_cast<uintptr_t>(&claim);
  header.fault = reinterpret_cast<uintptr_t>(&fault);
  purpose == Purpose::sample ? program.sample(block) : program.run(block, purpose == Purpose::comparison);
  if (fault.site != 0) throw_fault(program, fault);
}

void execute(Queue& queue, Job& job, Progress& progress, KeptBatch* kept) {
  const auto is_elsewhere = [&](const Binding& binding) {
    return binding.region.storage && binding.region.bytes != 0 && binding.region.storage->queue.get() != &queue;
  };
  queue.programs.get(job.kernel(), job.shared_bytes());  // refuse before moving any data
  if (std::ranges::any_of(job.bindings(), is_elsewhere)) return execute_fetched(queue, job, progress);
  execute_here(queue, job, progress, kept);
}

}  // namespace treadle::detail
