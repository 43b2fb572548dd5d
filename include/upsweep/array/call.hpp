// One call of an operation, as a value. C++, Python and the command all make one. Nothing here is for users.
#pragma once

#include <optional>

#include "upsweep/array/outputs.hpp"
#include "upsweep/array/views.hpp"
#include "upsweep/base/axis.hpp"
#include "upsweep/base/options.hpp"
#include "upsweep/ops/options.hpp"

namespace upsweep::detail {

struct OpSpec;

/// What an operand is to its operation. Those before `op` are arrays.
// clang-format off
enum class Role : std::uint8_t {
  x, keep, indices, offsets, keys, weights, edges, values, queries, counts, transitions, outputs, inits, other,
  other_values, op, init, fill, range, less,
};
// clang-format on
inline constexpr std::size_t role_count = static_cast<std::size_t>(Role::less) + 1;

struct Number {
  template <ScalarType T>
  static Number of(T value) {
    return {type_of<T>, to_bits(value)};
  }

  Type type;
  std::uint64_t bits;
  std::optional<double> imaginary{};
};

/// An operation ignores those that it does not have. src/array/keywords.hpp says which are compiled in.
struct Keywords {
  std::optional<Op> op{};
  std::vector<Op> ops{};  ///< These stand in for `op`, one for each field.
  Node monoid{};          ///< dynamic::run() makes the operator from this, or else from those.
  bool exclusive = false;
  bool reverse = false;
  std::vector<Number> init{};
  std::optional<Type> dtype{};
  bool dtype_is_complex = false;  ///< The dtype is then that of each part.
  std::optional<int> axis{};
  std::optional<std::vector<int>> axes{};  ///< These stand in for `axis` in a reduction.
  bool keepdims = false;
  std::optional<std::size_t> bins{};
  std::optional<Range> range{};
  bool accumulate = false;
  bool deterministic = false;
  bool unique = false;
  std::vector<Number> fill{};
  Bounds bounds = Bounds::drop;
  bool descending = false;
  std::vector<bool> descending_fields{};
  std::optional<BitRange> bits{};
  std::optional<std::size_t> k{};
  bool smallest = false;
  bool unsorted = false;
  std::vector<Number> at{};  ///< This has the k of kth, or each q of quantile. With keepdims, even one q has an axis.
  Side side = Side::left;
  JoinKind how = JoinKind::inner;
  bool return_inverse = false;
  bool return_counts = false;
  std::optional<std::size_t> capacity{};
  std::string strategy{};   ///< This is a name, which dynamic::run() looks up.
  bool is_private = false;  ///< Whether its outputs are the library's own, so that explain() may run it.
  bool narrow = false;      ///< Whether a result whose type is left open has at most 32 bits.
};

struct Call {
  explicit Call(const OpSpec& operation, const std::optional<Device>& where = {});
  Call(const Call& other);
  ~Call();

  /// Takes each member of an operation's options by its name.
  template <class Options>
    requires(!std::is_convertible_v<Options, std::optional<Device>>)
  Call(const OpSpec& operation, const Options& options) : Call(operation) {
#define UPSWEEP_TAKE(name, ...) \
  if constexpr (requires { options.name; }) __VA_ARGS__
    UPSWEEP_TAKE(device, device = options.device);
    UPSWEEP_TAKE(strategy, strategy = static_cast<std::uint8_t>(options.strategy));
    UPSWEEP_TAKE(axis, flat_axis = options.axis);
    UPSWEEP_TAKE(row, flat_row = options.row);
    UPSWEEP_TAKE(offsets, with(Role::offsets, options.offsets));
    UPSWEEP_TAKE(keys, with(Role::keys, options.keys));
    UPSWEEP_TAKE(init.has_value(), with(Role::init, options.init ? constant_node(*options.init) : Node()));
    UPSWEEP_TAKE(inits, with(Role::inits, options.inits));
    UPSWEEP_TAKE(fill, with(Role::fill, constant_node(options.fill)));
    UPSWEEP_TAKE(largest, keywords.smallest = !options.largest);
    UPSWEEP_TAKE(sorted, keywords.unsorted = !options.sorted);
#define UPSWEEP_KEYWORD(name) UPSWEEP_TAKE(name, keywords.name = options.name)
    UPSWEEP_KEYWORD(op);
    UPSWEEP_KEYWORD(exclusive);
    UPSWEEP_KEYWORD(reverse);
    UPSWEEP_KEYWORD(accumulate);
    UPSWEEP_KEYWORD(deterministic);
    UPSWEEP_KEYWORD(unique);
    UPSWEEP_KEYWORD(bounds);
    UPSWEEP_KEYWORD(descending);
    UPSWEEP_KEYWORD(descending_fields);
    UPSWEEP_KEYWORD(bits);
    UPSWEEP_KEYWORD(side);
    UPSWEEP_KEYWORD(how);
    UPSWEEP_KEYWORD(capacity);
#undef UPSWEEP_KEYWORD
#undef UPSWEEP_TAKE
  }

  const Node& operator[](Role role) const { return operands[static_cast<std::size_t>(role)]; }
  Call& with(Role role, Node operand);
  Call& with(Role role, const std::optional<AnyInput>& operand);
  Call& with(Role role, const Input auto& operand) { return with(role, node_of(operand)); }
  Call& of(const auto& input) { return with(Role::x, input); }
  Call& into(Node first, Node second = {}, Node third = {}, Node fourth = {});

  /// Checks the call, allocates its fresh outputs, and starts the work.
  void run();
  /// The same, with outputs that take elements of these types.
  template <class... T, class... Out>
  void run_into(const Out&... given) {
    into(output_node<T>(given)...).run();
  }

  const OpSpec* spec;
  std::optional<Device> device;  ///< Without one, the work runs where its data is, or else on the best.
  std::array<Node, role_count> operands;
  std::array<Node, 4> outputs;  ///< A count is the last.
  Keywords keywords;
  std::uint8_t strategy = 0;
  bool writes_given = false;  ///< Whether it changes arrays of the caller's, so that explain() must not run it.
  // C++'s arrays are flat, and these options give them their shapes.
  std::optional<Axis> flat_axis;
  std::size_t flat_row = 1;
};

/// The device that was asked for, or else the best.
Device choose_device(const std::optional<Device>& asked);

/// The type in which `Combine` accumulates on its way from `In` to `Out`.
template <class In, class Out, class Combine>
using AccumulatorFor = Accumulator<Combine, typename OutputTraits<Out>::template Stored<ElementOf<In>>>;

/// Gives an operator that takes elements of `Item` into an accumulator of `T`. It refers to a monoid's lambda, unless
/// it `owns` a copy.
template <class Item, class T, bool owns = false, class Combine>
Node operator_node(const Combine& op) {
  static_assert(field_count<Item> == field_count<T>,
                "The input's elements have other fields than the accumulator's. Fix: convert them with map().");
  if constexpr (is_user_monoid<Combine> && owns) {
    return Node::monoid(owning_function_node<Widened<T>, Widened<T>, Widened<T>>(op.combine),
                        constant_node(op.identity), op.commutative);
  } else if constexpr (is_user_monoid<Combine>) {
    return Node::monoid(function_node<Widened<T>, Widened<T>, Widened<T>>(op.combine), constant_node(op.identity),
                        op.commutative);
  } else if constexpr (is_fieldwise<Combine>) {
    static_assert(field_count<T> == Combine::size,
                  "The fields and the operators differ in number. Fix: pass one for each.");
    return Node::built_in(op.ops, layout_of<T>());
  } else {
    return Node::built_in(op, layout_of<T>());
  }
}

/// Gives a call that accumulates `input` into one output, as scan and reduce do.
template <class In, class Out, class Combine, class Options>
Call accumulation(const OpSpec& spec, const In& input, const Out& output, const Combine& op, const Options& options) {
  using T = AccumulatorFor<In, Out, Combine>;
  Call call(spec, options);
  call.of(input).with(Role::op, operator_node<ElementOf<In>, T>(op)).into(output_node<T>(output));
  return call;
}

/// Gives a new output as an Array, or as a Counted if one of the inputs that it is as long as has a count.
template <class T, class In, class... Other>
auto counted_like(const Fresh<T>& output, const In& input, const Other&... others) {
  if constexpr (is_counted<In>) {
    const Array<std::int64_t> count(node_of(input).count(output.array().device()));
    return Counted<T>{output.array(), Scalar<std::int64_t>(count)};
  } else if constexpr (sizeof...(Other) > 0) {
    return counted_like(output, others...);
  } else {
    return output.array();
  }
}

/// Stands for the keys' own order, where an operation could take a comparison.
struct ByValue {};

template <class F, class In>
concept ComparisonOf = !Input<F> && !Output<F> &&
                       (std::is_same_v<F, ByValue> || std::is_invocable_v<const F&, ElementOf<In>, ElementOf<In>>);

/// Gives a call that orders `keys`. It refers to the lambda.
template <class Keys, class Less, class Options>
Call ordering_call(const OpSpec& spec, const Keys& keys, const Less& less, const Options& options) {
  Call call(spec, options);
  if constexpr (!std::is_same_v<Less, ByValue>)
    call.with(Role::less, function_node<bool, ElementOf<Keys>, ElementOf<Keys>>(less));
  call.of(keys);
  return call;
}

/// Gives the number of elements in `count` rows.
Memory elements_in(const Memory& count, std::size_t row);

template <class T>
struct FreshCounted {
  Counted<T> counted(std::size_t row = 1) const {
    return {items.array(), Scalar<std::int64_t>(Array<std::int64_t>(elements_in(count.node.memory(), row)))};
  }

  Fresh<T> items{};
  Fresh<std::int64_t> count{};
};

}  // namespace upsweep::detail
