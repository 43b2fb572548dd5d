#include "backend/check/code.hpp"

#include <algorithm>
#include <map>

#include "ir/facts.hpp"

namespace upsweep::check {
namespace {

using ir::Opcode;

Evaluator arithmetic_of(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  if (!has(instruction.opcode, ir::arithmetic)) return nullptr;
  return evaluator(instruction.opcode, instruction.type, operand_type(kernel, instruction));
}

/// Constants, arithmetic on constants alone, and variables get slots that nothing else uses.
void assign_fixed_slots(Code& code) {
  std::map<u64, u32> slot_of_constant;
  std::vector<bool> is_constant(code.slots.size());
  for (u32 id = 0; id < code.slots.size(); ++id) {
    const ir::Instruction& instruction = code.kernel.instructions[id];
    const std::span operands = code.kernel.operands(instruction);
    const auto fresh_slot = static_cast<u32>(code.values.size());
    if (instruction.opcode == Opcode::variable) {
      code.slots[id] = fresh_slot;
      code.values.resize(fresh_slot + instruction.width);
    }
    if (instruction.opcode == Opcode::ramp) {
      code.slots[id] = fresh_slot;
      for (u32 k = 0; k < instruction.width; ++k) code.values.push_back(k);
    }
    const bool folds = has(instruction.opcode, ir::arithmetic) && instruction.width == 1 &&
                       std::ranges::all_of(operands, [&](u32 operand) { return is_constant[operand]; });
    if (!folds && instruction.opcode != Opcode::constant) continue;

    const auto value = [&](std::size_t i) { return i < operands.size() ? code.values[code.slots[operands[i]]] : 0; };
    const u64 bits =
        folds ? arithmetic_of(code.kernel, instruction)(value(0), value(1), value(2)) : instruction.immediate;
    const auto [entry, is_new] = slot_of_constant.try_emplace(bits, fresh_slot);
    if (is_new) code.values.push_back(bits);
    code.slots[id] = entry->second;
    is_constant[id] = true;
  }
}

void add_steps(Code& code, u32 id, u32 partner) {
  const ir::Instruction& instruction = code.kernel.instructions[id];
  const Opcode opcode = instruction.opcode;
  const std::span operands = code.kernel.operands(instruction);
  const bool is_one_step = has(opcode, ir::vectors_only) && opcode != Opcode::permute;
  const u8 steps = is_one_step ? 1 : instruction.width;
  for (u8 k = 0; k < steps; ++k) {
    Step& step = code.steps.emplace_back(Step{.arithmetic = arithmetic_of(code.kernel, instruction),
                                              .result = code.slot(id, k),
                                              .instruction = opcode == Opcode::end ? partner : id,
                                              .target = partner + 1,
                                              .opcode = opcode,
                                              .component = k});
    for (std::size_t i = 0; i < std::min(operands.size(), step.operands.size()); ++i)
      step.operands[i] = code.slot(operands[i], k);
    if (opcode != Opcode::permute) continue;
    const u32 pick = pattern_of(code.kernel, instruction)[k];
    step.operands[0] = code.slot(operands[pick / code.kernel.instructions[operands[0]].width], pick);
  }
}

}  // namespace

Code::Code(ir::Kernel verified) : kernel(std::move(verified)), slots(kernel.instructions.size()) {
  assign_fixed_slots(*this);
  const std::vector<u32> partners = match_regions(kernel.instructions);
  // A region's results end with it, so the next takes over their slots. That keeps a group's values in the cache.
  std::vector<u32> region_starts, first_steps;
  auto next_slot = static_cast<u32>(values.size());
  for (u32 id = 0, counted_until = 0; id < slots.size(); ++id) {
    const ir::Instruction& instruction = kernel.instructions[id];
    const Opcode opcode = instruction.opcode;
    const std::span operands = kernel.operands(instruction);
    first_steps.push_back(static_cast<u32>(steps.size()));
    if (closes_region(opcode)) {
      next_slot = region_starts.back();
      region_starts.pop_back();
    }
    if (opens_region(opcode)) region_starts.push_back(next_slot);
    if (opcode == Opcode::element)
      slots[id] = slots[operands[0]] + static_cast<u32>(instruction.immediate) * instruction.width;

    const bool has_its_value = slots[id] != 0 && opcode != Opcode::variable;
    const bool ends_if = opcode == Opcode::end && kernel.instructions[partners[id]].opcode != Opcode::loop;
    // Only the outermost of a lambda's loops has a step at its start, which begins the count of their turns.
    const bool starts_count = instruction.is_open_ended && id >= counted_until;
    if (starts_count) counted_until = partners[id];
    if (has_its_value || ends_if || (opcode == Opcode::loop && !starts_count) || opcode == Opcode::sleep) continue;
    if (slots[id] == 0 && info(opcode).result != ' ') {
      slots[id] = next_slot;
      next_slot += instruction.words * instruction.width;
      values.resize(std::max<std::size_t>(values.size(), next_slot));
    }
    add_steps(*this, id, partners[id]);
  }
  first_steps.push_back(static_cast<u32>(steps.size()));
  for (Step& step : steps) step.target = first_steps[step.target];
}

}  // namespace upsweep::check
