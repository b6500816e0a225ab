// A kernel that an OpenCL driver has compiled.
#pragma once

#include "backends/opencl/memory.hpp"

namespace treadle::detail::opencl {

class OpenclProgram final : public Program {
 public:
  /// Throws `CompileError` with the driver's log if it rejects the code.
  OpenclProgram(const KernelInfo& info, const bundle::Image& image, const Context& context);

  /// Adds a launch to `queue`, with a copy of `block`. One thread at a time may call this.
  void enqueue(cl_command_queue queue, const Launch& launch, std::byte* block, const Allocator& allocator) const;

 private:
  cl_context context_;
  Cleanup cleanup_;
  cl_kernel kernel_ = nullptr;
  bool takes_shared_memory_ = false;
};

}  // namespace treadle::detail::opencl
