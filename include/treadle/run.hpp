// One kernel on ordinary host data, in one call.
#pragma once

#include <type_traits>

#include <treadle/arguments.hpp>
#include <treadle/device.hpp>
#include <treadle/module.hpp>

namespace treadle {

/// Runs `threads` threads on `device`, moving host arguments there and back, and waits.
void run(const Device& device, Arguments arguments, Grid threads);

/// The same on the device of its buffers if it has no host ranges, else TREADLE_DEVICE, else where it should end
/// soonest: see `Orchestrator`.
void run(Arguments arguments, Grid threads);

/// Runs a kernel on host ranges or buffers: `run(kernels::add, out.size(), a, b, out)`.
template <class... Args>
void run(Kernel<Args...> kernel, Grid threads, const std::type_identity_t<Args>&... args) {
  run(Arguments(kernel, args...), threads);
}
template <class... Args>
void run(const Device& device, Kernel<Args...> kernel, Grid threads, const std::type_identity_t<Args>&... args) {
  run(device, Arguments(kernel, args...), threads);
}

/// A call that does not suit its kernel gets one short error, which names the `Mistake`.
template <class Handle, class... Given, class Mistake = detail::MistakeIn<Handle, Given...>>
void run(Handle, Grid, Given&&...) = delete;  // the arguments do not suit the kernel: see Mistake, above
template <class Handle, class... Given, class Mistake = detail::MistakeIn<Handle, Given...>>
void run(const Device&, Handle, Grid, Given&&...) = delete;  // the arguments do not suit the kernel: see Mistake, above

/// Runs a kernel without a signature, such as one compiled at run time. Its arguments are checked here.
void run(detail::Untyped auto kernel, Grid threads, auto&&... given) { run(Arguments(kernel, given...), threads); }
void run(const Device& device, detail::Untyped auto kernel, Grid threads, auto&&... given) {
  run(device, Arguments(kernel, given...), threads);
}

}  // namespace treadle
