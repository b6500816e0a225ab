// GEMM by oneDNN's matmul primitive, on matrices as they are stored.
#include <dnnl.hpp>

#include "peers/host.hpp"

namespace treadle::bench {

void bench_gemm(const GemmTask& task, Contenders& contenders) {
  using Type = dnnl::memory::data_type;
  using Order = dnnl::memory::format_tag;
  auto describe = [&](size_t rows, size_t columns, bool transposed) {
    auto extent = [](size_t count) { return static_cast<dnnl::memory::dim>(count); };
    return dnnl::memory::desc({extent(task.batch), extent(rows), extent(columns)},
                              task.type == DType::f32   ? Type::f32
                              : task.type == DType::f16 ? Type::f16
                                                        : Type::bf16,
                              transposed ? Order::acb : Order::abc);
  };
  dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::matmul::primitive_desc plan(engine, describe(task.m, task.k, task.transpose_lhs),
                                    describe(task.k, task.n, task.transpose_rhs), describe(task.m, task.n, false));
  auto multiply = [engine, plan, matmul = dnnl::matmul(plan),
                   stream = dnnl::stream(engine)](const host::Matrices& data) mutable {
    matmul.execute(stream, {{DNNL_ARG_SRC, {plan.src_desc(), engine, data.lhs.get()}},
                            {DNNL_ARG_WEIGHTS, {plan.weights_desc(), engine, data.rhs.get()}},
                            {DNNL_ARG_DST, {plan.dst_desc(), engine, data.product.get()}}});
    stream.wait();
  };
  contenders.push_back(host::gemm_contender("oneDNN", task, multiply));
}

}  // namespace treadle::bench
