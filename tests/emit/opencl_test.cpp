// What `--emit opencl` prints must suit more drivers than the tests run on.
#include <gmock/gmock.h>

#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::FieldsAre;

TEST(OpenclText, IsOneValidProgramInEachVersionAndOnNvidia) {
  const Scratch folder;
  ASSERT_THAT(folder.run("'" TREADLE_COMMAND "' compile '" FORMS "' --emit opencl -o forms.cl"), FieldsAre(0, "", ""));
  for (const std::string options :
       {"-cl-std=CL1.2 --target=spir", "-cl-std=CL2.0 --target=spir64", "-cl-std=CL3.0 --target=spir64",
        "-cl-std=CL1.2 --target=nvptx64-nvidia-nvcl -D__NV_CL_C_VERSION=120"})
    EXPECT_THAT(folder.run("'" CLANG "' -fsyntax-only -pedantic forms.cl " + options), FieldsAre(0, "", "")) << options;
}

}  // namespace
}  // namespace treadle::test
