// What WebGPU's rules make hard. The kernels run on every device, and on WebGPU also within the standard's least
// limits.
#include <cstdlib>

#include "bindings.treadle.hpp"
#include "differential/compare.hpp"
#include "kernels/wgsl_traps.cpp"  // NOLINT(bugprone-suspicious-include): the host's build of the kernels
#include "support/counting.hpp"
#include "support/devices.hpp"
#include "wgsl_traps.treadle.hpp"

namespace treadle {
namespace {

using test::counting;
using testing::AllOf, testing::Each, testing::ElementsAre, testing::Field, testing::HasSubstr, testing::Throws,
    testing::ThrowsMessage;

class WebgpuTraps : public test::OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    devices.push_back(device());
    if (!device().features().has(Feature::subgroups) || GetParam().backend != "webgpu") return;
    setenv("TREADLE_WEBGPU_DEFAULT_LIMITS", "1", 1);
    devices.push_back(Device::open(GetParam().id, {Feature::subgroups}));
    unsetenv("TREADLE_WEBGPU_DEFAULT_LIMITS");
    ASSERT_EQ(devices.back().limits().shared_bytes, 16U << 10);
  }

  std::vector<Device> devices;
};
TREADLE_ON_EACH_DEVICE(WebgpuTraps);

TEST_P(WebgpuTraps, ProgramsMatchTheHost) {
  for (const Device& each : devices) differential::expect_as_on_host(each, kernels::trap_programs, trap_programs);
}

TEST_P(WebgpuTraps, OneBufferIsReadAndWrittenAsSeveralTypesAtAnyOffset) {
  for (const Device& each : devices) {
    const auto words = each.upload(counting<uint32_t>(16));
    run(kernels::mix, 2, words.slice(4, 8).as<vec<uint32_t, 4>>(), words.as<uint8_t>().slice(11, 2), words.slice(13, 2),
        words.slice(1, 1));
    EXPECT_THAT(words.read().get(), ElementsAre(0, 3, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 22, 38 + 3, 15));
  }
}

TEST_P(WebgpuTraps, BuffersOfOneSizeFromThePoolAreReadAndWrittenTogether) {
  for (const Device& each : devices) {
    const auto quads = each.upload(counting<uint32_t>(8)), bytes = each.upload(counting<uint32_t>(8)),
               sums = each.buffer<uint32_t>(8);
    run(kernels::mix, 2, quads.as<vec<uint32_t, 4>>(), bytes.as<uint8_t>().slice(4), sums, sums.slice(7));
    EXPECT_THAT(sums.read().get(), ElementsAre(6 + 1, 22, 0, 0, 0, 0, 0, 2));
  }
}

TEST_P(WebgpuTraps, MoreBuffersThanBindingsMayAliasAndBeEmpty) {
  for (const Device& each : devices) {
    std::vector<Buffer<uint16_t>> buffers;
    std::array<Span<uint16_t>, 12> spans;
    for (size_t k = 0; k < 10; ++k)
      spans[k] = buffers.emplace_back(each.upload(std::vector<uint16_t>(20 - k, 1))).slice(1);
    spans[10] = spans[8];
    auto commands = each.record();
    commands.launch(kernels::cascade, 3, spans);
    each.submit(commands);
    EXPECT_THAT(buffers[8].slice(0, 5).read().get(), ElementsAre(1, 19, 19, 19, 1));
    each.submit(commands);
    EXPECT_THAT(buffers[9].slice(0, 5).read().get(), ElementsAre(1, 65, 65, 65, 1));
    EXPECT_THAT([&] { run(kernels::cascade, 11, spans); }, Throws<OutOfBounds>(Field(&OutOfBounds::index, 10)));
  }
}

TEST_P(WebgpuTraps, BuffersThatCannotShareABindingAreRefusedBeforeTheyAreRecorded) {
  if (devices.size() < 2) GTEST_SKIP() << "only for WebGPU's default limits";
  const Device& least = devices.back();
  EXPECT_THROW(least.buffer<uint8_t>((128 << 20) + 1), Unsupported);
  std::array<Span<uint16_t>, 12> spans;
  for (auto& span : spans) span = least.buffer<uint16_t>(14 << 20, uninitialized);
  auto commands = least.record();
  EXPECT_THAT([&] { commands.launch(kernels::cascade, 1, spans); },
              ThrowsMessage<Unsupported>(HasSubstr("share the last binding")));
  least.submit(commands).wait();
}

TEST_P(WebgpuTraps, MoreTimestampsThanAQuerySetHolds) {
  if (GetParam().backend != "webgpu") GTEST_SKIP() << "only for WebGPU";
  auto commands = device().record();
  const Timestamp first = commands.timestamp();
  for (int i = 0; i < 4095; ++i) commands.timestamp();
  const Timestamp last = commands.timestamp();
  device().submit(commands);
  EXPECT_THAT(last.seconds_since(first), AllOf(testing::Gt(0), testing::Lt(60)));
}

TEST_P(WebgpuTraps, BarriersOrderArgumentsThatAlias) {
  const auto both = device().buffer<uint32_t>(128), out = device().buffer<uint32_t>(128);
  run(kernels::mirror, 128, both, both, out);
  const std::vector<uint32_t> expected = counting<uint32_t>(128);
  EXPECT_THAT(out.read().get(), testing::ElementsAreArray(expected.rbegin(), expected.rend()));
}

TEST_P(WebgpuTraps, AKernelMayWriteTheBufferThatHoldsItsCounts) {
  const auto words = device().upload(std::array<uint32_t, 7>{0, 0, 0, 0, 3, 1, 1});
  auto commands = device().record();
  commands.dispatch(kernels::recount, words.slice(4), words);
  device().submit(commands);
  EXPECT_THAT(words.read().get(), ElementsAre(4, 4, 4, 0, 3, 1, 1));
}

TEST_P(WebgpuTraps, LongCopiesWithinABufferNeedNoAlignment) {
  constexpr size_t count = (size_t{32} << 20) + 5;
  std::vector<uint8_t> expected(2 * count + 8);
  for (size_t i = 0; i < count + 1; ++i) expected[i] = i % 251;
  const auto bytes = device().upload(expected);
  auto commands = device().record();
  commands.copy(bytes.slice(1, count), bytes.slice(count + 2, count));
  device().submit(commands);
  std::copy_n(&expected[1], count, &expected[count + 2]);
  EXPECT_TRUE(bytes.read().get() == expected);
}

TEST_P(WebgpuTraps, SubgroupsAreUsedOnlyWherePresent) {
  for (const Device& each : devices) {
    std::vector<uint32_t> out(64);
    run(each, kernels::count_lanes, 64, out);
    EXPECT_THAT(out, Each(AllOf(out[0], testing::Gt(0U))));
    if (GetParam().backend == "webgpu") EXPECT_EQ(out[0] > 1, each.features().has(Feature::subgroups));
  }
}

TEST_P(WebgpuTraps, WhatADeviceLacksIsNamedWithItsLine) {
  const auto expect_needs = [&](auto kernel, Feature feature, auto values, const auto& expected) {
    if (device().features().has(feature)) {
      run(device(), kernel, 1, values);
      EXPECT_THAT(values, expected);
      return;
    }
    const std::string line = "bindings.cpp:" + std::to_string(kernel.info().where.line + 2);
    EXPECT_THAT([&] { run(device(), kernel, 1, values); },
                AllOf(Throws<Unsupported>(Field(&Unsupported::capability, name_of(feature))),
                      ThrowsMessage<Unsupported>(HasSubstr(line))));
  };
  expect_needs(kernels::tenth, Feature::f64, std::vector<float>{1, 20}, ElementsAre(2, 2));
  expect_needs(kernels::count_wide, Feature::atomic64, std::vector<uint64_t>{1, 1}, ElementsAre(2, 0));
}

}  // namespace
}  // namespace treadle
