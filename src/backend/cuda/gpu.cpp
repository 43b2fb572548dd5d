#include "backend/cuda/gpu.hpp"

#include <array>
#include <map>

#include "backend/cuda/kernel.hpp"

namespace upsweep {
namespace {

constexpr int oldest_architecture = 75;
constexpr int oldest_driver = 12000;
constexpr int first_to_capture_early_starts = 12030;

int driver_version() {
  int version = 0;
  check(cuDriverGetVersion(&version), "reading the driver's version");
  return version;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, device), "reading the GPU's limits");
  return value;
}

int architecture_of(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

CUdevice find_device(int ordinal) {
  // The driver's functions are bound on their first call, so an old one that lacks some gets this far.
  if (driver_version() < oldest_driver) {
    throw Error(ErrorKind::device,
                fmt::format("no cuda device: the driver is for CUDA {}, and Upsweep needs {} or newer",
                            cuda_version_name(driver_version()), cuda_version_name(oldest_driver)),
                "update the driver to 525 or newer, or use the cpu device.");
  }
  check(cuInit(0), "starting, so there is no cuda device");
  int count = 0;
  check(cuDeviceGetCount(&count), "counting GPUs");
  if (ordinal >= count) {
    throw Error(ErrorKind::device, fmt::format("no cuda:{} device: this machine shows {} GPU(s)", ordinal, count),
                "choose a lower number, or look at CUDA_VISIBLE_DEVICES.");
  }
  CUdevice device = 0;
  check(cuDeviceGet(&device, ordinal), "opening the GPU");
  if (architecture_of(device) < oldest_architecture) {
    throw Error(ErrorKind::device, fmt::format("no cuda device: the GPU is sm_{}", architecture_of(device)),
                "use a GPU of sm_75 (Turing) or newer, or the cpu device.");
  }
  return device;
}

Target target_of(CUdevice device) {
  const auto read = [&](CUdevice_attribute which) { return static_cast<u32>(attribute(device, which)); };
  return {.subgroup_size = read(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
          .max_group_size = read(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .processors = read(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .shared_bytes = read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .register_bytes = 4 * read(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
          .resident_lanes = read(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .processor_shared_bytes = read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          .l2_bytes = read(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .vector_atomics = read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9};
}

}  // namespace

Gpu& Gpu::open(int ordinal) {
  static auto& opened = *new std::map<int, Gpu*>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  Gpu*& gpu = opened[ordinal];
  if (gpu == nullptr) gpu = new Gpu(find_device(ordinal));
  return *gpu;
}

Gpu::Gpu(CUdevice device)
    : device_(device),
      nvrtc_(driver_version(), architecture_of(device)),
      may_start_early_(nvrtc_.compiled_for() >= 90 && driver_version() >= first_to_capture_early_starts),
      target_(target_of(device)),
      cache_(nvrtc_.identity()) {
  std::array<char, 256> name{};
  check(cuDeviceGetName(name.data(), name.size(), device_), "reading the GPU's name");
  description_ = fmt::format("{}, sm_{}, NVRTC {}{}", name.data(), architecture_of(device_),
                             cuda_version_name(nvrtc_.version()), nvrtc_.makes_machine_code() ? "" : " by way of PTX");
  check(cuDevicePrimaryCtxRetain(&context_, device_), "opening the GPU");
  const ContextScope scope(context_);
  check(cuStreamCreate(&own_stream_, CU_STREAM_NON_BLOCKING), "opening the GPU");
  create_pool();
}

/// A pool frees without waiting. It keeps up to a sixteenth of the memory for reuse, and returns the rest.
void Gpu::create_pool() {
  if (attribute(device_, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return;
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device_;
  check(cuMemPoolCreate(&pool_, &properties), "creating a memory pool");
  std::size_t total = 0;
  check(cuDeviceTotalMem(&total, device_), "creating a memory pool");
  cuuint64_t kept = total / 16;
  check(cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept), "creating a memory pool");
}

std::shared_ptr<const CompiledKernel> Gpu::compile(const ir::Kernel& kernel) {
  const CudaSource source = emit_cuda(kernel);
  const auto load = [&](const std::string& code, const Hash&) {
    return std::make_shared<CudaKernel>(*this, code, source, kernel.group_size);
  };
  return cache_.get(source.text, [&](const std::string& text, const Hash&) { return nvrtc_.compile(text); }, load);
}

void* Gpu::allocate(u64 bytes, CUstream stream) {
  bury();
  CUdeviceptr address = 0;
  const CUresult result =
      pool_ != nullptr ? cuMemAllocFromPoolAsync(&address, bytes, pool_, stream) : cuMemAlloc(&address, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  check(result, "allocating memory");
  return reinterpret_cast<void*>(address);
}

void Gpu::release(void* address, CUstream stream) noexcept {
  if (pool_ == nullptr) {
    cuMemFree(device_address(address));
  } else if (cuMemFreeAsync(device_address(address), stream) != CUDA_SUCCESS) {
    cuMemFreeAsync(device_address(address), own_stream_);  // A capture of the stream has failed.
  }
}

bool Gpu::can_reach(const void* address) const {
  CUdeviceptr mapped = 0;
  return cuPointerGetAttribute(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, device_address(address)) == CUDA_SUCCESS &&
         mapped == device_address(address);
}

void Gpu::at_once(const std::function<void(CUstream)>& start) {
  start(own_stream_);
  check(cuStreamSynchronize(own_stream_), "preparing memory");
}

void* Gpu::allocate_at_once(u64 bytes) {
  void* address = nullptr;
  at_once([&](CUstream stream) { address = allocate(bytes, stream); });
  return address;
}

std::shared_ptr<void> Gpu::owner_of(void* address) {
  if (address == nullptr) return nullptr;
  return {address, [this](void* used) { quietly(context_, [&] { release(used, own_stream_); }); }};
}

std::shared_ptr<FaultSlot> Gpu::lend_fault_slot() {
  FaultSlot* slot = nullptr;
  if (const std::scoped_lock lock(mutex_); !free_slots_.empty()) {
    slot = free_slots_.back();
    free_slots_.pop_back();
  }
  if (slot == nullptr) {
    void* host = nullptr;
    CUdeviceptr record = 0;
    check(cuMemHostAlloc(&host, sizeof(Fault), CU_MEMHOSTALLOC_DEVICEMAP), "allocating the fault record");
    check(cuMemAlloc(&record, sizeof(FaultRecord)), "allocating the fault record");
    slot = new FaultSlot{static_cast<Fault*>(host), record};
  }
  clear(*slot);
  return {slot, [this](FaultSlot* used) {
            const std::scoped_lock lock(mutex_);
            free_slots_.push_back(used);
          }};
}

void Gpu::clear(const FaultSlot& slot) {
  new (slot.on_host) Fault{};
  CUdeviceptr mapped = 0;
  check(cuMemHostGetDevicePointer(&mapped, slot.on_host, 0), "clearing the fault record");
  const FaultRecord record{.claimed = 0, .host_address = mapped};
  at_once([&](CUstream stream) {
    check(cuMemcpyHtoDAsync(slot.record, &record, sizeof record, stream), "clearing the fault record");
  });
}

void Gpu::abandon(std::shared_ptr<void> object) {
  const std::scoped_lock lock(mutex_);
  abandoned_.push_back(std::move(object));
}

void Gpu::bury() {
  std::vector<std::shared_ptr<void>> dead;
  const std::scoped_lock lock(mutex_);  // Released before they are destroyed.
  dead.swap(abandoned_);
}

}  // namespace upsweep
