#include "backends/cuda/graph.hpp"

#include "backends/cuda/program.hpp"

namespace treadle::detail::cuda {

Graph::Graph(Script& script, std::span<const CUevent> timers, CUcontext context) {
  const Driver& cu = driver();
  CUgraph graph = nullptr;
  check(cu.cuGraphCreate(&graph, 0), "making a graph");
  own(cleanup_, context, cu.cuGraphDestroy, graph);

  bool after_kernel = false;
  for (const Command& command : script.commands) {
    CUgraphNode node = nullptr;
    const auto* kernel = std::get_if<Launch>(&command.action);
    bool overlaps = kernel && after_kernel && static_cast<const CudaProgram*>(kernel->program)->overlaps;
    bool waits = !nodes_.empty() && !overlaps;
    auto add = [&](auto* function, auto... details) {
      check(function(&node, graph, waits ? &nodes_.back() : nullptr, waits ? 1 : 0, details...), "making a graph");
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
    constexpr CUgraphEdgeData early{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                    .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    if (overlaps) check(cu.add_edges(graph, &nodes_.back(), &node, &early, 1), "making a graph");
    after_kernel = kernel != nullptr;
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
