#include <treadle/run.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>

#include <treadle/error.hpp>

#include "backends/cpu/program.hpp"
#include "orchestrate/placement.hpp"
#include "runtime/queue.hpp"
#include "runtime/system.hpp"

namespace treadle {
namespace {

using detail::Binding;

bool on_host(const Binding& binding) { return !binding.region.storage && binding.region.bytes != 0; }

std::span<std::byte> host_bytes(uint64_t begin, uint64_t end) {
  return {reinterpret_cast<std::byte*>(begin), static_cast<size_t>(end - begin)};
}

/// Host memory alone needs no queue: nothing else orders it, so threads run side by side.
void run_directly(const detail::CpuProgram& program, Arguments& arguments, abi::Header header) {
  uint32_t claim = 0;
  abi::Fault fault{};
  header.fault_claim = reinterpret_cast<uintptr_t>(&claim);
  header.fault = reinterpret_cast<uintptr_t>(&fault);
  std::byte* block = arguments.block().data();
  std::memcpy(block, &header, sizeof header);
  for (const auto& [offset, param] : arguments.params()) {
    std::lock_guard lock(detail::Cell::mutex);
    std::ranges::copy(param.cell()->bytes, block + offset);
  }
  program.run(block);
  if (fault.site != 0) detail::throw_fault(program, fault);
}

const detail::CpuProgram& cpu_program(const Device& cpu, const Arguments& arguments, const Grid& threads) {
  return static_cast<const detail::CpuProgram&>(cpu.queue()->programs.get(arguments.decoded(), threads.shared_bytes));
}

void run_on_cpu(const Device& cpu, Arguments& arguments, const Grid& threads) {
  detail::Queue& queue = *cpu.queue();
  abi::Header header = detail::header_for_threads(arguments.info(), threads);
  if (std::ranges::none_of(arguments.bindings(), [](const Binding& binding) { return !!binding.region.storage; }))
    return run_directly(cpu_program(cpu, arguments, threads), arguments, header);
  auto recording = queue.record();
  recording->launch(queue, arguments, header, threads.shared_bytes);
  Future<> done = queue.submit(recording);
  queue.recycle(std::move(recording));
  done.wait();
}

/// Ranges that overlap on the host share one buffer, so that they alias on the device too. What a kernel only writes is
/// uploaded as well, since it may not write all of it.
void run_on_gpu(const Device& device, Arguments& arguments, const Grid& threads) {
  device.queue()->programs.get(arguments.decoded(), threads.shared_bytes);  // refuse before moving any data
  std::vector<Binding> host;
  std::ranges::copy_if(arguments.bindings(), std::back_inserter(host), on_host);
  std::ranges::sort(host, {}, [](const Binding& binding) { return binding.region.address; });

  std::vector<std::pair<Buffer<std::byte>, std::span<std::byte>>> results;
  for (auto first = host.begin(), last = first; first != host.end(); first = last) {
    uint64_t begin = first->region.address, end = begin + 1;
    for (; last != host.end() && last->region.address < end; ++last)
      end = std::max(end, last->region.address + last->region.bytes);
    // Ranges of different types keep their alignment only if the buffer starts as the host's memory does.
    uint64_t base = last - first == 1 ? begin : begin & -detail::memory_alignment;
    auto buffer = device.buffer<std::byte>(end - base, uninitialized);
    buffer.slice(begin - base).write(host_bytes(begin, end));
    for (const auto& [region, span, writes] : std::span(first, last)) {
      auto part = buffer.slice(region.address - base, region.bytes);
      arguments.set_buffer(span->offset, part);
      if (writes) results.emplace_back(part, host_bytes(region.address, region.address + region.bytes));
    }
  }

  Commands commands = device.record();
  commands.launch(arguments, threads);
  // Waiting first means that a fault leaves the host's data as it was, with no read in flight.
  device.submit(commands).wait();
  for (const auto& [buffer, destination] : results) buffer.read(destination).wait();
}

/// Keeps a device open for the rest of the program, so that the next call does not start its driver again.
const Device& kept(const Device& device) {
  struct Node {
    Device device;
    Node* next;
  };
  static std::atomic<Node*> head;
  for (Node* node = head; node; node = node->next)
    if (node->device == device) return node->device;
  auto* node = new Node{device, head};
  while (!head.compare_exchange_weak(node->next, node)) continue;
  return node->device;
}

/// The CPU, until the time that a GPU would have saved pays for starting its driver.
const Device& choose(const Arguments& arguments, const Grid& threads) {
  static const Device& cpu = kept(Device::open("cpu"));
  static std::atomic<double> missed_seconds = 0;
  if (!detail::can_run(arguments.decoded(), cpu.info())) return kept(Device::open());

  size_t moved = 0;
  for (const Binding& binding : arguments.bindings()) moved += binding.region.bytes * (binding.writes ? 2 : 1);
  double seconds =
      cpu_program(cpu, arguments, threads).core_seconds(detail::header_for_threads(arguments.info(), threads));
  double saving = detail::gpu_saving({seconds, cpu.limits().compute_units, moved});
  if (saving <= 0 || missed_seconds.fetch_add(saving) + saving < detail::driver_start_seconds) return cpu;
  const Device& best = kept(Device::open());
  return detail::can_run(arguments.decoded(), best.info()) ? best : cpu;
}

void run_on(const Device& device, Arguments& arguments, const Grid& threads) {
  detail::check_bindings(arguments, *device.queue(), true);
  device.queue()->traits.is_host ? run_on_cpu(device, arguments, detail::settle_grid(arguments, threads))
                                 : run_on_gpu(device, arguments, threads);
}

}  // namespace

void run(const Device& device, Arguments arguments, Grid threads) { run_on(device, arguments, threads); }

void run(Arguments arguments, Grid threads) {
  for (const Binding& binding : arguments.bindings())
    if (binding.region.storage) return run_on(Device(binding.region.storage->queue), arguments, threads);
  std::string_view name = system::environment("TREADLE_DEVICE");
  run_on(name.empty() ? choose(arguments, threads) : kept(Device::open(name)), arguments, threads);
}

}  // namespace treadle
