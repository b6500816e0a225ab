// The explicit model of graphics APIs: pipelines, bind groups and compute passes, over `Commands`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <treadle/arguments.hpp>
#include <treadle/commands.hpp>
#include <treadle/device.hpp>

namespace treadle {

/// A kernel loaded on a device, with the layout of its bindings. A kernel whose language has no bindings takes its
/// buffers in set 0, numbered from 0, and its other parameters as push constants, laid out like a struct.
class ComputePipeline {
 public:
  /// Throws `Unsupported` if the device cannot run the kernel.
  ComputePipeline(Device device, AnyKernel kernel);

  const Device& device() const { return device_; }
  AnyKernel kernel() const { return kernel_; }
  /// One slot for each of the kernel's parameters.
  const std::vector<Slot>& layout() const { return layout_; }

 private:
  Device device_;
  AnyKernel kernel_;
  std::vector<Slot> layout_;
};

/// A buffer for a binding: `{0, buffer}` by its number, or `{"input", buffer}` by its name in the shader.
struct BindEntry {
  template <class T>
  BindEntry(std::integral auto binding, const T& buffer)
      : binding(binding), buffer(buffer), elements(elements_in<T>()) {}
  template <class T>
  BindEntry(std::string name, const T& buffer) : name(std::move(name)), buffer(buffer), elements(elements_in<T>()) {}

  std::string name;
  uint32_t binding = 0;
  AnyBuffer buffer;
  detail::Elements elements;

 private:
  template <class T>
  static constexpr detail::Elements elements_in() {
    if constexpr (requires { typename T::value_type; }) return detail::elements_of<typename T::value_type>();
    return {};
  }
};

/// The buffers of one set. It serves any pipeline whose bindings in that set it covers, and keeps its buffers alive.
class BindGroup {
 public:
  /// An array of buffers takes one entry for each, in order. Throws `ShapeError` if a binding of the pipeline's `set`
  /// has no entry, an entry has no binding, or a buffer is of another type or device.
  BindGroup(const ComputePipeline& pipeline, uint32_t set, std::vector<BindEntry> entries);

  const std::vector<BindEntry>& entries() const { return entries_; }

 private:
  std::vector<BindEntry> entries_;
};

/// Records dispatches into `commands`, which must outlive it. What is set stays until it is set again.
class ComputePass {
 public:
  explicit ComputePass(Commands& commands) : commands_(&commands) {}

  /// Throws `ShapeError` if the pipeline is for another device.
  ComputePass& set_pipeline(const ComputePipeline& pipeline);
  ComputePass& set_bind_group(uint32_t set, const BindGroup& group);
  /// Copies a struct of the push constants' size, such as the generated header declares.
  template <class T>
  ComputePass& set_push_constants(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "push constants are copied byte by byte");
    return set_push_bytes(std::as_bytes(std::span(&value, 1)));
  }
  /// The same from bytes.
  ComputePass& set_push_bytes(std::span<const std::byte> bytes);

  /// Runs workgroups: `dispatch({x, y, z})`, or as many as a buffer says. Throws `ShapeError`, and records nothing, if
  /// what has been set does not suit the pipeline.
  ComputePass& dispatch(const Groups& groups);
  ComputePass& dispatch(std::integral auto x, std::integral auto y, std::integral auto... z) {
    return dispatch(Groups(x, y, z...));
  }

 private:
  Commands* commands_;
  std::optional<ComputePipeline> pipeline_;
  std::map<uint32_t, BindGroup> groups_;
  std::vector<std::byte> push_constants_;
};

}  // namespace treadle
