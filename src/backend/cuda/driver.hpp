// The CUDA driver API's errors and contexts.
#pragma once

#include <cuda.h>
#include <fmt/format.h>

#include "runtime/backend.hpp"

namespace upsweep {

inline CUdeviceptr device_address(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

inline void check(CUresult result, std::string_view doing) {
  if (result == CUDA_SUCCESS) return;
  const char* text = "unknown error";
  cuGetErrorString(result, &text);
  const bool in_kernel = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_MISALIGNED_ADDRESS;
  const bool was_voided = result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  throw Error(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::memory : ErrorKind::device,
              fmt::format("CUDA failed while {}: {}", doing, text != nullptr ? text : "unknown error"),
              in_kernel    ? "run your kernels on the check device, which names the line; CUDA needs a new process now."
              : was_voided ? "capture again, and meanwhile let nothing wait, free memory or unload a kernel."
                           : "see that nvidia-smi lists the GPU, with free memory.");
}

/// Gives an event that follows the work on `stream` so far.
inline std::shared_ptr<CUevent_st> record_event(CUstream stream) {
  CUevent event = nullptr;
  check(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "marking a stream");
  std::shared_ptr<CUevent_st> owner(event, cuEventDestroy);
  check(cuEventRecord(event, stream), "marking a stream");
  return owner;
}

/// Makes a context current for one call, and leaves the thread's own as it was. Meanwhile the thread may allocate and
/// wait on other streams than one that is being captured, which CUDA forbids by default.
class ContextScope {
 public:
  /// A launch is allowed during any capture, and so saves two calls by leaving the thread's mode as it is.
  explicit ContextScope(CUcontext context, bool relaxes_capture = true) : relaxes_(relaxes_capture) {
    refuse_if_forked("CUDA");
    CUcontext current = nullptr;
    cuCtxGetCurrent(&current);
    pushed_ = current != context;
    if (pushed_) check(cuCtxPushCurrent(context), "entering its context");
    if (relaxes_) cuThreadExchangeStreamCaptureMode(&mode_);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (relaxes_) cuThreadExchangeStreamCaptureMode(&mode_);
    if (pushed_) cuCtxPopCurrent(nullptr);
  }

 private:
  bool relaxes_;
  bool pushed_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// For cleaning up. Nothing can be done about a failure there, and at exit the driver may have gone already.
void quietly(CUcontext context, const auto& action) noexcept {
  try {
    const ContextScope scope(context);
    action();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace upsweep
