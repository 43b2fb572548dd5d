// The functions that lambdas may call, on host values. dsl/math.hpp has the same names on traced values, so one
// generic lambda serves a device and the host alike.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <limits>
#include <string>
#include <string_view>

#include "upsweep/base/error.hpp"
#include "upsweep/base/type.hpp"

namespace upsweep {
namespace detail {

/// The type of `a + b`.
template <class... T>
using Promoted = decltype((+T{} + ...));

template <class A, class B>
Promoted<A, B> either(A a, B b);
template <class T>
T either(T a, T b);

/// The type of `condition ? a : b`.
template <class A, class B>
using Either = decltype(detail::either(A{}, B{}));

/// The type in which <cmath> takes these.
template <class... T>
using Real = decltype((std::exp(+T{}) + ...));

/// The upper half of a product of 128 bits.
std::uint64_t mul_high_bits(std::uint64_t a, std::uint64_t b, bool with_sign);

/// Writes a line to standard output, with the next of the scalars in place of each "{}".
void print_bits(std::string_view message, const Types& types, const std::uint64_t* bits);

/// Throws the error of a trap, with `value` in place of the message's "{}".
[[noreturn]] void throw_trap(std::string_view message, Type type, std::uint64_t value,
                             ErrorKind kind = ErrorKind::trap);

}  // namespace detail

/// As static_cast, except that a float saturates on its way to an integer, and NaN becomes 0.
template <ScalarType To, ScalarType From>
To cast(From value) {
  if constexpr (std::is_enum_v<To>) {
    return static_cast<To>(cast<std::underlying_type_t<To>>(value));
  } else if constexpr (detail::HalfType<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (detail::HalfType<From>) {
    return cast<To>(static_cast<float>(value));
  } else {
    if constexpr (std::is_floating_point_v<From> && is_integer(type_of<To>)) {
      using Limits = std::numeric_limits<To>;
      if (std::isnan(value)) return 0;
      if (value <= static_cast<From>(Limits::min())) return Limits::min();
      if (value >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(value);
  }
}

template <ScalarType To, ScalarType From>
To reinterpret(From value) {
  return std::bit_cast<To>(value);
}

/// This is reinterpret(), under the name that Python has for it.
template <ScalarType To, ScalarType From>
To bitcast(From value) {
  return reinterpret<To>(value);
}

/// `condition ? a : b`, with both sides evaluated.
template <ScalarType C, ScalarType A, ScalarType B>
auto where(C condition, A a, B b) {
  using T = detail::Either<A, B>;
  return condition ? static_cast<T>(a) : static_cast<T>(b);
}

/// NaN propagates, and -0 is below +0.
template <ScalarType A, ScalarType B, class T = detail::Either<A, B>>
T minimum(A left, B right) {
  const auto a = static_cast<T>(left), b = static_cast<T>(right);
  if constexpr (is_float(type_of<T>)) {
    if (std::isnan(+a) || (a == b && std::signbit(+a))) return a;
  }
  return a < b ? a : b;
}

template <ScalarType A, ScalarType B, class T = detail::Either<A, B>>
T maximum(A left, B right) {
  const auto a = static_cast<T>(left), b = static_cast<T>(right);
  if constexpr (is_float(type_of<T>)) {
    if (std::isnan(+a) || (a == b && !std::signbit(+a))) return a;
  }
  return a > b ? a : b;
}

template <ScalarType T>
auto abs(T x) {
  if constexpr (is_float(type_of<T>)) {
    return std::fabs(+x);
  } else {
    using Unsigned = std::make_unsigned_t<decltype(+x)>;
    return x > T{} ? +x : static_cast<decltype(+x)>(Unsigned{0} - static_cast<Unsigned>(+x));
  }
}

template <ScalarType T, ScalarType Low, ScalarType High>
auto clip(T x, Low low, High high) {
  return minimum(maximum(x, low), high);
}

/// -1, 0 or 1. NaN stays NaN.
template <ScalarType T>
auto sign(T x) {
  using Wide = decltype(+x);
  return x > T{} ? Wide{1} : x < T{} ? static_cast<Wide>(-1) : +x;
}

/// The upper half of the product, in the operands' own width.
template <std::integral A, std::integral B, class T = detail::Either<A, B>>
T mul_high(A left, B right) {
  const auto a = static_cast<std::uint64_t>(static_cast<T>(left)),
             b = static_cast<std::uint64_t>(static_cast<T>(right));
  if constexpr (sizeof(T) == 8) {
    return static_cast<T>(detail::mul_high_bits(a, b, std::is_signed_v<T>));
  } else {
    return static_cast<T>(a * b >> 8 * sizeof(T));
  }
}

// Each counts within the operand's own width.
template <std::integral T>
int count_ones(T x) {
  return std::popcount(static_cast<detail::BitsOf<T>>(x));
}
template <std::integral T>
int leading_zeros(T x) {
  return std::countl_zero(static_cast<detail::BitsOf<T>>(x));
}
template <std::integral T>
int trailing_zeros(T x) {
  return std::countr_zero(static_cast<detail::BitsOf<T>>(x));
}

using std::ceil, std::cos, std::erf, std::exp, std::exp2, std::expm1, std::floor, std::fma, std::fmod, std::isfinite,
    std::isinf, std::isnan, std::log, std::log10, std::log1p, std::log2, std::pow, std::rint, std::sin, std::sqrt,
    std::tan, std::tanh, std::trunc;

template <ScalarType T>
  requires std::is_enum_v<T>
bool isnan(T /*x*/) {
  return false;
}

template <ScalarType T>
auto rsqrt(T x) {
  return 1 / std::sqrt(+x);
}

template <ScalarType Y, ScalarType X, class T = detail::Real<Y, X>>
T arctan2(Y y, X x) {
  return std::atan2(cast<T>(y), cast<T>(x));
}

/// log(exp(a) + exp(b)), which does not overflow on the way.
template <ScalarType A, ScalarType B, class T = detail::Real<A, B>>
T logaddexp(A left, B right) {
  const auto a = cast<T>(left), b = cast<T>(right);
  return maximum(a, b) + (a == b ? std::log(T{2}) : std::log1p(std::exp(-std::fabs(a - b))));
}

/// log(1 + exp(x)).
template <ScalarType T>
auto softplus(T x) {
  return logaddexp(x, 0.0F);
}

/// 1 / (1 + exp(-x)).
template <ScalarType From, class T = detail::Real<From>>
T sigmoid(From x) {
  const T small = std::exp(-std::fabs(cast<T>(x)));
  return (x < From{} ? small : 1) / (1 + small);
}

/// On the host a trap throws at once.
template <std::same_as<bool> Condition, ScalarType T = int>
void trap_if(Condition condition, std::string_view message, T value = 0) {
  if (condition) detail::throw_trap(message, type_of<T>, detail::to_bits(value));
}

}  // namespace upsweep
