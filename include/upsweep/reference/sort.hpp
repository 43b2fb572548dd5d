// Sorting and top_k, by std::stable_sort on positions.
#pragma once

#include <algorithm>
#include <numeric>

#include "upsweep/base/options.hpp"
#include "upsweep/reference/segments.hpp"

namespace upsweep::reference {

struct SortOptions {
  bool descending = false;
  std::optional<BitRange> bits{};  ///< The top bit of a signed key still counts as its sign.
};

namespace detail {

template <class T>
bool comes_before(const T& a, const T& b, const std::optional<BitRange>& bits = {}) {
  int order = 0;
  const auto compare = [&]<class F>(F first, F second) {
    auto x = +first, y = +second;
    if constexpr (std::is_integral_v<F>) {
      if (bits && bits->low == bits->high) return;
      if (bits && bits->high < 8 * sizeof(F)) {
        const auto kept = static_cast<decltype(x)>((std::uint64_t{1} << bits->high) - 1);
        x &= kept, y &= kept;
      }
      if (bits) x >>= bits->low, y >>= bits->low;
    }
    if (order == 0) order = x < y ? -1 : y < x ? 1 : int{isnan(x)} - int{isnan(y)};
  };
  for_each_field(compare, a, b);
  return order < 0;
}

template <class Keys>
std::vector<std::size_t> sorted_order(const Keys& keys, const SortOptions& options) {
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    return comes_before<ElementOf<Keys>>(keys[options.descending ? b : a], keys[options.descending ? a : b],
                                         options.bits);
  });
  return order;
}

template <class In>
Segments whole(const In& input) {
  return {{0, input.size()}, 1, false};
}

}  // namespace detail

/// An item that no segment covers stays where it is.
template <class Keys, class Out>
void argsort(const Keys& keys, Out&& positions, const Segments& segments, const SortOptions& options = {}) {
  detail::require_length(positions.size(), keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) positions[i] = cast<detail::ElementOf<Out>>(i / segments.row);
  detail::for_each_column(keys, segments, [&](const auto& column, std::size_t first, std::size_t /*slot*/) {
    const std::vector<std::size_t> order = detail::sorted_order(column, options);
    const std::size_t start = segments.relative ? 0 : first / segments.row;
    for (std::size_t j = 0; j < order.size(); ++j)
      positions[first + j * segments.row] = cast<detail::ElementOf<Out>>(start + order[j]);
  });
}

template <class Keys, class Out>
void argsort(const Keys& keys, Out&& positions, const SortOptions& options = {}) {
  reference::argsort(keys, positions, detail::whole(keys), options);
}

/// Puts `values` in the order of their keys. To sort the keys themselves, pass them twice.
template <class Keys, class Values, class Out>
void sort(const Keys& keys, const Values& values, Out&& output, const Segments& segments,
          const SortOptions& options = {}) {
  detail::require_length(values.size(), keys.size());
  std::vector<detail::ElementOf<Values>> moved(values.size());
  reference::copy(values, moved);
  detail::for_each_column(keys, segments, [&](const auto& column, std::size_t first, std::size_t /*slot*/) {
    const std::vector<std::size_t> order = detail::sorted_order(column, options);
    for (std::size_t j = 0; j < order.size(); ++j)
      moved[first + j * segments.row] = values[first + order[j] * segments.row];
  });
  reference::copy(moved, output);
}

template <class Keys, class Values, class Out>
void sort(const Keys& keys, const Values& values, Out&& output, const SortOptions& options = {}) {
  reference::sort(keys, values, output, detail::whole(keys), options);
}

struct TopKOptions {
  bool largest = true;
  std::optional<Axis> axis{};
};

template <class In, class Values, class Positions>
void top_k(const In& input, std::size_t k, Values&& values, Positions&& positions, const TopKOptions& options = {}) {
  const Segments lines = options.axis ? Segments::along(*options.axis) : detail::whole(input);
  const std::size_t row = lines.row;
  detail::require_length(values.size(), (lines.offsets.size() - 1) * k * row);
  detail::require_length(positions.size(), values.size());
  detail::for_each_column(input, lines, [&](const auto& column, std::size_t /*first*/, std::size_t slot) {
    const std::vector<std::size_t> order = detail::sorted_order(column, {.descending = options.largest});
    for (std::size_t j = 0; j < k; ++j) {
      const std::size_t place = (slot / row * k + j) * row + slot % row;
      values[place] = detail::convert<detail::ElementOf<Values>>(detail::ElementOf<In>(column[order.at(j)]));
      positions[place] = cast<detail::ElementOf<Positions>>(order[j]);
    }
  });
}

}  // namespace upsweep::reference
