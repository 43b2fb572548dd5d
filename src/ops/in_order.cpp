// A stable sort brings together the writes to each slot, and each run of them is reduced and then applied. The work
// depends on the number of writes alone, however they are spread and however large the output is.
//
// Single values are sorted with their slots. Rows stay where they are: lanes walk equal pieces of the sorted list and
// fetch them, and a scan of the pieces' tails finishes the runs that were split. A few rows need no sort.
//
// A core is faster without the sort, and just applies the writes in order (owners.cpp).

#include <bit>

#include "collective/heads.hpp"
#include "collective/lanes.hpp"
#include "ops/derived_sources.hpp"
#include "ops/each.hpp"
#include "ops/scatter.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/keyed.hpp"
#include "upsweep/ops/sorting.hpp"

namespace upsweep {
namespace {

/// Slots, with a payload for each, in rising order. Those that are dropped come last, as `rows`.
struct SortedWrites {
  Program sort;
  Source slots;
  Source carried;
};

SortedWrites sort_writes(const Target& target, const Source& slots, const Source& payloads, const Size& rows) {
  const Type type = tuning::count_type(target, rows);
  const Source keys = slots.limited_to(payloads).map(
      [=](const Record& slot) { return Record(minimum(cast<u64>(slot[0]), Value(rows)).as(type)); });
  const Buffer sorted = Buffer::scratch("sorted_slots", Layout::of({type}), keys.capacity());
  const Buffer moved = Buffer::scratch("sorted_payloads", Layout::of(payloads.types()), keys.capacity());
  const BitRange bits{0, static_cast<u32>(std::bit_width(rows.facts().most | 1))};
  return {sort_program(target, keys, payloads, Sink::unzip({sorted, moved}), {.bits = bits}),
          Source(sorted).limited_to(keys), Source(moved).limited_to(keys)};
}

Program combine_elements(const Target& target, const Source& values, const Source& slots, const Buffer& out,
                         const Monoid& op) {
  const SortedWrites writes = sort_writes(target, slots, values, out.size());
  const Size most = minimum(writes.slots.capacity(), out.size());
  const Buffer hit = Buffer::scratch("slots_hit", Layout::of(writes.slots.types()), most);
  const Buffer totals = Buffer::scratch("slot_totals", Layout::of(op.types()), most);
  const Buffer count = Buffer::scratch("slot_count", layout_of<i64>(), 1);
  const auto apply = [&](Value, const Record& run) {
    if_(run[0] < out.size(), [&] { out.store(run[0], op(out.load_record(run[0]), fields_after(run, 1))); });
  };
  return fuse({writes.sort, reduce_by_key_program(target, writes.slots, writes.carried, hit, totals, count, op),
               for_each_element("scatter_totals", target, Source::zip({hit, totals}).take(count), apply)});
}

/// A lane takes a few columns of a piece of the sorted list.
struct RowPart {
  Value piece;
  Value column;
  Value begin;
  Value end;
  Value continued;  ///< This is the slot of the write before the piece.
};

Program combine_rows(const Target& target, const Source& values, const Source& slots, const Buffer& out,
                     const Monoid& op, const Size& row) {
  const tuning::RowPiece shape = tuning::row_piece(target, row, op);
  const Size rows = out.size() / row, pieces = ceil_div(slots.capacity(), shape.length), strips = row / shape.columns;
  const Source positions = positions_of(slots).as({tuning::count_type(target, slots.capacity())});
  const SortedWrites writes = sort_writes(target, slots, positions, rows);
  // A lead is a piece's part of the run that it ends but did not begin.
  const Buffer leads = Buffer::scratch("leads", Layout::of(op.types()), pieces * row);
  const Buffer tails = Buffer::scratch("tails", Layout::of(flagged(op).types()), pieces * row);

  // Beyond either end of the list, the slot is that of a write that is dropped.
  const auto slot_at = [&](Value i) { return writes.slots.at_or(i < writes.slots.length(), i, Value(rows))[0]; };
  const auto element_of = [&](Value item, const RowPart& part) { return item * Value(row) + part.column; };
  // A column's tails lie side by side, so that one flat scan serves all.
  const auto tail_of = [&](const RowPart& part, u32 k) { return (part.column + k) * Value(pieces) + part.piece; };
  const auto for_each_part = [&](const char* name, const std::function<void(const RowPart&)>& body) {
    return for_each_index(name, target, pieces * strips, [&](Value index) {
      const Value piece = index / Value(strips), begin = piece * shape.length;
      body({.piece = piece,
            .column = (index - piece * Value(strips)) * shape.columns,
            .begin = begin,
            .end = minimum(begin + shape.length, writes.slots.length()),
            .continued = slot_at(begin - 1)});
    });
  };

  // Apply the runs that lie within a piece, and leave its lead and its tail.
  const Program walk = for_each_part("scatter_rows", [&](const RowPart& part) {
    const auto columns_if = [&](Value wanted, const Source& source, Value item) {
      RunVariable columns(shape.columns, op.identity());
      if_(wanted, [&] { columns.set(source.read(element_of(item, part), shape.columns)); });
      return columns.get();
    };
    RunVariable totals(shape.columns, op.identity());
    Variable afresh(part.piece == 0);
    const auto end_run = [&](Value slot, const Run& held) {
      const Run results = combine_runs(held, totals.get(), op);
      const auto keep_lead = [&] { leads.store_run(element_of(part.piece, part), results); };
      if_(slot == part.continued, keep_lead, [&] { out.store_run(element_of(slot, part), results); });
      totals.set(Run(shape.columns, op.identity()));
      afresh = true;
    };
    const auto next_batch = [&](Value first) {
      // Everything that a batch reads is asked for before any of it is used.
      std::vector<Value> to{slot_at(first)}, from;
      for (u32 i = 0; i < shape.batch; ++i) {
        to.push_back(slot_at(first + i + 1));
        from.push_back(writes.carried.at_or(first + i < part.end, first + i, Value(0))[0]);
      }
      std::vector<Run> items, held;
      for (u32 i = 0; i < shape.batch; ++i) {
        items.push_back(columns_if(to[i] < rows, values, from[i]));
        held.push_back(columns_if(to[i] != to[i + 1] && to[i] != part.continued, out, to[i]));
      }
      for (u32 i = 0; i < shape.batch; ++i) {
        totals.set(combine_runs(totals.get(), items[i], op));
        if_(to[i] != to[i + 1], [&] { end_run(to[i], held[i]); });
      }
    };
    for_(part.begin, part.end, next_batch, {.step = shape.batch, .unroll = 1});
    for (u32 k = 0; k < shape.columns; ++k) tails.store(tail_of(part, k), with_flag(totals[k], afresh));
  });

  // Apply the run that began in an earlier piece and ends in this one.
  const Program join = for_each_part("join_rows", [&](const RowPart& part) {
    const Value slot = part.continued;
    if_(slot < rows && slot_at(part.begin) == slot && slot_at(part.end) != slot, [&] {
      Run results = out.load_run(element_of(slot, part), shape.columns);
      const Run lead = leads.load_run(element_of(part.piece, part), shape.columns);
      for (u32 k = 0; k < shape.columns; ++k)
        results[k] = op(results[k], op(without_flag(tails.load_record(tail_of(part, k) - 1)), lead[k]));
      out.store_run(element_of(slot, part), results);
    });
  });
  return fuse({writes.sort, walk, scan_program(target, tails, tails, flagged(op)), join});
}

/// A lane takes a few columns of one write. If that is the first to its slot, it adds the later ones and applies them.
Program combine_few_rows(const Target& target, const Source& values, const Source& slots, const Buffer& out,
                         const Monoid& op, const Size& row) {
  const u32 width = tuning::lane_columns(row, op);
  const Size strips = row / width, lanes = slots.capacity() * strips;
  const Type type = tuning::count_type(target, maximum(values.capacity(), out.size()));
  const Tiling tiling = tuning::each_tiling(target, values);
  return kernel("scatter_few_rows", target, tiling.grid(ceil_div(lanes, tiling.group_size)), [&] {
    const Value index = global_index().as(type), own = quotient(index, strips), count = slots.length().as(type);
    const auto slot_of = [&](Value write) { return cast<u64>(slots.at(write)[0]); };
    const auto element_of = [&](Value item) {
      return item * Value(row).as(type) + (index - own * Value(strips).as(type)) * width;
    };
    if_(own < count, [&] {
      const Value slot = slot_of(own);
      Variable is_first(slot < out.size() / row);
      for_(Value(0).as(type), own, [&](Value earlier) { is_first = is_first && slot_of(earlier) != slot; });
      if_(is_first, [&] {
        const Value first = element_of(slot.as(type));
        RunVariable totals(Source(out).as(op.types()).read(first, width));
        const auto add = [&](Value write) {
          totals.set(combine_runs(totals.get(), values.read(element_of(write), width), op));
        };
        add(own);
        for_(own + 1, count, [&](Value later) { if_(slot_of(later) == slot, [&] { add(later); }); });
        out.store_run(first, totals.get());
      });
    });
  });
}

}  // namespace

Program combine_in_order(const Target& target, const Source& values, const Source& slots, const Buffer& out,
                         const Monoid& op, const std::optional<Size>& row) {
  // An output that is narrower than the accumulator must be rounded just once.
  if (target.serial && out.types() == op.types())
    return scatter_by_owners(target, values, slots, out, op, row.value_or(1));
  if (!row) return combine_elements(target, values, slots, out, op);
  return either(
      target.serial ? 0 : 1 - is_above(slots.capacity(), tuning::table::few_rows),
      [&] { return combine_few_rows(target, values, slots, out, op, *row); },
      [&] { return combine_rows(target, values, slots, out, op, *row); });
}

}  // namespace upsweep
