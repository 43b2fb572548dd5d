// Overloads that only explain a common mistake. Most take it by a conversion, so any real overload is preferred.
#pragma once

#include "upsweep/array/reduce.hpp"
#include "upsweep/array/scan.hpp"
#include "upsweep/array/sort.hpp"

namespace upsweep {
namespace detail {

struct HostContainer {
  template <class T>
    requires(!Input<T> && requires(const T& container) { container.begin(); })
  HostContainer(const T& /*container*/) {
    static_assert(std::is_void_v<T>,
                  "An operation takes an Array or a view, not a host container. "
                  "Fix: pass wrap(container) on the cpu, or Array(device, container).");
  }
};

struct HostOffsets {
  HostContainer offsets;
};

struct Anything {
  Anything(const auto& /*argument*/) {}
};

template <class Element>
struct BareFunction {
  template <class F>
    requires std::is_invocable_v<const F&, Element, Element>
  BareFunction(const F& /*function*/) {
    static_assert(std::is_void_v<F>,
                  "An operator needs its identity. Fix: pass Op::add or the like, or monoid(lambda, identity).");
  }
};

}  // namespace detail

#define UPSWEEP_REFUSE_CONTAINERS(operation)                                                                       \
  Reduced<int> operation(detail::HostContainer, detail::Anything = 0, detail::Anything = 0, detail::Anything = 0); \
  template <Input In>                                                                                              \
  Reduced<int> operation(const In&, detail::HostContainer, detail::Anything = 0, detail::Anything = 0)

UPSWEEP_REFUSE_CONTAINERS(scan);
UPSWEEP_REFUSE_CONTAINERS(scan_states);
UPSWEEP_REFUSE_CONTAINERS(reduce);
UPSWEEP_REFUSE_CONTAINERS(copy);
UPSWEEP_REFUSE_CONTAINERS(select);
UPSWEEP_REFUSE_CONTAINERS(nonzero);
UPSWEEP_REFUSE_CONTAINERS(partition);
UPSWEEP_REFUSE_CONTAINERS(bincount);
UPSWEEP_REFUSE_CONTAINERS(histogram);
UPSWEEP_REFUSE_CONTAINERS(scatter);
UPSWEEP_REFUSE_CONTAINERS(gather);
UPSWEEP_REFUSE_CONTAINERS(sort);
UPSWEEP_REFUSE_CONTAINERS(argsort);
UPSWEEP_REFUSE_CONTAINERS(top_k);
UPSWEEP_REFUSE_CONTAINERS(kth);
UPSWEEP_REFUSE_CONTAINERS(quantile);
UPSWEEP_REFUSE_CONTAINERS(reduce_by_key);
UPSWEEP_REFUSE_CONTAINERS(run_lengths);
UPSWEEP_REFUSE_CONTAINERS(unique);
UPSWEEP_REFUSE_CONTAINERS(searchsorted);
UPSWEEP_REFUSE_CONTAINERS(repeat);
UPSWEEP_REFUSE_CONTAINERS(group_by);
UPSWEEP_REFUSE_CONTAINERS(isin);

#undef UPSWEEP_REFUSE_CONTAINERS

Array<int> scan(detail::HostContainer, const ScanOptions<double>&);
Reduced<int> reduce(detail::HostContainer, const ReduceOptions<double>&);
Array<int> sort(detail::HostContainer, const SortOptions&);

template <Input In>
Array<int> scan(const In&, detail::HostOffsets);
template <Input In>
Array<int> reduce(const In&, detail::HostOffsets);

// map() takes any argument as it is, so this one wins by its constraint.
template <class F, class... Argument>
  requires(detail::Container<Argument> || ...)
Array<int> map(F /*function*/, const Argument&... /*arguments*/) {
  static_assert(!(detail::Container<Argument> || ...),
                "map() takes Arrays, views and scalars, not a host container. "
                "Fix: pass wrap(container) on the cpu, Array(device, container), or table(container) to index it.");
  return {Device::best(), 0};
}

template <Input In, ScalarType T>
  requires(!std::is_enum_v<T>)
Reduced<int> reduce(const In& /*input*/, T /*init*/, detail::Anything /*op*/ = 0) {
  static_assert(std::is_void_v<T>, "A first value is an option. Fix: pass {.init = value}.");
  return {Array<int>(Device::best(), 1), true};
}

template <Input In>
Array<int> scan(const In&, detail::BareFunction<ElementOf<In>>, const auto&...);
template <Input In, Output Out>
void scan(const In&, const Out&, detail::BareFunction<ElementOf<In>>, const auto&...);
template <Input In>
Array<int> reduce(const In&, detail::BareFunction<ElementOf<In>>, const auto&...);
template <Input In, Output Out>
void reduce(const In&, const Out&, detail::BareFunction<ElementOf<In>>, const auto&...);
template <Input Keys, Input In>
Array<int> reduce_by_key(const Keys&, const In&, detail::BareFunction<ElementOf<In>>);
template <Input Keys, Input In>
Array<int> group_by(const Keys&, const In&, detail::BareFunction<ElementOf<In>>);

}  // namespace upsweep
