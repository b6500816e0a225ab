// The user kernels, compiled by nvcc.
#include <map>

#include "peers/cuda.hpp"
#include "user/common.hpp"

namespace by_nvcc {

#define TREADLE_KERNEL __global__
#define TREADLE_GROUP(...)
#define TREADLE_SHARED __shared__

__device__ uint3 local_id() { return threadIdx; }
__device__ uint3 group_id() { return blockIdx; }
__device__ uint3 thread_id() { return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y}; }
__device__ uint3 thread_count() { return {gridDim.x * blockDim.x}; }
__device__ void barrier() { __syncthreads(); }

struct atomic_ref {
  __device__ explicit atomic_ref(uint32_t& word) : word(word) {}
  __device__ void fetch_add(uint32_t amount, std::memory_order) const { atomicAdd(&word, amount); }
  uint32_t& word;
};

#include "user/cooperative.hpp"
#include "user/further.hpp"
#include "user/independent.hpp"

}  // namespace by_nvcc

namespace treadle::bench {

void bench_user(const UserTask& task, Contenders& contenders) {
#define BENCH_ENTRY(name) {#name, reinterpret_cast<void*>(by_nvcc::name)},
  const void* kernel = std::map<std::string, void*>{BENCH_KERNELS(BENCH_ENTRY)}.at(task.kernel);
  cuda::Stream stream = cuda::open(task);
  std::vector<std::vector<cuda::Memory>> copies(task.copies);
  for (auto& copy : copies)
    for (const Argument& argument : task.arguments)
      copy.push_back(cuda::allocate(argument.bytes.size(), argument.bytes.data()));

  auto launch = [&task, kernel, stream, copies](size_t copy) {
    std::vector<std::span<std::byte>> spans(task.arguments.size());  // laid out as a span of any element is
    std::vector<void*> values;
    for (size_t i = 0; i < spans.size(); ++i) {
      const Argument& argument = task.arguments[i];
      spans[i] = {static_cast<std::byte*>(copies[copy][i].get()), argument.count()};
      bool scalar = argument.kind == Argument::Kind::scalar;
      values.push_back(scalar ? const_cast<std::byte*>(argument.bytes.data()) : static_cast<void*>(&spans[i]));
    }
    auto groups = [&](size_t axis) { return (task.threads[axis] + task.group[axis] - 1) / task.group[axis]; };
    cuda::check(cudaLaunchKernel(kernel, {groups(0), groups(1)}, {task.group[0], task.group[1]}, values.data(), 0,
                                 stream.get()));
  };
  auto output = [&task, first = copies[0]] {
    return gather_outputs(task, [&](size_t i, std::span<std::byte> bytes) { cuda::read(first[i], bytes); });
  };
  contenders.push_back({"nvcc", cuda::as_graph(stream, task.copies, launch), output});
}

}  // namespace treadle::bench
