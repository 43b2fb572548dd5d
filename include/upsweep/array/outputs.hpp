// Lazy outputs. Each runs once for every element that an operation produces, on its way to memory.
#pragma once

#include "upsweep/array/call.hpp"

namespace upsweep {
namespace detail {

struct Discard {};

template <class Out, class F>
struct Into {
  Out output;
  F function;
};

template <class... Out>
struct Unzip {
  std::tuple<Out...> outputs;
};

/// describe<T>() pushes a sink for elements of type T. Stored<T> is the type that a built-in operator accumulates in.
template <class Out>
struct OutputTraits;

template <class Element>
struct OutputTraits<Array<Element>> {
  template <class>
  using Stored = Element;
  static std::optional<Device> device(const Array<Element>& array) { return array.device(); }
  template <class T>
  static void describe(Call& call, const Array<Element>& array) {
    static_assert(field_count<T> == field_count<Element>,
                  "The output's elements have other fields than the result's. Fix: convert with into() or unzip().");
    call.write(memory_of(array));
  }
};

template <class Element>
struct OutputTraits<Scalar<Element>> : OutputTraits<Array<Element>> {};

template <class Element>
struct OutputTraits<Reduced<Element>> : OutputTraits<Array<Element>> {};

template <>
struct OutputTraits<Discard> {
  template <class T>
  using Stored = T;
  static std::optional<Device> device(Discard /*nothing*/) { return {}; }
  template <class T>
  static void describe(Call& call, Discard /*nothing*/) {
    call.discard(field_count<T>);
  }
};

template <class Out, class F>
struct OutputTraits<Into<Out, F>> {
  template <class T>
  using Stored = T;
  static std::optional<Device> device(const Into<Out, F>& into) { return OutputTraits<Out>::device(into.output); }
  template <class T>
  static void describe(Call& call, const Into<Out, F>& into) {
    using Result = typename HostResult<F, T>::type;
    OutputTraits<Out>::template describe<Result>(call, into.output);
    call.into(lambda_of<Result, T>(into.function));
  }
};

template <class... Out>
struct OutputTraits<Unzip<Out...>> {
  template <class... Member>
  static std::tuple<typename OutputTraits<Out>::template Stored<Member>...> stored(List<Member...>);
  template <class T>
  using Stored = decltype(stored(MembersOf<T>{}));

  static std::optional<Device> device(const Unzip<Out...>& unzip) {
    std::optional<Device> found;
    std::apply([&](const Out&... each) { ((found = found ? found : OutputTraits<Out>::device(each)), ...); },
               unzip.outputs);
    return found;
  }
  template <class T>
  static void describe(Call& call, const Unzip<Out...>& unzip) {
    static_assert(MembersOf<T>::size == sizeof...(Out),
                  "unzip() needs one output for each member. Fix: pass discard for those that you do not want.");
    if constexpr (MembersOf<T>::size == sizeof...(Out)) {
      [&]<class... Member, std::size_t... i>(List<Member...>, std::index_sequence<i...>) {
        (OutputTraits<Out>::template describe<Member>(call, std::get<i>(unzip.outputs)), ...);
      }(MembersOf<T>{}, std::index_sequence_for<Out...>{});
    }
    call.unzip(sizeof...(Out));
  }
};

}  // namespace detail

/// An Array, a Scalar, or what into(), unzip() and discard give.
template <class T>
concept Output = requires(const T& output) { detail::OutputTraits<T>::device(output); };

/// Stores nothing.
inline constexpr detail::Discard discard;

/// Stores `function` of each result in `output`.
template <Output Out, class F>
detail::Into<Out, F> into(const Out& output, F function) {
  return {output, std::move(function)};
}

/// Sends each member of a struct or tuple to an output of its own.
template <Output... Out>
detail::Unzip<Out...> unzip(const Out&... outputs) {
  return {{outputs...}};
}

namespace detail {

template <class Out>
std::optional<Device> device_of(const Out& output) {
  return OutputTraits<Out>::device(output);
}

template <class T, class Out>
void describe_output(Call& call, const Out& output) {
  OutputTraits<Out>::template describe<T>(call, output);
}

}  // namespace detail
}  // namespace upsweep
