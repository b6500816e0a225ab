// Arrays on their way from and to other libraries.
#pragma once

#include "core/objects.hpp"

namespace treadle::python {

/// Another library's array.
struct Foreign {
  /// Where position zero lies.
  std::byte* data = nullptr;
  Element element{};
  /// As a `Tensor` has them.
  Dims shape, strides;
  bool on_cuda = false, read_only = false;
  /// Keeps the memory.
  std::shared_ptr<void> owner;
};

/// What an `Array` made from a `Foreign` is to it.
enum class Sharing : uint8_t { if_possible, never };

/// A NumPy array, anything with DLPack, or what NumPy can make an array of, with floats as f32. Work on `device` is
/// ordered after what the other library has queued for it.
Foreign foreign_of(nb::handle object, OpenDevice& device);
/// Whether `device` can use that memory where it lies.
bool reaches(const OpenDevice& device, const Foreign& foreign);
/// The same elements on `device`. A copy keeps the strides, unless they are mostly gaps.
Array to_device(const Foreign& foreign, OpenDevice& device, Sharing sharing);
/// The same for what `foreign_of` takes, on the CPU and shared if it can be.
Array on_host(nb::handle object);

/// The CUDA device that another library's array is on, or null.
OpenDevice* cuda_device_of(nb::handle object);
/// Makes the stream that other libraries now use wait for what has been submitted to `device`, or the reverse.
void order_foreign_stream(const OpenDevice& device, bool after_device);

/// A NumPy array with a copy of the elements, once all that was submitted has run.
nb::object to_numpy(const Array& array);
/// What `__dlpack__` and `__dlpack_device__` return.
nb::object to_dlpack(const Array& array, nb::handle stream, nb::handle max_version, nb::handle device, nb::handle copy);
nb::tuple dlpack_device(const Array& array);

/// Records a copy between tensors of one type, with any strides and any overlap, broadcasting `from`.
void record_copy(Commands& commands, const Tensor& from, const Tensor& to);
/// A dense copy, made at once and never recorded.
Array copy_of(const Array& array);

}  // namespace treadle::python
