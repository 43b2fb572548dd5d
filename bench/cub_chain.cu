#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <vector>

#include "cub_support.cuh"

namespace bench {

template <CubFrom from>
Work Cub<from>::chain(const ChainArrays& arrays, bool as_graph) {
  const auto stream = std::make_shared<cudaStream_t>();
  const ChainArrays a = arrays;
  const std::vector<Work> steps{
      with_scratch([=](void* s, std::size_t& n) {
        return cub::DeviceSelect::If(s, n, a.in, a.kept, a.count, a.size, IsOdd{}, *stream);
      }),
      with_scratch([=](void* s, std::size_t& n) {
        return cub::DeviceScan::InclusiveSum(s, n, a.kept, a.sums, a.size, *stream);
      }),
      with_scratch([=](void* s, std::size_t& n) {
        return cub::DeviceHistogram::HistogramEven(s, n, a.kept, a.bins, 257, 0U, 256U, a.size, *stream);
      }),
      with_scratch(
          [=](void* s, std::size_t& n) { return cub::DeviceReduce::Sum(s, n, a.kept, a.total, a.size, *stream); })};
  const Work one_by_one = [steps] {
    for (const Work& step : steps) step();
  };
  if (!as_graph) return one_by_one;

  one_by_one();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t made = nullptr;
  check(cudaStreamCreate(stream.get()));
  check(cudaStreamBeginCapture(*stream, cudaStreamCaptureModeGlobal));
  one_by_one();
  check(cudaStreamEndCapture(*stream, &graph));
  check(cudaGraphInstantiate(&made, graph));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(*stream));
  return [one_by_one, executable = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(executable.get(), nullptr));
  };
}

template struct Cub<CubFrom::UPSWEEP_CUB_FROM>;

}  // namespace bench
