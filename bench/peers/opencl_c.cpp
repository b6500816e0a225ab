// The user kernels written in OpenCL C, on the device that the OpenCL back end uses.
#include "peers/opencl.hpp"

namespace treadle::bench {

void bench_user(const UserTask& task, Contenders& contenders) {
  static const auto& session = *new opencl::Session(opencl::devices().at(task.ordinal).first);
  contenders.push_back(opencl::contender("OpenCL C", session, task, CL_MEM_COPY_HOST_PTR));
}

}  // namespace treadle::bench
