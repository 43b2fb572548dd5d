// Each direction has a stream of its own, tied to the stream of the work by events.
#include "backend/cuda/conveyor.hpp"

#include <mutex>
#include <utility>

#include "backend/cuda/driver.hpp"

namespace upsweep {
namespace {

struct Pinned {
  void* address = nullptr;
  u64 bytes = 0;
};

/// Pinning memory takes as long as sending it ten times, and unpinning it waits for the whole GPU. So the last block
/// is kept for the next conveyor.
Pinned exchange_spare(Pinned block) {
  static std::mutex mutex;
  static Pinned spare;
  const std::scoped_lock lock(mutex);
  return std::exchange(spare, block);
}

class CudaConveyor final : public Conveyor {
 public:
  CudaConveyor(CUcontext context, CUstream work) : context_(context), work_(work) {}
  CudaConveyor(const CudaConveyor&) = delete;
  CudaConveyor& operator=(const CudaConveyor&) = delete;

  ~CudaConveyor() override {
    if (is_forked_child() || cuCtxPushCurrent(context_) != CUDA_SUCCESS) return;
    for (CUstream stream : {inbound_, outbound_}) {
      if (stream == nullptr) continue;
      cuStreamSynchronize(stream);
      cuStreamDestroy(stream);
    }
    if (baton_ != nullptr) cuEventDestroy(baton_);
    if (const Pinned older = exchange_spare(staging_); older.address != nullptr) cuMemFreeHost(older.address);
    cuCtxPopCurrent(nullptr);
  }

  /// Apart from the constructor, so that the destructor clears up after a failure.
  void open(u64 bytes) {
    const ContextScope scope(context_);
    // A blocking stream would take turns with work on the default one.
    for (CUstream* stream : {&inbound_, &outbound_})
      check(cuStreamCreate(stream, CU_STREAM_NON_BLOCKING), "creating a stream for copies");
    check(cuEventCreate(&baton_, CU_EVENT_DISABLE_TIMING), "creating a stream for copies");
    staging_ = exchange_spare({});
    if (staging_.bytes >= bytes) return;
    if (staging_.address != nullptr) cuMemFreeHost(std::exchange(staging_, {}).address);
    void* address = nullptr;
    check(cuMemHostAlloc(&address, bytes, CU_MEMHOSTALLOC_PORTABLE), "pinning host memory");
    staging_ = {address, bytes};
  }

  std::byte* staging() override { return static_cast<std::byte*>(staging_.address); }

  void send(void* to, const std::byte* from, u64 bytes) override {
    const ContextScope scope(context_);
    check(cuMemcpyHtoDAsync(device_address(to), from, bytes, inbound_), "copying to the GPU");
    order(inbound_, work_);
  }

  void fetch(std::byte* to, const void* from, u64 bytes) override {
    const ContextScope scope(context_);
    order(work_, outbound_);
    check(cuMemcpyDtoHAsync(to, device_address(from), bytes, outbound_), "copying from the GPU");
  }

  Mark mark() override {
    const ContextScope scope(context_);
    order(work_, outbound_);
    return [event = record_event(outbound_), context = context_](bool wait) {
      const ContextScope inner(context);
      const CUresult result = (wait ? cuEventSynchronize : cuEventQuery)(event.get());
      if (result != CUDA_ERROR_NOT_READY) check(result, "running a kernel");
      return result == CUDA_SUCCESS;
    };
  }

 private:
  /// A wait is for what the event held when the wait was issued, so one event serves them all.
  void order(CUstream earlier, CUstream later) const {
    check(cuEventRecord(baton_, earlier), "ordering two streams");
    check(cuStreamWaitEvent(later, baton_, 0), "ordering two streams");
  }

  CUcontext context_;
  CUstream work_;
  CUstream inbound_ = nullptr;
  CUstream outbound_ = nullptr;
  CUevent baton_ = nullptr;
  Pinned staging_;
};

}  // namespace

std::shared_ptr<Conveyor> open_conveyor(CUcontext context, CUstream stream, u64 staging_bytes) {
  auto conveyor = std::make_shared<CudaConveyor>(context, stream);
  conveyor->open(staging_bytes);
  return conveyor;
}

}  // namespace upsweep
