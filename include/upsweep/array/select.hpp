// Stable compaction. `keep` is a mask as long as the input, in which any non-zero element is true, or a predicate.
#pragma once

#include "upsweep/array/operation.hpp"

namespace upsweep {

struct SelectOptions {
  ScanStrategy strategy = ScanStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

/// `Items` is an Array, or a Counted if the input has a count.
template <class Items>
struct Partitioned {
  Items items;                 ///< The kept elements and then the rejected, both in order.
  Scalar<std::int64_t> count;  ///< How many were kept.
};

namespace detail {

template <class In, class Keep>
Extent extent_with_mask(const In& input, const Keep& keep) {
  if constexpr (Input<Keep>) {
    return common_extent({extent_of(input), extent_of(keep)});
  } else {
    return extent_of(input);
  }
}

template <class In, class Keep, class Out, class Count>
void compact(Compaction which, const In& input, const Keep& keep, const Out& output, const Count& count,
             const SelectOptions& options) {
  const Extent extent = extent_with_mask(input, keep);
  const Device device = choose_device(options.device, extent.device, device_of(unzip(output, count)));
  run_compaction(device, extent.size, which, options.strategy, [&](Call& call) {
    describe_input(call, input);
    if constexpr (Input<Keep>) {
      describe_input(call, keep);
    } else {
      call.predicate(lambda_of<bool, ElementOf<In>>(keep));
    }
    describe_output<ElementOf<In>>(call, output);
    describe_output<std::int64_t>(call, count);
  });
}

}  // namespace detail

/// Writes the kept elements in order. The output may have any length: nothing is written past its end, and `count`
/// is the true number even so.
template <Input In, class Keep, Output Out, Output Count>
void select(const In& input, const Keep& keep, const Out& output, const Count& count,
            const SelectOptions& options = {}) {
  detail::compact(detail::Compaction::select, input, keep, output, count, options);
}

template <Input In, class Keep>
[[nodiscard]] Counted<ElementOf<In>> select(const In& input, const Keep& keep, const SelectOptions& options = {}) {
  auto result = detail::allocate_counted<ElementOf<In>>(detail::extent_with_mask(input, keep), options.device);
  select(input, keep, result.items, result.count, options);
  return result;
}

/// Writes the positions of the elements that are not zero, as select() would.
template <Input In, Output Out, Output Count>
void nonzero(const In& input, const Out& output, const Count& count, const SelectOptions& options = {}) {
  const detail::Extent& extent = detail::extent_of(input);
  const Device device = detail::choose_device(options.device, extent.device, detail::device_of(unzip(output, count)));
  detail::run_compaction(device, extent.size, detail::Compaction::nonzero, options.strategy, [&](detail::Call& call) {
    detail::describe_input(call, input);
    detail::describe_output<std::int64_t>(call, output);
    detail::describe_output<std::int64_t>(call, count);
  });
}

template <Input In>
[[nodiscard]] Counted<std::int64_t> nonzero(const In& input, const SelectOptions& options = {}) {
  auto result = detail::allocate_counted<std::int64_t>(detail::extent_of(input), options.device);
  nonzero(input, result.items, result.count, options);
  return result;
}

/// Writes the kept elements and then the rejected, both in order, to an output as long as the input.
template <Input In, class Keep, Output Out, Output Count>
void partition(const In& input, const Keep& keep, const Out& output, const Count& count,
               const SelectOptions& options = {}) {
  detail::compact(detail::Compaction::partition, input, keep, output, count, options);
}

template <Input In, class Keep>
[[nodiscard]] auto partition(const In& input, const Keep& keep, const SelectOptions& options = {}) {
  const detail::Extent extent = detail::extent_with_mask(input, keep);
  const auto result = detail::allocate_counted<ElementOf<In>>(extent, options.device);
  partition(input, keep, result.items, result.count, options);
  if constexpr (detail::is_counted<In> || detail::is_counted<Keep>) {
    return Partitioned<Counted<ElementOf<In>>>{{result.items, extent.count.value()}, result.count};
  } else {
    return Partitioned<Array<ElementOf<In>>>{result.items, result.count};
  }
}

}  // namespace upsweep
