#pragma once

#include <cstdint>

namespace upsweep::ir {

/// docs/ir.md gives the meaning of each; src/ir/opcode_table.hpp gives its operands and types.
// clang-format off
enum class Opcode : std::uint8_t {
  constant, argument, buffer_size, group_index, group_count, lane_index,

  negate, abs, bit_not, count_ones, leading_zeros, trailing_zeros,
  sqrt, floor, ceil, trunc, rint, exp, expm1, log, log1p, log2, log10, sin, cos, tanh,
  add, sub, mul, div, rem, min, max, pow, bit_and, bit_or, bit_xor, shift_left, shift_right, fma,
  equal, not_equal, less, less_equal, select, cast, reinterpret,

  variable, get, set, if_, else_, loop, break_unless, end,

  load, element, store, copy_async, wait_copies, atomic_load, atomic_store, atomic_update, atomic_exchange, atomic_cas,

  barrier, subgroup_barrier, shuffle, shuffle_up, ballot, match, subgroup_reduce, sleep, trap,
};
// clang-format on

}  // namespace upsweep::ir
