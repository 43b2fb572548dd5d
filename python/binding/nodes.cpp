#include "nodes.hpp"

#include "session.hpp"

namespace upsweep::python {
namespace {

using detail::Call;
using dynamic::Shape;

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

void describe_gather(Call& call, const Types& types, detail::Callback<> values) {
  call.gather(values, dynamic::Constant({dynamic::Number::of(0)}, types, "fill"));
}

void describe_array(Call& call, Session& session, std::size_t size, const Foreign& array) {
  const detail::Memory memory = session.memory_of(array);
  if (array.shape.empty()) return call.broadcast(memory, size);
  if (array.is_dense()) return call.read(memory);
  const auto read = [&] { call.read(memory); };
  const std::vector<Step> steps = steps_of(array.shape, array.strides);
  const auto stride = static_cast<i64>(steps[0].stride);
  if (steps.size() == 1 && stride == -1) return call.reversed(read);
  if (steps.size() == 1 && stride > 0) return call.strided(read, stride, size);
  describe_places(call, array.shape, array.strides, array.first);
  describe_gather(call, {array.type}, read);
}

/// Pushes `node`, repeated along the axes of `shape` that it lacks or has just one of.
void describe_broadcast(Call& call, Session& session, const Node& node, const Shape& shape) {
  std::vector<i64> strides(shape.size());
  i64 step = 1;
  for (std::size_t back = 1; back <= node.shape.size(); ++back) {
    const auto length = static_cast<i64>(node.shape[node.shape.size() - back]);
    strides[shape.size() - back] = length == 1 ? 0 : step;
    step *= length;
  }
  describe_places(call, shape, strides, 0);
  describe_gather(call, node.types, [&] { node.describe(call, session, dynamic::size_of(node.shape)); });
}

}  // namespace

void describe_places(Call& call, const Shape& shape, std::span<const i64> strides, std::size_t first) {
  const std::size_t size = dynamic::size_of(shape);
  const std::vector<Step> steps = steps_of(shape, strides);
  call.positions(size);
  call.constant(detail::element_of(first), size);
  for (const Step& step : steps) call.constant(detail::element_of(step), size);
  call.zip(steps.size() + 2);
  call.map({nullptr, place_of, &dynamic::layout_for(Types(2 * steps.size() + 2, Type::u64)), &layout_of<u64>()});
}

Node Node::of(std::shared_ptr<const Foreign> array) {
  const auto describe = [array](Call& call, Session& session, std::size_t size) {
    describe_array(call, session, size, *array);
  };
  return {{array->type}, array->shape, describe, std::move(array)};
}

Node Node::constant(const dynamic::Number& number) {
  const dynamic::Constant value({number}, {number.type}, "a scalar");
  return {{number.type}, {}, [value](Call& call, Session&, std::size_t size) { call.constant(value, size); }};
}

Node Node::counting(i64 start, i64 step, std::size_t size) {
  const auto nth = [](auto n, auto first, auto distance) { return first + n * distance; };
  const auto view = upsweep::map(nth, upsweep::counting(size), start, step);
  return {{Type::i64}, {size}, [view](Call& call, Session&, std::size_t) { view.describe(call); }};
}

Node Node::zip(std::vector<Node> nodes, const Shape& shape) {
  Types types;
  for (const Node& node : nodes) types.insert(types.end(), node.types.begin(), node.types.end());
  return {types, shape, [nodes = std::move(nodes), shape](Call& call, Session& session, std::size_t size) {
            for (const Node& node : nodes) {
              const bool fits = node.shape.empty() || dynamic::size_of(node.shape) == size;
              fits ? node.describe(call, session, size) : describe_broadcast(call, session, node, shape);
            }
            call.zip(nodes.size());
          }};
}

Node Node::map(std::shared_ptr<const Tape> tape) && {
  const detail::Lambda lambda = tape->lambda();
  return {lambda.result->types, shape,
          [before = std::move(describe), tape = std::move(tape)](Call& call, Session& session, std::size_t size) {
            before(call, session, size);
            call.map(tape->lambda());
          }};
}

Node Node::gather(const Node& indices) const {
  return {types, indices.shape, [table = *this, indices](Call& call, Session& session, std::size_t size) {
            indices.describe(call, session, size);
            describe_gather(call, table.types, [&] { table.describe(call, session, dynamic::size_of(table.shape)); });
          }};
}

Node Node::take(const Node& count) const {
  return {types, shape, [before = describe, count = count.array](Call& call, Session& session, std::size_t size) {
            before(call, session, size);
            call.take(session.memory_of(*count));
          }};
}

}  // namespace upsweep::python
