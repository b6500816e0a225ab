// What each operating system does in its own way.
#include "runtime/system.hpp"

#include <cstdlib>
#include <thread>

#include "bundle/files.hpp"
#include "bundle/printing.hpp"
#include "portable.treadle.hpp"
#include "reverse.treadle.hpp"
#include "runtime/fiber.hpp"
#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

#ifdef _WIN32
constexpr bool on_windows = true;
void set_variable(const char* name, const std::filesystem::path& value) {
  _wputenv_s(std::filesystem::path(name).c_str(), value.c_str());
}
#else
constexpr bool on_windows = false;
void set_variable(const char* name, const std::filesystem::path& value) { setenv(name, value.c_str(), 1); }
#endif

TEST(System, ArgumentsKeepTheirWidthsAndSigns) {
  constexpr int64_t large = int64_t{1} << 40;
  constexpr char high = '\xf0';
  std::vector<int64_t> out(4);
  run(Device::open("cpu"), kernels::widths, 1, {high, {0, large}, 2 * large}, {-large}, {0, 5 * large}, out);
  EXPECT_THAT(out, ElementsAre(high, 3 * large, -large, 5 * large));
}

TEST(System, PrintfKeepsAllOfALong) {
  const bundle::Print print{.format = "%ld %%ld %#-3lx %lld", .is_printf = true, .operands = "IUI"};
  const uint32_t words[] = {0, 1, 0, 2, 0, UINT32_MAX};
  EXPECT_EQ(bundle::format(print, words), "4294967296 %ld 0x200000000 -4294967296");
}

TEST(System, ADebugBuildRunsOrIsRefused) {
  std::vector<int> values{1, 2, 3, 4};
  const auto reverse = [&] { run(Device::open("cpu"), kernels::reverse, 4, values); };
  if (on_windows) {
    EXPECT_THAT(reverse, ThrowsMessage<Error>(HasSubstr("without DEBUG")));
    return;
  }
  reverse();
  EXPECT_THAT(values, ElementsAre(4, 3, 2, 1));
}

TEST(System, PathsAndVariablesAreUtf8) {
  const Scratch scratch;
  const std::filesystem::path folder = scratch.path() / "Ω 文";
  set_variable(on_windows ? "LOCALAPPDATA" : "XDG_CACHE_HOME", folder);
  EXPECT_THAT(system::cache_folder(), HasSubstr("Ω 文"));
  EXPECT_EQ(system::cache_folder(), folder / "treadle");

  const std::string file = folder.string() + ".treadle", bytes("\n\r\n\x1a\0", 5);
  write_file(file, "replaced");
  write_file(file, bytes);
  EXPECT_EQ(scratch.read("Ω 文.treadle"), bytes);
  EXPECT_EQ(read_file(file), bytes);
}

TEST(System, AFiberPausesEndsAndStartsAgain) {
  system::Fiber fiber(size_t{64} << 10);
  std::string steps;
  for (int round = 0; round < 2; ++round) {
    fiber.start([&] { steps += 'a', fiber.pause(), steps += 'b'; });
    while (!fiber.done()) fiber.resume(), steps += '-';
  }
  EXPECT_EQ(steps, "a-b-a-b-");
}

TEST(System, KnowsItsMainThread) {
  EXPECT_TRUE(system::is_main_thread());
  std::thread([] { EXPECT_FALSE(system::is_main_thread()); }).join();
}

}  // namespace
}  // namespace treadle::test
