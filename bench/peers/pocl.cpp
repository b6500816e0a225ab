// The user kernels on PoCL, whose CPU device works in the host's memory itself.
#include "peers/opencl.hpp"

namespace treadle::bench {
namespace {

cl_device_id find_device() {
  for (const auto& [device, platform] : opencl::devices())
    if (platform == "Portable Computing Language") return device;
  throw std::runtime_error("PoCL is not among the OpenCL platforms");
}

}  // namespace

void bench_user(const UserTask& task, Contenders& contenders) {
  static const auto& session = *new opencl::Session(find_device());
  contenders.push_back(opencl::contender("PoCL", session, task, CL_MEM_USE_HOST_PTR));
}

}  // namespace treadle::bench
