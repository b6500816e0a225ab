#include "core/views.hpp"

#include <fmt/format.h>

#include "core/call.hpp"

namespace treadle::python {
namespace {

/// What `f(2, 3)` and `f((2, 3))` both give.
Dims spread(const nb::args& values) { return dims_of(values.size() == 1 ? values[0] : nb::handle(values)); }

/// Counted from the first, since the parts of complex numbers come after the last.
int64_t axis_of(const Array& array, int64_t axis) {
  const auto rank = static_cast<int64_t>(array.rank());
  if (axis < -rank || axis >= rank)
    throw ShapeError("Array", "axis", fmt::format("is {}, but there are {}", axis, rank));
  return axis < 0 ? axis + rank : axis;
}

Array transposed(const Array& array, int64_t a, int64_t b) {
  return array.with(array.tensor.transposed(axis_of(array, a), axis_of(array, b)));
}

Array permuted(const Array& array, Dims axes) {
  for (int64_t& axis : axes) axis = axis_of(array, axis);
  return array.with(array.tensor.permuted(with_parts(axes, array.is_complex, static_cast<int64_t>(array.rank()))));
}

Array reversed_axes(const Array& array) {
  Dims axes;
  for (size_t axis = array.rank(); axis-- > 0;) axes.push_back(static_cast<int64_t>(axis));
  return permuted(array, axes);
}

Array reshaped(const Array& array, const nb::args& extents) {
  const Dims shape = with_parts(spread(extents), array.is_complex);
  if (Tensor view = array.tensor.try_reshaped(shape)) return array.with(view);
  const Tensor copy(array.open->device, array.tensor.type(), array.tensor.shape(), uninitialized);
  Call call("reshape", *array.open);
  record_copy(call.commands(), array.tensor, copy);
  call.finish();
  return array.with(copy.reshaped(shape));
}

Array strided(const Array& array, nb::handle shape, nb::handle strides, int64_t offset) {
  const int64_t parts = array.is_complex ? 2 : 1;
  Dims steps = dims_of(strides);
  for (int64_t& step : steps) step *= parts;
  const Tensor& tensor = array.tensor;
  return array.with({tensor.elements(), tensor.type(), with_parts(dims_of(shape), array.is_complex),
                     with_parts(steps, array.is_complex, 1), tensor.origin() + offset * parts});
}

/// As NumPy's `view`: if the size of an element changes, so does the last axis.
Array retyped(const Array& array, nb::handle dtype) {
  const Element from = array.element(), to = element_of(dtype);
  if (from == to) return array;
  const Tensor& tensor = array.tensor;
  if (!from.is_complex && !to.is_complex && from.size() == to.size()) return array.with(tensor.viewed_as(to.type));
  const auto old_size = static_cast<int64_t>(size_of(from.type)), size = static_cast<int64_t>(size_of(to.type));
  Dims shape = array.shape(), strides = tensor.strides().part(0, array.rank());
  const size_t last = shape.size() - 1;
  bool fits = !shape.empty() && (shape[last] <= 1 || strides[last] == (from.is_complex ? 2 : 1)) &&
              shape[last] * from.size() % to.size() == 0 && tensor.origin() * old_size % size == 0;
  for (size_t axis = 0; fits && axis < last; ++axis) {
    fits = strides[axis] * old_size % static_cast<int64_t>(to.size()) == 0;
    strides[axis] = strides[axis] * old_size / size;
  }
  if (!fits)
    throw ShapeError("view", "dtype", "has another size, and needs a dense last axis that holds whole elements");
  shape[last] = static_cast<int64_t>(shape[last] * from.size() / to.size());
  strides[last] = to.is_complex ? 2 : 1;
  return {array.open,
          {tensor.elements(), to.type, with_parts(shape, to.is_complex), with_parts(strides, to.is_complex, 1),
           tensor.origin() * old_size / size},
          to.is_complex};
}

Array complex_part(const Array& array, int64_t part) {
  if (!array.is_complex && part == 1) throw ShapeError("imag", "array", "is not complex");
  return array.is_complex ? Array{array.open, array.tensor.select(-1, part)} : array;
}

}  // namespace

Array indexed(const Array& array, nb::handle key) {
  const nb::tuple items = PyTuple_Check(key.ptr()) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  size_t taken = 0, ellipses = 0;
  for (nb::handle item : items) (item.is(Py_Ellipsis) ? ellipses : taken) += !item.is_none();
  if (taken > array.rank() || ellipses > 1) throw nb::index_error("too many indices for the array");

  Tensor view = array.tensor;
  int64_t axis = 0;
  for (nb::handle item : items) {
    if (item.is(Py_Ellipsis)) {
      axis += static_cast<int64_t>(array.rank() - taken);
    } else if (item.is_none()) {
      Dims shape = view.shape();
      shape.insert(axis++, 1);
      view = view.reshaped(shape);
    } else if (PySlice_Check(item.ptr())) {
      const auto [first, stop, step, count] = nb::borrow<nb::slice>(item).compute(view.extent(axis));
      view = view.slice(axis++, first, static_cast<int64_t>(count), step);
    } else if (int64_t index = 0; !PyBool_Check(item.ptr()) && nb::try_cast(item, index)) {
      if (index < -view.extent(axis) || index >= view.extent(axis))
        throw nb::index_error(fmt::format("index {} is outside an axis of {}", index, view.extent(axis)).c_str());
      view = view.select(axis, index);
    } else {
      throw nb::index_error("an index is an integer, a slice, None or an ellipsis: for arrays, use take");
    }
  }
  return array.with(view);
}

void add_views(nb::class_<Array>& type) {
  type.def("__getitem__", indexed, "key"_a.none())
      .def_prop_ro("T", reversed_axes, "The view with its axes reversed.")
      .def_prop_ro(
          "mT", [](const Array& self) { return transposed(self, -2, -1); }, "The view with the last two exchanged.")
      .def_prop_ro("real", [](const Array& self) { return complex_part(self, 0); })
      .def_prop_ro("imag", [](const Array& self) { return complex_part(self, 1); })
      .def("swapaxes", transposed, "axis1"_a, "axis2"_a, "The view with two axes exchanged.")
      .def(
          "permute", [](const Array& self, const nb::args& axes) { return permuted(self, spread(axes)); },
          "The view whose axis `i` is this one's `axes[i]`.")
      .def("reshape", reshaped, "The same elements in another shape: a view if strides can say that, or else a copy.")
      .def(
          "broadcast_to",
          [](const Array& self, nb::handle shape) {
            return self.with(self.tensor.broadcast_to(with_parts(dims_of(shape), self.is_complex)));
          },
          "shape"_a, "The view that repeats it to `shape`.")
      .def("as_strided", strided, "shape"_a, "strides"_a, "offset"_a = 0,
           "Any view within its memory. `strides` and `offset` count elements.")
      .def("view", retyped, "dtype"_a, "The same bytes as another type.");
}

}  // namespace treadle::python
