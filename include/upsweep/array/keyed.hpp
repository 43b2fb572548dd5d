// Runs of equal keys, and searching and repeating. Keys compare as in sort: field by field, -0 equals +0, and all NaNs
// are equal and above infinity.
//
// An output that comes with a `count` may have any length: nothing is written past its end, and the count is the true
// number even so.
#pragma once

#include "upsweep/array/operation.hpp"
#include "upsweep/base/options.hpp"

namespace upsweep {

/// For reduce_by_key, run_lengths and unique.
struct KeyedOptions {
  ScanStrategy strategy = ScanStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

struct SearchOptions {
  Side side = Side::left;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

struct RepeatOptions {
  std::optional<std::size_t> capacity{};  ///< Of a new output. Without one, the call waits to learn the length.
  ScanStrategy strategy = ScanStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

/// Both have the same count.
template <class Key, class Result>
struct KeyedResults {
  Counted<Key> keys;
  Counted<Result> results;
};

/// Both have the same count, which is the number of runs.
template <class T>
struct RunLengths {
  Counted<T> values;
  Counted<std::int64_t> counts;  ///< The length of each run, as repeat() takes it.
};

namespace detail {

/// The walk pushes the keys, the values, the operator, and outputs for the runs' keys, their results and the count.
void run_reduce_by_key(const Device& device, ScanStrategy strategy, Walk walk);
/// The walk pushes the input, and outputs for the runs' values, their lengths and the count.
void run_run_lengths(const Device& device, ScanStrategy strategy, Walk walk);
/// The walk pushes the input, the output and the count.
void run_unique(const Device& device, ScanStrategy strategy, Walk walk);
/// The walk pushes the sorted input, the queries and the output.
void run_searchsorted(const Device& device, std::size_t keys, std::size_t queries, Side side, Walk walk);
/// The walk pushes the values, the counts, the output and the count. If the output is `discard`, it only counts.
void run_repeat(const Device& device, ScanStrategy strategy, Walk walk);

}  // namespace detail

/// For each run of adjacent equal keys, its first key and the combination of its values, in order.
template <Input Keys, Input Values, Output KeysOut, Output Out, Output Count, Operator Combine>
void reduce_by_key(const Keys& keys, const Values& values, const KeysOut& run_keys, const Out& results,
                   const Count& count, const Combine& op, const KeyedOptions& options = {}) {
  using T = detail::AccumulatorFor<Values, Out, Combine>;
  const detail::Extent extent = detail::common_extent({detail::extent_of(keys), detail::extent_of(values)});
  detail::run_reduce_by_key(
      detail::choose_device(options.device, extent.device, detail::device_of(unzip(run_keys, results, count))),
      options.strategy, [&](detail::Call& call) {
        detail::describe_input(call, keys);
        detail::describe_accumulation<T>(call, values, op, {});
        detail::describe_output<ElementOf<Keys>>(call, run_keys);
        detail::describe_output<T>(call, results);
        detail::describe_output<std::int64_t>(call, count);
      });
}

template <Input Keys, Input Values, Output KeysOut, Output Out, Output Count>
void reduce_by_key(const Keys& keys, const Values& values, const KeysOut& run_keys, const Out& results,
                   const Count& count, const KeyedOptions& options = {}) {
  reduce_by_key(keys, values, run_keys, results, count, Op::add, options);
}

template <Input Keys, Input Values, Operator Combine>
[[nodiscard]] auto reduce_by_key(const Keys& keys, const Values& values, const Combine& op,
                                 const KeyedOptions& options = {}) {
  using T = detail::Accumulator<Combine, ElementOf<Values>>;
  const detail::Extent extent = detail::common_extent({detail::extent_of(keys), detail::extent_of(values)});
  const auto run_keys = detail::allocate_counted<ElementOf<Keys>>(extent, options.device);
  const Array<T> results(run_keys.items.device(), extent.size);
  reduce_by_key(keys, values, run_keys.items, results, run_keys.count, op, options);
  return KeyedResults<ElementOf<Keys>, T>{run_keys, {results, run_keys.count}};
}

template <Input Keys, Input Values>
[[nodiscard]] auto reduce_by_key(const Keys& keys, const Values& values, const KeyedOptions& options = {}) {
  return reduce_by_key(keys, values, Op::add, options);
}

/// For each run of adjacent equal elements, its first and its length.
template <Input In, Output Values, Output Counts, Output Count>
void run_lengths(const In& input, const Values& values, const Counts& counts, const Count& count,
                 const KeyedOptions& options = {}) {
  detail::run_run_lengths(detail::choose_device(options.device, detail::extent_of(input).device,
                                                detail::device_of(unzip(values, counts, count))),
                          options.strategy, [&](detail::Call& call) {
                            detail::describe_input(call, input);
                            detail::describe_output<ElementOf<In>>(call, values);
                            detail::describe_output<std::int64_t>(call, counts);
                            detail::describe_output<std::int64_t>(call, count);
                          });
}

template <Input In>
[[nodiscard]] RunLengths<ElementOf<In>> run_lengths(const In& input, const KeyedOptions& options = {}) {
  const auto values = detail::allocate_counted<ElementOf<In>>(detail::extent_of(input), options.device);
  const Array<std::int64_t> counts(values.items.device(), values.items.size());
  run_lengths(input, values.items, counts, values.count, options);
  return {values, {counts, values.count}};
}

/// The distinct elements, sorted. Of equal ones, it gives the first.
template <Input In, Output Out, Output Count>
void unique(const In& input, const Out& output, const Count& count, const KeyedOptions& options = {}) {
  detail::run_unique(
      detail::choose_device(options.device, detail::extent_of(input).device, detail::device_of(unzip(output, count))),
      options.strategy, [&](detail::Call& call) {
        detail::describe_input(call, input);
        detail::describe_output<ElementOf<In>>(call, output);
        detail::describe_output<std::int64_t>(call, count);
      });
}

template <Input In>
[[nodiscard]] Counted<ElementOf<In>> unique(const In& input, const KeyedOptions& options = {}) {
  auto result = detail::allocate_counted<ElementOf<In>>(detail::extent_of(input), options.device);
  unique(input, result.items, result.count, options);
  return result;
}

/// Where each query would go among the rising elements of `sorted`. Numbers of different types compare by their exact
/// values.
template <Input Haystack, Input Queries, Output Out>
void searchsorted(const Haystack& sorted, const Queries& queries, const Out& positions,
                  const SearchOptions& options = {}) {
  const detail::Extent &among = detail::extent_of(sorted), &wanted = detail::extent_of(queries);
  detail::run_searchsorted(
      detail::choose_device(options.device, among.device ? among.device : wanted.device, detail::device_of(positions)),
      among.size, wanted.size, options.side, [&](detail::Call& call) {
        detail::describe_input(call, sorted);
        detail::describe_input(call, queries);
        detail::describe_output<std::int64_t>(call, positions);
      });
}

/// Returns an Array, or a Counted if the queries have a count.
template <Input Haystack, Input Queries>
[[nodiscard]] auto searchsorted(const Haystack& sorted, const Queries& queries, const SearchOptions& options = {}) {
  return detail::with_new_output<std::int64_t>(
      queries, options.device ? options.device : detail::extent_of(sorted).device,
      [&](const auto& output) { searchsorted(sorted, queries, output, options); });
}

/// Each value as many times as its count says, in order. A negative count traps.
template <Input Values, Input Counts, Output Out, Output Count>
void repeat(const Values& values, const Counts& counts, const Out& output, const Count& count,
            const RepeatOptions& options = {}) {
  const detail::Extent extent = detail::common_extent({detail::extent_of(values), detail::extent_of(counts)});
  detail::run_repeat(detail::choose_device(options.device, extent.device, detail::device_of(unzip(output, count))),
                     options.strategy, [&](detail::Call& call) {
                       detail::describe_input(call, values);
                       detail::describe_input(call, counts);
                       detail::describe_output<ElementOf<Values>>(call, output);
                       detail::describe_output<std::int64_t>(call, count);
                     });
}

template <Input Values, Input Counts>
[[nodiscard]] Counted<ElementOf<Values>> repeat(const Values& values, const Counts& counts,
                                                const RepeatOptions& options = {}) {
  const detail::Extent extent = detail::common_extent({detail::extent_of(values), detail::extent_of(counts)});
  const Scalar<std::int64_t> count(detail::choose_device(options.device, extent.device));
  if (!options.capacity) repeat(values, counts, discard, count, options);
  const Array<ElementOf<Values>> items(count.device(),
                                       options.capacity ? *options.capacity : cast<std::size_t>(count.get()));
  repeat(values, counts, items, count, options);
  return {items, count};
}

}  // namespace upsweep
