// Select is a scan of counts that moves the elements instead of storing the counts. The first pass over a tile counts
// what it keeps; the second packs the survivors side by side, so that their stores coalesce.
//
// A select of a scan learns in a first launch what the scan has before each tile. A tile then scans into shared memory,
// and selects from there. Partition counts the whole input first, which tells it where the rejected elements start.
#include "collective/group_tile.hpp"
#include "collective/lanes.hpp"
#include "collective/serial_tile.hpp"
#include "dsl/trace.hpp"
#include "ops/derived_sources.hpp"
#include "ops/fused.hpp"
#include "ops/requirement.hpp"
#include "ops/scan.hpp"
#include "ops/tile_schedule.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {
namespace {

struct Selection {
  Source items;
  Keep keep;
  Source flags;  ///< These tell whether `keep` holds for each of `items`.
  Sink sink;
  Sink count;
  Monoid add;                           ///< This adds counts.
  std::optional<Buffer> rejected_from;  ///< For a partition, how many elements are kept in all.

  /// How many of the `wanted` elements from `position` on the sink has room for.
  Value room(Value position, Value wanted) const {
    const Value capacity = minimum(Value(sink.capacity()), items.length()).as(position.type());
    return cast<u32>(minimum(capacity - minimum(position, capacity), wanted));
  }

  void write_count(const TileTask& task, Value total) const {
    if_(task.index == task.tiling.last_tile(task.length) && lane_index() == 0,
        [&] { count.write(0, cast<i64>(total)); });
  }
};

void select_serial(const TileTask& task, const Selection& selection) {
  const SerialTile tile = SerialTile::of(task.tiling, task.index, task.length);
  const Source& flags = selection.flags;
  const std::optional<Record> before =
      task.exchange(tile.reduce(flags, selection.add, tuning::reduce_steps(task.target, flags, selection.add)));
  if (!before) return;

  const Types& types = selection.items.types();
  const tuning::Packing shape = tuning::packing(task.target, types);
  Packer kept("kept", types, shape.chunk, shape.width), rejected("rejected", types, shape.chunk, shape.width);
  const auto pack = [&](Value first, u32 width) {
    const Value mask = mask_of(read_vector(flags, first, width)[0]);
    const Record items = read_vector(selection.items, first, width);
    kept.append(items, mask);
    if (selection.rejected_from) rejected.append(items, mask ^ full_mask(width));
  };
  const auto store = [&](const Packer& packer, Value first, Value count) {
    SerialTile{u64{0}, count}.for_each(shape.width, [&](Value i) { selection.sink.write(first + i, packer.at(i)); });
  };
  Variable running(cast<u64>((*before)[0]));
  tile.for_each_part(shape.chunk, [&](const SerialTile& chunk) {
    kept.clear();
    rejected.clear();
    chunk.for_each_run(shape.width, pack);
    store(kept, running, cast<u64>(selection.room(running, kept.count())));
    if (selection.rejected_from)
      store(rejected, selection.rejected_from->load(0) + (chunk.begin - running), rejected.count());
    running += kept.count();
  });
  selection.write_count(task, running);
}

/// A bit for each element of `run` that passes `test`.
Value bits_of(const Run& run, const std::function<Value(u32, const Record&)>& test) {
  Value bits = 0U;
  for (u32 k = 0; k < run.size(); ++k) bits |= where(test(k, run[k]), 1U << k, 0U);
  return bits;
}

/// Calls `found` with the bits of the elements that the lane keeps in each round.
void find_survivors(const GroupTile& tile, const TileItems& items, const Selection& selection,
                    const std::function<void(const Round&, Value)>& found) {
  if (selection.keep.mask || !tile.tiling.hold) {
    return tile.stream(selection.flags, Value(false), [&](const Round& round, const Run& flags) {
      found(round, bits_of(flags, [](u32, const Record& flag) { return flag[0]; }));
    });
  }
  items.for_each_round([&](const Round& round, const Run& run) {
    const auto test = [&](u32, const Record& item) { return selection.keep.predicate(item); };
    const auto test_unless_padding = [&](u32 k, const Record& item) {
      Variable passes(false);
      if_(tile.first_of(round.index) + k < tile.length, [&] { passes = test(k, item); });
      return passes.get();
    };
    Variable bits(0U);
    if_(tile.whole, [&] { bits = bits_of(run, test); }, [&] { bits = bits_of(run, test_unless_padding); });
    found(round, bits);
  });
}

void select_group(const TileTask& task, const Selection& selection) {
  const Tiling& tiling = task.tiling;
  const GroupTile tile(tiling, task.index, task.length);
  const TileItems items(tile, selection.items, zeros(selection.items.types()));

  // Count.
  Stash notes("survivors", tiling, {tuning::survivor_bits_type(tiling.run)}, 1);
  Variable own(0U);
  find_survivors(tile, items, selection, [&](const Round& round, Value bits) {
    notes.put(round, {bits});
    own += count_ones(bits);
  });
  const Record in_subgroup = subgroup_reduce(own.get(), Monoid(Op::add, {Type::u32})).as(selection.add.types());
  const LaneScan subgroups = scan_subgroups(in_subgroup, selection.add);

  const std::optional<Record> before = task.exchange(subgroups.total);
  if (!before) return;
  selection.write_count(task, (*before)[0] + subgroups.total[0]);

  // Pack each round in shared memory, the kept first, and store it from there.
  const Buffer packed = Buffer::shared("packed", Layout::of(selection.items.types()), tiling.group_size * tiling.run);
  const Value lane = subgroup_lane(), base = subgroup_index() * (subgroup_size() * tiling.run);
  Variable running((*before)[0] + subgroups.exclusive[0]);
  items.for_each_round([&](const Round& round, const Run& run) {
    const Value bits = cast<u32>(notes.get(round)[0][0]);
    const LaneCount kept = subgroup_count(count_ones(bits), tiling.run);
    Value rank = kept.before;
    for (u32 k = 0; k < tiling.run; ++k) {
      const Value keeps = (bits >> k & 1) != 0;
      if (selection.rejected_from) {
        packed.store(base + where(keeps, rank, kept.total + (lane * tiling.run + k - rank)), run[k]);
      } else {
        if_(keeps, [&] { packed.store(base + rank, run[k]); });
      }
      rank += keeps;
    }
    subgroup_barrier();
    const Value room = selection.room(running, kept.total), first = cast<u64>(running) + lane;
    for (u32 offset = 0; offset < subgroup_size() * tiling.run; offset += subgroup_size()) {
      const Value slot = lane + offset;
      if (selection.rejected_from) {
        const Value index = tile.start_of(round.index) + slot;
        const Value as_rejected = selection.rejected_from->load(0) + (index - running - kept.total);
        if_(index < tile.length, [&] {
          selection.sink.write(where(slot < kept.total, first + offset, as_rejected), packed.load_record(base + slot));
        });
      } else {
        if_(slot < room, [&] { selection.sink.write(first + offset, packed.load_record(base + slot)); });
      }
    }
    subgroup_barrier();
    running += kept.total;
  });
}

Selection selection_of(const Target& target, const Source& source, const Keep& keep, const Sink& sink,
                       const Sink& count) {
  if (keep.mask.has_value() == (keep.predicate != nullptr)) {
    throw Error(ErrorKind::argument, "Keep has both a mask and a predicate, or neither", "set exactly one of them.");
  }
  const Source flags = flags_of(source, keep);
  const Source items = source.limited_to(flags);
  const Monoid add(Op::add, {tuning::count_type(target, items.capacity())});
  return {items, keep, flags.limited_to(source), sink, count, add, std::nullopt};
}

void select_tile(const TileTask& task, const Selection& selection) {
  (task.tiling.serial ? select_serial : select_group)(task, selection);
}

Program schedule(const Target& target, const std::string& name, const Selection& selection, ScanStrategy strategy) {
  const Tiling tiling = tuning::select_tiling(target, selection.items, selection.keep.mask);
  const auto work = [&](const TileTask& task) { select_tile(task, selection); };
  return requiring_room(schedule_tiles(target, {name, selection.items, tiling, selection.add, {}, work}, strategy),
                        "the count of " + name, selection.count, 1);
}

}  // namespace

Program select_program(const Target& target, const Source& source, const Keep& keep, const Sink& sink,
                       const Sink& count, const SelectProgramOptions& options) {
  return schedule(target, "select", selection_of(target, source, keep, sink, count), options.strategy);
}

Source flags_of(const Source& source, const Keep& keep) {
  const auto test = [keep](const Record& item) { return Record(keep.predicate(item)); };
  return truth_of(keep.mask ? *keep.mask : source.map(test), "a mask");
}

Program select_of_scan_program(const Target& target, const FusedScan& scan, const Source& view, const Keep& keep,
                               const Sink& sink, const Sink& count, ScanStrategy strategy) {
  const Selection selection = selection_of(target, view, keep, sink, count);
  const Source items = scan.items.limited_to(selection.items);
  const Types& types = scan.results.source().types();
  const Tiling tiling = tuning::select_of_scan_tiling(target, selection.items, scan.op);
  const auto scan_into = [&](const TileTask& task, const Sink& results) {
    scan_tile(task, items, results, scan.op, scan.options.exclusive);
  };
  const auto find_total = [&](const TileTask& task) { scan_into(task, Sink::discard(types.size())); };
  const TilePrefixes before = tile_prefixes(target, {"scan", items, tiling, scan.op, scan.options.init, find_total});

  // A lane reads just the results that it has stored itself, so nothing waits between the scan and the select.
  const auto work = [&](const TileTask& task) {
    const Value begin = cast<u64>(task.index) * tiling.tile_size();
    const Sink held = fields_apart("scanned", types, tiling.tile_size());
    const auto hold = [&](Value first, std::span<const Record> run, RunOptions) {
      held.write_run(first - begin, {run.begin(), run.end()});
    };
    TileTask scanning = task;
    scanning.exchange = [&](const Record&) { return before.totals.load_record(task.index); };
    scan_into(scanning, Sink::of_runs(items.capacity(), types, tiling.run, hold));
    scan.results.during([&](Value first, u32 length) { return held.contents()->read(first - begin, length); },
                        [&] { select_tile(task, selection); });
  };
  return fuse({before.program, schedule_tiles(target, {"select", items, tiling, selection.add, {}, work}, strategy)});
}

Program nonzero_program(const Target& target, const Source& source, const Sink& sink, const Sink& count,
                        const SelectProgramOptions& options) {
  const Source positions = positions_of(source).as({tuning::count_type(target, source.capacity())});
  const Sink as_i64 = sink.after(1, [](const Record& position) { return position.as({Type::i64}); });
  return schedule(target, "nonzero",
                  selection_of(target, positions, {.mask = truth_of(source, "nonzero")}, as_i64, count),
                  options.strategy);
}

Program partition_program(const Target& target, const Source& source, const Keep& keep, const Sink& sink,
                          const Sink& count, const SelectProgramOptions& options) {
  Selection selection = selection_of(target, source, keep, sink, count);
  const Buffer kept = Buffer::scratch("kept_in_all", Layout::of(selection.add.types()), 1);
  selection.rejected_from = kept;
  const Program program = fuse({reduce_program(target, selection.flags, kept, selection.add),
                                schedule(target, "partition", selection, options.strategy)});
  return requiring_room(program, "the output of partition", sink, selection.items.capacity());
}

}  // namespace upsweep
