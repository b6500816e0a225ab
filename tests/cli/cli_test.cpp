// The `treadle` command, run as a user runs it.
#include <nlohmann/json.hpp>

#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;

constexpr const char* add_source = R"(#include <treadle/kernel.hpp>
TREADLE_KERNEL void add(std::span<const float> a, std::span<const float> b, std::span<float> out) {
  auto i = treadle::thread_id().x;
  if (i < out.size()) out[i] = a[i] + b[i];
})";

constexpr const char* other_source = R"(#include <treadle/kernel.hpp>
struct Item { int8_t tag; float weight; };
struct Job { std::span<Item> items; Item step; };
TREADLE_KERNEL void advance(Job job) {
  Item& item = job.items[treadle::thread_id().x];
  item.tag += job.step.tag;
  item.weight *= job.step.weight;
}
TREADLE_KERNEL void flip(treadle::mdspan<const int, 2> from, treadle::mdspan<int, 2> to) {
  auto [x, y, z] = treadle::thread_id();
  to(x, y) = from(y, x);
}
TREADLE_KERNEL void sizes(std::span<uint64_t> out, uint64_t start) { out[0] = start + treadle::group_size().x; })";

template <class T>
std::string npy(const std::string& description, const std::string& shape, std::vector<T> values, bool fortran = false) {
  std::string header = "{'descr': " + description + ", 'fortran_order': " + (fortran ? "True" : "False") +
                       ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

struct Shell : Scratch {
  Shell() { write("add.cpp", add_source), write("other.cpp", other_source); }
  Result treadle(const std::string& words) const { return run("'" TREADLE_COMMAND "' " + words); }
};

/// One folder for all tests, since the cache keeps what was compiled in each folder apart.
const Shell& shell() {
  static const Shell shared;
  return shared;
}

auto prints(const std::string& output) { return FieldsAre(0, output, ""); }
auto fails(const std::string& cause) { return FieldsAre(1, "", HasSubstr(cause)); }

using CliOnDevice = OnEachDevice;
TREADLE_ON_EACH_DEVICE(CliOnDevice);

TEST_P(CliOnDevice, RunsSourceWithListsFilesAndZeros) {
  shell().write("b.npy", npy<float>("'<f4'", "(5,)", {10, 20, 30, 40, 50}));
  EXPECT_THAT(
      shell().treadle("run add.cpp --device " + GetParam().id + " --threads 5 a=1,2,3,4,5 b=@b.npy out=zeros:5"),
      prints("out = 11 22 33 44 55\n"));
}

TEST_P(CliOnDevice, ChecksAgainstTheCpu) {
  shell().write("odd.cpp", R"(#include <treadle/kernel.hpp>
TREADLE_KERNEL void odd(std::span<int> out) { out[1] = treadle::target::has(treadle::Feature::cpu) ? 4 : 5; })");
  const std::string id = GetParam().id, words = "run odd.cpp --threads 1 out=zeros:2 --device " + id;
  if (id == "cpu") {
    EXPECT_THAT(shell().treadle(words + " --check"), prints("out = 0 4\ncpu: agrees\n"));
    return;
  }
  const auto located =
      HasSubstr(id + ": differs from the CPU\n  1 of 2 elements of out; first out[1] = 5 where the CPU has 4");
  EXPECT_THAT(shell().treadle(words + " --check"), FieldsAre(1, located, HasSubstr("odd was wrong on 1")));
  EXPECT_THAT(shell().run("TREADLE_VALIDATE=1 '" TREADLE_COMMAND "' " + words), FieldsAre(0, "out = 0 5\n", located));
}

TEST(Cli, ChecksEveryDevice) {
  const auto result = shell().treadle("run add.cpp --check --threads 2 a=1,2 b=10,20 out=zeros:2");
  EXPECT_THAT(result, FieldsAre(0, testing::StartsWith("out = 11 22\n"), ""));
  for (const DeviceInfo& info : Device::list())
    EXPECT_THAT(result.output, HasSubstr("\n" + info.id + (info.usable ? ": agrees" : ": skipped: ")));
}

TEST_P(CliOnDevice, ReportsABadAccess) {
  EXPECT_THAT(shell().treadle("run add.cpp --device " + GetParam().id + " --threads 3 a=1,2,3 b=1,2 out=zeros:3"),
              fails("add.cpp:4: kernel add used index 2 of b"));
}

TEST(Cli, RunsABundleAndRefusesADamagedOrNewerOne) {
  ASSERT_THAT(shell().treadle("compile add.cpp -o 'my add.treadle'"), prints(""));
  std::string rest = ".treadle' --device cpu --threads 2 a=1,2 b=0.5,-inf out=zeros:2",
              bytes = shell().read("my add.treadle");
  EXPECT_THAT(shell().treadle("run 'my add" + rest), prints("out = 1.5 -inf\n"));
  shell().write("short.treadle", bytes.substr(0, bytes.size() / 2));
  EXPECT_THAT(shell().treadle("run 'short" + rest), fails("short.treadle: the bundle is damaged"));
  shell().write("empty.treadle", "");
  EXPECT_THAT(shell().treadle("run 'empty" + rest), fails("not a Treadle bundle"));
  bytes[8] = 99;
  shell().write("newer.treadle", bytes);
  EXPECT_THAT(shell().treadle("run 'newer" + rest), fails("format version 99"));
}

TEST(Cli, EmitsEachForm) {
  for (auto [form, mark] : {std::pair("ptx", ".entry treadle_kernel_add"),
                            {"glsl", "#version"},
                            {"llvm", "define void @kernel"},
                            {"cpu", "x float>"},
                            {"spirv", "\x03\x02\x23\x07"}})
    EXPECT_THAT(shell().treadle(std::string("compile add.cpp --emit ") + form), FieldsAre(0, HasSubstr(mark), ""));
  auto reflection = nlohmann::json::parse(shell().treadle("compile add.cpp --emit reflection").output);
  EXPECT_EQ(reflection[0]["name"], "add");
  EXPECT_EQ(reflection[0]["buffers"][2]["writes"], true);
}

TEST(Cli, CompilesOneProfile) {
  const auto reflection =
      nlohmann::json::parse(shell().treadle("compile add.cpp --profile sm_80 --emit reflection").output);
  ASSERT_EQ(reflection[0]["images"].size(), 1U);
  EXPECT_EQ(reflection[0]["images"][0]["profile"], "sm_80");
}

TEST(Cli, NeverOverwritesItsInput) {
  EXPECT_THAT(shell().treadle("compile add.cpp -o ./add.cpp"), fails("would replace the input"));
  EXPECT_EQ(shell().read("add.cpp"), add_source);
  shell().write("add.ptx", "kept");
  EXPECT_THAT(shell().treadle("compile add.cpp --form add.ptx -o add.ptx"), fails("would replace the input, add.ptx"));
  EXPECT_EQ(shell().read("add.ptx"), "kept");
}

TEST(Cli, FailsWhenItsOutputIsLost) {
  for (const std::string words : {"devices", "run add.cpp --device cpu --threads 1 a=1 b=1 out=0"})
    EXPECT_THAT(shell().treadle(words + " >/dev/full"), fails("cannot write the output")) << words;
}

TEST(Cli, TakesStructsAsTheirScalarsAndSavesThem) {
  std::string start = "run other.cpp --device cpu --entry advance --threads 2 job.step=1,2 job.items=";
  EXPECT_THAT(shell().treadle(start + "1,0.5,-7,3 --save 'out put'"), prints("job.items = 2 1 -6 6\n"));
  EXPECT_THAT(shell().read("out put/job.items.npy"),
              HasSubstr("'descr': [('tag', '<i1', ()), ('weight', '<f4', ())], 'fortran_order': False, 'shape': (2,)"));
  EXPECT_THAT(shell().treadle(start + "'@out put/job.items.npy'"), prints("job.items = 3 2 -5 12\n"));
}

TEST(Cli, GivesAnMdspanItsShapeFromAListOrAFileInAnyOrder) {
  shell().write("fortran.npy", npy<int64_t>("'<i8'", "(2, 3)", {1, 4, 2, 5, 3, 6}, true));
  shell().write("big.npy", npy<uint16_t>("'>u2'", "(2, 3)", {0x100, 0x200, 0x300, 0x400, 0x500, 0x600}));
  for (const char* from : {"2x3:1,2,3,4,5,6", "@fortran.npy", "@big.npy"})
    EXPECT_THAT(
        shell().treadle(std::string("run other.cpp --device cpu --entry flip --threads 3,2 to=zeros:3x2 from=") + from),
        prints("to = 1 4 2 5 3 6\n"));
}

TEST(Cli, SetsTheGroupAndKeepsEveryBitOfAnInteger) {
  EXPECT_THAT(shell().treadle(
                  "run other.cpp --device cpu --entry sizes --group 8 --threads 1 out=0 start=18446744073709551607"),
              prints("out = 18446744073709551615\n"));
}

TEST(Cli, NamesTheCauseOfEachMistake) {
  shell().write("inexact.npy", npy<double>("'<f8'", "(1,)", {0.1}));
  shell().write("short.npy", npy<float>("'<f4'", "(2,)", {1}));
  shell().write("text.npy", npy<int>("'<U1'", "(1,)", {65}));
  std::string add = "run add.cpp --device cpu --threads 1 b=1 out=0 ",
              advance = "run other.cpp --device cpu --threads 1 job.items=0,0 ";
  const std::pair<std::string, std::string> mistakes[] = {
      {add, "argument 'a' is missing: add takes a, b, out"},
      {add + "a=1 c=1", "there is no argument 'c'"},
      {add + "a=1 a=2", "given twice"},
      {add + "a", "not of the form NAME=VALUES"},
      {add + "a=1,x", "argument 'a': 'x' is not a number"},
      {add + "a=b.npy", "write 1,2,3 or zeros:N or @FILE.npy"},
      {add + "a=1e99999", "f32 cannot hold"},
      {advance + "--entry advance job.step=zeros:999999999", "it is one 'Item', and 999999999 were given"},
      {"add.cpp", "start with devices, compile or run"},
      {"compile add.cpp --profile avx3", "there is no profile 'avx3'; there are "},
      {add + "a=1e40", "f32 cannot hold 1e+40"},
      {add + "a=zeros:-1", "not a count"},
      {add + "a=zeros:99999999999999", "at most"},
      {add + "a=@absent.npy", "cannot read absent.npy"},
      {add + "a=@add.cpp", "not a .npy file"},
      {add + "a=@short.npy", "needs 8 bytes, and it has 4"},
      {add + "a=@text.npy", "'<U1'"},
      {add + "a=@inexact.npy", "f32 cannot hold 0.1"},
      {add + "a=1 --entry sum", "there is no kernel 'sum'; it has add"},
      {advance, "choose a kernel with --entry: advance, flip, sizes"},
      {advance + "--entry advance job.step=128,1", "i8 cannot hold 128"},
      {advance + "--entry advance job.step=1.5,1", "i8 cannot hold 1.5"},
      {advance + "--entry advance job.step=1", "is 2 numbers, and 1 were given"},
      {"run add.cpp --device cpu a=1 b=1 out=1", "--threads is required"},
      {"run add.cpp --device abacus --threads 1", "abacus"},
      {"compile absent.cpp", "cannot read absent.cpp"},
      {"compile other.cpp --emit spirv", "--entry"},
  };
  for (const auto& [words, cause] : mistakes) EXPECT_THAT(shell().treadle(words), fails(cause)) << words;
}

TEST(Cli, ListsDevicesAndWhyAnyIsSkipped) {
  EXPECT_THAT(shell().treadle("devices").output, AllOf(HasSubstr("cpu"), HasSubstr("cuda"), HasSubstr("vulkan")));
  auto devices = nlohmann::json::parse(shell().treadle("devices --json").output);
  ASSERT_EQ(devices.size(), Device::list().size());
  for (const auto& device : devices)
    EXPECT_EQ(device["skipped"].is_string(), !device["usable"] || device["kind"] == "software") << device;
}

}  // namespace
}  // namespace treadle::test
