#include "core/dlpack.hpp"

#include <dlpack/dlpack.h>
#include <fmt/format.h>

#include <treadle/interop.hpp>
#include <treadle/log.hpp>

namespace treadle::python {
namespace {

/// DLPack's number for CUDA's legacy default stream, which is also the driver's, and for no ordering at all.
constexpr intptr_t default_stream = 1, no_stream = -1;

CudaStream stream_numbered(intptr_t number) { return reinterpret_cast<CudaStream>(number); }

template <class Managed>
constexpr const char* capsule_name = std::same_as<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";

DLDataType dlpack_type(Element element) {
  constexpr uint8_t codes[] = {kDLBool, kDLInt,  kDLUInt,  kDLInt,    kDLUInt,  kDLInt,  kDLUInt,
                               kDLInt,  kDLUInt, kDLFloat, kDLBfloat, kDLFloat, kDLFloat};
  return {element.is_complex ? uint8_t{kDLComplex} : codes[static_cast<size_t>(element.type)],
          static_cast<uint8_t>(8 * element.size()), 1};
}

Element element_with(DLDataType wanted) {
  for (size_t index = 0; index <= std::size(dtype_names); ++index) {
    const Element element = index < std::size(dtype_names) ? Element{DType(index)} : Element{DType::f32, true};
    if (DLDataType type = dlpack_type(element);
        type.code == wanted.code && type.bits == wanted.bits && wanted.lanes == 1)
      return element;
  }
  nb::raise_type_error("Treadle has no type for DLPack's code %d with %d bits", wanted.code, wanted.bits);
}

DLDevice location(const OpenDevice& open) {
  const DeviceInfo& info = open.device.info();
  if (info.features.has(Feature::cpu)) return {kDLCPU, 0};
  const int index = std::stoi(info.id.substr(info.backend.size() + 1));
  if (info.features.has(Feature::cuda)) return {kDLCUDA, index};
  return {info.features.has(Feature::vulkan)   ? kDLVulkan
          : info.features.has(Feature::webgpu) ? kDLWebGPU
                                               : kDLOpenCL,
          index};
}

DLDevice location(nb::handle pair) {
  return {DLDeviceType(PyLong_AsLong(nb::object(pair[0]).ptr())), nb::cast<int>(pair[1])};
}

bool is_host(DLDevice device) { return device.device_type == kDLCPU || device.device_type == kDLCUDAHost; }
bool same(DLDevice a, DLDevice b) { return a.device_type == b.device_type && a.device_id == b.device_id; }

/// Takes over the tensor in a capsule.
template <class Managed>
Foreign consume(nb::handle capsule, const char* used_name) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Managed>));
  if (!managed) nb::raise_python_error();
  PyCapsule_SetName(capsule.ptr(), used_name);
  Foreign foreign;
  foreign.owner = python_owner<Managed>(managed, [](Managed* held) { held->deleter ? held->deleter(held) : void(); });
  if constexpr (requires { managed->version; }) {
    if (managed->version.major != DLPACK_MAJOR_VERSION) throw nb::buffer_error("the array has a newer DLPack");
    foreign.read_only = (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0;
  }
  const DLTensor& tensor = managed->dl_tensor;
  foreign.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  foreign.element = element_with(tensor.dtype);
  foreign.on_cuda = !is_host(tensor.device);
  const bool is_complex = foreign.element.is_complex;
  const Dims shape = std::span(tensor.shape, tensor.ndim);
  Dims strides = tensor.strides ? Dims(std::span(tensor.strides, tensor.ndim)) : dense_strides(shape);
  for (int64_t& stride : strides) stride *= is_complex ? 2 : 1;
  foreign.shape = with_parts(shape, is_complex);
  foreign.strides = with_parts(strides, is_complex, 1);
  return foreign;
}

template <class Managed>
nb::object capsule_of(const Array& array, intptr_t stream, bool copied) {
  struct Export {
    Managed managed;
    Array array;
    intptr_t stream;
    Dims shape, strides;
  };
  const Tensor& tensor = array.tensor;
  auto* held =
      new Export{{.dl_tensor = {.device = location(*array.open)}}, array, stream, array.shape(), array.strides()};
  Managed& managed = held->managed;
  const uint64_t address = tensor.elements().region().address + tensor.origin() * size_of(tensor.type());
  managed.dl_tensor = {reinterpret_cast<void*>(address),
                       location(*array.open),
                       static_cast<int32_t>(array.rank()),
                       dlpack_type(array.element()),
                       held->shape.begin(),
                       held->strides.begin(),
                       0};
  managed.manager_ctx = held;
  managed.deleter = [](Managed* self) {
    const std::unique_ptr<Export> gone(static_cast<Export*>(self->manager_ctx));
    // The pool will hand this memory out again, while the other library may still have work queued on it.
    try {
      if (gone->stream != no_stream) order_after(gone->array.open->device, stream_numbered(gone->stream));
    } catch (const Error& error) {
      log_message(LogLevel::warning, error.what());
    }
  };
  if constexpr (requires { managed.version; }) {
    managed.version = {DLPACK_MAJOR_VERSION, 0};
    managed.flags = copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0;
  }
  return nb::steal(PyCapsule_New(&managed, capsule_name<Managed>, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, capsule_name<Managed>)) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
    unused->deleter(unused);
  }));
}

}  // namespace

Foreign from_dlpack(nb::handle object, OpenDevice& device) {
  const DLDevice from = location(object.attr("__dlpack_device__")());
  nb::dict options;
  if (from.device_type == kDLCUDA && same(from, location(device)))
    options["stream"] = reinterpret_cast<intptr_t>(cuda_stream(device.device));
  else if (!is_host(from))
    options["dl_device"] = nb::make_tuple(int{kDLCPU}, 0);
  const nb::object produce = object.attr("__dlpack__");
  nb::object capsule;
  try {
    capsule = produce("max_version"_a = nb::make_tuple(DLPACK_MAJOR_VERSION, 0), **options);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = produce(**options);  // a library from before DLPack 1.0
  }
  Foreign foreign = PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensor>)
                        ? consume<DLManagedTensor>(capsule, "used_dltensor")
                        : consume<DLManagedTensorVersioned>(capsule, "used_dltensor_versioned");
  if (foreign.on_cuda && !options.contains("stream")) throw nb::buffer_error("the array cannot leave its device");
  foreign.read_only |= options.contains("dl_device");
  return foreign;
}

OpenDevice* cuda_device_of(nb::handle object) {
  if (!nb::hasattr(object, "__dlpack_device__")) return nullptr;
  const DLDevice device = location(object.attr("__dlpack_device__")());
  return device.device_type == kDLCUDA ? &device_of(nb::str(fmt::format("cuda:{}", device.device_id).c_str()))
                                       : nullptr;
}

void order_foreign_stream(const OpenDevice& device, bool after_device) {
  // DLPack orders a consumer after a producer and never the reverse, so only the producer can name its stream.
  intptr_t stream = default_stream;
  if (const nb::object torch = nb::steal(PyImport_GetModule(nb::str("torch").ptr())); torch.is_valid())
    if (const nb::object cuda = torch.attr("cuda"); nb::cast<bool>(cuda.attr("is_initialized")()))
      stream = nb::cast<intptr_t>(cuda.attr("current_stream")(location(device).device_id).attr("cuda_stream"));
  (after_device ? order_before : order_after)(device.device, stream_numbered(stream));
}

nb::tuple dlpack_device(const Array& array) {
  const DLDevice device =
      array.open->device.features().has(Feature::cuda) ? location(*array.open) : DLDevice{kDLCPU, 0};
  return nb::make_tuple(int{device.device_type}, device.device_id);
}

nb::object to_dlpack(const Array& array, nb::handle stream, nb::handle max_version, nb::handle device,
                     nb::handle copy) {
  const DLDevice own = location(*array.open), wanted = location(device.is_none() ? dlpack_device(array) : device);
  const bool moves = !same(own, wanted) || (wanted.device_type != kDLCPU && wanted.device_type != kDLCUDA);
  if (moves && wanted.device_type != kDLCPU) throw nb::buffer_error("an array leaves its device only for the CPU");
  // PyTorch ends the process when it meets a negative stride.
  const bool unfit = std::ranges::any_of(array.tensor.strides(), [](int64_t stride) { return stride < 0; });
  if ((moves || unfit) && copy.is(Py_False))
    throw nb::buffer_error(moves ? "this device's memory can only be copied" : "negative strides need a copy");

  const bool copied = moves || unfit || copy.is(Py_True);
  const Array given = moves ? on_host(to_numpy(array)) : copied ? copy_of(array) : array;
  intptr_t consumer = no_stream;
  if (wanted.device_type == kDLCUDA) {
    consumer = stream.is_none() ? default_stream : nb::cast<intptr_t>(stream);
    if (consumer != no_stream) order_before(given.open->device, stream_numbered(consumer));
  } else {
    given.open->device.wait();
  }
  const bool versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
  return versioned ? capsule_of<DLManagedTensorVersioned>(given, consumer, copied)
                   : capsule_of<DLManagedTensor>(given, consumer, copied);
}

}  // namespace treadle::python
