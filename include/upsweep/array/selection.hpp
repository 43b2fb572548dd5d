// Order statistics without a sort, and the first match. Keys are ordered as in sort.hpp, which has top_k.
#pragma once

#include "upsweep/array/select.hpp"

namespace upsweep {

struct KthOptions {
  bool largest = false;  ///< Whether places count from the greatest. Equal keys still keep their order.
  /// With these, the result is the first element in order at which their running total is above k, or else the last.
  std::optional<AnyInput> weights{};
  // At most one of these two cuts the input into segments, which each have a result.
  std::optional<Axis> axis{};
  std::optional<AnyInput> offsets{};
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

struct QuantileOptions {
  std::optional<Axis> axis{};
  std::optional<AnyInput> offsets{};
  std::optional<Device> device{};
};

struct FindOptions {
  std::optional<Device> device{};
};

template <class T>
struct Kth {
  Array<T> values;
  Array<std::int64_t> positions;
};

namespace detail {

extern const OpSpec kth_spec, quantile_spec, find_spec;

template <class T>
using QuantileOf = std::conditional_t<std::is_integral_v<T>, double, T>;

}  // namespace detail

/// What a stable sort would put at place `k`, counted from 0, and where that is now. `k` is a number, or an input with
/// one for each line or segment. Where a segment or a count on the device is too short, the result is zeros at -1.
template <Input In, class Place, Output Values, Output Positions>
void kth(const In& input, const Place& k, const Values& values, const Positions& positions,
         const KthOptions& options = {}) {
  detail::Call call(detail::kth_spec, options);
  call.keywords.descending = options.largest;
  if constexpr (std::is_arithmetic_v<Place>) {
    call.keywords.at = {detail::Number::of(k)};
  } else {
    call.with(detail::Role::queries, k);
  }
  call.with(detail::Role::weights, options.weights).of(input);
  call.template run_into<ElementOf<In>, std::int64_t>(values, positions);
}

template <Input In, class Place>
[[nodiscard]] Kth<ElementOf<In>> kth(const In& input, const Place& k, const KthOptions& options = {}) {
  const detail::Fresh<ElementOf<In>> values;
  const detail::Fresh<std::int64_t> positions;
  upsweep::kth(input, k, values, positions, options);
  return {values.array(), positions.array()};
}

/// Interpolates as numpy.quantile does by default. The output has an item for each line or segment, for one `q` after
/// another. That of nothing, or of numbers with a NaN among them, is NaN.
template <Input In, Output Out>
void quantile(const In& input, const std::vector<double>& q, const Out& output, const QuantileOptions& options = {}) {
  detail::Call call(detail::quantile_spec, options);
  for (const double each : q) call.keywords.at.push_back(detail::Number::of(each));
  call.of(input).template run_into<detail::QuantileOf<ElementOf<In>>>(output);
}

template <Input In>
[[nodiscard]] auto quantile(const In& input, const std::vector<double>& q, const QuantileOptions& options = {}) {
  const detail::Fresh<detail::QuantileOf<ElementOf<In>>> found;
  upsweep::quantile(input, q, found, options);
  return found.array();
}

template <Input In, std::floating_point Share, Output Out>
void quantile(const In& input, Share q, const Out& output, const QuantileOptions& options = {}) {
  upsweep::quantile(input, std::vector<double>(1, q), output, options);
}

template <Input In, std::floating_point Share>
[[nodiscard]] auto quantile(const In& input, Share q, const QuantileOptions& options = {}) {
  return upsweep::quantile(input, std::vector<double>(1, q), options);
}

/// The first position that a mask or a predicate keeps, or -1. It stops reading soon after that.
template <Input In, class Keep, Output Out>
void find(const In& input, const Keep& keep, const Out& position, const FindOptions& options = {}) {
  detail::Call call(detail::find_spec, options);
  call.with(detail::Role::keep, detail::keep_node<ElementOf<In>>(keep))
      .of(input)
      .template run_into<std::int64_t>(position);
}

template <Input In, class Keep>
[[nodiscard]] Scalar<std::int64_t> find(const In& input, const Keep& keep, const FindOptions& options = {}) {
  const detail::Fresh<std::int64_t> position;
  upsweep::find(input, keep, position, options);
  return Scalar<std::int64_t>(position.array());
}

}  // namespace upsweep
