// WGSL on the command line, going in and coming out.
#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::_, testing::AllOf, testing::FieldsAre, testing::HasSubstr;

const std::string treadle = "'" TREADLE_COMMAND "' ";

TEST(WgslText, IsPrintedOrRefusedWithTheLine) {
  const Scratch folder;
  EXPECT_THAT(folder.run(treadle + "compile '" ADD "' --emit wgsl"),
              FieldsAre(0, AllOf(HasSubstr("@compute @workgroup_size(256, 1, 1)"), HasSubstr("@binding(3)")), ""));
  folder.write("tenth.cpp",
               "#include <treadle/kernel.hpp>\nTREADLE_KERNEL void tenth(std::span<float> x) {\nx[0] *= 0.1;\n}");
  EXPECT_THAT(folder.run(treadle + "compile tenth.cpp --emit wgsl"),
              FieldsAre(1, "", HasSubstr("tenth.cpp:3 needs f64")));
}

TEST(WgslText, BadDeclarationsAreNamedWithTheirLine) {
  const std::string entry = "\r\n@compute @workgroup_size(1) fn main() { _ = x; }";
  const std::pair<std::string, const char*> cases[] = {
      {"var<storage> x: u32;", "this needs @group"},
      {"@group(0) @binding(n) var<storage> x: u32; const n = n;", "expected a whole number"},
      {"@group(0) @binding(1 / 0) var<storage> x: u32;", "expected a whole number"},
      {"@group(0) @binding(0) var<storage> x: S; struct S { s: S }", "does not contain itself"},
      {"@group(0) @binding(0) var<storage> x: array<array<u32, 65536>, 65536>;", "2^31 bytes"},
      {"@group(0) @binding(0) var<storage> x: double;", "no type 'double'"},
      {"@group(0) @binding(0) var x: texture_2d<f32>;", "textures and samplers"},
      {"override x: u32;", "has no default"},
      {"fn open() {", "never closed"},
      {"let x = 1;", "expected a declaration"}};
  const Scratch folder;
  for (const auto& [declaration, problem] : cases) {
    folder.write("bad.wgsl", std::string("\xEF\xBB\xBF\r\n").append(declaration).append(entry));
    EXPECT_THAT(folder.run(treadle + "compile bad.wgsl"),
                FieldsAre(1, _, AllOf(HasSubstr("bad.wgsl:2"), HasSubstr(problem))));
  }
  folder.write("good.wgsl", "override x = 1;" + entry);
  EXPECT_THAT(folder.run(treadle + "compile good.wgsl --constant x=2 --constant y=2"),
              FieldsAre(1, _, HasSubstr("no override 'y'")));
}

TEST(WgslText, RunsOnWebgpuWhichNamesErrorsInFunctions) {
  if (!is_required("webgpu") && !Device::list("webgpu")[0].usable) GTEST_SKIP() << "there is no WebGPU device";
  const Scratch folder;
  const auto run = [&](const std::string& value) {
    folder.write("tens.wgsl",
                 "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n"
                 "@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {\n"
                 "  out[id.x] = " +
                     value + ";\n}");
    return folder.run(treadle + "run tens.wgsl --device webgpu --threads 4 out=zeros:4");
  };
  EXPECT_THAT(run("id.x * 10"), FieldsAre(0, "out = 0 10 20 30\n", _));
  EXPECT_THAT(run("missing"), FieldsAre(1, "", AllOf(HasSubstr("tens.wgsl"), HasSubstr(":3:"), HasSubstr("missing"))));
}

}  // namespace
}  // namespace treadle::test
