// What the dialects refuse or warn of, and that they say so at the user's line.
#include <gmock/gmock.h>

#include <treadle/compile.hpp>
#include <treadle/error.hpp>

namespace treadle {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Module compile_text(const std::string& name, const std::string& text, const std::string& entry = {},
                    std::optional<std::array<uint32_t, 3>> group = {}) {
  return compile(text, Language::Auto, entry, {.name = name, .backends = {"cuda"}, .group_size = group, .cache = ""})
      .get();
}

struct Refusal {
  /// The fault lies on the text's second line.
  std::string name, text, message;
  friend std::ostream& operator<<(std::ostream& stream, const Refusal& self) { return stream << self.name; }
};

using Refused = testing::TestWithParam<Refusal>;

TEST_P(Refused, AtTheUsersLine) {
  const auto& [name, text, message] = GetParam();
  EXPECT_THAT([&] { compile_text(name, text, {}, {{128, 1, 1}}); },
              testing::ThrowsMessage<CompileError>(AllOf(HasSubstr(name + ":2:"), HasSubstr(message))));
}

INSTANTIATE_TEST_SUITE_P(
    , Refused,
    testing::Values(
        Refusal{"typo.cu", "__global__ void f(int* x) {\n x[threadId.x] = 1; }", "threadId"},
        Refusal{"texture.cu", "texture<float> t;\n__global__ void f(float* x) { *x = tex1Dfetch(t, 0); }",
                "no textures"},
        Refusal{"heap.cu", "__global__ void f(int* x) {\n *x = size_t(malloc(4)); }", "cannot use the heap"},
        Refusal{"bound.cu", "\n__global__ void __launch_bounds__(64) f(int* x) { x[threadIdx.x] = 1; }",
                "allows 64 threads"},
        Refusal{"list.cu", "struct Node {\n Node* next; }; __global__ void f(Node* x) {}", "pointer inside a buffer"},
        Refusal{"set.cu", "__device__ int n = 5;\n__global__ void f() { atomicAdd(&n, 1); }", "global variable 'n'"},
        Refusal{"image.cl", "kernel void f(global int* x,\n read_only image2d_t picture) {}", "'picture' is an image"},
        Refusal{"missing.cl", "kernel void f(global int* x) {\n *x = work_group_scan_inclusive_max(*x); }",
                "'work_group_scan_inclusive_max'"},
        Refusal{"texture.metal", "kernel void f(\n metal::texture2d<float> picture) {}", "no textures"},
        Refusal{"attribute.metal", "kernel void f(device int* x,\n int y [[stage_in]]) {}", "stage_in"},
        Refusal{"alias.metal", "typedef threadgroup int* Fine;\n typedef threadgroup int Tile[4 * 4];",
                "cannot carry 'threadgroup'"},
        Refusal{"swizzle.metal", "kernel void f(device float2* x) {\n x[0].y = x[0].xyz.x; }", "pick"}),
    [](const auto& test) { return "n" + std::to_string(test.index); });

TEST(Dialects, AnEntryMayBeAnInstanceAndOtherKernelsAreNotRead) {
  const Module module = compile_text("two.cu",
                                     "__global__ void broken() { undeclared(); }\n"
                                     "template <class T, int N> __global__ void fill(T* x) { x[threadIdx.x] = N; }",
                                     "fill<unsigned,7>", {{40, 1, 1}});
  const KernelInfo& info = module.kernel().info();
  EXPECT_EQ(info.name, "fill<unsigned,7>");
  EXPECT_EQ(info.group_size[0], 40);
  EXPECT_TRUE(info.whole_groups && !info.group_guessed);
}

TEST(Dialects, InlinePtxMayNameARegisterWithOnePercentSign) {
  EXPECT_NO_THROW(compile_text("lane.cu", R"(__global__ void f(int* x) { asm("mov.u32 %0, %laneid;" : "=r"(*x)); })"));
}

TEST(Dialects, AFileOfTemplatesNamesThem) {
  EXPECT_THAT([] { compile_text("one.cu", "template <class T> __global__ void fill(T* x) {}"); },
              testing::ThrowsMessage<CompileError>(HasSubstr("name an instance of one as the entry: fill<...>")));
}

TEST(Dialects, AFileMayHaveAByteOrderMarkAndWindowsLineEnds) {
  const Module module =
      compile_text("a b é.cl", "\xEF\xBB\xBF#define ONE \\\r\n 1\r\nkernel void f(global int* x) { *x = ONE; }\r\n");
  EXPECT_EQ(module.kernel().info().where.line, 3);
}

}  // namespace
}  // namespace treadle
