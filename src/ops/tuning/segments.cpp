// How segments are divided among groups and walkers.
#include "ops/each.hpp"
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {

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
                .batch = 4};
  const u32 left = shared_left(target, table::reserved_shared_bytes);
  const u32 room = std::min(left / 4 * 3, (processor_shared_bytes(target) - (target.shared_bytes - left)) / 2);
  while (tiling.group_size > target.subgroup_size && tiling.tile_size() * bytes > room) tiling.group_size /= 2;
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

Size has_few_segments(const Target& target, const Size& length, const Size& count, const Monoid& op) {
  if (target.serial) return 0;
  Size few = 1 - is_above(count, length / table::few_segments_length + table::few_segments_count * target.processors);
  // Pieces spend an instruction or more on each element, which narrow ones do not hide behind their loads.
  const u32 bytes = bytes_of(op.types());
  if (bytes < 4) return few;
  const Size is_large = is_above(length, u64{table::few_segments_bytes} / bytes * target.processors);
  return few - is_large * is_above(length / table::long_segment, count);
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

Strip strip(const Target& target, const std::optional<Size>& row, const Monoid& op) {
  const u32 bytes = register_bytes_of(op.types());
  if (!row) return {1, true, 1, 1};
  if (target.serial) return {std::max(target.cache_bytes / 64 / bytes, 1U), false, 8, 1};
  const u32 columns = lane_columns(*row, bytes);
  const u32 in_flight =
      std::clamp(target.register_bytes / table::holding_lanes, flight_bytes(target), 4 * table::streaming_bytes);
  const u32 batch = std::clamp(in_flight / (columns * bytes), 1U, 16U);
  return {columns, true, batch, std::min(batch, 4U)};
}

Size walk_length(const Target& target, const Source& source, const Segments& segments, const Monoid& op, Walk walk) {
  // A core's piece pays for its task. A GPU's are as short as keeps their carries below 1% of the input, plus 1 MiB.
  const Size columns = segments.row.value_or(1);
  const u32 long_enough = 16 * target.subgroup_size;
  const u32 width = strip(target, segments.row, op).columns;
  Size least = target.serial
                   ? maximum(Size(target.cache_bytes / 16) / minimum(columns, width), target.cache_bytes / 512 + 1)
                   : minimum(maximum(ceil_div(source.capacity(), 1 << 16), target.subgroup_size / 2 + 1), long_enough);
  if (!segments.axis) return least;

  // Along an axis, columns are cut only to occupy the device.
  const Size busy = target.serial ? segments.axis->outer * ceil_div(columns, width) : segments.axis->outer * columns;
  const u32 wanted = target.serial ? (walk == Walk::scan ? table::serial_scan_walkers : table::serial_reduce_groups)
                                   : target.processors * target.subgroup_size *
                                         (walk == Walk::scan ? table::scan_walkers : table::reduce_walkers);
  return maximum(least, ceil_div(segments.axis->length, maximum(ceil_div(wanted, busy), 1)));
}

}  // namespace upsweep::tuning
