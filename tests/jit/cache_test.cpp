// The cache of treadle::compile.
#include <fmt/format.h>

#include <treadle/compile.hpp>

#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* shader = R"(#version 450
#extension GL_GOOGLE_include_directive : require
#include "value.glsl"
layout(binding = 0) buffer Out { int result[]; };
void main() { result[0] = value + EXTRA; })";

struct Cache : testing::Test {
  Cache() { folder.write("kernel.comp", shader), set_value(40); }

  // The header keeps one size and one time, so that only its content tells it apart.
  void set_value(int value) const {
    fs::last_write_time(folder.write("value.glsl", fmt::format("const int value = {};", value)), long_ago);
  }
  Future<Module> start(int extra) const {
    return compile_file(folder.path() / "kernel.comp", Language::Auto, "",
                        {.definitions = {fmt::format("EXTRA={}", extra)}, .backends = {"cpu"}, .cache = cache});
  }
  static int result_of(const Future<Module>& module) {
    std::array result{0};
    run(Device::open("cpu"), module.get().kernel(), 1, result);
    return result[0];
  }
  // Eight processes at once, of which each pair asks for the same. They take the devices in turn.
  void expect_processes_agree() const {
    std::vector<DeviceInfo> devices = Device::list();
    std::erase_if(devices, [](const DeviceInfo& info) { return !info.usable; });
    std::string command;
    for (int i = 0; i < 8; ++i)
      command += fmt::format("TREADLE_CACHE_DIR='{}' '" TREADLE_COMMAND
                             "' run kernel.comp -DEXTRA={} --device {} --threads 1 result=0 >{}.txt & ",
                             cache.string(), i / 2, devices[i % devices.size()].id, i);
    EXPECT_EQ(folder.run(command + "wait").errors, "");
    for (int i = 0; i < 8; ++i)
      EXPECT_EQ(folder.read(fmt::format("{}.txt", i)), fmt::format("result = {}\n", 40 + i / 2));
  }

  Scratch folder;
  fs::path cache = folder.path() / "cache";
  fs::file_time_type long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
};

TEST_F(Cache, AnswersAtOnceUntilAHeaderOrAnOptionChanges) {
  EXPECT_EQ(result_of(start(2)), 42);
  Future<Module> again = start(2);
  EXPECT_TRUE(again.ready());
  EXPECT_EQ(result_of(again), 42);
  EXPECT_EQ(result_of(start(3)), 43);
  set_value(50);
  EXPECT_EQ(result_of(start(2)), 52);
}

TEST_F(Cache, SurvivesSharingThenDamageThenBeingReadOnly) {
  expect_processes_agree();
  ASSERT_FALSE(fs::is_empty(cache));
  auto cut_short = [&] {
    for (const auto& entry : fs::directory_iterator(cache)) fs::resize_file(entry, entry.file_size() / 2);
  };
  cut_short();
  expect_processes_agree();
  cut_short();
  fs::permissions(cache, fs::perms::owner_write, fs::perm_options::remove);
  expect_processes_agree();
  fs::permissions(cache, fs::perms::owner_write, fs::perm_options::add);
}

TEST_F(Cache, NoticesAChangedByte) {
  ASSERT_EQ(result_of(start(2)), 42);
  for (const auto& entry : fs::directory_iterator(cache)) {
    std::string bytes = folder.read(entry);
    if (!bytes.empty()) bytes[bytes.size() / 2] ^= 1;
    folder.write(entry.path(), bytes);
  }
  EXPECT_EQ(result_of(start(2)), 42);
  EXPECT_TRUE(start(2).ready());
}

// Permissions do not stop root, and this does.
TEST_F(Cache, MayBeAFolderThatCannotExist) {
  cache = folder.path() / "kernel.comp" / "cache";
  EXPECT_EQ(result_of(start(2)), 42);
}

}  // namespace
}  // namespace treadle::test
