#include "backend/cuda/capture.hpp"

#include <algorithm>

#include "base/refuse.hpp"

// The cuda.h of CUDA 13 declares only a later form of this, which drivers before 545 lack.
#if CUDA_VERSION >= 13000
extern "C" CUresult cuStreamGetCaptureInfo_v2(  // NOLINT(readability-identifier-naming)
    CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph, const CUgraphNode** dependencies,
    std::size_t* dependency_count);
#endif

namespace upsweep {

std::shared_ptr<Capture> Capture::find(Gpu& gpu, CUstream stream, const std::shared_ptr<FaultSlot>& fault,
                                       std::weak_ptr<Capture>& latest) {
  const ContextScope scope(gpu.context());
  CUstreamCaptureStatus status{};
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  check(cuStreamGetCaptureInfo_v2(stream, &status, &id, &graph, nullptr, nullptr), "looking at its stream");
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return nullptr;
  if (std::shared_ptr<Capture> known = latest.lock(); known && known->id_ == id) return known;

  using Owner = std::shared_ptr<Capture>;
  const auto abandon = [](void* pointer) {
    const std::unique_ptr<Owner> owner(static_cast<Owner*>(pointer));
    Gpu& home = (*owner)->gpu_;
    home.abandon(std::move(*owner));
  };
  Owner capture = std::make_shared<Capture>(gpu, id, fault);
  CUuserObject object = nullptr;
  check(cuUserObjectCreate(&object, new Owner(capture), abandon, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "joining a graph");
  check(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE), "joining a graph");
  latest = capture;
  return capture;
}

Capture::Capture(Gpu& gpu, cuuint64_t id, const std::shared_ptr<FaultSlot>& fault)
    : workspace(
          [&gpu](u64 bytes, bool zeroed) {
            const ContextScope scope(gpu.context());
            std::shared_ptr<void> memory = gpu.owner_of(gpu.allocate_at_once(bytes));
            if (!memory) check(CUDA_ERROR_OUT_OF_MEMORY, "allocating the scratch of a graph");
            gpu.at_once([&](CUstream own) {
              if (zeroed) check(cuMemsetD8Async(device_address(memory.get()), 0, bytes, own), "clearing memory");
            });
            return memory;
          },
          true),
      gpu_(gpu),
      id_(id),
      kept_{fault} {}

void* Capture::allocate(u64 bytes) {
  auto* address = static_cast<std::byte*>(gpu_.allocate_at_once(bytes));
  const std::scoped_lock lock(mutex_);
  if (address != nullptr) allocated_.emplace_back(address, bytes);
  return address;
}

void Capture::inherit(void* address) {
  const std::scoped_lock lock(mutex_);
  kept_.push_back(gpu_.owner_of(address));
}

void Capture::upload(void* to, const void* from, u64 bytes) {
  const std::scoped_lock lock(mutex_);
  const auto holds = [&](std::span<std::byte> array) { return to >= array.data() && to < array.data() + array.size(); };
  if (std::ranges::none_of(allocated_, holds)) {
    refuse("an array was written from the host while its stream was being captured",
           "write it before the capture, or between replays.");
  }
  gpu_.at_once(
      [&](CUstream own) { check(cuMemcpyHtoDAsync(device_address(to), from, bytes, own), "copying to the GPU"); });
}

}  // namespace upsweep
