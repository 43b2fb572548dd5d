#include "ir/facts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"

namespace upsweep::ir {

bool uses(const Kernel& kernel, Opcode opcode) {
  return std::ranges::any_of(kernel.instructions, [&](const Instruction& each) { return each.opcode == opcode; });
}

bool uses(const Kernel& kernel, Trait trait) {
  return std::ranges::any_of(kernel.instructions, [&](const Instruction& each) { return has(each.opcode, trait); });
}

bool is_written(const Kernel& kernel, std::size_t buffer) {
  return std::ranges::any_of(
      kernel.instructions, [&](const Instruction& each) { return has(each.opcode, writes) && each.buffer == buffer; });
}

u64 shared_bytes(const BufferInfo& buffer) {
  if (buffer.storage != Storage::shared) return 0;
  return (ceil_div(buffer.size * buffer.layout.size, vector_bytes) * vector_bytes).facts().most;
}

u64 shared_bytes(const Kernel& kernel) {
  Size total = 0;
  for (const BufferId& buffer : kernel.buffers) total = total + shared_bytes(*buffer);
  return total.facts().most;
}

Size needed_size(const Program& program, const BufferId& buffer) {
  Size is_used = 0;
  for (const auto& [kernel, groups] : program.launches) {
    if (std::ranges::count(kernel.buffers, buffer) > 0) is_used = maximum(minimum(groups, 1), is_used);
  }
  return buffer->size * is_used;
}

std::vector<u32> match_regions(std::span<const Instruction> instructions) {
  std::vector<u32> partner(instructions.size());
  std::vector<u32> open, breaks;
  for (u32 at = 0; at < partner.size(); ++at) {
    const Opcode opcode = instructions[at].opcode;
    if (closes_region(opcode)) {
      partner[at] = open.back();
      partner[open.back()] = at;
      open.pop_back();
    }
    if (opens_region(opcode)) open.push_back(at);
    if (opcode == Opcode::break_unless) {
      partner[at] = open.back();
      breaks.push_back(at);
    }
  }
  for (const u32 at : breaks) partner[at] = partner[partner[at]];
  return partner;
}

Type operand_type(const Kernel& kernel, const Instruction& instruction) {
  if (!info(instruction.opcode).operands.starts_with('?')) return instruction.type;
  return kernel.instructions[kernel.operands(instruction)[0]].type;
}

std::span<const u8> pattern_of(const Kernel& kernel, const Instruction& permute) {
  return std::span(kernel.patterns).subspan(permute.immediate, permute.width);
}

std::string_view message_of(const Kernel& kernel, const Instruction& instruction) {
  return &kernel.messages[instruction.immediate];
}

Types printed_types(const Kernel& kernel, const Instruction& print) {
  Types types;
  for (const u32 operand : kernel.operands(print)) types.push_back(kernel.instructions[operand].type);
  return types;
}

u64 trap_code(const Kernel& kernel, const Instruction& trap) {
  return hash_of(message_of(kernel, trap)).low << 12 | static_cast<u64>(trap.raises) << 8 |
         static_cast<u64>(trap.type) << 1 | 1;
}

std::string place_of(const Instruction& instruction) {
  if (instruction.location.line() == 0) return "a line of a lambda";
  const std::string_view path = instruction.location.file_name();
  return fmt::format("{}:{}", path.substr(path.find_last_of('/') + 1), instruction.location.line());
}

}  // namespace upsweep::ir
