// Lambdas that are bound to tables and scalars, and pass them on in the form that suits their other operands: traced,
// or the host's. Nothing here is for users.
#pragma once

#include "upsweep/array/table.hpp"

namespace upsweep::detail {

/// A scalar argument of a monoid, which a kernel reads as a table without axes.
template <class T>
struct ScalarArgument {
  TracedAs<T> traced() const {
    std::array<Value, field_count<T>> fields;
    table_load(table_number(node), std::uint64_t{0}, layout_of<T>().types, fields);
    return from_fields<T>(fields);
  }

  T plain() const {
    T value{};
    read_element(node, 0, &value);
    return value;
  }

  Node node;
};

/// Gives what the lambda gets for a bound argument, beside an operand like `Beside`.
template <class Beside, class Held>
decltype(auto) passed(const Held& held) {
  if constexpr (is_traced<Beside> && requires { held.traced(); }) {
    return held.traced();
  } else if constexpr (requires { held.plain(); }) {
    return held.plain();
  } else {
    return (held);
  }
}

struct NoTable {};

/// Each of `tables` that is one takes the place of the operand at its position.
template <class F, class... Table>
struct BoundToTables {
  template <class Held, class Operand>
  static decltype(auto) pick(const Held& held, const Operand& operand) {
    if constexpr (AnyTable<Held>) {
      return passed<Operand>(held);
    } else {
      return (operand);
    }
  }

  template <class... Operand>
  auto operator()(const Operand&... operands) const
      -> decltype(std::declval<const F&>()(pick(std::declval<const Table&>(), operands)...)) {
    return std::apply([&](const Table&... each) { return function(pick(each, operands)...); }, tables);
  }

  F function;
  std::tuple<Table...> tables;
};

template <class T>
auto table_among(const T& argument) {
  if constexpr (AnyTable<T>) {
    return argument;
  } else {
    return NoTable{};
  }
}

template <class F, class... Argument>
auto bound_to_tables(F function, const Argument&... arguments) {
  if constexpr ((AnyTable<Argument> || ...)) {
    return BoundToTables<F, decltype(table_among(arguments))...>{std::move(function), {table_among(arguments)...}};
  } else {
    return function;
  }
}

template <class T>
auto held_argument(const T& argument) {
  if constexpr (AnyTable<T>) {
    return argument;
  } else if constexpr (Input<T>) {
    static_assert(
        requires { argument.get(); }, "A monoid has no position to read an array at. Fix: pass table(array).");
    memory_of(argument).require_one();
    return ScalarArgument<ElementOf<T>>{Node::scalar(memory_of(argument))};
  } else {
    return ScalarArgument<T>{constant_node(argument)};
  }
}

template <class F, class... Argument>
auto bound_to_arguments(F combine, const Argument&... arguments) {
  return [combine = std::move(combine), ... held = held_argument(arguments)]<class T>(const T& a, const T& b) {
    return combine(a, b, passed<T>(held)...);
  };
}

}  // namespace upsweep::detail
