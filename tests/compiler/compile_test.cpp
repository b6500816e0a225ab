// Reflection, options and the cache.
#include <gmock/gmock.h>

#include <treadle/error.hpp>

#include "compiler/source.hpp"

namespace treadle::compiler {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

TEST(Reflection, NamesEachBufferAndWhatTheCodeDoesToIt) {
  Output output = test::compile_for_cuda(R"(
    struct Pair { int tag; std::span<double> unused; };
    TREADLE_KERNEL void f(char c, std::array<std::span<short>, 2> io, Pair pair) { io[1][0] = io[0][c]; })");
  EXPECT_THAT(output.kernels[0].info.buffers,
              ElementsAre(FieldsAre("io[0]", 80, 2, 2, 0, true, false), FieldsAre("io[1]", 96, 2, 2, 0, false, true),
                          FieldsAre("pair.unused", 120, 8, 8, 0, false, false)));
}

TEST(Reflection, EachInstanceOfATemplateIsMirroredUnderItsOwnName) {
  const std::string declarations = test::compile_for_cuda(R"(
    struct Sides { int x, y; };
    template <auto...> struct P { int a; };
    TREADLE_KERNEL void f(P<1>, P<-1>, P<Sides{3, 4}>, P<1, 5>, P<'1', '5'>) {})")
                                       .declarations;
  for (const char* name : {"P_1", "P_minus_1", "P_Sides_3_4", "P_1_5", "P_1_5_too"})
    EXPECT_THAT(declarations, HasSubstr(std::string(" ") + name + " {"));
}

TEST(Reflection, TakesAnEmptyArgumentInLlvmIr) {
  const test::Scratch folder;
  const auto file = folder.write("a.ll", R"(target triple = "nvptx64-nvidia-cuda"
    define ptx_kernel void @k({} %nothing, ptr %p) { store i32 1, ptr %p ret void })");
  EXPECT_EQ(compile(file, {.backends = {Feature::cuda}}).kernels[0].info.parameters.size(), 2U);
}

TEST(Reflection, WgslNeedsSubgroupsOnlyIfItEnablesThem) {
  const auto needs = [](const std::string& line) {
    const test::Scratch folder;
    const Output output = compile(folder.write("a.wgsl", line + "\n@compute @workgroup_size(1) fn main() {}"), {});
    return std::ranges::contains(output.kernels[0].images[0].requirements, Feature::subgroups,
                                 &bundle::Requirement::feature);
  };
  EXPECT_FALSE(needs("// do not enable subgroups;"));
  EXPECT_TRUE(needs("enable f16, subgroups;"));
}

TEST(Reflection, TheDefaultGroupFollowsTheAxesUsed) {
  auto group = [](const std::string& axis) {
    return test::compile_for_cuda("TREADLE_KERNEL void f(std::span<int> x) { x[treadle::thread_id()." + axis +
                                  "] = 1; }")
        .kernels[0]
        .info.group_size;
  };
  EXPECT_THAT(group("x"), ElementsAre(256, 1, 1));
  EXPECT_THAT(group("y"), ElementsAre(32, 8, 1));
  EXPECT_THAT(group("z"), ElementsAre(32, 4, 2));
}

TEST(Reflection, DoubleIsRequiredAtTheLineThatUsesIt) {
  Output output = test::compile_for_cuda("TREADLE_KERNEL void f(std::span<float> x) {\nx[0] = 1;\nx[1] *= 0.1;\n}");
  EXPECT_THAT(output.kernels[0].images[0].requirements,
              ElementsAre(FieldsAre(Feature::f64, FieldsAre(testing::EndsWith("kernel.cpp"), 4))));
}

TEST(Reflection, SaysWhatMayVaryBetweenDevices) {
  Output output = test::compile_for_cuda(R"(
    #define KERNEL(name, T) TREADLE_KERNEL TREADLE_GROUP(64) void name(std::span<T> x)
    KERNEL(count, int) { std::atomic_ref(x[0]).fetch_add(1); }
    KERNEL(ticket, int) { x[1] = std::atomic_ref(x[0]).fetch_add(1); }
    KERNEL(total, float) { std::atomic_ref(x[0]).fetch_add(1); }
    KERNEL(group, int) { x[0] = treadle::group::sum(1); }
    KERNEL(lanes, int) { x[0] = treadle::group::sum(1) + treadle::subgroup::size(); })");
  std::vector<std::string> order, width;
  for (const bundle::Kernel& kernel : output.kernels) {
    if (kernel.info.order_dependent) order.push_back(kernel.info.name);
    if (kernel.info.width_dependent) width.push_back(kernel.info.name);
  }
  EXPECT_THAT(order, ElementsAre("ticket", "total"));
  EXPECT_THAT(width, ElementsAre("lanes"));
}

TEST(Compile, AllowsWhatNoKernelReaches) {
  EXPECT_NO_THROW(test::compile_for_cuda(R"(
    #include <stdexcept>
    #include <vector>
    std::vector<int> loaded(3);
    int host_only(int n) { if (n < 0) throw std::runtime_error("no"); return n ? host_only(n - 1) : loaded[0]; }
    TREADLE_KERNEL void f(std::span<int> x, std::array<int, 2> pair) { x[0] = pair.at(1); })"));
}

TEST(Compile, ReadsAFileWithAByteOrderMarkAndWindowsLineEnds) {
  test::Scratch folder;
  auto file = folder.write("mön noyau.cpp",
                           "\xEF\xBB\xBF#include <treadle/kernel.hpp>\r\n\r\nTREADLE_KERNEL void é(std::span<int> x) "
                           "{\r\n  x[0] = 1;\r\n}\r\n");
  EXPECT_THAT(compile(file).kernels[0].info.where, FieldsAre(file.string(), 3));
}

TEST(Compile, SaysSoWhenAFileHasNoKernel) {
  EXPECT_THAT([] { test::compile_for_cuda("template <class T> TREADLE_KERNEL void f(std::span<T>) {}"); },
              testing::ThrowsMessage<CompileError>(HasSubstr("TREADLE_INSTANTIATE")));
}

TEST(Cache, FollowsTheSourceAndSurvivesDamage) {
  test::Scratch folder;
  auto file =
      folder.write("k.cpp", "#include <treadle/kernel.hpp>\nTREADLE_KERNEL void f(std::span<int> x) { x[0] = VALUE; }");
  auto build = [&](const std::string& value, const std::filesystem::path& cache) {
    return compile(file, {.definitions = {"VALUE=" + value}, .backends = {Feature::cuda}, .cache = cache}).kernels;
  };
  auto cache = folder.path() / "cache";
  auto one = build("1", {}), two = build("2", {});
  ASSERT_NE(one, two);
  EXPECT_EQ(build("1", cache), one);
  EXPECT_EQ(build("2", cache), two);

  // An entry that is replaced by hand shows that entries are read, and one cut short that they are checked.
  for (const auto& [bytes, expected] :
       {std::pair(bundle::write(two), two), std::pair(bundle::write(two).substr(0, 40), one)}) {
    for (const auto& entry : std::filesystem::directory_iterator(cache))
      folder.write("cache/" + entry.path().filename().string(), bytes);
    EXPECT_EQ(build("1", cache), expected);
  }
  EXPECT_EQ(build("1", file / "not a folder"), one);
}

}  // namespace
}  // namespace treadle::compiler
