// Calls a user's generic lambda on traced values.
#pragma once

#include <span>

#include "upsweep/base/layout.hpp"
#include "upsweep/dsl/typed.hpp"

namespace upsweep::detail {

template <class T>
using TracedScalar = Typed<T>;

template <template <class> class Leaf, class T>
struct Rebind<Leaf, Typed<T>> {
  using type = Leaf<T>;
};

/// What a lambda receives in place of a T.
template <class T>
using TracedAs = typename Rebind<TracedScalar, T>::type;

/// The host's numbers, in the structs and tuples that traced values come in.
template <class T>
using PlainAs = typename Rebind<std::type_identity_t, T>::type;

template <class... Field>
constexpr bool any_traced(List<Field...> /*fields*/) {
  return AnyTraced<Field...>;
}

/// Whether some field of a T is traced.
template <class T>
constexpr bool is_traced = any_traced(FieldsOf<T>{});

/// Puts the fields of `object` side by side.
template <class T>
void store_fields(const T& object, std::span<Value> fields) {
  std::size_t next = 0;
  for_each_field([&](const auto& field) { fields[next++] = Value(field); }, object);
}

template <class T>
TracedAs<T> from_fields(std::span<const Value> fields) {
  TracedAs<T> object;
  std::size_t next = 0;
  for_each_field([&](auto& field) { field = fields[next++]; }, object);
  return object;
}

template <class Host, class InKernel>
constexpr bool agrees = true;
template <class Host, class T>
constexpr bool agrees<Host, Typed<T>> = type_of<Host> == type_of<T>;  // NOLINT(misc-redundant-expression)

template <class... Host, class... InKernel>
constexpr bool fields_agree(List<Host...> /*on_host*/, List<InKernel...> /*in_kernel*/) {
  return (agrees<Host, InKernel> && ...);
}

// Unlike std::is_invocable, this adds few lines to an error in the lambda's body.
template <class F, class... Argument>
concept Callable = requires(const F& function, const Argument&... arguments) { function(arguments...); };

template <class F, class... Argument>
using ResultOf = std::remove_cvref_t<std::invoke_result_t<const F&, const Argument&...>>;

/// Such as a std::vector. A std::array is one element.
template <class T>
concept Container = !TupleLike<T> && requires(const T& container) { container.begin(); };

/// A struct that reaches a lambda as a tuple.
template <class T>
concept LosesNames = !TupleLike<T> && TupleLike<TracedAs<T>>;

/// Whether `F` takes traced values. If not, one assertion says why, and callers go no further.
template <class F, class... Argument>
constexpr bool is_traceable() {
  constexpr bool traceable = Callable<F, TracedAs<Argument>...>;
  if constexpr (Container<F>) {
    static_assert(traceable,
                  "A mask is an Array or a view, not a host container. "
                  "Fix: pass wrap(container) on the cpu, or Array(device, container).");
  } else if constexpr ((LosesNames<Argument> || ...)) {
    static_assert(traceable,
                  "The lambda cannot be called with traced values, among which a plain struct is a tuple. "
                  "Fix: declare its parameters `auto`, and write `auto [a, b] = x;`; or keep x.a with "
                  "`template <class T> struct S { T a, b; };`.");
  } else {
    static_assert(traceable,
                  "The lambda cannot be called with traced values. Fix: give it one `auto` parameter for each input, "
                  "use upsweep's cast<T>, sqrt, maximum and so on, compare tuples field by field, and return only "
                  "numbers, tuples or struct templates.");
  }
  return traceable;
}

template <class F, class... Argument>
constexpr bool agrees_with_host() {
  if constexpr (is_traceable<F, Argument...>()) {
    return fields_agree(FieldsOf<ResultOf<F, Argument...>>{}, FieldsOf<ResultOf<F, TracedAs<Argument>...>>{});
  }
  return true;
}

/// What `F` returns on the host, which names the types of what it returns in a kernel.
template <class F, class... Argument>
struct HostResult {
  static_assert(std::is_invocable_v<const F&, const Argument&...>,
                "The lambda cannot be called with these elements. Fix: give it one `auto` parameter for each input.");
  using type = ResultOf<F, Argument...>;
  static_assert(!std::is_void_v<type> && !std::is_base_of_v<Traced, type>,
                "The lambda must return a number or a struct of them. Fix: declare its parameters `auto`.");
  static_assert(
      agrees_with_host<F, Argument...>(),
      "The lambda returns another type on the host than in a kernel: C's abs(int) or exp(double) may be standing in. "
      "Fix: write upsweep::abs, upsweep::exp and so on.");
};

/// Calls `*function` on the fields in `operands`, and puts the fields of what it returns in `result`.
template <class F, class Result, class... Argument>
void call_traced(const void* function, std::span<const Value> operands, std::span<Value> result) {
  if constexpr (is_traceable<F, Argument...>()) {
    std::tuple<TracedAs<Argument>...> arguments;
    std::size_t next = 0;
    for_each_field([&](auto& field) { field = operands[next++]; }, arguments);
    if constexpr (std::is_void_v<Result>) {
      std::apply(*static_cast<const F*>(function), std::as_const(arguments));
    } else {
      const auto returned = std::apply(*static_cast<const F*>(function), std::as_const(arguments));
      static_assert(field_count<decltype(returned)> == field_count<Result>,
                    "The lambda returns the wrong number of fields. Fix: return a struct like the identity from an "
                    "operator, and one truth value from a predicate.");
      store_fields(returned, result);
    }
  }
}

template <class... Field>
constexpr bool are_scalars(List<Field...> /*fields*/) {
  return (ScalarType<std::remove_const_t<Field>> && ...);
}

/// Calls a lambda on the bits of some fields, and gives those of its result.
using HostCall = void (*)(const void* function, const std::uint64_t* operands, std::uint64_t* result);

template <class F, class Result, class... Argument>
void call_on_host(const void* function, const std::uint64_t* operands, std::uint64_t* result) {
  std::tuple<PlainAs<Argument>...> arguments;
  for_each_field([&]<class T>(T& field) { field = from_bits<T>(*operands++); }, arguments);
  const auto returned =
      convert<PlainAs<Result>>(std::apply(*static_cast<const F*>(function), std::as_const(arguments)));
  for_each_field([&](auto field) { *result++ = to_bits(field); }, returned);
}

/// Gives null for a function that is written for traced values alone.
template <class F, class Result, class... Argument>
constexpr HostCall host_call() {
  if constexpr (!Callable<F, TracedAs<Argument>...>) {
    return nullptr;  // Its mistake is reported elsewhere, and once is enough.
  } else if constexpr (Callable<F, PlainAs<Argument>...>) {
    using Returned = ResultOf<F, PlainAs<Argument>...>;
    if constexpr (!std::is_void_v<Returned>) {
      if constexpr (are_scalars(FieldsOf<Returned>{}) && field_count<Returned> == field_count<Result>)
        return call_on_host<F, Result, Argument...>;
    }
  }
  return nullptr;
}

}  // namespace upsweep::detail
