// Python's objects as C++ values.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "core/call.hpp"
#include "core/conversions.hpp"

namespace treadle::python {
namespace {

nb::handle python(void* object) { return static_cast<PyObject*>(object); }

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> all;
  for (auto word : std::views::split(text, ' ')) all.emplace_back(word.begin(), word.end());
  return all;
}

/// The kind of one of NumPy's scalars, which are not Python's.
Value::Kind scalar_kind(nb::handle object) {
  static const nb::handle generic = nb::object(numpy().attr("generic")).release();
  if (!nb::isinstance(object, generic)) return Value::Kind::other;
  if (nb::isinstance(object, numpy().attr("bool_"))) return Value::Kind::boolean;
  return PyIndex_Check(object.ptr()) ? Value::Kind::integer : Value::Kind::real;
}

}  // namespace

void Value::refuse(std::string_view expected) const {
  PyErr_Clear();
  const nb::handle object = python(object_);
  const nb::str found = kind() == Kind::other ? nb::inst_name(object) : nb::repr(object);
  throw nb::type_error(
      fmt::format("{}: {} must be {}, not {:.80}", call_.operation(), name_, expected, found.c_str()).c_str());
}

Value::Kind Value::kind() const {
  const nb::handle object = python(object_);
  if (object.is_none()) return Kind::none;
  if (PyBool_Check(object.ptr())) return Kind::boolean;
  if (PyLong_Check(object.ptr())) return Kind::integer;
  if (as_array(object)) return Kind::other;
  if (PyFloat_Check(object.ptr())) return Kind::real;
  if (PyUnicode_Check(object.ptr())) return Kind::text;
  if (PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())) return Kind::sequence;
  if (nb::isinstance<ParamObject>(object)) return Kind::param;
  return nb::isinstance<HandleObject>(object) ? Kind::handle : scalar_kind(object);
}

bool Value::boolean() const {
  if (kind() != Kind::boolean && kind() != Kind::integer) refuse("True or False");
  return PyObject_IsTrue(python(object_).ptr()) != 0;
}

int64_t Value::integer(int64_t least, int64_t most) const {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(python(object_).ptr(), &overflow);
  if (value == -1 && PyErr_Occurred()) refuse("an integer");
  if (overflow != 0 || value < least || value > most)
    throw ShapeError(call_.operation(), name_,
                     fmt::format("is {}, but must be from {} to {}", nb::str(python(object_)).c_str(), least, most));
  return value;
}

double Value::real() const {
  const double value = PyFloat_AsDouble(python(object_).ptr());
  if (value == -1 && PyErr_Occurred()) refuse("a number");
  return value;
}

std::string Value::text() const {
  if (kind() != Kind::text) refuse("a string");
  return nb::borrow<nb::str>(python(object_)).c_str();
}

size_t Value::choice(std::string_view names) const {
  const std::string wanted = kind() == Kind::none ? "none" : text();
  for (size_t index = 0; auto word : std::views::split(names, ' ')) {
    if (std::ranges::equal(word, wanted)) return index;
    ++index;
  }
  throw ShapeError(call_.operation(), name_,
                   fmt::format("is \"{}\", but must be one of {}", wanted, fmt::join(words(names), ", ")));
}

DType Value::dtype() const {
  const Element element = element_of(python(object_));
  if (element.is_complex) throw ShapeError(call_.operation(), name_, "cannot be complex");
  return element.type;
}

size_t Value::size(size_t expected) const {
  const Py_ssize_t size = PySequence_Size(python(object_).ptr());
  if (size < 0) refuse("a sequence");
  if (expected != 0 && static_cast<size_t>(size) != expected)
    throw ShapeError(call_.operation(), name_, fmt::format("has {} values, but must have {}", size, expected));
  return size;
}

Value Value::operator[](size_t index) const { return {call_, call_.keep(python(object_)[index]), name_}; }

Complex Value::complex(bool written) const {
  if (python(object_).is_none()) return {{}, false};
  Array array = call_.array(python(object_), name_, written);
  return {std::move(array.tensor), array.is_complex};
}

Tensor Value::tensor(bool written) const {
  Complex array = complex(written);
  if (array.is_complex) throw ShapeError(call_.operation(), name_, "cannot be complex");
  return array;
}

const AnyParam& Value::param(DType type) const {
  if (kind() != Kind::param) refuse("a Param");
  const ParamObject& held = *nb::inst_ptr<ParamObject>(python(object_));
  if (held.type != type)
    throw ShapeError(call_.operation(), name_,
                     fmt::format("is a Param of {}, but must be one of {}", name_of(held.type), name_of(type)));
  return held.any();
}

std::shared_ptr<void> Value::handle(const std::type_info& type) const {
  if (kind() != Kind::handle || *nb::inst_ptr<HandleObject>(python(object_))->type != type)
    refuse("a Handle that was made for it");
  return nb::inst_ptr<HandleObject>(python(object_))->object;
}

std::string literal_hint(std::string_view names) {
  return fmt::format("Literal['{}']", fmt::join(words(names), "', '"));
}

std::string joined(std::initializer_list<std::string> parts, const char* separator) {
  return fmt::to_string(fmt::join(parts.begin(), parts.end(), separator));
}

}  // namespace treadle::python
