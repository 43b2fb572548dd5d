// Stable sorting. Keys are numbers, or structs and tuples of them, which are ordered field by field. -0 equals +0, and
// all NaNs are equal and above infinity.
//
// A comparison `less` replaces that order. It is a lambda of two keys, and may read tables. Unless it is a strict
// order, the result is some permutation of the input.
#pragma once

#include "upsweep/array/call.hpp"

namespace upsweep {

struct SortOptions {
  bool descending = false;         ///< Equal keys still keep their order.
  std::optional<BitRange> bits{};  ///< Of an integer key, the only ones that count.
  // At most one of these two cuts the input into segments, which are sorted apart.
  std::optional<Axis> axis{};
  std::optional<AnyInput> offsets{};  ///< As for scan.
  SortStrategy strategy = SortStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
  std::size_t row = 1;             ///< How many values move with each key. Their output may then not be their input.
  std::vector<bool> descending_fields{};  ///< A direction for each field, in place of `descending`.
};

struct TopKOptions {
  bool largest = true;
  std::optional<Axis> axis{};         ///< Each line along it gives k of its own.
  std::optional<Device> device{};     ///< Only needed where no array says which.
  std::optional<AnyInput> offsets{};  ///< So does each segment. Positions then count from the start of the input.
  bool sorted = true;                 ///< Otherwise the k come in any order, which is the same on every run.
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

extern const OpSpec sort_spec, argsort_spec, top_k_spec;

}  // namespace detail

/// The output may be the input itself.
template <Input Keys, Output Out, detail::ComparisonOf<Keys> Less>
void sort_into(const Keys& keys, const Out& output, const Less& less, const SortOptions& options = {}) {
  detail::ordering_call(detail::sort_spec, keys, less, options).template run_into<ElementOf<Keys>>(output);
}

template <Input Keys, Output Out>
void sort_into(const Keys& keys, const Out& output, const SortOptions& options = {}) {
  upsweep::sort_into(keys, output, detail::ByValue(), options);
}

/// Each value moves with its key. Either output may be its input, or `discard`.
template <Input Keys, Input Values, Output KeysOut, Output ValuesOut, detail::ComparisonOf<Keys> Less>
void sort_into(const Keys& keys, const Values& values, const KeysOut& sorted_keys, const ValuesOut& sorted_values,
               const Less& less, const SortOptions& options = {}) {
  detail::ordering_call(detail::sort_spec, keys, less, options)
      .with(detail::Role::values, values)
      .template run_into<ElementOf<Keys>, ElementOf<Values>>(sorted_keys, sorted_values);
}

template <Input Keys, Input Values, Output KeysOut, Output ValuesOut>
void sort_into(const Keys& keys, const Values& values, const KeysOut& sorted_keys, const ValuesOut& sorted_values,
               const SortOptions& options = {}) {
  upsweep::sort_into(keys, values, sorted_keys, sorted_values, detail::ByValue(), options);
}

/// Returns an Array, or a Counted if the input has a count.
template <Input Keys, detail::ComparisonOf<Keys> Less>
[[nodiscard]] auto sort(const Keys& keys, const Less& less, const SortOptions& options = {}) {
  const detail::Fresh<ElementOf<Keys>> sorted;
  upsweep::sort_into(keys, sorted, less, options);
  return detail::counted_like(sorted, keys);
}

template <Input Keys>
[[nodiscard]] auto sort(const Keys& keys, const SortOptions& options = {}) {
  return upsweep::sort(keys, detail::ByValue(), options);
}

template <Input Keys, Input Values, detail::ComparisonOf<Keys> Less>
[[nodiscard]] auto sort(const Keys& keys, const Values& values, const Less& less, const SortOptions& options = {}) {
  const detail::Fresh<ElementOf<Keys>> sorted;
  const detail::Fresh<ElementOf<Values>> moved;
  upsweep::sort_into(keys, values, sorted, moved, less, options);
  auto first = detail::counted_like(sorted, keys, values);
  auto second = detail::counted_like(moved, first);
  return Sorted<decltype(first), decltype(second)>{first, second};
}

template <Input Keys, Input Values>
[[nodiscard]] auto sort(const Keys& keys, const Values& values, const SortOptions& options = {}) {
  return upsweep::sort(keys, values, detail::ByValue(), options);
}

/// Where each element of the sorted input came from. Along an axis, positions count from the start of their line.
template <Input Keys, Output Out, detail::ComparisonOf<Keys> Less>
void argsort(const Keys& keys, const Out& positions, const Less& less, const SortOptions& options = {}) {
  detail::ordering_call(detail::argsort_spec, keys, less, options).template run_into<std::int64_t>(positions);
}

template <Input Keys, Output Out>
void argsort(const Keys& keys, const Out& positions, const SortOptions& options = {}) {
  upsweep::argsort(keys, positions, detail::ByValue(), options);
}

template <Input Keys, detail::ComparisonOf<Keys> Less>
[[nodiscard]] auto argsort(const Keys& keys, const Less& less, const SortOptions& options = {}) {
  const detail::Fresh<std::int64_t> positions;
  upsweep::argsort(keys, positions, less, options);
  return detail::counted_like(positions, keys);
}

template <Input Keys>
[[nodiscard]] auto argsort(const Keys& keys, const SortOptions& options = {}) {
  return upsweep::argsort(keys, detail::ByValue(), options);
}

/// The best `k` elements, best first, and on ties the lowest position first. If a segment or a count on the
/// device is below `k`, the rest are zeros at position -1.
template <Input In, Output Values, Output Positions>
void top_k(const In& input, std::size_t k, const Values& values, const Positions& positions,
           const TopKOptions& options = {}) {
  detail::Call call(detail::top_k_spec, options);
  call.keywords.k = k;
  call.of(input).template run_into<ElementOf<In>, std::int64_t>(values, positions);
}

template <Input In>
[[nodiscard]] TopK<ElementOf<In>> top_k(const In& input, std::size_t k, const TopKOptions& options = {}) {
  const detail::Fresh<ElementOf<In>> values;
  const detail::Fresh<std::int64_t> positions;
  upsweep::top_k(input, k, values, positions, options);
  return {values.array(), positions.array()};
}

}  // namespace upsweep
