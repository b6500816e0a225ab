// Wrong results are caught and located, and right ones are left alone.
#include <treadle/cross_check.hpp>

#include "jobs.treadle.hpp"
#include "orchestrate/compare.hpp"
#include "orchestrate/fake_gpu.hpp"
#include "support/devices.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Checks launches while it lives, and keeps the reports.
struct Checking {
  explicit Checking(CrossCheck check = {}) {
    check.on_report = [this](const CheckReport& report) { reports.push_back(report); };
    set_cross_check(check);
  }
  Checking(const Checking&) = delete;
  ~Checking() { set_cross_check({}); }

  std::vector<std::string> summaries() const {
    std::vector<std::string> all(reports.size());
    std::ranges::transform(reports, all.begin(), &CheckReport::summary);
    return all;
  }
  std::vector<CheckReport> reports;
};

class CrossChecking : public OnEachDevice {
  void SetUp() override {
    if (GetParam().backend == "cpu") GTEST_SKIP() << "the CPU is what the others are compared with";
    OnEachDevice::SetUp();
  }
};
TREADLE_ON_EACH_DEVICE(CrossChecking);

TEST_P(CrossChecking, CatchesAndLocatesAPlantedError) {
  std::vector<kernels::Cell> cells(64);
  const Checking checking(CrossCheck::testing());
  EXPECT_THAT(
      [&] { run(device(), kernels::planted, 64, cells); },
      ThrowsMessage<WrongResult>("kernel planted on " + device().info().id +
                                 ": differs from the CPU\n  2 of 64 elements of cells; first cells[7].weights[1] = 8 "
                                 "where the CPU has 7 (2097152 ULP); worst cells[40].weights[1] = 140 where the "
                                 "CPU has 40 (15466496 ULP)"));
  ASSERT_EQ(checking.reports.size(), 1);
  EXPECT_THAT(checking.reports[0].differences,
              ElementsAre(FieldsAre("cells", 2, 64, FieldsAre(7, ".weights[1]", 7, 8, 1 << 21),
                                    FieldsAre(40, ".weights[1]", 40, 140, 15466496))));
}

TEST_P(CrossChecking, ChecksEachLaunchOfARecordingAndChangesNothing) {
  const Buffer<int> values = device().buffer<int>(300);
  const Buffer<kernels::Cell> cells = device().buffer<kernels::Cell>(8);
  const Buffer<uint32_t> groups = device().upload(std::vector<uint32_t>{1, 1, 1});
  const Param<int> amount(1);
  int last = 0;
  Commands commands = device().record();
  const Timestamp start = commands.timestamp();
  commands.launch(kernels::bump, 299, values.slice(1), amount, values);
  commands.launch(kernels::planted, 8, cells);
  commands.dispatch(kernels::bump, groups, values, 10, {});
  const Timestamp end = commands.timestamp();
  commands.read(values.slice(1, 1), std::span(&last, 1));
  device().submit(commands).wait();
  {
    const Checking checking({.repeats = 2});
    amount.set(2);
    device().submit(commands).wait();
    EXPECT_THAT(checking.summaries(),
                ElementsAre("agrees", HasSubstr("cells[7].weights[1] = 16 where the CPU has 15"), "agrees"));
    EXPECT_EQ(last, 23);
    EXPECT_GT(end.seconds_since(start), 0);
  }
  device().submit(commands).wait();
  EXPECT_EQ(last, 35);
}

TEST_P(CrossChecking, SaysWhatIsNotComparable) {
  std::vector<uint32_t> out(65);
  std::vector<int> one(1);
  const Checking checking(CrossCheck::testing());
  run(device(), kernels::tickets, 64, out);
  run(device(), kernels::gpu_only, 1, one);
  Commands commands = device().record();
  {
    Commands::Transaction planned(commands);
    planned.tie_to_device();
    commands.launch(kernels::planted, 8, device().buffer<kernels::Cell>(8));
  }
  device().submit(commands).wait();
  run(device(), kernels::width, 64, out);
  EXPECT_THAT(checking.summaries(), ElementsAre("not comparable: its result depends on the order of atomics",
                                                "not comparable: it has no CPU form", HasSubstr("planned the launch"),
                                                "not comparable: its result depends on the subgroup's width"));
}

TEST_P(CrossChecking, LeavesAFaultToItsFuture) {
  const Checking checking;
  Commands commands = device().record();
  commands.launch(kernels::bump, 5, device().buffer<int>(4), 1, {});
  const Future<> done = device().submit(commands);
  EXPECT_THAT([&] { done.wait(); }, ThrowsMessage<OutOfBounds>(HasSubstr("index 4 of values")));
  EXPECT_THAT(checking.reports, testing::IsEmpty());
}

TEST(CrossCheck, FindsRunsThatDisagree) {
  FakeGpu gpu("gpu");
  const Buffer<int> values = gpu.device.buffer<int>(4);
  // The repeat is given another amount.
  gpu.on_submit = [](detail::Script& script) {
    auto* launch = std::get_if<detail::Launch>(&script.commands[script.commands.size() - 2].action);
    *script.block(launch->block + kernels::bump.info().parameters[1].offset) = std::byte{3};
  };
  const Checking checking({.repeats = 1});
  run(kernels::bump, 2, values, 1, {});
  EXPECT_THAT(checking.summaries(),
              ElementsAre(HasSubstr("from one run to the next\n  2 of 4 elements of values; first "
                                    "values[0] = 3 where the first run has 1 (2 ULP)")));
}

TEST(CrossCheck, SamplesAShare) {
  FakeGpu gpu("gpu");
  const Buffer<int> values = gpu.device.buffer<int>(1);
  for (const auto& [share, least, most] : {std::tuple(0.0, 1U, 1U), std::tuple(0.1, 60U, 140U)}) {
    const Checking checking({.share = share});
    for (int launch = 0; launch < 1000; ++launch) run(kernels::bump, 1, values, 1, {});
    EXPECT_THAT(checking.reports.size(), testing::AllOf(testing::Ge(least), testing::Le(most)));
  }
  EXPECT_THAT(values.read().get(), ElementsAre(2000));
}

TEST(CrossCheck, AllowsRoundingAndNothingElse) {
  const auto wrong = [](std::vector<float> expected, std::vector<float> actual, std::optional<double> tolerance = {}) {
    const std::vector<std::byte> before(4 * expected.size());
    const auto found = detail::compare({.dtype = DType::f32, .size = 4}, std::as_bytes(std::span(expected)),
                                       std::as_bytes(std::span(actual)).data(), before.data(), tolerance);
    return found ? found->count : 0;
  };
  EXPECT_EQ(wrong({1, 1, 1e-7, NAN, 0, INFINITY}, {1.00001, 1, -1e-7, -NAN, -0.0, INFINITY}), 0);
  EXPECT_EQ(wrong({1e-40}, {0}), 0);
  EXPECT_EQ(wrong({1, 1, 1e30}, {1, 1.01, 1e30}), 1);
  EXPECT_EQ(wrong({1, NAN, INFINITY, 1}, {NAN, 1, -INFINITY, INFINITY}), 4);
  EXPECT_EQ(wrong({1}, {1.0000001}, 0.0), 1);
  EXPECT_EQ(wrong({1}, {1.01}, 0.1), 0);
}

TEST(CrossCheck, ReadsProfiles) {
  EXPECT_FALSE(CrossCheck::parse("0"));
  EXPECT_TRUE(CrossCheck::parse("testing")->throws);
  EXPECT_LT(CrossCheck::parse("production")->share, 0.01);
  EXPECT_THAT(*CrossCheck::parse("1,share=0.5,repeats=3,tolerance=1e-3"), FieldsAre(0.5, 3, 1e-3, false, testing::_));
  for (const char* bad : {"yes please", "share=2", "repeats=-1", "share=", "share=0.1,testing", "tolerance=nan"})
    EXPECT_THAT([&] { CrossCheck::parse(bad); }, ThrowsMessage<Error>(HasSubstr("TREADLE_VALIDATE"))) << bad;
}

}  // namespace
}  // namespace treadle::test
