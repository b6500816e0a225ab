// The code on the pages about kernels and the runtime. Each test declares what a block uses, includes the block, and
// checks what it did.
// NOLINTBEGIN(bugprone-suspicious-include): the blocks are fragments of code
#include <gmock/gmock.h>

#include <numeric>

#include <treadle/compile.hpp>
#include <treadle/cross_check.hpp>
#include <treadle/debug.hpp>
#include <treadle/kernel_operation.hpp>
#include <treadle/pinned.hpp>
#include <treadle/stream.hpp>

#include "add.treadle.hpp"
#include "blur.treadle.hpp"
#include "brighten.treadle.hpp"
#include "halve.treadle.hpp"
#include "image.treadle.hpp"
#include "kernels.treadle.hpp"
#include "manual/interop/cuda.cpp"
#include "manual/operations/writing-one.cpp"
#include "multiply.treadle.hpp"
#include "reduce.treadle.hpp"
#include "scan.treadle.hpp"
#include "sum.treadle.hpp"
#include "support/scratch.hpp"
#include "tens.treadle.hpp"

namespace {

using testing::Each, testing::ElementsAre, testing::HasSubstr;
using testing::internal::CaptureStdout, testing::internal::GetCapturedStdout;

struct Manual : testing::Test {
  treadle::Device device = treadle::Device::open();
  treadle::Commands commands = device.record();
  std::vector<float> a{1, 2, 3}, b{10, 20, 30};
};

TEST_F(Manual, KernelLanguage) {
  std::vector<float> ones(1000, 1), total(1);
  treadle::run(kernels::sum, ones.size(), ones, total);
  EXPECT_EQ(total[0], 1000);

  const auto twos = device.upload(std::vector<treadle::f16>(150 * 20, 2));
  const auto product = device.buffer<float>(150 * 17);
  commands.dispatch(kernels::multiply, 2, twos.shaped(150, 20), twos.shaped(20, 17), product.shaped(150, 17));
  device.submit(commands);
  EXPECT_THAT(product.read().get(), Each(80));
}

TEST_F(Manual, OneCall) {
  std::vector<float> out(3);
#include "manual/runtime/one-call.cpp"
  EXPECT_THAT(out, ElementsAre(11, 22, 33));
}

TEST_F(Manual, Devices) {
  CaptureStdout();
#include "manual/runtime/devices.cpp"
  EXPECT_THAT(GetCapturedStdout(), HasSubstr(device.info().name));
}

TEST_F(Manual, Commands) {
  const auto x = device.upload(a), y = device.buffer<float>(3);
#include "manual/runtime/commands.cpp"
  EXPECT_THAT(y.read().get(), ElementsAre(3, 6, 9));
  EXPECT_GE(seconds, 0);
}

TEST_F(Manual, Orchestration) {
  const size_t n = 3;
  std::vector<float> c(n), d(n);
#include "manual/orchestration/orchestration.cpp"
  EXPECT_THAT(d, ElementsAre(22, 44, 66));

#include "manual/orchestration/what-moves.cpp"
  std::ranges::copy(a, in.begin());
  treadle::run(kernels::twice, n, in, out);
  EXPECT_THAT(out, ElementsAre(2, 4, 6));
}

TEST_F(Manual, Operations) {
  const std::vector inputs{a, b};
  std::vector<std::vector<float>> streamed;
  const auto use = [&](const std::vector<float>& output) { streamed.push_back(output); };
#include "manual/operations/operations.cpp"
  EXPECT_THAT(one, ElementsAre(2, 4, 6));
  EXPECT_THAT(many, ElementsAre(one, ElementsAre(20, 40, 60)));
  EXPECT_EQ(streamed, many);

#include "manual/operations/from-a-kernel.cpp"
  scale.initialize();
  EXPECT_THAT(scale.execute(b).get(), ElementsAre(25, 50, 75));

  Count count;
  count.initialize();
  EXPECT_EQ(count.execute("one two three").get(), 2);
}

void alert(const std::string& text) { ADD_FAILURE() << text; }

TEST_F(Manual, CrossChecking) {
#include "manual/cross-checking/profiles.cpp"
  EXPECT_EQ(treadle::cross_check().value().share, 1e-3);
  treadle::set_cross_check({});
}

TEST_F(Manual, Printing) {
  std::vector values{16, 3};
  CaptureStdout();
  EXPECT_THAT([&] { treadle::run(kernels::halve, 2, values); },
              testing::ThrowsMessage<treadle::AssertionFailed>(HasSubstr(
                  "halve.cpp:6: kernel halve failed the assertion `values[i] % 2 == 0` in thread (1, 0, 0)")));
  EXPECT_EQ(GetCapturedStdout(), "values[0] = 0x10\nvalues[1] = 0x3\n");
}

// test_commands.py steps through this one.
TEST_F(Manual, DebugBuild) {
  std::vector<float> in{0, 1, 2, 3, 4, 5, 6, 7}, out(8);
  treadle::run(kernels::blur, 8, in, out);
  EXPECT_THAT(out, ElementsAre(4, 1, 2, 3, 4, 5, 6, 3));
}

TEST_F(Manual, Dialects) {
  const int n = 4096;
  const auto in = device.upload(std::vector<float>(n, 1)), out = device.buffer<float>(16);
#include "manual/dialects/cuda-hip-opencl-c-and-msl.cpp"
  device.submit(commands);
  EXPECT_THAT(out.read().get(), Each(256));
}

TEST_F(Manual, Languages) {
  const size_t n = 64;
  const auto image = device.upload(std::vector<float>(n, 1));
#include "manual/languages/at-build-time.cpp"
  const std::string source = treadle::test::Scratch().read(FILES "/brighten.hlsl");
#include "manual/languages/at-run-time.cpp"
  device.submit(commands);
  EXPECT_THAT(image.read().get(), Each(4));

  EXPECT_THAT(kernels::transpose.info().group_size, ElementsAre(32, 8, 1));
  EXPECT_THAT(kernels::ramp.info().group_size, ElementsAre(256, 1, 1));
}

TEST_F(Manual, Pipelines) {
  const auto values = device.buffer<uint32_t>(4);
#include "manual/languages/pipelines-bind-groups-and-passes.cpp"
  EXPECT_THAT(values.read().get(), ElementsAre(0, 10, 20, 30));
}

TEST_F(Manual, AdoptedPointers) {
  std::vector<float> out(a.size());
  add_in_stream(device, a.data(), b.data(), out.data(), out.size());
  device.wait();
  EXPECT_THAT(out, ElementsAre(11, 22, 33));
}

TEST_F(Manual, Forms) {
  std::vector<uint32_t> out(256);
  treadle::run(kernels::scan, out.size(), out);
  EXPECT_THAT(out, Each(1));
}

}  // namespace
// NOLINTEND(bugprone-suspicious-include)
