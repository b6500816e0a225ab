// The extension module, and the way back to the interpreter from the runtime's threads.
#include <atomic>
#include <mutex>
#include <vector>

#include "core/objects.hpp"

namespace treadle::python {
namespace {

struct Deferred {
  std::mutex mutex;
  std::vector<std::function<void()>> steps;
  std::atomic<bool> any = false, scheduled = false;
};

/// Never destroyed, because devices let go of memory as the process ends.
Deferred& deferred() {
  static auto* const instance = new Deferred;
  return *instance;
}

}  // namespace

void defer(std::function<void()> step) {
  {
    const std::lock_guard lock(deferred().mutex);
    deferred().steps.push_back(std::move(step));
    deferred().any = true;
  }
  const auto run = [](void*) { return deferred().scheduled = false, run_deferred(), 0; };
  if (Py_IsInitialized() && !deferred().scheduled.exchange(true) && Py_AddPendingCall(run, nullptr) != 0)
    deferred().scheduled = false;
}

void run_deferred() {
  if (!deferred().any) return;
  std::vector<std::function<void()>> steps;
  {
    const std::lock_guard lock(deferred().mutex);
    steps.swap(deferred().steps);
    deferred().any = false;
  }
  for (const auto& step : steps) step();
}

}  // namespace treadle::python

NB_MODULE(_treadle, module) {
  using namespace treadle::python;
  nb::set_leak_warnings(false);  // devices and operations last as long as the process
  module.attr("__version__") = TREADLE_VERSION;
  module.attr("__name__") = "treadle";  // where users find the classes
  for (auto bind : {bind_errors, bind_devices, bind_commands, bind_arrays, bind_kernels, bind_operations}) bind(module);
  module.attr("__name__") = "treadle._treadle";
}
