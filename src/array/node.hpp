// What a Node holds, and how the library makes those that C++'s views do not.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "ir/function.hpp"
#include "upsweep/array/call.hpp"

namespace upsweep::detail {

using Shape = PooledVector<std::size_t>;

/// The number of elements, which saturates.
std::size_t element_count(std::span<const std::size_t> shape);
/// "(2, 3)".
std::string shape_text(const Shape& shape);
/// As Layout::of. It lives as long as the process.
const Layout& layout_for(const Types& types, u64 real_parts = 0);
const Layout& layout_for(Type type);
/// Gives the layout in which totals are passed on, so that 16-bit floats are rounded only once.
const Layout& widened(const Layout& layout);

/// Views are walked and freed by recursion, which must fit a thread's stack.
constexpr u32 most_view_nesting = 1000;
[[noreturn]] void refuse_nesting();
/// The size of an output that takes any number of elements.
constexpr std::size_t any_size = ~std::size_t{0};

struct Node::Data : Pooled {
  /// The comments give the children, and then the numbers.
  enum class Kind : u8 {
    array,
    constant,  ///< None; the bits of each field.
    positions,
    zip,       ///< The inputs, or as an output the parts of unzip().
    map,       ///< The inputs or the output, and then a function.
    take,      ///< The input and the count.
    gather,    ///< The indices, the values and the fill; the elements of a row, unless there is just one.
    strided,   ///< The input or the output; the first place, and the length and the stride of each axis.
    reversed,  ///< The input.
    shifted,   ///< The input and the fill; the distance.
    result,    ///< The operands of its call, in the order of their roles.
    discard,
    function,  ///< The tables, if it was traced earlier; a number for the place in the source that it comes from.
    built_in,  ///< None; one Op, or one for each field.
    monoid,    ///< The function; the bits of the identity, and whether it commutes.
  };

  Data(Kind which, const Layout* elements) : kind(which), layout(elements) {}
  ~Data();

  bool is_fresh() const { return kind == Kind::array && !memory; }
  bool is_scalar() const { return shape.empty(); }
  const Types& types() const { return layout->types; }
  bool is_result_of(const OpSpec& spec) const { return kind == Kind::result && call->spec == &spec; }

  std::atomic<u32> references = 1;
  Kind kind;
  bool reverses = false;     ///< Whether it or a descendant is reversed.
  bool has_strides = false;  ///< Whether it or a descendant is strided.
  bool has_results = false;  ///< Whether it or a descendant is a result.
  u32 depth = 1;
  const Layout* layout;  ///< That of its elements, its result or its accumulator. Outputs and for_each's map have none.
  Shape shape;
  std::size_t size = 1;
  // These point into the node or a descendant.
  const Device* device = nullptr;
  const Data* count = nullptr;  ///< This is a scalar, or the result of a select.

  PooledVector<Node> children;
  PooledVector<u64> numbers;
  mutable std::optional<Memory> memory;  ///< The call of a fresh output sets this.
  Lambda lambda{};
  std::shared_ptr<const ir::Function> function;  ///< This stands in for `lambda` if it was traced earlier.
  std::shared_ptr<const Call> call;              ///< A result has this. It has no outputs, and is not inferred yet.
};

using Kind = Node::Data::Kind;

Node array_node(const Memory& memory, Shape shape);
/// Counts the numbers in an element, of which a complex one is two fields.
inline std::size_t number_count(const Layout& layout) { return layout.types.size() - std::popcount(layout.real_parts); }
/// A single number serves for all. It throws if one does not fit its type, and then calls it `role`.
Node constant_node(std::span<const Number> numbers, const Layout& layout, std::string_view role);
/// `origin` is the same for functions that differ only in what their lambda has captured.
Node function_node(std::shared_ptr<const ir::Function> function, const Layout* result, PooledVector<Node> tables,
                   u64 origin);
/// Each of the inputs has as many elements as `shape`, or no axes. Without a function, this is their zip.
Node map_node(PooledVector<Node> inputs, Shape shape, Node function = {});
/// Gives a map or a zip of other inputs, in another shape.
Node with_children(const Node& original, PooledVector<Node> children, Shape shape);
/// Gives a strided node with just these numbers. strides.hpp works them out.
Node joined_view(const Node& base, Shape shape, PooledVector<u64> numbers);
/// Gives the result of a call that has not run. results.cpp works out its shape.
Node call_node(const Call& call, const Layout& layout, Shape shape);
/// Gives the same call on other memory, where `moved` says that each of its arrays now lies.
Call with_moved_arrays(const Call& call, const std::function<Memory(const Memory&)>& moved);
/// Gives a flat node as rows of `row` elements. It throws, and calls the node `whose`, if they are not whole.
Node in_rows(const Node& flat, std::size_t row, std::string_view whose);

// These throw if inputs that are read side by side differ in their lengths, or end at different counts.
void require_same_size(std::size_t first, std::size_t second);
void require_same_count(const Node::Data* first, const Node::Data* second);
/// Selections have the same count if they have the same mask, and their inputs end together.
bool is_same_count(const Node::Data& first, const Node::Data& second);

}  // namespace upsweep::detail
