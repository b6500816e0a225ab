// Arrays, and the ways to make one.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>

#include "core/call.hpp"
#include "core/views.hpp"

namespace treadle::python {
namespace {

/// Python's operators, each with the operation that it stands for.
using Operator = std::pair<const char*, const char*>;
constexpr Operator arithmetic[] = {{"add", "add"},
                                   {"sub", "subtract"},
                                   {"mul", "multiply"},
                                   {"truediv", "divide"},
                                   {"floordiv", "floor_divide"},
                                   {"mod", "remainder"},
                                   {"pow", "pow"},
                                   {"matmul", "matmul"},
                                   {"and", "bitwise_and"},
                                   {"or", "bitwise_or"},
                                   {"xor", "bitwise_xor"},
                                   {"lshift", "bitwise_left_shift"},
                                   {"rshift", "bitwise_right_shift"}};
constexpr Operator comparisons[] = {{"lt", "less"},          {"le", "less_equal"}, {"gt", "greater"},
                                    {"ge", "greater_equal"}, {"eq", "equal"},      {"ne", "not_equal"}};
constexpr Operator unary[] = {{"neg", "negative"}, {"abs", "abs"}, {"invert", "bitwise_invert"}};

void add_operators(nb::class_<Array>& type, nb::handle module) {
  const auto special = [](const char* prefix, const char* name) { return fmt::format("__{}{}__", prefix, name); };
  const auto forward = [module](const char* name) {
    return [=](nb::handle_t<Array> self, nb::handle other) -> nb::typed<nb::object, Array> {
      return module.attr(name)(self, other);
    };
  };
  for (const auto& [symbol, name] : arithmetic) {
    type.def(special("", symbol).c_str(), forward(name));
    type.def(special("r", symbol).c_str(),
             [=](nb::handle_t<Array> self, nb::handle other) -> nb::typed<nb::object, Array> {
               return module.attr(name)(other, self);
             });
    type.def(special("i", symbol).c_str(), [=](nb::handle_t<Array> self, nb::handle other) {
      return module.attr(name)(self, other, "out"_a = self), self;
    });
  }
  for (const auto& [symbol, name] : comparisons) type.def(special("", symbol).c_str(), forward(name));
  for (const auto& [symbol, name] : unary)
    type.def(special("", symbol).c_str(),
             [=](nb::handle_t<Array> self) -> nb::typed<nb::object, Array> { return module.attr(name)(self); });
  type.attr("__array_priority__") = 1000;  // so that NumPy leaves `ndarray + Array` to these
}

/// `object` as `wanted`, converted on the host.
nb::object converted(nb::handle object, Element wanted) {
  if (nb::hasattr(object, "dtype") && element_of(object.attr("dtype")) == wanted) return nb::borrow(object);
  const bool needs_dlpack =
      !as_array(object) && nb::hasattr(object, "__dlpack__") && !nb::hasattr(object, "__array_interface__");
  return numpy().attr("asarray")(needs_dlpack ? to_numpy(on_host(object)) : object, numpy_dtype(wanted));
}

Array asarray(nb::handle given, nb::handle dtype, nb::handle device, std::optional<bool> copy) {
  const Array* const own = as_array(given);
  OpenDevice* home = own ? own->open : cuda_device_of(given);
  OpenDevice& target = device.is_none() && home ? *home : device_of(device);
  const bool is_numpy = nb::hasattr(given, "__array_interface__") && !dtype.is_none();
  nb::object object = nb::borrow(given);
  if (!dtype.is_none())
    object =
        is_numpy ? numpy().attr("asarray")(given, numpy_dtype(element_of(dtype))) : converted(given, element_of(dtype));
  if (own && object.is(given)) {
    if (&target == own->open) return copy == true ? copy_of(*own) : *own;
    object = to_numpy(*own);
  }
  const Foreign foreign = foreign_of(object, target);
  const bool shares = reaches(target, foreign) && !foreign.read_only && object.is(given);
  if (!shares && copy == false) throw ShapeError("asarray", "copy", "is False, but this needs a copy");
  return to_device(foreign, target, shares && copy != true ? Sharing::if_possible : Sharing::never);
}

template <auto... Contents>
Array new_array(nb::handle shape, nb::handle dtype, nb::handle device) {
  OpenDevice& open = device_of(device);
  const Element element = dtype.is_none() ? Element{DType::f32} : element_of(dtype);
  return {&open, Tensor(open.device, element.type, with_parts(dims_of(shape), element.is_complex), Contents...),
          element.is_complex};
}

void assign(const Array& array, nb::handle key, nb::handle values) {
  Call call("Array.__setitem__", *array.open);
  const nb::object source =
      as_array(values) || cuda_device_of(values) ? nb::borrow(values) : converted(values, array.element());
  const Array from = call.array(source, "values");
  if (from.is_complex != array.is_complex)
    throw ShapeError(call.operation(), "values", "must be complex if the array is, and only then");
  record_copy(call.commands(), from.tensor, indexed(array, key).tensor);
  call.finish();
}

nb::object as_numpy(nb::handle_t<Array> self, nb::handle dtype, std::optional<bool> copy) {
  const nb::object values =
      copy == false ? numpy().attr("from_dlpack")(self, "copy"_a = false) : to_numpy(*as_array(self));
  return numpy().attr("asarray")(values, dtype);
}

nb::str described(const Array& array) {
  return nb::str("Array({}, dtype={}, device='{}')")
      .format(numpy().attr("array2string")(to_numpy(array), "separator"_a = ", ", "prefix"_a = "Array("),
              numpy_dtype(array.element()), array.open->device.info().id.c_str());
}

using Integers = nb::typed<nb::tuple, int, nb::ellipsis>;

void add_attributes(nb::class_<Array>& type) {
  type.def_prop_ro("shape", [](const Array& self) -> Integers { return tuple_of(self.shape()); })
      .def_prop_ro(
          "strides", [](const Array& self) -> Integers { return tuple_of(self.strides()); }, "In elements.")
      .def_prop_ro("ndim", &Array::rank)
      .def_prop_ro("size", [](const Array& self) { return self.shape().product(); })
      .def_prop_ro("nbytes", [](const Array& self) { return self.shape().product() * self.element().size(); })
      .def_prop_ro(
          "dtype", [](const Array& self) { return nb::borrow(numpy_dtype(self.element())); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"))
      .def_prop_ro("device", [](const Array& self) { return DeviceObject{self.open}; })
      .def("__len__",
           [](const Array& self) {
             if (self.rank() == 0) throw nb::type_error("an array with no axes has no length");
             return self.tensor.extent(0);
           })
      .def("__repr__", described);
}

void add_transfers(nb::class_<Array>& type) {
  const auto item = [](const Array& self) { return to_numpy(self).attr("item")(); };
  type.def("__setitem__", assign, "key"_a.none(), "values"_a)
      .def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def(
          "to_device",
          [](nb::handle_t<Array> self, nb::handle device) { return asarray(self, nb::none(), device, {}); }, "device"_a,
          "The array itself if it is there, or else a copy.")
      .def("item", item, "The only element, as a Python number.")
      .def("tolist", [](const Array& self) { return to_numpy(self).attr("tolist")(); })
      .def("__float__", [item](const Array& self) { return nb::float_(item(self)); })
      .def("__int__", [item](const Array& self) { return nb::int_(item(self)); })
      .def("__bool__", [item](const Array& self) { return nb::bool_(item(self)); });
}

}  // namespace

Array* as_array(nb::handle object) {
  static const nb::handle type = nb::type<Array>();
  return object.type().is(type) && nb::inst_ready(object) ? nb::inst_ptr<Array>(object) : nullptr;
}

Dims with_parts(Dims dims, bool is_complex, int64_t last) {
  if (is_complex) dims.push_back(last);
  return dims;
}

Dims dims_of(nb::handle object) {
  Dims dims;
  const nb::object items = PySequence_Check(object.ptr()) ? nb::borrow(object) : nb::make_tuple(object);
  for (nb::handle item : items) {
    int64_t value = 0;
    if (!nb::try_cast(item, value)) nb::raise_type_error("%s is not made of integers", nb::repr(object).c_str());
    dims.push_back(value);
  }
  return dims;
}

nb::tuple tuple_of(const Dims& dims) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(dims.size())));
  for (Py_ssize_t index = 0; int64_t value : dims) PyTuple_SetItem(tuple.ptr(), index++, PyLong_FromLongLong(value));
  return tuple;
}

void bind_arrays(nb::module_& module) {
  nb::class_<Array> type(module, "Array", "Numbers on a device, with a shape and strides.", nb::is_final());
  add_attributes(type);
  add_views(type);
  add_transfers(type);
  add_operators(type, module);

  module.def("asarray", asarray, "obj"_a, nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none(),
             "copy"_a = nb::none(),
             "An array on `device`, which shares memory with `obj` if it can and `copy` is not True.");
  module.def(
      "from_dlpack",
      [](nb::handle x, nb::handle device, std::optional<bool> copy) {
        return asarray(x, nb::none(), device.is_none() && !as_array(x) && !cuda_device_of(x) ? nb::str("cpu") : device,
                       copy);
      },
      "x"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(), "As `asarray`, by default where `x` is.");
  module.def("zeros", new_array<>, "shape"_a, nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none(),
             "A new array of zeros, by default float32.");
  module.def("empty", new_array<uninitialized>, "shape"_a, nb::kw_only(), "dtype"_a = nb::none(),
             "device"_a = nb::none(), "A new array with no set contents, by default float32.");
}

}  // namespace treadle::python
