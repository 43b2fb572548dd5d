#pragma once

#include "upsweep/array/operation.hpp"

namespace upsweep {

template <class T>
struct ScanOptions {
  bool exclusive = false;   ///< Leaves each element out of its own result.
  bool reverse = false;     ///< As if the input were reversed, scanned, and reversed again.
  std::optional<T> init{};  ///< Comes before the first element.
  ScanStrategy strategy = ScanStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

/// output[i] = input[0] op ... op input[i]. The output may be the input itself.
template <Input In, Output Out, Operator Combine>
void scan(const In& input, const Out& output, const Combine& op,
          const ScanOptions<detail::AccumulatorFor<In, Out, Combine>>& options = {}) {
  using T = detail::AccumulatorFor<In, Out, Combine>;
  const detail::Extent& extent = detail::extent_of(input);
  detail::run_scan(detail::choose_device(options.device, extent.device, detail::device_of(output)), extent.size,
                   options.exclusive, options.reverse, options.strategy, [&](detail::Call& call) {
                     detail::describe_accumulation(call, input, op, options.init);
                     detail::describe_output<T>(call, output);
                   });
}

template <Input In, Output Out>
void scan(const In& input, const Out& output, const ScanOptions<detail::AccumulatorFor<In, Out, Op>>& options = {}) {
  scan(input, output, Op::add, options);
}

/// Returns an Array, or a Counted if the input has a count.
template <Input In, Operator Combine>
[[nodiscard]] auto scan(const In& input, const Combine& op,
                        const ScanOptions<detail::Accumulator<Combine, ElementOf<In>>>& options = {}) {
  return detail::with_new_output<detail::Accumulator<Combine, ElementOf<In>>>(
      input, options.device, [&](const auto& output) { scan(input, output, op, options); });
}

template <Input In>
[[nodiscard]] auto scan(const In& input, const ScanOptions<ElementOf<In>>& options = {}) {
  return scan(input, Op::add, options);
}

}  // namespace upsweep
