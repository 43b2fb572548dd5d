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

/// The type of `condition ? a : b`.
template <class A, class B>
using Either = std::conditional_t<std::is_same_v<A, B>, A, Promoted<A, B>>;

/// Throws the error of a trap, with `value` in place of the message's "{}".
[[noreturn]] void throw_trap(std::string_view message, Type type, std::uint64_t value,
                             ErrorKind kind = ErrorKind::trap);

}  // namespace detail

/// As static_cast, except that a float saturates on its way to an integer, and NaN becomes 0.
template <ScalarType To, ScalarType From>
To cast(From value) {
  if constexpr (detail::HalfType<To> || detail::HalfType<From>) {
    if constexpr (detail::HalfType<To>) {
      return To(static_cast<float>(value));
    } else {
      return cast<To>(static_cast<float>(value));
    }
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

using std::ceil, std::cos, std::exp, std::expm1, std::floor, std::fma, std::fmod, std::isnan, std::log, std::log1p,
    std::pow, std::rint, std::sin, std::sqrt, std::tanh, std::trunc;

/// On the host a trap throws at once.
template <std::same_as<bool> Condition, ScalarType T = int>
void trap_if(Condition condition, std::string_view message, T value = 0) {
  if (condition) detail::throw_trap(message, type_of<T>, detail::to_bits(value));
}

}  // namespace upsweep
