// The user kernels as written in OpenCL C, on any OpenCL device.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdexcept>

#include "peers/host.hpp"

namespace treadle::bench::opencl {

inline void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

/// Owns the handle that `create(arguments..., &status)` makes.
auto own(auto release, auto create, auto... arguments) {
  cl_int status = CL_SUCCESS;
  auto* handle = create(arguments..., &status);
  check(status);
  return std::shared_ptr<std::remove_pointer_t<decltype(handle)>>(handle, release);
}

/// Every device with its platform's name, in the order of Treadle's own numbers.
inline std::vector<std::pair<cl_device_id, std::string>> devices() {
  constexpr cl_uint most = 16;
  std::array<cl_platform_id, most> platforms{};
  cl_uint count = 0;
  check(clGetPlatformIDs(most, platforms.data(), &count));
  std::vector<std::pair<cl_device_id, std::string>> all;
  for (cl_platform_id platform : std::span(platforms).first(std::min(count, most))) {
    std::array<char, 256> name{};
    std::array<cl_device_id, most> found{};
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, most, found.data(), &count) != CL_SUCCESS) continue;
    for (cl_device_id device : std::span(found).first(std::min(count, most))) all.emplace_back(device, name.data());
  }
  return all;
}

/// The compiled kernels, and where they run. Never destroy one: PoCL 7.1 aborts when it compiles for a second context
/// after losing its first.
struct Session {
  explicit Session(cl_device_id chosen) : device(chosen) {
    const char* text =
#include "opencl_source.inc"
        ;
    program = own(clReleaseProgram, clCreateProgramWithSource, context.get(), 1, &text, nullptr);
    check(clBuildProgram(program.get(), 1, &device, "", nullptr, nullptr));
  }

  cl_device_id device;
  std::shared_ptr<_cl_context> context = own(clReleaseContext, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  std::shared_ptr<_cl_command_queue> queue = own(clReleaseCommandQueue, clCreateCommandQueue, context.get(), device, 0);
  std::shared_ptr<_cl_program> program;
};

/// Runs `task` with buffers that use the host's memory, or copy it, as `placement` says.
inline Contender contender(const std::string& name, const Session& session, const UserTask& task,
                           cl_mem_flags placement) {
  cl_command_queue queue = session.queue.get();
  host::Copies copies = host::copies_of(task);
  std::vector<std::shared_ptr<_cl_kernel>> kernels;
  std::vector<std::shared_ptr<_cl_mem>> buffers;  // for each argument of each copy
  for (const std::vector<host::Memory>& copy : copies) {
    cl_kernel kernel =
        kernels.emplace_back(own(clReleaseKernel, clCreateKernel, session.program.get(), task.kernel.c_str())).get();
    cl_uint slot = 0;
    for (size_t i = 0; i < copy.size(); ++i) {
      const Argument& argument = task.arguments[i];
      buffers.emplace_back();
      if (argument.kind == Argument::Kind::scalar) {
        check(clSetKernelArg(kernel, slot++, argument.bytes.size(), argument.bytes.data()));
        continue;
      }
      buffers.back() = own(clReleaseMemObject, clCreateBuffer, session.context.get(), placement, argument.bytes.size(),
                           copy[i].get());
      cl_mem buffer = buffers.back().get();
      auto count = static_cast<cl_uint>(argument.count());
      check(clSetKernelArg(kernel, slot++, sizeof(cl_mem), static_cast<void*>(&buffer)));
      check(clSetKernelArg(kernel, slot++, sizeof count, &count));
    }
  }

  std::array<size_t, 2> group{task.group[0], task.group[1]}, threads{};
  for (size_t axis : {0, 1}) threads[axis] = (task.threads[axis] + group[axis] - 1) / group[axis] * group[axis];
  auto launch = [queue, kernels, buffers, copies, group, threads](size_t copy) {
    check(clEnqueueNDRangeKernel(queue, kernels[copy].get(), 2, nullptr, threads.data(), group.data(), 0, nullptr,
                                 nullptr));
  };
  auto output = [queue, buffers, &task] {
    return gather_outputs(task, [&](size_t i, std::span<std::byte> bytes) {
      check(clEnqueueReadBuffer(queue, buffers[i].get(), CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr));
    });
  };
  return {name, in_turn(task.copies, launch, [queue] { check(clFinish(queue)); }), output};
}

}  // namespace treadle::bench::opencl
