// The opcodes, and a row for each. The verifier, the printer, the emitters and the checker all read it.
#pragma once

#include <array>
#include <string_view>

#include "base/scalars.hpp"

namespace upsweep::ir {

// docs/ir.md gives the meaning of each. Exported programs hold hashes of these numbers, so a new opcode goes last.
// clang-format off
enum class Opcode : std::uint8_t {
  constant, argument, buffer_size, group_index, group_count, lane_index,

  negate, abs, bit_not, count_ones, leading_zeros, trailing_zeros,
  sqrt, floor, ceil, trunc, rint, exp, expm1, log, log1p, log2, log10, sin, cos, tanh,
  add, sub, mul, div, rem, min, max, pow, bit_and, bit_or, bit_xor, shift_left, shift_right, permute_nibbles, fma,
  equal, not_equal, less, less_equal, select, cast, reinterpret,

  variable, get, set, if_, else_, loop, break_unless, end,

  load, element, store, copy_async, wait_copies, atomic_load, atomic_store, atomic_update, atomic_exchange, atomic_cas,
  atomic_add_words, constant_word,

  parameter, get_local, set_local, formula, table_extent, table_load, table_store, table_atomic,

  ramp, permute, extract, insert, look_up, mask, compress,

  barrier, subgroup_barrier, shuffle, shuffle_up, ballot, match, subgroup_reduce, sleep, print, trap,
};
// clang-format on

/// The types that an instruction may have.
enum class Domain : std::uint8_t { any, number, integer, bits, real, stored, atomic, u8, u64 };

constexpr bool contains(Domain domain, Type type) {
  const bool real = type == Type::f32 || type == Type::f64;
  switch (domain) {
    case Domain::any: return true;
    case Domain::number: return is_integer(type) || real;
    case Domain::integer: return is_integer(type);
    case Domain::bits: return !is_float(type);
    case Domain::real: return real;
    case Domain::stored: return type != Type::boolean;
    case Domain::u8: return type == Type::u8;
    case Domain::u64: return type == Type::u64;
    case Domain::atomic: break;
  }
  return size_of(type) >= 4;
}

enum Trait : u8 {
  arithmetic = 1,       ///< The result depends on the operands alone.
  approximate = 2,      ///< Devices may differ by a few units in the last place.
  reads = 4,            ///< Reads Instruction::buffer.
  writes = 8,           ///< Writes it.
  atomic = 16,          ///< Has an order and a scope.
  subgroup_wide = 32,   ///< Every lane of the subgroup must take part.
  vectors_only = 64,    ///< Exists for the sake of vectors, so only serial targets have it.
  functions_only = 128  ///< Exists in a Function, and is replaced when that is inlined into a kernel.
};

/// `operands` has a letter for each: T the instruction's type, b bool, w u32, l u64, x an index (u32 or u64),
/// ? any type, = the type of the one before, v a variable, r a wide load. A * repeats T for each word, and a +
/// stands for any number of operands of any type.
/// `result` is T, b, w, l (u64), or a space for none.
struct OpcodeInfo {
  Opcode opcode;
  std::string_view name;
  std::string_view operands;
  char result;
  Domain domain;
  int traits;
};

// clang-format off
inline constexpr auto opcode_table = std::to_array<OpcodeInfo>({
    {Opcode::constant,         "constant",         "",    'T', Domain::any,     0},
    {Opcode::argument,         "argument",         "",    'l', Domain::any,     0},
    {Opcode::buffer_size,      "buffer_size",      "",    'l', Domain::any,     0},
    {Opcode::group_index,      "group_index",      "",    'w', Domain::any,     0},
    {Opcode::group_count,      "group_count",      "",    'w', Domain::any,     0},
    {Opcode::lane_index,       "lane_index",       "",    'w', Domain::any,     0},

    {Opcode::negate,           "negate",           "T",   'T', Domain::number,  arithmetic},
    {Opcode::abs,              "abs",              "T",   'T', Domain::number,  arithmetic},
    {Opcode::bit_not,          "not",              "T",   'T', Domain::bits,    arithmetic},
    {Opcode::count_ones,       "count_ones",       "T",   'T', Domain::integer, arithmetic},
    {Opcode::leading_zeros,    "leading_zeros",    "T",   'T', Domain::integer, arithmetic},
    {Opcode::trailing_zeros,   "trailing_zeros",   "T",   'T', Domain::integer, arithmetic},
    {Opcode::sqrt,             "sqrt",             "T",   'T', Domain::real,    arithmetic},
    {Opcode::floor,            "floor",            "T",   'T', Domain::real,    arithmetic},
    {Opcode::ceil,             "ceil",             "T",   'T', Domain::real,    arithmetic},
    {Opcode::trunc,            "trunc",            "T",   'T', Domain::real,    arithmetic},
    {Opcode::rint,             "rint",             "T",   'T', Domain::real,    arithmetic},
    {Opcode::exp,              "exp",              "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::expm1,            "expm1",            "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::log,              "log",              "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::log1p,            "log1p",            "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::log2,             "log2",             "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::log10,            "log10",            "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::sin,              "sin",              "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::cos,              "cos",              "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::tanh,             "tanh",             "T",   'T', Domain::real,    arithmetic | approximate},
    {Opcode::add,              "add",              "TT",  'T', Domain::number,  arithmetic},
    {Opcode::sub,              "sub",              "TT",  'T', Domain::number,  arithmetic},
    {Opcode::mul,              "mul",              "TT",  'T', Domain::number,  arithmetic},
    {Opcode::div,              "div",              "TT",  'T', Domain::number,  arithmetic},
    {Opcode::rem,              "rem",              "TT",  'T', Domain::number,  arithmetic},
    {Opcode::min,              "min",              "TT",  'T', Domain::number,  arithmetic},
    {Opcode::max,              "max",              "TT",  'T', Domain::number,  arithmetic},
    {Opcode::pow,              "pow",              "TT",  'T', Domain::real,    arithmetic | approximate},
    {Opcode::bit_and,          "and",              "TT",  'T', Domain::bits,    arithmetic},
    {Opcode::bit_or,           "or",               "TT",  'T', Domain::bits,    arithmetic},
    {Opcode::bit_xor,          "xor",              "TT",  'T', Domain::bits,    arithmetic},
    {Opcode::shift_left,       "shift_left",       "TT",  'T', Domain::integer, arithmetic},
    {Opcode::shift_right,      "shift_right",      "TT",  'T', Domain::integer, arithmetic},
    {Opcode::permute_nibbles,  "permute_nibbles",  "TT",  'T', Domain::u64,     arithmetic},
    {Opcode::fma,              "fma",              "TTT", 'T', Domain::real,    arithmetic},
    {Opcode::equal,            "equal",            "?=",  'b', Domain::number,  arithmetic},
    {Opcode::not_equal,        "not_equal",        "?=",  'b', Domain::number,  arithmetic},
    {Opcode::less,             "less",             "?=",  'b', Domain::number,  arithmetic},
    {Opcode::less_equal,       "less_equal",       "?=",  'b', Domain::number,  arithmetic},
    {Opcode::select,           "select",           "bTT", 'T', Domain::any,     arithmetic},
    {Opcode::cast,             "cast",             "?",   'T', Domain::any,     arithmetic},
    {Opcode::reinterpret,      "reinterpret",      "?",   'T', Domain::stored,  arithmetic},

    {Opcode::variable,         "variable",         "T",   'T', Domain::any,     0},
    {Opcode::get,              "get",              "v",   'T', Domain::any,     0},
    {Opcode::set,              "set",              "vT",  ' ', Domain::any,     0},
    {Opcode::if_,              "if",               "b",   ' ', Domain::any,     0},
    {Opcode::else_,            "else",             "",    ' ', Domain::any,     0},
    {Opcode::loop,             "loop",             "",    ' ', Domain::any,     0},
    {Opcode::break_unless,     "break_unless",     "b",   ' ', Domain::any,     0},
    {Opcode::end,              "end",              "",    ' ', Domain::any,     0},

    {Opcode::load,             "load",             "x",   'T', Domain::stored,  reads},
    {Opcode::element,          "element",          "r",   'T', Domain::stored,  0},
    {Opcode::store,            "store",            "x*",  ' ', Domain::stored,  writes},
    {Opcode::copy_async,       "copy_async",       "xx",  ' ', Domain::stored,  writes},
    {Opcode::wait_copies,      "wait_copies",      "",    ' ', Domain::any,     0},
    {Opcode::atomic_load,      "atomic_load",      "x",   'T', Domain::atomic,  atomic | reads},
    {Opcode::atomic_store,     "atomic_store",     "xT",  ' ', Domain::atomic,  atomic | writes},
    {Opcode::atomic_update,    "atomic_update",    "xT",  'T', Domain::atomic,  atomic | reads | writes},
    {Opcode::atomic_exchange,  "atomic_exchange",  "xT",  'T', Domain::atomic,  atomic | reads | writes},
    {Opcode::atomic_cas,       "atomic_cas",       "xTT", 'T', Domain::atomic,  atomic | reads | writes},
    {Opcode::atomic_add_words, "atomic_add_words", "x*",  ' ', Domain::real,    atomic | reads | writes},
    {Opcode::constant_word,    "constant_word",    "w",   'w', Domain::any,     0},

    {Opcode::parameter,        "parameter",        "",    'T', Domain::any,     functions_only},
    {Opcode::get_local,        "get_local",        "",    'T', Domain::any,     functions_only},
    {Opcode::set_local,        "set_local",        "?",   ' ', Domain::any,     functions_only},
    {Opcode::formula,          "formula",          "TTT", 'T', Domain::real,    functions_only},
    {Opcode::table_extent,     "table_extent",     "",    'l', Domain::any,     functions_only},
    {Opcode::table_load,       "table_load",       "l",   'T', Domain::any,     functions_only},
    {Opcode::table_store,      "table_store",      "l+",  ' ', Domain::any,     functions_only},
    {Opcode::table_atomic,     "table_atomic",     "lTT", 'T', Domain::atomic,  functions_only},

    {Opcode::ramp,             "ramp",             "",    'T', Domain::integer, vectors_only},
    {Opcode::permute,          "permute",          "TT",  'T', Domain::any,     vectors_only},
    {Opcode::extract,          "extract",          "Tl",  'T', Domain::any,     vectors_only},
    {Opcode::insert,           "insert",           "TTl", 'T', Domain::any,     vectors_only},
    {Opcode::look_up,          "look_up",          "TT",  'T', Domain::u8,      vectors_only},
    {Opcode::mask,             "mask",             "b",   'l', Domain::any,     vectors_only},
    {Opcode::compress,         "compress",         "xTl", ' ', Domain::stored,  vectors_only | writes},

    {Opcode::barrier,          "barrier",          "",    ' ', Domain::any,     0},
    {Opcode::subgroup_barrier, "subgroup_barrier", "",    ' ', Domain::any,     subgroup_wide},
    {Opcode::shuffle,          "shuffle",          "Tw",  'T', Domain::any,     subgroup_wide},
    {Opcode::shuffle_up,       "shuffle_up",       "Tw",  'T', Domain::any,     subgroup_wide},
    {Opcode::ballot,           "ballot",           "b",   'l', Domain::any,     subgroup_wide},
    {Opcode::match,            "match",            "?",   'l', Domain::integer, subgroup_wide},
    {Opcode::subgroup_reduce,  "subgroup_reduce",  "T",   'T', Domain::integer, subgroup_wide},
    {Opcode::sleep,            "sleep",            "",    ' ', Domain::any,     0},
    {Opcode::print,            "print",            "+",   ' ', Domain::any,     0},
    {Opcode::trap,             "trap",             "T",   ' ', Domain::any,     0},
});
// clang-format on

constexpr const OpcodeInfo& info(Opcode opcode) { return opcode_table[static_cast<std::size_t>(opcode)]; }
constexpr bool has(Opcode opcode, Trait trait) { return (info(opcode).traits & trait) != 0; }
constexpr bool opens_region(Opcode opcode) { return opcode >= Opcode::if_ && opcode <= Opcode::loop; }
constexpr bool closes_region(Opcode opcode) { return opcode == Opcode::else_ || opcode == Opcode::end; }

static_assert(
    [] {
      for (const OpcodeInfo& row : opcode_table) {
        if (&info(row.opcode) != &row) return false;
      }
      return opcode_table.back().opcode == Opcode::trap;
    }(),
    "The table lists every opcode, in the order of the enum.");
static_assert(static_cast<int>(Opcode::trap) == 92, "Renumbering opcodes would void the lambdas of exported programs.");

}  // namespace upsweep::ir
