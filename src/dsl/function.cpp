#include "dsl/function.hpp"

#include <map>

#include "base/refuse.hpp"
#include "ir/simplify.hpp"

namespace upsweep {

using ir::Opcode;

void FunctionTracer::trace(ir::Function& function, detail::Callback<std::vector<Value>&> body) {
  const detail::Trace::Recording recording(trace_, true);
  results_.clear();
  body(results_);
  const ir::Kernel& traced = trace_.kernel();
  if (!traced.buffers.empty() || !traced.arguments.empty()) {
    refuse("a lambda of an operation uses a Buffer, Size or Parameter of a program",
           "pass arrays and scalars as arguments of map(), and look values up in a table().");
  }
  positions_.assign(traced.instructions.size(), 0);
  for (const Value result : results_) positions_[trace_.visible_id_of(result)] = 1;
  ir::mark_used(traced, positions_);
  ir::copy_used(traced, positions_, function.body);
  function.body.messages = traced.messages;
  function.body.constants = traced.constants;
  function.results.clear();
  for (const Value result : results_) function.results.push_back(positions_[trace_.id_of(result)]);
  function.seal();
}

Value parameter(u32 position, Type type) {
  return emit({.opcode = Opcode::parameter, .type = type, .immediate = position});
}

Value as_formula(ir::Formula formula, Value result, Value first, Value second) {
  if (!detail::Trace::current().is_of_lambda()) return result;
  return emit({.opcode = Opcode::formula, .type = result.type(), .immediate = static_cast<u64>(formula)},
              {result, first, second});
}

Record inline_function(const ir::Function& function, const Record& arguments, const TableAccess& access) {
  detail::Trace& trace = detail::Trace::current();
  const ir::Kernel& body = function.body;
  const Record parameters = arguments.as(function.parameters);
  const u64 first_constant = body.constants.empty() ? 0 : trace.add_constants(body.constants);
  std::map<u64, Variable> locals;
  for (const ir::Instruction& each : body.instructions) {
    if (each.opcode == Opcode::get_local && !locals.contains(each.immediate))
      locals.emplace(each.immediate, Value::from_bits(each.type, 0));
  }

  std::vector<Value> values(body.instructions.size()), operands;
  Record element;
  for (u32 id = 0; id < values.size(); ++id) {
    ir::Instruction instruction = body.instructions[id];
    const u64 immediate = instruction.immediate;
    operands.clear();
    for (const u32 operand : body.operands(instruction)) operands.push_back(values[operand]);
    switch (instruction.opcode) {
      case Opcode::parameter: values[id] = parameters.at(immediate); break;
      case Opcode::get_local: values[id] = locals.at(immediate); break;
      case Opcode::set_local:
        if (locals.contains(immediate)) locals.at(immediate) = operands[0];
        break;
      case Opcode::formula: values[id] = operands[0]; break;
      case Opcode::table_load:
        if (!function.continues_read(id)) element = access(instruction, operands);
        values[id] = element.at(immediate).as(instruction.type);
        break;
      case Opcode::table_store: access(instruction, operands); break;
      case Opcode::table_extent:
      case Opcode::table_atomic: values[id] = access(instruction, operands)[0]; break;
      default:
        if (ir::has_message(instruction.opcode))
          instruction.immediate = trace.add_message(message_of(body, instruction));
        if (instruction.opcode == Opcode::constant_word) instruction.immediate += first_constant;
        instruction.is_open_ended = instruction.opcode == Opcode::loop;
        values[id] = trace.append(instruction, operands);
    }
  }
  Record results;
  for (const u32 id : function.results) results.push_back(values[id]);
  return results;
}

}  // namespace upsweep
