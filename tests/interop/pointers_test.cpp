// Pointers on the CPU, and their refusal where a device has none.
#include <treadle/interop.hpp>

#include "interop/common.hpp"

namespace treadle::test {
namespace {

TEST(HostPointers, PassBothWays) {
  const Device cpu = Device::open("cpu");
  std::vector theirs{1, 2, 3};
  const auto values = adopt(cpu, theirs.data(), 3 * sizeof(int)).as<int>();
  increase(cpu, values, 1).wait();
  EXPECT_THAT(theirs, testing::ElementsAre(2, 3, 4));
  EXPECT_EQ(pointer_to(values.slice(1)), &theirs[1]);
  EXPECT_EQ(pointer_to(Buffer<int>()), nullptr);
  EXPECT_THAT(Call([&] { adopt(cpu, nullptr, 4); }), refuses<ShapeError>("address is null"));
  EXPECT_THAT(Call([&] { adopt(cpu, theirs.data(), SIZE_MAX); }), refuses<ShapeError>("past the last address"));
  EXPECT_THAT(Call([&] { cuda_stream(cpu); }), refuses<Unsupported>("a CUDA device"));
}

using Pointers = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Pointers);

TEST_P(Pointers, AreGivenOnlyWhereAProgramCanUseThem) {
  const auto values = device().buffer<int>(2);
  if (device().features().has(Feature::cpu) || device().features().has(Feature::cuda))
    EXPECT_TRUE(adopt(device(), pointer_to(values) + 1, sizeof(int)).overlaps(values.slice(1)));
  else
    EXPECT_THAT(Call([&] { pointer_to(values); }), refuses<Unsupported>("cpu or cuda"));
}

}  // namespace
}  // namespace treadle::test
