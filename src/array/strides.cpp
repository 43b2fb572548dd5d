#include "array/strides.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <numeric>
#include <set>

#include "base/refuse.hpp"
#include "ops/tuning.hpp"

namespace upsweep::detail {
namespace {

using Steps = PooledVector<i64>;

/// A node as a view of another, with a stride for each axis of some shape.
struct Unjoined {
  Node base;
  Steps strides;
  std::size_t first = 0;
};

u64 magnitude(u64 stride) { return std::min(stride, 0 - stride); }

bool is_reshaping(const Node& node) {
  return node->kind == Kind::zip && node->children.size() == 1 && node->children[0]->size == node->size;
}

/// Shares the joined axes of a strided node out among those of `shape`. That fails if one of these spans two.
std::optional<Steps> split_axes(std::span<const u64> joined, const Shape& shape) {
  Steps strides(shape.size());
  u64 left = 1, stride = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (left == 1) {
      left = joined[joined.size() - 2];
      stride = joined.back();
      joined = joined.first(joined.size() - 2);
    }
    if (left % shape[axis] != 0) return {};
    strides[axis] = static_cast<i64>(stride);
    stride *= shape[axis];
    left /= shape[axis];
  }
  return strides;
}

/// `shape` has as many elements as the node.
Unjoined unjoined(Node node, const Shape& shape) {
  while (is_reshaping(node)) node = Node(node->children[0]);
  if (node->kind == Kind::strided && node->size > 0) {
    if (std::optional<Steps> strides = split_axes(node->numbers, shape))
      return {node->children[0], std::move(*strides), node->numbers[0]};
  }
  const std::array<u64, 2> whole{node->size, 1};
  return {node, node->size > 0 ? split_axes(whole, shape).value() : Steps(shape.size())};
}

/// Whether the node computes its element at each position from its inputs' elements there.
bool is_elementwise(const Node& node) {
  return (node->kind == Kind::map || node->kind == Kind::zip) && node->has_strides && !is_reshaping(node);
}

bool is_everywhere(const Node& input) { return input->kind == Kind::function || input->is_scalar(); }

class Permutation {
 public:
  Permutation(const Shape& shape, const Shape& order) : shape_(shape), order_(order) {
    for (const std::size_t axis : order) permuted_.push_back(shape[axis]);
  }

  Node of(const Node& node) {
    if (is_reshaping(node)) return of(node->children[0]);
    Node& done = done_[&*node];
    if (done) return done;
    if (is_elementwise(node)) {
      PooledVector<Node> children;
      for (const Node& child : node->children) children.push_back(is_everywhere(child) ? child : of(child));
      return done = with_children(node, std::move(children), permuted_);
    }
    const Unjoined view = unjoined(node, shape_);
    Steps strides;
    for (const std::size_t axis : order_) strides.push_back(view.strides[axis]);
    return done = strided_node(view.base, permuted_, strides, view.first);
  }

 private:
  const Shape& shape_;
  const Shape& order_;
  Shape permuted_;
  std::map<const Node::Data*, Node> done_;
};

}  // namespace

Node strided_node(const Node& base, const Shape& shape, std::span<const i64> strides, std::size_t first) {
  const std::size_t size = element_count(shape);
  PooledVector<u64> numbers{first};
  for (std::size_t axis = 0; axis < shape.size() && size > 1; ++axis) {
    if (shape[axis] == 1) continue;
    const auto stride = static_cast<u64>(strides[axis]);
    if (numbers.size() > 1 && numbers.back() == stride * shape[axis]) {
      numbers[numbers.size() - 2] *= shape[axis];
      numbers.back() = stride;
    } else {
      numbers.insert(numbers.end(), {shape[axis], stride});
    }
  }
  if (numbers.size() == 1) numbers.insert(numbers.end(), {size, 1});
  const bool is_in_order = numbers.size() == 3 && numbers[2] == 1;
  if (is_in_order && base->kind == Kind::array)
    return array_node(base.memory().slice(size > 0 ? first : 0, size), shape);
  if (is_in_order && size == base->size) return base.reshaped(shape);
  return joined_view(base, shape, std::move(numbers));
}

Node Node::strided(i64 step) const {
  if (step < 1) {
    refuse(fmt::format("strided was given a step of {}", step),
           "use a step of 1 or more, and reversed() to go backwards.");
  }
  return strided_node(*this, {divide_up<u64>(data_->size, step)}, {&step, 1}, 0);
}

Node Node::strided(std::span<const std::size_t> shape, std::span<const i64> strides, std::size_t first) const {
  const auto described = [&] {
    return fmt::format("a view of the shape {} and the strides ({}) from position {}",
                       shape_text({shape.begin(), shape.end()}), fmt::join(strides, ", "), first);
  };
  if (shape.size() != strides.size())
    refuse(described() + " lacks a length or a stride", "pass one of each for each axis.");
  u64 below = 0, above = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    u64& reach = strides[axis] < 0 ? below : above;
    reach += std::min(saturating_product(std::max<u64>(shape[axis], 1) - 1, magnitude(strides[axis])), ~reach);
  }
  const std::size_t size = element_count(shape);
  if (size == 0) return strided_node(*this, {0}, {}, 0);
  if (size == any_size || below > first || first >= data_->size || above >= data_->size - first) {
    refuse(fmt::format("{} does not lie within its {} elements", described(), data_->size),
           "count strides in elements, and start a negative one far enough in.");
  }
  // An array is cut down to what the view spans, so that the rest of it may be an output of the same call.
  const bool is_array = data_->kind == Kind::array;
  return strided_node(is_array ? array(memory().slice(first - below, below + above + 1)) : *this,
                      {shape.begin(), shape.end()}, strides, is_array ? below : first)
      .reshaped({&size, 1});
}

Node Node::as_output() const {
  Node view = is_reshaping(*this) ? data_->children[0] : *this;
  if (view->kind != Kind::strided) return view->kind == Kind::array ? array(view.memory()) : view;
  std::multimap<u64, u64> axes;
  for (std::size_t i = 1; i < view->numbers.size(); i += 2)
    axes.emplace(magnitude(view->numbers[i + 1]), view->numbers[i]);
  u64 reach = 0;
  for (const auto& [stride, length] : axes) {
    if (stride <= reach)
      refuse("the elements of a strided output may overlap",
             "give each axis a stride that steps over all smaller axes.");
    reach += stride * (length - 1);
  }
  return view;
}

std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b) {
  Shape both = a.size() > b.size() ? a : b;
  const Shape& shorter = a.size() > b.size() ? b : a;
  for (std::size_t back = 1; back <= shorter.size(); ++back) {
    std::size_t& own = both[both.size() - back];
    const std::size_t other = shorter[shorter.size() - back];
    if (own != other && own != 1 && other != 1) return {};
    if (own == 1) own = other;
  }
  return both;
}

Node broadcast(const Node& node, const Shape& shape) {
  if (node->shape == shape) return node;
  if (node->is_scalar() || node->size == element_count(shape)) return node.reshaped(shape);
  Unjoined view = unjoined(node, node->shape);
  view.strides.insert(view.strides.begin(), shape.size() - node->shape.size(), 0);
  return strided_node(view.base, shape, view.strides, view.first);
}

Node permuted(const Node& node, const Shape& order) {
  return std::ranges::is_sorted(order) ? node : Permutation(node->shape, order).of(node);
}

AxisGroups::AxisGroups(const PooledVector<bool>& is_reduced) {
  for (std::size_t axis = 0; axis < is_reduced.size(); ++axis) {
    (is_reduced[axis] ? reduced : kept).push_back(axis);
    if (is_reduced[axis]) outer = kept.size();
  }
}

Shape AxisGroups::order() const {
  Shape all = kept;
  all.insert(all.begin() + static_cast<std::ptrdiff_t>(outer), reduced.begin(), reduced.end());
  return all;
}

Node with_joined_axes(const Node& node, const AxisGroups& axes) {
  const Shape order = axes.order();
  if (node->count != nullptr && !std::ranges::is_sorted(order))
    refuse("an input that ends at a count cannot be reduced along axes that lie apart",
           "reduce them one after another.");
  std::array<std::size_t, 3> joined{1, 1, 1};
  for (std::size_t i = 0; i < order.size(); ++i) {
    std::size_t& length = joined[i < axes.outer ? 0 : i < axes.outer + axes.reduced.size() ? 1 : 2];
    length = saturating_product(length, node->shape[order[i]]);
  }
  return permuted(node, order).reshaped(joined);
}

PooledVector<bool> named_axes(const Shape& shape, std::span<const int> axes) {
  const Axis checked(shape, axes);
  PooledVector<bool> is_named(shape.size());
  for (const int axis : axes) is_named[axis < 0 ? axis + shape.size() : axis] = true;
  return is_named;
}

Spacing spacing_along(const Node::Data& node, u64 length, u64 pitch) {
  if (node.size == 0 || length * pitch == 0) return Spacing::uneven;
  // No axis of the node may start within those lines. They run along the outermost that starts no later than they do.
  u64 inner = 1, stride = node.numbers.back();
  for (std::size_t i = node.numbers.size() - 2; i > 1; i -= 2) {
    inner *= node.numbers[i];
    if (pitch % inner == 0) {
      stride = node.numbers[i - 1];
    } else if (inner % (length * pitch) != 0) {
      return Spacing::uneven;
    }
  }
  return stride == 0 ? Spacing::zero : Spacing::even;
}

std::size_t nearest_axis(const Node& node) {
  const Shape& shape = node->shape;
  Shape bytes(shape.size());
  std::set<const Node::Data*, std::less<>, PoolAllocator<const Node::Data*>> seen;
  for (PooledVector<Node> pending{node}; !pending.empty();) {
    const Node next = std::move(pending.back());
    pending.pop_back();
    if (is_everywhere(next) || !seen.insert(&*next).second) continue;
    if (is_elementwise(next) || is_reshaping(next)) {
      pending.insert(pending.end(), next->children.begin(), next->children.end());
      continue;
    }
    const Unjoined view = unjoined(next, shape);
    const auto distance = [](i64 stride) { return magnitude(stride) - 1; };  // A stride of 0 becomes the farthest.
    bytes[std::ranges::min_element(view.strides, {}, distance) - view.strides.begin()] +=
        std::min(view.base->size, next->size) * next->layout->size;
  }
  return bytes.rend() - std::ranges::max_element(bytes.rbegin(), bytes.rend()) - 1;
}

bool is_worth_packing(const Node::Data& node, const Target& target) {
  if (node.numbers.back() <= 1) return false;
  u64 copies = 1;
  for (std::size_t i = 1; i < node.numbers.size(); i += 2) copies *= node.numbers[i + 1] == 0 ? node.numbers[i] : 1;
  return tuning::is_worth_packing(target, node.size, copies);
}

StrideClass stride_class(const Node::Data& node, const Target& target) {
  using enum StrideClass::Last;
  const std::span<const u64> numbers = node.numbers;
  const std::size_t rank = numbers.size() / 2;
  const auto length = [&](std::size_t axis) { return numbers[1 + 2 * axis]; };
  const auto stride = [&](std::size_t axis) { return numbers[2 + 2 * axis]; };
  StrideClass known{stride(rank - 1) == 1 ? unit : stride(rank - 1) == 0 ? zero : other};

  u64 multiples = (rank > 1 ? length(rank - 1) : 0) | (known.last == unit ? numbers[0] : 0);
  u64 inner = length(rank - 1), least = magnitude(stride(rank - 1));
  for (std::size_t axis = rank - 1; axis-- > 0; inner *= length(axis)) {
    if (known.last == unit) multiples |= stride(axis);
    if (stride(axis) == 0 || magnitude(stride(axis)) >= least) continue;
    if (!tuning::is_worth_transposing(target, node.size, length(axis), inner)) continue;
    least = magnitude(stride(axis));
    known.nearest = axis;
  }
  known.run = tuning::line_run(multiples, node.layout->size);
  return known;
}

}  // namespace upsweep::detail
