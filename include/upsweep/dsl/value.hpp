// Values that stand for a kernel's numbers. An operation on one appends an instruction to the kernel being built.
#pragma once

#include <cstdint>
#include <vector>

#include "upsweep/base/fields.hpp"
#include "upsweep/base/type.hpp"

namespace upsweep {

class Size;
class Value;

namespace detail {

class Trace;

/// Gives its operators to every class that converts to a Value. They follow C++'s promotions and conversions, so a
/// lambda means the same on the host. `&&` and `||` evaluate both sides.
struct Traced {
  friend Value operator+(Value a);
  friend Value operator-(Value a);
  friend Value operator~(Value a);
  friend Value operator+(Value a, Value b);
  friend Value operator-(Value a, Value b);
  friend Value operator*(Value a, Value b);
  friend Value operator/(Value a, Value b);
  friend Value operator%(Value a, Value b);
  friend Value operator&(Value a, Value b);
  friend Value operator|(Value a, Value b);
  friend Value operator^(Value a, Value b);
  friend Value operator<<(Value a, Value b);
  friend Value operator>>(Value a, Value b);
  friend Value operator==(Value a, Value b);
  friend Value operator!=(Value a, Value b);
  friend Value operator<(Value a, Value b);
  friend Value operator<=(Value a, Value b);
  friend Value operator>(Value a, Value b);
  friend Value operator>=(Value a, Value b);

  template <class Never = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<Never>,
                  "A traced value is not known until the kernel runs, so if, while and ?: cannot test it. "
                  "Fix: use where(condition, a, b), cond() or loop().");
    return false;
  }
};

template <class Self>
struct CompoundAssignment : Traced {
  // clang-format off
  Self& operator+=(const auto& other) { return assign(self() + other); }
  Self& operator-=(const auto& other) { return assign(self() - other); }
  Self& operator*=(const auto& other) { return assign(self() * other); }
  Self& operator/=(const auto& other) { return assign(self() / other); }
  Self& operator%=(const auto& other) { return assign(self() % other); }
  Self& operator&=(const auto& other) { return assign(self() & other); }
  Self& operator|=(const auto& other) { return assign(self() | other); }
  Self& operator^=(const auto& other) { return assign(self() ^ other); }
  Self& operator<<=(const auto& other) { return assign(self() << other); }
  Self& operator>>=(const auto& other) { return assign(self() >> other); }
  // clang-format on

 private:
  Self& self() { return static_cast<Self&>(*this); }
  Self& assign(const auto& result) { return self() = result.as(self().type()); }
};

}  // namespace detail

/// The result of one instruction. Assigning to a Value only renames it; for state that changes, use a Variable.
class Value : public detail::CompoundAssignment<Value> {
 public:
  Value() = default;
  template <ScalarType T>
  explicit(detail::HalfType<T> || std::is_enum_v<T>) Value(T constant)
      : Value(from_bits(type_of<T>, detail::to_bits(constant))) {}
  /// The size's value in this run, as a u64.
  Value(const Size& size);

  static Value from_bits(Type type, std::uint64_t bits);

  Type type() const { return type_; }
  /// As cast<T>(), for a type that is chosen at run time.
  Value as(Type type) const;
  Value bits_as(Type type) const;

  // For the library: the components of a vector, or 1.
  std::uint32_t width() const { return width_; }

 private:
  friend class detail::Trace;

  std::uint32_t id_ = 0;
  std::uint32_t trace_ = 0;
  Type type_ = Type::boolean;
  std::uint8_t width_ = 1;
};

/// A Value whose type the compiler knows too: what an operation's lambda receives. As a T would, it converts whatever
/// is assigned to it.
template <class T>
class Typed : public Value {
 public:
  Typed() : Value(T{}) {}
  template <class From>
    requires(ScalarType<From> || std::is_base_of_v<detail::Traced, From>)
  Typed(const From& from) : Value(Value(from).as(type_of<T>)) {}
};

namespace detail {

template <>
inline constexpr bool is_leaf<Value> = true;
template <class T>
constexpr bool is_leaf<Typed<T>> = true;

template <class... Operand>
concept AnyTraced = (std::is_base_of_v<Traced, Operand> || ...);

Value logical_not(Value a);
Value logical_and(Value a, Value b);
Value logical_or(Value a, Value b);

// These are templates so that they match better than the built-in operators on bool.
template <AnyTraced A>
Typed<bool> operator!(const A& a) {
  return logical_not(a);
}
template <class A, AnyTraced<A> B>
Typed<bool> operator&&(const A& a, const B& b) {
  return logical_and(a, b);
}
template <class A, AnyTraced<A> B>
Typed<bool> operator||(const A& a, const B& b) {
  return logical_or(a, b);
}

}  // namespace detail

/// An element of any type, as the flat list of its fields.
class Record : public std::vector<Value> {
 public:
  using vector::vector;
  Record(Value only) : vector{only} {}

  Types types() const;
  /// Casts field by field.
  Record as(const Types& wanted) const;
};

}  // namespace upsweep
