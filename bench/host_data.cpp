// steady/, batch/, stream/ and transfer/: what it costs to use a device from ordinary host memory.
#include <fmt/format.h>

#include <charconv>
#include <ranges>

#include <treadle/kernel_operation.hpp>
#include <treadle/pinned.hpp>
#include <treadle/stream.hpp>

#include "cases.hpp"
#include "intensity.treadle.hpp"
#include "runtime/queue.hpp"
#include "side_by_side.hpp"

namespace treadle::bench {
namespace {

using Floats = std::vector<float>;

Orchestrator orchestrator_for(const Device& device) {
  return Orchestrator({.devices = {device.info().id}, .history = ""});
}

Row row_of(std::string name, Timing ours, const std::string& peer, const std::vector<Batch>& calls) {
  const std::vector<double> us = side_by_side(calls, 7);
  ours.us = us[0];
  return {std::move(name), ours, Timing{peer, us[1]}};
}

/// An input and an output in ordinary memory, or in that of a `PinnedMemory`.
struct HostArrays {
  HostArrays(const Device& device, size_t size, bool is_pinned)
      : pinned(device),
        in(std::from_range, scattered(size), is_pinned ? &pinned : std::pmr::get_default_resource()),
        out(size, in.get_allocator()),
        suffix(is_pinned ? "-pinned" : "") {}

  PinnedMemory pinned;
  std::pmr::vector<float> in, out;
  std::string suffix;
};

/// Four calls at a time, of sizes from 10 to 10^7.
Row steady(const Device& device) {
  const Orchestrator orchestrator = orchestrator_for(device);
  const Floats in = scattered(10'000'000);
  std::vector<Floats> outs(4, Floats(in.size()));
  const auto round = [&] {
    for (size_t size = 10; size <= in.size(); size *= 10) {
      for (Floats& out : outs)
        orchestrator.run(kernels::intensity_scale, size, std::span(in).first(size), std::span(out).first(size));
      orchestrator.wait();
    }
  };
  for (int warming = 0; warming < 10; ++warming) round();
  const size_t before = orchestrator.usage().back().driver_allocations;
  Timing ours = checked("", round, intensity::scale, in, outs[0]);
  ours.us = side_by_side({round}, 15)[0];
  const size_t allocations = orchestrator.usage().back().driver_allocations - before;
  ours.name = fmt::format("{} allocations to warm up", before);
  ours.error = static_cast<double>(allocations);
  ours.right &= allocations == 0;
  return {"steady/mixed", ours};
}

/// Items of 64 floats. In the ragged case their sizes differ, and each batch has them in another order.
Row batch(const Device& device, size_t items, const std::string& kind) {
  KernelOperation<Floats, Floats> operation(
      kernels::intensity_scale, {.elementwise = kind == "-elementwise", .orchestrator = orchestrator_for(device)});
  operation.initialize().wait();
  std::vector<Floats> inputs, outputs(items);
  for (size_t item = 0; item < items; ++item) inputs.push_back(scattered(kind.empty() ? 64 : 32 + item * 37 % 65));
  const Batch together = [&] {
    std::ranges::rotate(inputs, inputs.begin() + 1);
    outputs = operation.execute_batch(inputs).get();
  };
  const Batch apart = [&] {
    for (size_t item = 0; item < items; ++item) outputs[item] = operation.execute(inputs[item]).get();
  };
  Row row = row_of(fmt::format("batch/{}{}", items, kind), {}, "single calls", {together, apart});
  together();
  for (const auto& [in, out] : std::views::zip(inputs, outputs))
    row.ours.right &= std::ranges::equal(in, out, {}, [](float x) { return 2 * x; });
  return row;
}

/// Items of 32 MB, whose kernel takes about as long as their trip one way.
Row stream(const Device& device, size_t items, bool is_pinned) {
  constexpr size_t size = 8'000'000;
  HostArrays arrays(device, size * items, is_pinned);
  auto& [pinned, in, out, suffix] = arrays;
  const auto bind = [&](size_t item, std::span<float>& result) {
    result = std::span(out).subspan(item * size, size);
    KernelCall call(kernels::intensity_orbit, size, std::span(in).subspan(item * size, size), result);
    call.overwrites = true;
    return call;
  };
  KernelOperation<size_t, std::span<float>> operation(kernels::intensity_orbit, bind,
                                                      {.orchestrator = orchestrator_for(device)});
  operation.initialize().wait();
  const auto at_depth = [&](size_t depth) -> Batch {
    return [&, depth] {
      std::ranges::for_each(treadle::stream(operation, std::views::iota(size_t{0}, items), depth), [](auto) {});
    };
  };
  return row_of(fmt::format("stream/{}{}", items, suffix), checked("depth 4", at_depth(4), intensity::orbit, in, out),
                "depth 1", {at_depth(4), at_depth(1)});
}

/// The peer is one copy by the driver, to or from pinned memory.
std::vector<Row> transfer(const Device& device, size_t megabytes, bool is_pinned) {
  HostArrays arrays(device, megabytes * 250'000, is_pinned);
  auto& [memory, in, out, suffix] = arrays;
  const Buffer<float> buffer = device.upload(in), result = device.buffer<float>(in.size());
  detail::Queue& queue = *device.queue();
  const detail::Place pinned(queue.allocate(buffer.size_bytes(), detail::Placement::host), buffer.size_bytes());
  const auto copy = [&](const detail::Place& from, const detail::Place& to) {
    auto recording = queue.record();
    recording->copy(from, to);
    queue.submit(recording).wait();
  };
  const Orchestrator orchestrator = orchestrator_for(device);
  const Batch up = [&] { buffer.write(in), device.wait(); }, down = [&] { buffer.read(out).wait(); };
  const Batch pinned_up = [&] { copy(pinned, result.region()); }, pinned_down = [&] { copy(result.region(), pinned); };
  const Batch call = [&] {
    KernelCall scale(kernels::intensity_scale, in.size(), in, out);
    scale.overwrites = true;
    orchestrator.run_and_wait(std::move(scale));
  };
  const Batch pinned_call = [&] {
    pinned_up(), treadle::run(kernels::intensity_scale, in.size(), result, result), pinned_down();
  };

  const Timing round_trip =
      checked("", [&] { up(), down(); }, [](intensity::Input x, uint32_t i) { return x[i]; }, in, out);
  const auto name = [&](const char* kind) { return fmt::format("transfer/{}-{}{}", megabytes, kind, suffix); };
  return {row_of(name("up"), round_trip, "pinned", {up, pinned_up}),
          row_of(name("down"), round_trip, "pinned", {down, pinned_down}),
          row_of(name("call"), checked("", call, intensity::scale, in, out), "pinned", {call, pinned_call})};
}

}  // namespace

Case host_data_case(const std::string& name) {
  if (name == "steady/mixed") return [](const Device& device) { return std::vector{steady(device)}; };
  const size_t slash = name.find('/');
  const std::string family = name.substr(0, slash);
  size_t count = 0;
  if (std::from_chars(name.data() + slash + 1, name.data() + name.size(), count).ptr != name.data() + name.size() ||
      count == 0)
    return {};
  if (family == "batch")
    return [count](const Device& device) {
      return std::vector{batch(device, count, ""), batch(device, count, "-ragged"),
                         batch(device, count, "-elementwise")};
    };
  if (family == "stream")
    return [count](const Device& device) {
      return std::vector{stream(device, count, false), stream(device, count, true)};
    };
  if (family == "transfer")
    return [count](const Device& device) {
      auto rows = transfer(device, count, false);
      rows.append_range(transfer(device, count, true));
      return rows;
    };
  return {};
}

}  // namespace treadle::bench
