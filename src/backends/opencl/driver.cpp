#include "backends/opencl/driver.hpp"

#include <fmt/format.h>

#include <treadle/error.hpp>

#include "runtime/system.hpp"

namespace treadle::detail::opencl {

const Driver& driver() {
#define TREADLE_FIND(name) reinterpret_cast<decltype(&::name)>(system::driver_symbol(system::Driver::opencl, #name)),
  static const Driver loader{TREADLE_OPENCL_FUNCTIONS(TREADLE_FIND)};
#undef TREADLE_FIND
  return loader;
}

void check(cl_int status, const char* doing) {
  if (status == CL_SUCCESS) return;
  if (lacks_memory(status)) throw OutOfMemory(fmt::format("OpenCL, {},", doing), 0);
  const std::string message = fmt::format("OpenCL failed {}: error {}", doing, status);
  if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST || status == CL_INVALID_COMMAND_QUEUE ||
      status == CL_DEVICE_NOT_AVAILABLE)
    throw DeviceLost(message);
  throw Error(message);
}

}  // namespace treadle::detail::opencl
