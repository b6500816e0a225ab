// A source at a stated limit compiles, and one past it is refused by name.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <treadle/error.hpp>

#include "compiler/compiler.hpp"
#include "compiler/limits.hpp"
#include "support/scratch.hpp"

namespace treadle::compiler {
namespace {

// The error, or nothing.
std::string refusal_of(const std::string& file, const std::string& text) try {
  compile(Source{file, text}, {.backends = {Feature::opencl}});
  return "";
} catch (const CompileError& error) {
  return error.what();
}

// `pattern` for each number under `count`, and the one after it.
std::string each(size_t count, const char* pattern) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

std::string opencl(const std::string& body, const std::string& before = "") {
  return before + "kernel void k(global int* o) { int x = o[0];\n" + body + "\no[0] = x; }";
}

std::string glsl(const std::string& body, const std::string& before = "") {
  return "#version 460\nlayout(local_size_x = 1) in; buffer B { int o[]; };\n" + before +
         "void main() { int x = o[0];\n" + body + "\no[0] = x; }";
}

TEST(Limits, OnTextHoldInEveryLanguage) {
  const std::pair<std::string, std::string> sources[] = {
      {"\n" + std::string(max_nesting + 1, '('), ":2: error: brackets nest more than 256 deep"},
      {each(max_nesting + 1, "#if 1\n"), ":257: error: conditions nest more than 256 deep"},
      {"x" + each(max_operators + 1, " + f(x, x)"), ":1: error: an expression has more than 16384 operators"},
      {each(40, "#define A{0} A{1} A{1}\n") + "A0", ":41: error: macros expand to more than 4000000 tokens"},
      {"#define D(x) x x\n#define E(y, x) y D(D(x))\n" + each(12, "E(1, ") + ";" + std::string(12, ')'),
       ":3: error: macros expand to more than 4000000 tokens"}};
  for (const std::string extension : {"cpp", "cu", "hip", "cl", "metal", "comp", "hlsl", "wgsl", "ll", "ptx"})
    for (const auto& [text, cause] : sources)
      EXPECT_THAT(refusal_of("a." + extension, text), testing::StartsWith(fmt::format("a.{}{}", extension, cause)));
}

TEST(Limits, CountOnlyWhatNests) {
  const std::string many(1000, '(');
  EXPECT_EQ(refusal_of("a.cl", opencl("/*" + many + "*/ x += sizeof(\"" + many + "\");" +
                                      each(300, "\n#if A\n{{\n#else\n{{\n#endif\n x += '('; }}") +
                                      "const int table[] = {" + each(20'000, "-1,") + "}; x = table[x];")),
            "");
}

TEST(Limits, TheLongestExpressionAndTheDeepestBracketsCompile) {
  const size_t depth = max_nesting - 1;
  const std::string body = "x = x" + each(max_operators - 1, "^x") + "; x = " + std::string(depth, '(') + "x" +
                           std::string(depth, ')') + ";";
  EXPECT_EQ(refusal_of("a.cl", opencl(body + "x = " + each(max_operators - 1, "~") + "x;")), "");
  EXPECT_EQ(refusal_of("a.comp", glsl(body)), "");
}

TEST(Limits, OnSize) {
  const test::Scratch folder;
  for (const char* name : {"a.cpp", "a.spv", "a.cubin"}) {
    std::filesystem::resize_file(folder.write(name, ""), max_source_bytes + 1);
    EXPECT_THAT([&] { compile(folder.path() / name); },
                testing::ThrowsMessage<CompileError>(testing::HasSubstr("a source may take 64 MiB")));
  }
  EXPECT_THAT(refusal_of("a.hlsl", std::string(max_source_bytes + 1, ' ')), testing::HasSubstr("may take 64 MiB"));
}

TEST(Limits, OnCalls) {
  const std::string first = "int f0(int x) { return x * x + 1; }\n";
  const std::string deep = first + each(max_call_depth + 1, "int f{1}(int x) {{ return f{0}(x); }}\n");
  const std::string doubling = first + each(40, "int f{1}(int x) {{ return f{0}(f{0}(x)); }}\n");
  for (auto [file, source] : {std::pair("a.cl", opencl), {"a.comp", glsl}}) {
    EXPECT_THAT(refusal_of(file, source("x = f1025(x);", deep)), testing::HasSubstr("calls nest more than 1024 deep"));
    EXPECT_THAT(refusal_of(file, source("x = f40(x);", doubling)), testing::HasSubstr("more than 500000 instructions"));
  }
}

TEST(Limits, OnUnrolling) {
  const auto loop = [](const char* pragma, const char* trips) {
    return fmt::format("\n#pragma {}\nfor (int i = 0; i < {}; ++i)", pragma, trips);
  };
  const std::string step = "x = x * x + o[x];", full = loop("clang loop unroll(full)", "1000");
  EXPECT_THAT(
      refusal_of("a.cl", opencl(loop("unroll 1000000", "o[1]") + step)),
      testing::ContainsRegex("^a.cl:4:.*unrolling this loop 1000000 times gives more than 500000 instructions"));
  EXPECT_THAT(refusal_of("a.cl", opencl(full + full + step)), testing::HasSubstr("1000 times gives more than 500000"));
  for (const char* pragma : {"unroll", "unroll 4"})
    EXPECT_EQ(refusal_of("a.cl", opencl(loop(pragma, "1000000") + step)), "");
}

TEST(Limits, OnTypes) {
  const std::string kernel = "kernel void k(global struct S300* o) {}", first = "struct S0 { char x; };";
  for (const std::string& types :
       {first + each(300, "struct S{1} {{ struct S{0} a; }};"),
        first + each(25, "struct S{1} {{ struct S{0} a, b; }};") + "struct S300 { struct S25 a; };",
        std::string("struct S300 { char x[1L << 32]; };")})
    EXPECT_THAT(refusal_of("a.cl", types + kernel), testing::HasSubstr("'o[]' has a type of 2 GiB or more, with over"));

  const std::string entry = "var<workgroup> w: S30; @compute @workgroup_size(c30) fn main() { _ = w; }";
  for (const std::string& doubling :
       {"const c0 = 1; alias S30 = u32;" + each(30, "const c{1} = c{0} * c{0};"),
        "const c30 = 1; alias S0 = u32;" + each(30, "struct S{1} {{ a: S{0}, b: S{0} }}")})
    EXPECT_THAT(refusal_of("a.wgsl", doubling + entry), testing::HasSubstr("more than 65536 parts"));
}

}  // namespace
}  // namespace treadle::compiler
