// Lambdas that store where they like.
#pragma once

#include "upsweep/array/call.hpp"

namespace upsweep {
namespace detail {

extern const OpSpec for_each_spec;

template <class T>
Typed<T> atomic_on(const Slot<T>& slot, Atomic kind, const auto& value, const auto& expected) {
  static_assert(ScalarType<T>, "Atomics take tables of numbers. Fix: keep that field in an array of its own.");
  return table_atomic(slot.table, slot.position, kind, assigned<Typed<T>>(value), assigned<Typed<T>>(expected));
}

template <ScalarType T>
T atomic_on(T& slot, Atomic kind, const auto& value, const auto& expected) {
  const T before = slot, given = assigned<T>(value);
  if (kind < Atomic::exchange) slot = combine_numbers(static_cast<Op>(kind), before, given);
  if (kind == Atomic::exchange || (kind > Atomic::exchange && to_bits(before) == to_bits(assigned<T>(expected))))
    slot = given;
  return before;
}

}  // namespace detail

/// Calls `function` once for each position, in no order. The arguments are as for map(), and the function may store to
/// a writable() one, as in `out[i] = x`. Two positions may use one element only if both read it, or both are atomic.
template <class F, class... Argument>
void for_each(F function, const Argument&... arguments) {
  using Elements = std::tuple<typename detail::Operand<Argument>::Element...>;
  const auto bound = detail::bound_to_tables(std::move(function), arguments...);
  const detail::Lambda lambda{
      &bound, detail::call_traced<decltype(bound), void, typename detail::Operand<Argument>::Element...>,
      &layout_of<Elements>(), nullptr};
  auto nodes = detail::operand_nodes(arguments...);
  detail::Call(detail::for_each_spec)
      .with(detail::Role::x, detail::Node::map(detail::Node::function(lambda), nodes))
      .run();
}

// These take a writable table of numbers of 32 or 64 bits, or a row of one, and return what the element was before.

/// Combines `value` into `table[index]`.
auto atomic(const auto& table, const auto& index, const auto& value, Op op = Op::add) {
  return detail::atomic_on(table[index], static_cast<detail::Atomic>(op), value, value);
}

auto atomic_exchange(const auto& table, const auto& index, const auto& value) {
  return detail::atomic_on(table[index], detail::Atomic::exchange, value, value);
}

/// Stores `value` if the element has the bits of `expected`.
auto atomic_cas(const auto& table, const auto& index, const auto& expected, const auto& value) {
  return detail::atomic_on(table[index], detail::Atomic::compare_exchange, value, expected);
}

}  // namespace upsweep
