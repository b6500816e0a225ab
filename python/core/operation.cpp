// Definitions as Python functions.
#include "core/operation.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <list>
#include <map>
#include <ranges>

#include "core/call.hpp"

namespace treadle::python {
namespace {

/// Room for the longest signature, on the stack.
constexpr size_t most_parameters = 32;

/// A definition whose signature has been read.
struct Operation {
  Operation(Definition from, std::string_view full_name);
  /// Matches Python's arguments with the parameters, and runs it.
  nb::object operator()(PyObject* const* given, size_t count, PyObject* keywords) const;

  Definition definition;
  std::string name, documentation;
  /// The signature's parameters, and then the keywords that it gains.
  std::vector<std::string> names;
  std::vector<PyObject*> interned, defaults;
  size_t positional = 0;
  PyMethodDef method{};
};

std::vector<void (*)()>& registrations() {
  static std::vector<void (*)()> all;
  return all;
}

// Neither is destroyed, because Python's functions point into them.
std::list<Operation>& operations = *new std::list<Operation>;
std::map<std::string, Operation>& variant_lists = *new std::map<std::string, Operation>;

Operation::Operation(Definition from, std::string_view full_name) : definition(std::move(from)), name(full_name) {
  const std::string& signature = definition.signature;
  const size_t open = signature.find('(');
  std::string parameters = signature.substr(open + 1, signature.rfind(')') - open - 1);
  parameters += parameters.empty() ? "*" : parameters.find('*') == std::string::npos ? ", *" : "";
  parameters += fmt::format(", device=None, deterministic=False{}{}", definition.has_out ? ", out=None" : "",
                            definition.has_variant ? ", variant=None" : "");
  documentation = fmt::format("{}({})\n--\n\n{}", name.substr(name.rfind('.') + 1), parameters, definition.summary);

  // Python itself reads the names and the defaults.
  const nb::object lambda = nb::builtins()["eval"](fmt::format("lambda {}: None", parameters), nb::dict());
  const nb::object code = lambda.attr("__code__"), last = lambda.attr("__defaults__");
  const nb::object by_keyword = lambda.attr("__kwdefaults__");
  positional = nb::cast<size_t>(code.attr("co_argcount"));
  const size_t required = positional - (last.is_none() ? 0 : nb::len(last));
  for (nb::handle parameter : code.attr("co_varnames")) {
    const size_t index = names.size();
    names.push_back(nb::cast<std::string>(parameter));
    interned.push_back(parameter.inc_ref().ptr());
    nb::handle value = PyDict_GetItem(by_keyword.ptr(), parameter.ptr());
    if (index >= required && index < positional) value = PyTuple_GetItem(last.ptr(), index - required);
    defaults.push_back(value.inc_ref().ptr());
  }
  const size_t named = names.size() - 2 - definition.has_out - definition.has_variant;
  if (named != definition.hints.size() || names.size() > most_parameters)
    throw Error(
        fmt::format("{} names {} parameters, and its function takes {}", signature, named, definition.hints.size()));
}

nb::object Operation::operator()(PyObject* const* given, size_t count, PyObject* keywords) const {
  if (count > positional)
    nb::raise_type_error("%s takes %zu arguments by position, and was given %zu", name.c_str(), positional, count);
  std::array<PyObject*, most_parameters> values{};
  std::ranges::copy(defaults, values.begin());
  std::copy_n(given, count, values.begin());
  for (Py_ssize_t i = 0, size = keywords ? PyTuple_Size(keywords) : 0; i < size; ++i) {
    const nb::handle keyword = PyTuple_GetItem(keywords, i);
    auto found = std::ranges::find(interned, keyword.ptr());
    if (found == interned.end()) found = std::ranges::find_if(interned, [&](nb::handle n) { return n.equal(keyword); });
    const size_t index = found - interned.begin();
    if (found == interned.end() || index < count)
      nb::raise_type_error(index < count ? "%s was given %s twice" : "%s has no parameter %s", name.c_str(),
                           nb::repr(keyword).c_str());
    values[index] = given[count + i];
  }
  size_t next = definition.hints.size();
  for (size_t index = 0; index < next; ++index)
    if (!values[index]) nb::raise_type_error("%s needs the argument '%s'", name.c_str(), names[index].c_str());

  const std::span arguments(values.data(), next);
  const auto take = [&](bool has) { return has ? values[next++] : nullptr; };
  Call call(name.c_str(), arguments, names,
            {take(true), take(true), take(definition.has_out), take(definition.has_variant)});
  definition.run(call);
  return call.finish();
}

/// Sets Python's error to what nanobind makes of the exception in flight.
void raise_current() {
  static std::exception_ptr pending;
  static const nb::handle rethrow =
      nb::cpp_function([] { std::rethrow_exception(std::exchange(pending, {})); }).release();
  pending = std::current_exception();
  PyObject_CallNoArgs(rethrow.ptr());
}

// Python calls this directly: nanobind's own way with `*args` and `**kwargs` builds a tuple and a dictionary.
PyObject* call_operation(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* keywords) {
  try {
    nb::object result = (*static_cast<const Operation*>(PyCapsule_GetPointer(self, nullptr)))(given, count, keywords);
    run_deferred();
    return result.release().ptr();
  } catch (...) {
    raise_current();
    return nullptr;
  }
}

nb::object function_for(Operation& operation) {
  operation.method = {operation.name.c_str() + (operation.name.rfind('.') + 1),
                      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&call_operation)),
                      METH_FASTCALL | METH_KEYWORDS, operation.documentation.c_str()};
  return nb::steal(PyCFunction_NewEx(&operation.method, nb::capsule(&operation).ptr(), nb::str("treadle").ptr()));
}

nb::object list_variants(nb::handle operation, const nb::args& arguments, const nb::kwargs& keywords) {
  const std::string name = nb::cast<std::string>(nb::getattr(operation, "__name__", operation));
  const auto found = variant_lists.find(name.substr(name.rfind('.') + 1));
  if (found == variant_lists.end()) throw ShapeError("variants", "operation", "is " + name + ", which has none");
  return nb::list(function_for(found->second)(*arguments, **keywords));
}

/// Puts each operation in `module`, or in the module within it that its name starts with.
void publish(nb::module_& module) {
  nb::dict hints;
  for (Operation& operation : operations) {
    const std::string& name = operation.name;
    nb::module_ home = module;
    if (const size_t dot = name.find('.'); dot != std::string::npos)
      home = module.def_submodule(name.substr(0, dot).c_str());
    const nb::object function = function_for(operation);
    if (nb::hasattr(home, operation.method.ml_name)) throw Error(name + " is defined twice");
    home.attr(operation.method.ml_name) = function;
    hints[name.c_str()] = nb::make_tuple(operation.definition.hints, operation.definition.result_hint);
  }
  module.attr("_hints") = hints;
}

}  // namespace

Registration::Registration(void (*definitions)()) { registrations().push_back(definitions); }

void add_operation(Definition definition) {
  const std::string name = definition.signature.substr(0, definition.signature.find('('));
  operations.emplace_back(std::move(definition), name);
}

void add_variants(Definition definition) {
  const std::string names = definition.signature.substr(0, definition.signature.find('('));
  for (auto word : std::views::split(names, ' ')) {
    const std::string name(word.begin(), word.end());
    variant_lists.try_emplace(name.substr(name.rfind('.') + 1), definition, name);
  }
}

void bind_operations(nb::module_& module) {
  nb::class_<HandleObject>(module, "Handle", "What one operation has prepared for another, such as packed weights.")
      .def_prop_ro("device", [](const HandleObject& self) { return DeviceObject{self.open}; });
  module.def("variants", list_variants, "operation"_a, "args"_a, "kwargs"_a,
             nb::sig("def variants(operation: object, *args: object, **kwargs: object) -> list[str]"),
             "The names that an operation takes as `variant` on `device`. Some also need a dtype, or the operands.");
  for (auto definitions : registrations()) definitions();
  publish(module);
}

}  // namespace treadle::python
