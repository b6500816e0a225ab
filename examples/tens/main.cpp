#include <cstdio>

#include "tens.treadle.hpp"

int main() {
  auto device = treadle::Device::open();
  auto values = device.buffer<uint32_t>(4);

  treadle::ComputePipeline pipeline(device, kernels::tens);
  treadle::BindGroup group(pipeline, 0, {{0, values}});

  auto commands = device.record();
  treadle::ComputePass pass(commands);
  pass.set_pipeline(pipeline);
  pass.set_bind_group(0, group);
  pass.dispatch(1);
  device.submit(commands);

  auto result = values.read().get();
  std::printf("%u, %u, %u, %u\n", result[0], result[1], result[2], result[3]);
}
