// GEMM by ggml's Vulkan back end, with and without NV_cooperative_matrix2. It sums in f32, and its product is f32.
#include <ggml-cpp.h>
#include <ggml-vulkan.h>

#include <cstdlib>
#include <stdexcept>

#include "peer.hpp"

namespace treadle::bench {
namespace {

/// ggml reads its settings when it opens a device, so the card is listed twice and opened once for each path.
std::array<ggml_backend_t, 2> open_both_paths(int ordinal) {
  ggml_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  setenv("GGML_VK_VISIBLE_DEVICES", (std::to_string(ordinal) + "," + std::to_string(ordinal)).c_str(), 1);
  unsetenv("GGML_VK_DISABLE_COOPMAT2");
  ggml_backend_t with = ggml_backend_vk_init(0);
  setenv("GGML_VK_DISABLE_COOPMAT2", "1", 1);
  return {with, ggml_backend_vk_init(1)};
}

std::shared_ptr<ggml_context> make_context(size_t bytes) {
  return ggml_context_ptr(ggml_init({.mem_size = bytes, .mem_buffer = nullptr, .no_alloc = true}));
}

Contender contender_on(ggml_backend_t backend, const GemmTask& task) {
  ggml_type type = task.type == DType::f32 ? GGML_TYPE_F32 : task.type == DType::f16 ? GGML_TYPE_F16 : GGML_TYPE_BF16;
  std::shared_ptr<ggml_context> tensors = make_context(3 * task.copies * ggml_tensor_overhead());
  auto matrix = [&](size_t rows) { return ggml_new_tensor_3d(tensors.get(), type, task.k, rows, task.batch); };
  std::vector<ggml_tensor*> products(task.copies);
  for (ggml_tensor*& product : products) {
    product = ggml_mul_mat(tensors.get(), matrix(task.n), matrix(task.m));
    ggml_mul_mat_set_prec(product, GGML_PREC_F32);
  }
  if (!ggml_backend_supports_op(backend, products[0])) throw std::runtime_error("ggml lacks this product");
  std::shared_ptr<ggml_backend_buffer> memory =
      ggml_backend_buffer_ptr(ggml_backend_alloc_ctx_tensors(tensors.get(), backend));
  if (!memory) throw std::runtime_error("ggml is out of memory");
  ggml_backend_buffer_clear(memory.get(), poison);
  for (ggml_tensor* product : products) {
    ggml_backend_tensor_set(product->src[0], task.rhs.data(), 0, task.rhs.size());
    ggml_backend_tensor_set(product->src[1], task.lhs.data(), 0, task.lhs.size());
  }

  auto prepare = [backend, products](size_t calls) -> Batch {
    std::shared_ptr<ggml_context> nodes = make_context(ggml_graph_overhead_custom(2 * calls, false));
    ggml_cgraph* graph = ggml_new_graph_custom(nodes.get(), 2 * calls, false);  // two inputs a call
    for (size_t i = 0; i < calls; ++i) {
      ggml_tensor* product = products[i % products.size()];
      if (i < products.size())
        ggml_build_forward_expand(graph, product);
      else
        ggml_graph_add_node(graph, product);
    }
    return [backend, nodes, graph] { ggml_backend_graph_compute(backend, graph); };
  };
  auto output = [tensors, memory, product = products[0]] {
    Bytes bytes(ggml_nbytes(product));
    ggml_backend_tensor_get(product, bytes.data(), 0, bytes.size());
    return bytes;
  };
  return {"ggml", prepare, output};
}

}  // namespace

void bench_gemm(const GemmTask& task, Contenders& contenders) {
  if (task.transpose_lhs || !task.transpose_rhs) return;
  static const std::array<ggml_backend_t, 2> backends = open_both_paths(task.ordinal);
  for (ggml_backend_t backend : backends) contenders.push_back(contender_on(backend, task));
}

}  // namespace treadle::bench
