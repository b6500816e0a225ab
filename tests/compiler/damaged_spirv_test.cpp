// Whatever is done to a SPIR-V file, it compiles or is refused by name.
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include <treadle/error.hpp>

#include "compiler/compiler.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::HasSubstr, testing::StartsWith, testing::ThrowsMessage;

compiler::Output compile(const std::string& bytes) {
  return compiler::compile(compiler::Source{"a.spv", bytes, Language::Spirv}, {.backends = {Feature::cuda}});
}

// One of the shaders that the devices run, as another compiler's output would come.
std::string spirv_of(const std::string& shader) {
  Scratch folder;
  const char* tool = shader.ends_with(".comp") ? "glslang -V --target-env vulkan1.3" : "spirv-as";
  Scratch::Result made = folder.run(std::string(tool) + " '" SHADERS "/" + shader + "' -o a.spv");
  EXPECT_EQ(made.status, 0) << made;
  return folder.read("a.spv");
}

TEST(DamagedSpirv, AFileCutShortIsRefused) {
  const std::string whole = spirv_of("assembled.spvasm");
  for (size_t size = 0; size < whole.size(); size += 6)
    EXPECT_THAT([&] { compile(whole.substr(0, size)); }, ThrowsMessage<CompileError>(StartsWith("a.spv: error: ")))
        << size;
}

TEST(DamagedSpirv, EitherByteOrderIsRead) {
  std::string bytes = spirv_of("assembled.spvasm");
  const compiler::Output expected = compile(bytes);
  for (auto word = bytes.begin(); word != bytes.end(); word += 4) std::reverse(word, word + 4);
  EXPECT_EQ(compile(bytes).kernels, expected.kernels);
}

TEST(DamagedSpirv, AChangedWordCompilesOrIsRefused) {
  std::mt19937 random(1);
  int compiled = 0, refused = 0;
  for (const char* shader : {"assembled.spvasm", "blocks.comp", "specialized.comp"}) {
    const std::string whole = spirv_of(shader);
    for (int trial = 0; trial < 150; ++trial) {
      // Small changes give other ids and opcodes that exist, which the validator lets further in.
      std::string bytes = whole;
      char& byte = bytes[random() % (bytes.size() / 4) * 4 + (trial % 8 == 0 ? random() % 4 : 0)];
      byte = static_cast<char>(trial % 2 == 0 ? random() : byte + random() % 7 - 3);
      try {
        compiled += static_cast<int>(compile(bytes).kernels.size());
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::AllOf(StartsWith("a.spv"), testing::Not(HasSubstr("internal error"))));
        ++refused;
      }
    }
  }
  EXPECT_GT(compiled, 30);
  EXPECT_GT(refused, 30);
}

}  // namespace
}  // namespace treadle::test
