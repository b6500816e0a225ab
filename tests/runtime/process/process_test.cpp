// What a whole process sees: starting, forking, unloading and exiting. Each test runs in a child.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <thread>

#include "increment.treadle.hpp"

namespace {
thread_local size_t allocations = 0;
}

void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
// The library's calls the one above, and a sanitizer's does not.
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return operator new(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace treadle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// The status of a child that runs `body` and exits normally: 0 if all its expectations held. One that hangs is killed.
int in_child(auto body) {
  std::fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    EXPECT_NO_THROW(body());
    std::exit(testing::Test::HasFailure());
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

bool is_loaded(const char* library) { return dlopen(library, RTLD_NOW | RTLD_NOLOAD) != nullptr; }

/// The last of `count` integers, each raised once from zero.
int increment(const Device& device, size_t count) {
  auto buffer = device.buffer<int>(count);
  run(kernels::increment, count, buffer);
  return buffer.slice(count - 1).read().get()[0];
}

/// Whether a child finds no usable device of `backend`, once it has called `prepare`. A child that dies is a failure.
bool lacks(const char* backend, void (*prepare)() = [] {}) {
  constexpr int none = 77;
  const int status = in_child([&] {
    prepare();
    if (!Device::list(backend)[0].usable) std::exit(none);
  });
  EXPECT_THAT(status, testing::AnyOf(0, W_EXITCODE(none, 0))) << "looking for " << backend;
  return status != 0;
}

/// Runs a child for each back end.
class EachBackend : public testing::TestWithParam<const char*> {
  void SetUp() override {
    if (lacks(GetParam())) GTEST_SKIP() << "no device";
  }
};
INSTANTIATE_TEST_SUITE_P(, EachBackend, testing::Values("cpu", "cuda", "vulkan", "webgpu", "opencl"),
                         [](const auto& info) { return info.param; });

TEST_P(EachBackend, Teardown) {
  auto plugin = std::filesystem::read_symlink("/proc/self/exe").replace_filename("process_plugin.so");
  for (int unloads : {0, 1, 2})
    EXPECT_EQ(0, in_child([&] {
                for (int round = 0; round < std::max(unloads, 1); ++round) {
                  void* library = dlopen(plugin.c_str(), RTLD_NOW);
                  ASSERT_TRUE(library) << dlerror();
                  EXPECT_EQ(reinterpret_cast<int (*)(const char*)>(dlsym(library, "use_device"))(GetParam()), 1);
                  if (unloads != 0) dlclose(library);
                }
              }))
        << unloads << " unloads";
}

TEST_P(EachBackend, Fork) {
  EXPECT_EQ(0, in_child([] {
              Device device = Device::open(GetParam());
              auto buffer = device.buffer<int>(1);
              EXPECT_EQ(increment(device, 1 << 22), 1);
              std::jthread busy([&](const std::stop_token& stop) {
                while (!stop.stop_requested()) increment(device, 1000);
              });
              for (int round = 0; round < 5; ++round)
                EXPECT_EQ(0, in_child([&] {
                            if (device.info().kind == DeviceKind::cpu) {
                              EXPECT_EQ(increment(device, 1 << 22), 1);
                            } else {
                              EXPECT_THAT([&] { buffer.read(); }, ThrowsMessage<DeviceLost>(HasSubstr("forked")));
                              EXPECT_THAT([] { Device::open(GetParam()); },
                                          ThrowsMessage<Unsupported>(HasSubstr("forked")));
                              EXPECT_EQ(increment(Device::open(), 10), 1);
                            }
                            buffer = {};
                            // A driver's own exit handlers may wait for threads that only the parent has.
                            std::fflush(nullptr);
                            _exit(testing::Test::HasFailure());
                          }));
              EXPECT_EQ(increment(device, 10), 1);
            }));
}

TEST_P(EachBackend, CanBeMadeTheDefault) {
  EXPECT_EQ(0, in_child([] {
              setenv("TREADLE_DEVICE", GetParam(), 1);
              std::vector<int> values{1, 2};
              run(kernels::increment, 2, values);
              EXPECT_THAT(values, ElementsAre(2, 3));
              EXPECT_EQ(Device::open().info().backend, GetParam());
              setenv("TREADLE_DEVICE", "abacus", 1);
              EXPECT_THROW(run(kernels::increment, 2, values), Unsupported);
            }));
}

TEST(Process, NoDriver) {
  EXPECT_EQ(0, in_child([] {
              unsetenv("TREADLE_DEVICE");
              setenv("CUDA_VISIBLE_DEVICES", "", 1);
              setenv("VK_LOADER_DRIVERS_DISABLE", "*", 1);
              setenv("OCL_ICD_VENDORS", "/nonexistent", 1);
              unsetenv("OCL_ICD_FILENAMES");
              EXPECT_EQ(Device::open().info().id, "cpu");
              EXPECT_EQ(increment(Device::open(), 10), 1);
              for (const char* name : {"cuda", "vulkan", "vulkan:0", "webgpu", "opencl"})
                EXPECT_THAT([&] { Device::open(name); }, ThrowsMessage<Unsupported>(HasSubstr("driver")));
            }));
}

TEST(Process, SoftwareAdapter) {
  auto only_software = [] {
    unsetenv("TREADLE_DEVICE");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("VK_LOADER_DRIVERS_SELECT", "lvp_icd*", 1);
    setenv("OCL_ICD_VENDORS", "pocl.icd", 1);
    unsetenv("OCL_ICD_FILENAMES");
  };
  if (lacks("vulkan", only_software)) GTEST_SKIP() << "no lavapipe";
  EXPECT_EQ(0, in_child([&] {
              only_software();
              EXPECT_EQ(Device::open().info().id, "cpu");
              EXPECT_THAT(Device::open("vulkan").info().skipped, HasSubstr("software"));
              for (const char* backend : {"webgpu", "opencl"})
                for (const DeviceInfo& info : Device::list(backend))
                  if (info.usable) EXPECT_THAT(info.skipped, HasSubstr("software"));
            }));
}

TEST(Process, ValidationThatIsAskedForAndMissingIsAnError) {
  if (lacks("vulkan")) GTEST_SKIP() << "no Vulkan device";
  EXPECT_EQ(0, in_child([] {
              setenv("TREADLE_VULKAN_VALIDATION", "1", 1);
              setenv("VK_LOADER_LAYERS_DISABLE", "*validation", 1);
              EXPECT_THAT([] { Device::open("vulkan"); }, ThrowsMessage<Unsupported>(HasSubstr("is not installed")));
            }));
}

TEST(Process, ASmallJobStartsNoDriverAndAllocatesNothing) {
  EXPECT_EQ(0, in_child([] {
              unsetenv("TREADLE_DEVICE");
              std::vector<int> values(100);
              Device cpu = Device::open("cpu");
              auto buffer = cpu.buffer<int>(100);
              auto launch_both_ways = [&] {
                run(kernels::increment, values.size(), values);
                auto commands = cpu.record();
                commands.launch(kernels::increment, buffer.size(), buffer);
                cpu.submit(commands).wait();
              };
              launch_both_ways();
              size_t warm = allocations;
              for (int i = 0; i < 9; ++i) launch_both_ways();
              EXPECT_EQ(allocations, warm);
              EXPECT_EQ(buffer.read().get(), values);
              EXPECT_EQ(values.back(), 10);
              EXPECT_FALSE(is_loaded("libcuda.so.1") || is_loaded("libvulkan.so.1") || is_loaded("libOpenCL.so.1") ||
                           is_loaded("libwgpu_native.so"));
            }));
}

}  // namespace
}  // namespace treadle
