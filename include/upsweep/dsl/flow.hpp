// Loops and branches that depend on the data, and print(), for lambdas. Each is plain C++ on the host's numbers.
#pragma once

#include <source_location>

#include "upsweep/base/callback.hpp"
#include "upsweep/dsl/lambda.hpp"

namespace upsweep {
namespace detail {

/// `state` has the current fields when a callback starts and when this returns. `step` leaves the next ones there.
void trace_loop(std::span<Value> state, Callback<Value&> condition, Callback<> step, std::source_location location);
/// Each branch leaves its fields in `result`, which starts with values of their types.
void trace_branch(Value test, std::span<Value> result, Callback<> if_true, Callback<> if_false);
bool is_tracing();
void trace_print(std::string_view message, std::span<const Value> values);

template <class F, class... Argument>
constexpr bool returns_traced = is_traced<ResultOf<F, Argument...>>;

/// A function is tried on the host's numbers only if those before it have shown nothing traced.
template <class Condition, class Step, class State>
constexpr bool is_traced_loop() {
  if constexpr (!is_traced<State>) {
    if constexpr (!returns_traced<Condition, State>) return returns_traced<Step, State>;
  }
  return true;
}

/// Casts field by field, where either side may be traced.
template <class To, class From>
To assigned(const From& from) {
  To to{};
  const auto assign = []<class Target, class Source>(Target& target, const Source& source) {
    static_assert(is_float(type_of<OnHost<Target>>) || !is_float(type_of<OnHost<Source>>),
                  "A float would be truncated to an integer. Fix: start the loop from a float, such as 0.0F.");
    target = cast<OnHost<Target>>(source);
  };
  for_each_field(assign, to, from);
  return to;
}

template <class A, class B>
auto branch_result() {
  if constexpr (is_leaf<A> && is_leaf<B>) {
    return Either<OnHost<A>, OnHost<B>>{};
  } else {
    static_assert(std::is_same_v<FieldsOf<PlainAs<A>>, FieldsOf<PlainAs<B>>>,
                  "The branches of cond() return structs with different fields. Fix: cast<T>() them to agree.");
    return std::conditional_t<is_traced<A>, PlainAs<A>, A>{};
  }
}

}  // namespace detail

/// `while (condition(state)) state = step(state);`, and then returns the state: a number, or a struct or tuple of them.
/// It keeps the types that it starts with.
template <class Condition, class Step, class State>
auto loop(const Condition& condition, const Step& step, State state,
          std::source_location location = std::source_location::current()) {
  if constexpr (detail::is_traced_loop<Condition, Step, State>()) {
    std::array<Value, detail::field_count<State>> fields;
    const auto current = [&] { return detail::from_fields<State>(fields); };
    detail::store_fields(state, fields);
    detail::trace_loop(
        fields, [&](Value& goes_on) { goes_on = Value(condition(current())); },
        [&] { detail::store_fields(detail::assigned<detail::TracedAs<State>>(step(current())), fields); }, location);
    return current();
  } else {
    while (condition(std::as_const(state))) state = detail::assigned<State>(step(std::as_const(state)));
    return state;
  }
}

/// `test ? if_true() : if_false()`. Unlike where(), it runs only the chosen one. Both may return nothing.
template <class Test, class IfTrue, class IfFalse>
auto cond(const Test& test, const IfTrue& if_true, const IfFalse& if_false) {
  using A = detail::ResultOf<IfTrue>;
  using B = detail::ResultOf<IfFalse>;
  if constexpr (std::is_void_v<A> || std::is_void_v<B>) {
    if constexpr (detail::AnyTraced<Test>) {
      detail::trace_branch(test, {}, if_true, if_false);
    } else {
      test ? void(if_true()) : void(if_false());
    }
  } else {
    using Plain = decltype(detail::branch_result<A, B>());
    using Traced = detail::TracedAs<Plain>;
    if constexpr (detail::AnyTraced<Test>) {
      std::array<Value, detail::field_count<Plain>> fields;
      detail::store_fields(Plain{}, fields);
      detail::trace_branch(
          test, fields, [&] { detail::store_fields(if_true(), fields); },
          [&] { detail::store_fields(if_false(), fields); });
      return detail::from_fields<Plain>(fields);
    } else {
      using Result = std::conditional_t<detail::is_traced<A> || detail::is_traced<B>, Traced, Plain>;
      return test ? detail::assigned<Result>(if_true()) : detail::assigned<Result>(if_false());
    }
  }
}

/// For a branch that stores or prints, and has no other side.
template <class Test, class IfTrue>
void cond(const Test& test, const IfTrue& if_true) {
  upsweep::cond(test, if_true, [] {});
}

/// Writes a line to standard output when the lambda runs, with the next value in place of each "{}".
template <class... T>
  requires(ScalarType<HostType<T>> && ...)
void print(std::string_view message, const T&... values) {
  if constexpr (!detail::AnyTraced<T...>) {
    if (!detail::is_tracing()) {
      const std::array<std::uint64_t, sizeof...(T)> bits{detail::to_bits(values)...};
      return detail::print_bits(message, {type_of<T>...}, bits.data());
    }
  }
  detail::trace_print(message, std::array<Value, sizeof...(T)>{Value(values)...});
}

}  // namespace upsweep
