// Debug builds: their results, the race check, and gdb.
#include <cstdlib>
#include <numeric>

#include "debug/common.hpp"
#include "racing.treadle.hpp"
#include "racing_cuda.treadle.hpp"
#include "racing_glsl.treadle.hpp"
#include "stepped.treadle.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::FieldsAre;
using testing::HasSubstr;

Device cpu() { return Device::open("cpu"); }

auto at(const char* file, uint32_t line) { return FieldsAre(EndsWith(file), line); }

TEST(DebugBuild, ComputesPrintsAndChecksAsAnyOther) {
  EXPECT_EQ(cpu().profile(kernels::varied), "debug");
  EXPECT_EQ(kernels::varied.info().group_size[0], 64);
  auto out = cpu().buffer<float>(6);
  const auto launch = [&](uint32_t rows) { run(cpu(), kernels::varied, {3, rows}, out.shaped(2, 3), {1, 2, 4}); };
  EXPECT_EQ(printed_by([&] { launch(2); }), "7 4\n");
  EXPECT_THAT(out.read().get(), ElementsAre(0, 8, 9, 7, 8, 9));
  printed_by([&] {
    EXPECT_THAT(thrown_by<OutOfBounds>([&] { launch(3); }).what(),
                HasSubstr("stepped.cpp:300: kernel varied used index 6 of out"));
  });
}

TEST(Races, AMissingBarrierIsFoundWithBothLines) {
  std::vector<int> values(128);
  std::ranges::iota(values, 0);
  const auto launch = [&](int missing) {
    return [&, missing] { run(cpu(), kernels::reverse_twice, 128, values, missing); };
  };
  launch(0)();
  EXPECT_EQ(values[70], 72);

  const auto early_read = thrown_by<DataRace>(launch(1));
  EXPECT_THAT(early_read.first, FieldsAre(at("racing.cpp", 102), false, 0, 31));
  EXPECT_THAT(early_read.second, FieldsAre(at("racing.cpp", 100), true, 0, 32));
  EXPECT_THAT(early_read.what(),
              testing::MatchesRegex(
                  "kernel reverse_twice has a race on tile\\[32\\]: thread 31 of group 0 reads it at .*racing.cpp:102, "
                  "and thread 32 of group 0 writes it at .*racing.cpp:100, with no barrier between"));

  const auto early_write = thrown_by<DataRace>(launch(2));
  EXPECT_THAT(early_write.first, FieldsAre(at("racing.cpp", 100), true, 0, 31));
  EXPECT_THAT(early_write.second, FieldsAre(at("racing.cpp", 102), false, 0, 32));
}

TEST(Races, AreFoundBetweenGroupsThroughArgumentsThatAlias) {
  std::vector<int> in(192), out(192);
  run(cpu(), kernels::shift, 128, in, out);
  const auto race = thrown_by<DataRace>([&] { run(cpu(), kernels::shift, 128, out, out); });
  EXPECT_THAT(race.what(), HasSubstr("out[64]"));
  EXPECT_THAT(race.first, FieldsAre(at("racing.cpp", 200), false, 0, 63));
  EXPECT_THAT(race.second, FieldsAre(at("racing.cpp", 202), true, 1, 0));
}

TEST(Races, OrderlyCodeIsNotAccused) {
  std::vector<int> sums(3), state(3);
  std::vector<uint8_t> bytes(192);
  run(cpu(), kernels::orderly, 192, sums, state, bytes);
  EXPECT_THAT(state, ElementsAre(1, 3, 195));
}

TEST(Races, AreFoundInCudaAndInMemorySizedAtLaunch) {
  auto values = cpu().buffer<int>(64);
  Grid threads(64);
  threads.shared_bytes = 256;
  run(cpu(), kernels::cuda_rotate, threads, values, true);
  const auto race = thrown_by<DataRace>([&] { run(cpu(), kernels::cuda_rotate, threads, values, false); });
  EXPECT_THAT(race.first.where, at("racing_cuda.cu", 102));
  EXPECT_THAT(race.second.where, at("racing_cuda.cu", 100));
}

TEST(Races, AreFoundInShaders) {
  const auto race = thrown_by<DataRace>([&] { run(cpu(), kernels::racing_glsl, 64, cpu().buffer<int>(64)); });
  EXPECT_THAT(race.first.where, at("racing_glsl.comp", 8));
  EXPECT_THAT(race.second.where, at("racing_glsl.comp", 7));
}

TEST(DISABLED_Subject, Stepped) {
  std::vector<float> in{1, 2, 3, 4, 10, 20, 30, 40}, out(8);
  EXPECT_THROW(run(cpu(), kernels::stepped, 8, in, out), AssertionFailed);
  run(cpu(), kernels::varied, 1, cpu().upload(std::vector{1.5F}).shaped(1, 1), {1, 2, 4});
}

TEST(Gdb, StepsByLineAndShowsVariables) {
  const char* gdb = std::getenv("TREADLE_TEST_GDB");
  if (!gdb) GTEST_SKIP() << "TREADLE_TEST_GDB names no gdb";
  Scratch folder;
  folder.write("script", R"(set breakpoint pending on
# A runtime that has lines of its own would be stepped into at each access.
skip file debug_code.cpp
define walk
  $arg0
  python print("<line %d>" % gdb.selected_frame().find_sal().line)
end
break stepped.cpp:203 if thread_id.x == 5
break treadle_fault
run
printf "<i %u, group %u, in %g>\n", i, group_id.x, in._M_ptr[5]
walk next
walk next
printf "<tile %g>\n", tile[3]
walk next
walk next
walk step
walk up
tbreak weigh if weight == 2 && thread_id.x == 5
continue
walk next
printf "<weighed %g>\n", weighed
continue
frame function stepped
walk frame
printf "<total %g, thread %u>\n", total, thread_id.x
tbreak stepped.cpp:250 if value == 2
continue
printf "<captured %g and %g>\n", +total, out.elements._M_ptr[0]
continue
)");
  const auto session = folder.run(std::string("'") + gdb + "' -nx -batch -x script --args " + subject("Stepped") +
                                  " | grep -o '^<.*>\\|PASSED' | tr -d '\\n'");
  EXPECT_EQ(session.output,
            "<i 1, group 1, in 20><line 204><line 205><tile 40><line 206><line 207><line 101><line 207><line 102>"
            "<weighed 60><line 209><total 200, thread 6><captured 4 and 1.5>PASSED")
      << session;
}

}  // namespace
}  // namespace treadle::test
