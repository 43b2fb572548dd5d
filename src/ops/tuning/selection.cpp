// How groups filter and search lines.
#include "ops/each.hpp"
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {
namespace {

/// A lane holds about so many words of elements at once.
Tiling reading_tiling(const Target& target, const Types& types, u32 lanes, u32 words) {
  if (target.serial)
    return {.rounds = std::clamp(target.cache_bytes / 64, 4U, table::core_filtered_tile), .serial = true};
  const u32 items =
      std::bit_floor(std::max(4 * std::min(words, flight_bytes(target) / 4) / register_bytes_of(types), 1U));
  const u32 run = std::min({vector_run(size_of(types[0])), items, 8U});
  return {.group_size = group_size_near(target, lanes), .run = run, .rounds = items / run};
}

/// Gives the shared memory of each of so many groups on a processor.
u32 selection_room(const Target& target, u32 resident = 2) {
  return target.serial ? target.cache_bytes / 2
                       : std::min(target.shared_bytes / 4 * 3, processor_shared_bytes(target) * 7 / 8 / resident);
}

u32 digit_bits_within(u32 most, u32 counters) { return std::clamp<u32>(std::bit_width(counters), 2, most + 1) - 1; }

u32 longest_line_to_rank(const Target& target) {
  return std::min(table::ranked_line, 2 * target.subgroup_size + table::ranked_line_excess);
}

}  // namespace

SelectionShape filter_shape(const Target& target, const Types& types, u32 words, u64 most_k, bool is_short) {
  const bool is_large = most_k > table::usual_filtered;
  const u32 lanes = is_short ? target.subgroup_size : is_large ? table::holding_lanes : table::usual_group_size;
  Tiling tiling = reading_tiling(target, types, lanes, table::filtered_words / (is_short ? 2 : 1));
  const u32 resident = target.serial ? 1 : std::max(table::holding_lanes / tiling.group_size, 1U);
  tiling.groups_per_processor = is_short || target.serial ? 0 : resident;
  const u32 room = selection_room(target);
  const u32 bits = digit_bits_within(is_large ? table::wide_filter_digit_bits : table::selection_digit_bits, room / 32);
  const u32 wanted = is_short ? table::short_filtered : is_large ? table::most_filtered : table::usual_filtered;
  return {.tiling = tiling,
          .digit_bits = bits,
          .capacity = std::min(table::filter_slack * wanted, (room - std::min(room, 4U << bits)) / (4 * words)),
          .groups = target.processors * resident,
          .least_share = target.serial ? target.cache_bytes / 4 + 1 : tiling.tile_size()};
}

u32 testing_width(const Target& target) { return vector_width(target, 4); }

u32 most_filtered(const Target& target, const Types& types, u32 words) {
  return std::min(filter_shape(target, types, words, ~u64{0}, false).capacity / 2, table::most_filtered);
}

SizeFacts k_class(const Target& target, u64 k) {
  for (const u32 bound : {table::short_filtered, table::usual_filtered, table::most_filtered}) {
    if (k <= bound) return {bound};
  }
  return {length_class(target, k)};
}

Size has_short_lines(const Target& target, const Size& length, const Size& even_lines) {
  if (target.serial) return 0;
  return maximum(1 - is_above(length, table::subgroup_line * target.subgroup_size),
                 is_above(even_lines, target.processors * (table::holding_lanes / target.subgroup_size)));
}

Size is_worth_filtering(const Target& target, const Size& length, const Size& k) {
  return is_above(length, maximum(longest_line_to_rank(target), table::filter_slack * k));
}

Size is_worth_searching(const Target& target, const Size& length, const Size& k) {
  return is_above(length, maximum(window_shape(target, ~u64{0}).tiling.tile_size(), 2 * k));
}

Size is_worth_ranking(const Target& target, const Size& length, u32 targets) {
  if (targets > std::min(table::most_targets, selection_room(target) / 64)) return 1;
  const u32 longest = target.serial ? std::min(table::core_ranked_line, target.cache_bytes / 64) : 0;
  return 1 - is_above(length, std::max(longest, longest_line_to_rank(target)) * targets);
}

SelectionShape search_shape(const Target& target, const Types& types, u32 counters, u32 listed_bytes, bool is_short) {
  const u32 lanes = is_short ? target.subgroup_size : table::holding_lanes;
  const u32 resident = target.serial ? 1 : table::holding_lanes / group_size_near(target, table::holding_lanes);
  const u32 room = selection_room(target, is_short ? 2 : std::min(resident, 2U));
  const bool is_narrow = is_short || target.serial;
  Tiling tiling = reading_tiling(target, types, lanes, table::filtered_words / (is_short ? 2 : 1));
  tiling.groups_per_processor = is_narrow ? 0 : resident;
  const u32 wanted = is_short ? 4 * lanes : table::listed_positions;
  return {.tiling = tiling,
          .digit_bits = digit_bits_within(is_narrow ? table::selection_digit_bits : table::wide_search_digit_bits,
                                          room / (listed_bytes > 0 ? 16 : 5) / counters),
          .capacity = listed_bytes > 0 ? std::min(wanted, room / 2 / listed_bytes) : 0,
          .groups = target.processors * resident,
          .least_share = target.serial ? target.cache_bytes / 16 + 1 : 2 * tiling.tile_size()};
}

FindShape find_shape(const Target& target, const Source& mask) {
  // Its lanes hold flags, but read whatever those are made of.
  const Types read{integer_type(std::bit_floor(std::clamp(mask.cost(), 1U, 8U)))};
  Tiling tiling = reading_tiling(target, read, table::usual_group_size, table::filtered_words);
  if (target.serial) tiling.rounds *= table::core_finding_tiles;
  const u32 groups = target.processors * (target.serial ? 1 : table::holding_lanes / table::usual_group_size);
  const Size tiles = target.serial ? mask.capacity() / (target.cache_bytes / 4 + 1) : tiling.tiles(mask.capacity());
  return {tiling, maximum(minimum(tiles, groups), 1)};
}

}  // namespace upsweep::tuning
