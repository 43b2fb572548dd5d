// A kernel in the form that the interpreter runs. All that is the same for every lane and launch is done here, once.
#pragma once

#include <array>
#include <vector>

#include "backend/check/evaluate.hpp"
#include "ir/instruction.hpp"

namespace upsweep::check {

/// An instruction that has work to do when it is reached. A slot is a position in a lane's values.
/// A vector has consecutive slots, and an instruction that works on each component alike has a step for each.
struct Step {
  Evaluator arithmetic;         ///< Null for any other instruction.
  std::array<u32, 3> operands;  ///< The slots of the first three.
  u32 result;                   ///< A slot. The further words of a wide load follow, each a whole vector on.
  u32 instruction;              ///< Its position in the kernel. The end of a loop has that of its start.
  u32 target;                   ///< The step that it may jump to.
  ir::Opcode opcode;
  u8 component;
};

struct Code {
  explicit Code(ir::Kernel verified);

  /// The slot of a component of a result. A scalar stands for all.
  u32 slot(u32 id, u32 component) const { return slots[id] + component % kernel.instructions[id].width; }

  ir::Kernel kernel;
  std::vector<Step> steps;
  std::vector<u32> slots;  ///< Of each instruction's result.
  /// What a lane starts with. No step changes a constant, nor the zero in slot 0 that stands for a missing operand.
  std::vector<u64> values{0};
};

}  // namespace upsweep::check
