// The trace, and what is known of memory.
#include <nlohmann/json.hpp>

#include "debug/common.hpp"
#include "reports.treadle.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::FieldsAre;
using testing::HasSubstr;

using Trace = OnEachDevice;
using MemoryStatistics = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Trace);
TREADLE_ON_EACH_DEVICE(MemoryStatistics);

TEST(DISABLED_Subject, Traced) {
  Device device = Device::open();
  auto values = device.upload(std::vector<int>(1 << 18, 64)), copy = device.buffer<int>(1 << 18, uninitialized);
  auto commands = device.record();
  const Timestamp start = commands.timestamp();
  commands.launch(kernels::halve, values.size(), values, 0);
  const Timestamp end = commands.timestamp();
  commands.copy(values, copy);
  for (int i = 0; i < 3; ++i) device.submit(commands);
  EXPECT_THAT(copy.read().get(), testing::Each(8));
  EXPECT_GT(end.seconds_since(start), 0);
  // Nothing waits for this before the process ends.
  commands = device.record();
  commands.fill(copy, 1);
  device.submit(commands);
}

TEST_P(Trace, HasEachCommandOnceAndInOrder) {
  if (GetParam().without != Features{}) GTEST_SKIP() << "the same as with every feature";
  Scratch folder;
  const auto result =
      folder.run("TREADLE_TRACE='a trace.json' TREADLE_DEVICE=" + device().info().id + " " + subject("Traced"));
  ASSERT_EQ(result.status, 0) << result;
  std::vector<std::string> commands, others;
  std::map<int, std::string> tracks;
  double end = 0;
  size_t most_in_use = 0;
  for (const auto& event : nlohmann::json::parse(folder.read("a trace.json"))) {
    if (event["name"] == "thread_name") tracks[event["tid"]] = event["args"]["name"];
    if (event["ph"] == "C") most_in_use = std::max<size_t>(most_in_use, event["args"]["in use"]);
    if (event["ph"] != "X") continue;
    if (event["cat"] == "host") {
      others.push_back(event["name"]);
      continue;
    }
    commands.push_back(event["name"]);
    EXPECT_EQ(tracks[event["tid"]], device().info().backend == "cpu" ? "thread 0" : device().info().id);
    EXPECT_GE(event["ts"].get<double>(), end - 1e-4) << event;
    end = event["ts"].get<double>() + event["dur"].get<double>();
    if (event["cat"] == "launch")
      EXPECT_GT(event["dur"].get<double>(), 0);
    else if (event["args"]["bytes"] != 1 << 20)
      commands.pop_back();  // the runtime's own
  }
  const bool cpu = device().info().backend == "cpu";
  EXPECT_THAT(commands, ElementsAre(cpu ? "copy" : "upload", "halve", "copy", "halve", "copy", "halve", "copy",
                                    cpu ? "copy" : "download", "fill"));
  EXPECT_THAT(others, testing::Contains("load halve on " + device().info().id));
  EXPECT_GE(most_in_use, 2 << 20);
}

TEST(TraceFile, ThatCannotBeWrittenIsANoticeAndNoError) {
  EXPECT_THAT(Scratch().run("TREADLE_TRACE=absent/t.json TREADLE_DEVICE=cpu " + subject("Traced")),
              FieldsAre(0, testing::_, HasSubstr("cannot write the trace absent/t.json: No such file")));
}

TEST_P(MemoryStatistics, ABudgetIsKeptAndThePeakRemembered) {
  constexpr size_t mebibyte = 1 << 20;
  device().trim();
  const MemoryUse before = device().memory();
  device().set_budget(before.reserved + 10 * mebibyte);
  {
    std::vector<Buffer<std::byte>> held;
    for (size_t size : {1, 1, 1, 2, 4, 1}) held.push_back(device().buffer<std::byte>(size * mebibyte));
    EXPECT_THAT([&] { device().buffer<std::byte>(mebibyte); },
                testing::ThrowsMessage<OutOfMemory>(HasSubstr("its budget")));
    EXPECT_LE(device().memory().reserved, device().memory().budget);
  }
  // Idle memory of other sizes makes way.
  EXPECT_NO_THROW(device().buffer<std::byte>(9 * mebibyte));
  device().set_budget(SIZE_MAX);
  device().wait();
  EXPECT_EQ(device().memory().in_use, before.in_use);
  EXPECT_GE(device().memory().peak, before.in_use + 10 * mebibyte);
}

TEST_P(MemoryStatistics, LiveBuffersAreListedWithTheirLines) {
  const uint32_t line = __LINE__ + 1;
  auto part = device().buffer<float>(10).slice(2, 3);
  device().upload(std::vector<int>(7));
  device().wait();
  EXPECT_THAT(device().live_buffers(), ElementsAre(FieldsAre(40, FieldsAre(EndsWith("profile_test.cpp"), line))));
}

TEST(DISABLED_Subject, Leaks) {
  static const auto freed_at_exit = Device::open("cpu").buffer<int>(1);
  static Buffer<int>* volatile never_freed[2];  // within reach, or LeakSanitizer would report them too
#line 1000
  for (auto& buffer : never_freed) buffer = new Buffer<int>(Device::open("cpu").buffer<int>(100));
}

TEST(Leaks, AreReportedAtExitOnRequest) {
  EXPECT_THAT(Scratch().run("TREADLE_LEAKS=1 " + subject("Leaks")).errors,
              testing::MatchesRegex(
                  "treadle: [^\n]*profile_test.cpp:1000: 2 buffers of 800 bytes in all on cpu were never freed\n"));
  EXPECT_EQ(Scratch().run(subject("Leaks")).errors, "");
}

}  // namespace
}  // namespace treadle::test
