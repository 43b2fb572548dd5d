#include "tape.hpp"

#include "dsl/trace.hpp"

namespace upsweep::python {

Tape::Tape(const Types& operands, std::vector<Step> steps, std::vector<u32> results, const Types& result_types,
           u64 origin)
    : operands_(&dynamic::layout_for(operands)),
      result_(&dynamic::layout_for(result_types)),
      steps_(std::move(steps)),
      results_(std::move(results)),
      origin_(origin) {}

void Tape::replay(const void* tape, std::span<const Value> operands, std::span<Value> result) {
  const Tape& self = *static_cast<const Tape*>(tape);
  std::vector<Value> values, given;
  for (const auto& [opcode, type, earlier, immediate] : self.steps_) {
    given.clear();
    for (const u32 step : earlier) given.push_back(values.at(step));
    switch (opcode) {
      case ir::Opcode::argument: values.push_back(operands[immediate]); break;
      case ir::Opcode::constant: values.push_back(Value::from_bits(type, immediate)); break;
      case ir::Opcode::cast: values.push_back(given.at(0).as(type)); break;
      default: values.push_back(detail::Trace::current().append({.opcode = opcode, .type = type}, given));
    }
  }
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = values.at(self.results_[i]);
}

}  // namespace upsweep::python
