#include <filesystem>
#include <fstream>
#include <random>

#include "basics.treadle.hpp"
#include "runtime/decoded.hpp"
#include "support/devices.hpp"
#include "support/outcomes.hpp"

namespace treadle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Throws;
using testing::ThrowsMessage;

using Devices = test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Devices);

/// A module that holds `kernel` after `change`.
Module altered(AnyKernel kernel, auto change) {
  bundle::Kernel copy = kernel.decoded();
  change(copy);
  return Module::from_bytes(bundle::write({&copy, 1}), "altered");
}

TEST_P(Devices, DescribeThemselves) {
  const DeviceInfo& info = device().info();
  EXPECT_THAT(Device::list(info.backend),
              testing::Contains(AllOf(Field(&DeviceInfo::id, info.id), Field(&DeviceInfo::name, info.name))));
  EXPECT_FALSE(info.name.empty());
  EXPECT_TRUE(info.features.has(*feature_named(info.backend)));
  EXPECT_EQ(info.features & GetParam().without, Features());
  EXPECT_GE(info.memory_bytes, info.limits.buffer_bytes);
  EXPECT_GE(info.limits.shared_bytes, 16384U);
  EXPECT_EQ(info.skipped.empty(), info.kind != DeviceKind::software);
  EXPECT_TRUE(Device::open(info.id, GetParam().without) == device());
}

TEST_P(Devices, RefuseAKernelWithTheLineThatNeedsMore) {
  // Every kernel of the other back ends has doubles, so the need is planted.
  Module module = altered(kernels::twice_f64, [](bundle::Kernel& kernel) {
    for (auto& image : kernel.images)
      image.requirements.insert(image.requirements.begin(), {Feature::f64, {"maths.hpp", 12}});
  });
  AnyKernel kernel = module.find("twice_f64");
  Device narrow = Device::open(GetParam().id, {Feature::f64});
  EXPECT_FALSE(narrow.supports(kernel));
  EXPECT_EQ(device().supports(kernel), device().features().has(Feature::f64));
  EXPECT_THAT([&] { narrow.record().launch(Arguments(kernel), 1); },
              AllOf(Throws<Unsupported>(Field(&Unsupported::capability, "f64")),
                    ThrowsMessage<Unsupported>(HasSubstr("maths.hpp:12: kernel twice_f64"))));
}

TEST_P(Devices, RefuseWhatIsPastTheirLimitsBeforeLoadingIt) {
  auto refusal = [&](auto change) -> std::string {
    Module module = altered(kernels::store, [&](bundle::Kernel& kernel) {
      for (auto& image : kernel.images) image.code = "no driver would take this";
      change(kernel);
    });
    EXPECT_FALSE(device().supports(module.find("store")));
    return test::thrown_by<Unsupported>([&] { device().record().launch(Arguments(module.find("store")), 1); })
        .capability;
  };
  const Limits& limits = device().limits();
  EXPECT_EQ(refusal([&](auto& kernel) { kernel.info.group_size = {limits.group_threads / 2, 4, 1}; }),
            "threads in a workgroup");
  EXPECT_EQ(refusal([&](auto& kernel) {
              for (auto& image : kernel.images) image.shared_bytes = limits.shared_bytes + 4;
            }),
            "bytes of workgroup memory");
  EXPECT_EQ(refusal([](auto& kernel) { kernel.images.clear(); }), device().info().backend);
}

TEST_P(Devices, RunKernelsFromAFile) {
  auto path =
      std::filesystem::path(testing::TempDir()) / ("treadle-" + std::to_string(std::random_device()()) + ".treadle");
  std::ofstream(path, std::ios::binary) << bundle::write(
      std::vector<bundle::Kernel>{kernels::raise.decoded(), kernels::store.decoded()});
  auto out = device().buffer<int>(2);
  auto commands = device().record();
  {
    Module first = Module::load(path.string());
    std::filesystem::remove(path);
    AnyKernel store = first.find("store");
    Module copy = std::exchange(first, Module("", "nothing"));
    EXPECT_EQ(copy.kernels().size(), 2U);
    EXPECT_FALSE(copy.find("missing"));
    commands.launch(Arguments(store).set(0, out).set(1, 1U).set(2, 5), 1);
  }
  device().submit(commands);
  EXPECT_THAT(out.read().get(), ElementsAre(0, 5));
}

TEST(Modules, RefuseWhatIsNoBundle) {
  EXPECT_THAT([] { Module::load("no/such.treadle"); }, ThrowsMessage<CompileError>(HasSubstr("no/such.treadle")));
  EXPECT_THAT([] { Module::from_bytes("plain text", "notes.txt"); },
              ThrowsMessage<CompileError>(HasSubstr("notes.txt")));
}

TEST(Opening, SaysWhyItCannot) {
  EXPECT_THAT([] { Device::open("abacus"); }, ThrowsMessage<Unsupported>(HasSubstr("cpu, cuda, vulkan")));
  EXPECT_THAT([] { Device::open("cuda:99"); }, ThrowsMessage<Unsupported>(HasSubstr("cuda:99")));
  for (const DeviceInfo& info : Device::list()) EXPECT_TRUE(info.usable || !info.skipped.empty()) << info.id;
}

TEST(Opening, WithFeaturesOffPicksOlderCode) {
  if (!Device::open("cpu").features().has(Feature::avx2)) GTEST_SKIP() << "this processor has one level";
  Device older = Device::open("cpu", {Feature::avx2});
  EXPECT_EQ(older.profile(kernels::add), "x86_64");
  EXPECT_EQ(older.limits().subgroup_width, 4U);
  EXPECT_EQ(Device::open("cpu", {Feature::avx512}).profile(kernels::add), "avx2");
}

}  // namespace
}  // namespace treadle
