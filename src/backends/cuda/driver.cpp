#include "backends/cuda/driver.hpp"

#include <string>

#include <treadle/error.hpp>

#include "backends/cuda/stream.hpp"
#include "runtime/discovery.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace cuda {
namespace {

/// CUDA 12.0, which driver 525 brought: the first with tensor maps.
constexpr int api_version = 12000;

/// CUDA 12.3: the first whose graphs let kernels overlap.
constexpr int edges_version = 12030;
/// CUDA 12.4: the first that reads the PTX of Hopper's own kernels.
constexpr int hopper_version = 12040;

std::string explain(const Driver& cu, CUresult result) {
  const char *name = nullptr, *text = nullptr;
  cu.cuGetErrorName(result, &name);
  cu.cuGetErrorString(result, &text);
  return name && text ? std::string(text) + " (" + name + ")" : "error " + std::to_string(result);
}

Driver start_driver() {
  auto* find =
      reinterpret_cast<decltype(&cuGetProcAddress)>(system::driver_symbol(system::Driver::cuda, "cuGetProcAddress_v2"));
  auto address_of = [&](const char* name) {
    void* address = nullptr;
    find(name, &address, api_version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
    if (!address) throw Error(std::string("the driver is too old: it lacks ") + name);
    return address;
  };
#define TREADLE_FIND(name) reinterpret_cast<decltype(&::name)>(address_of(#name)),
  Driver cu{TREADLE_CUDA_FUNCTIONS(TREADLE_FIND)};
#undef TREADLE_FIND
  cu.cuDriverGetVersion(&cu.version);
  if (cu.version >= edges_version)
    find("cuGraphAddDependencies", reinterpret_cast<void**>(&cu.add_edges), edges_version, CU_GET_PROC_ADDRESS_DEFAULT,
         nullptr);
  if (CUresult result = cu.cuInit(0)) throw Error("the driver did not start: " + explain(cu, result));
  return cu;
}

}  // namespace

DeviceInfo describe(CUdevice device) {
  const Driver& cu = driver();
  auto get = [&](CUdevice_attribute attribute) {
    int value = 0;
    check(cu.cuDeviceGetAttribute(&value, attribute, device), "querying a device");
    return static_cast<uint32_t>(value);
  };
  char name[256] = {};
  size_t memory = 0;
  check(cu.cuDeviceGetName(name, sizeof name - 1, device), "querying a device");
  check(cu.cuDeviceTotalMem(&memory, device), "querying a device");

  DeviceInfo info{.backend = "cuda",
                  .name = name,
                  .kind = get(CU_DEVICE_ATTRIBUTE_INTEGRATED) ? DeviceKind::integrated : DeviceKind::discrete,
                  .memory_bytes = memory,
                  .features = {Feature::cuda, Feature::f64, Feature::atomic64}};
  info.limits = {.compute_units = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                 .subgroup_width = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
                 .shared_bytes = std::max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
                                          get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
                 .group_threads = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                 .group_size = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
                 .group_count = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                                 get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
                 .buffer_bytes = memory};

  uint32_t major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  uint32_t minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (major >= 8) info.features.add(Feature::sm_80);
  if (major == 9 && minor == 0 && driver().version >= hopper_version) info.features.add(Feature::sm_90a);
  if (major < 5) info.skipped = "its compute capability is under 5.0";
  if (!get(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)) info.skipped = "it lacks unified addressing";
  if (get(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_PROHIBITED)
    info.skipped = "its compute mode is prohibited";
  info.usable = info.skipped.empty();
  return info;
}

CUevent make_event(Cleanup& cleanup, CUcontext context, unsigned flags) {
  const Current current(context);
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, flags), "making an event");
  own(cleanup, context, driver().cuEventDestroy, event);
  return event;
}

const Driver& driver() {
  static const Driver started = start_driver();
  return started;
}

void fail(CUresult result, const char* doing) {
  std::string message = std::string("CUDA failed ") + doing + ": " + explain(driver(), result);
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: throw OutOfMemory(std::string("CUDA, ") + doing + ",", 0);
    // After any of these the context is of no more use.
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_LAUNCH_FAILED: throw DeviceLost(message);
    default: throw Error(message);
  }
}

}  // namespace cuda

std::vector<Candidate> discover_cuda() {
  int count = 0;
  cuda::check(cuda::driver().cuDeviceGetCount(&count), "listing devices");
  std::vector<Candidate> found;
  for (int index = 0; index < count; ++index) {
    CUdevice device = 0;
    cuda::check(cuda::driver().cuDeviceGet(&device, index), "listing devices");
    DeviceInfo info = cuda::describe(device);
    found.push_back(
        {info, [device](DeviceInfo& chosen) { return cuda::open(std::make_unique<cuda::Stream>(device), chosen); }});
  }
  return found;
}

}  // namespace treadle::detail
