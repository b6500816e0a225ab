// OpenCL's loader, opened when first needed. Only version 1.2 of the API is used.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>

#include "runtime/backend.hpp"

// clang-format off
#define TREADLE_OPENCL_FUNCTIONS(X)                                                                               \
  X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext)                                     \
  X(clCreateCommandQueue) X(clReleaseCommandQueue) X(clFlush) X(clFinish)                                         \
  X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueMigrateMemObjects) X(clEnqueueMapBuffer)                     \
  X(clEnqueueUnmapMemObject) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer)                \
  X(clEnqueueFillBuffer) X(clCreateProgramWithSource) X(clBuildProgram) X(clGetProgramBuildInfo)                  \
  X(clReleaseProgram) X(clCreateKernel) X(clGetKernelInfo) X(clReleaseKernel) X(clSetKernelArg)                   \
  X(clEnqueueNDRangeKernel) X(clEnqueueMarkerWithWaitList) X(clGetEventInfo) X(clGetEventProfilingInfo)           \
  X(clWaitForEvents) X(clReleaseEvent) X(clGetKernelWorkGroupInfo)
// clang-format on

namespace treadle::detail::opencl {

/// The loader's entry points.
struct Driver {
#define TREADLE_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses): a declarator
  TREADLE_OPENCL_FUNCTIONS(TREADLE_MEMBER)
#undef TREADLE_MEMBER
};

/// The loader. Throws `Error` with the reason if there is none.
const Driver& driver();

/// Whether `status` says that the host or the device has no more memory.
inline bool lacks_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

/// Throws the error that `status` stands for, if any.
void check(cl_int status, const char* doing);

/// The handle that `create` makes from `arguments`, which `cleanup` will `release`.
template <class Handle>
Handle make(Cleanup& cleanup, const char* doing, cl_int (*release)(Handle), auto create, auto... arguments) {
  cl_int status = CL_SUCCESS;
  Handle handle = create(arguments..., &status);
  check(status, doing);
  cleanup.add([=] { release(handle); });
  return handle;
}

/// The text that `query` tells about `arguments`.
std::string text_from(auto query, auto... arguments) {
  size_t bytes = 0;
  check(query(arguments..., 0, nullptr, &bytes), "answering a query");
  std::string text(bytes, '\0');
  check(query(arguments..., bytes, text.data(), nullptr), "answering a query");
  return text.substr(0, text.find('\0'));
}

/// The value that `query` tells about `arguments`.
template <class Value>
Value value_from(auto query, auto... arguments) {
  Value value{};
  check(query(arguments..., sizeof value, &value, nullptr), "answering a query");
  return value;
}

/// Whether a device is NVIDIA's.
inline bool is_nvidia(cl_device_id device) {
  return value_from<cl_uint>(driver().clGetDeviceInfo, device, CL_DEVICE_VENDOR_ID) == 0x10de;
}

/// Whether the driver is PoCL.
inline bool is_pocl(cl_device_id device) {
  const std::string version = text_from(driver().clGetDeviceInfo, device, CL_DEVICE_VERSION);
  return version.contains("PoCL") || version.contains("pocl");
}

/// A device, and what programs for it are made in.
struct Context {
  cl_device_id device;
  cl_context handle;
  /// The build option for the newest OpenCL C that the device has.
  const char* newest_language;
};

/// Opens a device.
std::unique_ptr<Backend> open(const Context& context, const Limits& limits);

}  // namespace treadle::detail::opencl
