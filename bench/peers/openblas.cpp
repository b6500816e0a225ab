// f32 GEMM by OpenBLAS.
#include <cblas.h>

#include "peers/host.hpp"

namespace treadle::bench {

void bench_gemm(const GemmTask& task, Contenders& contenders) {
  if (task.type != DType::f32) return;
  contenders.push_back(host::gemm_contender("OpenBLAS", task, [&task](const host::Matrices& data) {
    auto m = static_cast<int>(task.m), n = static_cast<int>(task.n), k = static_cast<int>(task.k);
    auto operation = [](bool transposed) { return transposed ? CblasTrans : CblasNoTrans; };
    for (size_t i = 0; i < task.batch; ++i) {
      auto matrix = [i](const host::Memory& memory, size_t size) {
        return reinterpret_cast<float*>(memory.get()) + i * size;
      };
      cblas_sgemm(CblasRowMajor, operation(task.transpose_lhs), operation(task.transpose_rhs), m, n, k, 1,
                  matrix(data.lhs, task.m * task.k), task.transpose_lhs ? m : k, matrix(data.rhs, task.k * task.n),
                  task.transpose_rhs ? k : n, 0, matrix(data.product, task.m * task.n), n);
    }
  }));
}

}  // namespace treadle::bench
