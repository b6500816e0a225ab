// Errors and notices.
#include <nanobind/stl/string.h>

#include <treadle/debug.hpp>
#include <treadle/log.hpp>

#include "core/objects.hpp"

namespace treadle::python {
namespace {

/// Adds a class that `T` is raised as, with the attributes that `fields` gives. Later ones are tried first.
template <class T>
nb::handle add_error(nb::module_& module, const char* name, const char* summary, nb::handle bases,
                     nb::dict (*fields)(const T&) = nullptr) {
  static const nb::handle type =
      PyErr_NewExceptionWithDoc((std::string("treadle.") + name).c_str(), summary, bases.ptr(), nullptr);
  static const auto fields_of = fields;
  module.attr(name) = type;
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const T& error) {
      const nb::object raised = type(error.what());
      if (fields_of) raised.attr("__dict__").attr("update")(fields_of(error));
      PyErr_SetObject(type.ptr(), raised.ptr());
    }
  });
  return type;
}

template <class... Fields>
nb::dict dict_of(Fields&&... fields) {
  return nb::borrow<nb::dict>(nb::builtins()["dict"](std::forward<Fields>(fields)...));
}

void set_python_log(const nb::object& callback) {
  if (!callback.is_none() && !PyCallable_Check(callback.ptr()))
    throw nb::type_error("set_log: callback must be callable, or None");
  static nb::handle current;
  current.dec_ref();
  current = callback.inc_ref();
  if (callback.is_none()) return static_cast<void>(set_log({}));
  set_log([](LogLevel level, std::string_view message) {
    defer([level, text = std::string(message)] {
      try {
        if (!current.is_none()) current(level == LogLevel::warning ? "warning" : "validation", text);
      } catch (nb::python_error& error) {
        error.discard_as_unraisable(current);
      }
    });
  });
}

}  // namespace

void bind_errors(nb::module_& module) {
  const nb::handle base = add_error<Error>(module, "Error", "The base of Treadle's errors.", PyExc_RuntimeError);
  const auto also = [&](PyObject* other) { return nb::make_tuple(base, nb::handle(other)); };
  add_error<ShapeError>(
      module, "ShapeError", "An argument's type, shape or strides do not suit the operation.", also(PyExc_ValueError),
      [](const ShapeError& error) { return dict_of("operation"_a = error.operation, "argument"_a = error.argument); });
  add_error<Unsupported>(module, "Unsupported", "The device lacks something.", base, [](const Unsupported& error) {
    return dict_of("capability"_a = error.capability, "expected"_a = error.expected, "actual"_a = error.actual);
  });
  add_error<OutOfBounds>(module, "OutOfBounds", "A kernel used a bad index. The access touched nothing.",
                         also(PyExc_IndexError), [](const OutOfBounds& error) {
                           return dict_of("kernel"_a = error.kernel, "argument"_a = error.argument,
                                          "index"_a = error.index, "size"_a = error.size, "file"_a = error.file,
                                          "line"_a = error.line);
                         });
  add_error<AssertionFailed>(module, "AssertionFailed", "A kernel's `assert` failed.", also(PyExc_AssertionError),
                             [](const AssertionFailed& error) {
                               const auto [x, y, z] = error.thread;
                               return dict_of("kernel"_a = error.kernel, "condition"_a = error.condition,
                                              "thread"_a = nb::make_tuple(x, y, z), "file"_a = error.where.file,
                                              "line"_a = error.where.line);
                             });
  add_error<OutOfMemory>(module, "OutOfMemory", "The device could not allocate `requested` bytes.",
                         also(PyExc_MemoryError),
                         [](const OutOfMemory& error) { return dict_of("requested"_a = error.requested); });
  add_error<CompileError>(module, "CompileError", "Source could not be compiled, or code not loaded.", base);
  add_error<DeviceLost>(module, "DeviceLost", "The device stopped working; what it held is gone.", base);
  add_error<Cancelled>(module, "Cancelled", "The work was cancelled before it finished.", base);

  module.def("set_log", set_python_log, "callback"_a.none(),
             nb::sig("def set_log(callback: collections.abc.Callable[[str, str], object] | None) -> None"),
             "Sends notices to `callback(level, message)`, or to standard error.");
}

}  // namespace treadle::python
