// C++'s conversion rules, turned into the IR's explicit casts.
#include "upsweep/dsl/math.hpp"

#include <algorithm>

#include "dsl/trace.hpp"

namespace upsweep {
namespace {

using ir::Opcode;

Type promoted(Type type) {
  if (is_half(type)) return Type::f32;
  return size_of(type) < 4 ? Type::i32 : type;
}

/// The type of `a + b`.
Type common(Type a, Type b) {
  a = promoted(a), b = promoted(b);
  if (is_float(a) || is_float(b) || size_of(a) == size_of(b)) return std::max(a, b);
  return size_of(a) > size_of(b) ? a : b;
}

/// The type of `condition ? a : b`.
Type either(Value a, Value b) { return a.type() == b.type() ? a.type() : common(a.type(), b.type()); }

/// The type in which <cmath> takes a value.
Type real(Value x) { return real_type(x.type()); }

template <class... Operand>
Value apply(Opcode opcode, Type type, Operand... operands) {
  return emit({.opcode = opcode, .type = type}, {operands.as(type)...});
}

Value arithmetic(Opcode opcode, Value a, Value b) { return apply(opcode, common(a.type(), b.type()), a, b); }

Value compare(Opcode opcode, Value a, Value b) {
  const Type type = common(a.type(), b.type());
  return emit({.opcode = opcode, .type = Type::boolean}, {a.as(type), b.as(type)});
}

Value count_bits(Opcode opcode, Value x) {
  return apply(opcode, x.type() == Type::boolean ? Type::u8 : x.type(), x).as(Type::i32);
}

}  // namespace

namespace detail {

Value operator+(Value a) { return a.as(promoted(a.type())); }
Value operator-(Value a) { return apply(Opcode::negate, promoted(a.type()), a); }
Value operator~(Value a) { return apply(Opcode::bit_not, promoted(a.type()), a); }
Value logical_not(Value a) { return apply(Opcode::bit_not, Type::boolean, a); }
Value operator+(Value a, Value b) { return arithmetic(Opcode::add, a, b); }
Value operator-(Value a, Value b) { return arithmetic(Opcode::sub, a, b); }
Value operator*(Value a, Value b) { return arithmetic(Opcode::mul, a, b); }
Value operator/(Value a, Value b) { return arithmetic(Opcode::div, a, b); }
Value operator%(Value a, Value b) { return arithmetic(Opcode::rem, a, b); }
Value operator&(Value a, Value b) { return arithmetic(Opcode::bit_and, a, b); }
Value operator|(Value a, Value b) { return arithmetic(Opcode::bit_or, a, b); }
Value operator^(Value a, Value b) { return arithmetic(Opcode::bit_xor, a, b); }
Value operator<<(Value a, Value b) { return apply(Opcode::shift_left, promoted(a.type()), a, b); }
Value operator>>(Value a, Value b) { return apply(Opcode::shift_right, promoted(a.type()), a, b); }
Value logical_and(Value a, Value b) { return apply(Opcode::bit_and, Type::boolean, a, b); }
Value logical_or(Value a, Value b) { return apply(Opcode::bit_or, Type::boolean, a, b); }
Value operator==(Value a, Value b) { return compare(Opcode::equal, a, b); }
Value operator!=(Value a, Value b) { return compare(Opcode::not_equal, a, b); }
Value operator<(Value a, Value b) { return compare(Opcode::less, a, b); }
Value operator<=(Value a, Value b) { return compare(Opcode::less_equal, a, b); }
Value operator>(Value a, Value b) { return b < a; }
Value operator>=(Value a, Value b) { return b <= a; }

}  // namespace detail

Value where(Value condition, Value a, Value b) {
  const Type type = either(a, b);
  return emit({.opcode = Opcode::select, .type = type}, {condition.as(Type::boolean), a.as(type), b.as(type)});
}

Record where(Value condition, const Record& a, const Record& b) {
  Record result = b.as(a.types());
  for (std::size_t i = 0; i < a.size(); ++i) result[i] = where(condition, a[i], result[i]);
  return result;
}

Value minimum(Value a, Value b) { return arithmetic(Opcode::min, a, b).as(either(a, b)); }
Value maximum(Value a, Value b) { return arithmetic(Opcode::max, a, b).as(either(a, b)); }
Value abs(Value x) { return apply(Opcode::abs, promoted(x.type()), x); }
Value clip(Value x, Value low, Value high) { return minimum(maximum(x, low), high); }
Value sign(Value x) { return where(x > 0, 1, where(x < 0, -1, +x)).as(promoted(x.type())); }
Value isnan(Value x) { return compare(Opcode::not_equal, x, x); }
Value isinf(Value x) { return abs(x.as(real(x))) == std::numeric_limits<float>::infinity(); }
Value isfinite(Value x) { return abs(x.as(real(x))) < std::numeric_limits<float>::infinity(); }

Value mul_high(Value a, Value b) {
  const Type type = either(a, b);
  require_integers({type}, "the operands of mul_high");
  a = a.as(type);
  b = b.as(type);
  const Value x = cast<u64>(a), y = cast<u64>(b);
  if (size_of(type) < 8) return (x * y >> 8 * size_of(type)).as(type);
  // This is long multiplication, with digits of 32 bits.
  const auto low = [](Value word) { return word & ~0U; };
  const Value first = (x >> 32) * low(y) + (low(x) * low(y) >> 32), second = low(x) * (y >> 32) + low(first);
  const Value high = (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32);
  return is_signed(type) ? (high - where(a < 0, y, 0) - where(b < 0, x, 0)).as(type) : high;
}

Value count_ones(Value x) { return count_bits(Opcode::count_ones, x); }
Value leading_zeros(Value x) { return count_bits(Opcode::leading_zeros, x); }
Value trailing_zeros(Value x) { return count_bits(Opcode::trailing_zeros, x); }

Value sqrt(Value x) { return apply(Opcode::sqrt, real(x), x); }
Value floor(Value x) { return apply(Opcode::floor, real(x), x); }
Value ceil(Value x) { return apply(Opcode::ceil, real(x), x); }
Value trunc(Value x) { return apply(Opcode::trunc, real(x), x); }
Value rint(Value x) { return apply(Opcode::rint, real(x), x); }
Value exp(Value x) { return apply(Opcode::exp, real(x), x); }
Value expm1(Value x) { return apply(Opcode::expm1, real(x), x); }
Value log(Value x) { return apply(Opcode::log, real(x), x); }
Value log1p(Value x) { return apply(Opcode::log1p, real(x), x); }
Value sin(Value x) { return apply(Opcode::sin, real(x), x); }
Value cos(Value x) { return apply(Opcode::cos, real(x), x); }
Value tanh(Value x) { return apply(Opcode::tanh, real(x), x); }
Value pow(Value base, Value exponent) {
  return apply(Opcode::pow, std::max(real(base), real(exponent)), base, exponent);
}
Value fmod(Value a, Value b) { return apply(Opcode::rem, std::max(real(a), real(b)), a, b); }
Value fma(Value a, Value b, Value c) { return apply(Opcode::fma, std::max({real(a), real(b), real(c)}), a, b, c); }

}  // namespace upsweep
