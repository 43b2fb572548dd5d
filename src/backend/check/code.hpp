// A kernel in the form that the interpreter runs. All that is the same for every lane and launch is done here, once.
#pragma once

#include <array>
#include <vector>

#include "backend/check/evaluate.hpp"
#include "ir/instruction.hpp"

namespace upsweep::check {

/// An instruction that has work to do when it is reached. A slot is a position in a lane's values.
struct Step {
  Evaluator arithmetic;         ///< Null for any other instruction.
  std::array<u32, 3> operands;  ///< The slots of the first three.
  u32 result;                   ///< A slot, and for a wide load those after it.
  u32 instruction;              ///< Its position in the kernel. The end of a loop has that of its start.
  u32 target;                   ///< The step that it may jump to.
  ir::Opcode opcode;
};

struct Code {
  explicit Code(ir::Kernel verified);

  ir::Kernel kernel;
  std::vector<Step> steps;
  std::vector<u32> slots;  ///< Of each instruction's result.
  /// What a lane starts with. No step changes a constant, nor the zero in slot 0 that stands for a missing operand.
  std::vector<u64> values{0};
};

}  // namespace upsweep::check
