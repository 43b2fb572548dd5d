#include "backend/check/evaluate.hpp"

#include <utility>

#include "upsweep/base/math.hpp"

namespace upsweep::check {
namespace {

using detail::from_bits;
using detail::to_bits;
using ir::Opcode;

template <class T>
inline u64 compare(Opcode opcode, T a, T b) {
  switch (opcode) {
    case Opcode::equal: return a == b;
    case Opcode::not_equal: return a != b;
    case Opcode::less: return a < b;
    default: return a <= b;
  }
}

template <std::floating_point T>
inline T compute(Opcode opcode, T a, T b, T c) {
  switch (opcode) {
    case Opcode::negate: return -a;
    case Opcode::abs: return abs(a);
    case Opcode::sqrt: return sqrt(a);
    case Opcode::floor: return floor(a);
    case Opcode::ceil: return ceil(a);
    case Opcode::trunc: return trunc(a);
    case Opcode::rint: return rint(a);
    case Opcode::exp: return exp(a);
    case Opcode::expm1: return expm1(a);
    case Opcode::log: return log(a);
    case Opcode::log1p: return log1p(a);
    case Opcode::log2: return static_cast<T>(std::log2(+a));
    case Opcode::log10: return static_cast<T>(std::log10(+a));
    case Opcode::sin: return sin(a);
    case Opcode::cos: return cos(a);
    case Opcode::tanh: return tanh(a);
    case Opcode::add: return a + b;
    case Opcode::sub: return a - b;
    case Opcode::mul: return a * b;
    case Opcode::div: return a / b;
    case Opcode::rem: return fmod(a, b);
    case Opcode::min: return minimum(a, b);
    case Opcode::max: return maximum(a, b);
    // Every NaN is alike here, though the C library gives 1 for only the quiet ones in pow(NaN, 0) and pow(1, NaN).
    case Opcode::pow: return b == 0 || a == 1 ? 1 : pow(a, b);
    default: return fma(a, b, c);
  }
}

u64 permute_nibbles(u64 table, u64 indices) {
  u64 result = 0;
  for (u32 shift = 0; shift < 64; shift += 4) result |= (table >> 4 * (indices >> shift & 15) & 15) << shift;
  return result;
}

/// Works in 64 unsigned bits, where nothing is undefined, and keeps the low ones.
template <std::integral T>
inline T compute(Opcode opcode, T a, T b, T /*unused*/) {
  const u64 x = to_bits(a), y = to_bits(b), shift = y % (8 * sizeof(T));
  const bool by_minus_one = std::is_signed_v<T> && b == static_cast<T>(-1);
  const auto wrapped = [](auto value) { return static_cast<T>(value); };
  switch (opcode) {
    case Opcode::negate: return wrapped(0 - x);
    case Opcode::abs: return wrapped(abs(a));
    case Opcode::bit_not: return wrapped(x ^ to_bits(static_cast<T>(-1)));
    case Opcode::count_ones: return wrapped(count_ones(a));
    case Opcode::leading_zeros: return wrapped(leading_zeros(a));
    case Opcode::trailing_zeros: return wrapped(trailing_zeros(a));
    case Opcode::add: return wrapped(x + y);
    case Opcode::sub: return wrapped(x - y);
    case Opcode::mul: return wrapped(x * y);
    case Opcode::div: return y == 0 ? T{} : by_minus_one ? wrapped(0 - x) : wrapped(a / b);
    case Opcode::rem: return y == 0 || by_minus_one ? T{} : wrapped(a % b);
    case Opcode::min: return minimum(a, b);
    case Opcode::max: return maximum(a, b);
    case Opcode::bit_and: return wrapped(x & y);
    case Opcode::bit_or: return wrapped(x | y);
    case Opcode::bit_xor: return wrapped(x ^ y);
    case Opcode::shift_left: return wrapped(x << shift);
    case Opcode::permute_nibbles: return wrapped(permute_nibbles(x, y));
    default: return wrapped(a >> shift);
  }
}

/// With the opcode a constant, the switches above fold away.
template <Opcode opcode, class T>
constexpr Evaluator evaluator_on() {
  constexpr ir::OpcodeInfo row = info(opcode);
  if constexpr (!has(opcode, ir::arithmetic) || row.operands == "?" || !contains(row.domain, type_of<T>)) {
    return nullptr;
  } else if constexpr (opcode == Opcode::select) {
    return [](u64 a, u64 b, u64 c) { return a != 0 ? b : c; };
  } else if constexpr (row.result == 'b') {
    return [](u64 a, u64 b, u64 /*c*/) { return compare(opcode, from_bits<T>(a), from_bits<T>(b)); };
  } else {
    return
        [](u64 a, u64 b, u64 c) { return to_bits(compute(opcode, from_bits<T>(a), from_bits<T>(b), from_bits<T>(c))); };
  }
}

template <class T>
constexpr auto evaluators = []<std::size_t... row>(std::index_sequence<row...>) {
  return std::array{evaluator_on<static_cast<Opcode>(row), T>()...};
}(std::make_index_sequence<ir::opcode_table.size()>{});

template <class To, class From>
u64 convert(u64 a, u64 /*b*/, u64 /*c*/) {
  return to_bits(cast<To>(from_bits<From>(a)));
}

}  // namespace

Evaluator evaluator(Opcode opcode, Type type, Type operand_type) {
  if (opcode == Opcode::reinterpret) return convert<u64, u64>;
  return visit_type(operand_type, [&]<class From>(From) {
    if (opcode == Opcode::cast) return visit_type(type, []<class To>(To) -> Evaluator { return convert<To, From>; });
    return evaluators<From>[static_cast<std::size_t>(opcode)];
  });
}

}  // namespace upsweep::check
