// Views of a shape and strides. They compose, so a slice of a broadcast of a transpose is still one view.
#pragma once

#include "array/node.hpp"
#include "upsweep/collective/strides.hpp"

namespace upsweep::detail {

/// The element at some coordinates is that of the flat `base` at `first`, plus each coordinate times its stride.
/// The caller has checked that those all exist. Axes that run on from each other are joined, and a view of all of
/// `base` in order is just `base`.
Node strided_node(const Node& base, const Shape& shape, std::span<const i64> strides, std::size_t first);

/// Gives the shape to which both broadcast, as in NumPy, if there is one.
std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b);
/// The node's shape must broadcast to `shape`.
Node broadcast(const Node& node, const Shape& shape);

/// Axis i of the result is axis `order[i]` of the node. Maps pass this on to their inputs, so that a transposed one
/// becomes dense again.
Node permuted(const Node& node, const Shape& order);

/// The axes of a reduction, with the reduced ones side by side after the first `outer` of the others.
struct AxisGroups {
  /// The reduced axes go where the last of them is.
  explicit AxisGroups(const PooledVector<bool>& is_reduced);
  Shape order() const;

  Shape kept;
  Shape reduced;
  std::size_t outer = 0;
};
/// Permutes the node, and joins the axes before the reduced ones, those, and the rest, so that it has three.
Node with_joined_axes(const Node& node, const AxisGroups& axes);
/// Tells for each axis whether it is among `axes`. It throws unless each of those exists and is named once.
PooledVector<bool> named_axes(const Shape& shape, std::span<const int> axes);
/// Gives the axis along which most of the bytes that the node reads have their neighbours in memory.
std::size_t nearest_axis(const Node& node);

/// A strided node's numbers are its first place, and then the length and the stride of each joined axis.
StrideClass stride_class(const Node::Data& node, const Target& target);

/// Tells how a strided node's places are spaced along each line of `length` elements that are `pitch` apart.
Spacing spacing_along(const Node::Data& node, u64 length, u64 pitch);

/// Whether a strided node repeats elements that lie apart so often that they should first be put side by side.
bool is_worth_packing(const Node::Data& node, const Target& target);

/// Whether a strided node has more elements than what it views.
inline bool repeats(const Node::Data& node) { return node.size > node.children[0]->size; }

}  // namespace upsweep::detail
