// Launches through the CUDA runtime.
#include "peers/cuda.hpp"

namespace treadle::bench {
namespace {

__global__ void add(const float* a, const float* b, float* out, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = a[i] + b[i];
}

}  // namespace

void bench_launch(const LaunchTask& task, Contenders& contenders) {
  cuda::Stream stream = cuda::open(task);
  size_t count = task.a.size(), size = count * sizeof(float);
  cuda::Memory a = cuda::allocate(size, task.a.data()), b = cuda::allocate(size, task.b.data());
  cuda::Memory out = cuda::allocate(size);
  auto wait = [stream] { cuda::check(cudaStreamSynchronize(stream.get())); };
  auto launch = [=, waits = task.kind == LaunchTask::Kind::wait](size_t) {
    auto floats = [](const cuda::Memory& memory) { return static_cast<float*>(memory.get()); };
    add<<<1, count, 0, stream.get()>>>(floats(a), floats(b), floats(out), count);
    if (waits) wait();
  };
  if (task.kind == LaunchTask::Kind::replay)
    contenders.push_back({"CUDA graph", cuda::as_graph(stream, 1, launch), cuda::reader(out, size)});
  else
    contenders.push_back({"CUDA runtime", in_turn(1, launch, wait), cuda::reader(out, size)});
}

}  // namespace treadle::bench
