// OpenCL C kernels.
#include <bit>
#include <numeric>

#include "dialects/common.hpp"
#include "items.treadle.hpp"
#include "vectors.treadle.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;

using OpenClC = OnEachDevice;
TREADLE_ON_EACH_DEVICE(OpenClC);

TEST_P(OpenClC, AGlobalSizeNeedsNoLocalOne) {
  std::vector<uint32_t> out(6);
  run(device(), kernels::positions, {3, 2}, out);
  EXPECT_THAT(out, ElementsAre(0, 1, 2, 100, 101, 102));
  EXPECT_THROW(run(device(), kernels::positions, {3, 3}, out), OutOfBounds);
}

TEST_P(OpenClC, LocalArgumentsAreSizesAndDoNotOverlap) {
  std::vector<int> values = counting<int>(96), expected;
  for (int i = 0; i < 96; ++i) expected.push_back(i / 48 * 1048 + 47 - i % 48 + 100000 * ((i + 1) % 48));
  run(device(), kernels::two_scratches, 96, values, 192, 48);
  EXPECT_EQ(values, expected);
}

TEST_P(OpenClC, StructsHaveOpenClsLayout) {
  static_assert(sizeof(kernels::Particle) == 32 && offsetof(kernels::Particle, tag) == 16);
  std::vector<kernels::Particle> particles{{{{1, 2, 3}}, 0}, {{{0, 0, 0}}, 1}};
  run(device(), kernels::move, 2, particles, kernels::Particle{{{10, 20, 30}}, 1}, std::vector{2.0F});
  EXPECT_EQ(particles[0].position.value, (vec<float, 3>{70, 48, 26}));
  EXPECT_EQ(particles[1].position.value, (vec<float, 3>{68, 48, 28}));
}

TEST_P(OpenClC, AtomicsAndCollectives) {
  std::vector<int> old(4), recent(2);
  run(device(), kernels::count, 80, counting<int>(80), old, recent);
  EXPECT_THAT(old, ElementsAre(79, 3160, 40, 3160));
  EXPECT_THAT(recent, ElementsAre(160, 80));
}

TEST_P(OpenClC, VolatileLocalMemoryKeepsAWarpInStep) {
  std::vector<int> values = counting<int>(32), expected(32);
  std::inclusive_scan(values.begin(), values.end(), expected.begin());
  run(device(), kernels::lockstep_scan, 32, values);
  EXPECT_EQ(values, expected);
}

TEST_P(OpenClC, Vectors) {
  const vec<float, 4> v{0.5, -1.25, 2, 3.5};
  std::vector<float> reals(20);
  run(device(), kernels::real_vectors, 1, v, reals);
  EXPECT_THAT(
      reals,
      near({3.5,   2,    -1.25, 0.5,  0.5,  0.75, 2,   3,  std::sin(v.x), std::sin(v.y), std::exp(v.z), std::exp(v.w),
            -1.25, -0.5, 0,     4.25, 0.75, 0,    1.5, 1.5}));
  std::vector<vec<int, 4>> integers(6);
  run(device(), kernels::integer_vectors, 1, v, integers);
  EXPECT_THAT(flat<int>(integers),
              ElementsAre(0, -1, 2, 4, 50, 0, 200, 255, 0, 0, -1, -1, 1, 0, 1, std::bit_cast<int>(16777218.0F), 150,
                          100, 255, 255, 4 + 24, 4 + 2, 2, 50 * 256 + 200 - 1));
}

TEST_P(OpenClC, Halves) {
  std::vector<vec<f16, 4>> out(2);
  std::vector<f16> rounded(2);
  run(device(), kernels::half_vectors, 1, std::vector<f16>{-1, 0.25, 9, 4}, out, rounded);
  EXPECT_THAT(flat<f16>(out), ElementsAre(1.5F, 0.5625F, 81.5F, 16.5F, 1.0F, 0.5F, 3.0F, 2.0F));
  EXPECT_THAT(rounded, ElementsAre(4.0F, 4 + 0x1p-8F));
}

}  // namespace
}  // namespace treadle::test
