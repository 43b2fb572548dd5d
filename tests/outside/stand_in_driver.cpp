// A libcuda.so.1 with one GPU that runs nothing. It has only functions that driver 525 has, under their names there.
// STAND_IN_DRIVER is its version, such as 12020, and STAND_IN_SM the GPU's architecture, such as 90. With
// STAND_IN_LAUNCHES=1, it names the stream of each launch.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

int setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : 0;
}

template <class T>
int give(T* place, T value) {
  *place = value;
  return 0;
}

int copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuDriverGetVersion(int* version) { return give(version, setting("STAND_IN_DRIVER")); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGetName(char* name) { return copy(name, "Stand-in", sizeof "Stand-in"); }

/// The numbers are those of CUdevice_attribute.
int cuDeviceGetAttribute(int* value, int which) {
  switch (which) {
    case 1:
    case 39: return give(value, 1024);
    case 10: return give(value, 32);
    case 16: return give(value, 40);
    case 38: return give(value, 4 << 20);
    case 75: return give(value, setting("STAND_IN_SM") / 10);
    case 76: return give(value, setting("STAND_IN_SM") % 10);
    case 81:
    case 82:
    case 97: return give(value, 65536);
    default: return give(value, 0);
  }
}

int cuModuleLoadData(void** /*module*/, const char* code) {
  const char* target = std::string_view(code).starts_with("\177ELF") ? "machine code\n" : std::strstr(code, ".target");
  std::fprintf(stderr, "stand-in: loaded %.*s\n", static_cast<int>(std::strcspn(target, "\n")), target);
  return 0;
}

int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void* stream) {
  if (setting("STAND_IN_LAUNCHES") != 0) std::fprintf(stderr, "stand-in: launched on %p\n", stream);
  return 0;
}

int cuLaunchKernelEx() {
  if (setting("STAND_IN_LAUNCHES") != 0) std::fputs("stand-in: launched early\n", stderr);
  return 0;
}

int cuMemAlloc_v2(void** address, std::size_t bytes) { return give(address, std::calloc(bytes, 1)); }
int cuMemHostAlloc(void** address, std::size_t bytes) { return cuMemAlloc_v2(address, bytes); }
int cuMemHostGetDevicePointer_v2(void** mapped, void* address) { return give(mapped, address); }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }

#define SUCCEEDS(name) \
  int name() { return 0; }

// clang-format off
SUCCEEDS(cuCtxGetCurrent) SUCCEEDS(cuCtxPopCurrent_v2) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuDeviceTotalMem_v2) SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuGetErrorString) SUCCEEDS(cuGraphAddKernelNode_v2) SUCCEEDS(cuGraphCreate)
SUCCEEDS(cuGraphDestroy) SUCCEEDS(cuGraphExecDestroy) SUCCEEDS(cuGraphInstantiateWithFlags) SUCCEEDS(cuGraphLaunch)
SUCCEEDS(cuGraphRetainUserObject) SUCCEEDS(cuInit) SUCCEEDS(cuLaunchHostFunc)
SUCCEEDS(cuMemAllocFromPoolAsync) SUCCEEDS(cuMemFree_v2) SUCCEEDS(cuMemFreeAsync) SUCCEEDS(cuMemFreeHost)
SUCCEEDS(cuMemPoolCreate) SUCCEEDS(cuMemPoolSetAttribute) SUCCEEDS(cuMemsetD8Async) SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuModuleUnload) SUCCEEDS(cuPointerGetAttribute) SUCCEEDS(cuStreamCreate) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamGetCaptureInfo_v2) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuThreadExchangeStreamCaptureMode) SUCCEEDS(cuUserObjectCreate)

}
// clang-format on
// NOLINTEND(readability-identifier-naming)
