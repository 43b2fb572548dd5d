// Finds out what a call would run, without the device or the data.
#pragma once

#include "dynamic/request.hpp"
#include "upsweep/ir/program.hpp"

namespace upsweep::catalog {

struct RecordedLaunch {
  ir::Kernel kernel;
  u32 groups;
  std::vector<u64> lengths;  ///< Of each of the kernel's buffers.
};

/// Gives `call` a device with the facts of `target`, whose arrays take no memory and whose kernels never run. It
/// refuses to allocate more than `memory_bytes` in all.
std::vector<RecordedLaunch> record(const Target& target, const std::function<void(const Device&)>& call,
                                   u64 memory_bytes = ~u64{0});

}  // namespace upsweep::catalog
