#include "core/call.hpp"

#include <fmt/format.h>

namespace treadle::python {
namespace {

bool given(nb::handle keyword) { return keyword.is_valid() && !keyword.is_none(); }

OpenDevice* own_device_of(nb::handle object) {
  if (const Array* array = as_array(object)) return array->open;
  return nb::isinstance<HandleObject>(object) ? nb::inst_ptr<HandleObject>(object)->open : nullptr;
}

/// What `find` says of `object`, of the first item of a list, or of any part of a tuple or a dictionary.
OpenDevice* device_in(nb::handle object, OpenDevice* (*find)(nb::handle)) {
  if (!given(object)) return nullptr;
  if (OpenDevice* found = find(object)) return found;
  if (PyList_Check(object.ptr())) return nb::len(object) != 0 ? find(nb::object(object[0])) : nullptr;
  if (PyDict_Check(object.ptr())) return device_in(nb::tuple(object.attr("values")()), find);
  if (PyTuple_Check(object.ptr()))
    for (nb::handle part : object)
      if (OpenDevice* found = device_in(part, find)) return found;
  return nullptr;
}

}  // namespace

Call::Call(const char* operation, std::span<PyObject* const> arguments, std::span<const std::string> names,
           const Keywords& keywords, OpenDevice* device)
    : operation_(operation),
      arguments_(arguments),
      names_(names),
      keywords_(keywords),
      open_(device ? device : &choose_device()) {
  if (recording_ && recording_->open != open_)
    throw ShapeError(operation, "device",
                     fmt::format("is {}, but the open recording is for {}", open_->device.info().id,
                                 recording_->open->device.info().id));
  if (recording_) transaction_.emplace(recording_->commands);
}

OpenDevice& Call::choose_device() const {
  if (given(keywords_.device)) return device_of(keywords_.device);
  if (recording_) return *recording_->open;
  for (auto find : {own_device_of, cuda_device_of}) {
    for (PyObject* argument : arguments_)
      if (OpenDevice* found = device_in(argument, find)) return *found;
    if (OpenDevice* found = device_in(keywords_.out, find)) return *found;
  }
  return device_of(nb::none());
}

Mode Call::mode() {
  const nb::handle wanted = keywords_.deterministic;
  return given(wanted) && Value(*this, wanted.ptr(), "deterministic").boolean() ? Mode::deterministic : Mode::fast;
}

Commands& Call::commands() {
  if (recording_) return recording_->commands;
  return own_commands_ ? *own_commands_ : own_commands_.emplace(device().record());
}

const void* Call::family(const std::type_info& type, std::shared_ptr<void> (*make)(const Device&, Mode)) {
  const Mode wanted = mode();
  auto& family = open_->families[static_cast<size_t>(wanted)][type];
  if (!family) family = make(device(), wanted);
  return family.get();
}

Array Call::array(nb::handle object, const char* name, bool written) {
  if (const Array* own = as_array(object)) return *own;
  Foreign foreign;
  try {
    foreign = foreign_of(object, *open_);
  } catch (const nb::builtin_exception& error) {
    throw nb::builtin_exception(error.type(), fmt::format("{}: {}: {}", operation_, name, error.what()).c_str());
  }
  if (written && foreign.read_only) throw ShapeError(operation_, name, "is not an array that can be written in place");
  if (foreign.on_cuda) {
    (recording_ ? recording_->shares_cuda_memory : shares_cuda_memory_) = true;
    return to_device(foreign, *open_, Sharing::if_possible);
  }
  // A recording takes a host array's values as they are now, so that it means the same on every device.
  if (written && recording_) throw ShapeError(operation_, name, "must be on the device, to be recorded: use asarray");
  Array array = to_device(foreign, *open_, recording_ ? Sharing::never : Sharing::if_possible);
  writes_host_memory_ |= written;
  if (written && !reaches(*open_, foreign)) stand_ins_.emplace_back(foreign, array);
  return array;
}

Out Call::out() {
  Out out;
  if (!given(keywords_.out)) return out;
  const auto tensor = [&](nb::handle object) { return given(object) ? array(object, "out", true).tensor : Tensor(); };
  if (!PyTuple_Check(keywords_.out.ptr())) return {tensor(keywords_.out)};
  for (size_t index = 0; nb::handle object : keywords_.out)
    (index++ == 0 ? out : out.rest.emplace_back()) = tensor(object);
  return out;
}

Variant Call::variant() {
  return given(keywords_.variant) ? Variant{Value(*this, keywords_.variant.ptr(), "variant").text()} : Variant{};
}

void Call::give(nb::object result) {
  if (result_.is_valid()) earlier_results_.push_back(std::move(result_));
  result_ = std::move(result);
}

void Call::give_array(const Tensor& tensor, bool is_complex) {
  give(tensor ? nb::cast(Array{open_, tensor, is_complex}) : nb::none());
}

void Call::give_handle(std::shared_ptr<void> object, const std::type_info& type) {
  give(nb::cast(HandleObject{open_, std::move(object), &type}));
}

void Call::gather(size_t count) {
  give({});
  nb::list items;
  for (const nb::object& item : std::span(earlier_results_).last(count)) items.append(item);
  earlier_results_.resize(earlier_results_.size() - count);
  result_ = nb::tuple(items);
}

void Call::check_out_count() const {
  const auto count = [](nb::handle object) {
    return given(object) && PyTuple_Check(object.ptr()) ? nb::len(object) : 1;
  };
  const size_t arrays = count(keywords_.out), results = count(result_);
  if (arrays > results)
    throw ShapeError(operation_, "out", fmt::format("has {} arrays, but the operation gives {}", arrays, results));
}

nb::object Call::finish() {
  check_out_count();
  if (own_commands_)
    unlocked([&] {
      const Future<> done = device().submit(*own_commands_);
      if (writes_host_memory_) done.wait();  // nothing that reads it later could report a fault
    });
  if (shares_cuda_memory_) order_foreign_stream(*open_, true);
  for (const auto& [foreign, array] : stand_ins_) {
    Commands commands = host().device.record();
    record_copy(commands, on_host(to_numpy(array)).tensor, to_device(foreign, host(), Sharing::if_possible).tensor);
    host().device.submit(commands);
  }
  return std::move(result_);
}

}  // namespace treadle::python
