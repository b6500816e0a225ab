// The code on the library's pages. Each test declares what a block uses, includes the block, and checks what it did.
// NOLINTBEGIN(bugprone-suspicious-include): the blocks are fragments of code
#include <gmock/gmock.h>

#include <treadle/library.hpp>

#include "blend.treadle.hpp"
#include "scaled.treadle.hpp"

namespace {

using testing::Each, testing::ElementsAre, testing::FloatNear;
using treadle::Dims, treadle::DType, treadle::f16, treadle::Tensor;

struct LibraryManual : testing::Test {
  Tensor tensor(const Dims& shape, const std::vector<float>& values) const { return {device.upload(values), shape}; }
  Tensor filled(const Dims& shape, float value) const { return tensor(shape, std::vector(shape.product(), value)); }
  Tensor as(DType type, const Tensor& x) const {
    auto cast = device.record();
    Tensor result = treadle::Elementwise(device).cast(cast, type, x);
    device.submit(cast);
    return result;
  }
  /// The elements of `x`, once what was recorded has run.
  std::vector<float> read(const Tensor& x) {
    device.submit(std::exchange(commands, device.record()));
    return as(DType::f32, x).as<float>().read().get();
  }

  treadle::Device device = treadle::Device::open();
  treadle::Commands commands = device.record();
};

auto near(float value) { return FloatNear(value, 1e-3F * std::max(std::abs(value), 1.0F)); }

TEST_F(LibraryManual, Overview) {
  const int rows = 1, inputs = 2, outputs = 2;
  const std::vector<float> values{1, 2}, weights{-1, 0, 1, 0};
#include "manual/library/the-library.cpp"
  EXPECT_THAT(result, ElementsAre(near(0.268941), near(0.731059)));
}

TEST_F(LibraryManual, Attention) {
  const int tokens_so_far = 2;
  const Tensor q = filled({1, 1, 1, 4}, 0), k = filled({1, 1, 1, 4}, 1), v = filled({1, 1, 1, 4}, 4);
  const Tensor key_cache = filled({1, 1, 8, 4}, 1), value_cache = filled({1, 1, 8, 4}, 2), out = filled(q.shape(), 0);
#include "manual/library/attention/attention.cpp"
  EXPECT_THAT(read(out), Each(near(3)));
}

TEST_F(LibraryManual, Conv) {
  const Tensor x = filled({1, 3, 3, 2}, 1), w = filled({1, 2, 3, 3}, 1), bias = filled({1}, -3);
#include "manual/library/conv/conv.cpp"
  EXPECT_THAT(read(y), ElementsAre(5, 5, 5, 5));
}

TEST_F(LibraryManual, Elementwise) {
  const Tensor x = tensor({2}, {2, -2});
#include "manual/library/elementwise/elementwise.cpp"
  device.submit(commands);
  EXPECT_THAT(read(y), ElementsAre(near(0.841345), near(-0.158655)));
}

TEST_F(LibraryManual, ElementwiseFunctor) {
  const treadle::Elementwise elementwise(device);
  const Tensor a = as(DType::f16, filled({2}, 2)), b = filled({1}, 4), keep = as(DType::boolean, tensor({2}, {1, 0}));
#include "manual/library/elementwise/your-own-function.2.cpp"
  EXPECT_THAT(read(y), ElementsAre(2, 3));
}

TEST_F(LibraryManual, Fft) {
  const Tensor signal = tensor({4}, {1, 2, 3, 4}), frequencies = tensor({1, 2, 2}, {4, 0, 2, 0});
#include "manual/library/fft/fft.cpp"
  EXPECT_THAT(read(spectrum), ElementsAre(near(10), near(0), near(-2), near(2), near(-2), near(0)));
  EXPECT_THAT(read(image), ElementsAre(near(3), near(0), near(1), near(0)));
}

TEST_F(LibraryManual, Gather) {
  const Tensor table = tensor({3, 1}, {1, 2, 3}), ids = as(DType::i32, tensor({2}, {2, 0}));
#include "manual/library/gather/gather.cpp"
  EXPECT_THAT(read(table), ElementsAre(2, 2, 6));
}

TEST_F(LibraryManual, Gemm) {
  const Tensor a = tensor({1, 2}, {1, 2}), b = tensor({2, 1}, {3, 4});
  const Tensor x = filled({1, 32}, 1), w = filled({2, 32}, 1), bias = tensor({2}, {0, -32});
#include "manual/library/gemm/gemm.cpp"
  EXPECT_THAT(read(c), ElementsAre(11));
  EXPECT_THAT(read(y), ElementsAre(near(32), near(0)));
}

TEST_F(LibraryManual, GemmOfBuffers) {
  const int m = 2, n = 1, k = 2;
  const auto lhs = device.upload(std::vector<f16>{1, 2, 3, 4}), rhs = device.upload(std::vector<f16>{10, 1});
  const auto product = device.buffer<f16>(2);
  {
#include "manual/library/gemm/buffers-as-in-blas.cpp"
    EXPECT_THAT(read(product), ElementsAre(12, 34));
  }
  const auto scales = device.upload(std::vector<float>{2, 3});
#include "manual/library/gemm/a-functor-of-your-own.2.cpp"
  EXPECT_THAT(read(product), ElementsAre(24, 102));
}

TEST_F(LibraryManual, Int8) {
  const Tensor w = as(DType::i8, tensor({1, 2}, {2, 4})), w_scales = filled({1}, 0.5);
  const Tensor x = tensor({1, 2}, {1, 5}), bias = filled({1}, 100);
#include "manual/library/int8/quantize-and-int8gemm.cpp"
  EXPECT_THAT(read(y), ElementsAre(near(111)));
}

TEST_F(LibraryManual, Layout) {
  const Tensor planes = tensor({1, 2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
#include "manual/library/layout/layout.cpp"
  EXPECT_THAT(read(pixels), ElementsAre(1, 5, 2, 6, 3, 7, 4, 8));
  EXPECT_THAT(read(framed.select(1, 0).select(1, 0)), ElementsAre(4, 3, 4, 3));
}

TEST_F(LibraryManual, Pool) {
  const Tensor x = tensor({1, 1, 4, 1}, {1, 2, 8, 4}), photo = filled({1, 300, 400, 3}, 7);
#include "manual/library/pool/pool-and-resize.cpp"
  EXPECT_THAT(read(features), ElementsAre(5));
  EXPECT_THAT(read(small), testing::AllOf(testing::SizeIs(224 * 224 * 3), Each(near(7))));
}

TEST_F(LibraryManual, Recurrent) {
  const Tensor x = filled({1, 1, 1}, 1), w = filled({2, 4, 1}, 1), r = filled({2, 4, 1}, 0), bias = filled({2, 8}, 0);
#include "manual/library/recurrent/recurrent-layers.cpp"
  EXPECT_THAT(read(h), ElementsAre(near(0.369606), near(0.369606)));
}

TEST_F(LibraryManual, Reduce) {
  const Tensor gain = filled({2}, 2), shift = filled({2}, 1), stream = tensor({2}, {1, 2}),
               update = tensor({2}, {0, 3});
  const Tensor normalized = filled({2}, 0), logits = tensor({3}, {1, 9, 2});
#include "manual/library/reduce/reductions-softmax-and-norms.cpp"
  EXPECT_THAT(read(normalized), ElementsAre(near(-1), near(3)));
  EXPECT_THAT(read(stream), ElementsAre(1, 5));
  EXPECT_THAT(read(next), ElementsAre(1));
}

TEST_F(LibraryManual, Scan) {
  const Tensor counts = tensor({3}, {1, 2, 3});
#include "manual/library/scan/scan.cpp"
  EXPECT_THAT(read(offsets), ElementsAre(0, 1, 3));
}

TEST_F(LibraryManual, Sort) {
  const Tensor scores = tensor({3}, {1, 3, 2}), ids = tensor({3}, {7, 8, 9}), logits = tensor({6}, {1, 6, 2, 5, 3, 4});
#include "manual/library/sort/sort.cpp"
  EXPECT_THAT(read(values), ElementsAre(8, 9, 7));
  EXPECT_THAT(read(positions), ElementsAre(1, 3, 5, 4, 2));
}

}  // namespace
// NOLINTEND(bugprone-suspicious-include)
