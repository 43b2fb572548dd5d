// How segments are divided among groups and walkers.
#include "ops/each.hpp"
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {

namespace {

/// `lanes` are those of all teams together, before any line is cut.
Size line_parts(const Target& target, const Size& lanes, const Size& blocks) {
  const Size filling = Size(target.processors * target.resident_lanes) / lanes;
  const Size balancing =
      minimum(table::line_waves * target.processors * target.resident_lanes / lanes, blocks / table::part_blocks);
  return minimum(maximum(balancing, minimum(filling, blocks) * is_above(blocks, table::part_blocks)),
                 table::most_line_parts);
}

/// So many single elements pay for a core's task.
u32 core_piece(const Target& target) { return std::max(target.cache_bytes / 16, 1U); }

/// A core evaluates such items into its cache first. It prefetches only the others.
bool are_dear(const Source& items) {
  const Work work = upsweep::work_of([&](Value index) { items.at(index); });
  return work.serial > 0 || work.operations > table::staged_operations;
}

}  // namespace

SizeFacts row_class(SizeFacts known, u64 width) {
  if (width > 0 && width <= 4) return {.most = width, .multiple_of = width};
  return {.most = known.most, .multiple_of = width % 4 == 0 ? 4U : 1U};
}

u32 record_width(const Target& target, const Size& row, const Monoid& op) {
  const auto [most, multiple_of] = row.facts();
  return !target.serial && most == multiple_of && most <= table::record_row_bytes / register_bytes_of(op.types())
             ? static_cast<u32>(most)
             : 0;
}

Tiling piece_tiling(const Target& target, const Monoid& op) {
  const u32 bytes = bytes_of(op.types()), registers = register_bytes_of(op.types());
  Tiling tiling{.group_size = group_size_near(target, table::usual_group_size),
                .groups_per_processor = registers > vector_bytes ? 1 : table::holding_lanes / table::usual_group_size,
                .run = limit_run(2 * vector_run(bytes), registers),
                .batch = table::longest_batch};
  const u32 left = shared_left(target, table::reserved_shared_bytes);
  const u32 room = std::min(left / 4 * 3, (processor_shared_bytes(target) - (target.shared_bytes - left)) / 2);
  tiling.group_size = fitting_group(target, tiling.group_size, tiling.run * bytes, room);
  tiling.rounds =
      std::max(std::min(2 * flight_bytes(target) / (tiling.run * registers), room / (tiling.tile_size() * bytes)), 1U);
  tiling.rounds = std::max(tiling.rounds, divide_up(2U, tiling.group_size));  // Alignment must leave room.
  const u32 fitting =
      resident_groups(target, tiling.group_size, tiling.tile_size() * bytes + table::reserved_shared_bytes);
  tiling.groups_per_processor = std::min(tiling.groups_per_processor, fitting);
  return tiling;
}

u32 piece_alignment(const Tiling& tiling) {
  return std::clamp(std::bit_floor(tiling.tile_size() / 8), tiling.run, 32U);
}

Size has_few_segments(const Target& target, const Size& length, const Size& count) {
  if (target.serial) return 0;
  return 1 - is_above(count, length / table::few_segments_length + table::few_segments_count * target.processors);
}

Size has_long_segments(const Target& target, const Size& length, const Size& count) {
  if (length.facts().most <= one_group_limit(target)) return 0;
  return is_above(length / (one_group_limit(target) / 2), count);
}

FewSegments few_segments(const Target& target, const Size& length, const Monoid& op, bool are_long) {
  const u32 bytes = bytes_of(op.types()), run = limit_run(vector_run(bytes), bytes),
            batch = batch_of(target, run, bytes);
  const u32 items = table::few_segments_items * (are_long ? 4 : 1);
  const u32 subgroups = std::clamp(items / (run * batch), are_long ? 4U : 2U, are_long ? 8U : 4U);
  const u64 least_step = one_group_limit(target) * (are_long ? subgroups / 2 : 1);
  return {.tiling = {.group_size = group_size_near(target, subgroups * target.subgroup_size),
                     .run = run,
                     .rounds = batch,
                     .batch = batch},
          .step = maximum(ceil_div(length, table::few_segments_marks * target.processors), least_step),
          .joined = limit_run(8, 2 * register_bytes_of(op.types()))};
}

SizeFacts line_class(const Target& target, SizeFacts known, u64 length, u32 item_bytes) {
  if ((length > 0 && length <= 4) || (target.serial && length == table::line_block / 2))
    return {.most = length, .multiple_of = length};
  // A lane would fill up its block of a short line with repeats.
  if (length > 0 && length <= table::line_block / 2) known.most = std::min<u64>(known.most, table::line_block / 2);
  return {.most = known.most, .multiple_of = length % vector_run(item_bytes) == 0 ? vector_run(item_bytes) : 1};
}

bool are_side_by_side(const Target& target, const Size& length, const Monoid& op) {
  const auto [most, multiple_of] = length.facts();
  // A line that is a whole vector is read faster as one, which counts where the operator is light.
  const bool is_vector = most == multiple_of && most == pairwise_steps(target, op).width && is_light(op);
  return most <= 4 || (most <= table::line_block / 2 && !is_vector);
}

LineShape line_shape(const Target& target, const Source& source, const Monoid& op, u32 item_bytes,
                     const AxisSizes& axis, const std::optional<Size>& row, bool may_be_cut) {
  const Size &length = axis.length, lines = axis.outer * row.value_or(1);
  const auto [most, multiple_of] = length.facts();
  const u32 bytes = register_bytes_of(op.types());
  LineShape shape{.team = 1, .parts = 1, .part_length = length, .group_size = 1};
  if (target.serial) {
    const Steps steps = are_side_by_side(target, length, op)
                            ? Steps{1, std::bit_ceil(static_cast<u32>(std::min<u64>(most, 4)))}
                            : pairwise_steps(target, op);
    shape.run = steps.width;
    shape.rounds = steps.vectors;
    shape.columns = std::max(target.cache_bytes / 128 / bytes, 2U);
  } else {
    const u32 longest = limit_run(vector_run(item_bytes), bytes);
    shape.run = static_cast<u32>(std::gcd(multiple_of, u64{longest}));
    const u32 block = std::min(table::line_block / (shape.run == 1 ? 2 : 1), 4 * flight_bytes(target) / bytes);
    const u32 rounds = std::min(block / shape.run, shape.run == 1 ? block : table::longest_batch);
    shape.rounds = static_cast<u32>(std::clamp<u64>(divide_up<u64>(most, shape.run), 1, std::max(rounds, 1U)));
    for (u32 team = 1; team < target.subgroup_size; team *= 2)
      shape.team = shape.team + is_above(length, u64{team} * shape.run * shape.rounds) * team;
    shape.columns = row ? lane_columns(*row, bytes) : 1;
    // Where the order cannot show, a lane walks whole lines if those are enough. Its start then serves more elements.
    if (row && !op.rounds()) {
      const u64 enough = u64{target.processors} * target.resident_lanes * table::line_waves * shape.columns;
      shape.team = maximum(shape.team * (1 - is_above(lines, enough)), 1);
    }
    // The more teams a group has, the longer the stretches that it reads across the lines. But sums of several
    // fields compute enough that two groups do better, of which one loads while the other joins its totals. So does the
    // search for a narrow key.
    const bool is_large = source.capacity().facts().most > cached_limit(target);
    const bool is_busy = op.types().size() > 1 && !op.picks;
    shape.groups_per_processor = !row ? 0 : is_large && (is_busy || (op.picks && bytes <= 8)) ? 2 : 1;
    shape.group_size =
        group_size_near(target, row && is_large && !is_busy ? table::large_group_size : table::usual_group_size);
    shape.group_size = fitting_group(target, shape.group_size, shape.columns * bytes, target.shared_bytes / 2);
  }

  const Size block = shape.team * (shape.run * shape.rounds), blocks = ceil_div(length, block);
  if (may_be_cut && most > table::line_block / 2) {
    // A core's parts do not depend on the number of cores, or of lines.
    shape.parts = maximum(
        target.serial ? ceil_div(blocks, table::rounding_block) : line_parts(target, lines * shape.team, blocks), 1);
  }
  shape.part_length = ceil_div(blocks, shape.parts) * block;
  return shape;
}

LineTasks line_tasks(const Target& target, const LineShape& shape, const Size& parts, const Size& columns) {
  // Narrower strips reach more cores, but stream less well.
  const Size even = ceil_div(ceil_div(columns, ceil_div(target.processors, parts)), table::cache_line_bytes);
  const Size width = maximum(minimum(minimum(even * table::cache_line_bytes, shape.columns), columns), 1);
  return {width, ceil_div(core_piece(target), maximum(shape.part_length, 1) * width)};
}

Size joins_by_column(const Target& target, const Size& pieces, const Size& columns) {
  if (target.serial || columns.is_constant()) return 0;
  const u32 lanes = joining_tiling(target).group_size;
  return is_above(pieces, lanes / 4) - is_above(pieces, 2 * lanes);
}

Tiling joining_tiling(const Target& target) {
  return {.group_size = group_size_near(target, table::holding_lanes), .run = 2};
}

u32 lane_columns(const Size& row, const Monoid& op) { return lane_columns(row, register_bytes_of(op.types())); }

Size piece_walkers(const Target& target, const Size& segments, const Size& pieces) {
  if (target.serial) return 1;
  return maximum(minimum(segments / pieces / table::walker_segments, table::most_piece_walkers), 1);
}

std::vector<WalkingTeam> walking_teams(const Target& target, const Size& length, const Size& count, const Size& row,
                                       const Monoid& op) {
  if (target.serial) return {};
  const u32 small = target.subgroup_size;
  const u32 large = fitting_group(target, group_size_near(target, table::walking_subgroups * small),
                                  bytes_of(op.types()), target.shared_bytes);
  const Size band = minimum(row / lane_columns(row, op), small), loads = length / maximum(count * row, 1) * band;
  return {{small, is_above(loads, table::small_team_loads * small) * (1 - is_above(band, small / 2))},
          {large, is_above(loads, table::large_team_loads * large) * is_above(band, small / 4)}};
}

Strip strip(const Target& target, const std::optional<Size>& row, const Monoid& op, Walk walk) {
  const u32 bytes = register_bytes_of(op.types());
  if (!row) return {1, 1, 1};
  if (target.serial)
    return {std::bit_floor(std::max(target.cache_bytes / 64 / bytes, 1U)), table::core_walker_batch, 1};
  const u32 columns = lane_columns(*row, bytes);
  const u32 in_flight =
      std::clamp(target.register_bytes / table::holding_lanes, flight_bytes(target), 4 * table::streaming_bytes);
  const u32 batch = std::clamp(in_flight / (columns * bytes), 1U, table::most_walker_batch);
  if (walk == Walk::scan) return {columns, batch, std::min(batch, table::longest_batch), table::task_lanes};
  // Segments are often short, so more lanes keep more loads in flight than longer batches would.
  const u32 shorter = std::max(batch / 4, 1U);
  return {columns, shorter, shorter, table::holding_lanes};
}

u32 prefetch_distance(const Target& target, const Source& items) {
  if (!target.serial || items.capacity().facts().most <= cached_limit(target)) return 0;
  // A prefetch evaluates the item, so that must be cheap.
  return !are_dear(items) && items.cost() >= table::least_prefetched_bytes ? table::prefetch_distance : 0;
}

u32 staged_length(const Target& target, const Source& items, std::size_t fields) {
  // Pieces by offsets must keep their length, which decides how floats round.
  const u32 length = core_piece(target);
  const Types kept(items.types().begin(), items.types().begin() + static_cast<std::ptrdiff_t>(fields));
  if (!target.serial || length * unpadded_bytes(kept) + fields * vector_bytes > target.shared_bytes) return 0;
  return are_dear(items) ? length : 0;
}

Size walk_length(const Target& target, const Source& source, const Segments& segments, const Monoid& op, Walk walk) {
  // A core's piece pays for its task. A GPU's are as short as keeps their carries below 1% of the input, plus 1 MiB.
  const Size columns = segments.row.value_or(1);
  const u32 long_enough = table::walked_piece_rows * target.subgroup_size;
  const u32 width = strip(target, segments.row, op, walk).columns;
  Size least =
      target.serial
          ? maximum(Size(core_piece(target)) / minimum(columns, width), target.cache_bytes / 512 + 1)
          : minimum(maximum(ceil_div(source.capacity(), table::most_walked_pieces), target.subgroup_size / 2 + 1),
                    long_enough);
  if (!segments.axis) return least;

  // Along an axis, columns are cut only to occupy the device.
  const Size busy = target.serial ? segments.axis->outer * ceil_div(columns, width) : segments.axis->outer * columns;
  const u32 wanted = target.serial ? (walk == Walk::scan ? table::serial_scan_walkers : table::serial_reduce_groups)
                                   : target.processors * target.subgroup_size * table::scan_walkers;
  const Size& length = segments.axis->length;
  Size cut = maximum(least, ceil_div(length, maximum(ceil_div(wanted, busy), 1)));
  if (target.serial) return cut;
  // A short column is walked sooner than two more launches start, and a walker takes only a few of those.
  return minimum(maximum(cut, table::uncut_subgroups * target.subgroup_size),
                 maximum(length, target.subgroup_size / 2 + 1));
}

}  // namespace upsweep::tuning
