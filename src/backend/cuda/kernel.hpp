// Starting kernels, one at a time or as a graph.
#pragma once

#include "backend/cuda/gpu.hpp"

namespace upsweep {

class CudaKernel final : public CompiledKernel {
 public:
  CudaKernel(CUcontext context, CUstream stream, std::shared_ptr<const CudaFunction> function, CUdeviceptr fault)
      : context_(context), stream_(stream), function_(std::move(function)), fault_(fault) {}

  void launch(u32 groups, std::span<u64> arguments) const override;
  /// Adds the launch to `graph`, after the node `before` unless that is null.
  CUgraphNode add_to(CUgraph graph, CUgraphNode before, u32 groups, std::span<u64> arguments) const;

 private:
  void** pointers_to(std::span<u64> arguments) const;

  CUcontext context_;
  CUstream stream_;
  std::shared_ptr<const CudaFunction> function_;
  mutable CUdeviceptr fault_;
  mutable std::vector<void*> pointers_;
};

/// A function that puts all of `launches`, whose kernels are CudaKernels, on `stream` in one call.
std::function<void()> graph_of(CUcontext context, CUstream stream, std::span<BoundLaunch> launches);

}  // namespace upsweep
