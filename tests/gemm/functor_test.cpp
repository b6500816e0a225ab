// Users' own epilogues.
#include "functors.treadle.hpp"
#include "gemm/harness.hpp"

namespace treadle::test {
namespace {

using GemmFunctor = OnEachDevice;
TREADLE_ON_EACH_DEVICE(GemmFunctor);

TEST_P(GemmFunctor, SeesItsMembersAndEachPosition) {
  std::vector<float> scales(70);
  for (size_t i = 0; i < scales.size(); ++i) scales[i] = 0.5F + 0.03F * i;
  const FusedGemm gemm(device(), kernels::row_scale_gemm);
  for (const int n : {72, 67}) {
    Trial trial({DType::f16, DType::f16},
                {.m = 70, .n = n, .k = 40, .batch = 2, .bias = Operand(), .residual = Operand()});
    trial.functor = [&](double value, size_t batch, size_t row, size_t column) {
      return std::min(value * scales[row] + 0.5 * batch - 0.01 * column, 3.0);
    };
    trial.check(device(), gemm, kernels::RowScale{.scales = device().upload(scales), .limit = 3});
  }
}

TEST_P(GemmFunctor, RunsOnceForEachElement) {
  const FusedGemm gemm(device(), kernels::counted_square_gemm);
  const auto calls = device().buffer<uint32_t>(1);
  Trial trial({DType::f32, DType::f32}, {.m = 37, .n = 21, .k = 5});
  trial.functor = [](double value, size_t, size_t, size_t) { return value * value; };
  trial.check(device(), gemm, kernels::CountedSquare{calls});
  EXPECT_EQ(calls.read().get()[0], 37 * 21 * gemm.variants().size());
}

TEST_P(GemmFunctor, RefusesAnActivationAndAnOverlap) {
  const FusedGemm gemm(device(), kernels::counted_square_gemm);
  const auto input = device().buffer<float>(4), product = device().buffer<float>(4);
  Commands commands = device().record();
  EXPECT_THROW(gemm.encode(commands, {.m = 2, .n = 2, .k = 2, .activation = Activation::relu}, input, input, product),
               ShapeError);
  EXPECT_THROW(gemm.encode(commands, {.m = 2, .n = 2, .k = 2}, input, input, product, {product.as<uint32_t>()}),
               ShapeError);
}

}  // namespace
}  // namespace treadle::test
