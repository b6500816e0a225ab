// Recordings, and what goes with them: futures, timestamps and parameters.
#include <vector>

#include "core/objects.hpp"

namespace treadle::python {
namespace {

/// Each holds a reference, since a `with` block may never end.
thread_local std::vector<nb::handle> open_recordings;

void set_param(const ParamObject& self, nb::handle value) {
  std::visit(
      [&]<class T>(const Param<T>& param) {
        T number{};
        if (!nb::try_cast(value, number))
          nb::raise_type_error("a Param of %s cannot hold %s", std::string(name_of(self.type)).c_str(),
                               nb::repr(value).c_str());
        param.set(number);
      },
      self.param);
}

template <class... T>
ParamObject make_param(Element element, std::variant<Param<T>...>*) {
  std::optional<ParamObject> made;
  ((element == Element{dtype_of<T>} ? void(made.emplace(Param<T>(), element.type)) : void()), ...);
  if (!made) nb::raise_type_error("a Param holds an integer or a float of 32 or 64 bits");
  return *made;
}

void init_param(ParamObject* self, nb::handle value, nb::handle dtype) {
  const Element usual{PyIndex_Check(value.ptr()) ? DType::i32 : DType::f32};
  const ParamObject made = make_param(dtype.is_none() ? usual : element_of(dtype), &self->param);
  set_param(made, value);
  new (self) ParamObject(made);
}

}  // namespace

Recording* open_recording() {
  return open_recordings.empty() ? nullptr : nb::inst_ptr<Recording>(open_recordings.back());
}

void bind_commands(nb::module_& module) {
  nb::class_<Future<>>(module, "Future", "Work that may still be running.")
      .def("ready", &Future<>::ready, "Whether `wait` would return, or raise, at once.")
      .def(
          "wait", [](const Future<>& self) { unlocked([&] { self.wait(); }), run_deferred(); },
          "Blocks until the work has finished, and raises its error if it had one.");
  nb::class_<Timestamp>(module, "Timestamp", "The moment when a device had finished every earlier command.")
      .def("seconds_since", &Timestamp::seconds_since, "earlier"_a, nb::call_guard<nb::gil_scoped_release>(),
           "The time since `earlier`, of the same recording, in its latest submission. Waits for that.");
  nb::class_<ParamObject>(module, "Param", "A number that recorded operations read anew at each submission.")
      .def("__init__", init_param, "value"_a = 0, "dtype"_a = nb::none(), "By default int32 or float32.")
      .def("set", set_param, "value"_a, "Changes the value for later submissions, without waiting for earlier ones.")
      .def("get", [](const ParamObject& self) {
        return std::visit([](const auto& param) { return nb::cast(param.get()); }, self.param);
      });
  nb::class_<Recording>(module, "Commands", "Operations that can be submitted any number of times.")
      .def_prop_ro("device", [](const Recording& self) { return DeviceObject{self.open}; })
      .def(
          "timestamp", [](Recording& self) { return self.commands.timestamp(); }, "Notes the device's time.")
      .def("__enter__", [](nb::handle_t<Recording> self) { return open_recordings.push_back(self.inc_ref()), self; })
      .def("__exit__", [](nb::handle_t<Recording> self, const nb::args&) {
        if (open_recordings.empty() || !open_recordings.back().is(self))
          throw Error("these commands are not the innermost that this thread is recording");
        open_recordings.pop_back();
        self.dec_ref();
      });
}

}  // namespace treadle::python
