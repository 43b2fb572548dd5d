// Moving elements by index. Indices are of any integer type, and negative ones do not wrap.
#pragma once

#include "upsweep/array/operation.hpp"

namespace upsweep {

struct ScatterOptions {
  std::optional<Op> op{};  ///< Combines each value into its slot. Without one, the last duplicate wins.
  bool unique = false;     ///< Promises that no two indices are equal, which is faster.
  Bounds bounds = Bounds::drop;
  /// Gives floats the same bits on every run, by combining them in order. Then `strategy` has no say.
  bool deterministic = false;
  std::size_t row = 1;  ///< How many consecutive elements move as one item. An index counts such rows.
  ScatterStrategy strategy = ScatterStrategy::automatic;
};

template <class T>
struct GatherOptions {
  T fill{};  ///< What a bad index gives.
  Bounds bounds = Bounds::drop;
  std::size_t row = 1;             ///< How many consecutive elements move as one item. An index counts such rows.
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

namespace detail {

// The walk pushes the values and the indices; then for scatter a user's monoid if there is one, and for gather the
// fill and the output. A monoid goes with `deterministic`.
void run_scatter(std::size_t values, std::size_t indices, const Memory& out, const ScatterOptions& given, Walk walk);
void run_gather(const Device& device, std::size_t values, std::size_t indices, Bounds bounds, std::size_t row,
                Walk walk);

/// The length of the result of gather.
std::size_t gathered_size(const Extent& indices, std::size_t row, bool keeps_count);

}  // namespace detail

/// out[indices[i]] = values[i]. Slots that are not hit keep their value.
template <Input Values, Input Indices, class T>
void scatter(const Values& values, const Indices& indices, const Array<T>& out, const ScatterOptions& options = {}) {
  detail::run_scatter(detail::extent_of(values).size, detail::extent_of(indices).size, memory_of(out), options,
                      [&](detail::Call& call) {
                        detail::describe_input(call, values);
                        detail::describe_input(call, indices);
                      });
}

/// Combines the values into their slots in order of position, after what those hold. `options.op` must not be set.
template <Input Values, Input Indices, class T, class Combine, class Accumulator>
void scatter(const Values& values, const Indices& indices, const Array<T>& out,
             const UserMonoid<Combine, Accumulator>& op, const ScatterOptions& options = {}) {
  ScatterOptions in_order = options;
  in_order.deterministic = true;
  detail::run_scatter(detail::extent_of(values).size, detail::extent_of(indices).size, memory_of(out), in_order,
                      [&](detail::Call& call) {
                        detail::describe_accumulation<Accumulator>(call, values, op, {});
                        detail::describe_input(call, indices);
                      });
}

/// output[i] = values[indices[i]].
template <Input Values, Input Indices, Output Out>
void gather(const Values& values, const Indices& indices, const Out& output,
            const GatherOptions<ElementOf<Values>>& options = {}) {
  const detail::Extent &from = detail::extent_of(values), &by = detail::extent_of(indices);
  detail::run_gather(
      detail::choose_device(options.device, from.device ? from.device : by.device, detail::device_of(output)),
      from.size, by.size, options.bounds, options.row, [&](detail::Call& call) {
        detail::describe_input(call, values);
        detail::describe_input(call, indices);
        call.constant(detail::element_of(options.fill), 1);
        detail::describe_output<ElementOf<Values>>(call, output);
      });
}

/// Returns an Array, or a Counted if the indices have a count.
template <Input Values, Input Indices>
[[nodiscard]] auto gather(const Values& values, const Indices& indices,
                          const GatherOptions<ElementOf<Values>>& options = {}) {
  const detail::Extent& by = detail::extent_of(indices);
  Array<ElementOf<Values>> output(detail::choose_device(options.device, detail::extent_of(values).device, by.device),
                                  detail::gathered_size(by, options.row, detail::is_counted<Indices>));
  gather(values, indices, output, options);
  if constexpr (detail::is_counted<Indices>) {
    return Counted<ElementOf<Values>>{output, by.count.value()};
  } else {
    return output;
  }
}

}  // namespace upsweep
