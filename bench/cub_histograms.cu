#include <cub/device/device_histogram.cuh>

#include "cub_support.cuh"

namespace bench::cub_peer {
namespace {

template <class T>
Work count_evenly(const T* in, int size, u32* counts, int bins) {
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceHistogram::HistogramEven(s, n, in, counts, bins + 1, 0, bins, size);
  });
}

__global__ void add_each(const u32* in, const float* weights, int size, float* sums) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) atomicAdd(sums + in[i], weights[i]);
}

}  // namespace

Work bincount(const std::uint8_t* in, int size, u32* counts, int bins) { return count_evenly(in, size, counts, bins); }
Work bincount(const u32* in, int size, u32* counts, int bins) { return count_evenly(in, size, counts, bins); }

Work histogram(const float* in, int size, const float* edges, u32* counts, int bins) {
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceHistogram::HistogramRange(s, n, in, counts, bins + 1, edges, size);
  });
}

Work add_atomically(const u32* in, const float* weights, int size, float* sums, int bins) {
  return [=] {
    check(cudaMemsetAsync(sums, 0, bins * sizeof(float)));
    add_each<<<(size + 255) / 256, 256>>>(in, weights, size, sums);
    check(cudaGetLastError());
  };
}

}  // namespace bench::cub_peer
