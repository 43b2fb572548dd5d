#include <cstring>

#include "cub_support.cuh"
#include "pinned_copy.hpp"

namespace bench::plain {

Work pinned_upload(const void* host, void* device, std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  std::memcpy(memory, host, bytes);
  return [=, pinned = std::shared_ptr<void>(memory, cudaFreeHost)] {
    check(cudaMemcpy(device, pinned.get(), bytes, cudaMemcpyHostToDevice));
  };
}

}  // namespace bench::plain
