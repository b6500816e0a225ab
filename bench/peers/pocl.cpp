// The user kernels on PoCL.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <fstream>
#include <iterator>
#include <stdexcept>

#include "peers/host.hpp"

namespace treadle::bench {
namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("PoCL: OpenCL error " + std::to_string(status));
}

/// Owns the handle that `create(arguments..., &status)` makes.
auto own(auto release, auto create, auto... arguments) {
  cl_int status = CL_SUCCESS;
  auto* handle = create(arguments..., &status);
  check(status);
  return std::shared_ptr<std::remove_pointer_t<decltype(handle)>>(handle, release);
}

cl_device_id find_device() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
  for (cl_platform_id platform : std::span(platforms).first(std::min<size_t>(count, platforms.size()))) {
    std::array<char, 256> name{};
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (std::string_view(name.data()) != "Portable Computing Language") continue;
    cl_device_id device = nullptr;
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    return device;
  }
  throw std::runtime_error("PoCL is not among the OpenCL platforms");
}

/// The compiled kernels, and where they run.
struct Session {
  Session() {
    std::ifstream file(BENCH_OPENCL_SOURCE);
    std::string source(std::istreambuf_iterator<char>(file), {});
    const char* text = source.c_str();
    program = own(clReleaseProgram, clCreateProgramWithSource, context.get(), 1, &text, nullptr);
    check(clBuildProgram(program.get(), 1, &device, "", nullptr, nullptr));
  }

  cl_device_id device = find_device();
  std::shared_ptr<_cl_context> context = own(clReleaseContext, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  std::shared_ptr<_cl_command_queue> queue = own(clReleaseCommandQueue, clCreateCommandQueue, context.get(), device, 0);
  std::shared_ptr<_cl_program> program;
};

}  // namespace

void bench_user(const UserTask& task, Contenders& contenders) {
  // Never released: PoCL 7.1 aborts when it compiles for a second context after losing its first.
  static const Session& session = *new Session;
  cl_command_queue queue = session.queue.get();
  host::Copies copies = host::copies_of(task);
  std::vector<std::shared_ptr<_cl_kernel>> kernels;
  std::vector<std::shared_ptr<_cl_mem>> buffers;
  for (const std::vector<host::Memory>& copy : copies) {
    cl_kernel kernel =
        kernels.emplace_back(own(clReleaseKernel, clCreateKernel, session.program.get(), task.kernel.c_str())).get();
    cl_uint slot = 0;
    for (size_t i = 0; i < copy.size(); ++i) {
      const Argument& argument = task.arguments[i];
      if (argument.kind == Argument::Kind::scalar) {
        check(clSetKernelArg(kernel, slot++, argument.bytes.size(), argument.bytes.data()));
        continue;
      }
      // PoCL's CPU device works in the host's memory itself, so the outputs can be read from there.
      cl_mem buffer = buffers
                          .emplace_back(own(clReleaseMemObject, clCreateBuffer, session.context.get(),
                                            CL_MEM_USE_HOST_PTR, argument.bytes.size(), copy[i].get()))
                          .get();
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
  contenders.push_back(
      {"PoCL", in_turn(task.copies, launch, [queue] { check(clFinish(queue)); }), host::reader(task, copies)});
}

}  // namespace treadle::bench
