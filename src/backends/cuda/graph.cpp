#include "backends/cuda/graph.hpp"

#include "backends/cuda/program.hpp"

namespace treadle::detail::cuda {

Graph::Graph(Script& script, std::span<const CUevent> timers, CUcontext context) {
  const Driver& cu = driver();
  CUgraph graph = nullptr;
  check(cu.cuGraphCreate(&graph, 0), "making a graph");
  own(cleanup_, context, cu.cuGraphDestroy, graph);

  for (const Command& command : script.commands) {
    CUgraphNode node = nullptr;
    auto add = [&](auto* function, auto... details) {
      check(function(&node, graph, nodes_.empty() ? nullptr : &nodes_.back(), nodes_.empty() ? 0 : 1, details...),
            "making a graph");
    };
    std::visit(Overloaded{[&](const Launch& launch) {
                            void* block = script.block(launch.block);
                            auto params = kernel_params(launch, &block);
                            add(cu.cuGraphAddKernelNode, &params);
                          },
                          [&](const Copy& copy) {
                            CUDA_MEMCPY3D params{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                                 .srcDevice = copy.source.address(),
                                                 .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                                 .dstDevice = copy.destination.address(),
                                                 .WidthInBytes = copy.source.bytes,
                                                 .Height = 1,
                                                 .Depth = 1};
                            add(cu.cuGraphAddMemcpyNode, &params, context);
                          },
                          [&](const Fill& fill) {
                            CUDA_MEMSET_NODE_PARAMS params{.dst = fill.destination.address(),
                                                           .value = fill.word,
                                                           .elementSize = sizeof fill.word,
                                                           .width = fill.destination.bytes / sizeof fill.word,
                                                           .height = 1};
                            add(cu.cuGraphAddMemsetNode, &params, context);
                          },
                          [&](Stamp stamp) { add(cu.cuGraphAddEventRecordNode, timers[stamp.index]); }},
               command.action);
    nodes_.push_back(node);
  }
  check(cu.cuGraphInstantiateWithFlags(&executable_, graph, 0), "making a graph");
  own(cleanup_, context, cu.cuGraphExecDestroy, executable_);
}

void Graph::update(Script& script, std::span<const uint32_t> changed) {
  for (uint32_t index : changed) {
    const auto& launch = std::get<Launch>(script.commands[index].action);
    void* block = script.block(launch.block);
    auto params = kernel_params(launch, &block);
    check(driver().cuGraphExecKernelNodeSetParams(executable_, nodes_[index], &params), "updating a graph");
  }
}

void Graph::launch(CUstream stream) { check(driver().cuGraphLaunch(executable_, stream), "launching a graph"); }

}  // namespace treadle::detail::cuda
