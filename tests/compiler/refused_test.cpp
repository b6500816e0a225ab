// Each program in refused/ must fail to compile. A comment "error: TEXT" or "note: TEXT" says what must be reported
// at that line.
#include <gmock/gmock.h>

#include <fstream>

#include <treadle/error.hpp>

#include "compiler/compiler.hpp"

namespace treadle::compiler {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

std::vector<std::string> diagnostics_of(const fs::path& program) {
  std::vector<std::string> lines;
  try {
    compile(program);
  } catch (const CompileError& error) {
    std::istringstream text(error.what());
    for (std::string line; std::getline(text, line);) lines.push_back(line);
  }
  return lines;
}

using Refused = testing::TestWithParam<fs::path>;

TEST_P(Refused, AtTheUsersLine) {
  std::vector<std::string> diagnostics = diagnostics_of(GetParam());
  std::ifstream source(GetParam());
  int number = 0, expectations = 0;
  for (std::string line; ++number, std::getline(source, line);)
    for (std::string kind : {"error: ", "note: "})
      if (size_t at = line.find("// " + kind); at != std::string::npos) {
        ++expectations;
        EXPECT_THAT(diagnostics, testing::Contains(AllOf(
                                     testing::StartsWith(GetParam().string() + ":" + std::to_string(number) + ":"),
                                     HasSubstr(kind), HasSubstr(line.substr(at + 3 + kind.size())))));
      }
  EXPECT_GT(expectations, 0);
}

INSTANTIATE_TEST_SUITE_P(, Refused,
                         testing::ValuesIn(std::vector<fs::path>(fs::directory_iterator(REFUSED_PROGRAMS), {})),
                         [](const auto& test) { return test.param.stem().string(); });

}  // namespace
}  // namespace treadle::compiler
