#include "array/node.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <map>
#include <mutex>
#include <numeric>

#include "array/op_spec.hpp"
#include "base/refuse.hpp"

namespace upsweep::detail {
namespace {

/// Builds a node, and owns it meanwhile.
class NodeMaker {
 public:
  NodeMaker(Kind kind, const Layout* layout) : data_(new Node::Data(kind, layout)), node_(data_) {}

  Node::Data* operator->() const { return data_; }
  operator Node() { return std::move(node_); }

  NodeMaker& shaped(Shape shape) {
    data_->size = element_count(shape);
    data_->shape = std::move(shape);
    return *this;
  }

  NodeMaker& as_long_as(const Node& other) {
    data_->shape = other->shape;
    data_->size = other->size;
    data_->count = other->count;
    return *this;
  }

  NodeMaker& of(PooledVector<Node> children) {
    data_->children = std::move(children);
    for (const Node& child : data_->children) {
      if (data_->device == nullptr) data_->device = child->device;
      data_->reverses |= child->reverses;
      data_->has_strides |= child->has_strides;
      data_->has_results |= child->has_results;
      data_->depth = std::max(data_->depth, child->depth + 1);
    }
    if (data_->depth > most_view_nesting) refuse_nesting();
    return *this;
  }

 private:
  Node::Data* data_;
  Node node_;
};

PooledVector<Node> taken(std::span<Node> nodes) {
  PooledVector<Node> all;
  all.reserve(nodes.size() + 1);
  for (Node& node : nodes) all.push_back(std::move(node));
  return all;
}

/// Gives the shape of C++'s inputs that are read side by side.
Shape common_shape(std::span<const Node> inputs) {
  std::optional<std::size_t> size;
  for (const Node& input : inputs) {
    if (input->is_scalar()) continue;
    require_same_size(size.value_or(input->size), input->size);
    size = input->size;
  }
  return {size.value_or(1)};
}

Node side_by_side(PooledVector<Node> inputs, Shape shape, const Layout* layout, Node function) {
  NodeMaker node(function ? Kind::map : Kind::zip, function ? function->layout : layout);
  for (const Node& input : inputs) {
    require_same_count(node->count, input->count);
    if (input->count != nullptr) node->count = input->count;
  }
  if (function) inputs.push_back(std::move(function));
  return node.shaped(std::move(shape)).of(std::move(inputs));
}

}  // namespace

void refuse_nesting() {
  refuse(fmt::format("views are nested over {} deep", most_view_nesting),
         "evaluate one of them with copy(), or repeat the step with loop() inside one lambda.");
}

std::size_t element_count(std::span<const std::size_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), u64{1}, saturating_product);
}

std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

const Layout& layout_for(Type type) {
  return visit_type(type, []<class T>(T) -> const Layout& { return layout_of<T>(); });
}

const Layout& layout_for(const Types& types, u64 real_parts) {
  if (types.size() == 1) return layout_for(types[0]);
  static auto& known = *new std::map<std::pair<Types, u64>, Layout>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto [place, is_new] = known.try_emplace({types, real_parts});
  if (is_new) (place->second = Layout::of(types)).real_parts = real_parts;
  return place->second;
}

const Layout& widened(const Layout& layout) {
  Types types = layout.types;
  std::ranges::replace_if(types, is_half, Type::f32);
  return layout_for(types, layout.real_parts);
}

void require_same_size(std::size_t first, std::size_t second) {
  if (first == second) return;
  refuse(fmt::format("inputs that are read side by side have {} and {} elements", first, second),
         "make them equal, with slice() if need be.");
}

bool is_same_count(const Node::Data& first, const Node::Data& second) {
  const auto are_same = [](const Node::Data& a, const Node::Data& b) {
    return &a == &b || (a.memory && b.memory && a.memory->address == b.memory->address && a.layout == b.layout);
  };
  if (!first.call || !second.call) return are_same(first, second);
  const Node &keep = (*first.call)[Role::keep], &x = first.children[0], &other = second.children[0];
  if (!are_same(*keep, *(*second.call)[Role::keep])) return false;
  if (keep->kind == Kind::function) return are_same(*x, *other);
  // An input can only have the count of its mask, if that has one.
  if (keep->count != nullptr || x->count == other->count) return true;
  return x->count != nullptr && other->count != nullptr && is_same_count(*x->count, *other->count);
}

void require_same_count(const Node::Data* first, const Node::Data* second) {
  if (first == nullptr || second == nullptr || is_same_count(*first, *second)) return;
  refuse("inputs that are read side by side have different counts on the device",
         first->call || second->call
             ? "select them with one mask, select their zip(), or call select() once and use its result."
             : "take() both with one count.");
}

Node::Data::~Data() {
  if (lambda.owner != nullptr) lambda.destroy(lambda.owner);
}

Node::Node(const Node& other) noexcept : data_(other.data_) {
  if (data_ != nullptr) data_->references.fetch_add(1, std::memory_order_relaxed);
}

void Node::release() noexcept {
  // Most nodes have one owner, who needs no locked instruction to learn that.
  if (data_->references.load(std::memory_order_acquire) == 1 || data_->references.fetch_sub(1) == 1) delete data_;
}

const Memory& Node::memory() const { return data_->memory.value(); }

Node array_node(const Memory& memory, Shape shape) {
  NodeMaker node(Kind::array, memory.layout);
  node->device = &node->memory.emplace(memory).device;
  return node.shaped(std::move(shape));
}

Node Node::array(const Memory& memory) { return array_node(memory, {memory.size}); }
Node Node::scalar(const Memory& memory) { return array_node(memory, {}); }
Node Node::positions(std::size_t size) { return NodeMaker(Kind::positions, &layout_of<u64>()).shaped({size}); }

Node Node::constant(const Layout& layout, const void* bytes) {
  static_assert(std::endian::native == std::endian::little);
  NodeMaker node(Kind::constant, &layout);
  node->numbers.resize(layout.types.size());
  for (std::size_t i = 0; i < layout.types.size(); ++i)
    std::memcpy(&node->numbers[i], static_cast<const std::byte*>(bytes) + layout.offsets[i], size_of(layout.types[i]));
  return node;
}

Node constant_node(std::span<const Number> numbers, const Layout& layout, std::string_view role) {
  const Types& types = layout.types;
  if (numbers.size() != 1 && numbers.size() != number_count(layout)) {
    throw Error(ErrorKind::type,
                fmt::format("{} has {} field(s), for elements of {}", role, numbers.size(), name_of(types)),
                "pass one number for each field.");
  }
  NodeMaker node(Kind::constant, &layout);
  for (std::size_t next = 0; node->numbers.size() < types.size(); ++next) {
    const Type type = types[node->numbers.size()];
    const auto [from, given, imaginary] = numbers[next % numbers.size()];
    const u64 bits = node->numbers.emplace_back(cast_bits(type, from, given));
    if (layout.starts_complex(node->numbers.size() - 1)) {
      node->numbers.push_back(cast_bits(type, Type::f64, to_bits(imaginary.value_or(0))));
    } else if (imaginary || (!is_float(type) && exact_value(type, bits) != exact_value(from, given))) {
      refuse(fmt::format("{} is {}, which {} cannot hold", role, imaginary ? "complex" : scalar_to_string(from, given),
                         name_of(type)),
             "pass a number of that type, or choose another dtype.");
    }
  }
  return node;
}

Node Node::stand_in() const {
  Node constant = constant_node(false);
  constant.data_->device = data_->device;
  return constant;
}

Node Node::zip(std::span<Node> inputs, const Layout& layout) {
  Shape shape = common_shape(inputs);
  return side_by_side(taken(inputs), std::move(shape), &layout, {});
}

Node Node::map(Node function, std::span<Node> inputs) {
  Shape shape = common_shape(inputs);
  return side_by_side(taken(inputs), std::move(shape), nullptr, std::move(function));
}

Node map_node(PooledVector<Node> inputs, Shape shape, Node function) {
  if (function) return side_by_side(std::move(inputs), std::move(shape), nullptr, std::move(function));
  Types types;
  u64 real_parts = 0;
  for (const Node& input : inputs) {
    const std::size_t first = types.size();
    types.insert(types.end(), input->types().begin(), input->types().end());
    if (input->layout->real_parts == 0) continue;
    if (types.size() > 64) refuse("a record has a complex number past its first 64 fields", "put those first.");
    real_parts |= input->layout->real_parts << first;
  }
  return side_by_side(std::move(inputs), std::move(shape), &layout_for(types, real_parts), {});
}

Node with_children(const Node& original, PooledVector<Node> children, Shape shape) {
  return NodeMaker(original->kind, original->layout).shaped(std::move(shape)).of(std::move(children));
}

Node joined_view(const Node& base, Shape shape, PooledVector<u64> numbers) {
  NodeMaker node(Kind::strided, base->layout);
  node->numbers = std::move(numbers);
  node->has_strides = true;
  return node.shaped(std::move(shape)).of({base});
}

Node call_node(const Call& call, const Layout& layout, Shape shape) {
  NodeMaker node(Kind::result, &layout);
  node->call = std::allocate_shared<Call>(PoolAllocator<Call>(), call);
  node->has_results = true;
  node->reverses = call.keywords.reverse;
  if (call.device) node->device = &*node->call->device;
  node->count = call.spec->ends_at_count() ? node.operator->() : call[Role::x]->count;
  PooledVector<Node> operands;
  std::ranges::copy_if(call.operands, std::back_inserter(operands), [](const Node& each) { return bool(each); });
  return node.shaped(std::move(shape)).of(std::move(operands));
}

Node in_rows(const Node& flat, std::size_t row, std::string_view whose) {
  if (row > 0 && flat->size % row == 0) return flat.reshaped(std::array{flat->size / row, row});
  refuse(fmt::format("the {} elements of {} are not whole rows of {}", flat->size, whose, row),
         "set `row` to the number of elements that move together.");
}

Node Node::reshaped(std::span<const std::size_t> shape) const {
  return side_by_side({*this}, {shape.begin(), shape.end()}, data_->layout, {});
}

Node Node::take(const Memory& count) const {
  NodeMaker node(Kind::take, data_->layout);
  node.as_long_as(*this).of({*this, scalar(count)});
  node->count = &*node->children[1];
  return node;
}

Node Node::gather(Node indices, Node fill) const {
  NodeMaker node(Kind::gather, data_->layout);
  node.as_long_as(indices);
  if (data_->shape.size() > 1) {
    Shape shape = indices->shape;
    shape.insert(shape.end(), data_->shape.begin() + 1, data_->shape.end());
    node.shaped(std::move(shape));
    if (const u64 row = element_count(std::span(data_->shape).subspan(1)); row != 1) node->numbers = {row};
  }
  return node.of({std::move(indices), *this, std::move(fill)});
}

Node Node::gather(Node indices, Node fill, std::size_t row) const {
  if (row == 1) return gather(std::move(indices), std::move(fill));
  if (indices->count != nullptr)
    refuse("the count of these indices would not be that of the rows' elements", "take() from the gathered view.");
  const Node rows = in_rows(*this, row, "the values").gather(std::move(indices), std::move(fill));
  return rows.reshaped({&rows->size, 1});
}

Node Node::reversed() const {
  NodeMaker node(Kind::reversed, data_->layout);
  node->reverses = true;
  return node.as_long_as(*this).of({*this});
}

Node Node::shifted(i64 distance, Node fill) const {
  NodeMaker node(Kind::shifted, data_->layout);
  node->numbers = {static_cast<u64>(distance)};
  return node.as_long_as(*this).of({*this, std::move(fill)});
}

Node Node::fresh(const Layout& layout) { return NodeMaker(Kind::array, &layout).shaped({any_size}); }
Node Node::discard(const Layout& layout) { return NodeMaker(Kind::discard, &layout).shaped({any_size}); }

Node Node::unzip(std::span<Node> outputs) {
  std::size_t size = any_size;
  for (const Node& output : outputs) {
    if (output->size != any_size && size != any_size && output->size != size) {
      refuse(fmt::format("the outputs of unzip have {} and {} elements", size, output->size),
             "make them equal, with slice() if need be.");
    }
    size = std::min(size, output->size);
  }
  return NodeMaker(Kind::zip, nullptr).shaped({size}).of(taken(outputs));
}

Node Node::into(Node output, Node function) {
  NodeMaker node(Kind::map, nullptr);
  node.as_long_as(output);
  return node.of({std::move(output), std::move(function)});
}

Node Node::function(const Lambda& lambda) {
  NodeMaker node(Kind::function, lambda.result);
  node->lambda = lambda;
  return node;
}

Node function_node(std::shared_ptr<const ir::Function> function, const Layout* result, PooledVector<Node> tables,
                   u64 origin) {
  NodeMaker node(Kind::function, result);
  node->function = std::move(function);
  node->numbers = {origin};
  return node.of(std::move(tables));
}

Node Node::built_in(std::span<const Op> ops, const Layout& accumulator) {
  NodeMaker node(Kind::built_in, &accumulator);
  for (const Op op : ops) node->numbers.push_back(static_cast<u64>(op));
  return node;
}

Node Node::monoid(Node function, const Node& identity, bool commutative) {
  NodeMaker node(Kind::monoid, identity->layout);
  node->numbers = identity->numbers;
  node->numbers.push_back(commutative ? 1 : 0);
  return node.of({std::move(function)});
}

}  // namespace upsweep::detail
