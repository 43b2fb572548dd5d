// Memory for the small objects that every call makes. A thread reuses the blocks that it has released, so a call like
// an earlier one allocates nothing.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace upsweep::detail {

void* pool_allocate(std::size_t bytes);
/// Any thread may release a block.
void pool_release(void* block, std::size_t bytes) noexcept;

/// `new` takes the classes that derive from this one from the pool.
struct Pooled {
  static void* operator new(std::size_t bytes) { return pool_allocate(bytes); }
  static void operator delete(void* block, std::size_t bytes) { pool_release(block, bytes); }
  static void* operator new(std::size_t bytes, std::align_val_t alignment) { return ::operator new(bytes, alignment); }
  static void operator delete(void* block, std::align_val_t alignment) { ::operator delete(block, alignment); }
};

template <class T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <class Other>
  PoolAllocator(const PoolAllocator<Other>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): containers allocate pointers too.
  T* allocate(std::size_t count) { return static_cast<T*>(pool_allocate(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { pool_release(static_cast<void*>(block), count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)
  friend bool operator==(PoolAllocator, PoolAllocator) { return true; }
};

template <class T>
using PooledVector = std::vector<T, PoolAllocator<T>>;

}  // namespace upsweep::detail
