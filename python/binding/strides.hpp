// Strided and broadcast arrays as views of dense ones.
#pragma once

#include "arrays.hpp"

namespace upsweep::python {

/// Gives the place of each element of a strided array, counting from its lowest.
Node places_of(const Shape& shape, std::span<const i64> strides, std::size_t first);
/// Gives the elements of `array`, whose memory from the lowest to the highest is `span`.
Node elements_of(const Foreign& array, const detail::Memory& span);
/// Repeats `node` along the axes of `shape` that it lacks or has just one of.
Node broadcast(Node node, const Shape& shape);

}  // namespace upsweep::python
