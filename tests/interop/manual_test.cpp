// The code of docs/interop.md.
#include "interop/common.hpp"
#include "interop/cuda_host.hpp"
#include "interop/vulkan_host.hpp"

// The tests do not link Vulkan's loader.
#define vkCreateDevice VK(CreateDevice)
#define vkGetDeviceQueue VK(GetDeviceQueue)
// NOLINTBEGIN(bugprone-suspicious-include): the blocks are fragments of code
#include "manual/interop/cuda.2.cpp"
#include "manual/interop/cuda.cpp"
#include "manual/interop/the-program-s-command-buffer.cpp"
#include "manual/interop/the-program-s-device.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace treadle::test {
namespace {

using CudaManual = CudaHost;
using VulkanManual = VulkanHost;

TEST_F(CudaManual, AddsInTheProgramsStream) {
  const Device device = start(stream);
  const auto out = device.buffer<float>(count);
  fill_late(stream, theirs, std::bit_cast<int>(1.5F));
  add_in_stream(device, reinterpret_cast<float*>(theirs), reinterpret_cast<float*>(theirs), pointer_to(out), count);
  EXPECT_THAT(read(stream, pointer_to(out.as<int>())), testing::Each(std::bit_cast<int>(3.0F)));
}

TEST_F(CudaManual, LendsABufferBetweenSubmissions) {
  const Device device = Device::open("cuda:0");
  const auto values = device.buffer<int>(count);
  increase(device, values, 0).wait();
  // This sum takes longer than the fill, so without either wait the result is not 8.
  for (int round = 0; round < 2; ++round) delay(cuda_stream(device));
  increase(device, values, 100);
  lend(device, values.as<float>(), stream,
       [](float* lent, CudaStream own) { fill_late(own, reinterpret_cast<int*>(lent), 7); });
  increase(device, values, 1);
  EXPECT_THAT(values.read().get(), testing::Each(8));
}

TEST_F(VulkanManual, JoinsADeviceAndAddsInAFrame) {
  const Device device = create_and_join(handles, request);
  own_device();
  const Mapped a = make_buffer(3), b = make_buffer(3), out = make_buffer(3), seen = make_buffer(3);
  VkCommandBuffer frame = begin();
  fill(frame, a.whole(), std::bit_cast<int>(1.5F));
  fill(frame, b.whole(), std::bit_cast<int>(2.0F));
  const EmbeddedCommands embedded = add_in_frame(device, frame, a.buffer, b.buffer, out.buffer, 3);
  copy(frame, out.whole(), seen);
  run(end(frame));
  embedded.collect();
  EXPECT_THAT(seen.values, testing::Each(std::bit_cast<int>(3.5F)));
}

}  // namespace
}  // namespace treadle::test
