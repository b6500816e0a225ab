// The table in docs/languages.md: one kernel in each language, on each device. Each group of four threads reverses its
// part of x through workgroup memory, and adds ten times that to y.
#include <bit>

#include <treadle/compute_pass.hpp>

#include "from_bundle.treadle.hpp"
#include "from_cpp.treadle.hpp"
#include "from_cubin.treadle.hpp"
#include "from_cuda.treadle.hpp"
#include "from_glsl.treadle.hpp"
#include "from_hip.treadle.hpp"
#include "from_hlsl.treadle.hpp"
#include "from_msl.treadle.hpp"
#include "from_nvptx.treadle.hpp"
#include "from_opencl.treadle.hpp"
#include "from_ptx.treadle.hpp"
#include "from_spir.treadle.hpp"
#include "from_spirv.treadle.hpp"
#include "from_wgsl.treadle.hpp"
#include "support/devices.hpp"
#include "which.treadle.hpp"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Table : public OnEachDevice {
 protected:
  // Once by `launch`, and once by a compute pass.
  void expect_runs(AnyKernel kernel, size_t shared_bytes = 0) const {
    auto x = device().upload(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8});
    auto y = device().upload(std::vector<float>(9, 0.5F));
    Commands commands = device().record();
    commands.launch(kernel, Grid(8).with_shared(shared_bytes), x, y);
    ComputePipeline pipeline(device(), kernel);
    ComputePass(commands)
        .set_pipeline(pipeline)
        .set_bind_group(0, BindGroup(pipeline, 0, {{0, x}, {1, y}}))
        .dispatch(Grid(1).with_shared(shared_bytes));
    device().submit(commands);
    EXPECT_THAT(y.read().get(), testing::Pointwise(testing::FloatNear(1e-3F),
                                                   {80.5F, 60.5F, 40.5F, 20.5F, 80.5F, 70.5F, 60.5F, 50.5F, 0.5F}));
  }

  void expect_runs_only_with(Feature feature, AnyKernel kernel) const {
    if (device().features().has(feature)) return expect_runs(kernel);
    EXPECT_FALSE(device().supports(kernel));
    EXPECT_THROW(ComputePipeline(device(), kernel), Unsupported);
  }
};
TREADLE_ON_EACH_DEVICE(Table);

TEST_P(Table, Cpp) { expect_runs(kernels::from_cpp); }
TEST_P(Table, Hlsl) { expect_runs(kernels::from_hlsl); }
TEST_P(Table, Glsl) { expect_runs(kernels::from_glsl); }
TEST_P(Table, Spirv) { expect_runs(kernels::from_spirv); }
TEST_P(Table, Cuda) { expect_runs(kernels::from_cuda_cu::from_cuda); }
TEST_P(Table, Hip) { expect_runs(kernels::from_hip); }
TEST_P(Table, OpenCl) { expect_runs(kernels::from_opencl_cl::from_opencl); }
TEST_P(Table, Msl) { expect_runs(kernels::from_msl); }
TEST_P(Table, SpirBitcode) { expect_runs(kernels::from_spir_bc::from_opencl); }
TEST_P(Table, NvptxIr) { expect_runs(kernels::from_nvptx, 4 * sizeof(float)); }
TEST_P(Table, Bundle) { expect_runs(kernels::from_bundle); }
TEST_P(Table, Ptx) { expect_runs_only_with(Feature::cuda, kernels::from_ptx_ptx::from_ptx); }
TEST_P(Table, Cubin) { expect_runs_only_with(Feature::sm_90a, kernels::from_cubin_cubin::from_ptx); }
TEST_P(Table, Wgsl) { expect_runs_only_with(Feature::webgpu, kernels::from_wgsl); }

TEST_P(Table, BitcodeIsBoundsChecked) {
  std::vector<float> x(3), y(4);
  EXPECT_THROW(run(device(), kernels::from_spir_bc::from_opencl, 4, x, y), OutOfBounds);
}

TEST_P(Table, TheFormForTheDeviceRuns) {
  std::vector<uint32_t> out(1);
  run(device(), kernels::which, 1, out);
  EXPECT_EQ(out[0], GetParam().backend == "cuda" ? 2 : GetParam().backend == "webgpu" ? 3 : 1);
}

TEST_P(Table, PtxAndCubinsTakeValuesOfEverySize) {
  for (AnyKernel kernel : {kernels::from_ptx_ptx::store_arguments, kernels::from_cubin_cubin::store_arguments}) {
    auto out = device().buffer<uint64_t>(4);
    Param<float> number(1.5F);
    Arguments arguments(kernel, uint8_t{7}, out, uint64_t{1} << 40, number, std::array{1, 2, 3});
    EXPECT_THAT([&] { arguments.set(0, 7); }, ThrowsMessage<ShapeError>(HasSubstr("param_0 is a 1-byte value")));
    Commands commands = device().record();
    EXPECT_THAT([&] { commands.launch(arguments, 1); }, ThrowsMessage<ShapeError>(HasSubstr("confirm 128,1,1")));
    if (!device().supports(kernel)) continue;
    EXPECT_THROW(commands.dispatch(arguments, Grid(1, 1 << 16).with_group(128)), Unsupported);
    commands.launch(arguments, Grid(1).with_group(128));
    for (float value : {1.5F, 2.5F, 3.5F}) {
      number.set(value);
      device().submit(commands);
      EXPECT_THAT(out.read().get(), ElementsAre(7, uint64_t{1} << 40, std::bit_cast<uint32_t>(value), 3));
    }
  }
}

}  // namespace
}  // namespace treadle::test
