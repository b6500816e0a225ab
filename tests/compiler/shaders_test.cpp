// What the compiler says of HLSL, GLSL and SPIR-V: reflection and errors.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <treadle/error.hpp>

#include "compiler/compiler.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::AllOf, testing::Contains, testing::ElementsAre, testing::Field, testing::FieldsAre, testing::HasSubstr,
    testing::ThrowsMessage;

compiler::Output compile(const std::string& name, const std::string& text, compiler::Options options = {}) {
  options.backends = {Feature::cuda};
  return compiler::compile(compiler::Source{name, text}, options);
}

const std::string glsl = "#version 460\nlayout(local_size_x = 1) in;\n";

template <class Error = CompileError>
void expect_refused(const std::string& name, const std::string& text, const std::string& place,
                    const std::string& cause, const compiler::Options& options = {}) {
  EXPECT_THAT([&] { compile(name, text, options); }, ThrowsMessage<Error>(AllOf(HasSubstr(place), HasSubstr(cause))));
}

// Each scalar's offset.
std::vector<uint32_t> offsets(const TypeInfo& type, uint32_t start = 0) {
  if (type.kind == TypeInfo::Kind::scalar) return {start};
  std::vector<uint32_t> all;
  for (uint32_t i = 0; i < (type.kind == TypeInfo::Kind::array ? type.count : 1); ++i)
    for (const TypeInfo& member : type.members)
      std::ranges::copy(offsets(member, start + member.offset + i * member.size), std::back_inserter(all));
  return all;
}

TEST(Shaders, HlslReflectsBindingsLayoutsAndNeeds) {
  compiler::Output output = compile("a.hlsl", R"(
      struct Push { float a[2]; float2x2 m; };
      [[vk::push_constant]] Push push;
      [[vk::binding(1, 2)]] RWStructuredBuffer<double> sums;
      cbuffer Scene : register(b3) { float2 a; float3 b; float c[2]; float d; }
      StructuredBuffer<float3> unused : register(t0);
      [[vk::constant_id(5)]] const int turns = -2;
      [numthreads(8, 4, 2)] void accumulate() { sums[0] += double(push.a[1] * d * turns); })");
  const bundle::Kernel& kernel = output.kernels.at(0);
  const KernelInfo& info = kernel.info;
  using enum Slot::Kind;
  EXPECT_EQ(output.warnings, "");
  EXPECT_EQ(info.name, "accumulate");
  EXPECT_THAT(info.group_size, ElementsAre(8, 4, 2));
  EXPECT_THAT(info.slots, ElementsAre(Slot{0, storage, 0, 0}, Slot{1, uniform, 0, 3}, Slot{2, storage, 2, 1},
                                      Slot{3, push_constant}));
  EXPECT_THAT(info.buffers, ElementsAre(BufferInfo{"unused", 64, 12, 4}, BufferInfo{"Scene", 80, 56, 8, 1, true},
                                        BufferInfo{"sums", 88, 8, 8, 0, true, true}));
  EXPECT_THAT(offsets(info.parameters.at(1)), ElementsAre(0, 4, 16, 20, 24, 32, 48, 52));
  EXPECT_THAT(offsets(info.parameters.at(3)), ElementsAre(0, 4, 8, 12, 16, 20));
  EXPECT_THAT(info.constants, ElementsAre(ConstantInfo{"turns", 5, DType::i32, "-2"}));
  EXPECT_THAT(kernel.images.at(0).requirements, Contains(bundle::Requirement{Feature::f64, {"a.hlsl", 8}}));
}

TEST(Shaders, PushConstantsKeepTheOffsetsThatTheyAreGiven) {
  compiler::Output output = compile("a.hlsl", R"(
      struct Push { uint a; [[vk::offset(24)]] uint b; };
      [[vk::push_constant]] Push push;
      [numthreads(1, 1, 1)] void main() {})");
  EXPECT_THAT(offsets(output.kernels.at(0).info.parameters.at(0)), ElementsAre(0, 24));
}

TEST(Shaders, GlslMayBeWrittenForOpenGl) {
  KernelInfo info = compile("a.comp", glsl + R"(
      uniform float gain;
      uniform vec3 shift;
      buffer Points { vec3 points[]; };
      void main() { points[0] = points[0] * gain + shift; })")
                        .kernels.at(0)
                        .info;
  EXPECT_THAT(info.parameters,
              testing::UnorderedElementsAre(Field(&TypeInfo::name, "uniforms"), Field(&TypeInfo::name, "points")));
  EXPECT_NE(info.slots.at(0).binding, info.slots.at(1).binding);
}

TEST(Shaders, IncludesAndDefinitionsWorkInFilesAsPeopleSaveThem) {
  Scratch folder;
  auto near = folder.write("near by.h", "\xEF\xBB\xBF#define X 2\r\n"),
       far = folder.write("far/far.h", "#define Y 3\r\n");
  const std::string includes = "#include \"near by.h\"\r\n#include \"far.h\"\r\n";
  for (const auto& file :
       {folder.write("é.hlsl", "\xEF\xBB\xBF" + includes + "[numthreads(X, Y, Z + ONE)] void main() {}\r\n"),
        folder.write("é.comp",
                     "\xEF\xBB\xBF#version 460\r\n" + includes +
                         "layout(local_size_x = X, local_size_y = Y, local_size_z = Z + ONE) in;\r\nvoid main() {}")}) {
    compiler::Output output = compiler::compile(
        file, {.include_paths = {far.parent_path()}, .definitions = {"Z=4", "ONE"}, .backends = {Feature::cuda}});
    EXPECT_THAT(output.kernels.at(0).info.group_size, ElementsAre(2, 3, 5));
    EXPECT_THAT(output.kernels.at(0).info.where, Field(&SourceLine::file, file));
    EXPECT_THAT(output.dependencies, AllOf(Contains(near), Contains(far)));
  }
}

TEST(Shaders, ErrorsAreAtTheLine) {
  expect_refused("a.hlsl", "[numthreads(1, 1, 1)]\nvoid main() {\n  typo = 1;\n}", " a.hlsl:3:3", "typo");
  expect_refused("a.comp", glsl + "void main() {\n  typo = 1;\n}", "a.comp:4: error", "typo");
  expect_refused("a.hlsl", "\n[numthreads(32, 32, 2)] void main() {}", "a.hlsl:2: error", "1 to 1024 threads");
  const std::string open = "RWBuffer<int> all[];\n[numthreads(1, 1, 1)] void main() { all[1][0] = 1; }";
  expect_refused("a.hlsl", open, "a.hlsl:2: error", "such as all=4");
  expect_refused("a.hlsl", "void helper() {}", "a.hlsl", "[numthreads]");
  expect_refused("a.hlsl",
                 "cbuffer C {\n row_major float3x1 m; }\nRWBuffer<float> b;\n[numthreads(1, 1, 1)] void main() { b[0] "
                 "= m[1][0]; }",
                 "a.hlsl:2: error", "row_major float3x1");
  Scratch folder;
  folder.write("self.h", "#include \"self.h\"\n");
  expect_refused(folder.path() / "a.comp", glsl + "#include \"self.h\"\nvoid main() {}", "self.h:1: error", "200 deep");
}

TEST(Shaders, WhatTreadleLacksIsUnsupportedAtTheLine) {
  const std::string textured = R"(Texture2D<float> picture; SamplerState linear_filter; RWBuffer<float> b;
      [numthreads(1, 1, 1)] void plain() { b[0] = 1; }
      [numthreads(1, 1, 1)] void sampled() { b[0] = picture.SampleLevel(linear_filter, 0.5, 0); })";
  expect_refused<Unsupported>("a.hlsl", textured, "a.hlsl:3: the shader needs textures", "'picture'");
  EXPECT_EQ(compile("a.hlsl", textured, {.entry = "plain"}).kernels.size(), 1);
  expect_refused<Unsupported>("a.hlsl", "\n[WaveSize(128)] [numthreads(128, 1, 1)] void main() {}", "a.hlsl:2",
                              "wave size");
  expect_refused<Unsupported>(
      "a.comp", glsl + "layout(r32f) uniform image2D picture;\nvoid main() { imageStore(picture, ivec2(0), vec4(1)); }",
      "a.comp:4: the shader needs textures", "'picture'");
  expect_refused<Unsupported>("a.comp", glsl + R"(#extension GL_EXT_buffer_reference : require
      layout(buffer_reference) buffer Word { uint value; };
      layout(push_constant) uniform Push { Word word; };
      void main() { word.value = 1; })",
                              "a.comp:6", "buffer device addresses");
}

TEST(Shaders, ASpecializationConstantMustExistAndFit) {
  const std::string text =
      glsl + "layout(constant_id = 2) const uint n = 1;\nshared float tile[n];\nvoid main() { tile[0] = 1; }";
  EXPECT_THAT(compile("a.comp", text, {.constants = {{"2", "0x10"}}}).kernels.at(0).info.constants,
              ElementsAre(FieldsAre("n", 2, DType::u32, "16")));
  expect_refused("a.comp", text, "a.comp", "no specialisation constant 'm'; the shader has 'n' (id 2)",
                 {.constants = {{"m", "1"}}});
  for (const char* value : {"-1", "4294967296", "1.5", ""})
    expect_refused("a.comp", text, "a.comp", "'n' is u32", {.constants = {{"n", value}}});
  expect_refused("a.comp", text, "a.comp", "length of 0", {.constants = {{"n", "0"}}});
  expect_refused("a.comp", text, "a.comp", "2^30", {.constants = {{"n", "4000000000"}}});
}

TEST(Shaders, CallsAndStructsThatMultiplyAreRefusedQuickly) {
  std::string text = glsl + "void f0() {}\n";
  for (int i = 1; i < 60; ++i) text += fmt::format("void f{0}() {{ f{1}(); f{1}(); }}\n", i, i - 1);
  expect_refused("a.comp", text + "void main() { f59(); }", "a.comp:", "500000 instructions");
  text = glsl + "struct S0 { float x; };\n";
  for (int i = 1; i < 17; ++i) text += fmt::format("struct S{0} {{ S{1} a, b; }};\n", i, i - 1);
  expect_refused("a.comp", text + "shared S16 s;\nvoid main() {}", "a.comp", "65536 parts");
}

}  // namespace
}  // namespace treadle::test
