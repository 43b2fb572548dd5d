// What can be read off a kernel.
#pragma once

#include <string>

#include "ir/instruction.hpp"

namespace upsweep::ir {

/// The widest load or store.
constexpr u32 vector_bytes = 16;

/// A mask has a bit for each component of a vector, so none has more than this.
constexpr u32 most_width = 64;
/// The components of the table of a look_up.
constexpr u32 look_up_width = 16;

bool uses(const Kernel& kernel, Opcode opcode);
bool uses(const Kernel& kernel, Trait trait);
bool is_written(const Kernel& kernel, std::size_t buffer);

inline bool acquires(Order order) { return order == Order::acquire || order == Order::acquire_release; }
inline bool releases(Order order) { return order == Order::release || order == Order::acquire_release; }

/// Counts the bytes that a load, a store or a copy moves.
inline u32 bytes_moved(const Instruction& instruction) { return instruction.words * size_of(instruction.type); }

/// The size of a shared buffer, padded so that the next one is aligned.
u64 shared_bytes(const BufferInfo& buffer);
u64 shared_bytes(const Kernel& kernel);

/// Gives the length of a scratch or state buffer in a run of the program: 0 if no launch that uses it has any groups.
Size needed_size(const Program& program, const BufferId& buffer);

/// For each `if_`, `else_`, `loop` and `break_unless`, the position of the `else_` or `end` that it jumps past; for
/// each `end`, the position of what it closes.
std::vector<u32> match_regions(std::span<const Instruction> instructions);

/// The type that selects an instruction's behaviour: its operands' for a comparison or cast, otherwise its own.
Type operand_type(const Kernel& kernel, const Instruction& instruction);

/// For each component of a permute's result, the one that it takes of both operands side by side.
std::span<const u8> pattern_of(const Kernel& kernel, const Instruction& permute);

constexpr bool has_message(Opcode opcode) { return opcode == Opcode::trap || opcode == Opcode::print; }
std::string_view message_of(const Kernel& kernel, const Instruction& instruction);
/// The types of a print's operands.
Types printed_types(const Kernel& kernel, const Instruction& print);
/// Never zero, and the same in every process, so that it can stand in a cached binary.
u64 trap_code(const Kernel& kernel, const Instruction& trap);

/// "rotate.cpp:12".
std::string place_of(const Instruction& instruction);

}  // namespace upsweep::ir
