// The peers for work that CUB does not do: what one would write by hand, with a thread for each item.
#include "cub_support.cuh"

namespace bench::cub_peer {
namespace {

template <class Body>
__global__ void each(u32 size, Body body) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) body(i);
}

template <class Body>
Work launch(int size, Body body) {
  return [=] {
    each<<<(size + 255) / 256, 256>>>(size, body);
    check(cudaGetLastError());
  };
}

}  // namespace

Work add_atomically(const u32* in, const float* weights, int size, float* sums, int bins) {
  const Work add = launch(size, [=] __device__(u32 i) { atomicAdd(sums + in[i], weights[i]); });
  return [=] {
    check(cudaMemsetAsync(sums, 0, bins * sizeof(float)));
    add();
  };
}

Work scatter(const u32* values, const u32* indices, int size, u32* out) {
  return launch(size, [=] __device__(u32 i) { out[indices[i]] = values[i]; });
}

Work scatter_add_rows_of_16(const float* values, const u32* indices, int size, float* out) {
  return launch(size, [=] __device__(u32 i) { atomicAdd(out + indices[i / 16] * 16 + i % 16, values[i]); });
}

Work gather(const u32* values, const u32* indices, int size, u32* out) {
  return launch(size, [=] __device__(u32 i) { out[i] = values[indices[i]]; });
}

}  // namespace bench::cub_peer
