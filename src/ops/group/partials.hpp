// The first step of a group_by. Each share of the input is grouped in a hash table of its own, which gives up once it
// is full, or once a key has taken too many probes. No key is set aside to mark a vacant slot: a slot has the number of
// an entry, and the entries lie side by side.
#pragma once

#include "collective/ordering.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

/// What the shares are given, and where they leave their groups.
struct GroupJob {
  /// A share is whole tiles, but for the last.
  std::pair<Value, Value> bounds(Value share) const {
    return shape.tiling.share(share, cast<u32>(Value(shape.shares)), items.length());
  }
  /// Gives the place in `keys` and `totals` of an entry of a share.
  Value place(Value share, Value entry) const { return share * Value(shape.entries) + entry; }
  /// A second try that gets no items leaves the results of the first as they are.
  void unless_idle(const Block& body) const { is_second_try ? if_(items.length() > 0, body) : body(); }

  const Target& target;
  tuning::GroupTableShape shape;
  Ordering ordering;
  Source items;  ///< Each is a key, and then a value if there is an operator.
  std::optional<Monoid> op;
  Buffer keys;
  std::optional<Buffer> totals;
  Buffer counts;  ///< A share that gave up has more than its table holds.
  bool is_second_try = false;
  /// The first try clears this for the second.
  Buffer some_gave_up = Buffer::scratch("some_gave_up", layout_of<u32>(), 1);
};

/// Gives the slot, of so many, at which the probes for a hash begin. They never wrap round.
inline Value first_slot(Value hash, Value slots) { return mul_high(hash, cast<u32>(slots)); }

// On chip, a key's values meet in any order. The other schedule keeps them in theirs.
Program group_on_chip(const GroupJob& job);
Program group_on_cores(const GroupJob& job);

/// The groups of all shares.
struct Partials {
  Program program;
  std::function<Value()> gave_up;  ///< This tells whether any share did. Then there are no groups.
  Source places;                   ///< These are u32, share after share.
  Source keys;                     ///< This and the next are read at those places.
  std::optional<Source> totals;
  /// Does the same in shorter shares, for the same items in another order. Each is a key and then its value.
  std::function<Program(const Source& items)> try_again;
};

/// Gives nothing where the target's tables cannot keep the promises of the operator. `values` have its types, and
/// are not read without one.
std::optional<Partials> group_shares(const Target& target, const Source& keys, const Source& values,
                                     const std::optional<Monoid>& op, bool deterministic);

}  // namespace upsweep
