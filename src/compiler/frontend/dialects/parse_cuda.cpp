// CUDA and HIP are read as clang reads CUDA for a device, so that `__shared__` and inline PTX mean what they should.
#include <clang/AST/Attr.h>
#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

#include "compiler/frontend/dialects/dialects.hpp"

namespace treadle::compiler {

namespace {

// Includes one of our headers, with every function in it fit for a device.
std::string on_device(const std::string& header) {
  return "#pragma clang force_cuda_host_device begin\n#include <treadle/dialects/" + header +
         ">\n#pragma clang force_cuda_host_device end\n";
}

std::map<std::string, std::string> headers() {
  std::map<std::string, std::string> texts;
  auto add = [&](std::initializer_list<const char*> names, const std::string& text) {
    for (const char* name : names) texts[name] = text;
  };
  add({"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "cuda_profiler_api.h", "builtin_types.h", "driver_types.h",
       "driver_functions.h", "device_functions.h", "device_launch_parameters.h", "vector_types.h", "vector_functions.h",
       "math_functions.h", "hip/hip_runtime.h", "hip/hip_runtime_api.h"},
      "");
  add({"cublas_v2.h", "cublasLt.h", "cufft.h", "curand.h", "cusparse.h", "nvToolsExt.h", "nvtx3/nvToolsExt.h"},
      "#include <treadle/dialects/cuda/libraries.hpp>\n");
  add({"assert.h"}, "#include <treadle/dialects/cuda/assert.hpp>\n");
  add({"math_constants.h"}, on_device("cuda/constants.hpp"));
  add({"cuda_fp16.h", "cuda_bf16.h", "hip/hip_fp16.h", "hip/hip_bf16.h"}, on_device("cuda/half.hpp"));
  add({"cooperative_groups.h", "cooperative_groups/reduce.h", "cooperative_groups/scan.h",
       "hip/hip_cooperative_groups.h"},
      on_device("cuda/groups.hpp"));
  for (const char* name : {"mma.h", "cuda/barrier", "cuda/pipeline", "cub/cub.cuh", "curand_kernel.h"})
    texts[name] = std::string("#error Treadle does not have <") + name + ">\n";
  return texts;
}

// NVIDIA's compiler lets inline PTX name a register as `%laneid`, and clang wants `%%laneid`.
void escape_registers(clang::Preprocessor& preprocessor) {
  preprocessor.setTokenWatcher([&preprocessor, in_text = false](const clang::Token& token) mutable {
    if (token.isOneOf(clang::tok::kw_asm, clang::tok::colon, clang::tok::coloncolon, clang::tok::r_paren))
      in_text = token.is(clang::tok::kw_asm);
    if (!in_text || !token.is(clang::tok::string_literal)) return;
    std::string text = preprocessor.getSpelling(token);
    for (size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 2))
      if (llvm::isAlpha(text[at + 1])) text.insert(at, "%");
    preprocessor.CreateString(text, const_cast<clang::Token&>(token), token.getLocation(), token.getLocation());
  });
}

// A `__device__` table that no kernel writes is a constant.
void find_constants(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    llvm::GlobalStatus status;
    if (variable.hasInitializer() && !variable.hasSection() && !llvm::GlobalStatus::analyzeGlobal(&variable, status) &&
        status.StoredType == llvm::GlobalStatus::NotStored)
      variable.setConstant(true);
  }
}

}  // namespace

Program parse_cuda(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output) {
  // Code for Volta uses the calls that every device can be given, and none of the later instructions.
  ClangJob job{.flags = {"-x", "cuda", "-std=c++23", "--cuda-device-only", "--offload-arch=sm_70", "-include",
                         "treadle/dialects/cuda.hpp", "-nogpuinc", "-nogpulib", "-Wno-register", "-Wno-c++11-narrowing",
                         "-Wno-unknown-pragmas", "-Wno-writable-strings", "-Wno-deprecated"},
               .headers = headers()};
  if (source.language == Language::Hip)
    job.flags.insert(job.flags.end(), {"-D__HIPCC__", "-D__HIP__", "-D__HIP_DEVICE_COMPILE__", "-U__CUDA_ARCH__"});
  else
    job.flags.insert(job.flags.end(), {"-D__CUDACC__", "-D__CUDACC_VER_MAJOR__=12", "-D__CUDACC_VER_MINOR__=0",
                                       "-DCUDART_VERSION=12000", "-DCUDA_VERSION=12000"});
  job.starting = escape_registers;
  job.skips = [](const clang::FunctionDecl& function) {
    return !function.hasAttr<clang::CUDADeviceAttr>() && !function.hasAttr<clang::CUDAGlobalAttr>();
  };
  Program program = dialects::parse(source, options, job, context, output);
  dialects::lower_inline_ptx(*program.module);
  for (Entry& entry : program.entries)
    entry.finish = [finish = entry.finish](Entry& flat, std::string& warnings) {
      finish(flat, warnings);
      find_constants(*flat.function->getParent());
    };
  return program;
}

}  // namespace treadle::compiler
