// The objects that Python holds, and what the files of the core share.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <typeindex>
#include <unordered_map>
#include <variant>

#include "core/invocation.hpp"

namespace treadle::python {

namespace nb = nanobind;
using namespace nb::literals;

/// A device with its families. Opening a GPU takes a third of a second, so each stays open until the process ends.
struct OpenDevice {
  Device device;
  /// For each `Mode`.
  std::array<std::unordered_map<std::type_index, std::shared_ptr<void>>, 2> families{};
};

/// Python's `Device`.
struct DeviceObject {
  OpenDevice* open;
};

/// The device that a `Device` or a name stands for; for `None`, that of the open recording, or else the default.
OpenDevice& device_of(nb::handle device);
/// The CPU.
OpenDevice& host();

/// Python's `Commands`.
struct Recording {
  OpenDevice* open;
  Commands commands;
  /// Whether it holds memory that another library's CUDA stream also uses.
  bool shares_cuda_memory = false;
};

/// The innermost recording whose `with` block this thread is in, or null.
Recording* open_recording();

/// A type of element: a `DType`, or pairs of f32.
struct Element {
  DType type;
  bool is_complex = false;
  size_t size() const { return size_of(type) * (is_complex ? 2 : 1); }
  friend bool operator==(Element, Element) = default;
};

/// The element that a dtype of NumPy or PyTorch, or a name, stands for. Raises `TypeError` if there is none.
Element element_of(nb::handle dtype);
nb::handle numpy_dtype(Element element);
nb::handle numpy();

/// Python's `Array`.
struct Array {
  OpenDevice* open;
  /// With a last axis of 2 if it is complex.
  Tensor tensor;
  bool is_complex = false;

  Element element() const { return {tensor.type(), is_complex}; }
  size_t rank() const { return tensor.rank() - is_complex; }
  Dims shape() const { return tensor.shape().part(0, rank()); }
  /// In elements, and not in the parts of complex ones.
  Dims strides() const {
    Dims all = tensor.strides().part(0, rank());
    for (int64_t& stride : all) stride /= is_complex ? 2 : 1;
    return all;
  }
  Array with(Tensor view) const { return {open, std::move(view), is_complex}; }
};

/// The `Array` that `object` is, or null.
Array* as_array(nb::handle object);
/// `dims`, and then `last` for complex elements.
Dims with_parts(Dims dims, bool is_complex, int64_t last = 2);
/// The sequence of integers, or the one integer, that `object` is.
Dims dims_of(nb::handle object);
nb::tuple tuple_of(const Dims& dims);

/// Python's `Param`.
struct ParamObject {
  std::variant<Param<int32_t>, Param<uint32_t>, Param<int64_t>, Param<uint64_t>, Param<float>, Param<double>> param;
  DType type;
  const AnyParam& any() const {
    return *std::visit([](const auto& held) -> const AnyParam* { return &held; }, param);
  }
};

/// Python's `Handle`.
struct HandleObject {
  OpenDevice* open;
  std::shared_ptr<void> object;
  const std::type_info* type;
};

/// Has `step` run soon with the interpreter's lock. The runtime's threads must not wait for that: they hold locks that
/// its holder may want.
void defer(std::function<void()> step);
/// Runs the deferred steps.
void run_deferred();

/// Runs `work` while other Python threads go on.
auto unlocked(auto work) {
  const nb::gil_scoped_release release;
  return work();
}

// Each adds its file's names to the module.
void bind_errors(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_commands(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_operations(nb::module_& module);

}  // namespace treadle::python
