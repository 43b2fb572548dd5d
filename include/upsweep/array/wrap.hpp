// The caller's own memory as an array, with no copy. It must stay valid until the work on it is done.
#pragma once

#include "upsweep/array/views.hpp"

namespace upsweep {
namespace detail {

Memory memory_of_caller(const Device& device, const Layout& layout, const void* address, std::size_t size);

}  // namespace detail

/// `size` elements at an address that `device`, which is cpu or cuda, can reach. Gives an Array, or for const elements
/// a view, which can only be read.
template <class T>
auto wrap(const Device& device, T* data, std::size_t size) {
  using Element = std::remove_const_t<T>;
  Array<Element> array(detail::memory_of_caller(device, layout_of<Element>(), data, size));
  if constexpr (std::is_const_v<T>) {
    return detail::View<Element, false>{detail::node_of(array)};
  } else {
    return array;
  }
}

/// A std::span, a std::vector or the like, on the cpu device.
template <class Elements>
  requires requires(Elements& elements) { std::span(elements); }
auto wrap(Elements&& elements) {
  static_assert(std::ranges::borrowed_range<Elements>,
                "The elements would be gone before they are used. Fix: give the container a name, and wrap that.");
  return wrap(Device("cpu"), std::data(elements), std::size(elements));
}

}  // namespace upsweep
