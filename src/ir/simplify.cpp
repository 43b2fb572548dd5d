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

std::span<u32> operands_of(Kernel& kernel, const Instruction& instruction) {
  return std::span(kernel.operand_pool).subspan(instruction.first_operand, instruction.operand_count);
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
    for (u32& operand : operands_of(kernel, each)) operand = first[operand];
    if (each.opcode >= Opcode::if_ && each.opcode <= Opcode::end) known.clear();
    if (!is_pure(each.opcode)) continue;
    fold_cast(kernel, each);
    std::array<u32, 3> operands{};
    std::ranges::copy(kernel.operands(each), operands.begin());
    const Key key{each.opcode, each.type, each.width, each.buffer, each.immediate, operands};
    first[id] = known.try_emplace(key, id).first->second;
  }
}

/// Tells for each instruction whether an effect depends on it. A variable that is used needs all its assignments.
std::vector<bool> find_used(const Kernel& kernel) {
  std::multimap<u32, u32> assignments;
  std::vector<u32> pending;
  for (u32 id = 0; id < kernel.instructions.size(); ++id) {
    const Instruction& each = kernel.instructions[id];
    if (each.opcode == Opcode::set) {
      assignments.emplace(kernel.operands(each)[0], id);
    } else if (!is_pure(each.opcode) && each.opcode != Opcode::variable && each.opcode != Opcode::get) {
      pending.push_back(id);
    }
  }
  std::vector<bool> is_used(kernel.instructions.size());
  while (!pending.empty()) {
    const u32 id = pending.back();
    pending.pop_back();
    if (is_used[id]) continue;
    is_used[id] = true;
    std::ranges::copy(kernel.operands(kernel.instructions[id]), std::back_inserter(pending));
    for (auto [next, end] = assignments.equal_range(id); next != end; ++next) pending.push_back(next->second);
  }
  return is_used;
}

}  // namespace

Kernel simplified(Kernel kernel) {
  number_values(kernel);
  const std::vector<bool> is_used = find_used(kernel);
  std::vector<u32> new_id(is_used.size());
  u32 kept = 0;
  for (u32 id = 0; id < is_used.size(); ++id) {
    if (!is_used[id]) continue;
    for (u32& operand : operands_of(kernel, kernel.instructions[id])) operand = new_id[operand];
    new_id[id] = kept;
    kernel.instructions[kept++] = kernel.instructions[id];
  }
  kernel.instructions.resize(kept);
  return kernel;
}

}  // namespace upsweep::ir
