// The steps that tiles are made of: within one lane, and between the subgroups of a group.
#pragma once

#include "base/scalars.hpp"
#include "collective/records.hpp"
#include "upsweep/collective/group.hpp"
#include "upsweep/dsl/kernel.hpp"

namespace upsweep {

/// The group's lanes share out the numbers below `count`. `unroll` is as for for_().
inline void across_group(Value count, const std::function<void(Value)>& body, u32 unroll = 0,
                         std::source_location location = std::source_location::current()) {
  for_(lane_index(), count, body, {.step = group_size(), .unroll = unroll}, location);
}

/// Adds to a counter that only the calling group uses, and gives what it held before.
Value add_in_group(const Buffer& counters, Value index, Value amount);

Record reduce_run(const Run& run, const Monoid& op);
/// Combines each element of `earlier` with the one at the same position in `later`.
Run combine_runs(Run earlier, const Run& later, const Monoid& op);
/// Gives the operator on records that are rows of so many elements, which it combines column by column.
Monoid by_column(const Monoid& op, u32 width);

/// Scans `run` in place, going on from `before`, and returns the combination of both.
Record scan_run(Run& run, const Monoid& op, Record before, bool exclusive);

/// Scans one record for each subgroup, which all its lanes hold.
LaneScan scan_subgroups(const Record& subgroup_total, const Monoid& op);

/// The group scans `count` items, of which each lane takes `run` at a time. `visit` gets the position of each, and the
/// totals before it and after it.
void scan_in_group(Value count, u32 run, const Monoid& op, const std::function<Record(Value)>& item,
                   const std::function<void(Value, const Record&, const Record&)>& visit);

/// Gives each of `size` lanes that are `spacing` apart their combined totals, in order and with the same bits. Both
/// are powers of two, and the same for the whole group, which takes part if a team may be wider than a subgroup.
/// If it `unrolls` its steps, it runs a little faster and compiles more slowly.
Run join_team(const Run& own, const Monoid& op, Value spacing, Value size, bool unrolls);
/// The same for so many neighbours, within a subgroup.
Record join_neighbours(const Record& total, const Monoid& op, u32 size);

/// Gives every lane of the group what `compute` returns in the first subgroup.
Record from_first_subgroup(const char* name, const Types& types, const std::function<Record()>& compute);

struct LaneCount {
  Value before;
  Value total;
};

/// Sums counts of at most `most` across the subgroup. A ballot for each bit beats a chain of shuffles.
LaneCount subgroup_count(Value count, u32 most);

/// Gives a ballot in the narrowest type that holds one.
Value narrow_ballot(Value condition);

}  // namespace upsweep
