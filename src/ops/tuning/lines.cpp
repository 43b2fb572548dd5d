// How lanes walk the lines of a scan, and how teams keep segments on chip.
#include "ops/each.hpp"
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {
namespace {

/// The lines that a lane takes, if their totals have so many bytes. With fewer, it holds more steps of them.
u32 lane_lines(u32 bytes, bool takes_fewer) { return limit_run(table::walked_lines, (takes_fewer ? 4 : 2) * bytes); }

LaneWalk shaped_walk(const Target& target, const Monoid& op, u32 run, u32 runs, u32 team) {
  const u32 step_bytes = run * runs * register_bytes_of(op.types());
  const u32 room = std::min(target.register_bytes / table::task_lanes / 2, 2 * table::most_held_register_bytes);
  const u32 steps = std::clamp(room / step_bytes, 1U, table::walked_steps);
  Tiling tiling{.group_size = group_size_near(target, table::usual_group_size),
                .groups_per_processor = table::task_lanes / table::usual_group_size,
                .rounds = steps};
  tiling.group_size = fitting_group(target, tiling.group_size, step_bytes, target.shared_bytes / 2);
  // The loads of two batches are in registers at once.
  return {run, runs, team, std::max(steps / 2, 1U), std::min(steps, 4U), tiling};
}

/// The lanes that share a line of rows leave room in their group for this many neighbouring ones.
u32 row_lanes(const Target& target) { return std::max(target.subgroup_size / 4, 1U); }

/// Lines up to this length need no more than a usual group.
u64 longest_usual_line(const Target& target, bool has_row) {
  const u32 lanes = group_size_near(target, table::usual_group_size);
  return has_row ? lanes / row_lanes(target) * table::kept_rows / 2 : u64{lanes} * table::kept_items / 2;
}

}  // namespace

Size covering_lanes(const Size& wanted, u32 most) {
  Size lanes = 1;
  for (u32 half = 1; half < most; half *= 2) lanes = lanes + is_above(wanted, half) * half;
  return minimum(lanes, most);
}

LaneWalk lane_walk(const Target& target, const Monoid& op, const Size& row) {
  const u64 run = std::gcd(row.facts().multiple_of, u64{lane_lines(register_bytes_of(op.types()), true)});
  return shaped_walk(target, op, static_cast<u32>(run), 1, 1);
}

LaneWalk crossing_walk(const Target& target, const Monoid& op, const Size& lines, bool are_neighbours, bool is_whole) {
  const auto all = static_cast<u32>(std::bit_ceil(lines.facts().most));
  // Whole lines are walked by few lanes, so those take fewer each, for as long as that adds few shuffles.
  const u32 wanted = lane_lines(register_bytes_of(op.types()), is_whole && all <= target.subgroup_size / 2);
  const u32 own = std::clamp(wanted, divide_up(all, target.subgroup_size), all);
  // There are more lines than half of `all`.
  const u32 run = are_neighbours ? std::min({own, 4U, lines.facts().multiple_of == all ? all : all / 2}) : 1;
  LaneWalk walk = shaped_walk(target, op, run, own / run, all / own);
  walk.is_aligned = lines.facts().multiple_of % run == 0;
  return walk;
}

Size walks_whole_lines(const Target& target, const AxisSizes& axis, const Size& row) {
  const Size lines = axis.outer * row, &length = axis.length;
  // A CPU's choice must not depend on its number of cores.
  if (target.serial) {
    return is_above(lines, std::min(table::core_lines, target.cache_bytes / 32) - 1) *
           is_above(row, packing(target, {Type::f32}).width - 1);
  }
  return maximum(is_above(lines, target.processors * target.subgroup_size * table::line_walkers),
                 1 - is_above(length, 2 * target.subgroup_size));
}

u32 most_crossed_lines(const Target& target) {
  return target.serial ? table::core_crossed_lines : table::crossed_lane_lines * target.subgroup_size;
}

SizeFacts crossed_line_class(const Target& target, SizeFacts known, u64 length) {
  if (length <= 4 || length > most_crossed_lines(target)) return known;
  return {.most = std::bit_ceil(length), .multiple_of = std::gcd(length, u64{table::longest_run})};
}

u64 longest_kept_line(const Target& target, bool has_row) {
  if (target.serial) return target.cache_bytes / 4;
  const u32 lanes = group_size_near(target, table::holding_lanes);
  return has_row ? lanes / row_lanes(target) * table::kept_rows : u64{lanes} * table::kept_items;
}

SizeFacts kept_line_class(const Target& target, SizeFacts known, u64 length, bool has_row) {
  if (length > 4)
    known.multiple_of = has_row ? 1 : length % table::kept_run == 0 ? table::kept_run : length % 4 == 0 ? 4 : 1;
  for (const u64 bound :
       {u64{table::longest_unpeeled}, longest_usual_line(target, has_row), longest_kept_line(target, has_row)}) {
    if (length <= bound) known.most = std::min(known.most, bound);
  }
  return known;
}

KeptShape kept_shape(const Target& target, const Segments& segments, const Source& view, const Types& totals,
                     bool all_commute) {
  if (target.serial) return {{}, packing(target, totals).width, 1};
  const bool has_row = segments.row.has_value();
  const SizeFacts length = segments.axis ? segments.axis->length.facts() : SizeFacts{};
  const u32 bytes = std::max(register_bytes_of(totals), register_bytes_of(view.types()));
  const bool is_long = segments.axis && length.most > longest_usual_line(target, has_row);
  const u32 long_group = has_row ? table::holding_lanes : table::large_group_size;
  KeptShape shape{
      {.group_size = group_size_near(target, is_long ? long_group : table::usual_group_size)}, 1, table::longest_batch};
  shape.tiling.group_size = fitting_group(target, shape.tiling.group_size, bytes, target.shared_bytes / 2);
  shape.tiling.groups_per_processor = table::holding_lanes / shape.tiling.group_size;
  if (has_row) {
    shape.run = lane_columns(*segments.row, std::max(bytes / 2, 4U));
  } else {
    const u32 longest = std::min(vector_run(size_of(view.types()[0])), segments.axis ? table::kept_run : 4);
    shape.has_edges =
        all_commute && length.multiple_of % longest != 0 && length.most > table::longest_unpeeled && longest > 1;
    shape.run = shape.has_edges ? longest : static_cast<u32>(std::gcd(length.multiple_of, u64{longest}));
    if (shape.run == 1 && segments.axis) shape.rounds *= 2;
  }
  if (shape.run > 1 && !segments.axis) shape.rounds /= 2;
  shape.rounds = static_cast<u32>(std::clamp<u64>(has_row ? length.most : length.most / shape.run, 1, shape.rounds));
  return shape;
}

Size line_team(const Target& target, const KeptShape& shape, const Size& length, bool has_row) {
  if (target.serial) return 1;
  const u32 block = has_row ? 2 * shape.rounds : std::max(shape.run * table::longest_batch, table::kept_items / 4);
  return covering_lanes(ceil_div(length, block), shape.tiling.group_size / (has_row ? row_lanes(target) : 1));
}

Size kept_lines(const Target& target, const Size& length) {
  return ceil_div(std::max(target.cache_bytes / 64, 1U), maximum(length, 1));
}

SegmentTeams segment_teams(const Target& target, const KeptShape& shape, const Size& rows, const Size& count,
                           const Size& strips) {
  if (target.serial) {
    const Size longest = longest_kept_line(target, false);
    return {1, {1, 1, 1}, 0, longest, longest / 8 + 1, 0};
  }
  const u32 lanes = shape.tiling.group_size, piece_rows = table::kept_piece_rows, lane_rows = table::kept_items / 2;
  const Size spacing = covering_lanes(strips, target.subgroup_size), all = lanes / spacing;
  const Size usual = minimum(covering_lanes(rows / count / table::kept_usual_rows, lanes), all);
  return {.spacing = spacing,
          .sizes = {usual, maximum(usual, target.subgroup_size / spacing), all},
          .lane_rows = lane_rows,
          .longest = all * table::kept_items,
          .piece = all * piece_rows,
          .most_listed = lanes * piece_rows / lane_rows + 1};
}

}  // namespace upsweep::tuning
