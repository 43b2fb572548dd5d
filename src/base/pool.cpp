#include "upsweep/base/pool.hpp"

#include <array>
#include <utility>

namespace upsweep::detail {
namespace {

constexpr std::size_t granule_bytes = 64;
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t size_classes = 0;  // A block that is used again would hide a use after its release.
#else
constexpr std::size_t size_classes = 32;
#endif
constexpr std::size_t most_spare_blocks = 256;

struct FreeList {
  void* first = nullptr;  ///< Each block starts with the address of the next.
  std::size_t length = 0;

  void* pop() {
    --length;
    return std::exchange(first, *static_cast<void**>(first));
  }
};

thread_local constinit std::array<FreeList, size_classes> free_lists{};

/// Other destructors may use the pool after this one has run, so it leaves the lists empty and taking no more.
thread_local struct Drain {
  ~Drain() {
    for (FreeList& list : free_lists) {
      while (list.first != nullptr) ::operator delete(list.pop());
      list.length = most_spare_blocks;
    }
  }
  bool is_due = false;
} drain;

}  // namespace

void* pool_allocate(std::size_t bytes) {
  const std::size_t size_class = bytes / granule_bytes;
  if (size_class >= size_classes) return ::operator new(bytes);
  FreeList& list = free_lists[size_class];
  return list.first != nullptr ? list.pop() : ::operator new((size_class + 1) * granule_bytes);
}

void pool_release(void* block, std::size_t bytes) noexcept {
  const std::size_t size_class = bytes / granule_bytes;
  FreeList* list = size_class < size_classes ? &free_lists[size_class] : nullptr;
  if (list == nullptr || list->length == most_spare_blocks) return ::operator delete(block);
  if (list->length == 0) drain.is_due = true;  // Its first use has it destroyed with the thread.
  *static_cast<void**>(block) = std::exchange(list->first, block);
  ++list->length;
}

}  // namespace upsweep::detail
