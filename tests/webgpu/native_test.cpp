// Kernels written in WGSL run on WebGPU as they are, and are refused elsewhere.
#include "native.treadle.hpp"
#include "support/devices.hpp"

namespace treadle {
namespace {

using testing::ElementsAre, testing::FieldsAre, testing::HasSubstr, testing::ThrowsMessage;

class NativeWgsl : public test::OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped() || HasFatalFailure() || GetParam().backend == "webgpu") return;
    EXPECT_FALSE(device().supports(kernels::scale));
    GTEST_SKIP() << "WGSL runs only on webgpu";
  }
};
TREADLE_ON_EACH_DEVICE(NativeWgsl);

TEST(WgslReflection, HasTheBuffersThatEachEntryUses) {
  const KernelInfo& info = kernels::advance.info();
  EXPECT_THAT(info.group_size, ElementsAre(4, 1, 1));
  EXPECT_THAT(info.slots, ElementsAre(FieldsAre(0, Slot::Kind::storage, 0, 0), FieldsAre(1, Slot::Kind::storage, 1, 3),
                                      FieldsAre(2, Slot::Kind::uniform, 2, 0)));
  EXPECT_EQ(kernels::swap.info().buffers.size(), 2U);
  EXPECT_FALSE(kernels::scale.info().buffers.at(0).writes);
}

TEST_P(NativeWgsl, SeesTheOverridesAndTheLengthsThatItWasGiven) {
  const std::vector<float> source{1, 2, 3, 4, 5};
  std::vector<float> result(5);
  run(device(), kernels::scale, 5, source, result);
  EXPECT_THAT(result, ElementsAre(15, 25, 35, 45, 55));
}

TEST_P(NativeWgsl, TakesSlicesOfOneBufferAtAnyOffset) {
  const auto values = device().upload(std::vector<float>{1, 2, 3, 4, 5, 6});
  run(kernels::scale, 2, values.slice(0, 2), values.slice(3, 2));
  EXPECT_THAT(values.read().get(), ElementsAre(1, 2, 3, 12, 22, 6));
  run(kernels::scale, 6, values, values);
  run(kernels::swap, 1, values.slice(0, 1), values.slice(5));
  run(kernels::scale, 1, values, values.slice(0, 0));
  EXPECT_THAT(values.read().get(), ElementsAre(66, 26, 36, 126, 226, 16));
  EXPECT_THAT([&] { run(kernels::swap, 1, values, values.slice(1)); },
              ThrowsMessage<ShapeError>(HasSubstr("overlaps")));
  EXPECT_EQ(values.read().get()[0], 66);
}

TEST_P(NativeWgsl, StructsAreLaidOutAsInWgsl) {
  std::vector<kernels::Particle> particles(3);
  particles[1].position = {1, 2, 3};
  particles[1].turn[1][0] = 2;
  const std::vector<kernels::Settings> settings{{.shift = {10, 20, 30}, .count = 2}};
  const auto list = device().buffer<uint32_t>(4);
  run(kernels::advance, 4, particles, list, settings);
  EXPECT_THAT(particles[1].position, ElementsAre(21, 42, 63));
  EXPECT_THAT(list.read().get(), ElementsAre(2, 7, 7, 0));
}

}  // namespace
}  // namespace treadle
