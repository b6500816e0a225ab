// What Python cannot reach: a user's functor, and `check_index` in a user's kernel.
#include <numeric>

#include <treadle/elementwise.hpp>

#include "maps.treadle.hpp"
#include "support/devices.hpp"

namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using treadle::DType;
using treadle::f16;
using treadle::Tensor;

class Functors : public treadle::test::OnEachDevice {
 protected:
  /// `element(i)` for each position of `shape`.
  template <class T>
  Tensor made(const treadle::Dims& shape, auto element) {
    std::vector<T> values(shape.product());
    for (int64_t i = 0; i < shape.product(); ++i) values[i] = static_cast<T>(element(i));
    return {device().upload(values), shape};
  }
};
TREADLE_ON_EACH_DEVICE(Functors);

TEST_P(Functors, MixTypesAndBroadcast) {
  for (const int64_t width : {256, 251}) {
    const Tensor a = made<f16>({5, width}, [](int64_t i) { return i % 100; });
    const Tensor b = made<float>({width}, [](int64_t i) { return 2 * i; });
    const Tensor keep = made<uint8_t>({5, 1}, [](int64_t i) { return i == 3; }).viewed_as(DType::boolean);
    auto commands = device().record();
    treadle::Elementwise(device()).apply(commands, kernels::blend, {0.5F}, {a, b, keep}, a);
    device().submit(commands);
    const std::vector<f16> results = a.as<f16>().read().get();
    for (int64_t i = 0; i < 5 * width; ++i)
      ASSERT_EQ(static_cast<float>(results[i]), i / width == 3 ? i % 100 : 0.5 * (i % 100 + 2 * (i % width))) << i;
  }
}

TEST_P(Functors, TakeManyInputsNumbersAndBuffers) {
  const std::vector<int32_t> table{10, -20, 30};
  const Tensor rows = made<uint8_t>({1000}, [](int64_t i) { return i % 3; });
  const Tensor a = made<int8_t>({1000}, [](int64_t i) { return -(i % 100); });
  const Tensor c = made<int32_t>({1000}, [](int64_t i) { return -i; });
  const Tensor d = made<int64_t>({1000}, [](int64_t i) { return i << 40; });
  const auto weights = device().upload(table);
  auto commands = device().record();
  const Tensor out = treadle::Elementwise(device()).apply(commands, kernels::weigh, {weights}, {rows, a, -7, c, d});
  device().submit(commands);
  const std::vector<int64_t> results = out.as<int64_t>().read().get();
  for (int64_t i = 0; i < 1000; ++i) ASSERT_EQ(results[i], table[i % 3] * (-(i % 100) - 7) - i - (i << 40)) << i;
}

TEST_P(Functors, RefuseAnotherType) {
  const Tensor floats(device(), DType::f32, {4});
  auto commands = device().record();
  EXPECT_THAT([&] { treadle::Elementwise(device()).apply(commands, kernels::blend, {}, {floats, floats, true}); },
              ThrowsMessage<treadle::ShapeError>(HasSubstr("blend: inputs[0] holds f32, but must hold f16")));
}

TEST_P(Functors, AKernelWithBoundsChecksAlsoChecksAnIndex) {
  std::vector<int64_t> rows(128);
  std::iota(rows.begin(), rows.end(), 0);
  const auto out = device().buffer<int32_t>(128);
  const auto run = [&] { treadle::run(device(), kernels::look_up, 128, device().upload(rows), 128U, out); };
  run();
  EXPECT_EQ(out.read().get()[127], 127);
  rows[70] = -(int64_t{1} << 40);
  EXPECT_THAT(run, ThrowsMessage<treadle::OutOfBounds>(
                       HasSubstr("look_up: rows[70] is -1099511627776, which is out of range for a size of 128")));
}

}  // namespace
