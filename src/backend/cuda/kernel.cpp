#include "backend/cuda/kernel.hpp"

namespace upsweep {

void** CudaKernel::pointers_to(std::span<u64> arguments) const {
  pointers_.assign(1, &fault_);
  for (u64& argument : arguments) pointers_.push_back(&argument);
  return pointers_.data();
}

void CudaKernel::launch(u32 groups, std::span<u64> arguments) const {
  const ContextScope scope(context_);
  check(cuLaunchKernel(function_->handle, groups, 1, 1, function_->group_size, 1, 1, function_->shared_bytes, stream_,
                       pointers_to(arguments), nullptr),
        "launching a kernel");
}

CUgraphNode CudaKernel::add_to(CUgraph graph, CUgraphNode before, u32 groups, std::span<u64> arguments) const {
  const CUDA_KERNEL_NODE_PARAMS parameters{
      function_->handle, groups, 1, 1, function_->group_size, 1, 1, function_->shared_bytes, pointers_to(arguments)};
  CUgraphNode node = nullptr;
  check(
      cuGraphAddKernelNode(&node, graph, before != nullptr ? &before : nullptr, before != nullptr ? 1 : 0, &parameters),
      "building a graph");
  return node;
}

std::function<void()> graph_of(CUcontext context, CUstream stream, std::span<BoundLaunch> launches) {
  const ContextScope scope(context);
  CUgraph graph = nullptr;
  check(cuGraphCreate(&graph, 0), "building a graph");
  const std::shared_ptr<CUgraph_st> owner(graph, cuGraphDestroy);
  CUgraphNode last = nullptr;
  for (BoundLaunch& launch : launches)
    last = static_cast<const CudaKernel&>(*launch.kernel).add_to(graph, last, launch.groups, launch.arguments);

  CUgraphExec made = nullptr;
  check(cuGraphInstantiateWithFlags(&made, graph, 0), "building a graph");
  const std::shared_ptr<CUgraphExec_st> executable(
      made, [context](CUgraphExec used) { quietly(context, [&] { cuGraphExecDestroy(used); }); });
  return [=] {
    const ContextScope launching(context);
    check(cuGraphLaunch(executable.get(), stream), "launching a graph");
  };
}

}  // namespace upsweep
