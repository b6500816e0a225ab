// Printing and assertions.
#include <algorithm>

#include <treadle/cross_check.hpp>
#include <treadle/orchestrator.hpp>

#include "debug/common.hpp"
#include "reports.treadle.hpp"
#include "reports_cuda.treadle.hpp"
#include "reports_opencl.treadle.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::FieldsAre;
using testing::HasSubstr;

using Print = OnEachDevice;
using Assert = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Print);
TREADLE_ON_EACH_DEVICE(Assert);

TEST_P(Print, FormatsEachType) {
  EXPECT_EQ(printed_by([&] { run(device(), kernels::print_each_type, 1, 0.1F, -(int64_t{1} << 40) - 1); }),
            "0.1 0.10 -1099511627777 18446742974197923839 0xffffffff\ntrue c -3 1 small|{é} 100%\n");
}

TEST_P(Print, ComesInTheOrderOfLaunchesAndThreadsOnceForEachRun) {
  auto commands = device().record();
  commands.launch(kernels::print_positions, {2000, 2}, 1999, 2);
  commands.launch(kernels::print_positions, 1, 1, 1);
  const std::string once = "0:0,0;1:0,0;0:1999,0;1:1999,0;0:0,1;1:0,1;0:1999,1;1:1999,1;0:0,0;";
  const auto submit = [&](int times) {
    return printed_by([&] {
      for (int i = 0; i < times; ++i) device().submit(commands);
      device().wait();
    });
  };
  EXPECT_EQ(submit(3), once + once + once);
  commands.launch(kernels::print_positions, 2, 1, 1);
  EXPECT_EQ(submit(1), once + "0:0,0;0:1,0;");
}

TEST_P(Print, ComesOnceWhenALaunchIsCrossChecked) {
  auto commands = device().record();
  commands.launch(kernels::print_round_barriers, 64, device().buffer<int>(64));
  const auto submit = [&] { return printed_by([&] { device().submit(commands).wait(); }); };
  EXPECT_EQ(submit(), "group 0 has 2016\n");
  set_cross_check(CrossCheck::testing());
  EXPECT_EQ(submit(), "group 0 has 2016\n");
  set_cross_check({});
}

TEST(PrintAnywhere, ComesOnceFromALaunchOfUnknownCost) {
  Orchestrator orchestrator({.history = ""});
  EXPECT_EQ(printed_by([&] { orchestrator.run(kernels::print_positions, 1 << 18, 1 << 17, 1).get(); }),
            "0:0,0;0:131072,0;");
}

TEST_P(Print, WorksBetweenBarriers) {
  std::vector<int> out(128);
  EXPECT_EQ(printed_by([&] { run(device(), kernels::print_round_barriers, 128, out); }),
            "group 0 has 2016\ngroup 1 has 2016\n");
  EXPECT_THAT(out, testing::Each(2016));
}

TEST_P(Print, ShowsAllThatCameBeforeAFault) {
  std::vector<int> out(3);
  EXPECT_EQ(printed_by([&] { EXPECT_THROW(run(device(), kernels::print_then_overrun, 1, out, 100), OutOfBounds); }),
            "0 1 2 3 ");
}

TEST_P(Print, SaysWhenThereWasTooMuch) {
  const Notices notices;
  const std::string text = printed_by([&] { run(device(), kernels::print_positions, 40000, 1, 1); });
  EXPECT_EQ(std::ranges::count(text, ';'), 32736);
  EXPECT_THAT(notices, ElementsAre("kernel print_positions filled a submission's room for printing after 32736 prints; "
                                   "any more were dropped"));
}

TEST_P(Print, IsPrintfInCudaAndOpenCl) {
  EXPECT_EQ(printed_by([&] { run(device(), kernels::cuda_report, 2, std::vector{1.5F, 20.25F}); }),
            "0:  1.50 first -1099511627776 a%\n1: 20.25 later -1099511627776 b%\nend\n");
  EXPECT_THAT(printed_by([&] { run(device(), kernels::opencl_report, 2, 0.5F); }),
              testing::StartsWith("0: 0.5,-0.5 1,-2,3 0.5\n1: 0.5,-0.5 1,-2,3 0.5\n[cannot print \"%d\\n\": "));
}

TEST_P(Assert, NamesItsLineConditionAndThread) {
  std::vector<int> values(120, 6);
  const auto launch = [&] { run(device(), kernels::halve, {40, 3}, values, 40); };
  values[77] = 5;
  const auto error = thrown_by<AssertionFailed>(launch);
  EXPECT_THAT(
      error.what(),
      EndsWith("reports.cpp:100: kernel halve failed the assertion `value % 2 == 0 && \"odd\"` in thread (37, 1, 0)"));
  values.assign(120, 6);
  values[2] = -2;
  EXPECT_THAT(thrown_by<AssertionFailed>(launch).where, FieldsAre(EndsWith("reports.cpp"), 200));
  values.assign(120, 6);
  launch();
  EXPECT_THAT(values, testing::Each(3));
}

TEST_P(Assert, LetsTheGroupPassItsBarriersAndSpoilsWhatItWrote) {
  std::vector<int> values(128);
  values[70] = 7;
  auto buffer = device().upload(values);
  auto commands = device().record();
  commands.launch(kernels::assert_before_barrier, 128, buffer);
  const auto read = [&] { device().submit(commands), buffer.read().get(); };
  EXPECT_EQ(printed_by([&] { EXPECT_THAT(thrown_by<AssertionFailed>(read).thread, ElementsAre(70, 0, 0)); }),
            "found 7\n");
}

TEST_P(Assert, WorksInCuda) {
  printed_by([&] {
    const auto error =
        thrown_by<AssertionFailed>([&] { run(device(), kernels::cuda_report, 2, std::vector{1.F, 0.F}); });
    EXPECT_THAT(error.what(), HasSubstr("reports_cuda.cu:100: kernel cuda_report failed the assertion `x[i] > 0`"));
  });
}

}  // namespace
}  // namespace treadle::test
