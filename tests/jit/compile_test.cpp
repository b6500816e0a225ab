// treadle::compile, and how a language is recognised.
#include <treadle/compile.hpp>

#include <future>

#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

constexpr const char* glsl = R"(#version 450
layout(binding = 0) buffer Out { int result[]; };
layout(constant_id = 3) const int value = 1;
void main() { result[0] = value; })";

std::string input(const std::string& name) { return Scratch().read(INPUTS "/" + name); }

// The error from compiling `source`.
std::string error_of(const std::string& source, CompileOptions options = {}, Language language = Language::Auto,
                     const std::string& entry = {}) try {
  if (options.backends.empty()) options.backends = {"cuda"};
  compile(source, language, entry, options).wait();
  return "no error";
} catch (const Error& error) {
  return error.what();
}

using Compile = OnEachDevice;
TREADLE_ON_EACH_DEVICE(Compile);

TEST_P(Compile, RunsTextBesideTheDriver) {
  Module module =
      compile(glsl, Language::Glsl, "main", {.backends = {GetParam().backend}, .constants = {{"value", "42"}}}).get();
  std::vector<int> result(1);
  run(device(), module.kernel(), 1, result);
  EXPECT_THAT(result, ElementsAre(42));
}

TEST_P(Compile, TheHlslExamplePrintsTens) {
  EXPECT_THAT(Scratch().run("TREADLE_DEVICE=" + GetParam().id + " '" TENS "'"), FieldsAre(0, "0, 10, 20, 30\n", ""));
}

TEST(Auto, KnowsEachLanguageByItsContentAlone) {
  const std::pair<const char*, const char*> files[] = {
      {"from_cpp.cpp", "from_cpp"},     {"from_hlsl.hlsl", "main"},      {"from_glsl.comp", "main"},
      {"from_cuda.cu", "from_cuda"},    {"from_hip.hip", "from_hip"},    {"from_opencl.cl", "from_opencl"},
      {"from_msl.metal", "from_msl"},   {"from_nvptx.ll", "from_nvptx"}, {"from_ptx.ptx", "from_ptx"},
      {"from_cubin.cubin", "from_ptx"}, {"from_wgsl.wgsl", "main"}};
  std::vector<Future<Module>> modules;
  for (auto [file, entry] : files) {
    std::string text = input(std::string("kernels/") + file), saved = "\xEF\xBB\xBF";
    for (char c : text) saved += c == '\n' ? "\r\n" : std::string(1, c);
    modules.push_back(compile(text.find('\0') == text.npos ? saved : text, Language::Auto, entry,
                              {.backends = {"cuda"}, .group_size = {{4, 1, 1}}}));
  }
  for (size_t i = 0; i < modules.size(); ++i) {
    SCOPED_TRACE(files[i].first);
    EXPECT_NO_THROW(EXPECT_EQ(modules[i].get().kernel().info().buffers.size(), 2U));
  }
}

TEST(Auto, ReadsUtf16) {
  std::string saved = "\xFF\xFE";
  for (char c : input("forms/which.ptx")) saved += {c, '\0'};
  EXPECT_EQ(error_of(saved), "no error");
}

TEST(Auto, RefusesSyclAndDxilByName) {
  EXPECT_THAT(error_of("#include <sycl/sycl.hpp>\nint main() {}", {.name = "a.cpp"}),
              HasSubstr("a.cpp: SYCL is not supported"));
  EXPECT_THAT(error_of(std::string("DXBC") + std::string(60, '\0')), HasSubstr("DXIL is not supported"));
  EXPECT_THAT(error_of("", {}, Language::Dxil), HasSubstr("DXIL is not supported"));
}

TEST(CompileErrors, NameTheirCause) {
  std::string cubin = input("kernels/from_cubin.cubin"), head = ".version 7.0\n.target sm_80\n.address_size 64\n";
  EXPECT_THAT(error_of("hello"), AllOf(HasSubstr("source: neither the name nor the content"), HasSubstr("hlsl, ")));
  EXPECT_THAT(error_of("#version 450\n\nvoid main() { oops; }", {.name = "é.comp"}),
              AllOf(HasSubstr("é.comp:3"), HasSubstr("oops")));
  EXPECT_THAT(error_of(glsl, {}, Language::Auto, "other"), HasSubstr("there is no kernel 'other'; it has main"));
  EXPECT_THAT(error_of(glsl, {.backends = {"abacus"}}), HasSubstr("abacus"));
  EXPECT_THAT(error_of(glsl, {.group_size = {{64, 64, 1}}}), HasSubstr("1 to 1024 threads"));
  EXPECT_THAT(error_of(input("forms/which.ptx"), {.constants = {{"n", "1"}}}),
              HasSubstr("no specialisation constant 'n'"));
  EXPECT_THAT(error_of(head), HasSubstr("there is no kernel in it, read as PTX"));
  EXPECT_THAT(error_of(head + ".entry k(.param .texref t) {}"),
              HasSubstr("source:4: error: the parameter '.param .texref t'"));
  EXPECT_THAT(error_of(head + ".entry k() .maxntid 32 {}", {.group_size = {{64, 1, 1}}}),
              HasSubstr("at most 32 threads"));
  EXPECT_THAT(error_of(cubin.substr(0, cubin.size() / 2)), HasSubstr("the cubin is damaged"));
  EXPECT_THAT(error_of("BC\xC0\xDE!"), HasSubstr("source: error: "));
  EXPECT_THAT(error_of("declare void @f()\ndefine void @k() { call void @f() ret void }"), HasSubstr("cannot call 'f"));
  for (std::string size : {"0", "64,64"})
    EXPECT_THAT(error_of(R"(define void @k() "nvvm.reqntid"=")" + size + R"(" { ret void })"),
                HasSubstr("1 to 1024 threads"));
  EXPECT_THAT(error_of("#include <treadle/kernel.hpp>\nusing namespace treadle::builtin;\n"
                       "TREADLE_KERNEL TREADLE_GROUP(64) void k(std::span<uint32_t> x) { x[0] = "
                       "treadle_reduce(Combine{8}, x[1]); }"),
              HasSubstr("there is no such way to combine"));
  EXPECT_THROW(compile_file("absent.hlsl"), CompileError);
}

TEST(CompileErrors, KeepTheirType) {
  Future<Module> module = compile(
      "#version 450\nlayout(binding = 0, r32f) uniform image2D picture;\nvoid main() { imageStore(picture, ivec2(0), "
      "vec4(1)); }");
  EXPECT_THAT([&] { module.wait(); },
              testing::Throws<Unsupported>(testing::Field(&Unsupported::capability, HasSubstr("texture"))));
}

TEST(CompileErrors, TellOfACompilerThatIsAbsentOrDies) {
  Scratch folder;
  folder.write("k.comp", glsl);
  std::filesystem::permissions(folder.write("dying", "#!/bin/sh\necho last words >&2\nkill -KILL $$\n"),
                               std::filesystem::perms::owner_all);
  std::string rest = " '" TREADLE_COMMAND "' run k.comp --device cpu --threads 1 result=0";
  EXPECT_THAT(folder.run("TREADLE_COMPILER=./absent" + rest), FieldsAre(1, "", HasSubstr("cannot start ./absent")));
  EXPECT_THAT(folder.run("TREADLE_COMPILER=./dying" + rest),
              FieldsAre(1, "", HasSubstr("ended by signal 9:\nlast words")));
}

TEST(CompileFutures, FinishWithNobodyWaiting) {
  std::promise<std::string> name;
  Future<> done =
      compile(glsl, Language::Auto, "", {.backends = {"cuda"}, .cache = ""}).then([&](const Module& module) {
        name.set_value(module.kernel().info().name);
      });
  EXPECT_EQ(name.get_future().get(), "main");
  done.wait();
}

TEST(CompileFutures, GiveAModuleThatOutlivesThem) {
  std::optional future = compile(glsl, Language::Auto, "", {.backends = {"cuda"}});
  Module module = future->get();
  AnyKernel kernel = future->get().kernel();
  future.reset();
  EXPECT_EQ(&kernel.info(), &module.kernel().info());
}

TEST(Forms, MustSuitTheirKernel) {
  Scratch folder;
  std::string start =
      "'" TREADLE_COMMAND "' compile --backend cuda '" INPUTS "/kernels/from_glsl.comp' --form '" INPUTS;
  EXPECT_THAT(folder.run(start + "/forms/which.ptx'"),
              FieldsAre(1, "", HasSubstr("cannot be a form of main: it has 1 parameters, not 2")));
  EXPECT_THAT(folder.run(start + "/kernels/from_ptx.ptx'"),
              FieldsAre(1, "", HasSubstr("none of its kernels has the name")));
  EXPECT_THAT(folder.run(start + "/kernels/from_glsl.comp'"),
              FieldsAre(1, "", HasSubstr("it is not PTX, a cubin or WGSL")));
}

TEST(Untyped, ArgumentsOfTheCommandLineNameTheirType) {
  Scratch folder;
  std::string start = "'" TREADLE_COMMAND "' run '" INPUTS
                      "/kernels/from_nvptx.ll' --device cpu --threads 4 --shared 16 y=f32:zeros:4 ";
  EXPECT_THAT(folder.run(start + "x=f32:1,2,3,4"), FieldsAre(0, "y = 40 30 20 10\n", ""));
  EXPECT_THAT(folder.run(start + "x=1,2,3,4"), FieldsAre(1, "", HasSubstr("the code does not give its type")));
}

}  // namespace
}  // namespace treadle::test
