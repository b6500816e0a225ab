// Operations of the library that take scratch memory, with each call failing in turn.
#include <algorithm>
#include <numeric>

#include <treadle/gemm.hpp>
#include <treadle/reduce.hpp>
#include <treadle/sort.hpp>

#include "injection/sweep.hpp"

namespace treadle {
namespace {

TREADLE_SWEEP(Library);

/// Long enough to be summed in parts on any device.
const std::vector<float> many_ones(1 << 18, 1);

std::vector<float> values_of(const Tensor& tensor) { return Buffer<float>(tensor.elements().region()).read().get(); }

TEST_P(Library, ScratchAllocationFails) {
  const Device device = open();
  const Tensor x = device.upload(many_ones), total(device, DType::f32, {});
  auto commands = device.record();
  device.set_budget(device.memory().in_use);
  EXPECT_THROW(Reduce(device).sum(commands, {}, x, total), OutOfMemory);
  device.set_budget(SIZE_MAX);
  device.submit(commands);
  EXPECT_THAT(values_of(total), testing::ElementsAre(0));
  Reduce(device).sum(commands, {}, x, total);
  device.submit(commands);
  EXPECT_THAT(values_of(total), testing::ElementsAre(many_ones.size()));
}

TEST_P(Library, Sums) {
  sweep([&](const Device& device) {
    const Tensor x = attempt([&] { return device.upload(many_ones); });
    auto commands = attempt([&] { return device.record(); });
    const Tensor total = attempt([&] { return Reduce(device).sum(commands, {}, x); });
    EXPECT_EQ(attempt([&] { return device.submit(commands), values_of(total); })[0], many_ones.size());
  });
}

TEST_P(Library, MultipliesIntoAnOperand) {
  const std::vector<float> ones(24 * 24, 1), expected(ones.size(), 24);
  sweep([&](const Device& device) {
    const auto buffer = attempt([&] { return device.buffer<float>(ones.size(), uninitialized); });
    const Tensor x(buffer, {24, 24});
    auto commands = attempt([&] { return device.record(); });
    attempt([&] { commands.write(buffer, ones); });
    attempt([&] { Gemm(device).matmul(commands, {}, x, x, x); });
    EXPECT_EQ(attempt([&] { return device.submit(commands), values_of(x); }), expected);
  });
}

TEST_P(Library, Sorts) {
  std::vector<float> sorted(5000);
  std::ranges::iota(sorted, -100);
  const std::vector<float> keys(sorted.rbegin(), sorted.rend());
  sweep([&](const Device& device) {
    const Tensor x = attempt([&] { return device.upload(keys); });
    auto commands = attempt([&] { return device.record(); });
    const Tensor out = attempt([&] { return Sort(device).sort(commands, {}, x); });
    EXPECT_EQ(attempt([&] { return device.submit(commands), values_of(out); }), sorted);
  });
}

}  // namespace
}  // namespace treadle
