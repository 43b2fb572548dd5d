#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>

#include "cub_support.cuh"

namespace bench {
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

}  // namespace

template <CubFrom from>
Work Cub<from>::sweep_scan(const SweepArrays& a) {
  return for_any_width(a, [=](void* s, std::size_t& n, auto in, auto out) {
    return cub::DeviceScan::InclusiveSum(s, n, in, out, a.size);
  });
}

template <CubFrom from>
Work Cub<from>::sweep_reduce(const SweepArrays& a) {
  return for_any_width(
      a, [=](void* s, std::size_t& n, auto in, auto out) { return cub::DeviceReduce::Sum(s, n, in, out, a.size); });
}

template <CubFrom from>
Work Cub<from>::sweep_select(const SweepArrays& a) {
  return for_any_width(a, [=](void* s, std::size_t& n, auto in, auto out) {
    return cub::DeviceSelect::If(s, n, in, out, a.count, a.size, StartsOdd{});
  });
}

template <CubFrom from>
Work Cub<from>::sweep_bincount(const SweepArrays& a) {
  return for_width<u8, u16, u32, u64>(a.width, a, [=](void* s, std::size_t& n, auto in, auto) {
    return cub::DeviceHistogram::HistogramEven(s, n, in, static_cast<u32*>(a.out), 257, 0, 256, a.size);
  });
}

template <CubFrom from>
Work Cub<from>::sweep_segments(const SweepArrays& a) {
  const auto* offsets = static_cast<const int*>(a.second_in);
  return for_any_width(a, [=](void* s, std::size_t& n, auto in, auto out) {
    return cub::DeviceSegmentedReduce::Sum(s, n, in, out, a.segments, offsets, offsets + 1);
  });
}

template <CubFrom from>
Work Cub<from>::sweep_sort(const SweepArrays& a) {
  return for_width<u8, u16, u32, u64>(a.width, a, [=](void* s, std::size_t& n, auto in, auto out) {
    return cub::DeviceRadixSort::SortKeys(s, n, in, out, a.size);
  });
}

template <CubFrom from>
Work Cub<from>::sweep_sort_pairs(const SweepArrays& a) {
  return for_width<u16, u32, u64>(a.width / 2, a, [=]<class T>(void* s, std::size_t& n, const T* in, T* out) {
    return cub::DeviceRadixSort::SortPairs(s, n, in, out, static_cast<const T*>(a.second_in),
                                           static_cast<T*>(a.second_out), a.size);
  });
}

template <CubFrom from>
Work Cub<from>::sweep_reduce_by_key(const SweepArrays& a) {
  return for_width<u16, u32, u64>(a.width / 2, a, [=]<class T>(void* s, std::size_t& n, const T* in, T* out) {
    return cub::DeviceReduce::ReduceByKey(s, n, in, out, static_cast<const T*>(a.second_in),
                                          static_cast<T*>(a.second_out), a.count, cuda::std::plus<>(), a.size);
  });
}

template struct Cub<CubFrom::UPSWEEP_CUB_FROM>;

}  // namespace bench
