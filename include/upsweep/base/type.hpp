// The scalar types, as run-time values and as C++ types.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "upsweep/base/half.hpp"

namespace upsweep {

enum class Type : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

/// The types of a record's fields.
using Types = std::vector<Type>;

std::string_view name_of(Type type);

constexpr std::uint32_t size_of(Type type) {
  constexpr std::array<std::uint8_t, 13> sizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<std::size_t>(type)];
}
constexpr bool is_signed(Type type) { return type >= Type::i8 && type <= Type::i64; }
constexpr bool is_integer(Type type) { return type >= Type::i8 && type <= Type::u64; }
constexpr bool is_float(Type type) { return type >= Type::f16; }
constexpr bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }

/// The integer type of 1, 2, 4 or 8 bytes.
constexpr Type integer_type(std::size_t bytes, bool with_sign = false) {
  return static_cast<Type>(static_cast<int>(with_sign ? Type::i8 : Type::u8) + std::countr_zero(bytes));
}

namespace detail {
template <class T>
concept HalfType = std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;
}

template <class T>
concept ScalarType = detail::HalfType<T> || ((std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= 8);

template <ScalarType T>
constexpr Type type_of = std::is_same_v<T, bool>       ? Type::boolean
                         : std::is_integral_v<T>       ? integer_type(sizeof(T), std::is_signed_v<T>)
                         : std::is_same_v<T, float16>  ? Type::f16
                         : std::is_same_v<T, bfloat16> ? Type::bf16
                         : std::is_same_v<T, float>    ? Type::f32
                                                       : Type::f64;

template <ScalarType T>
  requires std::is_enum_v<T>
constexpr Type type_of<T> = type_of<std::underlying_type_t<T>>;

namespace detail {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 1, std::uint8_t,
                                  std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                                     std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

/// A scalar's bytes, extended with zeros: the form in which constants and arguments travel.
template <ScalarType T>
constexpr std::uint64_t to_bits(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

template <ScalarType T>
constexpr T from_bits(std::uint64_t bits) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

}  // namespace detail
}  // namespace upsweep
