// A total that takes any number of items, one after another. A plain sum of floats would lose more with each, so such
// a sum keeps what its last addition lost, and puts that into the next (Kahan, 1965).
#pragma once

#include "collective/records.hpp"
#include "upsweep/collective/monoid.hpp"
#include "upsweep/dsl/kernel.hpp"

namespace upsweep {

class RunningTotal {
 public:
  /// Whether it has such a correction.
  static bool is_compensated(const Monoid& op);

  // The same on plain records, for a total that is kept in memory. Its state is the total, and then any correction.
  static Record state_of(const Monoid& op, const Record& total);
  static Record added(const Monoid& op, const Record& state, const Record& item);
  static Record total_of(const Monoid& op, const Record& state) { return first_fields(state, op.types().size()); }

  RunningTotal(const Monoid& op, const Record& initial) : op_(op), state_(state_of(op, initial)) {}

  void add(const Record& item) { state_ = added(op_, state_, item); }
  void set(const Record& total) { state_ = state_of(op_, total); }
  Record get() const { return total_of(op_, state_); }
  operator Record() const { return get(); }

 private:
  const Monoid& op_;
  RecordVariable state_;
};

}  // namespace upsweep
