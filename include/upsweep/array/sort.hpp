// Stable sorting. Keys are numbers, or structs and tuples of them, which are ordered field by field. -0 equals +0, and
// all NaNs are equal and above infinity.
#pragma once

#include "upsweep/array/operation.hpp"
#include "upsweep/base/options.hpp"

namespace upsweep {

struct SortOptions {
  bool descending = false;         ///< Equal keys still keep their order.
  std::optional<BitRange> bits{};  ///< Of an integer key, the only ones that count.
  // At most one of these two cuts the input into segments, which are sorted apart.
  std::optional<Axis> axis{};
  std::optional<AnyInput> offsets{};  ///< As for scan.
  SortStrategy strategy = SortStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

struct TopKOptions {
  bool largest = true;
  std::optional<Axis> axis{};      ///< Each line along it gives k of its own.
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

/// Each is an Array, or a Counted if the input has a count.
template <class Keys, class Values>
struct Sorted {
  Keys keys;
  Values values;
};

template <class T>
struct TopK {
  Array<T> values;
  Array<std::int64_t> positions;
};

namespace detail {

enum class Sorting : std::uint8_t { keys, pairs, positions };

/// The walk pushes the keys, the values of pairs, and then an output for each, or one for the positions.
void run_sort(const Device& device, const Extent& input, Sorting which, const SortOptions& options, Walk walk);
/// The walk pushes the input, an output for the values, and one for the positions.
void run_top_k(const Device& device, const Extent& input, std::size_t k, const TopKOptions& options, Walk walk);

/// The length of each result of top_k. Throws if `k` is too large.
std::size_t top_k_size(const Extent& input, std::size_t k, const TopKOptions& options);
Device sort_device(const Extent& input, const SortOptions& options, const std::optional<Device>& output = {});

}  // namespace detail

/// The output may be the input itself.
template <Input Keys, Output Out>
void sort_into(const Keys& keys, const Out& output, const SortOptions& options = {}) {
  const detail::Extent& extent = detail::extent_of(keys);
  detail::run_sort(detail::sort_device(extent, options, detail::device_of(output)), extent, detail::Sorting::keys,
                   options, [&](detail::Call& call) {
                     detail::describe_input(call, keys);
                     detail::describe_output<ElementOf<Keys>>(call, output);
                   });
}

/// Each value moves with its key. Either output may be its input, or `discard`.
template <Input Keys, Input Values, Output KeysOut, Output ValuesOut>
void sort_into(const Keys& keys, const Values& values, const KeysOut& sorted_keys, const ValuesOut& sorted_values,
               const SortOptions& options = {}) {
  const detail::Extent extent = detail::common_extent({detail::extent_of(keys), detail::extent_of(values)});
  detail::run_sort(detail::sort_device(extent, options, detail::device_of(unzip(sorted_keys, sorted_values))), extent,
                   detail::Sorting::pairs, options, [&](detail::Call& call) {
                     detail::describe_input(call, keys);
                     detail::describe_input(call, values);
                     detail::describe_output<ElementOf<Keys>>(call, sorted_keys);
                     detail::describe_output<ElementOf<Values>>(call, sorted_values);
                   });
}

/// Returns an Array, or a Counted if the input has a count.
template <Input Keys>
[[nodiscard]] auto sort(const Keys& keys, const SortOptions& options = {}) {
  return detail::with_new_output<ElementOf<Keys>>(keys, detail::sort_device(detail::extent_of(keys), options),
                                                  [&](const auto& output) { sort_into(keys, output, options); });
}

template <Input Keys, Input Values>
[[nodiscard]] auto sort(const Keys& keys, const Values& values, const SortOptions& options = {}) {
  const auto pairs = zip(keys, values);
  const Device device = detail::sort_device(pairs.extent, options);
  const Array<ElementOf<Values>> moved(device, pairs.extent.size);
  const auto sorted = detail::with_new_output<ElementOf<Keys>>(
      pairs, device, [&](const auto& output) { sort_into(keys, values, output, moved, options); });
  if constexpr (detail::is_counted<Keys> || detail::is_counted<Values>) {
    return Sorted<Counted<ElementOf<Keys>>, Counted<ElementOf<Values>>>{sorted, {moved, sorted.count}};
  } else {
    return Sorted<Array<ElementOf<Keys>>, Array<ElementOf<Values>>>{sorted, moved};
  }
}

/// Where each element of the sorted input came from. Along an axis, positions count from the start of their line.
template <Input Keys, Output Out>
void argsort(const Keys& keys, const Out& positions, const SortOptions& options = {}) {
  const detail::Extent& extent = detail::extent_of(keys);
  detail::run_sort(detail::sort_device(extent, options, detail::device_of(positions)), extent,
                   detail::Sorting::positions, options, [&](detail::Call& call) {
                     detail::describe_input(call, keys);
                     detail::describe_output<std::int64_t>(call, positions);
                   });
}

template <Input Keys>
[[nodiscard]] auto argsort(const Keys& keys, const SortOptions& options = {}) {
  return detail::with_new_output<std::int64_t>(keys, detail::sort_device(detail::extent_of(keys), options),
                                               [&](const auto& output) { argsort(keys, output, options); });
}

/// The best `k` elements, best first, and on ties the lowest position first. If a count on the device is below `k`,
/// the rest are zeros at position -1.
template <Input In, Output Values, Output Positions>
void top_k(const In& input, std::size_t k, const Values& values, const Positions& positions,
           const TopKOptions& options = {}) {
  const detail::Extent& extent = detail::extent_of(input);
  detail::run_top_k(detail::choose_device(options.device, extent.device, detail::device_of(unzip(values, positions))),
                    extent, k, options, [&](detail::Call& call) {
                      detail::describe_input(call, input);
                      detail::describe_output<ElementOf<In>>(call, values);
                      detail::describe_output<std::int64_t>(call, positions);
                    });
}

template <Input In>
[[nodiscard]] TopK<ElementOf<In>> top_k(const In& input, std::size_t k, const TopKOptions& options = {}) {
  const detail::Extent& extent = detail::extent_of(input);
  const Device device = detail::choose_device(options.device, extent.device);
  const std::size_t size = detail::top_k_size(extent, k, options);
  TopK<ElementOf<In>> best{{device, size}, {device, size}};
  top_k(input, k, best.values, best.positions, options);
  return best;
}

}  // namespace upsweep
