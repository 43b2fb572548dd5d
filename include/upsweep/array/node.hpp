// Inputs, outputs and lambdas as values, with their types as data. Nothing here is for users.
#pragma once

#include "upsweep/array/array.hpp"
#include "upsweep/base/operator.hpp"
#include "upsweep/base/pool.hpp"
#include "upsweep/dsl/lambda.hpp"

namespace upsweep::detail {

/// A C++ lambda. Each call traces it afresh, so it sees what its references see then.
struct Lambda {
  const void* function;
  void (*call)(const void* function, std::span<const Value> operands, std::span<Value> result);
  const Layout* operands;
  const Layout* result;  ///< This is null if it returns nothing.
  HostCall on_host = nullptr;
  const void* owner = nullptr;  ///< If this is set, the lambda's node destroys it in the end.
  void (*destroy)(const void* owner) = nullptr;
};

/// A handle to a part of a call, which never changes once it is made. Views that are made from it share it.
class Node {
 public:
  struct Data;

  Node() = default;
  explicit Node(Data* data) : data_(data) {}
  Node(const Node& other) noexcept;
  Node(Node&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
  Node& operator=(Node other) noexcept {
    std::swap(data_, other.data_);
    return *this;
  }
  ~Node() {
    if (data_ != nullptr) release();
  }

  /// An array serves as an input or as an output.
  static Node array(const Memory& memory);
  /// These two have no axes, so zip() and map() put them at every position.
  static Node scalar(const Memory& memory);
  static Node constant(const Layout& layout, const void* bytes);
  static Node positions(std::size_t size);

  // These take their arguments over, and throw unless those have one length and count.
  static Node zip(std::span<Node> inputs, const Layout& layout);
  static Node map(Node function, std::span<Node> inputs);

  Node take(const Memory& count) const;
  /// An index picks an item along the first axis.
  Node gather(Node indices, Node fill) const;
  /// Gives a flat gather of rows of so many elements.
  Node gather(Node indices, Node fill, std::size_t row) const;
  Node strided(std::int64_t step) const;
  /// Gives a flat view, and throws unless it lies within this node.
  Node strided(std::span<const std::size_t> shape, std::span<const std::int64_t> strides, std::size_t first) const;
  Node reversed() const;
  Node shifted(std::int64_t distance, Node fill) const;
  /// Gives the same elements in another shape, or the one element of a scalar all over that shape.
  Node reshaped(std::span<const std::size_t> shape) const;
  /// Gives a constant that takes the place of this table among the inputs of map(), and knows its device.
  Node stand_in() const;

  /// The call that gets this output allocates it.
  static Node fresh(const Layout& layout);
  static Node discard(const Layout& layout);
  /// Throws if two elements of this strided view of an array may be the same.
  Node as_output() const;
  static Node unzip(std::span<Node> outputs);
  static Node into(Node output, Node function);

  static Node function(const Lambda& lambda);
  /// There is one operator for all fields, or one for each.
  static Node built_in(std::span<const Op> ops, const Layout& accumulator);
  static Node built_in(Op op, const Layout& accumulator) { return built_in({&op, 1}, accumulator); }
  static Node monoid(Node function, const Node& identity, bool commutative);

  explicit operator bool() const { return data_ != nullptr; }
  const Data& operator*() const { return *data_; }
  const Data* operator->() const { return data_; }
  /// An array has this, and so has a fresh output after its call.
  const Memory& memory() const;
  /// An input whose length is on the device has this. That of a selection is counted afresh, on `device`.
  Memory count(const Device& device) const;

 private:
  void release() noexcept;

  Data* data_ = nullptr;
};

template <class T>
Node constant_node(const T& value) {
  return Node::constant(layout_of<T>(), &value);
}

template <class Result, class... Argument, class F>
Lambda lambda_of(const F& function) {
  return {&function, call_traced<F, Result, Argument...>, &layout_of<std::tuple<Argument...>>(), &layout_of<Result>(),
          host_call<F, Result, Argument...>()};
}

/// The node refers to `function`, which must outlive it.
template <class Result, class... Argument, class F>
Node function_node(const F& function) {
  return Node::function(lambda_of<Result, Argument...>(function));
}

template <class Result, class... Argument, class F>
Node owning_function_node(F function) {
  struct Held : Pooled {
    F function;
  };
  const Held* held = new Held{{}, std::move(function)};
  Lambda lambda = lambda_of<Result, Argument...>(held->function);
  lambda.owner = held;
  lambda.destroy = [](const void* owner) { delete static_cast<const Held*>(owner); };
  return Node::function(lambda);
}

}  // namespace upsweep::detail
