// Counting samples into bins. An output's length gives the number of bins.
#pragma once

#include "upsweep/array/call.hpp"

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

extern const OpSpec bincount_spec, histogram_spec;

struct Unweighted {};
struct IntegerBins {};

/// `by` is IntegerBins, a Range or an input of edges.
template <class In, class Weights, class By>
Call counting_call(const In& input, const Weights& weights, const By& by, const HistogramOptions& options) {
  Call call(std::is_same_v<By, IntegerBins> ? bincount_spec : histogram_spec, options);
  call.of(input);
  if constexpr (Input<Weights>) call.with(Role::weights, weights);
  if constexpr (Input<By>) call.with(Role::edges, by);
  if constexpr (std::is_same_v<By, Range>) call.keywords.range = by;
  return call;
}

template <class In, class Weights, class By, class Count>
void count(const In& input, const Weights& weights, const By& by, const Array<Count>& counts,
           const HistogramOptions& options) {
  counting_call(input, weights, by, options).into(node_of(counts)).run();
}

/// Allocates `bins` for each row, or as many as the edges make.
inline Call& into_new_bins(Call& call, const Fresh<std::int64_t>& counts, std::optional<std::size_t> bins) {
  call.keywords.bins = bins;
  call.keywords.accumulate = false;
  return call.into(counts.node);
}

template <class In, class By>
Array<std::int64_t> count_anew(const In& input, const By& by, std::optional<std::size_t> bins,
                               const HistogramOptions& options) {
  const Fresh<std::int64_t> counts;
  Call call = counting_call(input, Unweighted{}, by, options);
  into_new_bins(call, counts, bins).run();
  return counts.array();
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
  return detail::count_anew(samples, edges, {}, options);
}

}  // namespace upsweep
