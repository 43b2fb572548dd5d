#pragma once

#include "upsweep/array/operation.hpp"

namespace upsweep {

template <class T>
struct ReduceOptions {
  std::optional<T> init{};  ///< Comes before the first element.
  ReduceStrategy strategy = ReduceStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

/// Writes input[0] op input[1] op ... to an output of one element.
template <Input In, Output Out, Operator Combine>
void reduce(const In& input, const Out& output, const Combine& op,
            const ReduceOptions<detail::AccumulatorFor<In, Out, Combine>>& options = {}) {
  using T = detail::AccumulatorFor<In, Out, Combine>;
  const detail::Extent& extent = detail::extent_of(input);
  detail::run_reduction(detail::choose_device(options.device, extent.device, detail::device_of(output)), extent.size,
                        detail::Reduction::reduce, options.strategy, [&](detail::Call& call) {
                          detail::describe_accumulation(call, input, op, options.init);
                          detail::describe_output<T>(call, output);
                        });
}

template <Input In, Output Out>
void reduce(const In& input, const Out& output,
            const ReduceOptions<detail::AccumulatorFor<In, Out, Op>>& options = {}) {
  upsweep::reduce(input, output, Op::add, options);
}

// For two arrays of pairs or tuples, std::reduce(first, last) is found too, and would win over the forms above.
template <class T, Operator Combine>
void reduce(const Array<T>& input, const Array<T>& output, const Combine& op) {
  upsweep::reduce(input, output, op, {});
}
template <class T>
void reduce(const Array<T>& input, const Array<T>& output) {
  upsweep::reduce(input, output, Op::add, {});
}

template <Input In, Operator Combine, class T = detail::Accumulator<Combine, ElementOf<In>>>
[[nodiscard]] Scalar<T> reduce(const In& input, const Combine& op,
                               const ReduceOptions<std::type_identity_t<T>>& options = {}) {
  Scalar<T> result(detail::choose_device(options.device, detail::extent_of(input).device));
  upsweep::reduce(input, result, op, options);
  return result;
}

template <Input In>
[[nodiscard]] Scalar<ElementOf<In>> reduce(const In& input, const ReduceOptions<ElementOf<In>>& options = {}) {
  return upsweep::reduce(input, Op::add, options);
}

struct NamedReduceOptions {
  ReduceStrategy strategy = ReduceStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

namespace detail {

template <class T, class In, class Out>
void reduce_as(Reduction which, const In& input, const Out& output, const NamedReduceOptions& options) {
  const Extent& extent = extent_of(input);
  run_reduction(choose_device(options.device, extent.device, device_of(output)), extent.size, which, options.strategy,
                [&](Call& call) {
                  describe_input(call, input);
                  describe_output<T>(call, output);
                });
}

template <class T, class In>
Scalar<T> reduce_as(Reduction which, const In& input, const NamedReduceOptions& options) {
  Scalar<T> result(choose_device(options.device, extent_of(input).device));
  reduce_as<T>(which, input, result, options);
  return result;
}

}  // namespace detail

/// How many elements are not zero. NaN is not zero.
template <Input In>
[[nodiscard]] Scalar<std::int64_t> count_nonzero(const In& input, const NamedReduceOptions& options = {}) {
  return detail::reduce_as<std::int64_t>(detail::Reduction::count_nonzero, input, options);
}
template <Input In, Output Out>
void count_nonzero(const In& input, const Out& output, const NamedReduceOptions& options = {}) {
  detail::reduce_as<std::int64_t>(detail::Reduction::count_nonzero, input, output, options);
}

/// How many bits are set in all.
template <Input In>
[[nodiscard]] Scalar<std::int64_t> popcount(const In& input, const NamedReduceOptions& options = {}) {
  return detail::reduce_as<std::int64_t>(detail::Reduction::popcount, input, options);
}
template <Input In, Output Out>
void popcount(const In& input, const Out& output, const NamedReduceOptions& options = {}) {
  detail::reduce_as<std::int64_t>(detail::Reduction::popcount, input, output, options);
}

/// Whether some element is not zero.
template <Input In>
[[nodiscard]] Scalar<bool> any(const In& input, const NamedReduceOptions& options = {}) {
  return detail::reduce_as<bool>(detail::Reduction::any, input, options);
}
template <Input In, Output Out>
void any(const In& input, const Out& output, const NamedReduceOptions& options = {}) {
  detail::reduce_as<bool>(detail::Reduction::any, input, output, options);
}

/// Whether no element is zero.
template <Input In>
[[nodiscard]] Scalar<bool> all(const In& input, const NamedReduceOptions& options = {}) {
  return detail::reduce_as<bool>(detail::Reduction::all, input, options);
}
template <Input In, Output Out>
void all(const In& input, const Out& output, const NamedReduceOptions& options = {}) {
  detail::reduce_as<bool>(detail::Reduction::all, input, output, options);
}

/// The lowest position of the least element, or of a NaN. An empty input is an error.
template <Input In>
[[nodiscard]] Scalar<std::int64_t> argmin(const In& input, const NamedReduceOptions& options = {}) {
  return detail::reduce_as<std::int64_t>(detail::Reduction::argmin, input, options);
}
template <Input In, Output Out>
void argmin(const In& input, const Out& output, const NamedReduceOptions& options = {}) {
  detail::reduce_as<std::int64_t>(detail::Reduction::argmin, input, output, options);
}

/// The same for the greatest.
template <Input In>
[[nodiscard]] Scalar<std::int64_t> argmax(const In& input, const NamedReduceOptions& options = {}) {
  return detail::reduce_as<std::int64_t>(detail::Reduction::argmax, input, options);
}
template <Input In, Output Out>
void argmax(const In& input, const Out& output, const NamedReduceOptions& options = {}) {
  detail::reduce_as<std::int64_t>(detail::Reduction::argmax, input, output, options);
}

}  // namespace upsweep
