// Runs a kernel of its own and then a GEMM. Given a file, it first compiles the kernel from that.
#include <cstdio>

#include <treadle/compile.hpp>
#include <treadle/gemm.hpp>

#include "scale.treadle.hpp"

int main(int argc, char** argv) {
  const auto device = treadle::Device::open();
  const auto values = device.upload(std::vector<float>{1, 2, 3, 4});
  auto commands = device.record();
  if (argc > 1) {
    const treadle::Module compiled = treadle::compile_file(argv[1]).get();
    commands.launch(compiled.kernel(), 4, values, 3.0F);
  } else {
    commands.launch(kernels::scale, 4, values, 2.0F);
  }
  const treadle::Tensor matrix(values, {2, 2});
  const treadle::Tensor square = treadle::Gemm(device).matmul(commands, {}, matrix, matrix);
  device.submit(commands);
  for (float value : square.as<float>().read().get()) std::printf("%g ", value);
}
