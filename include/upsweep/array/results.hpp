// Results as views. Any operation reads them, and where it can, it does so as they are made, so that they never reach
// memory. explain() tells where that is so.
#pragma once

#include "upsweep/array/scan.hpp"
#include "upsweep/array/select.hpp"

namespace upsweep {

/// With neither an axis nor offsets, the whole input is one segment.
struct SegmentOptions {
  std::optional<Axis> axis{};
  std::optional<AnyInput> offsets{};  ///< Segment i is the items from offsets[i] up to offsets[i + 1].
  std::size_t row = 1;                ///< With offsets, the elements of an item. Each column is a segment of its own.
  std::optional<Device> device{};     ///< Only needed where no array says which.
};

namespace detail {

extern const OpSpec reduced_spec;

/// Gives the result of a call of scan, reduced or select that has no outputs, with elements of this layout.
Node result_node(Call call, const Layout& layout);

template <class In, class Combine, class Options>
auto accumulated(const OpSpec& spec, const In& input, const Combine& op, const Options& options) {
  using T = Accumulator<Combine, ElementOf<In>>;
  Call call(spec, options);
  call.of(input).with(Role::op, operator_node<ElementOf<In>, T, true>(op));
  return ViewOf<T, In>{result_node(call, layout_of<T>())};
}

}  // namespace detail

/// The elements that scan() would give.
template <Input In, Operator Combine>
auto scanned(const In& input, const Combine& op,
             const ScanOptions<detail::Accumulator<Combine, ElementOf<In>>>& options = {}) {
  return detail::accumulated(detail::scan_spec, input, op, options);
}

template <Input In>
auto scanned(const In& input, const ScanOptions<ElementOf<In>>& options = {}) {
  return upsweep::scanned(input, Op::add, options);
}

/// As long as the input: each element is the total of its own segment, or the identity if it lies in none.
template <Input In, Operator Combine>
auto reduced(const In& input, const Combine& op, const SegmentOptions& options = {}) {
  return detail::accumulated(detail::reduced_spec, input, op, options);
}

template <Input In>
auto reduced(const In& input, const SegmentOptions& options = {}) {
  return upsweep::reduced(input, Op::add, options);
}

/// The elements that select() would give. Like a Counted, the view ends at a count that only the device knows.
template <Input In, class Keep>
auto selected(const In& input, const Keep& keep) {
  detail::Call call(detail::select_spec);
  if constexpr (Input<Keep>) {
    call.with(detail::Role::keep, keep);
  } else {
    call.with(detail::Role::keep, detail::owning_function_node<bool, ElementOf<In>>(keep));
  }
  return detail::View<ElementOf<In>, true>{detail::result_node(call.of(input), layout_of<ElementOf<In>>())};
}

}  // namespace upsweep
