// The headers that treadle_add_kernels generates.
#include "areas.treadle.hpp"
#include "kernels/shared.hpp"
#include "signatures.treadle.hpp"
#include "support/devices.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;

using Handles = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Handles);

TEST_P(Handles, UseAHeadersTypeAsItIsAndMirrorOneWithSpans) {
  std::vector<shapes::Box> boxes{{2, 3}, {4, 5}};
  std::vector<float> values(3);
  run(device(), kernels::areas, 2, boxes, {.values = values, .first = 1});
  EXPECT_THAT(values, ElementsAre(0, 6, 20));
}

TEST_P(Handles, MirrorTheKernelFilesOwnTypesWithTheirDefaults) {
  kernels::Derived derived;
  derived.offset = 1000;
  derived.flags.high = 300;
  derived.word = 0x0700;
  std::vector<float> values(3);
  run(device(), kernels::outer::inner::local_types, 1, {.values = {1, 8, 3}}, {}, derived, {'x', 41}, true,
      {values, 1});
  EXPECT_THAT(values, ElementsAre(-4, 1307, 42));
}

TEST_P(Handles, MirrorDefaultsOfEveryKind) {
  std::vector<float> values(12);
  run(device(), kernels::defaults, 1, {}, values);
  EXPECT_THAT(values, ElementsAre(-9.5, -3, 0, 4, 0.5, -5, 6, 7, 0.5, -8, 1, 9));
}

TEST_P(Handles, TakeASpanOfFixedExtentAndCheckIt) {
  std::vector<std::complex<float>> pair{{1, 2}, {3, 4}}, three(3);
  std::vector<float> out(1);
  run(device(), kernels::fixed_extent, 1, pair, 1, out);
  EXPECT_EQ(out[0], 4);
  EXPECT_THROW(run(device(), kernels::fixed_extent, 1, pair, 2, out), OutOfBounds);
  EXPECT_THROW(run(device(), kernels::fixed_extent, 1, three, 0, out), ShapeError);
}

TEST_P(Handles, NameInstancesOfTemplatesSinglyOrInArrays) {
  std::vector<int8_t> bytes(3);
  run(device(), kernels::count_i8, 1, bytes, -5);
  EXPECT_THAT(bytes, ElementsAre(-5, -4, 0));
  std::vector<float> floats(4);
  run(device(), kernels::count_f32[2], 1, floats, 0.5);
  EXPECT_THAT(floats, ElementsAre(0.5, 1.5, 2.5, 0));
  EXPECT_FALSE(kernels::count_f32[1]);
  EXPECT_EQ(kernels::count_f32[2].info().name, "count_f32[2]");
}

}  // namespace
}  // namespace treadle::test
