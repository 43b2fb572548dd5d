#include <cub/device/device_histogram.cuh>

#include "cub_support.cuh"

namespace bench {
namespace {

template <class T>
Work count_evenly(const T* in, int size, u32* counts, int bins) {
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceHistogram::HistogramEven(s, n, in, counts, bins + 1, 0, bins, size);
  });
}

}  // namespace

template <CubFrom from>
Work Cub<from>::bincount(const std::uint8_t* in, int size, u32* counts, int bins) {
  return count_evenly(in, size, counts, bins);
}
template <CubFrom from>
Work Cub<from>::bincount(const u32* in, int size, u32* counts, int bins) {
  return count_evenly(in, size, counts, bins);
}

template <CubFrom from>
Work Cub<from>::histogram(const float* in, int size, const float* edges, u32* counts, int bins) {
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceHistogram::HistogramRange(s, n, in, counts, bins + 1, edges, size);
  });
}

template struct Cub<CubFrom::UPSWEEP_CUB_FROM>;

}  // namespace bench
