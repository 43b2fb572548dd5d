#include "strides.hpp"

namespace upsweep::python {
namespace {

struct Step {
  u64 length;
  u64 stride;  ///< A negative one wraps.
};

/// The axes that matter, from the last, with those joined that run on from each other.
std::vector<Step> steps_of(const Shape& shape, std::span<const i64> strides) {
  std::vector<Step> steps;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const Step step{shape[axis], static_cast<u64>(strides[axis])};
    if (step.length == 1) continue;
    if (!steps.empty() && step.stride == steps.back().stride * steps.back().length) {
      steps.back().length *= step.length;
    } else {
      steps.push_back(step);
    }
  }
  return steps;
}

/// The operands are a position, the place of the first element, and then a length and a stride for each axis.
void place_of(const void* /*nothing*/, std::span<const Value> operands, std::span<Value> result) {
  Value rest = operands[0];
  result[0] = operands[1];
  for (std::size_t i = 2; i < operands.size(); i += 2) {
    result[0] += (i + 2 < operands.size() ? rest % operands[i] : rest) * operands[i + 1];
    rest /= operands[i];
  }
}

Node gathered_at(const Node& values, Node places) {
  return values.gather(std::move(places), constant_node(std::array{dynamic::Number::of(0)}, values->types(), "fill"));
}

}  // namespace

Node places_of(const Shape& shape, std::span<const i64> strides, std::size_t first) {
  detail::PooledVector<Node> operands{Node::positions(dynamic::element_count(shape)), detail::constant_node(first)};
  for (const Step& step : steps_of(shape, strides)) operands.push_back(detail::constant_node(step));
  const Layout& types = dynamic::layout_for(Types(2 * operands.size() - 2, Type::u64));
  return map_node(std::move(operands), shape, Node::function({nullptr, place_of, &types, &layout_of<u64>()}));
}

Node elements_of(const Foreign& array, const detail::Memory& span) {
  if (array.is_dense()) return array_node(span, array.shape);
  const Node all = Node::array(span);
  const std::vector<Step> steps = steps_of(array.shape, array.strides);
  const auto stride = static_cast<i64>(steps[0].stride);
  if (steps.size() == 1 && stride == -1) return all.reversed().reshaped(array.shape);
  if (steps.size() == 1 && stride > 0) return all.strided(stride).reshaped(array.shape);
  return gathered_at(all, places_of(array.shape, array.strides, array.first));
}

Node broadcast(Node node, const Shape& shape) {
  if (node->is_scalar() || node->size == dynamic::element_count(shape)) return node;
  std::vector<i64> strides(shape.size());
  i64 step = 1;
  for (std::size_t back = 1; back <= node->shape.size(); ++back) {
    const auto length = static_cast<i64>(node->shape[node->shape.size() - back]);
    strides[shape.size() - back] = length == 1 ? 0 : step;
    step *= length;
  }
  return gathered_at(node, places_of(shape, strides, 0));
}

}  // namespace upsweep::python
