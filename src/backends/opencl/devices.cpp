// The devices of every OpenCL platform.
#include <cstdlib>
#include <map>
#include <mutex>

#include <treadle/error.hpp>

#include "backends/opencl/driver.hpp"
#include "runtime/discovery.hpp"
#include "runtime/pool.hpp"

namespace treadle::detail {
namespace opencl {
namespace {

/// Every handle that `list` has. It fails when there are none.
template <class Handle>
std::vector<Handle> handles_from(auto list, auto... arguments) {
  cl_uint count = 0;
  if (list(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  check(list(arguments..., count, handles.data(), nullptr), "listing devices");
  return handles;
}

template <class Value>
Value value_of(cl_device_id device, cl_device_info name) {
  return value_from<Value>(driver().clGetDeviceInfo, device, name);
}

std::string text_of(cl_device_id device, cl_device_info name) {
  return text_from(driver().clGetDeviceInfo, device, name);
}

bool has_extension(cl_device_id device, const std::string& name) {
  return (" " + text_of(device, CL_DEVICE_EXTENSIONS) + " ").find(" " + name + " ") != std::string::npos;
}

// Its loops over work-items lose results in kernels where some threads return between barriers.
bool is_old_pocl(cl_device_id device) {
  return is_pocl(device) && std::strtol(text_of(device, CL_DRIVER_VERSION).c_str(), nullptr, 10) < 7;
}

// A version reads "OpenCL 3.0 ..." or "OpenCL C 1.2 ...", with one digit on each side of the point.
std::string obstacle(cl_device_id device) {
  // Version 1.0 does not know the next question, and 1.1 lacks functions that the loader would call all the same.
  if (text_of(device, CL_DEVICE_VERSION) < "OpenCL 1.2") return "its OpenCL is older than 1.2";
  if (text_of(device, CL_DEVICE_OPENCL_C_VERSION) < "OpenCL C 1.2") return "its OpenCL C is older than 1.2";
  if (!value_of<cl_bool>(device, CL_DEVICE_AVAILABLE)) return "it is not available";
  if (!value_of<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE)) return "it has no compiler";
  if (text_of(device, CL_DEVICE_PROFILE) != "FULL_PROFILE") return "it has only the embedded profile";
  if (!value_of<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE)) return "it is big-endian";
  if (is_old_pocl(device)) return "PoCL before version 7 gives wrong results in some kernels with barriers";
  return {};
}

// From OpenCL 3.0 on, the language's own version is only the newest that a device has in full.
const char* newest_language(cl_device_id device) {
  if (text_of(device, CL_DEVICE_VERSION) >= "OpenCL 3") return "-cl-std=CL3.0";
  return text_of(device, CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 2" ? "-cl-std=CL2.0" : "-cl-std=CL1.2";
}

Limits limits_of(cl_device_id device) {
  const auto sides = value_of<std::array<size_t, 8>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  const auto narrow = [](uint64_t count) { return static_cast<uint32_t>(std::min<uint64_t>(count, INT32_MAX)); };
  // NVIDIA's compiler keeps a word of workgroup memory for itself, and pads it to the alignment of what follows.
  const uint32_t reserved = is_nvidia(device) ? 16 : 0;
  const uint64_t largest = value_of<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  return {.compute_units = value_of<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
          .subgroup_width = 1,
          .shared_bytes = narrow(value_of<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE) - reserved),
          .group_threads = narrow(value_of<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
          .group_size = {narrow(sides[0]), narrow(sides[1]), narrow(sides[2])},
          // OpenCL states no limit. These are the least that GPUs have.
          .group_count = {INT32_MAX, UINT16_MAX, UINT16_MAX},
          .buffer_bytes = largest_class_within(std::min(largest, abi::offset_mask))};
}

/// A device that cannot answer is unusable, and does not hide those of other platforms.
DeviceInfo describe(cl_device_id device) try {
  const bool is_cpu = (value_of<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  const std::string skipped = obstacle(device);
  const bool shares_memory = skipped.empty() && value_of<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY);
  DeviceInfo info{.name = text_of(device, CL_DEVICE_NAME),
                  .kind = is_cpu          ? DeviceKind::software
                          : shares_memory ? DeviceKind::integrated
                                          : DeviceKind::discrete,
                  .memory_bytes = value_of<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
                  .features = {Feature::opencl},
                  .limits = limits_of(device),
                  .skipped = skipped};
  info.usable = info.skipped.empty();
  if (has_extension(device, "cl_khr_fp64")) info.features.add(Feature::f64);
  if (has_extension(device, "cl_khr_int64_base_atomics") && has_extension(device, "cl_khr_int64_extended_atomics"))
    info.features.add(Feature::atomic64);
  return info;
} catch (const Error& error) {
  return {.usable = false, .skipped = error.what()};
}

/// A device keeps its one context until the process ends: PoCL 7 aborts if it compiles after releasing its last.
Context context_of(cl_device_id device) {
  static std::mutex mutex;
  static auto* const contexts = new std::map<cl_device_id, cl_context>;
  std::lock_guard lock(mutex);
  cl_context& context = (*contexts)[device];
  cl_int status = CL_SUCCESS;
  // Without one, the choice of platform is the loader's.
  const cl_context_properties platform[] = {CL_CONTEXT_PLATFORM,
                                            value_of<cl_context_properties>(device, CL_DEVICE_PLATFORM), 0};
  if (!context) context = driver().clCreateContext(platform, 1, &device, nullptr, nullptr, &status);
  check(status, "opening the device");
  return {device, context, newest_language(device)};
}

}  // namespace
}  // namespace opencl

std::vector<Candidate> discover_opencl() {
  using namespace opencl;
  constexpr cl_device_type types = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR;
  std::vector<Candidate> found;
  for (cl_platform_id platform : handles_from<cl_platform_id>(driver().clGetPlatformIDs))
    for (cl_device_id device : handles_from<cl_device_id>(driver().clGetDeviceIDs, platform, types))
      found.push_back({describe(device), [device](DeviceInfo& info) { return open(context_of(device), info.limits); }});
  return found;
}

}  // namespace treadle::detail
