#include <algorithm>
#include <array>

#include "basics.treadle.hpp"
#include "support/counting.hpp"
#include "support/devices.hpp"
#include "support/outcomes.hpp"

namespace treadle {
namespace {

using test::counting;
using testing::Each;
using testing::ElementsAre;

using Buffers = test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Buffers);

TEST_P(Buffers, StartAsZerosInMemoryThatWasUsedBefore) {
  for (size_t count : {1, 255, 1001, 100'003}) {
    device().upload(std::vector<uint8_t>(count, 0xff)).read().wait();
    EXPECT_THAT(device().buffer<uint8_t>(count).read().get(), Each(0));
  }
}

TEST_P(Buffers, MayBeEmpty) {
  auto none = device().buffer<float>(0);
  auto commands = device().record();
  commands.fill(none, 1);
  commands.copy(none, none);
  commands.launch(kernels::add, 0, none, none, none);
  device().submit(commands).wait();
  EXPECT_TRUE(none.read().get().empty());
}

TEST_P(Buffers, CarryMoreThanTheStagingMemoryHolds) {
  auto values = counting<int>(20'000'001);
  EXPECT_TRUE(device().upload(values).read().get() == values);
}

TEST_P(Buffers, ReadAndWriteSlices) {
  auto buffer = device().upload(counting<int>(6));
  buffer.slice(1, 2).write(std::array{-1, -2});
  EXPECT_THAT(buffer.read().get(), ElementsAre(0, -1, -2, 3, 4, 5));
  std::array<int, 2> last{};
  buffer.slice(4).read(last).wait();
  EXPECT_THAT(last, ElementsAre(4, 5));
  EXPECT_THAT(device().upload(std::array{true, false}).read().get(), ElementsAre(true, false));
}

template <class T>
void expect_doubled_at_odd_offset(const Device& device, Kernel<Span<T>> twice) {
  auto expected = counting<T>(16);
  auto buffer = device.upload(expected);
  run(twice, 5, buffer.slice(1, 5));
  for (int i = 1; i <= 5; ++i) expected[i] = static_cast<T>(2 * i);
  EXPECT_TRUE(buffer.read().get() == expected) << name_of(dtype_of<T>);
}

TEST_P(Buffers, OddOffset) {
  expect_doubled_at_odd_offset(device(), kernels::twice_f32);
  expect_doubled_at_odd_offset(device(), kernels::twice_f16);
  expect_doubled_at_odd_offset(device(), kernels::twice_i8);
}

TEST_P(Buffers, HaveShapedAndStridedViews) {
  auto in = device().upload(counting<int>(12)), out = device().buffer<int>(8);
  // Columns 1 and 2 of a 3 x 4 matrix, transposed into rows that are 4 apart.
  run(kernels::copy_2d, {3, 2}, in.shaped(3, 4).slice(1, 1, 2).transposed(), out.strided({2, 3}, {4, 1}));
  EXPECT_THAT(out.read().get(), ElementsAre(1, 5, 9, 0, 2, 6, 10, 0));
  run(kernels::copy_2d, {4, 2}, in.slice(7).strided({2, 4}, {0, 1}), out.shaped(2, 4));
  EXPECT_THAT(out.read().get(), ElementsAre(7, 8, 9, 10, 7, 8, 9, 10));
}

TEST_P(Buffers, HaveRetypedViews) {
  auto words = device().upload(std::array<uint32_t, 2>{0x04030201, 0x3f800000});
  EXPECT_THAT(words.as<uint8_t>().slice(1, 2).read().get(), ElementsAre(2, 3));
  EXPECT_THAT(words.slice(1).as<float>().read().get(), ElementsAre(1));
  EXPECT_EQ(words.alignment(), 256U);
  EXPECT_EQ(words.slice(1).alignment(), 4U);
}

TEST_P(Buffers, RefuseViewsThatDoNotFit) {
  auto buffer = device().buffer<int>(12);
  EXPECT_THROW(buffer.slice(13), ShapeError);
  EXPECT_THROW(buffer.slice(2, SIZE_MAX), ShapeError);
  EXPECT_THROW(buffer.shaped(3, 5), ShapeError);
  EXPECT_THROW(buffer.shaped(-1, 4), ShapeError);
  EXPECT_THROW(buffer.strided({3, 2}, {size_t{1} << 63, 1}), ShapeError);
  EXPECT_THROW(buffer.shaped(3, 4).slice(2, 0, 1), ShapeError);
  EXPECT_THROW(buffer.shaped(3, 4).slice(1, 3, 2), ShapeError);
  EXPECT_THROW(buffer.slice(0, 3).as<double>(), ShapeError);
  EXPECT_THROW(buffer.slice(1, 2).as<double>(), ShapeError);
  EXPECT_THROW(buffer.write(counting<int>(11)), ShapeError);
}

template <class T>
void expect_filled(const Device& device, T value, size_t first, size_t count) {
  std::vector<T> expected(first + count + 3);
  auto buffer = device.buffer<T>(expected.size());
  auto commands = device.record();
  commands.fill(buffer.slice(first, count), value);
  device.submit(commands);
  std::fill_n(expected.begin() + first, count, value);
  EXPECT_TRUE(buffer.read().get() == expected) << count << " of " << sizeof(T) << " bytes from " << first;
}

TEST_P(Buffers, AreFilledWithAnyElementAtAnyOffset) {
  for (size_t first : {0, 1, 3})
    for (size_t count : {1, 2, 7, 70'001}) {
      expect_filled<uint8_t>(device(), 7, first, count);
      expect_filled<uint16_t>(device(), 0x0102, first, count);
      expect_filled<double>(device(), 0.1, first, count);
      expect_filled<std::array<uint8_t, 3>>(device(), {1, 2, 3}, first, count);
    }
}

TEST_P(Buffers, FreedInFlight) {
  constexpr size_t count = 1 << 20;
  auto b = device().buffer<int>(count);
  {
    auto a = device().upload(std::vector<int>(count, 5));
    auto commands = device().record();
    commands.launch(kernels::offset, count, a, b, 1);
    device().submit(commands);
  }
  auto other = device().upload(std::vector<int>(count, -9));
  EXPECT_EQ(std::ranges::count(b.read().get(), 6), count);
}

TEST_P(Buffers, ComeFromThePoolOnceItIsWarm) {
  auto round = [&] {
    auto commands = device().record();
    auto scratch = commands.scratch<int>(50'000), out = device().buffer<int>(50'000);
    commands.fill(scratch, 1);
    commands.launch(kernels::offset, out.size(), scratch, out, 1);
    device().submit(commands);
    return out.slice(49'999).read().get()[0];
  };
  for (int i = 0; i < 8; ++i) round();
  MemoryUse warm = device().memory();
  for (int i = 0; i < 20; ++i) EXPECT_EQ(round(), 2);
  EXPECT_EQ(device().memory().driver_allocations, warm.driver_allocations);
  device().trim();
  EXPECT_EQ(device().memory().in_use, 0U);
  EXPECT_EQ(device().memory().reserved, 0U);
}

TEST_P(Buffers, ReportMemoryThatIsNotThere) {
  size_t too_much = device().info().memory_bytes + 1;
  EXPECT_EQ(test::thrown_by<OutOfMemory>([&] { device().buffer<std::byte>(too_much); }).requested, too_much);
  EXPECT_THROW(device().buffer<double>(SIZE_MAX / 4), OutOfMemory);
  EXPECT_THAT(device().buffer<int>(1).read().get(), ElementsAre(0));
}

}  // namespace
}  // namespace treadle
