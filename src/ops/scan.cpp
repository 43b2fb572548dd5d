// Scan makes two passes over a tile: the first finds its total, which it trades for everything before the tile, and
// the second scans on from there. Between them the tile stays on chip, or in cache.
#include "ops/scan.hpp"

#include "base/refuse.hpp"
#include "collective/group_tile.hpp"
#include "collective/lanes.hpp"
#include "collective/serial_tile.hpp"
#include "ops/fused.hpp"
#include "ops/requirement.hpp"
#include "ops/segmented.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {
namespace {

void scan_serial(const TileTask& task, const Source& source, const Sink& sink, const Monoid& op, bool exclusive) {
  const SerialTile tile = SerialTile::of(task.tiling, task.index, task.length);
  const std::optional<Record> before =
      task.exchange(tile.reduce(source, op, tuning::flat_reduce_steps(task.target, source, op)));
  if (!before) return;
  tile.scan(source, op, tuning::scan_steps(task.target, op), *before, exclusive,
            [&](Value first, const Record& results) { write_vector(sink, first, results, task.tiling.output_cache); });
}

void scan_group(const TileTask& task, const Source& source, const Sink& sink, const Monoid& op, bool exclusive) {
  const GroupTile tile(task.tiling, task.index, task.length);
  const TileItems items(tile, source, op.identity());

  // Scans a round's runs across the subgroup, and returns what comes before the calling lane's.
  RecordVariable running(op.identity());
  const auto advance = [&](const Run& run) {
    const LaneScan lanes = subgroup_scan(reduce_run(run, op), op);
    const Record before = op(running, lanes.exclusive);
    running = op(running, lanes.total);
    return before;
  };

  // Reduce. A commutative operator lets each lane add up its own runs, and leaves the shuffles until after the total
  // is out. Any other must go in order now, and notes what it found for the second pass.
  Stash notes("lane_prefixes", task.tiling, op.types(), 1);
  items.for_each_round([&](const Round& round, const Run& run) {
    if (op.commutative()) {
      running = op(running, reduce_run(run, op));
    } else {
      notes.put(round, {advance(run)});
    }
  });
  const LaneScan subgroups = scan_subgroups(op.commutative() ? subgroup_reduce(running, op) : running.get(), op);

  const std::optional<Record> before_tile = task.exchange(subgroups.total);
  if (!before_tile) return;

  // Scan and store.
  const Record before_subgroup = op(*before_tile, subgroups.exclusive);
  const TileWriter writer(tile, sink);
  running = before_subgroup;
  items.for_each_round([&](const Round& round, Run run) {
    scan_run(run, op, op.commutative() ? advance(run) : op(before_subgroup, notes.get(round)[0]), exclusive);
    writer.write(round, run);
  });
}

Program flat_scan_program(const Target& target, const Source& source, const Sink& sink, const Monoid& op,
                          const ScanProgramOptions& options) {
  const Source items = options.reverse ? source.reversed() : source;
  const Sink out = options.reverse ? sink.reversed(source) : sink;
  const auto work = [&](const TileTask& task) { scan_tile(task, items, out, op, options.exclusive); };
  return schedule_tiles(target,
                        {"scan", items, tuning::scan_tiling(target, op.admit(items), op), op, options.init, work},
                        options.strategy);
}

}  // namespace

void scan_tile(const TileTask& task, const Source& source, const Sink& sink, const Monoid& op, bool exclusive) {
  if (task.tiling.serial) return scan_serial(task, source, sink, op, exclusive);
  scan_group(task, op.admit(source), sink, op, exclusive);
}

Program scan_program(const Target& target, const Source& source, const Sink& sink, const Monoid& op,
                     const ScanProgramOptions& options) {
  if (options.inits && !options.segments.axis && !options.segments.offsets)
    refuse("an initial value for each segment needs an axis or offsets", "pass one of those, or a single init.");
  const auto build = is_segmented(options.segments) ? segmented_scan_program : flat_scan_program;
  return requiring_room(build(target, source, sink, op, options), "the output of scan", sink, source.capacity());
}

Program copy_of_scan_program(const Target& target, const FusedScan& scan, const Source& view, const Sink& sink) {
  const auto store = [&](Value first, std::span<const Record> results, RunOptions options) {
    sink.write_run(first, scan.results.read_with(results, view, first, options), options);
  };
  Geometry geometry = view.geometry();
  geometry.include(sink.geometry());
  const Sink mapped =
      Sink::of_runs(sink.capacity(), scan.results.source().types(), sink.natural_run(), store, geometry);
  return scan_program(target, scan.items, mapped, scan.op, scan.options);
}

}  // namespace upsweep
