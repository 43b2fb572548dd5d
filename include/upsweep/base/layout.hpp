#pragma once

#include <cstdint>
#include <vector>

#include "upsweep/base/fields.hpp"
#include "upsweep/base/type.hpp"

namespace upsweep {

/// Where the fields of an element lie in memory.
struct Layout {
  Types types;
  std::vector<std::uint32_t> offsets;
  std::uint32_t size = 0;

  /// The layout of a C struct with these members.
  static Layout of(const Types& types);

  friend bool operator==(const Layout&, const Layout&) = default;
};

template <class T>
const Layout& layout_of() {
  static const Layout layout = [] {
    Layout result{.types = {}, .offsets = {}, .size = sizeof(T)};
    const T sample{};
    detail::for_each_field(
        [&]<class Field>(const Field& field) {
          static_assert(alignof(T) >= sizeof(Field), "Packed structs are not supported. Fix: drop the packing.");
          result.types.push_back(type_of<Field>);
          result.offsets.push_back(static_cast<std::uint32_t>(reinterpret_cast<const char*>(&field) -
                                                              reinterpret_cast<const char*>(&sample)));
        },
        sample);
    return result;
  }();
  return layout;
}

namespace detail {

/// The bits of each field of `element`.
template <class T>
std::array<std::uint64_t, field_count<T>> field_bits(const T& element) {
  return std::apply([](const auto&... field) { return std::array{to_bits(field)...}; }, flatten(element));
}

}  // namespace detail
}  // namespace upsweep
