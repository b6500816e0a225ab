#include "core/exchange.hpp"

#include <cstdlib>

#include <treadle/interop.hpp>

#include "core/dlpack.hpp"
#include "ops/common/call.hpp"

namespace treadle::python {
namespace {

/// A copy keeps an address's remainder by this, which is what NumPy aligns its own memory to.
constexpr size_t kept_alignment = 16;

/// Elements that lie among many more gaps than this are packed before they cross the bus.
bool is_mostly_gaps(size_t reach_bytes, size_t element_bytes) { return reach_bytes > 4 * element_bytes + (1 << 20); }

void release_view(Py_buffer* view) {
  PyBuffer_Release(view);
  delete view;
}

nb::handle ndarray() {
  static const nb::handle type = nb::object(numpy().attr("ndarray")).release();
  return type;
}

/// NumPy's own DLPack has no bf16, and takes longer than its buffer.
Foreign from_numpy(nb::handle array) {
  static const nb::handle dtype_name = nb::str("dtype").release();
  const nb::object dtype = array.attr(dtype_name);
  Foreign foreign{.element = element_of(dtype)};
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(array.ptr(), view.get(), PyBUF_STRIDES) != 0) nb::raise_python_error();
  const Py_buffer& buffer = *view;
  foreign.owner = python_owner(view.release(), release_view);
  foreign.data = static_cast<std::byte*>(buffer.buf);
  foreign.read_only = buffer.readonly != 0;

  const auto size = static_cast<int64_t>(size_of(foreign.element.type));
  bool aligned = reinterpret_cast<uintptr_t>(buffer.buf) % size == 0;
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    foreign.shape.push_back(buffer.shape[axis]);
    foreign.strides.push_back(buffer.strides[axis] / size);
    aligned &= buffer.strides[axis] % size == 0;
  }
  if (const nb::handle plain = numpy_dtype(foreign.element); !aligned || !dtype.equal(plain)) {
    foreign = from_numpy(array.attr("astype")(plain));
    foreign.read_only = true;  // a result written to this copy would be lost
    return foreign;
  }
  foreign.shape = with_parts(foreign.shape, foreign.element.is_complex);
  foreign.strides = with_parts(foreign.strides, foreign.element.is_complex, 1);
  return foreign;
}

/// `foreign` where it lies.
Tensor adopted(const Foreign& foreign, const Device& device) {
  const DType type = foreign.element.type;
  if (foreign.shape.product() == 0) return {AnyBuffer(), type, foreign.shape};
  int64_t before = 0, after = 0;
  for (size_t axis = 0; axis < foreign.shape.size(); ++axis)
    (foreign.strides[axis] < 0 ? before : after) += std::abs(foreign.strides[axis]) * (foreign.shape[axis] - 1);
  const size_t size = size_of(type);
  return {adopt(device, foreign.data - before * size, (before + after + 1) * size, foreign.owner), type, foreign.shape,
          foreign.strides, before};
}

Array without_gaps(const Array& array) {
  const Tensor& tensor = array.tensor;
  return is_mostly_gaps(tensor.elements().size_bytes(), tensor.size() * size_of(tensor.type())) ? copy_of(array)
                                                                                                : array;
}

}  // namespace

Foreign foreign_of(nb::handle object, OpenDevice& device) {
  if (nb::isinstance(object, ndarray())) return from_numpy(object);
  if (nb::hasattr(object, "__dlpack__")) return from_dlpack(object, device);
  nb::object array = numpy().attr("asarray")(object);
  if (!nb::hasattr(object, "dtype")) {
    const nb::object dtype = array.attr("dtype");
    if (dtype.equal(numpy_dtype({DType::f64}))) array = array.attr("astype")("float32");
    if (dtype.equal(nb::str("complex128"))) array = array.attr("astype")("complex64");
  }
  Foreign foreign = from_numpy(array);
  foreign.read_only = true;
  return foreign;
}

bool reaches(const OpenDevice& device, const Foreign& foreign) {
  return device.device.features().has(foreign.on_cuda ? Feature::cuda : Feature::cpu);
}

Array to_device(const Foreign& foreign, OpenDevice& device, Sharing sharing) {
  const bool is_complex = foreign.element.is_complex;
  if (reaches(device, foreign) && (sharing == Sharing::if_possible || foreign.on_cuda)) {
    Array shared{&device, adopted(foreign, device.device), is_complex};
    if (sharing == Sharing::if_possible) return shared;
    Array copy = copy_of(shared);
    order_foreign_stream(device, true);
    return copy;
  }
  const Array source = without_gaps({&host(), adopted(foreign, host().device), is_complex});
  const Tensor& from = source.tensor;
  const detail::Region& region = from.elements().region();
  const size_t skipped = region.address % kept_alignment;
  const auto memory = device.device.buffer<std::byte>(skipped + region.bytes, uninitialized).slice(skipped);
  unlocked([&] { memory.write({reinterpret_cast<const std::byte*>(region.address), region.bytes}); });
  return {&device, Tensor(memory, from.type(), from.shape(), from.strides(), from.origin()), is_complex};
}

nb::object to_numpy(const Array& array) {
  const Tensor tensor = without_gaps(array).tensor;
  const size_t bytes = tensor.elements().size_bytes(), size = size_of(tensor.type());
  const nb::object memory = numpy().attr("empty")(bytes, "uint8");
  std::byte* const destination = from_numpy(memory).data;
  unlocked([&] { tensor.elements().as<std::byte>().read({destination, bytes}).wait(); });
  run_deferred();

  if (bytes == 0) return numpy().attr("empty")(tuple_of(array.shape()), numpy_dtype(array.element()));
  Dims strides = tensor.strides().part(0, array.rank());
  for (int64_t& stride : strides) stride *= static_cast<int64_t>(size);
  const nb::object view = ndarray()(tuple_of(array.shape()), numpy_dtype(array.element()), memory,
                                    tensor.origin() * size, tuple_of(strides));
  return tensor.is_dense() ? view : view.attr("copy")();
}

Array on_host(nb::handle object) { return to_device(foreign_of(object, host()), host(), Sharing::if_possible); }

void record_copy(Commands& commands, const Tensor& from, const Tensor& to) {
  const Family family(commands.device());
  const ops::Call call("copy", family, commands);
  call.input("source", from, std::array{to.type()});
  const Tensor source = from.broadcast_to(to.shape());
  call.output("destination", to, to.type(), to.shape());
  if (ops::Call::clashes(to, {source}))
    call.write_dense(to, {source}, [&](const Tensor& target) { call.copy(source, target); });
  else if (source.is_dense() && to.is_dense())
    commands.copy(source.elements().as<std::byte>(), to.elements().as<std::byte>());
  else
    call.copy(source, to);
}

Array copy_of(const Array& array) {
  const Device& device = array.open->device;
  const Tensor copy(device, array.tensor.type(), array.tensor.shape(), uninitialized);
  Commands commands = device.record();
  record_copy(commands, array.tensor, copy);
  unlocked([&] { device.submit(commands); });
  return array.with(copy);
}

}  // namespace treadle::python
