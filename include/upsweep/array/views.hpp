// Lazy inputs. A view computes nothing and takes no memory: it becomes part of the operation that reads it.
#pragma once

#include "upsweep/array/call.hpp"

namespace upsweep {
namespace detail {

template <class T, bool has_count, class Describe>
struct View {
  using value_type = T;

  Extent extent;
  Describe describe;
};

template <class T, bool has_count, class Describe>
View<T, has_count, Describe> make_view(Extent extent, Describe describe) {
  return {std::move(extent), std::move(describe)};
}

template <class T>
Extent extent_of(const Array<T>& array) {
  return {array.size(), array.device(), {}};
}
template <class T>
Extent extent_of(const Counted<T>& counted) {
  return {counted.items.size(), counted.items.device(), counted.count};
}
template <class T, bool has_count, class Describe>
const Extent& extent_of(const View<T, has_count, Describe>& view) {
  return view.extent;
}

template <class T>
void describe_input(Call& call, const Array<T>& array) {
  call.read(memory_of(array));
}
template <class T>
void describe_input(Call& call, const Counted<T>& counted) {
  call.read(memory_of(counted.items));
  call.take(memory_of(counted.count));
}
template <class T, bool has_count, class Describe>
void describe_input(Call& call, const View<T, has_count, Describe>& view) {
  view.describe(call);
}

/// Whether only the device knows the length.
template <class T>
constexpr bool is_counted = false;
template <class T>
constexpr bool is_counted<Counted<T>> = true;
template <class T, class Describe>
constexpr bool is_counted<View<T, true, Describe>> = true;

/// Whether an argument of map() or zip() is one element on a device.
template <class T>
bool is_device_scalar(const T& argument) {
  if constexpr (requires { argument.is_whole(); }) return argument.is_whole();
  return requires { argument.get(), memory_of(argument); };
}

}  // namespace detail

/// An Array, a Counted or a view.
template <class T>
concept Input = requires(const T& input) { detail::extent_of(input); };

template <Input In>
using ElementOf = typename In::value_type;

namespace detail {

/// An argument of map() or zip() is an input, or one value that stands at every position.
template <class T>
struct Operand {
  using Element = T;
  static std::optional<Extent> extent(const T& /*value*/) { return {}; }
  static void describe(Call& call, const T& value, std::size_t size) { call.constant(element_of(value), size); }
};

template <Input In>
struct Operand<In> {
  using Element = ElementOf<In>;
  static std::optional<Extent> extent(const In& input) {
    if (is_device_scalar(input)) return {};
    return extent_of(input);
  }
  static void describe(Call& call, const In& input, std::size_t size) {
    if constexpr (requires { memory_of(input); }) {
      if (is_device_scalar(input)) return call.broadcast(memory_of(input), size);
    }
    describe_input(call, input);
  }
};

}  // namespace detail

/// Tuples of the arguments' elements. A number, a struct or a Scalar among them stands at every position.
template <class... Argument>
auto zip(const Argument&... arguments) {
  static_assert((Input<Argument> || ...), "No argument has a length. Fix: pass at least one array or view.");
  detail::Extent extent = detail::common_extent({detail::Operand<Argument>::extent(arguments)...});
  const auto adopt_device = [&]<class T>(const T& argument) {
    if constexpr (requires { memory_of(argument); }) extent.device = extent.device.value_or(argument.device());
  };
  (adopt_device(arguments), ...);
  const std::size_t size = extent.size;
  return detail::make_view<std::tuple<typename detail::Operand<Argument>::Element...>,
                           (detail::is_counted<Argument> || ...)>(std::move(extent), [=](detail::Call& call) {
    (detail::Operand<Argument>::describe(call, arguments, size), ...);
    call.zip(sizeof...(Argument));
  });
}

/// `function` of the arguments' elements, which are as for zip(). A scalar that is passed here can change from call to
/// call for free; one that the lambda captures is compiled in.
template <class F, class... Argument>
auto map(F function, const Argument&... arguments) {
  using Result = typename detail::HostResult<F, typename detail::Operand<Argument>::Element...>::type;
  const auto zipped = zip(arguments...);
  return detail::make_view<Result, (detail::is_counted<Argument> || ...)>(
      zipped.extent, [function, describe = zipped.describe](detail::Call& call) {
        describe(call);
        call.map(detail::lambda_of<Result, typename detail::Operand<Argument>::Element...>(function));
      });
}

template <class T>
auto constant(const T& value, std::size_t size) {
  return detail::make_view<T, false>({size, {}, {}},
                                     [=](detail::Call& call) { call.constant(detail::element_of(value), size); });
}

/// first, first + 1, and so on.
template <ScalarType T = std::int64_t>
auto counting(std::size_t size, std::type_identity_t<T> first = {}) {
  const auto positions =
      detail::make_view<std::uint64_t, false>({size, {}, {}}, [=](detail::Call& call) { call.positions(size); });
  return map([](auto position, auto start) { return cast<T>(start + position); }, positions, first);
}

/// Element i is `values[indices[i]]`, or `fill` where that index is negative or past the end.
template <Input Values, Input Indices>
auto gathered(const Values& values, const Indices& indices, const ElementOf<Values>& fill = {}) {
  detail::Extent extent = detail::extent_of(indices);
  if (!extent.device) extent.device = detail::extent_of(values).device;
  return detail::make_view<ElementOf<Values>, detail::is_counted<Indices>>(std::move(extent), [=](detail::Call& call) {
    detail::describe_input(call, indices);
    call.gather([&] { detail::describe_input(call, values); }, detail::element_of(fill));
  });
}

/// Elements 0, step, 2 step, and so on.
template <Input In>
auto strided(const In& input, std::int64_t step) {
  static_assert(!detail::is_counted<In>, "The result's count would be unknown. Fix: take() from the strided view.");
  if (step < 1) {
    throw Error(ErrorKind::argument, "strided was given a step of " + std::to_string(step),
                "use a step of 1 or more, and reversed() to go backwards.");
  }
  detail::Extent extent = detail::extent_of(input);
  const std::size_t size = extent.size = extent.size / step + (extent.size % step != 0 ? 1 : 0);
  return detail::make_view<ElementOf<In>, false>(std::move(extent), [=](detail::Call& call) {
    call.strided([&] { detail::describe_input(call, input); }, step, size);
  });
}

template <Input In>
auto reversed(const In& input) {
  return detail::make_view<ElementOf<In>, detail::is_counted<In>>(detail::extent_of(input), [=](detail::Call& call) {
    call.reversed([&] { detail::describe_input(call, input); });
  });
}

/// Element i is `input[i - distance]`, or `fill` where there is none: a distance of 1 gives each element's predecessor.
template <Input In>
auto shifted(const In& input, std::int64_t distance, const ElementOf<In>& fill = {}) {
  return detail::make_view<ElementOf<In>, detail::is_counted<In>>(detail::extent_of(input), [=](detail::Call& call) {
    call.shifted([&] { detail::describe_input(call, input); }, distance, detail::element_of(fill));
  });
}

/// The first `count` elements, or all if there are fewer. Nothing waits to learn the count.
template <Input In>
auto take(const In& input, const Scalar<std::int64_t>& count) {
  static_assert(!detail::is_counted<In>, "The input has a count already. Fix: take() from its `items`.");
  return detail::make_view<ElementOf<In>, true>({detail::extent_of(input).size, count.device(), count},
                                                [=](detail::Call& call) {
                                                  detail::describe_input(call, input);
                                                  call.take(memory_of(count));
                                                });
}

}  // namespace upsweep
