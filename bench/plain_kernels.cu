#include "cub_support.cuh"
#include "plain_kernels.hpp"

namespace bench::plain {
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

__device__ u64 mixed(u64 x) {
  for (int round = 0; round < 3; ++round) x = (x ^ x >> 31) * 0x9E3779B97F4A7C15 + 1;
  return x;
}

constexpr int blocks = 1024, threads = 256;

__global__ void fill_words(u64* words, std::size_t count, u64 salt, u64 mask) {
  for (std::size_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads)
    words[i] = mixed(i + salt) & mask;
}

__device__ unsigned long long digest_so_far;

__global__ void add_to_digest(const std::uint8_t* bytes, std::size_t count) {
  u64 own = 0;
  for (std::size_t i = 8 * (blockIdx.x * threads + threadIdx.x); i < count; i += 8 * blocks * threads) {
    u64 word = 0;
    if (i + 8 <= count) word = *reinterpret_cast<const u64*>(bytes + i);
    for (std::size_t k = i; i + 8 > count && k < count; ++k) word = word << 8 | bytes[k];
    own += mixed(word ^ mixed(i));
  }
  if (own != 0) atomicAdd(&digest_so_far, own);
}

}  // namespace

void fill_randomly(void* memory, std::size_t bytes, u64 mask) {
  static u64 fills = 0;
  fill_words<<<blocks, threads>>>(static_cast<u64*>(memory), bytes / 8, ++fills << 40, mask);
  check(cudaGetLastError());
}

u64 digest(const void* memory, std::size_t bytes) {
  u64 sum = 0;
  check(cudaMemcpyToSymbol(digest_so_far, &sum, sizeof sum));
  add_to_digest<<<blocks, threads>>>(static_cast<const std::uint8_t*>(memory), bytes);
  check(cudaMemcpyFromSymbol(&sum, digest_so_far, sizeof sum));
  return sum;
}

double device_ms(const Work& work) {
  cudaEvent_t start = nullptr, stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start));
  work();
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start, stop));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  return ms;
}

Work copy(const void* in, void* out, std::size_t bytes) {
  return [=] { check(cudaMemcpyAsync(out, in, bytes, cudaMemcpyDeviceToDevice)); };
}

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

}  // namespace bench::plain
