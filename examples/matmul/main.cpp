// A linear layer: a matrix product, with a bias and an activation in the same kernel.
#include <iostream>

#include <treadle/gemm.hpp>

int main() try {
  const auto device = treadle::Device::open();
  const treadle::Tensor a(device.upload(std::vector<float>{1, 2, 3, 4, 5, 6}), {2, 3});
  const treadle::Tensor b(device.upload(std::vector<float>{7, 8, 9, 10, 11, 12}), {3, 2});
  const treadle::Tensor bias = device.upload(std::vector<float>{-100, 0.5});

  const treadle::Gemm gemm(device);
  auto commands = device.record();
  const treadle::Tensor product = gemm.matmul(commands, {.bias = bias, .activation = treadle::Activation::relu}, a, b);
  device.submit(commands);

  const std::vector<float> values = product.as<float>().read().get();
  std::cout << values[0] << ' ' << values[1] << '\n' << values[2] << ' ' << values[3] << '\n';
} catch (const treadle::Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
