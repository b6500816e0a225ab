// MSL kernels.
#include "dialects/common.hpp"
#include "shaders.treadle.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;

using Msl = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Msl);

TEST_P(Msl, BadReadsGiveZeroAndBadWritesAreDropped) {
  auto out = device().upload(std::vector<float>(5, -1));
  auto commands = device().record();
  commands.launch(kernels::add, 100, device().upload(std::vector<float>{1, 2}), 100, out.slice(0, 4));
  device().submit(commands);
  EXPECT_THAT(out.read().get(), near({11, 12, 10, 10, -1}));
}

TEST_P(Msl, SwizzlesAndAConstantStruct) {
  static_assert(sizeof(kernels::Shape) == 24);
  std::vector<vec<float, 4>> image(4);
  run(device(), kernels::paint, {2, 2}, image, kernels::Shape{{2, 2}, {10, 20, 30}});
  EXPECT_THAT(flat<float>(image), ElementsAre(20, 10, 30, 1, 20, 11, 30, 1, 21, 10, 30, 1, 21, 11, 30, 1));
}

TEST_P(Msl, ThreadgroupMemoryAndSimdGroupsOf32) {
  std::vector<float> out(6);
  std::vector<uint32_t> groups(1);
  run(device(), kernels::sum, 128, counting<float>(128), out, groups, 256);
  EXPECT_THAT(out, ElementsAre(2016, 496 + 31, 31, 6112, 2544 + 95, 64 + 95));
  EXPECT_THAT(groups, ElementsAre(2));
}

TEST_P(Msl, FunctionsMatricesAndHalves) {
  const vec<float, 4> v{0.5, -1.25, 2, 3.5};
  std::vector<vec<float, 4>> out(4);
  std::vector<vec<f16, 2>> narrow(1);
  run(device(), kernels::functions, 1, v, out, narrow);
  EXPECT_THAT(flat<float>(out), near({1.25, 0.5, 8, 18.0625, std::sin(v.x), std::sin(v.y), std::exp(v.z), std::exp(v.w),
                                      0, -2, 4, 6, 1, 0.5, 4, static_cast<float>(f16(v.y).bits)}));
  EXPECT_THAT(flat<f16>(narrow), ElementsAre(4.140625F, 0.640625F));
}

}  // namespace
}  // namespace treadle::test
