// Works out a kernel that is just arithmetic on constants, as a traced lambda without loops or branches is.
#include <cmath>

#include "backend/check/evaluate.hpp"
#include "ir/facts.hpp"
#include "runtime/backend.hpp"

namespace upsweep {
namespace {

using ir::Opcode;

/// Whether C++ has no result for an instruction that gives an integer, where the IR has `result`.
bool is_undefined_in_cpp(Opcode opcode, Type type, Type operand_type, long double a, long double b,
                         long double result) {
  if (opcode == Opcode::cast) return is_float(operand_type) && std::trunc(a) != result;
  if (opcode == Opcode::shift_left || opcode == Opcode::shift_right) return b < 0 || b >= 8 * size_of(type);
  if (opcode == Opcode::div || opcode == Opcode::rem) return b == 0 || b == -1;
  if (!is_signed(type)) return false;
  switch (opcode) {
    case Opcode::negate: return result != -a;
    case Opcode::abs: return result < 0;
    case Opcode::add: return result != a + b;
    case Opcode::sub: return result != a - b;
    case Opcode::mul: return result != a * b;
    default: return false;
  }
}

bool may_round(Opcode opcode) {
  return has(opcode, ir::approximate) || opcode == Opcode::add || opcode == Opcode::sub || opcode == Opcode::mul ||
         opcode == Opcode::div;
}

}  // namespace

std::optional<std::vector<u64>> evaluate_constants(const ir::Kernel& kernel, bool nudged) {
  std::vector<u64> values(kernel.instructions.size());
  const std::vector<u32> partners = ir::match_regions(kernel.instructions);
  for (u32 id = 0; id < values.size(); ++id) {
    const ir::Instruction& instruction = kernel.instructions[id];
    const Opcode opcode = instruction.opcode;
    const auto operand = [&](u32 i) {
      return i < instruction.operand_count ? values[kernel.operands(instruction)[i]] : 0;
    };
    if (opcode == Opcode::constant) {
      values[id] = instruction.immediate;
    } else if (opcode == Opcode::if_ && operand(0) == 0) {
      id = partners[id];
    } else if (has(opcode, ir::arithmetic)) {
      const Type type = instruction.type, from = ir::operand_type(kernel, instruction);
      values[id] = check::evaluator(opcode, type, from)(operand(0), operand(1), operand(2));
      const long double result = exact_value(type, values[id]);
      if (std::isnan(result)) return {};
      if (is_integer(type) &&
          is_undefined_in_cpp(opcode, type, from, exact_value(from, operand(0)), exact_value(from, operand(1)), result))
        return {};
      if (nudged && is_float(type) && may_round(opcode) && std::isnormal(result)) values[id] += 1 + id % 3;
    } else {
      return {};
    }
  }
  return values;
}

}  // namespace upsweep
