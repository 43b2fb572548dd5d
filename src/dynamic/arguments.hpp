// What the families of operations have in common in reading a request.
#pragma once

#include "dynamic/results.hpp"

namespace upsweep::dynamic {

const Operand& input_of(const Request& request);
detail::Extent extent_of(const Operand& operand);

/// A flat array goes with any shape of its size.
bool fit_together(const Shape& a, const Shape& b);
void require_one_each(const Operand& x, const Operand& other, std::string_view role);
void require_flat(const Operand& list, std::string_view role);

/// The elements of one item along the first axis.
std::size_t row_of(const Shape& shape, std::string_view whose);
/// `shape`, with `first` in place of its first axis.
Shape with_first(Shape shape, const Shape& first);
Shape::iterator find_axis(Shape& shape, int axis);

/// It refers to `operand`.
AnyInput hold(const Operand& operand);

/// The options that cut the input, as the typed operations have them.
struct Cutting {
  explicit Cutting(const Request& request);

  std::optional<Axis> axis;
  std::optional<AnyInput> offsets;
  std::optional<AnyInput> keys;
  std::size_t row = 1;
};

/// The operator and its initial value.
struct Accumulation {
  /// `first` is the position of its first field among the results.
  Accumulation(const Request& request, Types natural, std::size_t first = 0);

  void describe(detail::Call& call) const;

  const Keywords& keywords;
  Op op;
  Types results;
  Types types;
  std::optional<Constant> identity;
  std::optional<Constant> init;
};

}  // namespace upsweep::dynamic
