#include "collective/lanes.hpp"

#include "dsl/trace.hpp"

namespace upsweep {
namespace {

/// The inclusive scan of the first `width` lanes (Hillis and Steele, 1986).
Record scan_lanes(const Record& item, const Monoid& op, u32 width) {
  RecordVariable scanned(op.admit(item));
  for (u32 distance = 1; distance < width; distance *= 2) {
    const Record earlier = shuffle_up(scanned, distance);
    if_(subgroup_lane() >= distance, [&] { scanned = op(earlier, scanned); });
  }
  return scanned;
}

Buffer group_slots(const char* name, const Types& types, u32 count) {
  // A loop comes back to the same slots while slower lanes may still be reading them.
  if (detail::Trace::current().inside_loop()) barrier();
  return Buffer::shared(name, Layout::of(types), count);
}

/// Combines the totals of two lanes whose indices differ in the bit `distance`.
Record join_partners(const Record& own, const Record& theirs, Value distance, const Monoid& op) {
  if (op.built_in()) return op(own, theirs);
  const Value is_earlier = (lane_index() & distance) == 0;
  return op(where(is_earlier, own, theirs), where(is_earlier, theirs, own));
}

}  // namespace

Value add_in_group(const Buffer& counters, Value index, Value amount) {
  if (group_size() > 1) return counters.atomic_update(Op::add, index, amount, {.scope = Scope::group});
  const Value earlier = counters.load(index);
  counters.store(index, earlier + amount);
  return earlier;
}

Record reduce_run(const Run& run, const Monoid& op) {
  Record total = run[0];
  for (const Record& item : std::span(run).subspan(1)) total = op(total, item);
  return total;
}

Run combine_runs(Run earlier, const Run& later, const Monoid& op) {
  std::ranges::transform(earlier, later, earlier.begin(), std::cref(op));
  return earlier;
}

Monoid by_column(const Monoid& op, u32 width) {
  const auto each_column = [op, width](const Record& earlier, const Record& later) {
    return joined(combine_runs(equal_parts(earlier, width), equal_parts(later, width), op));
  };
  const std::vector<u64> identity(op.identity_bits().begin(), op.identity_bits().end());
  return {each_column, repeated(op.types(), width), repeated(identity, width)};
}

Record scan_run(Run& run, const Monoid& op, Record before, bool exclusive) {
  for (Record& item : run) {
    const Record after = op(before, item);
    item = exclusive ? before : after;
    before = after;
  }
  return before;
}

LaneScan subgroup_scan(const Record& item, const Monoid& op) {
  const Record inclusive = scan_lanes(item, op, subgroup_size());
  if (subgroup_size() == 1) return {op.identity(), inclusive, inclusive};
  return {.exclusive = where(subgroup_lane() == 0, op.identity(), shuffle_up(inclusive, 1)),
          .inclusive = inclusive,
          .total = shuffle(inclusive, subgroup_size() - 1)};
}

Record subgroup_reduce(const Record& item, const Monoid& op) {
  const Type type = op.types()[0];
  const Op native = op.built_in().value_or(Op::mul);
  if (native == Op::mul || op.types().size() > 1 || !is_integer(type)) return subgroup_scan(item, op).total;
  return emit({.opcode = ir::Opcode::subgroup_reduce, .type = type, .combine = opcode_of(native)}, {op.admit(item)[0]});
}

LaneScan scan_subgroups(const Record& subgroup_total, const Monoid& op) {
  const u32 count = divide_up(group_size(), subgroup_size());
  if (count == 1) return {op.identity(), subgroup_total, subgroup_total};
  const Buffer slots = group_slots("subgroup_totals", op.types(), count);
  const Value own = subgroup_index(), lane = subgroup_lane();
  if_(lane == 0, [&] { slots.store(own, subgroup_total); });
  barrier();

  std::function<Record(Value)> scanned_at;
  if (count <= subgroup_size()) {
    // Each subgroup scans all the totals for itself, which saves a barrier.
    const Record scanned =
        scan_lanes(where(lane < count, slots.load_record(minimum(lane, count - 1)), op.identity()), op, count);
    scanned_at = [scanned](Value subgroup) { return shuffle(scanned, subgroup); };
  } else {
    for (u32 distance = 1; distance < count; distance *= 2) {
      const Record earlier = slots.load_record(maximum(own, distance) - distance);
      barrier();
      if_(lane == 0 && own >= distance, [&] { slots.store(own, op(earlier, slots.load_record(own))); });
      barrier();
    }
    scanned_at = [&](Value subgroup) { return slots.load_record(subgroup); };
  }
  return {.exclusive = where(own == 0, op.identity(), scanned_at(maximum(own, 1U) - 1)),
          .inclusive = scanned_at(own),
          .total = scanned_at(count - 1)};
}

LaneScan group_scan(const Record& item, const Monoid& op) {
  const LaneScan lanes = subgroup_scan(item, op);
  const LaneScan subgroups = scan_subgroups(lanes.total, op);
  return {.exclusive = op(subgroups.exclusive, lanes.exclusive),
          .inclusive = op(subgroups.exclusive, lanes.inclusive),
          .total = subgroups.total};
}

Record group_reduce(const Record& item, const Monoid& op) {
  return scan_subgroups(subgroup_reduce(item, op), op).total;
}

void scan_in_group(Value count, u32 run, const Monoid& op, const std::function<Record(Value)>& item,
                   const std::function<void(Value, const Record&, const Record&)>& visit) {
  RecordVariable running(op.identity());
  const auto next_round = [&](Value start) {
    const Value first = start + lane_index() * run;
    Run items;
    for (u32 k = 0; k < run; ++k)
      items.push_back(where(first + k < count, item(minimum(first + k, count - 1)), op.identity()));
    const LaneScan lanes = group_scan(reduce_run(items, op), op);
    const Record before = op(running, lanes.exclusive);
    scan_run(items, op, before, false);
    running = op(running, lanes.total);
    for (u32 k = 0; k < run; ++k)
      if_(first + k < count, [&] { visit(first + k, k == 0 ? before : items[k - 1], items[k]); });
  };
  for_(0U, count, next_round, {.step = group_size() * run, .unroll = 1});
}

Record join_neighbours(const Record& total, const Monoid& op, u32 size) {
  Record joined = total;
  for (u32 distance = 1; distance < size; distance *= 2)
    joined = join_partners(joined, shuffle(joined, subgroup_lane() ^ distance), distance, op);
  return joined;
}

Run join_team(const Run& own, const Monoid& op, Value spacing, Value size, bool unrolls) {
  RunVariable totals(own);
  std::optional<Buffer> slots;
  if (group_size() > subgroup_size()) slots = Buffer::shared("partners", Layout::of(op.types()), group_size());
  const auto partner_of = [&](const Record& total, Value distance) {
    if (!slots) return shuffle(total, subgroup_lane() ^ distance);
    RecordVariable theirs(total);
    const auto through_memory = [&] {
      slots->store(lane_index(), total);
      barrier();
      theirs = slots->load_record(lane_index() ^ distance);
      barrier();
    };
    if_(distance < subgroup_size(), [&] { theirs = shuffle(total, subgroup_lane() ^ distance); }, through_memory);
    return theirs.get();
  };
  const auto join_at = [&](Value bit) {
    const Value distance = 1U << bit;
    if_(distance >= spacing && distance < spacing * size, [&] {
      for (u32 k = 0; k < own.size(); ++k)
        totals[k] = join_partners(totals[k], partner_of(totals[k], distance), distance, op);
    });
  };
  const auto steps = static_cast<u32>(std::countr_zero(group_size()));
  for_(0U, steps, join_at, {.unroll = unrolls ? steps : 1});
  return totals.get();
}

Record from_first_subgroup(const char* name, const Types& types, const std::function<Record()>& compute) {
  if (group_size() == 1) return compute();
  const Buffer slot = group_slots(name, types, 1);
  if_(subgroup_index() == 0, [&] {
    const Record result = compute();
    if_(subgroup_lane() == 0, [&] { slot.store(0, result); });
  });
  barrier();
  return slot.load_record(0);
}

Value narrow_ballot(Value condition) { return ballot(condition).as(subgroup_size() > 32 ? Type::u64 : Type::u32); }

LaneCount subgroup_count(Value count, u32 most) {
  LaneCount sum{.before = 0U, .total = 0U};
  for (u32 bit = 1; bit <= most; bit *= 2) {
    const Value lanes = narrow_ballot((count & bit) != 0);
    const Value earlier_lanes = (Value(1).as(lanes.type()) << subgroup_lane()) - 1;
    sum.before += count_ones(lanes & earlier_lanes) * bit;
    sum.total += count_ones(lanes) * bit;
  }
  return sum;
}

}  // namespace upsweep
