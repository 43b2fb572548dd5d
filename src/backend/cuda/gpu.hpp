// What all the streams of one GPU share. It lasts as long as the process.
#pragma once

#include <mutex>
#include <vector>

#include "backend/cuda/driver.hpp"
#include "backend/cuda/nvrtc.hpp"
#include "runtime/kernel_cache.hpp"

namespace upsweep {

/// Where the kernels of one stream leave a trap.
struct FaultSlot {
  Fault* on_host;
  CUdeviceptr record;
};

/// But for open(), a call needs the context to be current.
class Gpu {
 public:
  /// Throws, saying why, if there is no such GPU.
  static Gpu& open(int ordinal);

  CUcontext context() const { return context_; }
  const Target& target() const { return target_; }
  const std::string& description() const { return description_; }
  /// Whether its kernels wait by themselves for the one before, so that they may start before that has ended.
  bool may_start_early() const { return may_start_early_; }

  std::shared_ptr<const CompiledKernel> compile(const ir::Kernel& kernel);

  /// In the order of `stream`. Null when memory is short.
  void* allocate(u64 bytes, CUstream stream);
  void release(void* address, CUstream stream) noexcept;
  bool can_reach(const void* address) const;

  /// Does what `start` puts on a stream now, whatever the application's streams are doing or capturing.
  void at_once(const std::function<void(CUstream)>& start);
  /// Memory that is ready now, for any stream.
  void* allocate_at_once(u64 bytes);
  /// Releases the memory in the end, when no work may be using it any more.
  std::shared_ptr<void> owner_of(void* address);

  /// Slots are reused, because freeing pinned memory waits for the whole GPU. A slot may go from any thread.
  std::shared_ptr<FaultSlot> lend_fault_slot();
  void clear(const FaultSlot& slot);

  /// The driver's callbacks may not call CUDA, so they leave here what they are done with, for bury() to destroy.
  void abandon(std::shared_ptr<void> object);
  void bury();

 private:
  explicit Gpu(CUdevice device);
  void create_pool();

  CUdevice device_;
  Nvrtc nvrtc_;
  bool may_start_early_;
  Target target_;
  std::string description_;
  KernelCache cache_;
  CUcontext context_ = nullptr;
  CUmemoryPool pool_ = nullptr;
  CUstream own_stream_ = nullptr;

  std::mutex mutex_;
  std::vector<FaultSlot*> free_slots_;
  std::vector<std::shared_ptr<void>> abandoned_;
};

}  // namespace upsweep
