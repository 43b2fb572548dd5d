#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>

namespace upsweep {

/// One axis of an input that is read as a row-major array.
class Axis {
 public:
  /// A negative `axis` counts from the last.
  Axis(std::span<const std::size_t> shape, int axis);
  Axis(std::initializer_list<std::size_t> shape, int axis) : Axis(std::span(shape), axis) {}

  std::size_t outer() const { return outer_; }  ///< The product of the axes before it.
  std::size_t length() const { return length_; }
  std::size_t inner() const { return inner_; }  ///< The product of the axes after it.

 private:
  std::size_t outer_ = 1;
  std::size_t length_ = 1;
  std::size_t inner_ = 1;
};

}  // namespace upsweep
