// An epilogue whose type is chosen as the kernel runs.
#pragma once

#include <treadle/gemm/epilogue.hpp>

#include "row_epilogue.hpp"

namespace treadle::gemm {

/// Finishes a product of the operands' type or, if it is `wide`, of f32.
template <class In>
struct EitherEpilogue {
  const Plan& plan;
  ResultBuffers buffers;
  const Activation& activation;
  bool wide;

  /// Calls `use` with the `Epilogue` of that type.
  void visit(auto use) const {
    const auto as = [&]<class Out>(Out) {
      use(Epilogue<Out, Activation>{{reinterpret_cast<Out*>(buffers.product.data()), plan.product},
                                    {reinterpret_cast<const Out*>(buffers.bias.data()), plan.bias},
                                    {reinterpret_cast<const Out*>(buffers.residual.data()), plan.residual},
                                    plan.alpha,
                                    plan.beta,
                                    activation,
                                    plan.residual_first != 0});
    };
    wide ? as(float{}) : as(In{});
  }

  template <uint32_t Height, uint32_t Width, uint32_t Threads>
  void finish_staged(Position corner, const float* sums, uint32_t stride, uint32_t thread) const {
    visit([&](const auto& epilogue) {
      epilogue.template finish_staged<Height, Width, Threads>(corner, sums, stride, thread);
    });
  }
};

}  // namespace treadle::gemm
