#include "upsweep/dsl/flow.hpp"

#include "base/printing.hpp"
#include "dsl/trace.hpp"
#include "upsweep/base/pool.hpp"

namespace upsweep::detail {
namespace {

/// Variables that carry some fields out of a region, or round a loop.
class Carried {
 public:
  explicit Carried(std::span<Value> fields) : fields_(fields) {
    for (const Value field : fields) variables_.emplace_back(field);
  }

  void load() const { std::ranges::transform(variables_, fields_.begin(), &Variable::get); }
  void store() {
    for (std::size_t i = 0; i < fields_.size(); ++i) variables_[i] = fields_[i];
  }

 private:
  std::span<Value> fields_;
  PooledVector<Variable> variables_;
};

}  // namespace

void trace_loop(std::span<Value> state, Callback<Value&> condition, Callback<> step, std::source_location location) {
  Carried carried(state);
  const auto goes_on = [&] {
    Value test;
    carried.load();
    condition(test);
    return test;
  };
  const auto turn = [&] {
    step();
    carried.store();
  };
  while_(goes_on, turn, location);
  carried.load();
}

void trace_branch(Value test, std::span<Value> result, Callback<> if_true, Callback<> if_false) {
  Carried carried(result);
  const auto stored = [&](const Callback<>& branch) {
    return [&] {
      branch();
      carried.store();
    };
  };
  if_(test, stored(if_true), stored(if_false));
  carried.load();
}

void trace_print(std::string_view message, std::span<const Value> values) {
  require_placeholders(message, values.size());
  PooledVector<Value> operands;
  for (const Value value : values) operands.push_back(is_half(value.type()) ? value.as(Type::f32) : value);
  Trace& trace = Trace::current();
  trace.append({.opcode = ir::Opcode::print, .immediate = trace.add_message(message)}, operands);
}

}  // namespace upsweep::detail
