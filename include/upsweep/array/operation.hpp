// What the typed operations share. Nothing here is for users.
#pragma once

#include "upsweep/array/outputs.hpp"
#include "upsweep/array/segments.hpp"

namespace upsweep::detail {

/// The type in which `Combine` accumulates on its way from `In` to `Out`.
template <class In, class Out, class Combine>
using AccumulatorFor = Accumulator<Combine, typename OutputTraits<Out>::template Stored<ElementOf<In>>>;

template <class Item, class T, class Combine>
void describe_operator(Call& call, const Combine& op) {
  static_assert(field_count<Item> == field_count<T>,
                "The input's elements have other fields than the accumulator's. Fix: convert them with map().");
  if constexpr (is_user_monoid<Combine>) {
    call.combine(lambda_of<Widened<T>, Widened<T>, Widened<T>>(op.combine), element_of(op.identity), op.commutative);
  } else {
    call.combine(op, layout_of<T>());
  }
}

template <class T, class In, class Combine>
void describe_accumulation(Call& call, const In& input, const Combine& op, const std::optional<T>& init) {
  describe_input(call, input);
  describe_operator<ElementOf<In>, T>(call, op);
  if (init) call.init(element_of(*init));
}

/// Allocates an output as long as `input`, and lets `fill` write it. The result has the input's count, if any.
template <class T, class In, class Fill>
auto with_new_output(const In& input, const std::optional<Device>& device, const Fill& fill) {
  const Extent& extent = extent_of(input);
  Array<T> output(choose_device(device, extent.device), extent.size);
  fill(output);
  if constexpr (is_counted<In>) {
    return Counted<T>{output, extent.count.value()};
  } else {
    return output;
  }
}

/// Room for as many results as `input` has elements, and for their count.
template <class T>
Counted<T> allocate_counted(const Extent& input, const std::optional<Device>& asked) {
  const Device device = choose_device(asked, input.device);
  return {Array<T>(device, input.size), Scalar<std::int64_t>(device)};
}

}  // namespace upsweep::detail
