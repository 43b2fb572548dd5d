// Scanning that starts afresh at each head, the first element of a segment (Sengupta, Harris and Garland, 2008).
// Nothing is subtracted, so floats and any other operator work.
#pragma once

#include "collective/ordering.hpp"
#include "collective/records.hpp"
#include "upsweep/collective/monoid.hpp"
#include "upsweep/collective/source.hpp"
#include "upsweep/dsl/kernel.hpp"

namespace upsweep {

/// Combines stretches of segments. A stretch is its total since its last head, and then whether it has a head. A
/// `flag` of an integer type counts the heads.
Monoid flagged(const Monoid& op, Type flag = Type::boolean);
inline Record with_flag(const Record& total, Value has_head) { return joined(total, has_head); }
inline Record without_flag(const Record& stretch) { return first_fields(stretch, stretch.size() - 1); }

/// What the element at a `head` goes on from, in place of `before`.
inline Record restarted(Value head, const Record& before, const Monoid& op) {
  return where(head, op.identity(), before);
}

/// Whether each key starts a run. The first does.
Source heads_of_runs(const Source& keys);

/// A bit in shared memory for each position in a tile. A barrier must come between marking and reading.
class Heads {
 public:
  /// All lanes clear it, and pass a barrier.
  explicit Heads(u32 tile_size);

  /// Sets `bits`, from `position` on. They must not pass a multiple of 32.
  void mark(Value position, Value bits = 1U) const;
  /// The bits of an aligned run.
  Value of_run(Value position, u32 run) const;

 private:
  Buffer words_;
};

inline Value is_head(Value heads, u32 k) { return (heads & 1U << k) != 0; }

/// Takes a subgroup through the rounds of its stretch, in order.
class SegmentedRounds {
 public:
  explicit SegmentedRounds(const Monoid& op) : SegmentedRounds(op, with_flag(op.identity(), false)) {}
  /// Goes on from an earlier total().
  SegmentedRounds(const Monoid& op, const Record& total);

  /// Returns the flagged total of what comes before the calling lane's run, within the stretch.
  Record advance(const Run& run, Value heads);
  /// Gives the total of the rounds so far, with a flag for whether they had a head.
  Record total() const { return with_flag(running_, has_head_); }

 private:
  const Monoid& op_;
  RecordVariable running_;
  Variable has_head_;
};

}  // namespace upsweep
