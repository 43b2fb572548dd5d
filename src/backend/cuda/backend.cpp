// One stream of an NVIDIA GPU, in the primary context, which the CUDA runtime and PyTorch use as well.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <thread>

#ifdef UPSWEEP_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include "backend/cuda/capture.hpp"
#include "backend/cuda/conveyor.hpp"
#include "backend/cuda/kernel.hpp"
#include "base/refuse.hpp"

namespace upsweep {
namespace {

class CudaBackend final : public CudaStream {
 public:
  CudaBackend(Gpu& gpu, CUstream stream, std::pmr::memory_resource* memory)
      : gpu_(gpu), stream_(stream), memory_(memory) {
    const ContextScope scope(gpu_.context());
    gpu_.bury();
    fault_ = gpu_.lend_fault_slot();
  }

  /// Work that is still queued may trap, so the slot goes back in the order of the stream.
  ~CudaBackend() override {
    quietly(gpu_.context(), [&] {
      using Slot = std::shared_ptr<FaultSlot>;
      if (captured()) return;
      Slot* slot = std::make_unique<Slot>(fault_).release();
      const auto give_back = [](void* used) { delete static_cast<Slot*>(used); };
      if (cuLaunchHostFunc(stream_, give_back, slot) != CUDA_SUCCESS) give_back(slot);
    });
  }

  CUstream stream() const override { return stream_; }
  CUdeviceptr fault_record() const override { return fault_->record; }

  Target target() const override { return gpu_.target(); }
  std::string description() const override { return gpu_.description(); }
  bool beats_cpu() const override { return true; }

  void* allocate(u64 bytes) override {
    const ContextScope scope(gpu_.context());
    if (memory_ != nullptr) return allocate_from_caller(bytes);
    const std::shared_ptr<Capture> capture = captured();
    return capture ? capture->allocate(bytes) : gpu_.allocate(bytes, stream_);
  }

  void release(void* address) noexcept override {
    quietly(gpu_.context(), [&] {
      if (memory_ != nullptr) return release_to_caller(address);
      const std::shared_ptr<Capture> capture = captured();
      capture ? capture->inherit(address) : gpu_.release(address, stream_);
    });
  }

  bool can_reach(const void* address) override {
    const ContextScope scope(gpu_.context());
    return gpu_.can_reach(address);
  }

  void upload(void* to, const void* from, u64 bytes) override {
    const ContextScope scope(gpu_.context());
    if (const std::shared_ptr<Capture> capture = captured()) return capture->upload(to, from, bytes);
    check(cuMemcpyHtoDAsync(device_address(to), from, bytes, stream_), "copying to the GPU");
    wait();  // The caller may free `from`.
  }

  void download(void* to, const void* from, u64 bytes) override {
    const ContextScope scope(gpu_.context());
    check(cuMemcpyDtoHAsync(to, device_address(from), bytes, stream_), "copying from the GPU");
    wait();
  }

  void zero(void* address, u64 bytes) override {
    const ContextScope scope(gpu_.context());
    check(cuMemsetD8Async(device_address(address), 0, bytes, stream_), "clearing memory");
  }

  std::shared_ptr<const CompiledKernel> compile(const ir::Kernel& kernel) override {
    const auto is_passed = [](const ir::BufferId& buffer) { return buffer->storage != ir::Storage::shared; };
    const std::size_t words = 2 * std::ranges::count_if(kernel.buffers, is_passed) + kernel.arguments.size();
    if (words > most_cuda_arguments) {
      refuse(fmt::format("a kernel needs {} words for its arrays and scalars, and CUDA passes {}", words,
                         most_cuda_arguments),
             "evaluate some of its views with copy(), or put the scalars in a table.");
    }
    const ContextScope scope(gpu_.context());
    return gpu_.compile(kernel);
  }

  void begin_program([[maybe_unused]] const std::string& name) override {
    // That handle means another stream in each thread, and two streams must not share scratch.
    if (stream_ == CU_STREAM_PER_THREAD && std::this_thread::get_id() != opener_) {
      refuse("a device on the per-thread default stream was used from another thread",
             "adopt that stream in each thread, or use a stream that you created.");
    }
    idle_ = false;
    has_launched = false;
#ifdef UPSWEEP_NVTX
    nvtxRangePushA(name.c_str());
#endif
  }

  void end_program() override {
#ifdef UPSWEEP_NVTX
    nvtxRangePop();
#endif
  }

  std::function<void()> bundle(std::span<BoundLaunch> launches) override {
    return graph_of(gpu_.context(), *this, launches);
  }

  Workspace* graph_workspace() override {
    const std::shared_ptr<Capture> capture = captured();
    return capture ? &capture->workspace : nullptr;
  }

  void wait() override {
    const ContextScope scope(gpu_.context());
    check(cuStreamSynchronize(stream_), "running a kernel");
    gpu_.bury();
  }

  std::optional<Fault> take_fault() override {
    // A forked child does not have the pinned page.
    if (is_forked_child() || std::atomic_ref(fault_->on_host->code).load(std::memory_order_acquire) == 0) return {};
    const ContextScope scope(gpu_.context());
    if (!idle_) wait();  // Or the rest of the work that trapped would report it again.
    const Fault fault = *fault_->on_host;
    gpu_.clear(*fault_);
    return fault;
  }

  std::unique_ptr<Backend> on_stream(void* stream, std::pmr::memory_resource* memory) override {
    return std::make_unique<CudaBackend>(gpu_, static_cast<CUstream>(stream), memory);
  }

  std::unique_ptr<Backend> on_thread_stream() override { return on_stream(CU_STREAM_PER_THREAD, nullptr); }

  void precede(void* stream) override {
    const ContextScope scope(gpu_.context());
    check(cuStreamWaitEvent(static_cast<CUstream>(stream), record_event(stream_).get(), 0), "ordering two streams");
  }

  bool wait_for_all() override {
    const ContextScope scope(gpu_.context());
    check(cuCtxSynchronize(), "running a kernel");
    gpu_.bury();
    return idle_ = true;
  }

  Mark mark() override {
    const ContextScope scope(gpu_.context());
    if (captured()) return Backend::mark();  // Nothing has started.
    return [context = gpu_.context(), event = record_event(stream_)](bool wait) {
      CUresult result = CUDA_SUCCESS;
      quietly(context, [&] { result = (wait ? cuEventSynchronize : cuEventQuery)(event.get()); });
      return result != CUDA_ERROR_NOT_READY;
    };
  }

  std::shared_ptr<Conveyor> conveyor(u64 bytes) override { return open_conveyor(gpu_.context(), stream_, bytes); }

 private:
  static constexpr std::size_t alignment = 256;

  /// Null unless the stream is being captured.
  std::shared_ptr<Capture> captured() {
    if (stream_ == nullptr) return nullptr;
    const std::scoped_lock lock(mutex_);
    return Capture::find(gpu_, stream_, fault_, capture_);
  }

  void* allocate_from_caller(u64 bytes) {
    const std::scoped_lock lock(mutex_);
    try {
      return sizes_.emplace(memory_->allocate(bytes, alignment), bytes).first->first;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  void release_to_caller(void* address) {
    const std::scoped_lock lock(mutex_);
    memory_->deallocate(address, sizes_.extract(address).mapped(), alignment);
  }

  Gpu& gpu_;
  CUstream stream_;
  std::pmr::memory_resource* memory_;
  std::thread::id opener_ = std::this_thread::get_id();
  std::shared_ptr<FaultSlot> fault_;
  std::atomic<bool> idle_ = false;  ///< Then the stream need not be asked, and may be gone.

  std::mutex mutex_;
  std::weak_ptr<Capture> capture_;
  std::map<void*, u64> sizes_;  ///< These are the bytes of each block that `memory_` has given.
};

}  // namespace
}  // namespace upsweep

upsweep::Backend* upsweep_open_backend(int ordinal) {
  return new upsweep::CudaBackend(upsweep::Gpu::open(ordinal), nullptr, nullptr);
}
