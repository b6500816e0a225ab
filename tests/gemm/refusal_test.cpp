// Bad problems are refused by name, before anything is recorded.
#include <gmock/gmock.h>

#include "gemm/harness.hpp"

namespace treadle::test {
namespace {

class GemmRefusal : public testing::Test {
 protected:
  /// The argument that `encode` blames, and its message.
  std::pair<std::string, std::string> blame(const GemmProblem& problem) { return blame(problem, lhs, rhs, product); }
  std::pair<std::string, std::string> blame(const GemmProblem& problem, const Operand& a, const Operand& b,
                                            const Operand& c) {
    Commands commands = device.record();
    try {
      gemm.encode(commands, problem, a, b, c);
    } catch (const ShapeError& error) {
      EXPECT_EQ(error.operation, "gemm");
      device.submit(commands);
      EXPECT_THAT(product.read().get(), testing::Each(7)) << "something was recorded";
      return {error.argument, error.what()};
    }
    return {"nothing", ""};
  }
  static auto names(const char* argument, const char* cause) {
    return testing::Pair(argument, testing::HasSubstr(cause));
  }

  Device device = Device::open("cpu");
  Gemm gemm{device, DType::f32};
  Buffer<float> lhs = device.buffer<float>(4 * 6), rhs = device.buffer<float>(6 * 5);
  Buffer<float> product = device.upload(std::vector<float>(4 * 5, 7));
};

TEST_F(GemmRefusal, BuffersThatAreTooSmall) {
  EXPECT_EQ(blame({.m = 4, .n = 5, .k = 6}).first, "nothing");
  EXPECT_THAT(blame({.m = 5, .n = 4, .k = 6}), names("lhs", "holds 24 elements"));
  EXPECT_THAT(blame({.m = 2, .n = 6, .k = 6}), names("rhs", "needs 36"));
  EXPECT_THAT(blame({.m = 6, .n = 6, .k = 4}), names("product", "needs 36"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .batch = 2}), names("lhs", "needs 48"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .rhs = {.offset = 1}}), names("rhs", "from offset 1"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .product = {.stride = 6}}), names("product", "needs 23"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .bias = lhs.slice(0, 4)}), names("bias", "needs 5"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .bias = Buffer<float>()}), names("bias", "holds 0"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .residual = lhs.slice(0, 19)}), names("residual", "needs 20"));
}

TEST_F(GemmRefusal, StridesShorterThanARow) {
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .lhs = {.stride = 5}}), names("lhs", "length of 6"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .transpose_rhs = true, .rhs = {.stride = 5}}),
              names("rhs", "length of 6"));
}

TEST_F(GemmRefusal, NegativeAndOverflowingNumbers) {
  constexpr int64_t huge = int64_t{1} << 62;
  EXPECT_THAT(blame({.m = 4, .n = -5, .k = 6}), names("n", "negative"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .lhs = {.offset = -1}}), names("lhs", "negative offset"));
  EXPECT_THAT(blame({.m = 4, .n = 5, .k = 6, .lhs = {.stride = -6}}), names("lhs", "negative stride"));
  // Four times this stride wraps to zero.
  EXPECT_THAT(blame({.m = 5, .n = 1, .k = 1, .lhs = {.stride = huge}}), names("lhs", "holds 24"));
  EXPECT_THAT(blame({.m = 1, .n = 1, .k = 1, .batch = 5, .rhs = {.batch_stride = huge}}), names("rhs", "holds 30"));
  EXPECT_THROW(blame({.m = size_t{1} << 31, .n = 0, .k = 0}), Unsupported);
}

TEST_F(GemmRefusal, Overlaps) {
  const GemmProblem square{.m = 2, .n = 2, .k = 2};
  EXPECT_THAT(blame(square, product.slice(3), rhs, product), names("product", "overlaps lhs"));
  EXPECT_THAT(blame(square, lhs, product, product), names("product", "overlaps rhs"));
  EXPECT_EQ(blame(square, product.slice(4), product.slice(8), product).first, "nothing");
  EXPECT_THAT(blame({.m = 2, .n = 2, .k = 2, .bias = product}), names("product", "overlaps bias"));
  EXPECT_THAT(blame({.m = 2, .n = 2, .k = 2, .residual = product.slice(1)}), names("product", "overlaps residual"));
  EXPECT_THAT(blame({.m = 2, .n = 2, .k = 2, .batch = 2, .product = {.batch_stride = 3}}),
              names("product", "matrices overlap"));
}

TEST_F(GemmRefusal, WrongTypes) {
  EXPECT_THAT(blame({.m = 1, .n = 1, .k = 1}, lhs.as<f16>(), rhs, product), names("lhs", "holds f16"));
  EXPECT_THAT(blame({.m = 1, .n = 1, .k = 1}, lhs, rhs.slice_bytes(2, 8), product), names("rhs", "not aligned"));
  EXPECT_THROW(Gemm(device, DType::f64), Unsupported);
  EXPECT_THROW(Gemm(device, DType::f32, DType::f16), Unsupported);
}

TEST_F(GemmRefusal, AVariantThatTheDeviceLacks) {
  EXPECT_THAT([&] { blame({.m = 1, .n = 1, .k = 1, .variant = GemmVariant{GemmMethod::wgmma, 128, 256}}); },
              testing::ThrowsMessage<Unsupported>(testing::HasSubstr("wgmma 128x256")));
}

}  // namespace
}  // namespace treadle::test
