// The kernel language's tiles. Small integers keep every sum exact.
#include "gemm/harness.hpp"
#include "tiles.treadle.hpp"

namespace treadle::test {
namespace {

using Tiles = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Tiles);

std::vector<float> small_integers(size_t count, uint32_t seed) {
  std::minstd_rand random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 7) - 3;
  return values;
}

/// `c` plus the product of row-major `a` and `b`.
std::vector<float> plus_product(std::vector<float> c, const std::vector<float>& a, const std::vector<float>& b,
                                size_t depth) {
  const size_t n = b.size() / depth;
  for (size_t i = 0; i < c.size(); ++i)
    for (size_t k = 0; k < depth; ++k) c[i] += a[i / n * depth + k] * b[k * n + i % n];
  return c;
}

template <class T, class... Args>
void check_product(const Device& device, Kernel<Args...> kernel) {
  constexpr size_t m = 37, n = 50, k = 41;
  const auto a = small_integers(m * k, 1), b = small_integers(k * n, 2), c = small_integers(m * n, 3);
  std::vector<T> b_transposed(b.size());
  for (size_t i = 0; i < b.size(); ++i) b_transposed[i % n * k + i / n] = b[i];
  const View<T, 2> left = device.upload(std::vector<T>(a.begin(), a.end())).shaped(m, k);
  for (const View<T, 2>& right : {device.upload(std::vector<T>(b.begin(), b.end())).shaped(k, n),
                                  device.upload(b_transposed).shaped(n, k).transposed()}) {
    const auto result = device.upload(c);
    Commands commands = device.record();
    commands.dispatch(kernel, 1, left, right, result.shaped(m, n));
    device.submit(commands);
    EXPECT_EQ(result.read().get(), plus_product(c, a, b, k)) << name_of(dtype_of<T>);
  }
}

TEST_P(Tiles, MultiplyEachTypeAcrossEdgesAndStrides) {
  check_product<float>(device(), kernels::add_product_f32);
  check_product<f16>(device(), kernels::add_product_f16);
  check_product<bf16>(device(), kernels::add_product_bf16);
}

TEST_P(Tiles, PassThroughWorkgroupMemory) {
  const std::vector<float> a = small_integers(256, 4), zeros(256);
  const auto result = device().buffer<float>(256);
  Commands commands = device().record();
  commands.dispatch(kernels::cube, 1, device().upload(std::vector<f16>(a.begin(), a.end())).shaped(16, 16),
                    result.shaped(16, 16));
  device().submit(commands);
  EXPECT_EQ(result.read().get(), plus_product(zeros, a, plus_product(zeros, a, a, 16), 16));
}

}  // namespace
}  // namespace treadle::test
