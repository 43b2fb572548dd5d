#include "base/scalars.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "upsweep/base/error.hpp"
#include "upsweep/base/math.hpp"

namespace upsweep {

std::string_view name_of(Type type) {
  constexpr std::array names{"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"};
  return names[static_cast<std::size_t>(type)];
}

std::string name_of(const Types& types) {
  std::vector<std::string_view> names;
  names.reserve(types.size());
  for (const Type type : types) names.push_back(name_of(type));
  return types.size() == 1 ? std::string(names[0]) : fmt::format("({})", fmt::join(names, ", "));
}

u64 cast_bits(Type to, Type from, u64 bits) {
  return visit_type(from, [&]<class From>(From) {
    return visit_type(to, [&]<class To>(To) { return detail::to_bits(cast<To>(detail::from_bits<From>(bits))); });
  });
}

std::string scalar_to_string(Type type, u64 bits) {
  if (type == Type::boolean) return bits != 0 ? "true" : "false";
  return visit_type(type, [&]<class T>(T) { return fmt::to_string(+detail::from_bits<T>(bits)); });
}

u64 detail::mul_high_bits(u64 a, u64 b, bool with_sign) {
  const auto widened = [&](u64 bits) { return with_sign ? __uint128_t(static_cast<i64>(bits)) : __uint128_t{bits}; };
  return static_cast<u64>(widened(a) * widened(b) >> 64);
}

long double exact_value(Type type, u64 bits) {
  return visit_type(type, [&]<class T>(T) { return static_cast<long double>(+detail::from_bits<T>(bits)); });
}

void detail::throw_trap(std::string_view message, Type type, u64 value, ErrorKind kind) {
  std::string text(message);
  if (const auto slot = text.find("{}"); slot != std::string::npos)
    text.replace(slot, 2, scalar_to_string(type, value));
  constexpr std::string_view marker = "\nFix: ";
  const std::size_t end = text.find(marker);
  const std::string what = "trap: " + text.substr(0, end);
  const std::string fix = end != std::string::npos
                              ? text.substr(end + marker.size())
                              : "correct the input that caused it, and repeat the call; its output is unspecified.";
  throw Error(kind, what, fix);
}

void require_integers(const Types& types, std::string_view role) {
  if (types.size() == 1 && is_integer(types[0])) return;
  throw Error(ErrorKind::type, fmt::format("{} must be of an integer type, not {}", role, name_of(types)),
              "convert them to integers first.");
}

}  // namespace upsweep
