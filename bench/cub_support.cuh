#pragma once

#include <memory>
#include <stdexcept>

#include "cub_peers.hpp"

namespace bench {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

struct IsOdd {
  __device__ bool operator()(u32 x) const { return (x & 1) != 0; }
};

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// `call(scratch, bytes)` is one of CUB's device-wide calls.
template <class Call>
Work with_scratch(Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return
      [call, bytes, scratch = std::shared_ptr<void>(memory, cudaFree)]() mutable { check(call(scratch.get(), bytes)); };
}

}  // namespace bench
