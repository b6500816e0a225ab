// Treadle beside a program that uses CUDA's driver.
#include <semaphore>
#include <thread>

#include <treadle/interop.hpp>

#include "interop/common.hpp"
#include "interop/cuda_host.hpp"

namespace treadle::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;

TEST_F(CudaHost, CommandsAndReplaysRunInTheProgramsStream) {
  for (CUstream joined : {stream, CUstream{}}) {
    const Device device = join_cuda(joined);
    EXPECT_EQ(cuda_stream(device), joined);
    EXPECT_EQ(cuda_context(device), context);
    const auto values = adopt(device, theirs, bytes).as<int>();
    Commands commands = device.record();
    for (const int amount : {1, 2}) commands.launch(kernels::increase, count, values, amount);
    for (const int start : {10, 20, 30}) {
      fill_late(joined, theirs, start);
      device.submit(commands);
      EXPECT_THAT(read(joined, theirs), Each(start + 3));
    }
    EXPECT_THAT(read(joined, pointer_to(device.upload(std::vector(count, 5)))), Each(5));
  }
}

TEST_F(CudaHost, AFutureDoesNotWaitForTheProgramsLaterWork) {
  const Device device = join_cuda(stream);
  const Future<> done = increase(device, adopt(device, theirs, bytes).as<int>(), 1);
  static std::binary_semaphore gate(0);
  bool was_opened = false;
  CU(cuLaunchHostFunc, stream, [](void* flag) { *static_cast<bool*>(flag) = gate.try_acquire_for(5s); }, &was_opened);
  done.wait();
  gate.release();
  CU(cuStreamSynchronize, stream);
  EXPECT_TRUE(was_opened);
}

TEST_F(CudaHost, AnyThreadMayUseTheDeviceAndKeepsItsContext) {
  const Device device = join_cuda(stream);
  std::jthread([&] {
    const auto values = device.buffer<int>(count);
    increase(device, values, 4);
    EXPECT_THAT(values.read().get(), Each(4));
    EXPECT_EQ(current(), nullptr);
    EXPECT_THAT(Call([] { join_cuda(nullptr); }), refuses<ShapeError>("no current context"));
  }).join();
  EXPECT_THAT(Device::open("cuda:0").buffer<int>(1).read().get(), Each(0));
  EXPECT_EQ(current(), context);
}

TEST_F(CudaHost, OwnersGoAfterAllThatUsesTheirHandles) {
  auto of_stream = std::make_shared<int>(), of_memory = std::make_shared<int>();
  {
    const Device device = join_cuda(stream, of_stream);
    increase(device, device.buffer<int>(1), 1).wait();
    fill_late(stream, theirs, 1);
    increase(device, adopt(device, theirs, bytes, of_memory).as<int>(), 1);
    EXPECT_EQ(of_memory.use_count(), 2);
    EXPECT_EQ(of_stream.use_count(), 2);
  }
  EXPECT_EQ(of_memory.use_count(), 1);
  EXPECT_EQ(of_stream.use_count(), 1);
  EXPECT_THAT(read(stream, theirs), Each(2));
}

TEST_F(CudaHost, StreamsOfAnyContextAreOrderedWithTreadlesOwn) {
  const Device device = Device::open("cuda:0");
  const auto values = device.buffer<int>(count);
  increase(device, values, 0).wait();
  CUstream beside = nullptr;
  CU(cuCtxPushCurrent, cuda_context(device));
  CU(cuStreamCreate, &beside, CU_STREAM_NON_BLOCKING);
  CU(cuCtxPopCurrent, nullptr);
  for (CUstream other : {beside, stream}) {
    fill_late(other, pointer_to(values), other == beside ? 7 : 8);
    order_after(device, other);
    increase(device, values, 1);
    delay(cuda_stream(device));
    increase(device, values, 1);
    order_before(device, other);
    EXPECT_THAT(read(other, pointer_to(values)), Each(other == beside ? 9 : 10));
  }
  CU(cuStreamDestroy, beside);
}

TEST_F(CudaHost, EachKindOfMemoryThatKernelsReachIsAdoptedAndNoOther) {
  const Device device = join_cuda(stream);
  CUdeviceptr managed = 0, pooled = 0;
  void* pinned = nullptr;
  CU(cuMemAllocManaged, &managed, bytes, CU_MEM_ATTACH_GLOBAL);
  CU(cuMemHostAlloc, &pinned, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
  delay(stream);
  CU(cuMemAllocAsync, &pooled, bytes, stream);
  for (const CUdeviceptr address : {pooled, managed, number_of(pinned)}) {
    const auto values = adopt(device, reinterpret_cast<void*>(address), bytes).as<int>();
    values.write(std::vector(count, 1));
    increase(device, values, 1);
    EXPECT_THAT(values.read().get(), Each(2));
  }
  CU(cuMemFree, pooled);
  std::vector<int> plain(count);
  EXPECT_THAT(Call([&] { adopt(device, plain.data(), bytes); }), refuses<ShapeError>("address leads to"));
  EXPECT_THAT(Call([&] { adopt(device, theirs, size_t{1} << 44); }), refuses<ShapeError>("bytes leads to"));
}

TEST_F(CudaHost, CaptureAndThePerThreadStreamAreRefused) {
  EXPECT_THAT(Call([] { join_cuda(CU_STREAM_PER_THREAD); }), refuses<ShapeError>("per-thread"));
  const Device device = join_cuda(stream);
  const auto values = device.buffer<int>(count);
  increase(device, values, 1).wait();
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_THAT(Call([&] { increase(device, values, 100); }), refuses<Unsupported>("being captured"));
  CUgraph graph = nullptr;
  CU(cuStreamEndCapture, stream, &graph);
  CU(cuGraphDestroy, graph);
  increase(device, values, 1);
  EXPECT_THAT(values.read().get(), Each(2));
}

// The nodes of a graph describe copies and fills by rows, whose pitch has a limit of 2^31.
TEST_F(CudaHost, AReplayCopiesAndFillsPastFourGibibytes) {
  const Device device = join_cuda(stream);
  constexpr size_t many = (size_t{1} << 30) + 8;
  if (device.info().memory_bytes < 16 * many) GTEST_SKIP() << "the device has under 16 GiB";
  const auto from = device.buffer<int>(many, uninitialized), to = device.buffer<int>(many, uninitialized);
  Commands commands = device.record();
  commands.fill(from, 3);
  commands.copy(from, to);
  device.submit(commands);
  for (const auto& buffer : {from, to}) increase(device, buffer.slice(many - 4), 1);
  device.submit(commands);
  EXPECT_THAT(to.slice(many - 8).read().get(), Each(3));
}

}  // namespace
}  // namespace treadle::test
