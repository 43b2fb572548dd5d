#include "ir/simplify.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace upsweep::ir {
namespace {

/// Whether the instruction has no effect, and its result is the same wherever its operands are.
bool is_pure(Opcode opcode) {
  using enum Opcode;
  return opcode <= lane_index || opcode == element || opcode == constant_word || has(opcode, arithmetic) ||
         (has(opcode, vectors_only) && !has(opcode, writes));
}

void fold_cast(const Kernel& kernel, Instruction& instruction) {
  if (instruction.opcode != Opcode::cast || !is_integer(instruction.type)) return;
  const Instruction& from = kernel.instructions[kernel.operands(instruction)[0]];
  if (from.opcode != Opcode::constant || !is_integer(from.type)) return;
  instruction = {Opcode::constant, instruction.type, cast_bits(instruction.type, from.type, from.immediate)};
}

/// Makes each operand refer to the first instruction that has its value, since the last branch. Reusing values across
/// branches saves little more time, and changes how the compiler shares out its registers.
void number_values(Kernel& kernel) {
  using Key = std::tuple<Opcode, Type, u8, u16, u64, std::array<u32, 3>>;
  std::map<Key, u32> known;
  std::vector<u32> first(kernel.instructions.size());
  std::iota(first.begin(), first.end(), 0);
  for (u32 id = 0; id < first.size(); ++id) {
    Instruction& each = kernel.instructions[id];
    for (u32& operand : std::span(kernel.operand_pool).subspan(each.first_operand, each.operand_count))
      operand = first[operand];
    if (each.opcode >= Opcode::if_ && each.opcode <= Opcode::end) known.clear();
    if (!is_pure(each.opcode)) continue;
    fold_cast(kernel, each);
    std::array<u32, 3> operands{};
    std::ranges::copy(kernel.operands(each), operands.begin());
    const Key key{each.opcode, each.type, each.width, each.buffer, each.immediate, operands};
    first[id] = known.try_emplace(key, id).first->second;
  }
}

/// Flags the instructions that are needed for their own sake, and the operands of all that are flagged.
void mark_backwards(const Kernel& kernel, std::vector<u32>& is_used, const auto& is_needed) {
  for (std::size_t id = is_used.size(); id-- > 0;) {
    if (is_used[id] == 0 && !is_needed(kernel.instructions[id])) continue;
    is_used[id] = 1;
    for (const u32 operand : kernel.operands(kernel.instructions[id])) is_used[operand] = 1;
  }
}

}  // namespace

void mark_used(const Kernel& kernel, std::vector<u32>& is_used) {
  mark_backwards(kernel, is_used, [](const Instruction& each) {
    const Opcode opcode = each.opcode;
    return info(opcode).result == ' ' || opcode == Opcode::table_atomic || has(opcode, writes) ||
           has(opcode, subgroup_wide);
  });
}

void copy_used(const Kernel& kernel, std::vector<u32>& is_used, Kernel& kept) {
  kept.instructions.clear();
  kept.operand_pool.clear();
  for (u32 id = 0; id < is_used.size(); ++id) {
    if (is_used[id] == 0) continue;
    is_used[id] = static_cast<u32>(kept.instructions.size());
    kept.instructions.emplace_back(kernel.instructions[id]).first_operand = static_cast<u32>(kept.operand_pool.size());
    for (const u32 operand : kernel.operands(kernel.instructions[id])) kept.operand_pool.push_back(is_used[operand]);
  }
}

Kernel simplified(Kernel kernel) {
  number_values(kernel);
  std::vector<u32> is_used(kernel.instructions.size());
  const auto is_needed = [&](const Instruction& each) {
    if (each.opcode == Opcode::set) return is_used[kernel.operands(each)[0]] != 0;
    return !is_pure(each.opcode) && each.opcode != Opcode::variable && each.opcode != Opcode::get;
  };
  // In a loop, an assignment may come after the use that needs it.
  for (std::vector<u32> before; before != is_used;) {
    before = is_used;
    mark_backwards(kernel, is_used, is_needed);
  }
  Kernel kept = kernel;
  copy_used(kernel, is_used, kept);
  return kept;
}

}  // namespace upsweep::ir
