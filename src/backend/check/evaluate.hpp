// The definition of the IR's arithmetic. Every other backend must agree with it.
#pragma once

#include "base/scalars.hpp"
#include "ir/opcode_table.hpp"

namespace upsweep::check {

/// The bits of the result. `type` is the result's, and `operand_type` is ir::operand_type.
u64 evaluate(ir::Opcode opcode, Type type, Type operand_type, u64 a, u64 b, u64 c);

}  // namespace upsweep::check
