// A kernel as CUDA C++ that includes no header, which is what keeps NVRTC fast.
#pragma once

#include <string>

#include "base/scalars.hpp"
#include "upsweep/ir/program.hpp"

namespace upsweep {

struct CudaSource {
  std::string text;
  std::string entry;
  u32 dynamic_shared_bytes;
};

/// The kernel's first parameter points to a CudaFaultRecord; the rest are those of CompiledKernel::launch.
CudaSource emit_cuda(const ir::Kernel& kernel);

/// Lives on the device. The first lane to claim it writes a Fault to host memory, where a call sees it without waiting.
struct CudaFaultRecord {
  u64 claimed;
  u64 host_address;
};

}  // namespace upsweep
