// Printed OpenCL C: it must suit more drivers than the tests run on, and what a driver cannot take must be refused.
#include "forms.treadle.hpp"
#include "runtime/decoded.hpp"
#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(OpenclText, IsOneValidProgramInEachVersionAndOnNvidia) {
  const Scratch folder;
  ASSERT_THAT(folder.run("'" TREADLE_COMMAND "' compile '" FORMS "' --emit opencl -o forms.cl"), FieldsAre(0, "", ""));
  for (const std::string options :
       {"-cl-std=CL1.2 --target=spir", "-cl-std=CL2.0 --target=spir64", "-cl-std=CL3.0 --target=spir64",
        "-cl-std=CL1.2 --target=nvptx64-nvidia-nvcl -D__NV_CL_C_VERSION=120"})
    EXPECT_THAT(folder.run("'" CLANG "' -fsyntax-only -pedantic forms.cl " + options), FieldsAre(0, "", "")) << options;
}

/// Records a launch on OpenCL after `change` has been made to the kernel's code.
void launch_altered(auto change) {
  bundle::Kernel kernel = kernels::reals.decoded();
  for (bundle::Image& image : kernel.images) change(image);
  const Module module = Module::from_bytes(bundle::write({&kernel, 1}), "altered");
  Device::open("opencl").record().launch(Arguments(module.kernel()), 1);
}

TEST(OpenclText, ThatADriverCannotTakeIsRefusedWithTheReason) {
  if (!Device::list("opencl")[0].usable) GTEST_SKIP() << "no OpenCL device";
  EXPECT_THAT([] { launch_altered([](bundle::Image& image) { image.code += "nonesuch x;"; }); },
              ThrowsMessage<CompileError>(AllOf(HasSubstr("kernel reals"), HasSubstr("nonesuch"))));
  EXPECT_THAT([] { launch_altered([](bundle::Image& image) { image.bindings.resize(100000); }); },
              ThrowsMessage<Unsupported>(HasSubstr("buffers in one OpenCL kernel")));
}

}  // namespace
}  // namespace treadle::test
