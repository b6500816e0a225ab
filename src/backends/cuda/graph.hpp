// A script as a CUDA graph, for replay.
#pragma once

#include <span>
#include <vector>

#include "backends/cuda/driver.hpp"

namespace treadle::detail::cuda {

/// A chain of one node for each command. The context is current in every call.
class Graph {
 public:
  /// `script` has no indirect launch. `timers` are its timestamps' events.
  Graph(Script& script, std::span<const CUevent> timers, CUcontext context);
  /// Gives later runs the present blocks of the launches in `changed`.
  void update(Script& script, std::span<const uint32_t> changed);
  void launch(CUstream stream);

 private:
  std::vector<CUgraphNode> nodes_;
  CUgraphExec executable_ = nullptr;
  Cleanup cleanup_;
};

}  // namespace treadle::detail::cuda
