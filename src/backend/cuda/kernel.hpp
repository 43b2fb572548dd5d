// Starting kernels, one at a time or as a graph.
#pragma once

#include "backend/cuda/gpu.hpp"
#include "emit/cuda.hpp"

namespace upsweep {

/// A kernel may have 4 KiB of arguments on every driver, and one word is for its faults.
constexpr std::size_t most_cuda_arguments = 511;

/// The part of a backend that says where its launches go.
class CudaStream : public Backend {
 public:
  virtual CUstream stream() const = 0;
  /// Gives the FaultRecord in which its kernels report a trap.
  virtual CUdeviceptr fault_record() const = 0;

  mutable bool has_launched = false;  ///< Whether a kernel of the present program is on the stream.
};

/// Any stream of its GPU may start it, from any thread.
class CudaKernel final : public CompiledKernel {
 public:
  /// Loads the `code` that NVRTC has made of `source`.
  CudaKernel(const Gpu& gpu, const std::string& code, const CudaSource& source, u32 group_size);

  void launch(const Backend& stream, u32 groups, std::span<u64> arguments) const override;
  /// Adds the launch to `graph`, after the node `before` unless that is null.
  CUgraphNode add_to(CUgraph graph, CUgraphNode before, CUdeviceptr fault, u32 groups, std::span<u64> arguments) const;

 private:
  const Gpu& gpu_;
  u32 group_size_;
  u32 shared_bytes_;
  std::shared_ptr<CUmod_st> module_;
  CUfunction function_ = nullptr;
};

/// A function that puts all of `launches`, whose kernels are CudaKernels, on the stream in one call.
std::function<void()> graph_of(CUcontext context, const CudaStream& on, std::span<BoundLaunch> launches);

}  // namespace upsweep
