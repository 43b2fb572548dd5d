// Each piece of the path reduces the segments that end in it. A segment that began earlier is finished afterwards,
// from a scan of the pieces' tails. Groups wait for one another only in that scan, which is chained where the target
// allows. The order of operations is fixed.
//
// A group takes a piece of single elements: it scans them in shared memory, starting afresh at each segment, and picks
// the results from the segments' ends. So the cost does not depend on the lengths. A row of a few columns is one
// element. Wider ones go to walkers, as does everything on a serial target. Where segments are few, few_segments.cpp is
// faster. lines/ has most axes.
#include "base/refuse.hpp"
#include "collective/group_tile.hpp"
#include "collective/heads.hpp"
#include "collective/lanes.hpp"
#include "ops/each.hpp"
#include "ops/requirement.hpp"
#include "ops/segmented.hpp"
#include "ops/walker.hpp"

namespace upsweep {
namespace {

/// Where the pieces' totals go.
struct Results {
  void write(Value segment, Value column, const Run& totals) const {
    sink.write_run(segment * Value(path.segments.columns()) + column, totals);
  }

  /// Takes the piece's part of a segment that ends in it.
  void end_segment(const Piece& piece, Value segment, Value column, const Run& totals) const {
    const auto keep = [&] { carries.leave_lead(piece, column, totals); };
    if_(segment == piece.first && piece.continues, keep, [&] { write(segment, column, totals); });
  }

  const Path& path;
  const Sink& sink;
  const Monoid& op;
  Carries carries;
};

Value ends_split_segment(const Piece& piece) { return piece.continues && piece.last != piece.first; }

/// Writes the segments that lie in several pieces, once the tails are scanned.
Program join_after_scan(const Target& target, const Results& results) {
  const Path& path = results.path;
  const Carries& carries = results.carries;
  const auto join = [&](const Piece& piece, Value first, u32 count) {
    Run totals;
    for (u32 k = 0; k < count; ++k)
      totals.push_back(results.op(carries.before(piece, first + k), carries.lead(piece, first + k)));
    results.write(piece.first, first, totals);
  };
  // A core takes whole pieces, and a lane a few columns of one.
  const auto join_piece = [&](Value index) {
    const Piece piece = path.piece(index);
    if_(ends_split_segment(piece),
        [&] { for_(u64{0}, path.segments.columns(), [&](Value column) { join(piece, column, 1); }, {.unroll = 1}); });
  };
  if (target.serial) return for_each_number("join_pieces", target, path.pieces * path.splits, join_piece);
  const u32 width = tuning::lane_columns(path.segments.columns(), results.op);
  return for_each_index("join_pieces", target, carries.slots() / width, [&](Value index) {
    const Value strip = quotient(index, path.pieces);
    const Piece piece = path.piece(index - strip * Value(path.pieces));
    if_(ends_split_segment(piece), [&] { join(piece, strip * width, width); });
  });
}

/// Does the same in one launch, in which a group scans the tails of one column for itself.
Program join_by_column(const Target& target, const Results& results) {
  const Path& path = results.path;
  const Tiling tiling = tuning::joining_tiling(target);
  return kernel("join_columns", target, tiling.grid(path.segments.columns()), [&] {
    const Value column = cast<u64>(group_index());
    const auto tail = [&](Value index) { return results.carries.tail(path.piece(index), column); };
    const auto join = [&](Value index, const Record& before, const Record& /*after*/) {
      const Piece piece = path.piece(index);
      if_(ends_split_segment(piece), [&] {
        results.write(piece.first, column, {results.op(without_flag(before), results.carries.lead(piece, column))});
      });
    };
    scan_in_group(cast<u32>(Value(path.pieces)), tiling.run, flagged(results.op), tail, join);
  });
}

void reduce_by_group(const Segmentation& segments, const Piece& piece, const Results& results, const Monoid& op,
                     const Tiling& tiling) {
  // The tile starts a little before the piece, where its loads are aligned.
  const u32 stretch = subgroup_size() * tiling.run * tiling.rounds;
  const Value origin = piece.begin - piece.begin % tuning::piece_alignment(tiling);
  const auto in_tile = [&](Value row) { return cast<u32>(minimum(maximum(row, piece.begin), piece.end) - origin); };
  const auto for_each_end = [&](const std::function<void(Value, Value, Value)>& body) {
    const auto next_batch = [&](Value first) {
      std::vector<std::array<Value, 3>> batch;  // All its offsets are asked for before any is used.
      for (u32 i = 0; i < tiling.batch; ++i) {
        const Value each = minimum(first + i * group_size(), piece.last - 1);
        batch.push_back({each, segments.offset(each), segments.offset(each + 1)});
      }
      for (u32 i = 0; i < tiling.batch; ++i) {
        if_(first + i * group_size() < piece.last,
            [&] { body(batch[i][0], in_tile(batch[i][1]), in_tile(batch[i][2])); });
      }
    };
    for_(piece.first + lane_index(), piece.last, next_batch, {.step = tiling.batch * group_size(), .unroll = 1});
  };

  // Load, and mark where segments begin.
  const Heads heads(tiling.tile_size());
  const Value start = cast<u64>(origin) + subgroup_index() * stretch, needed = start < piece.end;
  const std::vector<Run> runs = read_rounds(segments.items, tiling.run, tiling.rounds, start, cast<u64>(piece.end),
                                            needed && start + stretch <= segments.items.length(), op.identity());
  if_(lane_index() == 0, [&] { heads.mark(in_tile(piece.begin)); });
  for_each_end([&](Value, Value begin, Value end) { if_(begin < end, [&] { heads.mark(end); }); });
  barrier();

  // Scan each subgroup's stretch, and find what runs into it from the earlier ones.
  const Layout layout = Layout::of(op.types());
  const Buffer scanned = Buffer::shared("scanned", layout, tiling.tile_size());
  const Buffer inflows = Buffer::shared("inflows", layout, tiling.tile_size() / stretch);
  SegmentedRounds rounds(op);
  if_(needed, [&] {
    for (u32 round = 0; round < tiling.rounds; ++round) {
      const Value position = subgroup_index() * stretch + (round * subgroup_size() + subgroup_lane()) * tiling.run;
      const Value own = heads.of_run(position, tiling.run);
      Run run = runs[round];
      Record running = without_flag(rounds.advance(run, own));
      for (u32 k = 0; k < tiling.run; ++k) run[k] = running = op(restarted(is_head(own, k), running, op), run[k]);
      scanned.store_run(position, run);
    }
  });
  const Record inflow = without_flag(scan_subgroups(rounds.total(), flagged(op)).exclusive);
  if_(subgroup_lane() == 0, [&] { inflows.store(subgroup_index(), inflow); });
  barrier();

  // Pick.
  const auto total_of = [&](Value begin, Value end) {
    RecordVariable total(op.identity());
    if_(begin < end, [&] {
      const Value subgroup = (end - 1) / stretch;
      total = scanned.load_record(end - 1);
      if_(begin < subgroup * stretch, [&] { total = op(inflows.load_record(subgroup), total); });
    });
    return Run{total};
  };
  for_each_end([&](Value segment, Value begin, Value end) {
    segments.check(segment, segment + 1);
    results.end_segment(piece, segment, u64{0}, total_of(begin, end));
  });
  if_(lane_index() == 0, [&] {
    results.carries.leave_tail(piece, u64{0}, total_of(in_tile(segments.offset(piece.last)), in_tile(piece.end)));
  });
}

void reduce_by_walker(const Segmentation& segments, Walker& walker, const Results& results) {
  const Piece& piece = walker.piece;
  walker.for_each_segment([&](Value segment, Value begin, Value end) {
    walker.reduce(begin, end);
    const auto end_segment = [&] {
      segments.check(segment, segment + 1);
      walker.update([&](Value column, Run& totals) { results.end_segment(piece, segment, column, totals); });
    };
    const auto leave_tail = [&] {
      walker.update([&](Value column, Run& totals) { results.carries.leave_tail(piece, column, totals); });
    };
    if_(walker.leads(), [&] { if_(segment < piece.last, end_segment, leave_tail); });
  });
}

Program reduce_by_pieces(const Target& target, const Segmentation& segments, const Sink& sink, const Monoid& op,
                         const Segments& cuts) {
  const bool walks = target.serial || segments.row;
  const Tiling tiling = tuning::piece_tiling(target, op);
  // Only the keys of argmin and argmax are read more than once.
  const std::size_t fields = op.picks ? 1 : op.types().size();
  const u32 staged = segments.row ? 0 : tuning::staged_length(target, segments.items, fields);
  const Size most = walks ? tuning::walk_length(target, segments.items, cuts, op, tuning::Walk::reduce)
                          : Size(tiling.tile_size() - tuning::piece_alignment(tiling));
  const Path path(target, segments, staged > 0 ? minimum(most, staged) : most);
  const Results results{path, sink, op, Carries(target, path, op)};
  const auto walk = [&](Walker& walker) {
    if (staged > 0) walker.stage(fields, staged);
    reduce_by_walker(segments, walker, results);
  };
  const auto by_walkers = [&] {
    Program chosen = Walker::launch("reduce_columns", target, path, op, tuning::Walk::reduce, walk);
    for (const tuning::WalkingTeam& team :
         tuning::walking_teams(target, segments.items.capacity(), segments.count, segments.columns(), op)) {
      const auto in_teams = [&] {
        return Walker::launch("reduce_rows", target, path, op, tuning::Walk::reduce, walk, team.lanes);
      };
      chosen = either(team.is_worth_it, in_teams, [&] { return chosen; });
    }
    return chosen;
  };
  const auto by_group = [&] { reduce_by_group(segments, path.piece(group_index()), results, op, tiling); };
  const Program pieces = walks ? by_walkers() : kernel("reduce_segments", target, tiling.grid(path.pieces), by_group);
  const Program join = either(
      tuning::joins_by_column(target, path.pieces, segments.columns()), [&] { return join_by_column(target, results); },
      [&] { return fuse({results.carries.scan(target, {}), join_after_scan(target, results)}); });
  return fuse({path.prelude, pieces, join});
}

Program reduce_as_records(const Target& target, const Segmentation& rows, const Sink& sink, const Monoid& op,
                          const Segments& cuts, u32 width) {
  const Monoid on_rows = by_column(op, width);
  const Segmentation records(target, rows.items.rows(width), cuts, on_rows);
  return fuse({rows.prelude, reduce_by_pieces(target, records, sink.rows(width), on_rows, cuts)});
}

}  // namespace

Sink with_init(const Sink& sink, const Monoid& op, const ReduceProgramOptions& options) {
  const auto start = [op](const Record& total, const Record& init) { return op(init, total); };
  if (options.inits) return sink.beside(op.admit(*options.inits), op.types(), start);
  if (!options.init) return sink;
  return sink.after(op.types().size(),
                    [start, init = options.init](const Record& total) { return start(total, init()); });
}

Program segmented_reduce_program(const Target& target, const Source& source, const Sink& sink, const Monoid& op,
                                 const ReduceProgramOptions& options) {
  if (options.segments.keys || options.strategy == ReduceStrategy::atomic) {
    refuse("segments are reduced by offsets or along an axis, and in a fixed order",
           "leave out the keys, and the atomic strategy.");
  }
  const Segmentation segments(target, source, options.segments, op);
  const Sink totals = with_init(sink, op, options);
  const auto build = [&] {
    // Where the order of operations cannot show, a core's walkers have faster ways for all but short lines.
    const std::optional<AxisSizes>& axis = options.segments.axis;
    if (axis &&
        (!target.serial || op.rounds() || (!segments.row && tuning::are_side_by_side(target, axis->length, op))))
      return reduce_lines(target, segments, size_of(source.types()[0]), totals, op);
    const u32 width = segments.row && !source.has_device_length() ? tuning::record_width(target, *segments.row, op) : 0;
    if (width > 0) return reduce_as_records(target, segments, totals, op, {.offsets = options.segments.offsets}, width);
    const bool may_be_few = options.strategy == ReduceStrategy::automatic && options.segments.offsets && !segments.row;
    return either(
        may_be_few ? tuning::has_few_segments(target, source.capacity(), segments.count) : 0,
        [&] { return reduce_few_segments(target, segments, totals, op); },
        [&] { return reduce_by_pieces(target, segments, totals, op, options.segments); });
  };
  const Size results = segments.count * segments.columns();
  Program program = requiring_room(build(), "the output of reduce", sink, results);
  if (options.inits) program.requirements.push_back({"the list of initial values", results, options.inits->capacity()});
  return program;
}

}  // namespace upsweep
