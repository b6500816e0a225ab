// Every variant of every type on every device, against a reference.
#include "gemm/harness.hpp"

namespace treadle::test {
namespace {

using GemmResults = OnEachDevice;
TREADLE_ON_EACH_DEVICE(GemmResults);

TEST_P(GemmResults, DefaultsAreRowMajor) {
  const auto lhs = device().upload(std::vector<float>{1, 2, 3, 4, 5, 6});
  const auto rhs = device().upload(std::vector<float>{7, 8, 9, 10, 11, 12});
  const auto product = device().buffer<float>(4);
  const Gemm gemm(device(), DType::f32);
  int m = 2;
  size_t n = 2;
  uint32_t k = 3;
  Commands commands = device().record();
  const GemmVariant chosen = gemm.encode(commands, {.m = m, .n = n, .k = k}, lhs, rhs, product);
  device().submit(commands);
  EXPECT_EQ(product.read().get(), (std::vector<float>{58, 64, 139, 154}));
  EXPECT_EQ(chosen, gemm.variant_for({.m = m, .n = n, .k = k}));
}

TEST_P(GemmResults, EveryTranspositionAcrossTileEdges) {
  for (const Types types : all_types)
    for (const bool transpose_lhs : {false, true})
      for (const bool transpose_rhs : {false, true}) {
        // A software adapter takes a second for each, so there a 16-bit type's two outputs share the transpositions.
        const bool shared = types.input != DType::f32 && device().info().kind == DeviceKind::software;
        if (shared && (transpose_lhs == transpose_rhs) == (types.input == types.output)) continue;
        Trial(types, {.m = 136, .n = 264, .k = 72, .transpose_lhs = transpose_lhs, .transpose_rhs = transpose_rhs})
            .check(device());
      }
}

TEST_P(GemmResults, DeepProductsWrapThePipeline) {
  for (const Types types : all_types)
    Trial(types, {.m = 24, .n = 40, .k = 2056, .transpose_rhs = true}).check(device());
}

TEST_P(GemmResults, DeepAndRaggedInEveryTransposition) {
  // Larger than the largest tile each way, and deeper than one turn of any unrolled loop.
  for (const int turned : {0, 1, 2, 3})
    Trial(all_types[1 + turned],
          {.m = 131, .n = 269, .k = 301, .transpose_lhs = turned % 2 == 1, .transpose_rhs = turned / 2 == 1})
        .check(device());
}

TEST_P(GemmResults, ManySmallProducts) {
  // More tiles than any GPU has multiprocessors, so that a persistent group takes several.
  for (const Types types : {all_types[0], all_types[1]})
    Trial(types, {.m = 5, .n = 8, .k = 8, .batch = device().features().has(Feature::cuda) ? 700 : 20}).check(device());
}

TEST_P(GemmResults, EachActivationWithBiasAndResidual) {
  using enum Activation;
  for (const Types types : {all_types[0], all_types[1]})
    for (const Activation activation : {none, relu, gelu, gelu_tanh, silu, sigmoid})
      Trial(types,
            {.m = 33, .n = 72, .k = 24, .alpha = 2, .bias = Operand(), .activation = activation, .residual = Operand()})
          .check(device());
}

TEST_P(GemmResults, ActivationsHoldOverTheWholeRange) {
  using enum Activation;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const Activation activation : {relu, gelu, gelu_tanh, silu, sigmoid}) {
    for (const std::vector<float>& inputs : {std::vector<float>{-1e30F, -1000, -100, -45, -5, -1, 0, 1e-3F, 3, nan},
                                             std::vector<float>{-infinity, infinity, 45, 100, 1000}}) {
      Trial trial(all_types[0], {.m = 1, .n = inputs.size(), .k = 1, .activation = activation});
      trial.lhs(0, 0, 0) = 1;
      std::ranges::copy(inputs, trial.rhs.values.begin());
      trial.check(device());
    }
  }
}

TEST_P(GemmResults, TheResidualMayBeTheProduct) {
  for (const Types types : all_types) {
    Trial trial(types, {.m = 70, .n = 68, .k = 16, .beta = 0.5, .activation = Activation::relu, .residual = Operand()});
    trial.residual_in_place = true;
    trial.check(device());
  }
}

TEST_P(GemmResults, HeadsMayLieSideBySide) {
  const MatrixLayout heads{.stride = 3 * 16, .batch_stride = 16};
  for (const Types types : all_types)
    Trial(types, {.m = 20, .n = 16, .k = 16, .batch = 3, .lhs = heads, .rhs = heads, .product = heads}).check(device());
}

TEST_P(GemmResults, SixteenBitOperandsAreSummedInF32) {
  for (const Types types : {all_types[2], all_types[4]}) {
    Trial trial(types, {.m = 64, .n = 64, .k = 512});
    for (HostMatrix* operand : {&trial.lhs, &trial.rhs}) operand->fill(types.input, [] { return 16; });
    trial.check(device());  // 131072 is past the largest f16
  }
}

TEST_P(GemmResults, F32OperandsKeepEveryBit) {
  // TF32 would drop the 2^-12, an error of 24 times the tolerance.
  Trial trial(all_types[0], {.m = 32, .n = 32, .k = 32});
  trial.lhs.fill(DType::f32, [] { return 1 + 0x1p-12F; });
  trial.rhs.fill(DType::f32, [] { return 1; });
  trial.check(device());
}

TEST_P(GemmResults, EmptyKGivesZerosOrTheEpilogueAlone) {
  for (const Types types : all_types) {
    Trial(types, {.m = 2, .n = 3, .k = 0}).check(device());
    Trial(types, {.m = 16, .n = 64, .k = 0, .transpose_rhs = true}).check(device());
    Trial(types, {.m = 2, .n = 3, .k = 0, .beta = 2, .bias = Operand()}).check(device());
  }
}

TEST_P(GemmResults, EmptyProductsTouchNothing) {
  Trial(all_types[1], {.m = 0, .n = 3, .k = 4}).check(device());
  Trial(all_types[1], {.m = 3, .n = 0, .k = 4}).check(device());
  Trial(all_types[1], {.m = 3, .n = 3, .k = 4, .batch = 0}).check(device());
}

TEST_P(GemmResults, ZeroBetaIgnoresNanInTheProduct) {
  for (const Types types : all_types) {
    Trial trial(types, {.m = 17, .n = 19, .k = 3, .beta = 0});
    for (HostMatrix* operand : {&trial.lhs, &trial.rhs}) operand->fill(types.input, [] { return 1; });
    trial.check(device());
  }
}

TEST_P(GemmResults, NanAndInfinityStayInTheirRowsAndColumns) {
  for (const Types types : all_types) {
    Trial trial(types, {.m = 21, .n = 24, .k = 13, .activation = Activation::relu});
    trial.lhs(0, 3, 12) = nan;
    trial.lhs(0, 20, 0) = std::numeric_limits<float>::infinity();
    trial.rhs(0, 12, 23) = -std::numeric_limits<float>::infinity();
    trial.check(device());
  }
}

/// Draws problems in which each matrix is aligned, or not, by chance.
class RandomProblems {
 public:
  explicit RandomProblems(uint32_t seed) : random_(seed) {}

  GemmProblem next() {
    GemmProblem p{.m = size(), .n = size(), .k = size(), .batch = chance() ? 1 + below(3) : 1};
    p.transpose_lhs = chance();
    p.transpose_rhs = chance();
    p.lhs = p.transpose_lhs ? layout(p.k, p.m) : layout(p.m, p.k);
    p.rhs = p.transpose_rhs ? layout(p.n, p.k) : layout(p.k, p.n);
    if (below(4) == 0) (chance() ? p.lhs : p.rhs).batch_stride = 0;
    p.product = layout(p.m, p.n);
    p.residual_layout = layout(p.m, p.n);
    if (chance()) p.alpha = -0.75;
    if (chance()) return p;
    if (chance()) p.beta = 1.5;
    if (chance()) p.bias = Operand();
    if (chance()) p.residual = Operand();
    p.activation = static_cast<Activation>(below(3));
    return p;
  }

 private:
  size_t below(size_t end) { return random_() % end; }
  bool chance() { return below(2) == 0; }
  size_t size() { return 1 + below(chance() ? 20 : chance() ? 80 : 280); }
  MatrixLayout layout(size_t rows, size_t columns) {
    const size_t unit = chance() ? 8 : chance() ? 1 : 2 << below(2);
    const size_t stride = ((columns + unit - 1) / unit + below(2)) * unit;
    return {.offset = below(3) * unit, .stride = stride, .batch_stride = rows * stride + below(2) * unit};
  }

  std::mt19937 random_;
};

TEST_P(GemmResults, RandomShapesLayoutsAndEpilogues) {
  for (uint32_t seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Trial(all_types[seed % std::size(all_types)], RandomProblems(seed).next(), seed).check(device());
  }
}

}  // namespace
}  // namespace treadle::test
