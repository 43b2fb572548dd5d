// Where a histogram keeps its bins, and how it divides its input.
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {
namespace {

/// As many as run at once, on a GPU.
u32 counting_groups(const Target& target, u32 shared_bytes) {
  const u32 lanes = group_size_near(target, table::holding_lanes);
  return target.processors *
         (target.serial ? table::serial_shares : std::min(resident_groups(target, lanes, shared_bytes), 2U));
}

}  // namespace

u64 bins_class(const Target& target, u64 bins) {
  if (bins > target.max_narrow_length) return ~u64{0};
  for (const u64 bound : table::bin_classes) {
    if (bins <= bound) return bound;
  }
  return target.max_narrow_length;
}

Tiling histogram_tiling(const Target& target, const Source& items) {
  if (target.serial)
    return {.run = table::serial_votes, .rounds = target.cache_bytes / (16 * table::serial_votes) + 1, .serial = true};
  const u32 bytes = bytes_of(items.types()), run = vector_run(size_of(items.types()[0]));
  // A short input gets tiles small enough to occupy every processor.
  const u32 batch = items.capacity().facts().most <= cached_limit(target) ? 1 : batch_of(target, run, bytes);
  return {.group_size = group_size_near(target, table::holding_lanes),
          .groups_per_processor = 1,
          .run = run,
          .rounds = batch,
          .batch = batch};
}

u32 found_slots(const Target& target) { return packing(target, {Type::u64}).chunk; }

Size histogram_shares(const Tiling& tiling, const Size& length, const Size& wanted) {
  // No share has 2^32 elements.
  return maximum(minimum(tiling.tiles(length), wanted), ceil_div(length, u64{1} << 31));
}

PrivateBins private_bins(const Target& target, const Size& bins, Type counter, u32 taken_bytes) {
  const u32 room = std::bit_floor(shared_left(target, taken_bytes) / size_of(counter));
  const auto window = static_cast<u32>(std::clamp<u64>(bins.facts().most, 1, room));
  // Copies may fill what stays in a core's first cache, or leaves room for a second group.
  const u32 spare = std::min(room, table::copies_bytes / size_of(counter)) / window;
  const u32 copies = std::clamp(std::bit_floor(spare), 1U, target.serial ? table::serial_copies : target.subgroup_size);
  return {window, copies, counting_groups(target, window * copies * size_of(counter) + taken_bytes)};
}

HotTable hot_table(const Target& target, const Tiling& tiling, Type owner, Type counter, u32 taken_bytes) {
  const u32 room =
      std::min(shared_left(target, taken_bytes), 2 * table::copies_bytes) / (size_of(owner) + size_of(counter));
  const u32 entries = std::max(std::bit_floor(room), 2U);
  return {entries, round_up(table::hot_entry_votes * entries, tiling.tile_size()),
          counting_groups(target, entries * (size_of(owner) + size_of(counter)) + taken_bytes)};
}

bool sums_in_own_bins(const Target& target, const Size& bins) {
  return bins.facts().most <= (target.serial ? target.cache_bytes / 32 : target.subgroup_size);
}

u32 counting_shares(const Target& target) {
  return target.serial ? table::serial_reduce_groups : table::counting_shares * target.processors;
}

u32 edge_cells(const Target& target, const Size& edges) {
  return target.serial && edges.facts().most <= one_group_limit(target)
             ? std::min(table::edge_cells, target.cache_bytes / 32)
             : 0;
}

u32 cached_edges(const Target& target, const Size& edges, Type type) {
  const u64 most = edges.facts().most;
  return !target.serial && most <= target.shared_bytes / 2 / size_of(type) ? static_cast<u32>(most) : 0;
}

HistogramStrategy histogram_strategy(const Target& target, const Size& bins, Type counter, u32 taken_bytes,
                                     HistogramStrategy asked) {
  if (asked != HistogramStrategy::automatic) return asked;
  // Atomics on shared floats are loops, which a handful of bins would keep spinning.
  const u64 most = bins.facts().most;
  if (is_float(counter) && most <= table::handful_of_bins && most <= target.subgroup_size)
    return HistogramStrategy::lane_per_bin;
  if (size_of(counter) == 8 && !target.shared_atomics_64) return HistogramStrategy::global_atomics;
  const u64 window = private_bins(target, bins, counter, taken_bytes).window;
  // Cores that divide the bins among them read the input side by side, where windows would take turns.
  if (target.serial && most > window) return HistogramStrategy::automatic;
  return most <= table::most_windows * window ? HistogramStrategy::private_copies : HistogramStrategy::global_atomics;
}

}  // namespace upsweep::tuning
