// What a kernel is made of. The top of upsweep/ir/program.hpp gives the rules.
#pragma once

#include <source_location>

#include "ir/opcode_table.hpp"
#include "upsweep/ir/program.hpp"

namespace upsweep::ir {

struct Instruction {
  Opcode opcode{};
  Type type = Type::boolean;  ///< Of the result, or of what is stored.
  /// A constant's bits, an argument's or element's position, a loop's unroll factor, a sleep's nanoseconds, the words
  /// from one component of a load or store to the next, or where a message, a permute's pattern or a table of
  /// constants starts. ir/function.hpp has its meaning in the opcodes of functions.
  std::uint64_t immediate = 0;
  std::uint16_t buffer = 0;         ///< A position in Kernel::buffers, or among a function's tables.
  std::uint16_t source_buffer = 0;  ///< What copy_async reads.
  std::uint8_t words = 1;           ///< How many a load, store or copy moves at once.
  std::uint8_t width = 1;           ///< The components of its result, or of what it stores.
  Opcode combine = Opcode::add;     ///< What atomic_update and subgroup_reduce apply.
  Order order = Order::relaxed;
  Scope scope = Scope::device;
  Cache cache = Cache::normal;
  ErrorKind raises = ErrorKind::trap;  ///< What a trap becomes on the host.
  bool is_open_ended = false;          ///< Whether a loop is a lambda's, so that it may never end.
  std::source_location location{};
  std::uint32_t first_operand = 0;  ///< A position in Kernel::operand_pool.
  std::uint32_t operand_count = 0;
};

}  // namespace upsweep::ir
