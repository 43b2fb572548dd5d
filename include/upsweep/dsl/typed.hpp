// Operators and functions on Typed values. Each result has the type that the same expression has on the host, so
// `auto`, `decltype` and assignment mean in a lambda what they do there.
#pragma once

#include <limits>

#include "upsweep/dsl/math.hpp"

namespace upsweep {
namespace detail {

template <class T>
struct HostTypeOf {
  using type = T;
};
template <class T>
struct HostTypeOf<Typed<T>> {
  using type = T;
};

template <class T>
using OnHost = typename HostTypeOf<T>::type;

/// Typed values and numbers, but not numbers alone.
template <class... T>
concept TypedOperands = AnyTraced<T...> && (ScalarType<OnHost<T>> && ...);

/// An unscoped enum may be stored as unsigned, and yet compute as an int.
template <class T>
Value as_operand(const T& operand) {
  if constexpr (std::is_enum_v<OnHost<T>> && std::is_convertible_v<OnHost<T>, int>) {
    return Value(operand).as(type_of<Promoted<OnHost<T>>>);
  } else {
    return Value(operand);
  }
}

}  // namespace detail

/// The type that a lambda's value has on the host, for traits: `std::is_signed_v<HostType<decltype(x)>>`.
template <class T>
using HostType = detail::OnHost<std::remove_cvref_t<T>>;

// Operands go by value, so that a lambda need not capture a constexpr local.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define UPSWEEP_UNARY(op)                                     \
  template <class T>                                          \
  auto operator op(const Typed<T>& a) {                       \
    return Typed<decltype(op T{})>(op detail::as_operand(a)); \
  }
#define UPSWEEP_BINARY(op)                                                                              \
  template <class A, detail::TypedOperands<A> B>                                                        \
  auto operator op(A a, B b) {                                                                          \
    return Typed<decltype(detail::OnHost<A> {} op detail::OnHost<B>(1))>(detail::as_operand(a)          \
                                                                             op detail::as_operand(b)); \
  }
#define UPSWEEP_FUNCTION(name)                                                                              \
  template <class... A>                                                                                     \
    requires detail::TypedOperands<A...>                                                                    \
  auto name(A... a) {                                                                                       \
    return Typed<decltype(upsweep::name(detail::OnHost<A>{}...))>(upsweep::name(detail::as_operand(a)...)); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
UPSWEEP_UNARY(+) UPSWEEP_UNARY(-) UPSWEEP_UNARY(~)

UPSWEEP_BINARY(+) UPSWEEP_BINARY(-) UPSWEEP_BINARY(*) UPSWEEP_BINARY(/) UPSWEEP_BINARY(%)
UPSWEEP_BINARY(&) UPSWEEP_BINARY(|) UPSWEEP_BINARY(^) UPSWEEP_BINARY(<<) UPSWEEP_BINARY(>>)
UPSWEEP_BINARY(==) UPSWEEP_BINARY(!=) UPSWEEP_BINARY(<) UPSWEEP_BINARY(<=) UPSWEEP_BINARY(>) UPSWEEP_BINARY(>=)

UPSWEEP_FUNCTION(where) UPSWEEP_FUNCTION(minimum) UPSWEEP_FUNCTION(maximum) UPSWEEP_FUNCTION(abs)
UPSWEEP_FUNCTION(isnan) UPSWEEP_FUNCTION(count_ones) UPSWEEP_FUNCTION(leading_zeros) UPSWEEP_FUNCTION(trailing_zeros)
UPSWEEP_FUNCTION(sqrt) UPSWEEP_FUNCTION(floor) UPSWEEP_FUNCTION(ceil) UPSWEEP_FUNCTION(trunc) UPSWEEP_FUNCTION(rint)
UPSWEEP_FUNCTION(exp) UPSWEEP_FUNCTION(expm1) UPSWEEP_FUNCTION(log) UPSWEEP_FUNCTION(log1p) UPSWEEP_FUNCTION(sin)
UPSWEEP_FUNCTION(cos) UPSWEEP_FUNCTION(tanh) UPSWEEP_FUNCTION(pow) UPSWEEP_FUNCTION(fmod) UPSWEEP_FUNCTION(fma)
UPSWEEP_FUNCTION(clip) UPSWEEP_FUNCTION(sign) UPSWEEP_FUNCTION(isinf) UPSWEEP_FUNCTION(isfinite)
UPSWEEP_FUNCTION(mul_high) UPSWEEP_FUNCTION(rsqrt) UPSWEEP_FUNCTION(exp2) UPSWEEP_FUNCTION(log2) UPSWEEP_FUNCTION(log10)
UPSWEEP_FUNCTION(tan) UPSWEEP_FUNCTION(arctan2) UPSWEEP_FUNCTION(erf) UPSWEEP_FUNCTION(logaddexp)
UPSWEEP_FUNCTION(softplus) UPSWEEP_FUNCTION(sigmoid)

#undef UPSWEEP_UNARY
#undef UPSWEEP_BINARY
#undef UPSWEEP_FUNCTION

}  // namespace upsweep
// clang-format on

// NOLINTBEGIN(bugprone-std-namespace-modification): C++ allows this one.
template <class T>
struct std::numeric_limits<upsweep::Typed<T>> : std::numeric_limits<T> {};
// NOLINTEND(bugprone-std-namespace-modification)
