#include "backends/opencl/memory.hpp"

namespace treadle::detail::opencl {
namespace {

struct OpenclMemory final : Memory {
  cl_mem buffer = nullptr;
  Cleanup cleanup;
};

}  // namespace

Allocator::Allocator(const Context& context)
    : context_(context.handle),
      queue_(make(cleanup_, "opening the device", driver().clReleaseCommandQueue, driver().clCreateCommandQueue,
                  context.handle, context.device, cl_command_queue_properties{0})) {
  cleanup_.add([this] { driver().clFinish(queue_); });
}

std::unique_ptr<Memory> Allocator::allocate(size_t bytes, Placement placement) {
  const Driver& cl = driver();
  const bool on_host = placement == Placement::host;
  auto memory = std::make_unique<OpenclMemory>();
  cl_int status = CL_SUCCESS;
  cl_mem buffer = memory->buffer =
      cl.clCreateBuffer(context_, CL_MEM_READ_WRITE | (on_host ? CL_MEM_ALLOC_HOST_PTR : 0), bytes, nullptr, &status);
  if (buffer) memory->cleanup.add([buffer] { driver().clReleaseMemObject(buffer); });

  // Drivers find the memory only when it is first used, which is too late to say that there is none.
  if (buffer && on_host) {
    memory->host = static_cast<std::byte*>(cl.clEnqueueMapBuffer(queue_, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                                                 bytes, 0, nullptr, nullptr, &status));
  } else if (buffer) {
    status =
        cl.clEnqueueMigrateMemObjects(queue_, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
    if (status == CL_SUCCESS) status = cl.clFinish(queue_);
  }
  if (lacks_memory(status) || status == CL_OUT_OF_RESOURCES || status == CL_MAP_FAILURE) return nullptr;
  check(status, "allocating memory");

  addresses_.enter(*memory);
  memory->cleanup.add([this, &memory = *memory] {
    addresses_.forget(memory);
    if (!memory.host) return;
    driver().clEnqueueUnmapMemObject(queue_, memory.buffer, memory.host, 0, nullptr, nullptr);
    driver().clFlush(queue_);
  });
  return memory;
}

cl_mem Allocator::buffer_at(uint64_t address) const { return buffer_of(addresses_.find(address)); }

cl_mem buffer_of(const Range& range) {
  return range.memory ? static_cast<const OpenclMemory*>(range.memory)->buffer : nullptr;
}

}  // namespace treadle::detail::opencl
