#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>

#include "cub_support.cuh"
#include "cub_sweep.hpp"

namespace bench::cub_peer {
namespace {

using u8 = std::uint8_t;
using u16 = std::uint16_t;

/// Aligned, so that CUB moves it in one access.
struct alignas(16) Wide {
  __host__ __device__ Wide operator+(Wide other) const { return {low + other.low, high + other.high}; }

  u64 low;
  u64 high;
};

struct StartsOdd {
  __device__ bool operator()(u64 x) const { return (x & 1) != 0; }
  __device__ bool operator()(Wide x) const { return (x.low & 1) != 0; }
};

/// `call(scratch, bytes, in, out)`, on whichever of `Types` has the width.
template <class... Types, class Call>
Work for_width(int width, const SweepArrays& a, Call call) {
  Work work;
  const auto consider = [&]<class T>(T) {
    if (sizeof(T) != width) return;
    work = with_scratch(
        [=](void* s, std::size_t& n) { return call(s, n, static_cast<const T*>(a.in), static_cast<T*>(a.out)); });
  };
  (consider(Types{}), ...);
  return work;
}

template <class Call>
Work for_any_width(const SweepArrays& a, Call call) {
  return for_width<u8, u16, u32, u64, Wide>(a.width, a, call);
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

__global__ void add_to_digest(const u8* bytes, std::size_t count) {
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

Work sweep_scan(const SweepArrays& a) {
  return for_any_width(a, [=](void* s, std::size_t& n, auto in, auto out) {
    return cub::DeviceScan::InclusiveSum(s, n, in, out, a.size);
  });
}

Work sweep_reduce(const SweepArrays& a) {
  return for_any_width(
      a, [=](void* s, std::size_t& n, auto in, auto out) { return cub::DeviceReduce::Sum(s, n, in, out, a.size); });
}

Work sweep_select(const SweepArrays& a) {
  return for_any_width(a, [=](void* s, std::size_t& n, auto in, auto out) {
    return cub::DeviceSelect::If(s, n, in, out, a.count, a.size, StartsOdd{});
  });
}

Work sweep_bincount(const SweepArrays& a) {
  return for_width<u8, u16, u32, u64>(a.width, a, [=](void* s, std::size_t& n, auto in, auto) {
    return cub::DeviceHistogram::HistogramEven(s, n, in, static_cast<u32*>(a.out), 257, 0, 256, a.size);
  });
}

Work sweep_segments(const SweepArrays& a) {
  const auto* offsets = static_cast<const int*>(a.second_in);
  return for_any_width(a, [=](void* s, std::size_t& n, auto in, auto out) {
    return cub::DeviceSegmentedReduce::Sum(s, n, in, out, a.segments, offsets, offsets + 1);
  });
}

Work sweep_sort(const SweepArrays& a) {
  return for_width<u8, u16, u32, u64>(a.width, a, [=](void* s, std::size_t& n, auto in, auto out) {
    return cub::DeviceRadixSort::SortKeys(s, n, in, out, a.size);
  });
}

Work sweep_sort_pairs(const SweepArrays& a) {
  return for_width<u16, u32, u64>(a.width / 2, a, [=]<class T>(void* s, std::size_t& n, const T* in, T* out) {
    return cub::DeviceRadixSort::SortPairs(s, n, in, out, static_cast<const T*>(a.second_in),
                                           static_cast<T*>(a.second_out), a.size);
  });
}

Work sweep_reduce_by_key(const SweepArrays& a) {
  return for_width<u16, u32, u64>(a.width / 2, a, [=]<class T>(void* s, std::size_t& n, const T* in, T* out) {
    return cub::DeviceReduce::ReduceByKey(s, n, in, out, static_cast<const T*>(a.second_in),
                                          static_cast<T*>(a.second_out), a.count, cuda::std::plus<>(), a.size);
  });
}

void fill_randomly(void* memory, std::size_t bytes, u64 mask) {
  static u64 fills = 0;
  fill_words<<<blocks, threads>>>(static_cast<u64*>(memory), bytes / 8, ++fills << 40, mask);
  check(cudaGetLastError());
}

u64 digest(const void* memory, std::size_t bytes) {
  u64 sum = 0;
  check(cudaMemcpyToSymbol(digest_so_far, &sum, sizeof sum));
  add_to_digest<<<blocks, threads>>>(static_cast<const u8*>(memory), bytes);
  check(cudaMemcpyFromSymbol(&sum, digest_so_far, sizeof sum));
  return sum;
}

}  // namespace bench::cub_peer
