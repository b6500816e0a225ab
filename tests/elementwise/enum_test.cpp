// Every enum that an operation of the library takes is refused by name if it is out of range.
#include <gmock/gmock.h>

#include <treadle/library.hpp>

namespace treadle::test {
namespace {

/// Stands for any enum, with a value that none of them has.
struct {
  template <class Enum>
    requires std::is_enum_v<Enum>
  operator Enum() const {
    return static_cast<Enum>(99);
  }
} const wild{};

class EnumRefusal : public testing::Test {
 protected:
  Device device = Device::open("cpu");
  Commands commands = device.record();
  Tensor image{device, DType::f32, {1, 2, 2, 2}}, matrix{device, DType::f32, {32, 32}};
  Tensor bytes{device, DType::u8, {34, 34}}, indices{device, DType::i32, {1}};
};

#define EXPECT_REFUSAL(start, Enum, ...) \
  EXPECT_THAT([&] { __VA_ARGS__; },      \
              testing::ThrowsMessage<ShapeError>(testing::StrEq(start " is 99, which is no " #Enum)))

TEST_F(EnumRefusal, TensorsAndModes) {
  EXPECT_REFUSAL("tensor: type", DType, Tensor(device, wild, {1}));
  EXPECT_REFUSAL("tensor: type", DType, Tensor(matrix.elements(), wild, {1}));
  EXPECT_REFUSAL("viewed_as: type", DType, matrix.viewed_as(wild));
  EXPECT_REFUSAL("bits: type", DType, Scalar(1).bits(wild));
  EXPECT_REFUSAL("softmax: mode", Mode, Softmax(device, wild).softmax(commands, {}, matrix));
}

TEST_F(EnumRefusal, Products) {
  const Gemm gemm(device);
  const DType type = wild;
  EXPECT_REFUSAL("gemm: operands", DType, Gemm(device, type));
  EXPECT_REFUSAL("gemm: product", DType, Gemm(device, DType::f16, type));
  EXPECT_REFUSAL("matmul: activation", Activation, gemm.matmul(commands, {.activation = wild}, matrix, matrix));
  EXPECT_REFUSAL("matmul: type", DType, gemm.matmul(commands, {.type = type}, matrix, matrix));
  EXPECT_REFUSAL("pack: format", WeightFormat, gemm.pack(commands, matrix, wild));
  EXPECT_REFUSAL("dequantize: type", DType, gemm.dequantize(commands, WeightFormat::q8_0, wild, bytes));
  EXPECT_REFUSAL("convolve: activation", Activation,
                 Conv(device).convolve(commands, {.activation = wild}, image, image));
  EXPECT_REFUSAL("dynamic_quantize: type", DType, Quantize(device).dynamic_quantize(commands, {.type = type}, matrix));
  EXPECT_THROW(GemmVariant::named("unknown 1x1"), ShapeError);
}

TEST_F(EnumRefusal, Images) {
  const Resize family(device);
  EXPECT_REFUSAL("resize: filter", ResizeFilter, family.resize(commands, {.filter = wild}, image));
  EXPECT_REFUSAL("resize: coordinates", ResizeCoordinates, family.resize(commands, {.coordinates = wild}, image));
  EXPECT_REFUSAL("resize: rounding", ResizeRounding, family.resize(commands, {.rounding = wild}, image));
  EXPECT_REFUSAL("resize: fit", ResizeFit, family.resize(commands, {.fit = wild}, image));
  EXPECT_REFUSAL("resize: layout", ImageLayout, family.resize(commands, {.layout = wild}, image));
  const Pool pool(device);
  EXPECT_REFUSAL("max_pool: padding", Padding, pool.max(commands, {.size = {1}, .window = {.padding = wild}}, image));
  EXPECT_REFUSAL("global_max_pool: layout", ImageLayout, pool.global_max(commands, wild, image));
}

TEST_F(EnumRefusal, TheOtherFamilies) {
  const Elementwise elementwise(device);
  const DType type = wild;
  EXPECT_REFUSAL("unary: function", Unary, elementwise.unary(commands, UnaryOptions(Unary(wild)), matrix));
  EXPECT_REFUSAL("binary: function", Binary, elementwise.binary(commands, wild, matrix, matrix));
  EXPECT_REFUSAL("cast: type", DType, elementwise.cast(commands, wild, matrix));
  EXPECT_REFUSAL("range: type", DType, elementwise.range(commands, wild, 0, 1));
  EXPECT_REFUSAL("reduce: reduction", Reduction, Reduce(device).reduce(commands, wild, {}, matrix));
  EXPECT_REFUSAL("sum: type", DType, Reduce(device).reduce(commands, Reduction::sum, {.type = type}, indices));
  EXPECT_REFUSAL("pad: mode", PadMode, Layout(device).pad(commands, {.mode = wild}, matrix));
  EXPECT_REFUSAL("gather: indexing", Indexing, Gather(device).gather(commands, {.indexing = wild}, matrix, indices));
  EXPECT_REFUSAL("scatter: reduction", ScatterReduction,
                 Gather(device).scatter(commands, {.reduction = wild}, indices, indices, indices));
  EXPECT_REFUSAL("fft: norm", FftNorm, Fft(device).complex(commands, {.norm = wild}, image));
  const Recurrent recurrent(device);
  EXPECT_REFUSAL("rnn: direction", Direction, recurrent.rnn(commands, {.direction = wild}, image, image, image));
  EXPECT_REFUSAL("rnn: activations", GateFunction::Kind,
                 recurrent.rnn(commands, {.activations = {GateFunction{.kind = wild}}}, image, image, image));
}

}  // namespace
}  // namespace treadle::test
