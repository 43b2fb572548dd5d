// The operations on keys as plain serial loops. Those with a `count` stop writing where an output ends, and count on.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "upsweep/base/options.hpp"
#include "upsweep/reference/sort.hpp"

namespace upsweep::reference {

template <class Keys, class Values, class KeysOut, class Out, Operator Combine = Op>
void reduce_by_key(const Keys& keys, const Values& values, KeysOut&& run_keys, Out&& results, std::int64_t& count,
                   const Combine& op = Op::add) {
  detail::require_length(values.size(), keys.size());
  const Segments runs = Segments::by_keys(keys);
  count = 0;
  if (keys.size() == 0) return;
  detail::for_each_column(values, runs, [&](const auto& run, std::size_t first, std::size_t slot) {
    detail::ElementOf<Out> result{};
    reference::reduce(run, result, op);
    detail::put(run_keys, slot, detail::ElementOf<Keys>(keys[first]));
    detail::put(results, slot, result);
    ++count;
  });
}

template <class In, class Values, class Counts>
void run_lengths(const In& input, Values&& values, Counts&& counts, std::int64_t& count) {
  reference::reduce_by_key(input, std::vector<std::uint8_t>(input.size(), 1), values, counts, count);
}

template <class In, class Out>
void unique(const In& input, Out&& output, std::int64_t& count) {
  std::vector<detail::ElementOf<In>> sorted(input.size());
  reference::sort_into(input, sorted);
  reference::run_lengths(sorted, output, std::vector<std::int64_t>(), count);
}

struct SearchOptions {
  Side side = Side::left;
};

template <class Haystack, class Queries, class Out>
void searchsorted(const Haystack& sorted, const Queries& queries, Out&& positions, const SearchOptions& options = {}) {
  detail::require_length(positions.size(), queries.size());
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const detail::ElementOf<Queries> query = queries[i];
    std::size_t low = 0, high = sorted.size();
    while (low < high) {
      const std::size_t middle = low + (high - low) / 2;
      const detail::ElementOf<Haystack> key = sorted[middle];
      if (options.side == Side::left ? detail::sorts_before(key, query) : !detail::sorts_before(query, key)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    detail::put(positions, i, low);
  }
}

template <class Values, class Counts, class Out>
void repeat(const Values& values, const Counts& counts, Out&& output, std::int64_t& count) {
  detail::require_length(counts.size(), values.size());
  constexpr std::uint64_t most = std::numeric_limits<std::int64_t>::max();
  std::uint64_t next = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const detail::ElementOf<Counts> times = counts[i];
    if (cast<double>(times) < 0) {
      throw Error(ErrorKind::argument, "repeat was given a negative count", "pass counts of 0 or more.");
    }
    const std::uint64_t end = next + std::min(cast<std::uint64_t>(times), most - next);
    for (; next < end && next < output.size(); ++next) detail::put(output, next, detail::ElementOf<Values>(values[i]));
    next = end;
  }
  count = static_cast<std::int64_t>(next);
}

}  // namespace upsweep::reference
