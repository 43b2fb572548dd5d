// A call whose types and shapes are data. The command, Python and the catalog all make their calls this way, so their
// keywords mean the same.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/scalars.hpp"
#include "upsweep/array/histogram.hpp"
#include "upsweep/array/scatter.hpp"
#include "upsweep/base/options.hpp"

namespace upsweep::dynamic {

using Shape = std::vector<std::size_t>;

/// The number of elements, which saturates.
std::size_t size_of(std::span<const std::size_t> shape);
/// "(2, 3)".
std::string to_string(const Shape& shape);

/// As Layout::of. It lives as long as the process.
const Layout& layout_for(const Types& types);

/// Scalars on a device, in row-major order.
struct Tensor {
  /// Uninitialised, and `offset` elements past an aligned address.
  static Tensor allocate(const Device& device, Type type, const Shape& shape, std::size_t offset = 0);

  Type type() const { return memory.layout->types[0]; }

  detail::Memory memory;
  Shape shape;
};

/// A tensor or a view.
struct Operand {
  static Operand of(const Tensor& tensor);
  std::size_t size() const { return size_of(shape); }

  Types types;
  Shape shape;
  std::function<void(detail::Call&)> describe;
};

struct Number {
  template <ScalarType T>
  static Number of(T value) {
    return {type_of<T>, detail::to_bits(value)};
  }

  Type type;
  u64 bits;
};

/// An element on the host.
class Constant {
 public:
  /// A single number serves for every field. Throws if one does not fit its type, and then calls it `role`.
  Constant(const std::vector<Number>& numbers, const Types& types, std::string_view role);

  operator detail::Element() const { return {layout_, bytes_.data()}; }

 private:
  const Layout* layout_;
  std::vector<std::byte> bytes_;
};

struct UserOperator {
  detail::Lambda combine;  ///< Its result has the accumulator's types.
  std::vector<Number> identity;
  bool commutative;
};

/// What an array is to its operation.
enum class Role : u8 { x, keep, indices, offsets, keys, weights, edges, values, queries, counts, transitions, outputs };
constexpr std::array roles{Role::x,     Role::keep,   Role::indices, Role::offsets, Role::keys,        Role::weights,
                           Role::edges, Role::values, Role::queries, Role::counts,  Role::transitions, Role::outputs};

template <class Item>
class ByRole {
 public:
  std::optional<Item>& operator[](Role role) { return items_[static_cast<std::size_t>(role)]; }
  const std::optional<Item>& operator[](Role role) const { return items_[static_cast<std::size_t>(role)]; }

 private:
  std::array<std::optional<Item>, roles.size()> items_;
};

/// An operation ignores those that it does not have.
struct Keywords {
  std::optional<Op> op{};
  std::optional<UserOperator> monoid{};
  std::optional<detail::Lambda> predicate{};
  bool exclusive = false;
  bool reverse = false;
  std::vector<Number> init{};
  std::optional<Type> dtype{};
  std::optional<int> axis{};
  std::optional<std::size_t> bins{};
  std::optional<Range> range{};
  bool accumulate = false;
  bool deterministic = false;
  bool unique = false;
  std::vector<Number> fill{};
  Bounds bounds = Bounds::drop;
  bool descending = false;
  std::optional<BitRange> bits{};
  std::optional<std::size_t> k{};
  bool smallest = false;
  Side side = Side::left;
  std::optional<std::size_t> capacity{};
  std::string strategy{};  ///< Empty for the automatic one.
  bool narrow = false;     ///< Whether a result whose type is left open has at most 32 bits.
};

struct Request {
  Device device;
  ByRole<Operand> operands{};
  Keywords keywords{};
  std::vector<Tensor> out{};  ///< One for each field of the result, or none to have them allocated.
  std::function<detail::Memory(Type, const Shape&)> allocate{};  ///< In place of the device's own allocator.
};

/// In the order of Op.
inline constexpr std::array<std::string_view, 8> op_names{"add", "mul", "min", "max", "and", "or", "xor", "logaddexp"};

// From the names that users write. Each throws, listing the choices, if there is no such name.
Op op_named(std::string_view name);
Type type_named(std::string_view name);  ///< "f32" or "float32".
Bounds bounds_named(std::string_view name);
Side side_named(std::string_view name);
/// The position of `name` among the `choices` of `what`.
std::size_t choice_named(std::string_view name, std::span<const std::string_view> choices, std::string_view what);

}  // namespace upsweep::dynamic
