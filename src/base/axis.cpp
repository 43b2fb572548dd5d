#include "upsweep/base/axis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/refuse.hpp"
#include "base/scalars.hpp"
#include "upsweep/base/error.hpp"

namespace upsweep {

Axis::Axis(std::span<const std::size_t> shape, int axis) {
  const std::ptrdiff_t position = axis < 0 ? axis + std::ssize(shape) : axis;
  if (position < 0 || position >= std::ssize(shape)) {
    refuse(fmt::format("the shape ({}) has no axis {}", fmt::join(shape, ", "), axis),
           "count axes from 0, or back from -1.");
  }
  for (std::ptrdiff_t i = 0; i < std::ssize(shape); ++i) {
    std::size_t& product = i < position ? outer_ : i == position ? length_ : inner_;
    product = saturating_product(product, shape[i]);
  }
}

}  // namespace upsweep
