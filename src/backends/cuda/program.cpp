#include "backends/cuda/program.hpp"

#include <string>
#include <utility>

#include <treadle/error.hpp>

#include "backends/cuda/overlap.hpp"

namespace treadle::detail::cuda {

CudaProgram::CudaProgram(const KernelInfo& info, const bundle::Image& image, CUcontext context, const Limits& limits,
                         bool may_overlap)
    : Program(info, image), overlaps(may_overlap && !image.native) {
  const std::string code = overlaps ? with_overlap(image.code) : image.code;
  admits_early = overlaps && admits_itself(image.code);
  const Driver& cu = driver();
  char log[4096] = {};
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};
  CUmodule module = nullptr;
  CUresult result = cu.cuModuleLoadDataEx(&module, code.c_str(), std::size(options), options, values);
  if (image.native && (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION))
    throw Unsupported("kernel " + info.name, image.profile, "a device and a driver that run this code",
                      result == CUDA_ERROR_NO_BINARY_FOR_GPU ? "another architecture" : "an older driver");
  if (result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    throw CompileError("the CUDA driver rejected kernel " + info.name + " (" + image.profile + "): " + log);
  check(result, "loading a kernel");
  own(cleanup_, context, cu.cuModuleUnload, module);
  check(cu.cuModuleGetFunction(&function, module, image.entry.c_str()), "loading a kernel");

  // The registers that the user's own code takes may leave room for fewer threads than the device has.
  int most = 0;
  check(cu.cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function), "loading a kernel");
  if (const uint64_t threads = threads_in_group(info); std::cmp_greater(threads, most))
    throw past_limit(info, "threads in a workgroup with this code", threads, most);

  // A launch gets more than 48 KiB only if its function has been told that it may.
  int fixed = 0;
  check(cu.cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function), "loading a kernel");
  check(cu.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                              static_cast<int>(limits.shared_bytes) - fixed),
        "loading a kernel");
}

CUDA_KERNEL_NODE_PARAMS kernel_params(const Launch& launch, void** block) {
  // The user's own PTX takes each parameter by itself, and a span's first word is its address. The list lasts until
  // this thread's next call.
  if (launch.program->image.native) {
    thread_local std::vector<void*> each;
    each.clear();
    for (const TypeInfo& parameter : launch.program->info.parameters)
      each.push_back(static_cast<std::byte*>(*block) + parameter.offset);
    block = each.data();
  }
  const auto& size = launch.program->info.group_size;
  return {.func = static_cast<const CudaProgram*>(launch.program)->function,
          .gridDimX = launch.groups[0],
          .gridDimY = launch.groups[1],
          .gridDimZ = launch.groups[2],
          .blockDimX = size[0],
          .blockDimY = size[1],
          .blockDimZ = size[2],
          .sharedMemBytes = launch.shared_bytes,
          .kernelParams = block};
}

}  // namespace treadle::detail::cuda
