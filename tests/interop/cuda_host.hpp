// A program that uses CUDA's driver by itself.
#pragma once

#include <cuda.h>

#include <thread>

#include "runtime/system.hpp"
#include "support/devices.hpp"

namespace treadle::test {

// cuda.h renames its functions to their newest versions.
#define CU_NAMED(name) reinterpret_cast<decltype(&name)>(system::driver_symbol(system::Driver::cuda, #name))
/// Calls a function of the driver's, which must succeed.
#define CU(name, ...) EXPECT_EQ(CU_NAMED(name)(__VA_ARGS__), CUDA_SUCCESS)

inline CUdeviceptr number_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

/// Has a context of its own, which is current, with a stream and some integers.
class CudaHost : public testing::Test {
 protected:
  static constexpr size_t count = 1000, bytes = count * sizeof(int);

  void SetUp() override {
    if (const DeviceInfo first = Device::list("cuda").front(); !first.usable) {
      if (is_required("cuda")) FAIL() << first.skipped;
      GTEST_SKIP() << first.skipped;
    }
    CU(cuCtxCreate, &context, nullptr, 0, 0);
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    CU(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(&theirs), bytes);
  }

  void TearDown() override {
    if (context) CU(cuCtxDestroy, context);
  }

  static CUcontext current() {
    CUcontext found = nullptr;
    CU(cuCtxGetCurrent, &found);
    return found;
  }

  /// Keeps a stream busy for so long that work which did not wait for it would be over first.
  static void delay(CUstream stream) {
    CU(cuLaunchHostFunc, stream, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }, nullptr);
  }

  static void fill_late(CUstream stream, int* values, int value) {
    delay(stream);
    CU(cuMemsetD32Async, number_of(values), value, count, stream);
  }

  static std::vector<int> read(CUstream stream, const int* values) {
    std::vector<int> seen(count);
    CU(cuMemcpyDtoHAsync, seen.data(), number_of(values), bytes, stream);
    CU(cuStreamSynchronize, stream);
    return seen;
  }

  CUcontext context = nullptr;
  CUstream stream = nullptr;
  int* theirs = nullptr;
};

}  // namespace treadle::test
