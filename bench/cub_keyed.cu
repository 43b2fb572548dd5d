#include <cub/device/device_reduce.cuh>
#include <cuda/std/functional>

#include "cub_support.cuh"

namespace bench {

template <CubFrom from>
Work Cub<from>::sum_by_key(const u32* keys, const u32* values, int size, u32* run_keys, u32* sums,
                           std::int64_t* count) {
  // CUB has its tuned policy for this spelling of addition.
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceReduce::ReduceByKey(s, n, keys, run_keys, values, sums, count, cuda::std::plus<>(), size);
  });
}

template struct Cub<CubFrom::UPSWEEP_CUB_FROM>;

}  // namespace bench
