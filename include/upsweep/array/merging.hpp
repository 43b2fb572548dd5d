// Merging, and the operations on sorted sets. Both inputs are sorted in the order that the options or `less` give, as
// sort.hpp describes. If one is not, the result is unspecified.
#pragma once

#include "upsweep/array/sort.hpp"

namespace upsweep {

struct MergeOptions {
  bool descending = false;
  std::vector<bool> descending_fields{};  ///< A direction for each field, in place of `descending`.
  std::optional<Device> device{};         ///< Only needed where no array says which.
  std::size_t row = 1;                    ///< How many values move with each key.
};

struct SetOptions {
  bool descending = false;
  std::vector<bool> descending_fields{};
  std::optional<std::size_t> capacity{};  ///< Of a new output, which otherwise has room for any result.
  std::optional<Device> device{};
};

namespace detail {

template <class B, class A>
concept Like = Input<B> && std::is_same_v<ElementOf<B>, ElementOf<A>>;

extern const OpSpec merge_spec, set_union_spec, set_intersection_spec, set_difference_spec,
    set_symmetric_difference_spec;

/// Gives the sum of two lengths, of which one or both are on the device.
Memory joint_length(const Node& a, const Node& b, const Device& device);

/// Gives whichever of keys and their values has a count, or else the keys.
template <class Keys, class Values>
const auto& counted_of(const Keys& keys, const Values& values) {
  if constexpr (is_counted<Values> && !is_counted<Keys>) {
    return values;
  } else {
    return keys;
  }
}

template <class T, class A, class B>
auto counted_like_both(const Fresh<T>& output, const A& a, const B& b) {
  if constexpr (is_counted<A> || is_counted<B>) {
    const Array<std::int64_t> length(joint_length(node_of(a), node_of(b), output.array().device()));
    return Counted<T>{output.array(), Scalar<std::int64_t>(length)};
  } else {
    return output.array();
  }
}

}  // namespace detail

/// Of equal keys, those of `a` come first. The output is as long as both inputs.
template <Input A, detail::Like<A> B, Output Out, detail::ComparisonOf<A> Less>
void merge(const A& a, const B& b, const Out& output, const Less& less, const MergeOptions& options = {}) {
  detail::ordering_call(detail::merge_spec, a, less, options)
      .with(detail::Role::other, b)
      .template run_into<ElementOf<A>>(output);
}

template <Input A, detail::Like<A> B, Output Out>
void merge(const A& a, const B& b, const Out& output, const MergeOptions& options = {}) {
  upsweep::merge(a, b, output, detail::ByValue(), options);
}

/// Returns an Array, or a Counted if an input has a count.
template <Input A, detail::Like<A> B, detail::ComparisonOf<A> Less>
[[nodiscard]] auto merge(const A& a, const B& b, const Less& less, const MergeOptions& options = {}) {
  const detail::Fresh<ElementOf<A>> merged;
  upsweep::merge(a, b, merged, less, options);
  return detail::counted_like_both(merged, a, b);
}

template <Input A, detail::Like<A> B>
[[nodiscard]] auto merge(const A& a, const B& b, const MergeOptions& options = {}) {
  return upsweep::merge(a, b, detail::ByValue(), options);
}

/// Each value moves with its key. Either output may be `discard`.
template <Input A, detail::Like<A> B, Input V, detail::Like<V> W, Output KeysOut, Output ValuesOut,
          detail::ComparisonOf<A> Less>
void merge(const A& a, const B& b, const V& a_values, const W& b_values, const KeysOut& keys, const ValuesOut& values,
           const Less& less, const MergeOptions& options = {}) {
  detail::ordering_call(detail::merge_spec, a, less, options)
      .with(detail::Role::other, b)
      .with(detail::Role::values, a_values)
      .with(detail::Role::other_values, b_values)
      .template run_into<ElementOf<A>, ElementOf<V>>(keys, values);
}

template <Input A, detail::Like<A> B, Input V, detail::Like<V> W, Output KeysOut, Output ValuesOut>
void merge(const A& a, const B& b, const V& a_values, const W& b_values, const KeysOut& keys, const ValuesOut& values,
           const MergeOptions& options = {}) {
  upsweep::merge(a, b, a_values, b_values, keys, values, detail::ByValue(), options);
}

template <Input A, detail::Like<A> B, Input V, detail::Like<V> W, detail::ComparisonOf<A> Less>
[[nodiscard]] auto merge(const A& a, const B& b, const V& a_values, const W& b_values, const Less& less,
                         const MergeOptions& options = {}) {
  const detail::Fresh<ElementOf<A>> keys;
  const detail::Fresh<ElementOf<V>> values;
  upsweep::merge(a, b, a_values, b_values, keys, values, less, options);
  auto first = detail::counted_like_both(keys, detail::counted_of(a, a_values), detail::counted_of(b, b_values));
  auto second = detail::counted_like(values, first);
  return Sorted<decltype(first), decltype(second)>{first, second};
}

template <Input A, detail::Like<A> B, Input V, detail::Like<V> W>
[[nodiscard]] auto merge(const A& a, const B& b, const V& a_values, const W& b_values,
                         const MergeOptions& options = {}) {
  return upsweep::merge(a, b, a_values, b_values, detail::ByValue(), options);
}

// A key that `a` has m times and `b` has n times is in their union max(m, n) times, in their intersection min(m, n)
// times, in their difference m - n times, and in their symmetric difference |m - n| times. The elements are those that
// the standard library's algorithms of these names would take. An output may have any length: nothing is written past
// its end, and `count` is the true number even so.
#define UPSWEEP_SET_OPERATION(name)                                                                                    \
  template <Input A, detail::Like<A> B, Output Out, Output Count, detail::ComparisonOf<A> Less>                        \
  void name(const A& a, const B& b, const Out& output, const Count& count, const Less& less,                           \
            const SetOptions& options = {}) {                                                                          \
    detail::ordering_call(detail::name##_spec, a, less, options)                                                       \
        .with(detail::Role::other, b)                                                                                  \
        .template run_into<ElementOf<A>, std::int64_t>(output, count);                                                 \
  }                                                                                                                    \
  template <Input A, detail::Like<A> B, Output Out, Output Count>                                                      \
  void name(const A& a, const B& b, const Out& output, const Count& count, const SetOptions& options = {}) {           \
    upsweep::name(a, b, output, count, detail::ByValue(), options);                                                    \
  }                                                                                                                    \
  template <Input A, detail::Like<A> B, detail::ComparisonOf<A> Less>                                                  \
  [[nodiscard]] Counted<ElementOf<A>> name(const A& a, const B& b, const Less& less, const SetOptions& options = {}) { \
    const detail::FreshCounted<ElementOf<A>> kept;                                                                     \
    upsweep::name(a, b, kept.items, kept.count, less, options);                                                        \
    return kept.counted();                                                                                             \
  }                                                                                                                    \
  template <Input A, detail::Like<A> B>                                                                                \
  [[nodiscard]] Counted<ElementOf<A>> name(const A& a, const B& b, const SetOptions& options = {}) {                   \
    return upsweep::name(a, b, detail::ByValue(), options);                                                            \
  }

UPSWEEP_SET_OPERATION(set_union)
UPSWEEP_SET_OPERATION(set_intersection)
UPSWEEP_SET_OPERATION(set_difference)
UPSWEEP_SET_OPERATION(set_symmetric_difference)

#undef UPSWEEP_SET_OPERATION

}  // namespace upsweep
