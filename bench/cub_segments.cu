#include <cub/device/device_segmented_reduce.cuh>

#include "cub_support.cuh"

namespace bench {
namespace {

template <class T>
Work sum_segments(const T* in, const int* offsets, int segments, T* out) {
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceSegmentedReduce::Sum(s, n, in, out, segments, offsets, offsets + 1);
  });
}

}  // namespace

template <CubFrom from>
Work Cub<from>::reduce_segments(const u32* in, const int* offsets, int segments, u32* out) {
  return sum_segments(in, offsets, segments, out);
}

template <CubFrom from>
Work Cub<from>::reduce_segments(const float* in, const int* offsets, int segments, float* out) {
  return sum_segments(in, offsets, segments, out);
}

template struct Cub<CubFrom::UPSWEEP_CUB_FROM>;

}  // namespace bench
