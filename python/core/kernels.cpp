// Users' own kernels: compiling or loading them, and launching them.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <treadle/compile.hpp>

#include "core/kernel_arguments.hpp"

namespace treadle::python {
namespace {

/// Python's `Kernel`.
struct KernelObject {
  std::shared_ptr<const Module> module;
  AnyKernel kernel;
  /// What `with_group` and `with_shared` have set.
  Grid extras = 1;
};

/// Python's `Module`.
struct ModuleObject {
  explicit ModuleObject(const Module& module) : module(std::make_shared<Module>(module)) {}
  std::shared_ptr<const Module> module;
};

/// The argument of each parameter, given by position or by name.
std::vector<PyObject*> match(const KernelInfo& info, const nb::args& given, const nb::kwargs& named) {
  const char* const kernel = info.name.c_str();
  std::vector<PyObject*> values(info.parameters.size());
  if (given.size() > values.size())
    nb::raise_type_error("%s takes %zu arguments, and was given %zu", kernel, values.size(), given.size());
  for (size_t index = 0; index < given.size(); ++index) values[index] = given[index].ptr();
  for (const auto [key, value] : named) {
    const char* const name = nb::borrow<nb::str>(key).c_str();
    const size_t index = std::ranges::find(info.parameters, name, &TypeInfo::name) - info.parameters.begin();
    if (index == values.size()) nb::raise_type_error("%s has no parameter '%s'", kernel, name);
    if (values[index]) nb::raise_type_error("%s was given '%s' twice", kernel, name);
    values[index] = value.ptr();
  }
  for (size_t index = 0; index < values.size(); ++index)
    if (!values[index]) nb::raise_type_error("%s needs the argument '%s'", kernel, info.parameters[index].name.c_str());
  return values;
}

Grid with_extras(const KernelObject& self, Grid grid) {
  grid.group = self.extras.group;
  return grid.with_shared(self.extras.shared_bytes);
}

Grid grid_of(const KernelObject& self, nb::handle counts) {
  Dims dims = dims_of(counts);
  if (dims.empty() || dims.size() > 3 || std::ranges::min(dims) < 0)
    throw ShapeError(self.kernel.info().name, "the grid", "must be one to three counts, and is " + dims.text());
  while (dims.size() < 3) dims.push_back(1);
  return with_extras(self, Grid(dims[0], dims[1], dims[2]));
}

Groups groups_of(const KernelObject& self, nb::handle counts) {
  const Array* indirect = as_array(counts);
  if (!indirect) return grid_of(self, counts);
  Groups groups(indirect->tensor.as<uint32_t>());
  groups.grid = with_extras(self, groups.grid);
  return groups;
}

template <bool CountsGroups>
void launch(const KernelObject& self, nb::handle counts, const nb::args& given, nb::handle device,
            const nb::kwargs& named) {
  const KernelInfo& info = self.kernel.info();
  const std::vector<PyObject*> values = match(info, given, named);
  Call call(info.name.c_str(), values, {}, {.device = device});
  Arguments arguments(self.kernel);
  for (size_t index = 0; index < values.size(); ++index)
    set_argument(call, arguments, info.parameters[index], values[index]);
  if (CountsGroups)
    call.commands().dispatch(arguments, groups_of(self, counts));
  else
    call.commands().launch(arguments, grid_of(self, counts));
  call.finish();
  run_deferred();
}

void bind_kernel(nb::module_& module) {
  nb::class_<KernelObject>(module, "Kernel", "A compiled kernel.")
      .def_prop_ro("name", [](const KernelObject& self) { return self.kernel.info().name; })
      .def_prop_ro("group_size", [](const KernelObject& self) { return self.kernel.info().group_size; })
      .def_prop_ro(
          "parameters",
          [](const KernelObject& self) {
            std::vector<std::string> all;
            for (const TypeInfo& each : self.kernel.info().parameters) all.push_back(each.spelling + " " + each.name);
            return all;
          },
          "Each parameter's type and name.")
      .def("__call__", launch<false>, "__threads"_a, "args"_a, "device"_a = nb::none(), "kwargs"_a,
           "Runs that many threads, or the whole groups that cover them if the kernel declares its group.")
      .def("dispatch", launch<true>, "__groups"_a, "args"_a, "device"_a = nb::none(), "kwargs"_a,
           "Runs whole workgroups: that many, or as many as an array of three uint32 says when the device gets there.")
      .def(
          "with_shared", [](KernelObject self, size_t bytes) { return self.extras.shared_bytes = bytes, self; },
          "bytes"_a, "The same kernel, launched with that much workgroup memory for `dynamic_shared`.")
      .def(
          "with_group",
          [](KernelObject self, uint32_t x, uint32_t y, uint32_t z) { return self.extras.group = {x, y, z}, self; },
          "width"_a, "height"_a = 1, "depth"_a = 1, "The same kernel, whose workgroup must have this size.");
  nb::class_<ModuleObject>(module, "Module", "The kernels of one source or bundle.")
      .def(
          "kernel",
          [](const ModuleObject& self, std::string_view name) {
            return KernelObject{self.module, self.module->kernel(name)};
          },
          "name"_a = "", "The kernel called `name` or, with no name, the only one.")
      .def_prop_ro("kernels", [](const ModuleObject& self) {
        std::vector<KernelObject> all;
        for (const AnyKernel& kernel : self.module->kernels()) all.push_back({self.module, kernel});
        return all;
      });
}

using Texts = std::vector<std::string>;

template <class Source>
ModuleObject compile_source(const Source& source, std::string_view language_name, const std::string& entry,
                            const Texts& include_paths, const Texts& definitions, const Texts& backends,
                            nb::handle group, const std::map<std::string, std::string>& constants) {
  const std::optional<Language> language = language_named(language_name);
  if (!language) throw ShapeError("compile", "language", "is \"" + std::string(language_name) + "\", which is none");
  CompileOptions options{
      .include_paths = include_paths, .definitions = definitions, .backends = backends, .constants = constants};
  if (!group.is_none()) {
    const Dims sizes = dims_of(group);
    if (sizes.empty() || sizes.size() > 3 || std::ranges::min(sizes) <= 0 || sizes.product() > UINT32_MAX)
      throw ShapeError("compile", "group", "must be one to three sizes, and is " + sizes.text());
    std::ranges::copy(sizes, options.group_size.emplace(std::array{1u, 1u, 1u}).begin());
  }
  return unlocked([&] {
    if constexpr (std::same_as<Source, std::string>)
      return ModuleObject(compile(source, *language, entry, options).get());
    else
      return ModuleObject(compile_file(source, *language, entry, options).get());
  });
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_kernel(module);
  const auto add = [&](const char* name, auto function, nb::arg source, const char* summary) {
    module.def(name, function, source, "language"_a = "auto", "entry"_a = "", nb::kw_only(),
               "include_paths"_a = nb::tuple(), "definitions"_a = nb::tuple(), "backends"_a = nb::tuple(),
               "group"_a = nb::none(), "constants"_a = nb::dict(), summary);
  };
  add("compile", compile_source<std::string>, "source"_a, "Compiles the kernel called `entry`, or all of them.");
  add("compile_file", compile_source<std::filesystem::path>, "path"_a, "As `compile`, for a file.");
  module.def(
      "load", [](const std::filesystem::path& path) { return ModuleObject(Module::load(path)); }, "path"_a,
      "Reads a .treadle bundle, which needs no compiler.");
}

}  // namespace treadle::python
