#include <array>
#include <string>

#include "basics.treadle.hpp"
#include "support/counting.hpp"
#include "support/devices.hpp"

namespace treadle {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::Throws;

template <class... Given>
concept Launches = requires(Commands commands, Given... given) { commands.launch(kernels::offset, 1, given...); };
static_assert(Launches<Buffer<int>, Buffer<int>, short> && Launches<Buffer<int>, Buffer<int>, Param<int>>);
static_assert(!Launches<Buffer<float>, Buffer<int>, int> && !Launches<Buffer<int>, Buffer<int>>);
static_assert(!Launches<Buffer<int>, Buffer<int>, Param<float>> && !Launches<Buffer<int>, Buffer<int>, std::string>);
static_assert(!Launches<Buffer<int>, Buffer<int>, Buffer<int>> && !Launches<int, Buffer<int>, int>);
static_assert(!std::is_convertible_v<const std::vector<int>&, Span<int>>, "a kernel may write to it");

using Passing = test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Passing);

auto refuses(const char* argument) { return Throws<ShapeError>(Field(&ShapeError::argument, argument)); }

TEST_P(Passing, StructsOfSpans) {
  auto one = device().upload(std::array{1}), bounds = device().upload(std::array{100, 200});
  auto out = device().buffer<int>(1);
  std::array host{4};
  kernels::Mix job{.inputs = {one, {}, one}, .scale = 3, .bounds = bounds, .out = out};
  job.inputs[9] = host;
  run(kernels::mix, 1, job, 1000.0);
  EXPECT_THAT(out.read().get(), ElementsAre(6 * 3 + 300 + 1000));

  job.bounds = one;
  EXPECT_THAT([&] { run(kernels::mix, 1, job, 0); }, refuses("job.bounds"));
  job.bounds = {};
  EXPECT_THAT([&] { run(kernels::mix, 1, job, 0); }, refuses("job.bounds"));
}

TEST_P(Passing, ByIndexAndByOffset) {
  auto in = device().upload(std::array{1, 2}), out = device().buffer<int>(2);
  const KernelInfo& info = kernels::offset.info();
  Arguments arguments(AnyKernel{kernels::offset});
  arguments.set(0, in).set_buffer(info.buffers[1].offset, out).set(2, Param(7));
  run(arguments, 2);
  EXPECT_THAT(out.read().get(), ElementsAre(8, 9));

  // Bytes over all the parameters replace the Param, and cannot forge an address.
  std::vector<std::byte> bytes(info.parameters[2].offset + sizeof(int) - info.parameters[0].offset, std::byte{0xff});
  run(arguments.set_bytes(info.parameters[0].offset, bytes), 2);
  EXPECT_THAT(out.read().get(), ElementsAre(0, 1));
}

TEST_P(Passing, ValuesThatDoNotSuitAreRefused) {
  auto floats = device().buffer<float>(8);
  Arguments arguments(AnyKernel{kernels::offset});
  EXPECT_THAT([&] { arguments.set(2, 1.0F); }, refuses("amount"));
  EXPECT_THAT([&] { arguments.set(2, Param<int64_t>()); }, refuses("amount"));
  EXPECT_THAT([&] { arguments.set(0, 1); }, refuses("in"));
  EXPECT_THAT([&] { arguments.set(0, floats.as<double>()); }, refuses("in"));
  EXPECT_THAT([&] { arguments.set(1, floats.slice_bytes(0, 6)); }, refuses("out"));
  EXPECT_THAT([&] { arguments.set(1, floats.slice_bytes(2, 4)); }, refuses("out"));
  EXPECT_THROW(arguments.set(2, floats), ShapeError);
  EXPECT_THROW(arguments.set(3, 1), ShapeError);
  EXPECT_THROW(arguments.set_at(0, 1), ShapeError);
  EXPECT_THROW(arguments.set_at(arguments.block().size() - 2, 1), ShapeError);
  EXPECT_THAT([&] { Arguments(AnyKernel{kernels::sum_lanes}).set(0, floats.slice_bytes(4, 16)); }, refuses("in"));
}

TEST_P(Passing, HostArraysThereAndBack) {
  std::vector<float> a{1, 2, 3, 4, 5}, out(5, -1);
  const float b[] = {10, 20, 30, 40, 50};
  run(device(), kernels::add, 4, a, b, out);
  EXPECT_THAT(out, ElementsAre(11, 22, 33, 44, -1));
  EXPECT_THROW(run(device(), kernels::add, 6, a, b, out), OutOfBounds);

  std::array<int, 6> matrix{1, 2, 3, 4, 5, 6}, turned{};
  run(device(), kernels::copy_2d, {2, 3}, mdspan<int, 2>{matrix, {3, 2}, {1, 3}},
      mdspan<int, 2>{turned, {3, 2}, {2, 1}});
  EXPECT_THAT(turned, ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST_P(Passing, HostArraysThatAliasStayAliased) {
  std::array<int, 5> memory{1, 2, 3, 4, 5};
  std::span all(memory);
  run(device(), kernels::write_then_read, 1, all.subspan(1, 2), all.subspan(2, 2), all.subspan(3));
  EXPECT_THAT(memory, ElementsAre(1, 2, 42, 42, 5));
}

// On the CPU this takes each path: all cores while the cost is unknown, one core, and one core that calls for the rest.
TEST_P(Passing, EachThreadRunsOnceWhateverTheLastLaunchCost) {
  auto states = test::counting<uint32_t>(3000);
  auto expected = states;
  for (uint32_t steps : {1, 1, 1, 3000, 3000, 1}) {
    run(device(), kernels::churn, states.size(), states, steps);
    for (uint32_t& state : expected)
      for (uint32_t i = 0; i < steps; ++i) state = (state ^ state >> 15) * 747796405U + 1;
    ASSERT_TRUE(states == expected) << steps;
  }
}

}  // namespace
}  // namespace treadle
