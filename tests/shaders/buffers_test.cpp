// Buffers, constants and their layouts, in each language.
#include "arrays.treadle.hpp"
#include "assembled.treadle.hpp"
#include "blocks.treadle.hpp"
#include "buffers.treadle.hpp"
#include "shaders/shader_test.hpp"
#include "specialized.treadle.hpp"

namespace {

using testing::ElementsAre, testing::UnorderedElementsAre;
using treadle::f16;
using float3 = treadle::vec<float, 3>;
using float4 = treadle::vec<float, 4>;
namespace hlsl = kernels::buffers_hlsl;
namespace glsl = kernels::blocks_comp;

using Buffers = treadle::test::ShaderTest;
TREADLE_ON_EACH_DEVICE(Buffers);

TEST_P(Buffers, AThreadWritesItsIndexTimesTen) {
  auto numbers = device().buffer<uint32_t>(4);
  launch(kernels::times_ten, 4, numbers);
  EXPECT_THAT(read<uint32_t>(numbers), ElementsAre(0, 10, 20, 30));
}

TEST_P(Buffers, ThreadsKnowTheirPositions) {
  auto numbers = device().buffer<uint32_t>(4 * 6 * 4);
  launch(kernels::positions, {4, 6, 4}, numbers);
  std::vector<uint32_t> expected;
  for (uint32_t i = 0; i < numbers.size(); ++i) {
    const uint32_t x = i % 4, y = i / 4 % 6, z = i / 24;
    expected.push_back(x + 10 * y + 100 * z + 1000 * ((z % 2 * 3 + y % 3) * 2 + x % 2));
  }
  EXPECT_EQ(read<uint32_t>(numbers), expected);
}

TEST_P(Buffers, StructuredBuffersArePackedAsInDirect3D) {
  static_assert(sizeof(hlsl::Particle) == 44 && offsetof(hlsl::Particle, frame) == 20);
  hlsl::Particle particle{.position = {1, 2, 3}, .flags = {1, 0}, .frame = {{{4, 5, 6}, {7, 8, 9}}}};
  auto particles = buffer(std::vector{particle, particle});
  launch(kernels::move, 2, particles, buffer<float3>({{0, 0, 0}, {10, 20, 30}}));
  particle = particles.read().get()[1];
  EXPECT_EQ(particle.position, (float3{20, 28, 42}));
  EXPECT_THAT(particle.flags, ElementsAre(1, 0));
  EXPECT_THAT(particle.frame, ElementsAre(float3{4, 5, 6}, float3{-1, 8, 9}));
}

TEST_P(Buffers, AByteAddressBufferHoldsAnyType) {
  auto all = buffer<uint32_t>({1, 2, 3, 4, 5, 6, 7});
  launch(kernels::bytes, 1, all.slice(0, 6));
  EXPECT_THAT(read<uint32_t>(all), ElementsAre(24, 9, std::bit_cast<uint32_t>(1.5F), 0xabcd0004, 105, 9, 7));
}

TEST_P(Buffers, ConstantBuffersAndPushConstantsArrive) {
  static_assert(offsetof(hlsl::Settings, weights) == 112 && offsetof(hlsl::Settings, packed_behind) == 132);
  hlsl::Settings settings{.shift = {1, 2, 3},
                          .gain = 4,
                          .transform = {{{1, 0, 0, 0}, {10, 1, 0, 0}, {0, 0, 2, 0}, {0, 0, 100, 1}}},
                          .rows = {{{{1, 2, 3}}, {{4, 5, 6}}}},
                          .weights = {.first = {{{7}}}, .last = 8},
                          .packed_behind = 9};
  auto results = device().buffer<float4>(3);
  launch(kernels::constants, 1, buffer(std::vector{settings}), results, hlsl::Push{.which = 1, .offset = {10, 1}});
  EXPECT_THAT(read<float>(results), ElementsAre(21, 2, 406, 4, 14, 25, 36, 8, 9, 0, 0, 0));
}

TEST_P(Buffers, TypedBuffersHoldTheirOwnType) {
  auto wide = device().buffer<float3>(3);
  auto total = device().buffer<int>(1);
  launch(kernels::typed, 4, buffer<treadle::vec<f16, 2>>({{1, 2}, {3, 0.5}}), wide, total);
  EXPECT_THAT(read<float>(wide), ElementsAre(1, 2, 2, 3, 0.5, 2, 0, 0, 2));
  EXPECT_THAT(read<int>(total), ElementsAre(6));
}

TEST_P(Buffers, AnAppendBufferComesWithItsCounter) {
  auto kept = device().buffer<uint32_t>(4);
  auto count = device().buffer<int>(1);
  launch(kernels::keep_odd, 8, kept, count);
  EXPECT_THAT(read<uint32_t>(kept), UnorderedElementsAre(1, 3, 5, 7));
  EXPECT_THAT(read<int>(count), ElementsAre(4));
}

TEST_P(Buffers, EachOfAnArrayOfBuffersHasItsOwnBounds) {
  auto numbers = buffer<uint32_t>({9, 9, 9, 9});
  std::array<treadle::Span<const uint32_t>, 3> sources{buffer<uint32_t>({1, 2}), buffer<uint32_t>({3}),
                                                       buffer<uint32_t>({4, 5, 6})};
  launch(kernels::gather, 4, numbers, sources);
  EXPECT_THAT(read<uint32_t>(numbers), ElementsAre(2, 0, 5, 0));
}

TEST_P(Buffers, OutOfBoundsAReadGivesZeroAndAWriteDoesNothing) {
  const std::vector<int> indices{1, 4, -1, 1 << 30, INT32_MIN};
  auto results = device().buffer<float4>(indices.size());
  auto totals = buffer<int>({5, 5, 5, 5, 5});
  auto moves = buffer(std::vector<float3>(5, {0, 70, 0}));
  launch(kernels::stray, indices.size(), moves.slice(0, 4), results, totals.slice(0, 4), buffer(indices));
  const float4 untouched{0, 0, 1210, 0};
  EXPECT_THAT(results.read().get(), ElementsAre(float4{20, 206, 1314, 75}, untouched, untouched, untouched, untouched));
  EXPECT_THAT(read<int>(totals), ElementsAre(5, 6, 5, 5, 5));
}

TEST_P(Buffers, ALoopMayWalkOffEitherEndInSomeThreads) {
  auto numbers = device().buffer<uint32_t>(8);
  auto values = buffer<uint32_t>({1, 2, 3, 4, 5, 6, 7, 8, 9}).slice(1, 6);
  launch(kernels::walk, 8, numbers, std::array<treadle::Span<const uint32_t>, 3>{values, values},
         hlsl::Push{.which = 3});
  EXPECT_THAT(read<uint32_t>(numbers), ElementsAre(209, 512, 915, 1218, 1513, 1807, 1300, 700));
}

TEST_P(Buffers, AnEmptyBufferIsAllOutOfBounds) {
  auto results = buffer<float4>({{1, 1, 1, 1}});
  launch(kernels::stray, 1, device().buffer<float3>(0), results, device().buffer<int>(0), device().buffer<int>(0));
  EXPECT_THAT(read<float>(results), ElementsAre(10, 205, 1314, 0));
}

TEST_P(Buffers, GlslBlocksFollowStd140AndStd430) {
  static_assert(offsetof(glsl::Settings, shift) == 32 && offsetof(glsl::Settings, by_rows) == 80 &&
                offsetof(glsl::Push, which) == 16);
  glsl::Settings settings{.weights = {{{2}, {1000}}},
                          .shift = {1, 2, 3},
                          .by_columns = {{{{1, 0}}, {{10, 1}}}},
                          .by_rows = {{{{1, 0}}, {{0, 1}}, {{2, 3}}}}};
  auto points = buffer<glsl::points_element>({{{0, 0, 0}}, {{1, 2, 0}}});
  auto list = buffer<uint32_t>({10, 0, 0, 9});
  auto both = buffer<float>({1, 2, 3, 4, 5, 6});
  launch(kernels::blocks, 4, buffer(std::vector{settings}), points, list.slice(0, 3), both, buffer<float>({7, 8}),
         glsl::Push{.which = 1});
  EXPECT_EQ(points.read().get()[1].value, (float3{1024, 2005, 3051}));
  EXPECT_THAT(read<uint32_t>(list), ElementsAre(10, 12, 12, 9));
  EXPECT_THAT(read<float>(both), ElementsAre(1, 2, 2, 3, 8, 6));
}

TEST_P(Buffers, SpecializationConstantsSizeGroupsAndArrays) {
  auto results = device().buffer<float>(7);
  launch(kernels::specialized, 4, results);
  EXPECT_THAT(read<float>(results), ElementsAre(33.5, 33.5, 33.5, 33.5, 33.5, 33.5, 0));
}

TEST_P(Buffers, ArraysOfThemMayHaveTwoDimensionsOrTheLengthOfAConstant) {
  auto in = buffer<int>({1, 2, 3, 4});
  auto out = device().buffer<float>(4);
  using Row = std::array<treadle::Span<int>, 2>;
  launch(kernels::buffer_arrays, 4,
         std::array{Row{in.slice(0, 1), in.slice(1, 1)}, Row{in.slice(2, 1), in.slice(3, 1)}},
         std::array<treadle::Span<float>, 3>{out.slice(0, 1), out.slice(1, 1), out.slice(2, 1)});
  EXPECT_THAT(read<float>(out), ElementsAre(1201, 2202, 3203, 0));
}

TEST_P(Buffers, SpirvMayChooseBetweenBuffers) {
  auto even = device().buffer<uint32_t>(2), odd = device().buffer<uint32_t>(2);
  launch(kernels::assembled, 4, even, odd.slice(0, 1));
  EXPECT_THAT(read<uint32_t>(even), ElementsAre(1105, 13));
  EXPECT_THAT(read<uint32_t>(odd), ElementsAre(1008, 0));
}

}  // namespace
