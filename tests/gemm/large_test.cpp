// Matrices that reach past 2^31 elements, and more products than a device has groups along an axis.
#include <gmock/gmock.h>

#include "gemm/harness.hpp"

namespace treadle::test {
namespace {

using GemmLarge = OnEachDevice;
TREADLE_ON_EACH_DEVICE(GemmLarge);

TEST_P(GemmLarge, RowsPastTwoToThe31) {
  // Three rows of each matrix lie side by side in one buffer, of which only those rows are ever touched.
  constexpr size_t stride = (size_t{1} << 30) + 64, width = 16, count = 2 * stride + 64;
  Buffer<f16> inputs, product;
  try {
    inputs = device().buffer<f16>(count, uninitialized);
    product = device().buffer<f16>(count, uninitialized);
  } catch (const OutOfMemory& error) {
    GTEST_SKIP() << error.what();
  } catch (const Unsupported& error) {
    GTEST_SKIP() << error.what();
  }
  for (size_t row = 0; row < 3; ++row)
    inputs.slice(row * stride, 2 * width).write(std::vector<f16>(2 * width, row + 1));
  const Gemm gemm(device(), DType::f16);
  for (const GemmVariant& variant : gemm.variants()) {
    for (const int offset : {0, 1}) {  // aligned, and not
      Commands commands = device().record();
      for (size_t row = 0; row < 3; ++row) commands.fill(product.slice(row * stride + offset, 3), nan);
      const MatrixLayout apart{.offset = offset, .stride = stride};
      gemm.encode(commands,
                  {.m = 3,
                   .n = 3,
                   .k = width,
                   .transpose_rhs = true,
                   .lhs = apart,
                   .rhs = apart,
                   .product = apart,
                   .variant = variant},
                  inputs, inputs, product);
      device().submit(commands);
      for (size_t row = 0; row < 3; ++row) {
        const float unit = width * (row + 1);
        EXPECT_THAT(read_as(product.slice(row * stride + offset, 3), DType::f16),
                    testing::ElementsAre(unit, 2 * unit, 3 * unit))
            << variant.name();
      }
    }
  }
}

TEST_P(GemmLarge, ALastWaveThatIsCutIntoParts) {
  if (!device().features().has(Feature::sm_90a)) GTEST_SKIP() << "only wgmma cuts its tiles";
  // Two of the largest tiles to a product, and a few more than a wave of them: quarters, then halves, ragged and not.
  const size_t units = device().limits().compute_units;
  Trial(all_types[1], {.m = 150, .n = 203, .k = 72, .batch = units / 2 + 3}).check(device());
  Trial(all_types[1], {.m = 256, .n = 256, .k = 8, .batch = units / 2 + units / 5}).check(device());
  Trial(all_types[1], {.m = 100, .n = 136, .k = 8, .batch = units + 3}).check(device());
}

TEST_P(GemmLarge, AnOddNumberOfTileRowsWithRowsOffTheirSectors) {
  if (!device().features().has(Feature::sm_90a)) GTEST_SKIP() << "only wgmma pairs its tiles";
  Trial(all_types[1], {.m = 600, .n = 264, .k = 136, .batch = 2}).check(device());
}

TEST_P(GemmLarge, MoreThan65535Products) {
  if (device().info().kind == DeviceKind::software) GTEST_SKIP() << "too slow on a software adapter";
  Trial trial(all_types[1], {.m = 1, .n = 2, .k = 3, .batch = 66000});
  trial.every_variant = !device().features().has(Feature::cpu);
  trial.check(device());
}

}  // namespace
}  // namespace treadle::test
