#include "backend/cuda/kernel.hpp"

#include <array>
#include <utility>

namespace upsweep {
namespace {

/// The driver takes the address of each of a kernel's arguments.
class Pointers {
 public:
  Pointers(CUdeviceptr fault, std::span<u64> arguments) : fault_(fault) {
    addresses_[0] = &fault_;
    for (std::size_t i = 0; i < arguments.size(); ++i) addresses_.at(i + 1) = &arguments[i];
  }

  void** get() { return addresses_.data(); }

 private:
  CUdeviceptr fault_;
  std::array<void*, most_cuda_arguments + 1> addresses_;
};

}  // namespace

void CudaKernel::launch(const Backend& stream, u32 groups, std::span<u64> arguments) const {
  const auto& on = static_cast<const CudaStream&>(stream);
  const ContextScope scope(context_, false);
  CUfunction handle = function_->handle;
  const u32 lanes = function_->group_size, shared_bytes = function_->shared_bytes;
  Pointers pointers(on.fault_record(), arguments);
  // An early start saves the GPU a microsecond, but costs the host half of one, which would delay a first kernel.
  if (!std::exchange(on.has_launched, true) || !function_->may_start_early) {
    return check(cuLaunchKernel(handle, groups, 1, 1, lanes, 1, 1, shared_bytes, on.stream(), pointers.get(), nullptr),
                 "launching a kernel");
  }
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig launch{groups, 1, 1, lanes, 1, 1, shared_bytes, on.stream(), &early, 1};
  check(cuLaunchKernelEx(&launch, handle, pointers.get(), nullptr), "launching a kernel");
}

CUgraphNode CudaKernel::add_to(CUgraph graph, CUgraphNode before, CUdeviceptr fault, u32 groups,
                               std::span<u64> arguments) const {
  Pointers pointers(fault, arguments);
  const CUDA_KERNEL_NODE_PARAMS parameters{function_->handle,       groups,        1, 1, function_->group_size, 1, 1,
                                           function_->shared_bytes, pointers.get()};
  CUgraphNode node = nullptr;
  check(
      cuGraphAddKernelNode(&node, graph, before != nullptr ? &before : nullptr, before != nullptr ? 1 : 0, &parameters),
      "building a graph");
  return node;
}

std::function<void()> graph_of(CUcontext context, const CudaStream& on, std::span<BoundLaunch> launches) {
  const ContextScope scope(context);
  CUgraph graph = nullptr;
  check(cuGraphCreate(&graph, 0), "building a graph");
  const std::shared_ptr<CUgraph_st> owner(graph, cuGraphDestroy);
  CUgraphNode last = nullptr;
  for (BoundLaunch& launch : launches)
    last = static_cast<const CudaKernel&>(*launch.kernel)
               .add_to(graph, last, on.fault_record(), launch.groups, launch.arguments);

  CUgraphExec made = nullptr;
  check(cuGraphInstantiateWithFlags(&made, graph, 0), "building a graph");
  const std::shared_ptr<CUgraphExec_st> executable(
      made, [context](CUgraphExec used) { quietly(context, [&] { cuGraphExecDestroy(used); }); });
  return [context, executable, stream = on.stream()] {
    const ContextScope launching(context);
    check(cuGraphLaunch(executable.get(), stream), "launching a graph");
  };
}

}  // namespace upsweep
