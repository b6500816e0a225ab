// What the peers on CUDA share.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>

#include "peer.hpp"

namespace treadle::bench::cuda {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

using Stream = std::shared_ptr<CUstream_st>;
using Memory = std::shared_ptr<void>;

/// Makes the task's device current, and gives a stream on it.
inline Stream open(const Task& task) {
  check(cudaSetDevice(task.ordinal));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

/// `size` bytes of poison, or of `contents`.
inline Memory allocate(size_t size, const void* contents = nullptr) {
  void* address = nullptr;
  check(cudaMalloc(&address, size));
  Memory memory(address, cudaFree);
  check(contents ? cudaMemcpy(address, contents, size, cudaMemcpyHostToDevice) : cudaMemset(address, poison, size));
  check(cudaDeviceSynchronize());
  return memory;
}

inline void read(const Memory& memory, std::span<std::byte> destination) {
  check(cudaMemcpy(destination.data(), memory.get(), destination.size(), cudaMemcpyDeviceToHost));
}

/// A `Contender::output` for the first `size` bytes of `memory`.
inline auto reader(const Memory& memory, size_t size) {
  return [=] {
    Bytes bytes(size);
    read(memory, bytes);
    return bytes;
  };
}

/// A `Contender::prepare` that captures each `call(copy)` on `stream` into a graph, as Treadle does a recording.
inline auto as_graph(const Stream& stream, size_t copies, const std::function<void(size_t)>& call) {
  return [=](size_t calls) -> Batch {
    check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed));
    in_turn(copies, call)(calls)();
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(stream.get(), &captured));
    std::shared_ptr<CUgraph_st> graph(captured, cudaGraphDestroy);
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, captured, 0));
    return [stream, ready = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy)] {
      check(cudaGraphLaunch(ready.get(), stream.get()));
      check(cudaStreamSynchronize(stream.get()));
    };
  };
}

}  // namespace treadle::bench::cuda
