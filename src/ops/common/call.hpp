// One call of an operation, from its checks to its last launch.
#pragma once

#include <fmt/base.h>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include <treadle/error.hpp>
#include <treadle/family.hpp>

namespace treadle::ops {

/// The types that every family takes.
inline constexpr DType float_types[] = {DType::f32, DType::f16, DType::bf16};

/// How many parts of `size` cover `count`.
constexpr uint64_t parts(uint64_t count, uint64_t size) { return (count + size - 1) / size; }

/// The tensors that an operation reads.
using Inputs = std::initializer_list<std::reference_wrapper<const Tensor>>;

/// Checks an operation's arguments in its name, and brings tensors into the layout that its kernels want. If an
/// exception leaves its scope, nothing stays recorded.
class Call {
 public:
  /// Throws `ShapeError` if `commands` are for another device than `family`.
  Call(const char* operation, const Family& family, Commands& commands);

  const char* operation() const { return operation_; }
  Commands& commands() const { return commands_; }
  const DeviceInfo& device() const { return family_.device().info(); }
  bool deterministic() const { return family_.mode() == Mode::deterministic; }

  /// Throws `ShapeError` for `argument` unless `fine`. The message goes on from the argument's name.
  template <class... Args>
  void require(bool fine, const char* argument, fmt::format_string<Args...> problem, Args&&... args) const {
    if (!fine) refuse(argument, problem.get(), fmt::make_format_args(args...));
  }
  /// Throws `Unsupported` if `count` of `what`, such as "rows", is more than `most`.
  void limit(const char* what, uint64_t count, uint64_t most) const;

  /// Checks that `tensor` is there, on this device and, unless `types` is empty, of one of them.
  void input(const char* argument, const Tensor& tensor, std::span<const DType> types = {}) const;
  /// The same for exactly one type and shape.
  void input(const char* argument, const Tensor& tensor, DType type, const Dims& shape) const;
  /// `axis` of a tensor of `rank`, counted from the first.
  size_t axis(const char* argument, int64_t axis, size_t rank) const;
  /// The same for each of "axes", which must all differ.
  Dims distinct_axes(const Dims& axes, size_t rank) const;
  /// `given`, once it has this type and shape and no two of its positions can meet; a new tensor if it was left out.
  Tensor output(const char* argument, const Tensor& given, DType type, const Dims& shape) const;
  /// Throws `Unsupported`, listing `offered`, unless it has `variant`.
  void check_variant(std::string_view variant, std::span<const std::string> offered) const;

  /// Working memory with no set contents, which the recording keeps.
  Tensor scratch(DType type, const Dims& shape) const;
  /// A tensor from the device's pool with no set contents, which may outlast the recording.
  Tensor fresh(DType type, const Dims& shape) const { return {family_.device(), type, shape, uninitialized}; }
  /// A dense copy of `tensor` in scratch memory.
  Tensor copied(const Tensor& tensor) const;
  /// `tensor` if it is absent, or dense with its address a multiple of `alignment`; otherwise such a copy of it.
  Tensor dense(const Tensor& tensor, size_t alignment = 1) const;
  /// The same with zeros after the end of each axis, up to `shape`.
  Tensor zero_padded(const Tensor& tensor, const Dims& shape, size_t alignment) const;

  /// When a kernel may write an output that lies in the memory of an input.
  enum class InPlace : uint8_t { never, if_same_view };
  /// Calls `record(target)`, where `target` is `output` if that is absent or `direct`, and otherwise is scratch memory
  /// that is then copied to it. Returns `output`.
  Tensor write(const Tensor& output, bool direct, const auto& record) const {
    if (direct || !output) return record(output), output;
    const Tensor target = scratch(output.type(), output.shape());
    record(target);
    copy(target, output);
    return output;
  }
  /// The same, directly if `output` is dense, aligned and clear of `inputs`. Does nothing if it has no elements.
  Tensor write_dense(const Tensor& output, Inputs inputs, const auto& record, InPlace in_place = InPlace::never,
                     size_t alignment = 1) const {
    if (output.size() == 0) return output;
    const bool direct =
        output.is_dense() && output.elements().alignment() >= alignment && !clashes(output, inputs, in_place);
    return write(output, direct, record);
  }
  /// Likewise for kernels that take any strides.
  Tensor write_apart(const Tensor& output, std::span<const Tensor> inputs, const auto& record) const {
    if (output.size() == 0) return output;
    const auto meets = [&](const Tensor& input) { return clashes(output, {input}); };
    return write(output, std::ranges::none_of(inputs, meets), record);
  }
  /// Whether writing `output` could change one of `inputs` before it is read.
  static bool clashes(const Tensor& output, Inputs inputs, InPlace in_place = InPlace::never);
  /// Records a copy between tensors of one shape and type, with any strides, that do not overlap.
  void copy(const Tensor& from, const Tensor& to) const;
  /// The same into a dense tensor that may be longer along any axis, and gets zeros there. Returns `to`.
  Tensor copy_padded(const Tensor& from, const Tensor& to) const;

 private:
  [[noreturn]] void refuse(const char* argument, fmt::string_view problem, fmt::format_args args) const;

  const char* operation_;
  const Family& family_;
  Commands& commands_;
  Commands::Transaction transaction_;
};

}  // namespace treadle::ops
