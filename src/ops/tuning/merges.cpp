// The tiles of merges, and the tables of group_by.
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {
namespace {

/// What a group may take if so many share a processor, besides what its small collectives need.
u32 shared_room(const Target& target, u32 groups) {
  const u32 share = std::min(processor_shared_bytes(target) / groups, target.shared_bytes);
  return share - std::min(2 * table::reserved_shared_bytes, share / 2);
}

}  // namespace

MergeShape merge_shape(const Target& target, const Types& record, const Work& comparison) {
  const u32 bytes = unpadded_bytes(record);
  const bool is_light = comparison.operations <= table::light_comparison;
  if (target.serial) {
    const u32 least = table::core_merge_ways * table::core_sorted_run;
    const u32 size = std::bit_floor(std::max(target.cache_bytes / 8 / std::max(bytes, 4U), least));
    return {.tiling = {.rounds = size, .hold = true, .serial = true},
            .run = is_light ? table::core_sorted_run : table::core_sorted_run / 2,
            .ways = is_light ? table::core_merge_ways : 1,
            .is_light = is_light,
            .vector_width = vector_width(target, bytes_of({std::ranges::max(record, {}, size_of)}))};
  }
  // A lane has its records and two words about its chunk, and the tile has a run of padding.
  const u32 room = shared_room(target, table::merging_groups), held = register_bytes_of(record);
  u32 lanes = group_size_near(target, table::usual_group_size);
  const auto fitting = [&] { return (room - std::min(room, 8 * lanes + 2 * bytes)) / ((lanes + 1) * bytes); };
  while (lanes > std::max(target.subgroup_size, 2U) && fitting() < 3) lanes /= 2;
  const u32 most = std::min({fitting(), table::merged_bytes / held, is_light ? ~0U : table::heavy_merged_items});
  const u32 items = (std::max(most, 1U) - 1) | 1;
  // A group loads nothing while it merges, so the more of them fit, the more loads are in flight.
  const u32 lane_bytes = (items + 2) * held + table::merging_register_bytes;
  const u32 groups = std::min(resident_groups(target, lanes, lanes * (items * bytes + 8)),
                              std::max(target.register_bytes / (lanes * lane_bytes), 1U));
  return {.tiling = {.group_size = lanes,
                     .groups_per_processor = is_light ? groups : std::min(groups, table::merging_groups),
                     .rounds = items,
                     .hold = true},
          .run = items,
          .ways = 1,
          .is_light = is_light};
}

bool cuts_merges_ahead(const Target& target, const MergeShape& shape, const Size& length) {
  return !target.serial && length.facts().most > 2 * u64{shape.tiling.tile_size()};
}

std::optional<GroupTableShape> group_table_shape(const Target& target, const Source& items, const Types& key,
                                                 const std::optional<Monoid>& op, bool fixes_shares) {
  const Size& length = items.capacity();
  if (target.serial) {
    const u32 most_entries = std::max(target.cache_bytes / 4, 8U), least_share = std::max(target.cache_bytes / 8, 1U);
    const bool loses_digits = op && op->rounds() && !op->built_in(0) && std::ranges::count(op->types(), Type::f32) > 0;
    const u32 most_shares = loses_digits   ? table::short_group_shares
                            : fixes_shares ? table::fixed_group_shares
                                           : target.processors;
    const Size shares = maximum(minimum(length / least_share, most_shares), 1);
    return GroupTableShape{.tiling = {.serial = true},
                           .shares = shares,
                           .entries = minimum(length / shares / table::elements_per_entry + 8, most_entries),
                           .first_slots = std::max(target.cache_bytes / 32, 8U)};
  }
  // An entry has its key, its slots, a first position and a lock besides its total.
  const u32 total_bytes = register_bytes_of(op ? op->types() : Types()) + 4;
  const u32 entry_bytes = bytes_of(key) + 4 * table::slots_per_entry + 4 + total_bytes;
  const u32 room = shared_room(target, 1), replica_bytes = target.subgroup_size * total_bytes;
  const u32 replicated = std::min(table::replicated_entries, room / 4 / (replica_bytes + entry_bytes));
  const u32 entries = (room - std::min(replicated * replica_bytes + 4 * table::most_probes, room)) / entry_bytes;
  if (entries <= replicated) return {};
  const u32 bytes = std::max(items.cost(), register_bytes_of(key));
  const u32 held = std::bit_floor(std::clamp(table::grouping_bytes / bytes, 1U, 8U)), run = std::min(held, 4U);
  const Tiling tiling{.group_size = group_size_near(target, table::grouping_lanes),
                      .groups_per_processor = 1,
                      .run = run,
                      .rounds = held / run};
  // A share is numbered in 32 bits.
  const Size shares = maximum(minimum(tiling.tiles(length), target.processors), ceil_div(length, 1U << 31));
  const Size finer =
      minimum(length / (entries * table::regrouped_elements), target.processors * table::regrouped_shares);
  return GroupTableShape{tiling, shares, entries, entries * table::slots_per_entry, replicated, maximum(shares, finer)};
}

Size sharing_groups(const Target& target, const Size& shares) { return minimum(shares, target.processors); }

bool is_worth_hashing(const Target& target, const Size& length) {
  return length.facts().most > (target.serial ? one_group_limit(target) : medium_limit(target));
}

Size sweeping_groups(const Target& target, const Tiling& tiling, const Size& tiles) {
  return minimum(tiles, 2 * target.processors * std::max(tiling.groups_per_processor, 1U));
}

}  // namespace upsweep::tuning
