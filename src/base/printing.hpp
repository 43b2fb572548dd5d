// How print() writes its line, so that the host and all devices agree.
#pragma once

#include <span>
#include <string>

#include "base/scalars.hpp"

namespace upsweep {

/// The type as which printf takes a value: i64, u64 or f64.
constexpr Type printf_type(Type type) { return is_float(type) ? Type::f64 : integer_type(8, is_signed(type)); }

/// Throws unless `message` has a "{}" for each of so many values.
void require_placeholders(std::string_view message, std::size_t values);
/// Gives the format for printf, with a newline at its end.
std::string printf_format(std::string_view message, const Types& types);

}  // namespace upsweep
