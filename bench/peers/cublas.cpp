// GEMM by cuBLAS, summing in f32 and with no TF32.
#include <cublas_v2.h>

#include "peers/cuda.hpp"

namespace treadle::bench {
namespace {

/// What cuBLAS's manual recommends for Hopper. Without a workspace of its own, a graph would allocate one in each call.
constexpr size_t workspace_bytes = size_t{32} << 20;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

struct Matrices {
  cuda::Memory lhs, rhs, product;
};

/// cuBLAS is column-major, so it is given the transposed product: the right operand first.
void multiply(cublasHandle_t handle, const GemmTask& task, const Matrices& data) {
  cudaDataType type = task.type == DType::f32 ? CUDA_R_32F : task.type == DType::f16 ? CUDA_R_16F : CUDA_R_16BF;
  auto m = static_cast<int64_t>(task.m), n = static_cast<int64_t>(task.n), k = static_cast<int64_t>(task.k);
  auto operation = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const float one = 1, zero = 0;
  check(cublasGemmStridedBatchedEx(handle, operation(task.transpose_rhs), operation(task.transpose_lhs), n, m, k, &one,
                                   data.rhs.get(), type, task.transpose_rhs ? k : n, k * n, data.lhs.get(), type,
                                   task.transpose_lhs ? m : k, m * k, &zero, data.product.get(), type, n, m * n,
                                   task.batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

}  // namespace

void bench_gemm(const GemmTask& task, Contenders& contenders) {
  cuda::Stream stream = cuda::open(task);
  cuda::Memory workspace = cuda::allocate(workspace_bytes);
  cublasHandle_t created = nullptr;
  check(cublasCreate(&created));
  std::shared_ptr<cublasContext> handle(created, cublasDestroy);
  check(cublasSetStream(created, stream.get()));
  check(cublasSetWorkspace(created, workspace.get(), workspace_bytes));

  std::vector<Matrices> copies(task.copies);
  for (Matrices& copy : copies)
    copy = {cuda::allocate(task.lhs.size(), task.lhs.data()), cuda::allocate(task.rhs.size(), task.rhs.data()),
            cuda::allocate(task.product_bytes)};
  auto call = [&task, handle, workspace, copies](size_t copy) { multiply(handle.get(), task, copies[copy]); };
  contenders.push_back({"cuBLAS", cuda::as_graph(stream, task.copies, call),
                        cuda::reader(copies[0].product, task.product_bytes), task.type});
}

}  // namespace treadle::bench
