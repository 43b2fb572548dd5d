// Single elements are scanned in tiles like any others, with a bit for each head beside them. Only totals carry a flag,
// so a tile holds nearly as many elements as without segments.
//
// Rows of more than a few columns go to walkers, as do offsets and axes on a serial target. Those first reduce just the
// tail of each piece, so that short segments, and columns that are not cut, are read once. Most such rows along an axis
// go to lines/ instead, and a core takes short lines side by side.
#include "collective/group_tile.hpp"
#include "collective/heads.hpp"
#include "collective/lanes.hpp"
#include "collective/serial_tile.hpp"
#include "dsl/trace.hpp"
#include "ops/derived_sources.hpp"
#include "ops/each.hpp"
#include "ops/lines/walk.hpp"
#include "ops/segmented.hpp"
#include "ops/serial_runs.hpp"
#include "ops/tile_schedule.hpp"
#include "ops/walker.hpp"

namespace upsweep {
namespace {

/// What every form of the scan is given.
struct Scan {
  /// Puts the initial value before a result. `slot` numbers the columns of all segments.
  Record started(const Record& result, Value slot) const {
    if (inits) return op(inits->at_or(slot < inits->length(), slot, op.identity()), result);
    return options.init ? op(options.init(), result) : result;
  }

  /// Combines `item` into `running`, and returns the item's result.
  Record step(Record& running, const Record& item, Value slot) const {
    const Record before = std::exchange(running, op(running, item));
    return started(options.exclusive ? before : running, slot);
  }

  /// Writes a core's vector of totals within their segment.
  void write(Value first, const Record& totals, Value slot = u64{0}) const {
    write_vector(sink, first, started(totals, slot));
  }

  Source items;
  Sink sink;
  const Monoid& op;
  const ScanProgramOptions& options;
  std::optional<Source> inits{};
};

/// The elements that a tile has.
struct Window {
  /// The position within the tile, or its nearer end.
  Value position_of(Value index) const { return cast<u32>(minimum(maximum(index, begin), end) - begin); }

  Value begin;
  Value end;
};

/// What a group needs to know of the segments.
struct TileSegments {
  std::function<void(const GroupTile&, const Window&, const Heads&)> mark;
  Supplier covered;  ///< Where the first segment begins and the last ends, if that leaves any element out.
  std::function<Value(const Window&, Value index)> segment_of{};  ///< This is needed only with an init for each.
};

void scan_by_group(const TileTask& task, const Scan& scan, const TileSegments& segments) {
  const Monoid& op = scan.op;
  const GroupTile tile(task.tiling, task.index, task.length);
  const Value begin = cast<u64>(task.index) * task.tiling.tile_size();
  const Window window{begin, minimum(begin + task.tiling.tile_size(), task.length)};
  const auto position_of = [&](const Round& round) { return cast<u32>(tile.first_of(round.index) - begin); };
  const Heads heads(task.tiling.tile_size());
  segments.mark(tile, window, heads);
  const TileItems items(tile, scan.items, op.identity());
  barrier();

  // Reduce, and note what comes before each run. Until a lane has seen a head, earlier subgroups add to that.
  SegmentedRounds rounds(op);
  Stash notes("lane_prefixes", task.tiling, op.types(), 1);
  Variable open_rounds(0U);
  items.for_each_round([&](const Round& round, const Run& run) {
    const Record before = rounds.advance(run, heads.of_run(position_of(round), task.tiling.run));
    notes.put(round, {without_flag(before)});
    open_rounds += !before.back();
  });
  const Monoid stretches = flagged(op);
  const LaneScan subgroups = scan_subgroups(rounds.total(), stretches);

  const std::optional<Record> before_tile = task.exchange(subgroups.total);
  if (!before_tile) return;

  // Scan and store.
  const Record inflow = without_flag(stretches(*before_tile, subgroups.exclusive));
  Record covered = segments.covered ? segments.covered() : Record();
  for (Value& edge : covered) edge = window.position_of(edge);
  const TileWriter writer(tile, scan.sink);
  items.for_each_round([&](const Round& round, Run run) {
    const Value position = position_of(round), own = heads.of_run(position, task.tiling.run);
    Record running = op(restarted(round.index >= open_rounds, inflow, op), notes.get(round)[0]);
    Variable segment(u64{0});
    for (u32 k = 0; k < run.size(); ++k) {
      const auto find_segment = [&] { segment = segments.segment_of(window, begin + position + k); };
      if (scan.inits) k == 0 ? find_segment() : if_(is_head(own, k), find_segment);
      running = restarted(is_head(own, k), running, op);
      const Record result = scan.step(running, run[k], segment);
      run[k] = covered.empty() ? result : where(position + k - covered[0] < covered[1] - covered[0], result, run[k]);
    }
    writer.write(round, run);
  });
}

Program schedule(const Target& target, const Scan& scan, const Tiling& tiling,
                 const std::function<void(const TileTask&)>& work) {
  return schedule_tiles(target, {"scan_segments", scan.items, tiling, flagged(scan.op), {}, work},
                        scan.options.strategy);
}

Program scan_tiles(const Target& target, const Scan& scan, const Segmentation& segments) {
  const Tiling tiling = tuning::scan_tiling(target, scan.items, scan.op, true);
  const auto run = [&](const TileSegments& known) {
    return schedule(target, scan, tiling, [&](const TileTask& task) { scan_by_group(task, scan, known); });
  };
  if (segments.length) {
    const auto mark = [&](const GroupTile&, const Window& window, const Heads& heads) {
      const Value length = maximum(Value(*segments.length), u64{1});
      const Value first = window.begin + (length - window.begin % length) % length;
      for_(first + lane_index() * length, window.end, [&](Value head) { heads.mark(window.position_of(head)); },
           {.step = length * group_size(), .unroll = 1});
    };
    const auto segment_of = [&](const Window&, Value index) {
      return quotient(index.as(segments.index_type), *segments.length);
    };
    return fuse({segments.prelude, run({mark, {}, segment_of})});
  }

  const auto first_from = [&](Value index, Value low, Value high) {
    return first_where(low, high, [&](Value each) { return segments.offset(each) >= index; });
  };
  const Buffer firsts =
      Buffer::scratch("first_offsets", Layout::of({segments.index_type}), tiling.tiles(scan.items.capacity()) + 1);
  const Program locate = for_each_number("locate_tiles", target, firsts.size(), [&](Value tile) {
    firsts.store(tile, first_from(tile * tiling.tile_size(), u64{0}, segments.count));
  });
  const auto mark = [&](const GroupTile&, const Window& window, const Heads& heads) {
    const Value tile = window.begin / tiling.tile_size(), low = firsts.load(tile), high = firsts.load(tile + 1);
    const auto mark_offset = [&](Value each) {
      const Value head = segments.offset(each);
      if_(head < window.end, [&] { heads.mark(window.position_of(head)); });
    };
    // With many empty segments, it is less work for each element to look for its own.
    const auto search = [&](Value index) { mark_offset(first_from(index, low, high - 1)); };
    if_((high - low) / tuning::table::marked_segments <= tiling.tile_size(),
        [&] { for_(low + lane_index(), high, mark_offset, {.step = group_size(), .unroll = 4}); },
        [&] { for_(window.begin + lane_index(), window.end, search, {.step = group_size(), .unroll = 1}); });
  };
  const auto covered = [&] { return Record{segments.offset(0U), segments.offset(segments.count)}; };
  const auto segment_of = [&](const Window& window, Value index) {
    const Value tile = window.begin / tiling.tile_size();
    return cast<u64>(first_from(index + 1, firsts.load(tile), firsts.load(tile + 1))) - 1;
  };
  return fuse({segments.prelude, locate, run({mark, covered, segment_of})});
}

Program scan_columns(const Target& target, const Scan& scan, Segmentation segments) {
  if (!segments.length) segments.cover_all();
  const Path path(target, segments,
                  tuning::walk_length(target, scan.items, scan.options.segments, scan.op, tuning::Walk::scan));
  const Carries carries(target, path, scan.op);

  const Program tails = Walker::launch("reduce_tails", target, path, scan.op, tuning::Walk::scan, [&](Walker& walker) {
    const Piece& piece = walker.piece;
    walker.reduce(maximum(segments.offset(piece.last), piece.begin), piece.end);
    walker.update([&](Value column, Run& totals) { carries.leave_tail(piece, column, totals); });
  });
  const auto is_covered = [&](Value segment) -> Value {
    return segments.length ? Value(true) : segment > 0 && segment + 1 < segments.count;
  };
  const auto first_slot = [&](Value segment) {
    return (cast<u64>(segment) - (segments.length ? 0U : 1U)) * Value(segments.columns());
  };
  const auto scan_stretches = [&](Walker& walker) {
    const Piece& piece = walker.piece;
    RecordVariable before(scan.op.identity());
    if_(piece.continues, [&] { before = carries.before(piece, u64{0}); });
    walker.for_each_segment([&](Value segment, Value begin, Value end) {
      const SerialTile stretch{cast<u64>(begin), cast<u64>(end)};
      const auto write = [&](Value first, const Record& totals) { scan.write(first, totals, first_slot(segment)); };
      const auto copy = [&](Value index, u32) { scan.sink.write(index, segments.items.at(index)); };
      const auto scan_stretch = [&] {
        stretch.scan(scan.items, scan.op, tuning::scan_steps(target, scan.op), before, scan.options.exclusive, write);
      };
      if_(is_covered(segment), scan_stretch, [&] { stretch.for_each_run(1, copy); });
      before = scan.op.identity();
    });
  };
  const Program columns =
      Walker::launch("scan_columns", target, path, scan.op, tuning::Walk::scan, [&](Walker& walker) {
        if (!segments.row) return scan_stretches(walker);
        if_(walker.piece.continues, [&] {
          walker.update([&](Value column, Run& totals) {
            for (u32 k = 0; k < totals.size(); ++k) totals[k] = carries.before(walker.piece, column + k);
          });
        });
        walker.for_each_segment([&](Value segment, Value begin, Value end) {
          const Value covered = is_covered(segment);
          walker.walk(begin, end, [&](Value element, Value column, Run run, Run& totals) {
            for (u32 k = 0; k < run.size(); ++k)
              run[k] = where(covered, scan.step(totals[k], run[k], first_slot(segment) + column + k), run[k]);
            scan.sink.write_run(element, run);
          });
          walker.update([&](Value, Run& totals) { totals.assign(totals.size(), scan.op.identity()); });
        });
      });
  return fuse({path.prelude, only_if(path.splits, tails), carries.scan(target, scan.options.strategy), columns});
}

/// Each component of a core's vector walks a line of its own.
Program scan_side_by_side(const Target& target, const Scan& scan, const Segmentation& segments) {
  const u32 width = tuning::scan_steps(target, scan.op).width;
  const Size &length = segments.length.value(), together = ceil_div(tuning::kept_lines(target, length), width) * width;
  const auto walk = [&](Value line) {
    RecordVariable total(scan.op.identity());
    const auto take_step = [&](Value column) {
      const Cell cell{length, line, column};
      const Value element = line * Value(length) + column;
      Record running = total;
      const Record result = scan.step(running, segments.items.read(element, 1, {.cell = &cell})[0], line);
      scan.sink.write_run(element, {result}, {.cell = &cell});
      total = running;
    };
    for_(u64{0}, length, take_step, {.unroll = 1});
  };
  const Program lines = for_each_index("scan_short_lines", target, ceil_div(segments.count, together), [&](Value task) {
    const Value first = task * Value(together);
    SerialTile{first, minimum(first + Value(together), Value(segments.count))}.for_each(width, walk);
  });
  return fuse({segments.prelude, lines});
}

void scan_keys_serially(const TileTask& task, const Scan& scan, const Source& keys) {
  const SerialTile tile = SerialTile::of(task.tiling, task.index, task.length);
  const Monoid &op = scan.op, stretches = flagged(op, tuning::flag_type(task.target, op));
  const Source heads = heads_of_runs(keys);
  const Record own = reduce_last_run(task.target, tile, scan.items, heads, op, Type::u64);
  const std::optional<Record> before = task.exchange(own.as(flagged(op).types()));
  if (!before) return;

  const bool exclusive = scan.options.exclusive;
  const auto write = [&](Value first, const Record& results) {
    const Record totals = without_flag(results);
    scan.write(first, exclusive ? restarted(read_vector(heads, first, width_of(results))[0], totals, op) : totals);
  };
  tile.scan(Source::zip({scan.items, heads}), stretches, tuning::scan_steps(task.target, stretches), *before, exclusive,
            write);
}

Program scan_keys(const Target& target, const Scan& scan, const Source& keys) {
  const auto mark = [&](const GroupTile& tile, const Window& window, const Heads& heads) {
    tile.stream(keys, zeros(keys.types()), [&](const Round& round, const Run& run) {
      const Value first = tile.first_of(round.index);
      Value bits = cast<u32>(differ(keys.at_or(first > 0 && first < window.end, first - 1, run[0]), run[0]));
      for (u32 k = 1; k < run.size(); ++k) bits |= cast<u32>(differ(run[k - 1], run[k])) << k;
      if_(bits != 0, [&] { heads.mark(cast<u32>(first - window.begin), bits); });
    });
  };
  return schedule(target, scan, tuning::scan_tiling(target, scan.items, scan.op, true), [&](const TileTask& task) {
    target.serial ? scan_keys_serially(task, scan, keys) : scan_by_group(task, scan, {mark, {}});
  });
}

Program scan_pieces(const Target& target, Segmentation segments, const Sink& sink, const Monoid& op,
                    const ScanProgramOptions& options) {
  if (options.reverse) segments.reverse();
  Scan scan{segments.items, options.reverse ? sink.reversed(segments.items) : sink, op, options};
  if (options.inits) scan.inits = op.admit(*options.inits);
  if (options.inits && options.reverse) {
    // The list may be longer than is needed.
    const auto item = [all = *scan.inits](Value index) { return all.at(index); };
    scan.inits = Source::generate(segments.count * segments.columns(), item).reversed();
  }
  if (!target.serial && !segments.row) return scan_tiles(target, scan, segments);
  if (segments.row || !segments.length) return scan_columns(target, scan, segments);
  return either(
      is_above(*segments.length, tuning::longest_scanned_side_by_side(target, op)),
      [&] { return scan_columns(target, scan, segments); }, [&] { return scan_side_by_side(target, scan, segments); });
}

/// Scans rows of a few columns as single elements, whose operator works column by column.
Program scan_as_records(const Target& target, const Source& source, const Sink& sink, const Monoid& op,
                        ScanProgramOptions options, u32 width) {
  const Monoid on_rows = by_column(op, width);
  if (options.init) options.init = [init = options.init, width] { return repeated(init(), width); };
  if (options.inits) options.inits = op.admit(*options.inits).rows(width);
  options.segments.row.reset();
  Program program = segmented_scan_program(target, op.admit(source).rows(width), sink.rows(width), on_rows, options);
  program.requirements.push_back({"a whole number of rows", source.capacity(), source.capacity() / width * width});
  return program;
}

/// Scans along an axis with a flag beside each element, which says whether its key differs from the one before.
Program scan_runs_of_lines(const Target& target, const Source& source, const Sink& sink, const Monoid& op,
                           ScanProgramOptions options) {
  const Source keys = std::exchange(options.segments.keys, {})->limited_to(source);
  const Size length = options.segments.axis->length, row = options.segments.row.value_or(1);
  const bool reverse = options.reverse;
  const Source heads = Source::zip({keys, positions_of(keys)}).map([=](Record key) {
    const Value index = key.back(), item = quotient(index.as(tuning::count_type(target, keys.capacity())), row);
    const Value place = item - quotient(item, length) * Value(length);
    const Value other = reverse ? index + Value(row) : index - Value(row);
    key.pop_back();
    const Value has_other = (reverse ? place + 1 < Value(length) : place > 0) && other < keys.length();
    return Record(differ(keys.at_or(has_other, other, key), key));
  });

  const Monoid stretches = flagged(op);
  const auto finish = [op, init = std::exchange(options.init, {})](const Record& stretch) {
    return init ? op(init(), without_flag(stretch)) : without_flag(stretch);
  };
  Sink results = sink.after(stretches.types().size(), finish);
  if (options.exclusive) {
    results = results.beside(heads, stretches.types(), [stretches](const Record& before, const Record& head) {
      return restarted(head[0], before, stretches);
    });
  }
  if (options.inits)
    options.inits = op.admit(*options.inits).map([](const Record& each) { return with_flag(each, false); });
  return segmented_scan_program(target, Source::zip({op.admit(source), heads}), results, stretches, options);
}

}  // namespace

Program segmented_scan_program(const Target& target, const Source& source, const Sink& sink, const Monoid& op,
                               const ScanProgramOptions& options) {
  if (options.segments.keys && options.segments.axis) return scan_runs_of_lines(target, source, sink, op, options);
  if (const std::optional<Source>& keys = options.segments.keys) {
    const Source items = op.admit(source).limited_to(*keys), used = keys->limited_to(items);
    if (!options.reverse) return scan_keys(target, {items, sink, op, options}, used);
    return scan_keys(target, {items.reversed(), sink.reversed(items), op, options}, used.reversed());
  }
  if (options.segments.row && !source.has_device_length()) {
    const u32 width = tuning::record_width(target, *options.segments.row, op);
    if (width > 0) return scan_as_records(target, source, sink, op, options, width);
  }
  Segmentation segments(target, source, options.segments, op);
  segments.check_ahead(target);
  const Sink limited = segments.length && source.has_device_length() ? sink.limited_to(source, op.types()) : sink;
  const auto in_pieces = [&] { return scan_pieces(target, segments, limited, op, options); };
  const auto by_lines = [&] {
    const LineScan lines{segments.items,      op,     options, *options.segments.axis, *segments.row,
                         segments.index_type, limited};
    return fuse({segments.prelude, scan_lines(target, lines, in_pieces)});
  };
  Program program = segments.length && segments.row ? by_lines() : in_pieces();
  if (options.inits)
    program.requirements.push_back(
        {"the list of initial values", segments.count * segments.columns(), options.inits->capacity()});
  return program;
}

}  // namespace upsweep
