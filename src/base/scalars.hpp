// Scalars whose type is known only at run time.
#pragma once

#include <string>

#include "upsweep/base/type.hpp"

namespace upsweep {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

/// Calls `visit` with a value of the C++ type that `type` stands for.
template <class Visit>
decltype(auto) visit_type(Type type, const Visit& visit) {
  switch (type) {
    case Type::boolean: return visit(bool{});
    case Type::i8: return visit(std::int8_t{});
    case Type::i16: return visit(std::int16_t{});
    case Type::i32: return visit(std::int32_t{});
    case Type::i64: return visit(i64{});
    case Type::u8: return visit(u8{});
    case Type::u16: return visit(u16{});
    case Type::u32: return visit(u32{});
    case Type::u64: return visit(u64{});
    case Type::f16: return visit(float16{});
    case Type::bf16: return visit(bfloat16{});
    case Type::f32: return visit(float{});
    case Type::f64: break;
  }
  return visit(double{});
}

template <class T>
constexpr T divide_up(T a, T b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <class T>
constexpr T round_up(T a, T multiple) {
  return divide_up(a, multiple) * multiple;
}

constexpr u64 saturating_product(u64 a, u64 b) { return b != 0 && a > ~u64{0} / b ? ~u64{0} : a * b; }

/// The elements of `list`, `times` over.
template <class List>
List repeated(const List& list, u32 times) {
  List whole;
  for (u32 i = 0; i < times; ++i) whole.insert(whole.end(), list.begin(), list.end());
  return whole;
}

/// The bits of the scalar `bits` of type `from`, cast to `to`.
u64 cast_bits(Type to, Type from, u64 bits);

/// A long double holds any scalar exactly.
long double exact_value(Type type, u64 bits);

/// The type holds every whole number from 0 up to this one.
constexpr u64 largest_whole_number(Type type) {
  switch (type) {
    case Type::boolean: return 1;
    case Type::f16: return 1 << 11;
    case Type::bf16: return 1 << 8;
    case Type::f32: return 1 << 24;
    case Type::f64: return u64{1} << 53;
    default: return ~u64{0} >> (64 - 8 * size_of(type) + (is_signed(type) ? 1 : 0));
  }
}

std::string scalar_to_string(Type type, u64 bits);

/// Throws unless `types` is one integer type. `role` says what it is the type of.
void require_integers(const Types& types, std::string_view role);

/// "f32", or "(f32, i64)".
std::string name_of(const Types& types);

}  // namespace upsweep
