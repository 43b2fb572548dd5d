// The definition of the IR's arithmetic. Every other backend must agree with it.
#pragma once

#include "base/scalars.hpp"
#include "ir/opcode_table.hpp"

namespace upsweep::check {

/// From the bits of the operands to those of the result.
using Evaluator = u64 (*)(u64 a, u64 b, u64 c);

/// `type` is the result's, and `operand_type` is ir::operand_type.
Evaluator evaluator(ir::Opcode opcode, Type type, Type operand_type);

}  // namespace upsweep::check
