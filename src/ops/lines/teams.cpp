// On a GPU, a team of lanes reduces each part of a line. Its members take the part's runs in turn, or a stretch each if
// the operator does not commute, and then join their totals in a tree.
//
// Where a line's elements are neighbours, so are the members of its team. Where the lines are, neighbouring lanes take
// neighbouring lines, and the totals change lanes in shared memory before the tree.
#include "collective/lanes.hpp"
#include "collective/running_total.hpp"
#include "ops/lines/lines.hpp"

namespace upsweep {
namespace {

/// What a team reduces: a part of a few neighbouring lines.
struct TeamWork {
  Value exists;
  LinePass::Part part;
  Value column;
  Value result;  ///< The position of the first of its totals.
};

Size strips_of(const LinePass& lines) { return lines.columns() / lines.shape.columns; }
Size teams_of(const LinePass& lines) { return lines.axis.outer * lines.shape.parts * strips_of(lines); }
Size teams_in_group(const LinePass& lines) { return lines.shape.group_size / lines.shape.team; }

TeamWork work_of_team(const LinePass& lines, Value team) {
  const Value index = group_index() * lines.narrow(teams_in_group(lines)) + team;
  const Value part = quotient(index, strips_of(lines)), result = index * lines.shape.columns;
  return {index < lines.narrow(teams_of(lines)), lines.part(part), result - part * lines.narrow(lines.columns()),
          result};
}

/// Combines items whose positions rise. An operator that picks then has no ties to break.
Record reduce_rising(const Run& items, const Monoid& op) {
  if (!op.picks) return reduce_run(items, op);
  Record best = items[0];
  for (const Record& item : std::span(items).subspan(1)) {
    const Value stays = op.picks == Op::min ? item[0] >= best[0] : item[0] <= best[0];
    best = where(stays || isnan(best[0]), best, item);
  }
  return best;
}

/// Gives a member's total for each of its team's lines.
Run reduce_own_runs(const LinePass& lines, const TeamWork& work, Value member) {
  const Monoid& op = lines.op;
  const tuning::LineShape& shape = lines.shape;
  const Value share = op.commutative() ? Value(shape.run) : lines.narrow(shape.part_length / shape.team);
  const Value step = op.commutative() ? lines.narrow(shape.team * shape.run) : Value(shape.run);
  const Value begin = work.part.begin + member * share;
  const Value end = where(work.exists, op.commutative() ? work.part.end : minimum(begin + share, work.part.end), begin);

  const auto read = [&](Value row, u32 count) {
    const Value pitch = lines.narrow(lines.columns()), column = lines.row ? work.column : lines.narrow(0);
    const LineStep along{work.part.begin * pitch + column, pitch, row - work.part.begin};
    return lines.items.read(row * pitch + column, count, {.step = &along});
  };

  std::vector<RunningTotal> running;
  for (u32 column = 0; column < shape.columns; ++column) running.emplace_back(op, op.identity());
  const auto add_block = [&](Value first) {
    // A lane past the end reads its first run again, which saves a branch. Each run has the columns of a row in turn.
    std::vector<Run> runs;
    for (u32 round = 0; round < shape.rounds; ++round) {
      const Value start = round == 0 ? first : where(first + round * step < end, first + round * step, first);
      Run& run = runs.emplace_back(lines.row ? Run() : read(start, shape.run));
      for (u32 k = 0; lines.row && k < shape.run; ++k)
        std::ranges::copy(read(start + k, shape.columns), std::back_inserter(run));
    }
    for (u32 column = 0; column < shape.columns; ++column) {
      Run totals;
      for (u32 round = 0; round < shape.rounds; ++round) {
        Run items;
        for (u32 k = 0; k < shape.run; ++k) items.push_back(runs[round][k * shape.columns + column]);
        const Record total = reduce_rising(items, op);
        // To pick among the same items again changes nothing.
        totals.push_back(round == 0 || op.picks ? total : where(first + round * step < end, total, op.identity()));
      }
      running[column].add(reduce_rising(totals, op));
    }
  };
  for_(begin, end, add_block, {.step = step * shape.rounds, .unroll = 1});
  return {running.begin(), running.end()};
}

/// Gives the team's first member the total of all.
Record join_members(const LinePass& lines, Value member, const Record& own) {
  RecordVariable total(own);
  for (u32 distance = 1; distance < std::min<u64>(lines.shape.team.facts().most, subgroup_size()); distance *= 2) {
    if_(distance < Value(lines.shape.team), [&] {
      const Record later = shuffle(total, subgroup_lane() + distance);
      if_(member % (2 * distance) == 0, [&] { total = lines.op(total, later); });
    });
  }
  return total;
}

}  // namespace

Program reduce_lines_in_teams(const Target& target, const LinePass& lines) {
  const tuning::LineShape& shape = lines.shape;
  const Grid grid{ceil_div(teams_of(lines), teams_in_group(lines)), shape.group_size, shape.groups_per_processor};
  return kernel(lines.row ? "reduce_across_lines" : "reduce_lines", target, grid, [&] {
    const Value members = cast<u32>(Value(shape.team)), team = quotient(lane_index(), shape.team);
    const Value member = lane_index() - team * members;
    Run totals;
    if (lines.row && shape.team.facts().most > 1) {
      // While it reads, the lane has another seat, beside the same members of the neighbouring teams.
      const Value reader = quotient(lane_index(), teams_in_group(lines));
      const Value reading_team = lane_index() - reader * cast<u32>(Value(teams_in_group(lines)));
      totals = reduce_own_runs(lines, work_of_team(lines, reading_team), reader);
      const Buffer exchange = Buffer::shared("totals", Layout::of(lines.op.types()), group_size() * shape.columns);
      exchange.store_run((reading_team * members + reader) * shape.columns, totals);
      barrier();
      totals = exchange.load_run(lane_index() * shape.columns, shape.columns);
    } else {
      totals = reduce_own_runs(lines, work_of_team(lines, team), member);
    }
    for (Record& total : totals) total = join_members(lines, member, total);
    const TeamWork work = work_of_team(lines, team);
    if_(work.exists && member == 0, [&] { lines.write(work.result, totals); });
  });
}

}  // namespace upsweep
