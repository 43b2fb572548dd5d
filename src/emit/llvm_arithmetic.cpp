// The IR's arithmetic in LLVM's terms, guarded wherever LLVM leaves a result undefined.
#include <algorithm>

#include "emit/llvm_text.hpp"
#include "ir/opcode_table.hpp"

namespace upsweep {
namespace {

using fmt::format;
using ir::Opcode;
using Operands = std::vector<std::string>;

/// An instruction, an intrinsic (llvm.*), or a function of the C library (@*).
struct Spelling {
  Opcode opcode;
  std::string_view on_unsigned;
  std::string_view on_signed;
  std::string_view on_floats;
};

// clang-format off
constexpr auto spellings = [] {
  using enum Opcode;
  return std::to_array<Spelling>({
      {negate,         "",           "",           "fneg"},
      {abs,            "",           "llvm.abs",   "llvm.fabs"},
      {count_ones,     "llvm.ctpop", "llvm.ctpop", ""},
      {leading_zeros,  "llvm.ctlz",  "llvm.ctlz",  ""},
      {trailing_zeros, "llvm.cttz",  "llvm.cttz",  ""},
      {sqrt,           "",           "",           "llvm.sqrt"},
      {floor,          "",           "",           "llvm.floor"},
      {ceil,           "",           "",           "llvm.ceil"},
      {trunc,          "",           "",           "llvm.trunc"},
      {rint,           "",           "",           "llvm.rint"},
      {exp,            "",           "",           "llvm.exp"},
      {expm1,          "",           "",           "@expm1"},
      {log,            "",           "",           "llvm.log"},
      {log1p,          "",           "",           "@log1p"},
      {log2,           "",           "",           "llvm.log2"},
      {log10,          "",           "",           "llvm.log10"},
      {sin,            "",           "",           "llvm.sin"},
      {cos,            "",           "",           "llvm.cos"},
      {tanh,           "",           "",           "@tanh"},
      {add,            "add",        "add",        "fadd"},
      {sub,            "sub",        "sub",        "fsub"},
      {mul,            "mul",        "mul",        "fmul"},
      {div,            "udiv",       "sdiv",       "fdiv"},
      {rem,            "urem",       "srem",       "frem"},
      {min,            "llvm.umin",  "llvm.smin",  ""},
      {max,            "llvm.umax",  "llvm.smax",  ""},
      {pow,            "",           "",           "llvm.pow"},
      {bit_and,        "and",        "and",        ""},
      {bit_or,         "or",         "or",         ""},
      {bit_xor,        "xor",        "xor",        ""},
      {shift_left,     "shl",        "shl",        ""},
      {shift_right,    "lshr",       "ashr",       ""},
      {fma,            "",           "",           "llvm.fma"},
      {equal,          "icmp eq",    "icmp eq",    "fcmp oeq"},
      {not_equal,      "icmp ne",    "icmp ne",    "fcmp une"},
      {less,           "icmp ult",   "icmp slt",   "fcmp olt"},
      {less_equal,     "icmp ule",   "icmp sle",   "fcmp ole"},
  });
}();
// clang-format on

std::string suffix(Type type) { return format("{}{}", is_float(type) ? 'f' : 'i', 8 * size_of(type)); }

std::string from_table(LlvmText& text, Opcode opcode, Type type, const Operands& operands) {
  const Spelling& row = *std::ranges::find(spellings, opcode, &Spelling::opcode);
  const std::string_view name = is_float(type) ? row.on_floats : is_signed(type) ? row.on_signed : row.on_unsigned;
  const std::string own = llvm_type(type);
  if (!name.starts_with("llvm.") && !name.starts_with('@'))
    return text.value("{} {} {}", name, own, fmt::join(operands, ", "));
  std::vector<std::pair<std::string, std::string>> arguments;
  for (const std::string& operand : operands) arguments.emplace_back(own, operand);
  if (name == "llvm.abs" || name == "llvm.ctlz" || name == "llvm.cttz") arguments.emplace_back("i1", "false");
  if (name.starts_with('@'))
    return text.call(own, format("{}{}", name.substr(1), type == Type::f32 ? "f" : ""), arguments);
  return text.call(own, format("{}.{}", name, suffix(type)), arguments);
}

std::string choose(LlvmText& text, Type type, const std::string& condition, const std::string& a,
                   const std::string& b) {
  return text.value("select i1 {0}, {1} {2}, {1} {3}", condition, llvm_type(type), a, b);
}

std::string divide(LlvmText& text, Opcode opcode, Type type, const std::string& a, const std::string& b) {
  const std::string own = llvm_type(type), by_zero = text.value("icmp eq {} {}, 0", own, b);
  const std::string by_minus_one = is_signed(type) ? text.value("icmp eq {} {}, -1", own, b) : "false";
  const std::string divisor = choose(text, type, text.value("or i1 {}, {}", by_zero, by_minus_one), "1", b);
  const std::string dividend = choose(text, type, by_minus_one, text.value("sub {} 0, {}", own, a), a);
  return choose(text, type, by_zero, "0", from_table(text, opcode, type, {dividend, divisor}));
}

/// The two orders of a comparison differ only for NaN and for zeros of both signs. The "or" of their results is then
/// a NaN, or -0. This vectorises, and needs no recent LLVM.
std::string float_minimum(LlvmText& text, Type type, const std::string& a, const std::string& b) {
  const std::string own = llvm_type(type), bits = llvm_type(integer_type(size_of(type)));
  const auto lesser_bits = [&](const std::string& x, const std::string& y) {
    return text.value("bitcast {} {} to {}", own, choose(text, type, text.value("fcmp olt {} {}, {}", own, x, y), x, y),
                      bits);
  };
  const std::string one = lesser_bits(a, b), other = lesser_bits(b, a);
  return text.value("bitcast {} {} to {}", bits, text.value("or {} {}, {}", bits, one, other), own);
}

std::string float_maximum(LlvmText& text, Type type, const std::string& a, const std::string& b) {
  const auto negated = [&](const std::string& x) { return from_table(text, Opcode::negate, type, {x}); };
  const std::string minus_a = negated(a), minus_b = negated(b);
  return negated(float_minimum(text, type, minus_a, minus_b));
}

std::string convert_half(LlvmText& text, Type to, Type from, const std::string& x) {
  if (from == Type::f16) return text.value("fpext half {} to float", text.value("bitcast i16 {} to half", x));
  if (to == Type::f16) return text.value("bitcast half {} to i16", text.value("fptrunc float {} to half", x));
  if (from == Type::bf16) {
    return text.value("bitcast i32 {} to float", text.value("shl i32 {}, 16", text.value("zext i16 {} to i32", x)));
  }
  const std::string bits = text.value("bitcast float {} to i32", x);
  const std::string odd = text.value("and i32 {}, 1", text.value("lshr i32 {}, 16", bits));
  const std::string rounded = text.value("add i32 {}, {}", text.value("add i32 {}, 32767", bits), odd);
  const std::string upper = text.value("trunc i32 {} to i16", text.value("lshr i32 {}, 16", rounded));
  return choose(text, to, text.value("fcmp uno float {0}, {0}", x), "32704", upper);
}

std::string convert(LlvmText& text, Type to, Type from, const std::string& x) {
  const std::string target = llvm_type(to), source = llvm_type(from);
  if (is_half(to) || is_half(from)) return convert_half(text, to, from, x);
  if (target == source) return x;
  if (to == Type::boolean) return from_table(text, Opcode::not_equal, from, {x, is_float(from) ? "0.0" : "0"});
  if (is_float(from) && !is_float(to)) {
    return text.call(target, format("llvm.fpto{}i.sat.{}.{}", is_signed(to) ? 's' : 'u', suffix(to), suffix(from)),
                     {{source, x}});
  }
  const bool shrinks = size_of(to) < size_of(from);
  std::string_view name = shrinks ? "trunc" : is_signed(from) ? "sext" : "zext";
  if (is_float(to)) name = is_signed(from) ? "sitofp" : "uitofp";
  if (is_float(from)) name = shrinks ? "fptrunc" : "fpext";
  return text.value("{} {} {} to {}", name, source, x, target);
}

/// The C library gives 1 for pow(NaN, 0) and pow(1, NaN) only if the NaN is a quiet one.
std::string power(LlvmText& text, Type type, const Operands& operands) {
  const std::string unit_base = from_table(text, Opcode::equal, type, {operands[0], "1.0"});
  const std::string zero_exponent = from_table(text, Opcode::equal, type, {operands[1], "0.0"});
  const std::string is_one = text.value("or i1 {}, {}", unit_base, zero_exponent);
  return choose(text, type, is_one, "1.0", from_table(text, Opcode::pow, type, operands));
}

}  // namespace

std::string llvm_arithmetic(LlvmText& text, Opcode opcode, Type type, Type operand_type, const Operands& operands) {
  const std::string own = llvm_type(type);
  const std::string& a = operands[0];
  const std::string& b = operands.back();
  switch (opcode) {
    case Opcode::select: return choose(text, type, a, operands[1], b);
    case Opcode::cast: return convert(text, type, operand_type, a);
    case Opcode::reinterpret: return text.value("bitcast {} {} to {}", llvm_type(operand_type), a, own);
    case Opcode::bit_not: return text.value("xor {} {}, -1", own, a);
    case Opcode::pow: return power(text, type, operands);
    case Opcode::shift_left:
    case Opcode::shift_right:
      return from_table(text, opcode, type, {a, text.value("and {} {}, {}", own, b, 8 * size_of(type) - 1)});
    default: break;
  }
  if (is_float(type)) {
    if (opcode == Opcode::min) return float_minimum(text, type, a, b);
    if (opcode == Opcode::max) return float_maximum(text, type, a, b);
  } else {
    if (opcode == Opcode::negate) return text.value("sub {} 0, {}", own, a);
    if (opcode == Opcode::abs && !is_signed(type)) return a;
    if (opcode == Opcode::div || opcode == Opcode::rem) return divide(text, opcode, type, a, b);
  }
  return from_table(text, opcode, operand_type, operands);
}

}  // namespace upsweep
