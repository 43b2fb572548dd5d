// Counting samples into bins. An output's length gives the number of bins.
#pragma once

#include "upsweep/array/operation.hpp"
#include "upsweep/base/axis.hpp"
#include "upsweep/base/options.hpp"

namespace upsweep {

struct HistogramOptions {
  std::optional<Axis> axis{};  ///< Counts each row apart. In the output, the bins take the place of that axis.
  bool accumulate = false;     ///< Adds to what the output holds.
  /// Gives float sums the same bits on every run. It refuses the two strategies that add them with atomics.
  bool deterministic = false;
  HistogramStrategy strategy = HistogramStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

namespace detail {

struct Unweighted {};
struct IntegerBins {};

/// What bins are found by: their own value, a Range, or a list of edges.
struct Bins {
  std::optional<Range> range;
  std::optional<std::size_t> edges;  ///< How many.
};

/// The walk pushes the samples, the weights if `weighted`, and the edges if there are any.
void run_histogram(const Device& device, std::size_t size, bool weighted, const Bins& bins, const Memory& counts,
                   const HistogramOptions& options, Walk walk);

/// The length of an output with `bins` bins for each row.
std::size_t histogram_size(std::size_t bins, const HistogramOptions& options);

template <class In, class Weights, class By, class Count>
void count(const In& input, const Weights& weights, const By& by, const Array<Count>& counts,
           const HistogramOptions& options) {
  Bins bins;
  if constexpr (std::is_same_v<By, Range>) bins.range = by;
  if constexpr (Input<By>) bins.edges = extent_of(by).size;
  const Extent extent = common_extent({extent_of(input), [&]() -> std::optional<Extent> {
                                         if constexpr (Input<Weights>) return extent_of(weights);
                                         return {};
                                       }()});
  run_histogram(choose_device(options.device, extent.device, counts.device()), extent.size, Input<Weights>, bins,
                memory_of(counts), options, [&](Call& call) {
                  describe_input(call, input);
                  if constexpr (Input<Weights>) describe_input(call, weights);
                  if constexpr (Input<By>) describe_input(call, by);
                });
}

template <class In, class By>
Array<std::int64_t> count_anew(const In& input, const By& by, std::size_t bins, HistogramOptions options) {
  std::optional<Device> of_edges;
  if constexpr (Input<By>) of_edges = extent_of(by).device;
  Array<std::int64_t> counts(choose_device(options.device, extent_of(input).device, of_edges),
                             histogram_size(bins, options));
  options.accumulate = false;
  detail::count(input, Unweighted{}, by, counts, options);
  return counts;
}

}  // namespace detail

/// A Range, or an input of rising edges, one more than there are bins.
template <class T>
concept BinEdges = std::is_same_v<T, Range> || Input<T>;

/// counts[b] is how many elements equal b. Elements that are negative, or past the last bin, are dropped.
template <Input In, class Count>
void bincount(const In& input, const Array<Count>& counts, const HistogramOptions& options = {}) {
  detail::count(input, detail::Unweighted{}, detail::IntegerBins{}, counts, options);
}

/// sums[b] is the sum of the weights of the elements that equal b.
template <Input In, Input Weights, class Sum>
void bincount(const In& input, const Weights& weights, const Array<Sum>& sums, const HistogramOptions& options = {}) {
  detail::count(input, weights, detail::IntegerBins{}, sums, options);
}

template <Input In>
[[nodiscard]] Array<std::int64_t> bincount(const In& input, std::size_t bins, const HistogramOptions& options = {}) {
  return detail::count_anew(input, detail::IntegerBins{}, bins, options);
}

/// Bins samples as numpy.histogram does when they are widened to double. NaN and samples outside the edges are dropped.
template <Input In, BinEdges Edges, class Count>
void histogram(const In& samples, const Edges& edges, const Array<Count>& counts,
               const HistogramOptions& options = {}) {
  detail::count(samples, detail::Unweighted{}, edges, counts, options);
}

template <Input In, BinEdges Edges, Input Weights, class Sum>
void histogram(const In& samples, const Edges& edges, const Weights& weights, const Array<Sum>& sums,
               const HistogramOptions& options = {}) {
  detail::count(samples, weights, edges, sums, options);
}

template <Input In>
[[nodiscard]] Array<std::int64_t> histogram(const In& samples, std::size_t bins, Range range,
                                            const HistogramOptions& options = {}) {
  return detail::count_anew(samples, range, bins, options);
}

template <Input In, Input Edges>
[[nodiscard]] Array<std::int64_t> histogram(const In& samples, const Edges& edges,
                                            const HistogramOptions& options = {}) {
  return detail::count_anew(samples, edges, maximum(detail::extent_of(edges).size, std::size_t{1}) - 1, options);
}

}  // namespace upsweep
