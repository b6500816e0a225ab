#include "orchestrate/checked_launch.hpp"

#include <algorithm>
#include <cstring>

#include "orchestrate/compare.hpp"
#include "orchestrate/execute.hpp"
#include "runtime/blocks.hpp"
#include "runtime/parallel.hpp"

namespace treadle::detail {
namespace {

using Verdict = CheckReport::Verdict;

auto uses_of(const Recording& recording, size_t command) {
  return std::ranges::equal_range(recording.uses, command, {}, [](const Use& use) -> size_t { return use.command; });
}

std::span<const Script::Line> block_of(const Recording& recording, const Launch& launch) {
  constexpr size_t line = sizeof(Script::Line);
  return std::span(recording.blocks).subspan(launch.block / line, (launch.program->info.block_bytes + line - 1) / line);
}

}  // namespace

void append_commands(const Queue& queue, Recording& target, const Recording& source, size_t first, size_t last) {
  for (size_t index = first; index < last; ++index) {
    const auto& action = source.commands[index].action;
    if (std::holds_alternative<Stamp>(action)) continue;
    const auto number = static_cast<uint32_t>(target.commands.size());
    for (const Use& use : uses_of(source, index)) target.uses.push_back({use, number, use.allocation});
    if (const auto* launch = std::get_if<Launch>(&action)) {
      const std::byte* block = block_of(source, *launch).front().bytes;
      target.add_launch(queue.traits, *launch, *reinterpret_cast<const abi::Header*>(block), block);
    } else {
      target.commands.push_back({action});
      target.stamp_for_trace();
    }
  }
}

CheckedLaunch::CheckedLaunch(Queue& queue, const Recording& source, size_t first, size_t last, const CrossCheck& check)
    : queue_(queue),
      source_(source),
      first_(first),
      last_(last),
      launch_(std::get<Launch>(source.commands[first].action)),
      kernel_(queue.programs.kernel_of(*launch_.program)),
      block_(std::from_range, block_of(source, launch_)),
      repeats_(kernel_.info.order_dependent || !launch_.program->image.prints.empty() ? 0 : check.repeats),
      tolerance_(check.tolerance) {
  find_areas();
  obstacle_ = find_obstacle();
}

void CheckedLaunch::find_areas() {
  std::vector<Use> uses(std::from_range, uses_of(source_, first_));
  std::ranges::sort(uses, {}, &Use::begin);
  for (const Use& use : uses) {
    if (Range* last = areas_.empty() ? nullptr : &areas_.back().place.range;
        last && use.begin < last->address() + last->bytes) {
      last->bytes = std::max(last->bytes, use.end - last->address());
      areas_.back().writes |= use.writes;
      continue;
    }
    Place place(Region{nullptr, use.begin, use.end - use.begin});
    if (use.allocation)
      place = Place(use.allocation, 0).part(use.begin - use.allocation->range.address(), use.end - use.begin);
    areas_.push_back({place, use.writes});
  }
}

std::string CheckedLaunch::find_obstacle() const {
  const KernelInfo& info = kernel_.info;
  if (info.order_dependent) return "its result depends on the order of atomics";
  if (queue_.traits.is_host) return "";
  if (!has_host_form(kernel_)) return "it has no CPU form";
  if (launch_.tied) return "the library planned the launch for this device";
  if (info.width_dependent) return "its result depends on the subgroup's width";
  const size_t spans = std::ranges::count_if(info.buffers, [&](const BufferInfo& span) { return locate(span).first; });
  if (uses_of(source_, first_).size() != spans + (launch_.counts.bytes != 0))
    return "it reaches memory by other means than its spans";
  return "";
}

std::pair<const CheckedLaunch::Area*, Range> CheckedLaunch::locate(const BufferInfo& span) const {
  const abi::Span value = span_in(block_.front().bytes, span);
  for (const Area& area : areas_)
    if (const uint64_t offset = value.address - area.place.range.address();
        value.count != 0 && offset < area.place.range.bytes)
      return {&area, {nullptr, offset, value.count * span.element_size}};
  return {};
}

Place CheckedLaunch::new_copy(Queue& queue, const Area& area, Placement placement) {
  const size_t skew = area.place.range.address() % memory_alignment, bytes = area.place.range.bytes;
  return Place(queue.allocate(skew + bytes, placement), skew + bytes).part(skew, bytes);
}

void CheckedLaunch::record(Recording& target) {
  // On WebGPU a copy reaches the host only when the submission ends, so repeats start from one on the device.
  std::vector<std::pair<Place, Place>> originals;
  for (const Area& area : areas_) {
    if (repeats_ == 0 || !area.writes) continue;
    originals.emplace_back(new_copy(queue_, area, Placement::device), area.place);
    target.copy(area.place, originals.back().first);
  }
  for (uint32_t copy = 0; copy <= repeats_ + 1; ++copy) {
    for (const auto& [original, place] : originals)
      if (copy > 1) target.copy(original, place);
    if (copy > 0) append_commands(queue_, target, source_, first_, last_);
    for (Area& area : areas_) {
      if (!area.writes && (copy > 0 || !uses_cpu())) continue;
      target.copy(area.place, area.copies.emplace_back(new_copy(queue_, area)));
      target.staged_bytes += area.place.range.bytes;
    }
  }
}

void CheckedLaunch::run_on_cpu() {
  for (Area& area : areas_) {
    if (!area.writes) continue;
    area.copies.push_back(new_copy(*host_device().queue(), area));
    parallel_copy(area.copies.back().range.host(), area.copies[0].range.host(), area.place.range.bytes);
  }
  std::vector<Script::Line> lines = block_;
  std::byte* block = lines.front().bytes;
  for (const BufferInfo& span : kernel_.info.buffers)
    if (const auto [area, range] = locate(span); area) {
      const auto address = reinterpret_cast<uint64_t>(area->copies.back().range.host() + range.offset);
      std::memcpy(block + span.offset, &address, sizeof address);
    }
  for (const Area& area : areas_)
    if (const uint64_t offset = launch_.counts.address() - area.place.range.address();
        launch_.counts.bytes != 0 && offset < area.place.range.bytes)
      std::memcpy(block, area.copies[0].range.host() + offset, launch_.counts.bytes);
  run_block(host_program(kernel_, launch_.shared_bytes), block, Purpose::comparison);
}

void CheckedLaunch::compare_copies(size_t expected, size_t actual, std::optional<double> tolerance,
                                   CheckReport& report) const {
  for (const BufferInfo& span : kernel_.info.buffers) {
    const auto [area, range] = locate(span);
    if (!area || !area->writes || !span.writes) continue;
    const auto copy = [&](size_t index) { return area->copies[index].range.host() + range.offset; };
    const TypeInfo& type = span_type(kernel_.info, span.offset);
    auto found = compare(type.members[0], {copy(expected), range.bytes}, copy(actual), copy(0), tolerance);
    if (!found) continue;
    found->argument = span.name;
    if (type.untyped && tolerance != 0.0)
      report.reason = "the bytes of " + span.name + " differ, and their type is not known";
    else
      report.differences.push_back(std::move(*found));
  }
}

std::optional<CheckReport> CheckedLaunch::report() {
  CheckReport report{kernel_.info.name, queue_.info.id};
  for (uint32_t repeat = 1; repeat <= repeats_ && report.differences.empty(); ++repeat)
    compare_copies(1, 1 + repeat, 0.0, report);
  if (!report.differences.empty()) return report.verdict = Verdict::unrepeatable, report;

  report.reason = obstacle_;
  if (uses_cpu()) {
    try {
      run_on_cpu();
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error& fault) {
      report.reason = std::string("there it fails: ") + fault.what();
      return report.verdict = Verdict::differs, report;
    }
    compare_copies(repeats_ + 2, 1, tolerance_, report);
  }
  if (!report.differences.empty()) return report.verdict = Verdict::differs, report;
  if (!report.reason.empty()) report.verdict = Verdict::not_comparable;
  return runs() || !report.reason.empty() ? std::optional(report) : std::nullopt;
}

}  // namespace treadle::detail
