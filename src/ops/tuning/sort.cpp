// The tiles and digits of sort.
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {
namespace {

/// A word of the key and its tag, and the origin of the two.
constexpr u32 window_item_bytes = 10;

/// 0 for the shortest class of lengths, 1 for the next, and so on.
u32 class_number(const Target& target, u64 most) {
  u32 number = 0;
  for (u64 bound = length_class(target, 0); bound < most; bound = length_class(target, bound + 1)) ++number;
  return number;
}

/// The largest tile of at most `rounds` that fits: items of `bytes`, and a counter for each subgroup and digit.
DigitShape fitted(const Target& target, u32 lanes, u32 rounds, u32 bytes) {
  const u32 whole = processor_shared_bytes(target), groups = whole >= table::shared_bytes_for_two ? 2 : 1;
  const u32 room = std::min(groups > 1 ? whole / groups - table::reserved_shared_bytes : whole, target.shared_bytes);
  lanes = group_size_near(target, lanes);
  const auto radix = [&] { return std::min(lanes, 1U << table::group_digit_bits); };
  const auto overhead = [&] { return (lanes / target.subgroup_size * (radix() + 4) + 2 * radix()) * 4 + 128; };
  while (lanes > std::max(target.subgroup_size, 2U) && (3 * overhead() > room || overhead() + lanes * bytes > room))
    lanes /= 2;
  rounds = std::clamp((room - std::min(overhead(), room)) / (lanes * bytes), 1U, std::max(rounds, 1U));
  return {{.group_size = lanes, .groups_per_processor = groups, .rounds = rounds, .batch = table::longest_batch},
          static_cast<u32>(std::countr_zero(radix()))};
}

}  // namespace

DigitShape pass_shape(const Target& target, const Types& record, bool notes_origins, u64 most, u64 most_tile) {
  const u32 size_class = class_number(target, most);
  if (target.serial) {
    const u32 tile = target.cache_bytes / (size_class > 2 ? 1 : size_class > 1 ? 4 : 16);
    const u32 radix = std::min({tile / (size_class > 1 ? table::records_per_digit : table::short_records_per_digit),
                                1U << table::serial_digit_bits, target.shared_bytes / 2 / unpadded_bytes(record)});
    return {{.rounds = std::max(tile, 1U), .serial = true}, static_cast<u32>(std::bit_width(std::max(radix, 8U)) - 1)};
  }
  // Shorter inputs get smaller tiles, which reach more processors.
  const u32 lanes = size_class > 1 ? table::sorting_lanes : table::sorting_lanes / 2;
  const u32 lane_registers = target.register_bytes / (2 * group_size_near(target, table::sorting_lanes));
  const u32 held_bytes = table::sorting_held_bytes * std::min(lane_registers, 256U) / 256;
  const u32 rounds = std::min(held_bytes / register_bytes_of(record),
                              size_class > 2 ? held_bytes : table::short_pass_rounds * std::max(size_class, 1U));
  DigitShape shape = fitted(target, lanes, rounds, unpadded_bytes(record) + (notes_origins ? 2 : 0));
  shape.tiling.rounds = static_cast<u32>(std::clamp<u64>(most_tile / shape.tiling.group_size, 1, shape.tiling.rounds));
  return shape;
}

DigitShape window_shape(const Target& target, u64 most) {
  if (target.serial)
    return {{.rounds = std::max(target.cache_bytes / 16, 1U), .serial = true}, core_sort(target).digit_bits};
  const u32 rounds = std::max(flight_bytes(target) / 4, table::least_window_rounds);  // A word of each key.
  DigitShape shape = fitted(target, table::sorting_lanes, rounds, window_item_bytes);
  shape.tiling.rounds =
      static_cast<u32>(std::clamp<u64>(divide_up<u64>(most, shape.tiling.group_size), 1, shape.tiling.rounds));
  return shape;
}

Size longest_short(const Target& target, const Size& length, u32 least) {
  if (!target.serial) return least;
  // The passes over memory take many launches, which only a long input makes up for.
  return class_number(target, length.facts().most) <= 1 ? Size(~u64{0}) : maximum(length / target.processors, least);
}

CoreSort core_sort(const Target& target) {
  const u32 width = std::max(packing(target, {Type::u32}).width, 2U);
  return {.width = width,
          .batch = width * table::network_vectors,
          .chunk = packing(target, {Type::u32}).chunk / 2,
          .digit_bits = std::clamp<u32>(std::bit_width(target.cache_bytes / 64), 3, table::serial_digit_bits),
          .bucket_bits = std::countr_zero(width)};
}

std::optional<RankShape> rank_shape(const Target& target, u32 key_words, u64 most) {
  if (target.serial || key_words > table::ranked_words || most * most > u64{target.processors} * table::ranked_pairs)
    return {};
  const u32 lanes = group_size_near(target, table::sorting_lanes);
  return RankShape{{.group_size = lanes, .rounds = divide_up(std::max(static_cast<u32>(most), 1U), lanes)},
                   std::min(target.subgroup_size, table::ranked_share)};
}

u32 longest_ranked_line(const Target& target, u32 key_words) {
  if (target.serial || key_words > table::ranked_words) return 0;
  return std::min(table::ranked_line, group_size_near(target, table::usual_group_size));
}

std::optional<CombinedWrites> line_of(const Target& target, const Types& record, u32 radix, u64 most) {
  if (class_number(target, most) <= 2) return {};
  const u32 bytes = unpadded_bytes(record);
  const u32 length = std::bit_floor(
      std::max(std::min({target.shared_bytes / 2 / radix, 2 * table::cache_line_bytes, 32 * bytes}) / bytes, 1U));
  // A streaming store gains only if it fills a whole cache line.
  const bool streams = record.size() == 1 && length * bytes >= table::cache_line_bytes;
  return CombinedWrites{length, streams ? vector_bytes / bytes : 1, streams ? Cache::streaming : Cache::normal};
}

Tiling counting_tiling(const Target& target, const Source& keys, bool aligned) {
  if (target.serial) return {.serial = true};
  const u32 bytes = unpadded_bytes(keys.types());
  const u32 run = aligned ? std::bit_floor(std::clamp(vector_bytes / bytes, 1U, 8U)) : 1;
  return {.group_size = group_size_near(target, aligned ? table::holding_lanes : table::usual_group_size),
          .run = run,
          .rounds = std::clamp(flight_bytes(target) / (run * bytes), 1U, aligned ? 4U : 8U)};
}

u32 counter_copies(const Target& target, u32 counters, u64 most) {
  const u32 room = std::bit_floor(target.shared_bytes / 4 * 3 / (4 * counters));
  return std::clamp<u32>(
      room, 1U, class_number(target, most) > 2 ? std::min(target.subgroup_size, table::most_counter_copies) : 1);
}

}  // namespace upsweep::tuning
