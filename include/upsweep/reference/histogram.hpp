// The histograms as plain serial loops. An output's length gives the number of bins.
#pragma once

#include <algorithm>
#include <vector>

#include "upsweep/base/options.hpp"
#include "upsweep/reference/reference.hpp"

namespace upsweep::reference {

struct HistogramOptions {
  bool accumulate = false;  ///< Adds to what the output holds.
};

namespace detail {

/// Stands for a weight of 1 for each of `count` elements.
struct Ones {
  using value_type = int;
  std::size_t size() const { return count; }
  int operator[](std::size_t /*index*/) const { return 1; }

  std::size_t count;
};

/// `bin_of` gives a sample's bin, or any number past the last to drop it.
template <class In, class Weights, class Out, class BinOf>
void tally(const In& input, const Weights& weights, Out& counts, const HistogramOptions& options, const BinOf& bin_of) {
  require_length(weights.size(), input.size());
  if (counts.size() == 0) throw Error(ErrorKind::argument, "a histogram has 0 bins", "give it one or more.");
  using Sum = Widened<ElementOf<Out>>;
  std::vector<Sum> sums(counts.size());
  if (options.accumulate) reference::copy(counts, sums);
  for (std::size_t i = 0; i < input.size(); ++i) {
    const std::uint64_t bin = bin_of(ElementOf<In>(input[i]));
    if (bin < sums.size())
      sums[bin] = combine_numbers<Sum>(Op::add, sums[bin], cast<Sum>(ElementOf<Weights>(weights[i])));
  }
  reference::copy(sums, counts);
}

}  // namespace detail

/// The edges of `bins` even bins. A range of no width is widened by a half on each side.
inline std::vector<double> even_edges(std::size_t bins, Range range) {
  auto [low, high] = range;
  if (low == high) low -= 0.5, high += 0.5;
  std::vector<double> edges(bins + 1, high);
  for (std::size_t i = 0; i < bins; ++i) {
    const volatile double offset = static_cast<double>(i) * ((high - low) / static_cast<double>(bins));  // No fma.
    edges[i] = offset + low;
  }
  return edges;
}

template <class In, class Weights, detail::Elements Out>
void bincount(const In& input, const Weights& weights, Out&& sums, const HistogramOptions& options = {}) {
  detail::tally(input, weights, sums, options, [](auto sample) { return cast<std::uint64_t>(sample); });
}

template <class In, class Out>
void bincount(const In& input, Out&& counts, const HistogramOptions& options = {}) {
  reference::bincount(input, detail::Ones{input.size()}, counts, options);
}

/// `edges` is a Range, or one more than there are bins.
template <class In, class Edges, class Weights, detail::Elements Out>
void histogram(const In& samples, const Edges& edges, const Weights& weights, Out&& sums,
               const HistogramOptions& options = {}) {
  if constexpr (std::is_same_v<Edges, Range>) {
    reference::histogram(samples, even_edges(sums.size(), edges), weights, sums, options);
  } else {
    // Integers meet integers exactly, and anything else meets as doubles.
    constexpr bool exact = std::is_integral_v<detail::ElementOf<In>> && std::is_integral_v<detail::ElementOf<Edges>>;
    const auto widen = [](auto number) { return static_cast<std::conditional_t<exact, long double, double>>(+number); };
    detail::require_length(edges.size(), sums.size() + 1);
    std::vector<decltype(widen(0))> wide;
    for (std::size_t i = 0; i < edges.size(); ++i) wide.push_back(widen(detail::ElementOf<Edges>(edges[i])));
    detail::tally(samples, weights, sums, options, [&](auto sample) -> std::uint64_t {
      const auto x = widen(sample);
      if (!(x >= wide.front() && x <= wide.back())) return sums.size();
      return std::upper_bound(wide.begin(), wide.end() - 1, x) - wide.begin() - 1;
    });
  }
}

template <class In, class Edges, class Out>
void histogram(const In& samples, const Edges& edges, Out&& counts, const HistogramOptions& options = {}) {
  reference::histogram(samples, edges, detail::Ones{samples.size()}, counts, options);
}

}  // namespace upsweep::reference
