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

CudaKernel::CudaKernel(const Gpu& gpu, const std::string& code, const CudaSource& source, u32 group_size)
    : gpu_(gpu), group_size_(group_size), shared_bytes_(source.dynamic_shared_bytes) {
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, code.data()), "loading a kernel");
  module_.reset(module, [&gpu](CUmodule used) { quietly(gpu.context(), [&] { cuModuleUnload(used); }); });
  check(cuModuleGetFunction(&function_, module, source.entry.c_str()), "loading a kernel");
  check(cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(shared_bytes_)),
        "giving a kernel its shared memory");
}

void CudaKernel::launch(const Backend& stream, u32 groups, std::span<u64> arguments) const {
  const auto& on = static_cast<const CudaStream&>(stream);
  const ContextScope scope(gpu_.context(), false);
  Pointers pointers(on.fault_record(), arguments);
  // An early start saves the GPU a microsecond, but costs the host half of one, which would delay a first kernel.
  if (!std::exchange(on.has_launched, true) || !gpu_.may_start_early()) {
    return check(
        cuLaunchKernel(function_, groups, 1, 1, group_size_, 1, 1, shared_bytes_, on.stream(), pointers.get(), nullptr),
        "launching a kernel");
  }
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig launch{groups, 1, 1, group_size_, 1, 1, shared_bytes_, on.stream(), &early, 1};
  check(cuLaunchKernelEx(&launch, function_, pointers.get(), nullptr), "launching a kernel");
}

CUgraphNode CudaKernel::add_to(CUgraph graph, CUgraphNode before, CUdeviceptr fault, u32 groups,
                               std::span<u64> arguments) const {
  Pointers pointers(fault, arguments);
  const CUDA_KERNEL_NODE_PARAMS parameters{function_, groups, 1, 1, group_size_, 1, 1, shared_bytes_, pointers.get()};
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
