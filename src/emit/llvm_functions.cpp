// exp, log and their kin, as straight-line arithmetic that works on vectors as it does on scalars. The C library's
// functions take one number at a time. Each of these reduces its argument to a short interval and sums a Taylor series
// there (Cody and Waite, 1980).
#include <cmath>
#include <numbers>

#include "emit/llvm_text.hpp"

namespace upsweep::llvm_ir {
namespace {

using ir::Opcode;
using Real = long double;

constexpr Real ln2 = std::numbers::ln2_v<Real>, infinity = std::numeric_limits<Real>::infinity();
constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

struct Format {
  /// Adding this to a small number rounds it to an integer, and leaves that in the low bits.
  Real rounder() const { return std::ldexp(Real{1.5}, mantissa); }
  /// The leading bits of log(2), so few that its product with any exponent is exact.
  Real ln2_high() const { return std::ldexp(std::round(std::ldexp(ln2, mantissa - 12)), 12 - mantissa); }

  int mantissa;
  int bias;
  int exp_terms;
  int log_terms;
  int sine_terms;
};

Format format_of(const Term& x) { return x.type == Type::f32 ? Format{23, 127, 6, 4, 4} : Format{52, 1023, 12, 10, 8}; }

/// Rounded once where the processor can do that.
Term multiply_add(const Term& a, const Term& b, const Term& c) { return intrinsic("llvm.fmuladd", {a, b, c}); }
Term multiply_add(const Term& a, Real b, const Term& c) { return multiply_add(a, a.number(b), c); }
Term magnitude(const Term& x) { return intrinsic("llvm.fabs", {x}); }
Term with_sign(const Term& size, const Term& x) { return intrinsic("llvm.copysign", {size, x}); }

/// A NaN stays one.
Term clamp(const Term& x, Real low, Real high) {
  const Term raised = select(x < low, x.number(low), x);
  return select(raised > high, x.number(high), raised);
}

/// The sum of coefficient(n) x^n, for n below `terms`.
Term series(const Term& x, int terms, const std::function<Real(int)>& coefficient) {
  Term sum = x.number(coefficient(terms - 1));
  for (int n = terms - 2; n >= 0; --n) sum = multiply_add(sum, x, x.number(coefficient(n)));
  return sum;
}

Real over_factorial(int n) { return n < 2 ? 1 : over_factorial(n - 1) / n; }

/// A number with twice the precision, as the sum of two (Dekker, 1971).
struct Pair {
  Term high;
  Term low;
};

/// The first must be the larger, or zero.
Pair exact_sum(const Term& a, const Term& b) {
  const Term sum = a + b;
  return {sum, a - sum + b};
}

Pair exact_product(const Term& a, const Term& b) {
  const Term product = a * b;
  return {product, intrinsic("llvm.fma", {a, b, -product})};
}

/// x as k log(2) + r. 2^k is kept as two factors, since it may be out of range where exp(x) is not.
struct Exponential {
  explicit Exponential(const Term& x) : Exponential(format_of(x), clamp(x, -limit(x), limit(x))) {}

  static Real limit(const Term& x) { return (format_of(x).bias + format_of(x).mantissa + 2) * ln2; }

  Exponential(const Format& format, const Term& x)
      : rounded(multiply_add(x, 1 / ln2, x.number(format.rounder()))),
        r{multiply_add(rounded - format.rounder(), -format.ln2_high(), x),
          (rounded - format.rounder()) * (format.ln2_high() - ln2)},
        exponents(rounded.bits() - (x.number(format.rounder()).bits() - 2 * format.bias)),
        first(((exponents >> 1) << format.mantissa).bits_as(x.type)),
        second(((exponents - (exponents >> 1)) << format.mantissa).bits_as(x.type)) {}

  /// (exp(r) - 1 - r) / r^2.
  static Term curvature(const Term& r) {
    return series(r, format_of(r).exp_terms, [](int n) { return over_factorial(n + 2); });
  }

  /// exp(r) - 1.
  Term fraction() const {
    const Term whole = r.high + r.low;
    return multiply_add(whole * whole, curvature(whole), whole);
  }

  Term rounded;
  Pair r;
  Term exponents;  ///< Of both factors together, with their biases.
  Term first;
  Term second;
};

Term exp(const Term& x) {
  const Exponential parts(x);
  return multiply_add(parts.fraction(), parts.first, parts.first) * parts.second;
}

Term expm1(const Term& x) {
  const Exponential parts(x);
  const Term reciprocal = (x.number(1).bits() * 2 - parts.second.bits()).bits_as(x.type);
  return select(x == 0, x, multiply_add(parts.fraction(), parts.first, parts.first - reciprocal) * parts.second);
}

Term tanh(const Term& x) {
  const Term grown = expm1(clamp(magnitude(x) * 2, 0, 40));
  return with_sign(grown / (grown + 2), x);
}

/// A positive x as 2^e (1 + f), with f as small as can be. Then log(1 + f) is twice the inverse tanh of s.
struct Logarithm {
  static Logarithm of(const Term& x) {
    const Format format = format_of(x);
    const Term is_subnormal = x < std::ldexp(Real{1}, 1 - format.bias), lowest = x.number(std::sqrt(Real{0.5})).bits();
    const Term bits =
        select(is_subnormal, x * std::ldexp(Real{1}, format.mantissa), x).bits() + (x.number(1).bits() - lowest);
    const Term biased = ((bits >> format.mantissa) | x.number(format.rounder()).bits()).bits_as(x.type);
    const Real offset = format.rounder() + format.bias;
    const Term f = ((bits & (std::ldexp(Real{1}, format.mantissa) - 1)) + lowest).bits_as(x.type) - 1;
    return {biased - select(is_subnormal, x.number(offset + format.mantissa), x.number(offset)), f, f / (f + 2)};
  }

  /// The terms of the series from s^`power` on, over that.
  Term tail(int power) const {
    return series(s * s, format_of(s).log_terms, [&](int n) { return Real{2} / (2 * n + power); });
  }
  /// f - log(1 + f).
  Term shortfall() const { return s * (f - s * s * tail(3)); }

  Term e;
  Term f;
  Term s;
};

/// Replaces `result` where x has no finite logarithm.
Term with_log_limits(const Term& x, const Term& result) {
  return select(x > 0, select(x < infinity, result, x), select(x == 0, x.number(-infinity), x.number(not_a_number)));
}

/// log(x) plus a `small` amount.
Term log_plus(const Term& x, const Term& small) {
  const Logarithm parts = Logarithm::of(x);
  const Real high = format_of(x).ln2_high();
  return with_log_limits(
      x, multiply_add(parts.e, high, parts.f - (parts.shortfall() - multiply_add(parts.e, ln2 - high, small))));
}

Term log1p(const Term& x) {
  const Term sum = x + 1;
  return select(x == 0, x, log_plus(sum, (x - (sum - 1)) / sum));
}

Term log_to_base(const Term& x, Real base) {
  const Logarithm parts = Logarithm::of(x);
  const Real of_two = ln2 / std::log(base), high = std::ldexp(std::round(std::ldexp(of_two, 12)), -12);
  const Term small = multiply_add(parts.f - parts.shortfall(), 1 / std::log(base), parts.e * (of_two - high));
  return with_log_limits(x, multiply_add(parts.e, high, small));
}

/// A power magnifies the error of its logarithm, so the first two terms of this one are exact.
Pair precise_log(const Term& x) {
  const Logarithm parts = Logarithm::of(x);
  const Term &e = parts.e, &s = parts.s;
  const Pair divisor = exact_sum(x.number(2), parts.f);
  const Term s_low = (intrinsic("llvm.fma", {-s, divisor.high, parts.f}) - s * divisor.low) / divisor.high;
  const Pair square = exact_product(s, s), cube = exact_product(square.high, s);
  const Term two_thirds = x.number(Real{2} / 3);
  const Pair third = exact_product(cube.high, two_thirds);
  const Term third_low = third.low + multiply_add(square.low, s, cube.low) * two_thirds + cube.high * (0x1p-53L / 3);
  const Real high = format_of(x).ln2_high();
  const Pair first = exact_sum(e * high, s * 2), second = exact_sum(first.high, third.high);
  const Term small =
      s_low * 2 * (square.high * (square.high + 1) + 1) + third_low + e * (ln2 - high) + first.low + second.low;
  return exact_sum(second.high, multiply_add(cube.high * square.high, parts.tail(5), small));
}

/// For an f64 that is not negative. Only the last addition rounds by much, so a power that f64 holds comes out exact.
Term power_of_size(const Term& x, const Term& y) {
  const Pair log = precise_log(x), product = exact_product(y, with_log_limits(x, log.high));
  const Exponential parts(product.high);
  const Term low =
      select(magnitude(product.high) < Exponential::limit(x), multiply_add(y, log.low, product.low), x.number(0));
  const Pair r = exact_sum(parts.r.high, parts.r.low + low), head = exact_sum(x.number(1), r.high);
  const Term tail =
      multiply_add(r.high * r.high, Exponential::curvature(r.high), multiply_add(r.low, head.high, head.low));
  return (head.high + tail) * parts.first * parts.second;
}

Term pow(const Term& x, const Term& y) {
  const Term wide = magnitude(x).as(Type::f64);
  const Term size =
      x.type == Type::f64 ? power_of_size(wide, y) : exp(y.as(Type::f64) * log_plus(wide, wide.number(0))).as(x.type);
  const auto is_whole = [](const Term& number) { return intrinsic("llvm.floor", {number}) == number; };
  const Term whole = is_whole(y), is_odd = whole & (is_whole(y * 0.5) ^ 1);
  const Term result = with_sign(select((magnitude(x) == 1) & whole, x.number(1), size), select(is_odd, x, x.number(1)));
  return select((x == 1) | (y == 0), x.number(1),
                select((x < 0) & (x > -infinity) & (whole ^ 1), x.number(not_a_number), result));
}

/// sin(x + quarters pi / 2).
Term sine(const Term& x, u32 quarters) {
  // The parts of pi / 2 have 33 bits each, so their multiples are exact up to this size of x.
  constexpr Real most = 1 << 20;
  constexpr std::array<Real, 4> parts{0x1.921FB544p0, 0x1.0B4611A6p-34, 0x1.3198A2Ep-69, 0x1.B839A252049C1p-104};
  const Format format = format_of(x);
  const Term rounded = multiply_add(x, 2 / std::numbers::pi_v<Real>, x.number(format.rounder()));
  const Term turns = (rounded - format.rounder()).as(Type::f64);
  Term wide = multiply_add(turns, -parts[0], x.as(Type::f64));
  if (x.type == Type::f32) {
    wide = multiply_add(turns, -(parts[1] + parts[2]), wide);
  } else {
    for (const Real part : std::span(parts).subspan(1)) wide = multiply_add(turns, -part, wide);
  }
  const Term r = wide.as(x.type), square = r * r, quadrant = rounded.bits() + quarters;
  const auto tail = [&](int power) {
    return series(-square, format.sine_terms, [&](int n) { return -over_factorial(2 * n + power); });
  };
  const Term odd = select(x == 0, x, multiply_add(r * square, tail(3), r));
  const Term even = multiply_add(square, multiply_add(-square, tail(4), x.number(-0.5)), x.number(1));
  const Term sign = (quadrant >> 1) << (8 * size_of(x.type) - 1);
  const Term near = (select((quadrant & 1) == 0, odd, even).bits() ^ sign).bits_as(x.type);

  // Anything larger is rare, and is left to the C library.
  Text& text = *x.text;
  const std::string type = type_name(x.type, x.width), result = text.allocate(type);
  const Term is_far = magnitude(x) > most;
  text.line("store {}, ptr {}", near.typed(), result);
  text.branch(mask_of(is_far) != 0, [&] {
    text.line("store {}, ptr {}", select(is_far, intrinsic(quarters == 0 ? "llvm.sin" : "llvm.cos", {x}), near).typed(),
              result);
  });
  return text.term(x.type, x.width, "load {}, ptr {}", type, result);
}

}  // namespace

Term elementary_function(Opcode opcode, const std::vector<Term>& operands) {
  const Term& x = operands[0];
  switch (opcode) {
    case Opcode::exp: return exp(x);
    case Opcode::expm1: return expm1(x);
    case Opcode::log: return log_plus(x, x.number(0));
    case Opcode::log1p: return log1p(x);
    case Opcode::log2: return log_to_base(x, 2);
    case Opcode::log10: return log_to_base(x, 10);
    case Opcode::sin: return sine(x, 0);
    case Opcode::cos: return sine(x, 1);
    case Opcode::tanh: return tanh(x);
    default: return pow(x, operands[1]);
  }
}

}  // namespace upsweep::llvm_ir
