// Treadle as a guest of a program that uses Vulkan, and as its host.
#include <thread>

#include "interop/common.hpp"
#include "interop/vulkan_host.hpp"

namespace treadle::test {
namespace {

using testing::Each;
using testing::ElementsAre;

using JoinedVulkan = VulkanHost;
using Embedded = VulkanHost;

float total_on(const Device& device) {
  const auto sum = device.buffer<float>(1);
  Commands commands = device.record();
  commands.launch(kernels::total, {8, 8}, device.upload(std::vector(64, f16(0.5F))),
                  device.upload(std::vector<int8_t>(64, 2)), sum);
  device.submit(commands);
  return sum.read().get()[0];
}

TEST_F(JoinedVulkan, HasWhatItsOwnDeviceHasWhenAskedWhatToEnable) {
  const Device device = join();
  EXPECT_TRUE(device.features() == Device::list("vulkan").front().features);
  EXPECT_EQ(total_on(device), 160);
  EXPECT_EQ(vulkan_handles(device).device, handles.device);
}

TEST_F(JoinedVulkan, AddsToTheStructuresThatTheProgramHas) {
  const VkPhysicalDeviceFeatures core{.robustBufferAccess = VK_TRUE};
  VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                       .hostQueryReset = VK_TRUE};
  const char* own = VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME;
  request.pNext = &v12, request.pEnabledFeatures = &core;
  request.enabledExtensionCount = 1, request.ppEnabledExtensionNames = &own;
  EXPECT_EQ(total_on(join()), 160);
  EXPECT_TRUE(v12.hostQueryReset && v12.bufferDeviceAddress);
  EXPECT_STREQ(request.ppEnabledExtensionNames[0], own);
  const auto* link = static_cast<const VkBaseInStructure*>(request.pNext);
  while (link && link->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2) link = link->pNext;
  ASSERT_TRUE(link);
  EXPECT_TRUE(reinterpret_cast<const VkPhysicalDeviceFeatures2*>(link)->features.robustBufferAccess);
}

TEST_F(JoinedVulkan, TakesExtensionsForWhatAnOlderInstanceLacks) {
  create_instance(VK_API_VERSION_1_2);
  const Device device = join();
  EXPECT_EQ(device.features().has(Feature::packed_dot),
            Device::list("vulkan").front().features.has(Feature::packed_dot));
  EXPECT_FALSE(device.features().has(Feature::cooperative_matrix2));
  EXPECT_EQ(total_on(device), 160);
}

TEST_F(JoinedVulkan, UsesOnlyWhatIsEnabled) {
  const VkPhysicalDeviceFeatures core{.shaderInt64 = VK_TRUE, .shaderInt16 = VK_TRUE};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, nullptr, VK_TRUE};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v11};
  v12.storageBuffer8BitAccess = v12.shaderInt8 = v12.scalarBlockLayout = VK_TRUE;
  v12.timelineSemaphore = v12.bufferDeviceAddress = v12.vulkanMemoryModel = VK_TRUE;
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, &v12};
  v13.subgroupSizeControl = v13.computeFullSubgroups = VK_TRUE;
  request.pNext = &v13, request.pEnabledFeatures = &core;
  create_device();
  const Device device = join_vulkan(handles, request);
  EXPECT_TRUE(device.features() == Features{Feature::vulkan});
  EXPECT_EQ(total_on(device), 160);
  EXPECT_FALSE(device.supports(kernels::halve));

  v12.vulkanMemoryModel = v12.shaderInt8 = VK_FALSE;
  EXPECT_THAT(Call([&] { join_vulkan(handles, request); }),
              refuses<Unsupported>("lacks shaderInt8, vulkanMemoryModel"));
}

TEST_F(JoinedVulkan, RefusesBadHandlesByName) {
  EXPECT_THAT(Call([&] { join_vulkan(handles, request); }), refuses<ShapeError>("device is null"));
  const Device device = join();
  handles.queue_family = 99;
  EXPECT_THAT(Call([&] { join_vulkan(handles, request); }), refuses<Unsupported>("a compute queue"));
  handles.api_version = VK_API_VERSION_1_1;
  EXPECT_THAT(Call([&] { join_vulkan(handles, request); }), refuses<Unsupported>("Vulkan 1.2"));

  VkBuffer buffer = make_buffer(4).buffer;
  EXPECT_THAT(Call([&] { adopt(device, {buffer, 0, VK_WHOLE_SIZE}); }), refuses<ShapeError>("VK_WHOLE_SIZE"));
  EXPECT_THAT(Call([&] { adopt(device, {buffer, 1 << 30, 4}); }), refuses<ShapeError>("takes 4 from 1073741824"));
  EXPECT_THAT(Call([&] { adopt(device, {VK_NULL_HANDLE, 0, 4}); }), refuses<ShapeError>("buffer is null"));
  const Device cpu = Device::open("cpu");
  EXPECT_THAT(Call([&] { adopt(cpu, {buffer, 0, 4}); }), refuses<Unsupported>("a Vulkan device"));
  EXPECT_THAT(Call([&] { vulkan_buffer(cpu.buffer<int>(1)); }), refuses<Unsupported>("a Vulkan device"));
  EXPECT_THAT(Call([&] { vulkan_handles(cpu); }), refuses<Unsupported>("a Vulkan device"));
}

// The program places no barriers, and a lone copy has none inside, so the validation layer shows any that is missing.
TEST_F(JoinedVulkan, BarriersPartItsWorkFromTheProgramsOnBothSides) {
  const Device device = join();
  for (const bool embeds : {false, true}) {
    const Mapped from = make_buffer(2), to = make_buffer(2), seen = make_buffer(2);
    Commands commands = device.record();
    commands.copy(adopt(device, from.whole()).as<int>(), adopt(device, to.whole()).as<int>());
    VkCommandBuffer before = begin(), after = begin();
    fill(before, from.whole(), 6);
    std::optional<EmbeddedCommands> embedded;
    if (embeds) embedded.emplace(before, commands);
    submit(end(before));
    if (!embeds) device.submit(commands);
    copy(after, to.whole(), seen);
    run(end(after));
    EXPECT_THAT(seen.values, Each(6));
  }
}

TEST_F(JoinedVulkan, WorksOnPartOfTheProgramsBufferInTheQueuesOrder) {
  const Device device = join();
  const Mapped theirs = make_buffer(6), seen = make_buffer(6);
  const auto middle = adopt(device, {theirs.buffer, sizeof(int), 4 * sizeof(int)}).as<int>();
  Commands commands = device.record();
  commands.fill(middle.slice(3), 100);
  commands.launch(kernels::increase, 4, middle, 1);
  for (const int start : {10, 20, 30}) {
    VkCommandBuffer before = begin(), after = begin();
    fill(before, theirs.whole(), start);
    copy(after, theirs.whole(), seen);
    submit(end(before));
    device.submit(commands);
    run(end(after));
    EXPECT_THAT(seen.values, ElementsAre(start, start + 1, start + 1, start + 1, 101, start));
  }
  EXPECT_EQ(vulkan_buffer(middle.slice(2)).buffer, theirs.buffer);
  EXPECT_EQ(vulkan_buffer(middle.slice(2)).offset, 3 * sizeof(int));
}

TEST_F(JoinedVulkan, ReadsCountsFromABufferThatIsNotMadeForThem) {
  const Device device = join();
  const Mapped counts = make_buffer(3);
  std::ranges::copy(std::array{3, 1, 1}, counts.values.begin());
  const auto values = device.buffer<int>(4 * AnyKernel(kernels::increase).info().group_size[0]);
  Commands commands = device.record();
  commands.dispatch(kernels::increase, adopt(device, counts.whole()).as<uint32_t>(), values, 1);
  device.submit(commands);
  EXPECT_EQ(std::ranges::count(values.read().get(), 1), values.size() / 4 * 3);
}

TEST_F(JoinedVulkan, KeepsOwnersWhileAnythingUsesTheirHandles) {
  create_full_device();
  auto of_device = std::make_shared<int>(), of_buffer = std::make_shared<int>();
  const Mapped theirs = make_buffer(4);
  {
    const Buffer<int> last = [&] {
      const Device device = join_vulkan(handles, request, of_device);
      {
        Commands commands = device.record();
        commands.launch(kernels::increase, 4, adopt(device, theirs.whole(), of_buffer).as<int>(), 7);
        EXPECT_EQ(of_buffer.use_count(), 2);
        device.submit(commands);
      }
      device.wait();
      EXPECT_EQ(of_buffer.use_count(), 1);
      return device.buffer<int>(1);
    }();
    EXPECT_EQ(of_device.use_count(), 2);
  }
  EXPECT_EQ(of_device.use_count(), 1);
  EXPECT_THAT(theirs.values, Each(7));
}

TEST_F(JoinedVulkan, SubmitsOnlyWithTheQueuesMutex) {
  std::mutex mutex;
  handles.queue_mutex = &mutex;
  const Device device = join();
  const Mapped theirs = make_buffer(1);
  const auto values = adopt(device, theirs.whole()).as<int>();
  increase(device, values, 1).wait();
  std::unique_lock lock(mutex);
  std::jthread other([&] { increase(device, values, 1).wait(); });
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  VK(QueueWaitIdle)(handles.queue);
  EXPECT_EQ(theirs.values[0], 1);
  lock.unlock();
  other.join();
  EXPECT_EQ(theirs.values[0], 2);
}

TEST_F(JoinedVulkan, TheProgramCanInsteadUseTreadlesDevice) {
  const Device device = Device::open("vulkan:0");
  const auto whole = device.upload(std::vector{1, 2, 3, 4}), part = whole.slice(1, 2);
  borrow(device);
  const Mapped seen = make_buffer(2);
  VkCommandBuffer reads = begin(), writes = begin();
  copy(reads, vulkan_buffer(part), seen);
  fill(writes, vulkan_buffer(part), 9);
  {
    const std::lock_guard lock(*handles.queue_mutex);
    submit(end(reads));
  }
  increase(device, whole, 10);
  {
    const std::lock_guard lock(*handles.queue_mutex);
    submit(end(writes));
  }
  EXPECT_THAT(whole.read().get(), ElementsAre(11, 9, 9, 14));
  EXPECT_THAT(seen.values, ElementsAre(2, 3));
}

TEST_F(Embedded, RunsBetweenTheProgramsCommandsAndOwnsWhatItUses) {
  const Device device = join();
  const Mapped theirs = make_buffer(4), seen = make_buffer(4);
  std::vector<int> read(4);
  VkCommandBuffer buffer = begin();
  fill(buffer, theirs.whole(), 5);
  const EmbeddedCommands embedded = [&] {
    const auto values = adopt(device, theirs.whole()).as<int>();
    Param<int> amount(2);
    Commands commands = device.record();
    const auto scratch = commands.scratch<int>(4);
    commands.copy(values, scratch);
    commands.write(scratch.slice(3), std::vector{50});
    commands.launch(kernels::increase, 4, scratch, amount);
    commands.copy(scratch, values);
    commands.read(scratch, read);
    amount.set(3);
    EmbeddedCommands result(buffer, commands);
    amount.set(4);
    return result;
  }();
  copy(buffer, theirs.whole(), seen);
  end(buffer);
  device.wait();
  device.trim();
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(Call([&] { embedded.collect(); }), refuses<Error>("has not run"));
    std::ranges::fill(read, 0), std::ranges::fill(seen.values, 0);
    run(buffer);
    EXPECT_THAT(seen.values, ElementsAre(8, 8, 8, 53));
    embedded.collect();
    EXPECT_THAT(read, ElementsAre(8, 8, 8, 53));
  }
}

TEST_F(Embedded, ReportsEachRunsFault) {
  const Device device = join();
  const auto values = device.buffer<int>(2);
  Commands commands = device.record();
  commands.launch(kernels::increase, 3, values, 1);
  VkCommandBuffer buffer = begin();
  {
    const EmbeddedCommands embedded(buffer, commands);
    end(buffer);
    for (int round = 0; round < 2; ++round) {
      run(buffer);
      EXPECT_THAT(Call([&] { embedded.collect(); }), refuses<OutOfBounds>("index 2 of values"));
    }
    device.wait();
    run(buffer);
  }
  EXPECT_THAT(Call([&] { values.read().wait(); }), refuses<OutOfBounds>("index 2 of values"));
}

TEST_F(Embedded, PrintsAndTimesAndLeavesItsCommandsFitToSubmit) {
  const Device device = join();
  const auto values = device.buffer<int>(1);
  Commands commands = device.record();
  const Timestamp start = commands.timestamp();
  commands.launch(kernels::increase, 1, values, 1);
  commands.launch(kernels::tell, 1, values);
  const Timestamp stop = commands.timestamp();
  testing::internal::CaptureStdout();
  device.submit(commands).wait();
  VkCommandBuffer buffer = begin();
  const EmbeddedCommands first(buffer, commands), second(buffer, commands);
  run(end(buffer));
  first.collect(), second.collect();
  EXPECT_GT(stop.seconds_since(start), 0);
  device.submit(commands).wait();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "has 1\nhas 2\nhas 3\nhas 4\n");
}

}  // namespace
}  // namespace treadle::test
