// Devices, and what they say about themselves.
#include <fmt/format.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <list>

#include "core/exchange.hpp"

namespace treadle::python {
namespace {

OpenDevice& open_device(std::string_view name, const std::vector<std::string>& without = {}) {
  static auto& all = *new std::list<OpenDevice>;
  Features features;
  for (const std::string& feature_name : without) {
    const auto feature = feature_named(feature_name);
    if (!feature) throw ShapeError("Device", "without", fmt::format("has \"{}\", which is no feature", feature_name));
    features.add(*feature);
  }
  const Device device = Device::open(name, features);
  const auto found = std::ranges::find(all, device, &OpenDevice::device);
  return found != all.end() ? *found : all.emplace_back(device);
}

/// Gives `type` the fields of the `DeviceInfo` that `info` finds in it.
template <class T>
void add_info(nb::class_<T>& type, auto info) {
  type.def_prop_ro(
          "id", [info](const T& self) { return info(self).id; }, "Such as \"cuda:0\".")
      .def_prop_ro("backend", [info](const T& self) { return info(self).backend; })
      .def_prop_ro(
          "name", [info](const T& self) { return info(self).name; }, "The maker's name for it.")
      .def_prop_ro("kind", [info](const T& self) { return name_of(info(self).kind); })
      .def_prop_ro("memory_bytes", [info](const T& self) { return info(self).memory_bytes; })
      .def_prop_ro("limits", [info](const T& self) { return info(self).limits; })
      .def_prop_ro("features", [info](const T& self) {
        std::vector<std::string_view> names;
        info(self).features.for_each([&](Feature feature) { names.push_back(name_of(feature)); });
        return names;
      });
}

void bind_descriptions(nb::module_& module) {
  nb::class_<Limits>(module, "Limits", "The sizes that a device works in.")
      .def_ro("compute_units", &Limits::compute_units)
      .def_ro("subgroup_width", &Limits::subgroup_width)
      .def_ro("shared_bytes", &Limits::shared_bytes)
      .def_ro("group_threads", &Limits::group_threads)
      .def_ro("group_size", &Limits::group_size)
      .def_ro("group_count", &Limits::group_count)
      .def_ro("buffer_bytes", &Limits::buffer_bytes);
  nb::class_<MemoryUse>(module, "MemoryUse", "What a device's pool holds, in bytes, and how often it has grown.")
      .def_ro("in_use", &MemoryUse::in_use)
      .def_ro("peak", &MemoryUse::peak)
      .def_ro("reserved", &MemoryUse::reserved)
      .def_ro("driver_allocations", &MemoryUse::driver_allocations);
  nb::class_<DeviceInfo> info(module, "DeviceInfo", "A device, or a back end that has none.");
  add_info(info, std::identity());
  info.def_ro("usable", &DeviceInfo::usable, "Whether it can be opened.")
      .def_ro("skipped", &DeviceInfo::skipped, "Why it is never the default; empty if it can be.")
      .def("__repr__", [](const DeviceInfo& self) {
        return fmt::format("<{}: {}>", self.id, self.usable ? self.name : self.skipped);
      });
  module.def("devices", Device::list, "backend"_a = "", "Every device, or those of one back end.");
}

Future<> submit(DeviceObject self, const Recording& recording) {
  if (recording.shares_cuda_memory) order_foreign_stream(*self.open, false);
  Future<> done = unlocked([&] { return self.open->device.submit(recording.commands); });
  if (recording.shares_cuda_memory) order_foreign_stream(*self.open, true);
  return done;
}

}  // namespace

OpenDevice& device_of(nb::handle device) {
  if (nb::isinstance<DeviceObject>(device)) return *nb::cast<DeviceObject&>(device).open;
  if (nb::isinstance<nb::str>(device)) return open_device(nb::borrow<nb::str>(device).c_str());
  if (!device.is_none()) nb::raise_type_error("device must be a Device or a name, not %s", nb::repr(device).c_str());
  return open_recording() ? *open_recording()->open : open_device({});
}

OpenDevice& host() {
  static OpenDevice& cpu = open_device("cpu");
  return cpu;
}

void bind_devices(nb::module_& module) {
  bind_descriptions(module);
  nb::class_<DeviceObject> device(module, "Device", "Where arrays live and operations run.");
  add_info(device, [](const DeviceObject& self) -> const DeviceInfo& { return self.open->device.info(); });
  device
      .def(
          "__init__",
          [](DeviceObject* self, std::string_view name, const std::vector<std::string>& without) {
            new (self) DeviceObject{&open_device(name, without)};
          },
          "name"_a = "", "without"_a = nb::tuple(),
          "Opens \"cpu\", \"vulkan:1\" and so on, or the default. It acts as if it lacked the features in `without`.")
      .def(
          "record", [](DeviceObject self) { return Recording{self.open, self.open->device.record()}; },
          "Empty commands. In their `with` block, operations are recorded and do not run.")
      .def("submit", submit, "commands"_a, "Runs `commands` after all that was submitted before.")
      .def(
          "wait", [](DeviceObject self) { unlocked([&] { self.open->device.wait(); }), run_deferred(); },
          "Waits for all that was submitted, and raises a fault that nothing has reported yet.")
      .def("memory", [](DeviceObject self) { return self.open->device.memory(); })
      .def(
          "trim", [](DeviceObject self) { self.open->device.trim(); }, "Gives unused memory back to the driver.")
      .def(
          "__eq__", [](DeviceObject a, DeviceObject b) { return a.open == b.open; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](DeviceObject self) { return reinterpret_cast<intptr_t>(self.open); })
      .def("__repr__", [](DeviceObject self) { return fmt::format("Device('{}')", self.open->device.info().id); });
}

}  // namespace treadle::python
