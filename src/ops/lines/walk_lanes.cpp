// Where lines are many, a lane walks down a few of them from end to end. It keeps just the running totals, so a field
// of those that no result needs is dead code.
//
// Where they are few, a group takes a tile of some lines and some steps, and each lane holds a chunk of it. The lanes
// scan their chunks' totals, the tile looks back at the earlier ones of its lines, and then each lane walks its chunk.
// Either way the input is read once.
#include "collective/lanes.hpp"
#include "collective/running_total.hpp"
#include "collective/tile_chain.hpp"
#include "dsl/pipeline.hpp"
#include "dsl/trace.hpp"
#include "ops/lines/walk.hpp"

namespace upsweep {
namespace {

/// The lines of the calling lane: a few runs of neighbours.
class OwnLines {
 public:
  static Size lanes(const LineScan& scan, const tuning::LaneWalk& shape) {
    return scan.across ? scan.lines() / scan.across->axis.length * shape.team : scan.lines() / shape.run;
  }

  /// A lane that has no lines reads those of the last that has. A run that would pass the end of its team's lines is
  /// moved back, and has no use for the lines that it then shares.
  OwnLines(const LineScan& scan, const tuning::LaneWalk& shape, Value lane)
      : exists(lane < scan.narrow(lanes(scan, shape))), scan_(scan), shape_(shape), member_(lane % shape.team) {
    const Value team = minimum(lane, scan.narrow(lanes(scan, shape)) - 1) / shape.team;
    const LineScan::Start start = scan.start_of(scan.across ? team : team * shape.run);
    result_ = start.result;
    if (!scan.across) firsts_ = {start.element};
    for (u32 j = 0; scan.across && j < shape.runs; ++j) {
      const Crossing& axis = scan.across->axis;
      const Value line = (member_ * shape.runs + j) * shape.run, last = scan.narrow(axis.length) - shape.run;
      firsts_.push_back(start.element + minimum(line, last) * scan.narrow(axis.inner.value_or(1)));
      for (u32 k = 0; k < shape.run; ++k) are_used_.push_back(minimum(line, last) + (shape.is_aligned ? 0 : k) >= line);
    }
  }

  Run initial() const {
    Run totals;
    for (const Value first : firsts_) {
      for (u32 k = 0; k < shape_.run; ++k) totals.push_back(scan_.initial(first + k));
    }
    return totals;
  }

  Run read(Value steps) const {
    Run items;
    for (const Value first : firsts_) {
      const LineStep step = step_of(first, steps);
      std::ranges::copy(scan_.items.read(position_of(step), shape_.run, options_at(step)), std::back_inserter(items));
    }
    return items;
  }

  /// Combines the items into the totals, and gives what store() takes. A whole team takes part.
  Run advance(Run& totals, Run items, Value steps) const {
    for (std::size_t k = 0; k < items.size(); ++k) {
      const Record before = std::exchange(totals[k], scan_.op(totals[k], items[k]));
      items[k] = scan_.options.exclusive ? before : totals[k];
    }
    return scan_.across ? Run{reduce_across(items, steps)} : items;
  }

  void store(Value steps, const Run& results) const {
    const LineStep step = step_of(result_, steps);
    if (!scan_.across) return scan_.sink.write_run(position_of(step), results, {.step = &step});
    scan_.sink.write(result_ + step.steps * scan_.narrow(scan_.across->axis.result_row), results[0]);
  }

  Value stores() const { return exists && member_ == 0; }

  const Value exists;

 private:
  LineStep step_of(Value first, Value steps) const {
    return {first, scan_.narrow(scan_.row), scan_.place_after(steps)};
  }
  RunOptions options_at(const LineStep& step) const { return {.aligned = shape_.is_aligned, .step = &step}; }
  static Value position_of(const LineStep& step) { return step.first + step.steps * step.pitch; }

  Record reduce_across(const Run& results, Value steps) const {
    const LineScan::Across& across = scan_.across.value();
    const Monoid& op = across.op;
    Run terms;
    for (u32 j = 0; j < shape_.runs; ++j) {
      const LineStep step = step_of(firsts_[j], steps);
      Run run = across.results.read_with(std::span(results).subspan(std::size_t{j} * shape_.run, shape_.run),
                                         across.view, position_of(step), options_at(step));
      const auto if_used = [&](const Record& term, u32 k) {
        return where(are_used_[j * shape_.run + k], op.admit(term), op.identity());
      };
      for (u32 k = 0; k < shape_.run; ++k) run[k] = shape_.is_aligned ? op.admit(run[k]) : if_used(run[k], k);
      terms.push_back(shape_.is_aligned ? if_used(reduce_run(run, op), 0) : reduce_run(run, op));
    }
    return join_neighbours(reduce_run(terms, op), op, shape_.team);
  }

  const LineScan& scan_;
  const tuning::LaneWalk& shape_;
  Value member_;
  Value result_;
  std::vector<Value> firsts_;
  std::vector<Value> are_used_;
};

/// Whether the operator may trap, loop or print, and so could tell that it is given operands whose result is dropped.
bool may_notice_operands(const Monoid& op) {
  const auto apply = [&](const Record& operand) {
    op(operand, operand);
    return Record();
  };
  return std::ranges::count(fields_read(op.types(), apply), true) > 0;
}

/// Some consecutive steps of a lane's lines, whose loads are all in flight together.
class Chunk {
 public:
  /// Unless it `is_whole`, the last step is read again in place of those past the end. If it is, only a reduction has
  /// lanes without lines.
  Chunk(const LineScan& scan, const OwnLines& lines, Value first, u32 count, bool is_whole)
      : scan_(scan), lines_(lines), first_(first), is_whole_(is_whole) {
    const bool hides_repeats = !is_whole && may_notice_operands(scan.op);
    for (u32 i = 0; i < count; ++i) {
      steps_.push_back(is_whole ? first + i : minimum(first + i, scan.narrow(scan.axis.length) - 1));
      Run& items = items_.emplace_back(lines.read(steps_[i]));
      if (!hides_repeats) continue;
      for (Record& item : items) item = where(first + i == steps_[i], item, scan.op.identity());
    }
  }

  Record total(std::size_t line) const {
    Run items;
    for (const Run& step : items_) items.push_back(step[line]);
    return reduce_run(items, scan_.op);
  }

  /// Goes on from `totals`, stores the results, and returns the new totals.
  Run walk(Run totals) const {
    std::vector<Run> results;
    for (u32 i = 0; i < items_.size(); ++i) results.push_back(lines_.advance(totals, items_[i], steps_[i]));
    const auto store = [&](bool is_sure) {
      for (u32 i = 0; i < results.size(); ++i) {
        const auto store_one = [&] { lines_.store(first_ + i, results[i]); };
        is_sure ? store_one() : if_(first_ + i < scan_.narrow(scan_.axis.length), store_one);
      }
    };
    // Whatever the sink loads can be in flight together, or run ahead, only where no branch parts it.
    if (is_whole_) {
      scan_.across ? if_(lines_.stores(), [&] { store(true); }) : store(true);
    } else {
      const Value all_exist = first_ + static_cast<u32>(results.size()) <= scan_.narrow(scan_.axis.length);
      const auto store_either = [&] { if_(all_exist, [&] { store(true); }, [&] { store(false); }); };
      if_(lines_.stores(), [&] { scan_.across ? store(false) : store_either(); });
    }
    return totals;
  }

 private:
  const LineScan& scan_;
  const OwnLines& lines_;
  Value first_;
  bool is_whole_;
  std::vector<Value> steps_;
  std::vector<Run> items_;
};

/// Scans the totals of the chunks that a subgroup has of the same lines, whose lanes are `width` apart.
LaneScan scan_chunks(const Record& total, const Monoid& op, Value width) {
  RecordVariable inclusive(total), exclusive(op.identity());
  for (u32 distance = 1; distance < subgroup_size(); distance *= 2) {
    if_(distance >= width, [&] {
      const Record earlier = shuffle_up(inclusive, distance);
      if_(subgroup_lane() >= distance, [&] {
        inclusive = op(earlier, inclusive);
        exclusive = op(earlier, exclusive);
      });
    });
  }
  return {exclusive, inclusive, {}};
}

tuning::LaneWalk shape_of(const Target& target, const LineScan& scan, bool is_whole) {
  if (!scan.across) return tuning::lane_walk(target, scan.op, scan.row);
  return tuning::crossing_walk(target, scan.op, scan.across->axis.length, !scan.across->axis.inner, is_whole);
}

}  // namespace

Program walk_lines_in_lanes(const Target& target, const LineScan& scan) {
  const tuning::LaneWalk shape = shape_of(target, scan, true);
  Tiling tiling = tuning::task_tiling(target);
  tiling.groups_per_processor = tuning::table::walking_lanes / tuning::table::task_group_size;
  const Grid grid = tiling.grid(ceil_div(OwnLines::lanes(scan, shape), tiling.group_size));
  return kernel(scan.across ? "reduce_walked_lines" : "walk_lines", target, grid, [&] {
    const OwnLines lines(scan, shape, global_index().as(scan.index_type));
    const auto walk = [&] {
      std::vector<RunningTotal> running;
      for (const Record& each : lines.initial()) running.emplace_back(scan.op, each);
      const auto walk_chunks = [&](Value begin, Value end, u32 count, bool is_whole) {
        const auto walk_chunk = [&](Value first) {
          const Chunk chunk(scan, lines, first, count, is_whole);
          const Run totals = chunk.walk(Run(running.begin(), running.end()));
          for (std::size_t k = 0; k < totals.size(); ++k)
            RunningTotal::is_compensated(scan.op) ? running[k].add(chunk.total(k)) : running[k].set(totals[k]);
        };
        // Lanes are few here, and have much to compute while they wait.
        if (is_whole) return for_with_loads_ahead(begin, end, count, walk_chunk);
        for_(begin, end, walk_chunk, {.step = count, .unroll = 1});
      };
      const Value length = scan.narrow(scan.axis.length), middle = length - length % shape.batch;
      walk_chunks(scan.narrow(0), middle, shape.batch, true);
      walk_chunks(middle, length, shape.last_batch, false);
    };
    shape.team > 1 ? walk() : if_(lines.exists, walk);
  });
}

Program scan_lines_in_tiles(const Target& target, const LineScan& scan) {
  const tuning::LaneWalk shape = shape_of(target, scan, false);
  const Monoid& op = scan.op;
  const u32 own = shape.run * shape.runs, subgroups = shape.tiling.group_size / target.subgroup_size;
  const Size lanes = OwnLines::lanes(scan, shape), width = tuning::covering_lanes(lanes, target.subgroup_size);
  const Size strips = ceil_div(lanes, width), height = shape.tiling.group_size / width * shape.tiling.rounds;
  const Size tiles = strips * ceil_div(scan.axis.length, height);
  return kernel(scan.across ? "reduce_tiled_lines" : "scan_tiled_lines", target, shape.tiling.grid(tiles), [&] {
    const TileChain chain(op, tiles * width * own);
    const Value across = cast<u32>(Value(width)), rank = quotient(chain.tile(), strips);
    const Value strip = chain.tile() - rank * cast<u32>(Value(strips)), column = lane_index() & (across - 1);
    const OwnLines lines(scan, shape, strip.as(scan.index_type) * across + column);
    const Value first = rank * scan.narrow(height) + quotient(lane_index(), width) * shape.tiling.rounds;
    const Chunk chunk(scan, lines, first, shape.tiling.rounds, false);

    // Leave each subgroup's total of each line.
    const Buffer totals = Buffer::shared("totals", Layout::of(op.types()), group_size() * own);
    const auto slot = [&](Value subgroup, Value line) { return subgroup * (subgroup_size() * own) + line; };
    Run before;
    for (u32 k = 0; k < own; ++k) {
      const LaneScan chunks = scan_chunks(chunk.total(k), op, across);
      before.push_back(chunks.exclusive);
      if_(subgroup_lane() + across >= subgroup_size(),
          [&] { totals.store(slot(subgroup_index(), k * across + column), chunks.inclusive); });
    }
    barrier();

    // A lane for each line turns those into what comes before each subgroup.
    const auto look_back = [&](Value line) {
      Run run;
      for (u32 subgroup = 0; subgroup < subgroups; ++subgroup) run.push_back(totals.load_record(slot(subgroup, line)));
      const Record earlier = chain.look_back_alone(reduce_run(run, op), rank, cast<u64>(strip) * across * own + line,
                                                   strips * width * own);
      scan_run(run, op, earlier, true);
      for (u32 subgroup = 0; subgroup < subgroups; ++subgroup) totals.store(slot(subgroup, line), run[subgroup]);
    };
    across_group(across * own, look_back, 1);
    barrier();

    Run start = lines.initial();
    for (u32 k = 0; k < own; ++k)
      start[k] = op(op(start[k], totals.load_record(slot(subgroup_index(), k * across + column))), before[k]);
    chunk.walk(start);
  });
}

}  // namespace upsweep
