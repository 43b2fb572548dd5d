#include "upsweep/base/operator.hpp"

#include <fmt/format.h>

#include <limits>

#include "base/scalars.hpp"
#include "upsweep/base/error.hpp"

namespace upsweep {

u64 detail::identity_bits(Op op, Type type) {
  const bool bitwise = op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor;
  if (bitwise && is_float(type)) {
    throw Error(ErrorKind::type,
                fmt::format("bit_and, bit_or and bit_xor take integers or bool, not {}", name_of(type)),
                "accumulate in an integer type, or use any() or all().");
  }
  if (op == Op::logaddexp && !is_float(type)) {
    throw Error(ErrorKind::type, fmt::format("logaddexp takes floats, not {}", name_of(type)),
                "give the operation an output of float or double.");
  }
  // Casts saturate, so the infinities become an integer type's limits.
  const auto from = [&](double value) { return cast_bits(type, Type::f64, to_bits(value)); };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case Op::mul: return from(1);
    case Op::min: return from(infinity);
    case Op::max:
    case Op::logaddexp: return type == Type::boolean ? 0 : from(-infinity);
    case Op::bit_and: return cast_bits(type, Type::u64, ~u64{0});
    default: return 0;
  }
}

}  // namespace upsweep
