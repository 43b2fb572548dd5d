// The functions of base/math.hpp, on traced values.
#pragma once

#include <string_view>

#include "upsweep/base/math.hpp"
#include "upsweep/dsl/value.hpp"

namespace upsweep {

template <ScalarType To>
Typed<To> cast(Value value) {
  return value.as(type_of<To>);
}

template <ScalarType To>
Typed<To> reinterpret(Value value) {
  return value.bits_as(type_of<To>);
}

template <ScalarType To>
Typed<To> bitcast(Value value) {
  return reinterpret<To>(value);
}

/// `condition ? a : b`, with both sides evaluated.
Value where(Value condition, Value a, Value b);
Record where(Value condition, const Record& a, const Record& b);

/// The same for structs, field by field.
template <class Condition, class Struct>
  requires(std::is_aggregate_v<Struct> || detail::TupleLike<Struct>)
Struct where(const Condition& condition, Struct a, const Struct& b) {
  detail::for_each_field([&](auto& field, const auto& other) { field = where(condition, field, other); }, a, b);
  return a;
}

Value minimum(Value a, Value b);
Value maximum(Value a, Value b);
Value abs(Value x);
Value clip(Value x, Value low, Value high);
Value sign(Value x);
Value isnan(Value x);
Value isinf(Value x);
Value isfinite(Value x);
Value mul_high(Value a, Value b);

Value count_ones(Value x);
Value leading_zeros(Value x);
Value trailing_zeros(Value x);

Value sqrt(Value x);
Value floor(Value x);
Value ceil(Value x);
Value trunc(Value x);
Value rint(Value x);
Value exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value sin(Value x);
Value cos(Value x);
Value tanh(Value x);
Value pow(Value base, Value exponent);
Value fmod(Value a, Value b);
/// `a * b + c` with one rounding. No device fuses the two by itself.
Value fma(Value a, Value b, Value c);

Value rsqrt(Value x);
Value exp2(Value x);
Value log2(Value x);
Value log10(Value x);
Value tan(Value x);
Value arctan2(Value y, Value x);
Value erf(Value x);
Value logaddexp(Value a, Value b);
Value softplus(Value x);
Value sigmoid(Value x);

/// Records the first fault for the host, and carries on. `value` takes the place of a "{}" in the message.
void trap(std::string_view message, Value value = 0);
void trap_if(Value condition, std::string_view message, Value value = 0);

}  // namespace upsweep
