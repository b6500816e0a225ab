#include "backends/opencl/program.hpp"

#include <fmt/format.h>

#include <cstring>

#include <treadle/error.hpp>

namespace treadle::detail::opencl {
namespace {

constexpr const char* launching = "launching a kernel";

}  // namespace

OpenclProgram::OpenclProgram(const KernelInfo& info, const bundle::Image& image, const Context& context)
    : Program(info, image), context_(context.handle) {
  const Driver& cl = driver();
  const size_t room = value_from<size_t>(cl.clGetDeviceInfo, context.device, CL_DEVICE_MAX_PARAMETER_SIZE);
  if (const size_t most = room / sizeof(uint64_t) - 2; image.bindings.size() > most)
    throw past_limit(info, "buffers in one OpenCL kernel", image.bindings.size(), most);

  const char* text = image.code.c_str();
  cl_program program = make(cleanup_, "loading a kernel", cl.clReleaseProgram, cl.clCreateProgramWithSource, context_,
                            1U, &text, nullptr);
  // Only code that asks about the language's version gains from a newer one.
  const bool adapts = image.code.find("__OPENCL_C_VERSION__") != std::string::npos;
  // PoCL's optimiser can lose stores beside a barrier that is in a branch or a loop, and so is indented further.
  const bool unoptimised = image.code.contains("    barrier(") && is_pocl(context.device);
  const std::string options =
      fmt::format("-w {}{}", adapts ? context.newest_language : "-cl-std=CL1.2", unoptimised ? " -cl-opt-disable" : "");
  const cl_int status = cl.clBuildProgram(program, 1, &context.device, options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE)
    throw CompileError(fmt::format("the OpenCL driver rejected kernel {}: {}", info.name,
                                   text_from(cl.clGetProgramBuildInfo, program, context.device, CL_PROGRAM_BUILD_LOG)));
  check(status, "loading a kernel");
  kernel_ = make(cleanup_, "loading a kernel", cl.clReleaseKernel, cl.clCreateKernel, program, image.entry.c_str());
  // A kernel's registers may leave room for fewer threads than the device has. NVIDIA's driver says 256 of every one.
  const auto most = value_from<size_t>(cl.clGetKernelWorkGroupInfo, kernel_, context.device, CL_KERNEL_WORK_GROUP_SIZE);
  if (const uint64_t threads = threads_in_group(info); threads > most && !is_nvidia(context.device))
    throw past_limit(info, "threads in a workgroup with this code", threads, most);
  takes_shared_memory_ =
      value_from<cl_uint>(cl.clGetKernelInfo, kernel_, CL_KERNEL_NUM_ARGS) > 1 + image.bindings.size();
}

void OpenclProgram::enqueue(cl_command_queue queue, const Launch& launch, std::byte* block,
                            const Allocator& allocator) const {
  const Driver& cl = driver();
  cl_uint index = 0;
  const auto pass = [&](size_t bytes, const void* value) {
    check(cl.clSetKernelArg(kernel_, index++, bytes, value), launching);
  };
  const auto pass_buffer = [&](cl_mem buffer) { pass(sizeof(cl_mem), static_cast<const void*>(&buffer)); };

  Cleanup temporary;  // the driver keeps a released buffer until the launch is over
  if (abi::opencl_block_by_value(info.block_bytes, image.bindings.size()))
    pass(info.block_bytes, block);
  else
    pass_buffer(make(temporary, launching, cl.clReleaseMemObject, cl.clCreateBuffer, context_,
                     cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR}, info.block_bytes, block));
  for (const uint32_t offset : image.bindings) {
    uint64_t address = 0;
    std::memcpy(&address, block + offset, sizeof address);
    pass_buffer(allocator.buffer_at(address));
  }
  // Kernels take it in whole vectors, and OpenCL refuses a size of zero.
  if (takes_shared_memory_) pass(std::max((launch.shared_bytes + 15) & -16U, 16U), nullptr);

  std::array<size_t, 3> group{}, threads{};
  for (size_t axis = 0; axis < 3; ++axis) {
    group[axis] = info.group_size[axis];
    threads[axis] = group[axis] * launch.groups[axis];
  }
  check(cl.clEnqueueNDRangeKernel(queue, kernel_, 3, nullptr, threads.data(), group.data(), 0, nullptr, nullptr),
        launching);
}

}  // namespace treadle::detail::opencl
