// Inputs as Python builds them, before it is known where they will run.
#pragma once

#include "arrays.hpp"
#include "tape.hpp"

namespace upsweep::python {

class Session;

struct Node {
  static Node of(std::shared_ptr<const Foreign> array);
  /// Of the shape ().
  static Node constant(const dynamic::Number& number);
  /// start, start + step, and so on.
  static Node counting(i64 start, i64 step, std::size_t size);
  /// The fields of `nodes` side by side, each broadcast to `shape`.
  static Node zip(std::vector<Node> nodes, const dynamic::Shape& shape);

  Node map(std::shared_ptr<const Tape> tape) &&;
  /// This node's elements at `indices`, or 0 where there is none.
  Node gather(const Node& indices) const;
  /// Ends after as many elements as `count` holds.
  Node take(const Node& count) const;

  Types types;
  dynamic::Shape shape;
  /// Pushes a source of `size` elements: its own number, or any if the shape is ().
  std::function<void(detail::Call&, Session&, std::size_t size)> describe;
  std::shared_ptr<const Foreign> array{};  ///< If the node is no more than that.
};

/// Pushes the place of each element of a strided array, counting from its lowest.
void describe_places(detail::Call& call, const dynamic::Shape& shape, std::span<const i64> strides, std::size_t first);

}  // namespace upsweep::python
