// treadle_add_kernels in a project of its own.
#include <gmock/gmock.h>

#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(AddKernels, TakesTheTargetsPathsAndDefinitionsAndFollowsHeaders) {
  Scratch project;
  project.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 4.4)
    project(user CXX)
    add_executable(treadle::compiler IMPORTED)
    set_target_properties(treadle::compiler PROPERTIES IMPORTED_LOCATION ")" COMPILER R"(")
    add_library(treadle::runtime INTERFACE IMPORTED)
    target_include_directories(treadle::runtime INTERFACE ")" SOURCE_DIR R"(/include")
    target_compile_features(treadle::runtime INTERFACE cxx_std_23)
    include(")" SOURCE_DIR R"(/cmake/TreadleKernels.cmake")
    add_library(settings INTERFACE)
    target_include_directories(settings INTERFACE "my headers")
    target_compile_definitions(settings INTERFACE "NAME=scale" [[TEXT="a b"]])
    add_library(app STATIC main.cpp)
    treadle_add_kernels(app "my kernel.cpp")
    target_link_libraries(app PRIVATE settings))");
  project.write("my kernel.cpp", R"(#include <treadle/kernel.hpp>
    #include <factor.hpp>
    static_assert(sizeof(TEXT) == 4);
    TREADLE_KERNEL void NAME(std::span<int> x) { x[0] *= factor; })");
  project.write("main.cpp", "#include \"my kernel.treadle.hpp\"\ntreadle::AnyKernel used = kernels::scale;");
  auto build = [&](const char* factor) {
    if (factor) project.write("my headers/factor.hpp", std::string("constexpr int factor = ") + factor + ";");
    Scratch::Result result =
        project.run("'" CMAKE_COMMAND "' -B build -G Ninja -DTREADLE_BACKENDS=cuda >/dev/null && '" CMAKE_COMMAND
                    "' --build build");
    EXPECT_EQ(result.status, 0) << result.output << result.errors;
    return result.output;
  };

  build("2");
  std::string first = project.read("build/app.kernels/my kernel.treadle");
  EXPECT_THAT(build(nullptr), Not(HasSubstr("Compiling the kernels")));
  EXPECT_THAT(build("3"), testing::AllOf(HasSubstr("Compiling the kernels"), Not(HasSubstr("main.cpp"))));
  EXPECT_NE(project.read("build/app.kernels/my kernel.treadle"), first);
}

TEST(AddKernels, RelativeFilesAreSharedByCopiesOfAFolderUntilOneDiffers) {
  Scratch folder;
  auto compile = [&](const std::string& copy, const std::string& factor) {
    folder.write(copy + "/scale.cpp", R"(#include <treadle/kernel.hpp>
      #include "factor.hpp"
      TREADLE_KERNEL void scale(std::span<Cell> x) { x[0].value *= factor; })");
    folder.write(copy + "/factor.hpp", "struct Cell { int value; };\nconstexpr int factor = " + factor + ";");
    // The cache keeps nothing that was made from a file which has only just changed.
    const Scratch::Result result =
        folder.run("cd " + copy +
                   " && touch -d yesterday * && TREADLE_CACHE_DIR=../cache '" COMPILER
                   "' scale.cpp --embed --relative --backend=cuda --output out/scale.treadle");
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(folder.read(copy + "/out/scale.treadle.hpp"), HasSubstr("#include \"../"));
    EXPECT_THAT(folder.read(copy + "/out/scale.treadle.d"), HasSubstr("/" + copy + "/"));
    return folder.read(copy + "/out/scale.treadle");
  };
  auto entries = [&] { return folder.run("ls -i cache/llvmcache-*").output; };

  const std::string first = compile("one", "2"), stored = entries();
  EXPECT_THAT(stored, HasSubstr("reply"));
  EXPECT_EQ(compile("two", "2"), first);
  EXPECT_EQ(entries(), stored);
  EXPECT_NE(compile("three", "3"), first);
}

}  // namespace
}  // namespace treadle::test
