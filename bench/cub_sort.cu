#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "cub_support.cuh"

namespace bench {

template <CubFrom from>
Work Cub<from>::sort(const u32* keys, u32* sorted, int size) {
  return with_scratch(
      [=](void* s, std::size_t& n) { return cub::DeviceRadixSort::SortKeys(s, n, keys, sorted, size); });
}

template <CubFrom from>
Work Cub<from>::sort(const u32* keys, const u32* values, u32* sorted, u32* moved, int size) {
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceRadixSort::SortPairs(s, n, keys, sorted, values, moved, size);
  });
}

template <CubFrom from>
Work Cub<from>::sort_segments(const u32* keys, const int* offsets, int segments, u32* sorted, int size) {
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceSegmentedSort::SortKeys(s, n, keys, sorted, size, segments, offsets, offsets + 1);
  });
}

template struct Cub<CubFrom::UPSWEEP_CUB_FROM>;

}  // namespace bench
