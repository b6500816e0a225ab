#include <treadle/compute_pass.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <treadle/error.hpp>

#include "runtime/queue.hpp"

namespace treadle {
namespace {

using Kind = TypeInfo::Kind;

bool is_in(const Slot& slot, uint32_t set) { return slot.kind != Slot::Kind::push_constant && slot.set == set; }

bool is_for(const BindEntry& entry, const Slot& slot, const KernelInfo& info) {
  return entry.name.empty() ? entry.binding == slot.binding : entry.name == info.parameters[slot.parameter].name;
}

std::string place_of(const Slot& slot, const KernelInfo& info) {
  return fmt::format("{} (set {}, binding {})", info.parameters[slot.parameter].name, slot.set, slot.binding);
}

std::vector<Slot> layout_of(const KernelInfo& info) {
  std::vector<Slot> layout;
  uint32_t next = 0;
  for (const TypeInfo& type : info.parameters) {
    auto index = static_cast<uint32_t>(layout.size());
    auto declared = std::ranges::find(info.slots, index, &Slot::parameter);
    if (!holds_spans(type))
      layout.push_back({index, Slot::Kind::push_constant});
    else if (type.kind == Kind::span || (type.kind == Kind::array && type.members[0].kind == Kind::span))
      layout.push_back(declared != info.slots.end() ? *declared : Slot{index, Slot::Kind::storage, 0, next++});
    else
      throw ShapeError(info.name, type.name,
                       "is neither a buffer nor a value, so no bind group can hold it; use launch");
  }
  return layout;
}

void bind_slot(Arguments& arguments, const Slot& slot, const std::vector<BindEntry>& entries) {
  const KernelInfo& info = arguments.info();
  const TypeInfo& type = info.parameters[slot.parameter];
  const TypeInfo& span = type.kind == Kind::array ? type.members[0] : type;
  size_t wanted = type.kind == Kind::array ? type.count : 1, index = 0;
  size_t given = std::ranges::count_if(entries, [&](const BindEntry& entry) { return is_for(entry, slot, info); });
  if (given != wanted)
    throw ShapeError(info.name, place_of(slot, info),
                     given == 0 ? "has no buffer in its bind group"
                                : fmt::format("takes {} of the bind group's buffers, and was given {}", wanted, given));
  for (const BindEntry& entry : entries) {
    if (!is_for(entry, slot, info)) continue;
    AnyBuffer buffer = entry.buffer;
    // A constant buffer is often padded, or the start of something larger.
    if (size_t needed = span.members[0].size; slot.kind == Slot::Kind::uniform) {
      if (buffer.size_bytes() < needed)
        throw ShapeError(info.name, place_of(slot, info),
                         fmt::format("takes {} bytes, and was given {}", needed, buffer.size_bytes()));
      buffer = buffer.slice_bytes(0, needed);
    }
    if (type.kind == Kind::array || slot.kind == Slot::Kind::uniform)
      arguments.set_buffer(type.offset + index++ * span.size, buffer);
    else
      arguments.set_elements(slot.parameter, buffer.region(), entry.elements);
  }
}

// HLSL numbers its t, u and b registers apart, so that two of them can arrive with one binding.
void check_entry(const ComputePipeline& pipeline, uint32_t set, const BindEntry& entry, bool must_match) {
  const KernelInfo& info = pipeline.kernel().info();
  std::string all, matched, subject = entry.name.empty() ? fmt::format("binding {}", entry.binding) : entry.name;
  int matches = 0;
  for (const Slot& slot : pipeline.layout()) {
    if (!is_in(slot, set)) continue;
    all += (all.empty() ? "" : ", ") + place_of(slot, info);
    if (is_for(entry, slot, info)) matched += (matches++ ? " and " : "") + info.parameters[slot.parameter].name;
  }
  if (matches > 1)
    throw ShapeError(info.name, subject,
                     "is both " + matched + "; bind them by name, or give each a binding of its own");
  if (matches == 0 && must_match)
    throw ShapeError(info.name, subject,
                     fmt::format("is not in set {}, which has {}", set, all.empty() ? "no bindings" : all));
}

void set_push_constants(Arguments& arguments, const ComputePipeline& pipeline, std::span<const std::byte> bytes) {
  auto round_up = [](size_t size, size_t step) { return (size + step - 1) / step * step; };
  size_t end = 0, alignment = 1;
  for (const Slot& slot : pipeline.layout()) {
    if (slot.kind != Slot::Kind::push_constant) continue;
    const TypeInfo& type = arguments.info().parameters[slot.parameter];
    end = round_up(end, type.alignment) + type.size;
    alignment = std::max<size_t>(alignment, type.alignment);
    if (end <= bytes.size()) arguments.set_bytes(type.offset, bytes.subspan(end - type.size, type.size));
  }
  if (end != 0 && bytes.size() != end && bytes.size() != round_up(end, alignment))
    throw ShapeError(
        arguments.info().name, "push constants",
        bytes.empty() ? "were not set" : fmt::format("take {} bytes, and were given {}", end, bytes.size()));
}

}  // namespace

ComputePipeline::ComputePipeline(Device device, AnyKernel kernel)
    : device_(std::move(device)), kernel_(kernel), layout_(layout_of(kernel.info())) {
  device_.queue()->programs.get(kernel.decoded(), 0);
}

BindGroup::BindGroup(const ComputePipeline& pipeline, uint32_t set, std::vector<BindEntry> entries)
    : entries_(std::move(entries)) {
  for (const BindEntry& entry : entries_) check_entry(pipeline, set, entry, true);
  Arguments trial(pipeline.kernel());
  for (const Slot& slot : pipeline.layout())
    if (is_in(slot, set)) bind_slot(trial, slot, entries_);
  for (const detail::Binding& binding : trial.bindings())
    detail::check_device(binding.region, *pipeline.device().queue(), trial.info().name, binding.span->name);
}

ComputePass& ComputePass::set_pipeline(const ComputePipeline& pipeline) {
  if (pipeline.device() != commands_->device())
    throw ShapeError(
        "set_pipeline", "pipeline",
        "is for another device: " + pipeline.device().info().id + ", not this " + commands_->device().info().id);
  pipeline_ = pipeline;
  return *this;
}

ComputePass& ComputePass::set_bind_group(uint32_t set, const BindGroup& group) {
  groups_.insert_or_assign(set, group);
  return *this;
}

ComputePass& ComputePass::set_push_bytes(std::span<const std::byte> bytes) {
  push_constants_.assign(bytes.begin(), bytes.end());
  return *this;
}

ComputePass& ComputePass::dispatch(const Groups& groups) {
  if (!pipeline_) throw ShapeError("dispatch", "pipeline", "was not set");
  Arguments arguments(pipeline_->kernel());
  for (const auto& [set, group] : groups_)
    for (const BindEntry& entry : group.entries()) check_entry(*pipeline_, set, entry, false);
  for (const Slot& slot : pipeline_->layout()) {
    if (slot.kind == Slot::Kind::push_constant) continue;
    auto group = groups_.find(slot.set);
    if (group == groups_.end())
      throw ShapeError(arguments.info().name, place_of(slot, arguments.info()), "has no bind group");
    bind_slot(arguments, slot, group->second.entries());
  }
  treadle::set_push_constants(arguments, *pipeline_, push_constants_);
  commands_->dispatch(arguments, groups);
  return *this;
}

}  // namespace treadle
