// Chromium's compiler, the strictest judge of WGSL, accepts what Treadle writes, and the results are right.
#include <deque>

#include "chromium/browser.hpp"
#include "differential/compare.hpp"

namespace treadle::test {
namespace {

class Chromium : public testing::Test {
 protected:
  void SetUp() override {
    if (Scratch().run("command -v chromium").status == 0) return;
    if (is_required("chromium")) FAIL() << "there is no chromium on the PATH";
    GTEST_SKIP() << "there is no chromium on the PATH";
  }

  /// A bundle that the build has made, by its path from the build's folder.
  const Module& load(const std::filesystem::path& path) {
    return modules_.emplace_back(Module::load(std::filesystem::path(TREADLE_BUILD) / path));
  }

  /// Those that need what WebGPU lacks have no code.
  static std::vector<const bundle::Image*> images_of(AnyKernel kernel) {
    std::vector<const bundle::Image*> images;
    for (const bundle::Image& image : kernel.decoded().images)
      if (image.backend == Feature::webgpu && !image.code.empty()) images.push_back(&image);
    return images;
  }

 private:
  std::deque<Module> modules_;
};

TEST_F(Chromium, CompilesEveryKernelOfTheLibraryAndTheDeviceTests) {
  nlohmann::json jobs;
  for (const char* folder : {TREADLE_BUNDLE_FOLDERS})
    for (const auto& file : std::filesystem::directory_iterator(folder))
      if (file.path().extension() == ".treadle")
        for (AnyKernel kernel : load(file).kernels())
          for (const bundle::Image* image : images_of(kernel))
            jobs.push_back({{"name", kernel.info().name + " for " + image->profile}, {"code", image->code}});
  ASSERT_GT(jobs.size(), 100U);
  // One that wgpu would take shows that the judge is strict.
  jobs.push_back({{"code",
                   "@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {"
                   "  if (i == 0u) { return; } workgroupBarrier(); }"}});
  const std::vector<nlohmann::json> outcomes = perform_in_browser(jobs);
  ASSERT_EQ(outcomes.size(), jobs.size());
  EXPECT_THAT(outcomes.back().dump(), testing::HasSubstr("uniform control flow"));
  for (size_t i = 0; i + 1 < outcomes.size(); ++i)
    EXPECT_TRUE(outcomes[i].is_array()) << jobs[i]["name"] << outcomes[i];
}

// The differential tests show that the CPU back end gives what the host compiler does.
TEST_F(Chromium, RunsProgramsAsTheCpuDoes) {
  struct Trial {
    Trial(AnyKernel kernel, const bundle::Image& image) : kernel(kernel) {
      actual.call([&](auto&... buffers) {
        launch = std::make_unique<BrowserLaunch>(Arguments(kernel, buffers...), image, differential::thread_count);
      });
    }
    AnyKernel kernel;
    differential::Memory actual;
    std::unique_ptr<BrowserLaunch> launch;
  };
  std::deque<Trial> trials;
  nlohmann::json jobs;
  for (const char* path : {"tests/webgpu/test_webgpu.kernels/wgsl_traps.treadle",
                           "tests/differential/test_differential.kernels/core_language.treadle",
                           "tests/differential/test_differential.kernels/standard_library.treadle"})
    for (AnyKernel kernel : load(path).kernels())
      for (const bundle::Image* image : images_of(kernel))
        jobs.push_back(trials.emplace_back(kernel, *image).launch->job);
  ASSERT_GT(jobs.size(), 15U);

  const std::vector<nlohmann::json> outcomes = perform_in_browser(jobs);
  const Device cpu = Device::open("cpu");
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const Trial& trial = trials[i];
    SCOPED_TRACE(trial.kernel.info().name);
    ASSERT_TRUE(outcomes[i].is_array()) << outcomes[i];
    trial.launch->take(outcomes[i]);
    EXPECT_EQ(trial.launch->fault.site, 0U);
    differential::Memory expected;
    expected.call([&](auto&... buffers) { run(cpu, trial.kernel, differential::thread_count, buffers...); });
    differential::expect_same(trial.actual, expected);
  }
}

TEST_F(Chromium, ReportsABadIndex) {
  const AnyKernel add = load("tests/runtime/test_runtime.kernels/basics.treadle").kernel("add");
  std::vector<float> a{1, 2, 3, 4}, b{10, 20, 30}, out(4);
  BrowserLaunch launch(Arguments(add, a, b, out), *images_of(add).at(0), 4);
  launch.take(perform_in_browser(nlohmann::json::array({launch.job})).at(0));
  EXPECT_THAT(out, testing::ElementsAre(11, 22, 33, 0));
  EXPECT_EQ(images_of(add)[0]->sites.at(launch.fault.site - 1).name, "b");
  EXPECT_EQ(launch.fault.offset, 12);
}

}  // namespace
}  // namespace treadle::test
