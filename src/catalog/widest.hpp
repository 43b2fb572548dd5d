// What the references share. Each runs in the widest type of its kind. A result that wraps is the same once it is cast
// down.
#pragma once

#include "catalog/references.hpp"
#include "upsweep/reference.hpp"

namespace upsweep::catalog::references {

inline const auto compose = monoid(
    [](auto f, auto g) {
      const auto scale = cast<u32>(g >> 32);
      return cast<u64>(scale * cast<u32>(f >> 32)) << 32 | (scale * cast<u32>(f) + cast<u32>(g));
    },
    u64{1} << 32);

inline const HostArray& array_of(const Problem& problem, Role role) { return problem.arrays[role].value(); }
inline const HostArray& input_of(const Problem& problem) { return array_of(problem, Role::x); }

template <class Visit>
Answer with_widest(Type type, const Visit& visit) {
  return {is_float(type) ? visit(double{}) : is_signed(type) ? visit(i64{}) : visit(u64{})};
}

template <class T>
std::optional<T> first_of(const std::vector<dynamic::Number>& numbers) {
  if (numbers.empty()) return {};
  return detail::from_bits<T>(cast_bits(type_of<T>, numbers[0].type, numbers[0].bits));
}

inline Type summed(Type type) {
  return is_float(type) ? type : is_integer(type) && !is_signed(type) ? Type::u64 : Type::i64;
}

inline Type accumulator_of(const Problem& problem) {
  const Op op = problem.keywords.op.value_or(Op::add);
  const Type type = array_of(problem, problem.arrays[Role::values] ? Role::values : Role::x).type;
  return problem.keywords.dtype.value_or(op == Op::add || op == Op::mul ? summed(type) : type);
}

/// Calls `visit` with a zero of the type to accumulate in, and with the operator.
template <class Visit>
Answer with_operator(const Problem& problem, const Visit& visit) {
  if (problem.keywords.monoid) return {visit(u64{}, compose)};
  return with_widest(accumulator_of(problem),
                     [&](auto zero) { return visit(zero, problem.keywords.op.value_or(Op::add)); });
}

inline std::size_t row_of(const HostArray& array) { return dynamic::element_count(std::span(array.shape).subspan(1)); }

inline reference::Segments segments_of(const Problem& problem) {
  const HostArray& x = input_of(problem);
  if (problem.keywords.axis) return reference::Segments::along(Axis(x.shape, *problem.keywords.axis));
  if (const auto& keys = problem.arrays[Role::keys]) return reference::Segments::by_keys(keys->values<double>());
  const auto& offsets = problem.arrays[Role::offsets];
  return reference::Segments::by_offsets(offsets ? offsets->values<u64>() : std::vector<u64>{0, x.size()},
                                         offsets ? row_of(x) : 1);
}

/// Gives the shape of the input, which is flat unless it is cut into lines or segments.
inline Shape shape_of(const Problem& problem) {
  const HostArray& x = input_of(problem);
  return problem.keywords.axis || problem.arrays[Role::offsets] ? x.shape : Shape{x.size()};
}

/// Gives that shape with `each` results in place of every line or segment, or without that axis.
inline Shape reduced_shape(const Problem& problem, std::optional<std::size_t> each = {}) {
  Shape shape = shape_of(problem);
  const auto& offsets = problem.arrays[Role::offsets];
  if (offsets) shape.insert(shape.begin(), offsets->size() - 1);
  const int axis = offsets ? 1 : problem.keywords.axis.value_or(0);
  const auto after = shape.erase((axis < 0 ? shape.end() : shape.begin()) + axis);
  if (each) shape.insert(after, *each);
  return shape;
}

/// Gives the first `count` of `values`.
template <class T>
HostArray counted(Type type, std::vector<T> values, i64 count) {
  values.resize(count);
  return HostArray::of(type, values);
}

/// The elements of `x` at `positions`.
inline HostArray picked(const HostArray& x, const std::vector<u64>& positions, const std::optional<Shape>& shape = {}) {
  HostArray result(x.type, shape.value_or(Shape{positions.size()}));
  for (std::size_t i = 0; i < positions.size(); ++i) result.set(i, x.bits(positions[i]));
  return result;
}

inline std::vector<u64> positions_below(std::size_t size) {
  std::vector<u64> positions(size, 1);
  reference::scan(positions, positions, Op::add, {.exclusive = true});
  return positions;
}

}  // namespace upsweep::catalog::references
