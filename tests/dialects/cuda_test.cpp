// CUDA and HIP kernels.
#include <bit>
#include <numeric>

#include "blocks.treadle.hpp"
#include "dialects/common.hpp"
#include "numbers.treadle.hpp"
#include "warps.treadle.hpp"
#include "waves.treadle.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Cuda = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Cuda);

TEST_P(Cuda, AKernelThatCannotTellItsBlockRunsTheThreadsAskedFor) {
  EXPECT_FALSE(kernels::saxpy.info().whole_groups);
  std::vector<float> y(1000);
  run(device(), kernels::saxpy, 300, 1000, 1.0F, counting<float>(1000), y);
  EXPECT_EQ(y, counting<float>(1000));
}

TEST_P(Cuda, SharedTileInABlockOfTheSizeGiven) {
  std::vector<int> out(24 * 16), expected;
  for (int i = 0; i < 24 * 16; ++i) expected.push_back(i % 16 * 24 + i / 16);
  run(device(), kernels::transpose, Grid(24, 16).with_group(8, 8), counting<int>(out.size()), out, 24);
  EXPECT_EQ(out, expected);
  EXPECT_THROW(run(device(), kernels::transpose, Grid(16, 16).with_group(16, 16), expected, out, 16), ShapeError);
}

TEST_P(Cuda, ABlockSizeThatNobodyGaveMustBeConfirmed) {
  std::vector<int> out(2);
  EXPECT_THROW(run(device(), kernels::number_blocks, 512, out), ShapeError);
  run(device(), kernels::number_blocks, Grid(512).with_group(256), out);
  EXPECT_THAT(out, ElementsAre(256, 256));
}

TEST_P(Cuda, ExternSharedArraysAreOneMemory) {
  std::vector<float> values = counting<float>(100), expected = values;
  for (int first : {0, 50}) std::reverse(&expected[first], &expected[first] + 50);
  run(device(), kernels::reverse, Grid(100).with_shared(200), values);
  EXPECT_EQ(values, expected);
  EXPECT_THROW(run(device(), kernels::reverse, Grid(100).with_shared(196), values), OutOfBounds);
}

TEST_P(Cuda, AnInstanceOfATemplateWhosePointerIsChecked) {
  std::vector<int16_t> values(192, 5);
  run(device(), kernels::scale_short_3, 192, values);
  EXPECT_THAT(values, testing::Each(15));
  values.pop_back();
  EXPECT_THAT(
      [&] { run(device(), kernels::scale_short_3, 192, values); },
      ThrowsMessage<OutOfBounds>(testing::AllOf(HasSubstr("values"), HasSubstr("191"), HasSubstr("blocks.cu:"))));
}

TEST_P(Cuda, Atomics) {
  const std::vector<int> in = counting<int>(128, -21);
  std::vector<int> ints(7);
  std::vector<uint32_t> turns(2);
  std::vector<float> sum(1);
  run(device(), kernels::tally, 128, in, ints, turns, sum);
  EXPECT_THAT(ints, ElementsAre(64, -21, -21, 106, std::reduce(in.begin(), in.end(), 0, std::bit_xor()), 7, 9));
  EXPECT_THAT(turns, ElementsAre(8, 2));
  EXPECT_EQ(sum[0], std::reduce(in.begin(), in.end()));
}

TEST_P(Cuda, PointersInAStructAndTheFilesVariablesAreArguments) {
  auto results = device().buffer<vec<float, 3>>(2);
  auto visits = device().buffer<uint32_t>(1);
  auto commands = device().record();
  commands.launch(kernels::weigh_rows, 5,
                  {2, device().upload(std::vector<vec<float, 4>>{{1, 2, 3, 4}, {0, 0, 0, 1}}), results},
                  device().upload(std::vector<float>{1, 10, 100, 1000}), 0.5F, visits);
  device().submit(commands);
  EXPECT_THAT(flat<float>(results.read().get()), ElementsAre(4321, 0.5, 1, 1000, 0.5, -1));
  EXPECT_THAT(visits.read().get(), ElementsAre(2));
}

TEST_P(Cuda, AFailedAssertionIsAFault) {
  run(device(), kernels::insist, 3, std::vector{1, 2, 3});
  EXPECT_THAT([&] { run(device(), kernels::insist, 3, std::vector{1, 0, 3}); },
              ThrowsMessage<AssertionFailed>(testing::AllOf(HasSubstr("threadIdx.x] > 0"), HasSubstr("blocks.cu:"))));
}

TEST_P(Cuda, InlinePtxRunsOnCudaAlone) {
  std::vector<uint32_t> values{7};
  auto launch = [&] { run(device(), kernels::with_ptx, Grid(1).with_group(1), values); };
  if (device().info().backend != "cuda") {
    EXPECT_THAT(launch, ThrowsMessage<Unsupported>(testing::AllOf(HasSubstr("inline_ptx"), HasSubstr("blocks.cu:"))));
  } else {
    launch();
    EXPECT_EQ(values[0], 1703);
  }
}

TEST_P(Cuda, AMaskAcrossBranchesIsAFault) {
  std::vector<int> out(64);
  for (auto [split, own_masks] : {std::pair{32, false}, {16, true}}) {
    run(device(), kernels::two_branches, 64, split, own_masks, out);
    for (int i = 0; i < 64; ++i) ASSERT_EQ(out[i], i < split ? i ^ 1 : -(i ^ 2)) << i;
  }
  EXPECT_THAT([&] { run(device(), kernels::two_branches, 64, 16, false, out); },
              ThrowsMessage<OutOfBounds>(testing::AllOf(HasSubstr("mask_across_branches"), HasSubstr("warps.cu:"))));
}

TEST_P(Cuda, LanesThatLeaveALoopApartMeetAfterIt) {
  std::vector<int> out(64);
  run(device(), kernels::meet_after_loop, 32, out);
  for (int i = 0; i < 32; ++i) EXPECT_EQ(out[32 + i], (i ^ 2) / 2 + 1) << i;
}

TEST_P(Cuda, SumsByShufflesAndByLockstep) {
  const std::vector<int> in = counting<int>(320);
  std::vector<int> sums(3);
  run(device(), kernels::block_sums, 300, in, 300, sums);
  EXPECT_THAT(sums, ElementsAre(8128, 24512, 12210));
  run(device(), kernels::lockstep_sums, 192, in, sums);
  EXPECT_THAT(sums, ElementsAre(2016, 6112, 10208));
}

TEST_P(Cuda, ShufflesAndVotesInAWarpAndAHalf) {
  std::vector<uint32_t> out(48 * 8), expected;
  for (uint32_t rank = 0; rank < 48; ++rank) {
    const uint32_t first = rank / 32 * 32;
    auto lanes_where = [&](auto condition) {
      uint32_t mask = 0;
      for (uint32_t other = first; other < std::min(first + 32, 48U); ++other)
        mask |= uint32_t{condition(other)} << other % 32;
      return mask;
    };
    expected.insert(expected.end(),
                    {first + 13, rank % 8 < 3 ? rank : rank - 3, rank ^ 9,
                     lanes_where([](uint32_t other) { return other % 3 == 0; }), rank < 32 ? 2U : 1U,
                     lanes_where([&](uint32_t other) { return other / 5 == rank / 5; }), rank < 32 ? 496U : 632U,
                     rank % 2 == 0 ? lanes_where([](uint32_t other) { return other % 2 == 0; }) : 0});
  }
  run(device(), kernels::exchange, {12, 4}, out);
  EXPECT_EQ(out, expected);
}

TEST_P(Cuda, VotesInLoopsOfUnevenLength) {
  std::vector<uint32_t> out(96 * 2), expected(out.size());
  for (uint32_t thread = 0; thread < 96; ++thread)
    for (uint32_t turn = 0; turn <= thread / 32; ++turn) {
      auto still_going = [&](uint32_t step) {
        uint32_t mask = 0;
        for (uint32_t lane = 0; lane < 32; ++lane)
          mask |= uint32_t{(thread / 32 * 32 + lane) % 7 + turn > step} << lane;
        return mask;
      };
      for (uint32_t step = 0; step < thread % 7 + turn; ++step) {
        expected[thread * 2] += std::popcount(still_going(step));
        expected[thread * 2 + 1] = still_going(step + 1);
      }
    }
  run(device(), kernels::uneven_loops, 96, out);
  EXPECT_EQ(out, expected);
}

TEST_P(Cuda, CooperativeGroups) {
  std::vector<float> out(64), expected;
  for (int tile = 0; tile < 4; ++tile) expected.insert(expected.end(), 16, 120 + 1256 * tile + (10000 << tile));
  run(device(), kernels::tiles, 64, out);
  EXPECT_EQ(out, expected);
}

TEST_P(Cuda, MathsAndIntrinsics) {
  const float x = 2.25;
  std::vector<float> reals(16);
  run(device(), kernels::reals, 1, x, reals);
  EXPECT_THAT(reals, near({std::exp(x), std::log(x), 1.5, 1 / 1.5F, std::pow(x, 2.5F), std::erf(x), std::sqrt(0.5F),
                           0.98778F, std::exp(x), std::sin(x), std::cos(x), x, x, 1, x + 2, 1 - x}));
  std::vector<int> integers(12);
  run(device(), kernels::integers, 1, 0x01ff0208, integers);
  EXPECT_THAT(integers, ElementsAre(11, 7, 4, 0x1040ff80, -0xfdf8 * 3, uint64_t{0x01ff0208} * 0x01ff0208 >> 32,
                                    static_cast<int>(0xaa02dd08), 5 + 32 + 6 - 2 + 1, -3, INT32_MAX, -2, 0x1ff02080));
}

TEST_P(Cuda, Halves) {
  std::vector<f16> out(2);
  std::vector<bf16> brains(2);
  std::vector<vec<f16, 2>> total(1);
  run(device(), kernels::halves, 2, std::vector<vec<f16, 2>>{{1.5, -2}, {3, 4}}, out, brains, total);
  EXPECT_THAT(out, ElementsAre(4.25F, 13.0F));
  EXPECT_THAT(brains, ElementsAre(1.5F, 3.0F));
  EXPECT_THAT(flat<f16>(total), ElementsAre(4.5F, 2.0F));
}

using Hip = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Hip);

TEST_P(Hip, VectorsHaveOperators) {
  std::vector<vec<float, 4>> a{{1, 2, 3, 4}, {5, 6, 7, 8}}, b = a;
  run(device(), kernels::add_vectors, 2, a, b);
  EXPECT_THAT(flat<float>(b), ElementsAre(3, 6, 9, 12, 15, 18, 21, 24));
}

TEST_P(Hip, AWaveHas32LanesAndCodeFor64IsAFault) {
  std::vector<int> values = counting<int>(64), expected(32, 1520 + 32);
  expected.resize(64, 496 + 32);
  run(device(), kernels::wave_sums, Grid(64).with_shared(256), 0, values);
  EXPECT_EQ(values, expected);
  EXPECT_THAT([&] { run(device(), kernels::wave_sums, Grid(64).with_shared(256), 64, values); },
              ThrowsMessage<OutOfBounds>(HasSubstr("warp_of_64_lanes")));
}

}  // namespace
}  // namespace treadle::test
