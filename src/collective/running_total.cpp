#include "collective/running_total.hpp"

#include <limits>

#include "dsl/trace.hpp"

namespace upsweep {

Types RunningTotal::state_types(const Monoid& op) { return repeated(op.types(), is_compensated(op) ? 2 : 1); }

Record RunningTotal::state_of(const Monoid& op, const Record& total) {
  Record state = total.as(op.types());
  if (is_compensated(op)) std::ranges::copy(zeros(op.types()), std::back_inserter(state));
  return state;
}

Record RunningTotal::added(const Monoid& op, const Record& state, const Record& item) {
  if (!is_compensated(op)) return op(state, item);
  Record next = state;
  const Record typed = item.as(op.types());
  for (std::size_t i = 0, fields = typed.size(); i < fields; ++i) {
    const Type type = typed[i].type();
    const Value amount = typed[i] - state[fields + i], sum = state[i] + amount, excess = sum - state[i] - amount;
    next[i] = sum.as(type);
    // After an infinity the excess is NaN, which must not reach the total.
    if (is_float(type)) next[fields + i] = where(abs(excess) < std::numeric_limits<float>::infinity(), excess, 0.0F);
  }
  return next;
}

Record RunningTotal::total_of(const Monoid& op, const Record& state) {
  return {state.begin(), state.begin() + std::ssize(op.types())};
}

}  // namespace upsweep
