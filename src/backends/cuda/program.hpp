// PTX loaded into a CUDA context.
#pragma once

#include "backends/cuda/driver.hpp"

namespace treadle::detail::cuda {

/// One kernel's module.
class CudaProgram final : public Program {
 public:
  /// `context` is current. Throws `CompileError` with the driver's log if it rejects the code.
  CudaProgram(const KernelInfo& info, const bundle::Image& image, CUcontext context, const Limits& limits,
              bool may_overlap);
  /// Whether it may start before the kernel ahead of it has ended.
  bool overlaps;
  CUfunction function = nullptr;

 private:
  Cleanup cleanup_;
};

/// A launch as the driver takes it. `*block` points to the argument block.
CUDA_KERNEL_NODE_PARAMS kernel_params(const Launch& launch, void** block);

}  // namespace treadle::detail::cuda
