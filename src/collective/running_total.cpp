#include "collective/running_total.hpp"

#include <limits>

#include "dsl/trace.hpp"

namespace upsweep {
namespace {

bool sums_floats(const Monoid& op, std::size_t field) {
  return op.built_in(field) == Op::add && is_float(op.types()[field]);
}

}  // namespace

bool RunningTotal::is_compensated(const Monoid& op) {
  for (std::size_t field = 0; field < op.types().size(); ++field) {
    if (sums_floats(op, field)) return true;
  }
  return false;
}

Record RunningTotal::state_of(const Monoid& op, const Record& total) {
  return joined(total.as(op.types()), is_compensated(op) ? zeros(op.types()) : Record());
}

Record RunningTotal::added(const Monoid& op, const Record& state, const Record& item) {
  if (!is_compensated(op)) return op(state, item);
  const std::size_t fields = op.types().size();
  Record amounts = item.as(op.types());
  for (std::size_t i = 0; i < fields; ++i)
    amounts[i] = sums_floats(op, i) ? amounts[i] - state[fields + i] : amounts[i];
  Record next = op(total_of(op, state), amounts);
  for (std::size_t i = 0; i < fields; ++i) {
    next.push_back(state[fields + i]);
    if (!sums_floats(op, i)) continue;
    // After an infinity the excess is NaN, which must not reach the total.
    const Value excess = next[i] - state[i] - amounts[i];
    next.back() = where(abs(excess) < std::numeric_limits<float>::infinity(), excess, 0.0F);
  }
  return next;
}

}  // namespace upsweep
