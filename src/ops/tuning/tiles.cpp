// The tiles of the flat primitives, and the classes of length that they are built for.
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {
namespace {

bool has_floats(const Monoid& op) { return std::ranges::any_of(op.types(), is_float); }

/// What a tile of two passes keeps between them.
struct TileNeeds {
  Types item;
  bool hold;   ///< The items themselves.
  Types note;  ///< One record for each lane and round, or none.
  u32 run;
  u32 staging_bytes;
  u32 group_size = table::usual_group_size;
  bool heads = false;  ///< A bit for each item.
};

Tiling group_tiling(const Target& target, const TileNeeds& needs, u64 most) {
  const u32 item_registers = register_bytes_of(needs.item);
  Tiling tiling{.group_size = group_size_near(target, needs.group_size),
                .groups_per_processor = item_registers > vector_bytes ? 1 : table::holding_lanes / needs.group_size,
                .run = needs.run,
                .batch = batch_of(target, needs.run, item_registers),
                .staging_bytes = needs.staging_bytes,
                .hold = needs.hold};
  const u32 held = needs.hold ? needs.run : 0;
  const u32 head_bytes = needs.heads ? divide_up(needs.run, 8U) : 0;
  const u32 shared_per_round = std::max(held * bytes_of(needs.item) + bytes_of(needs.note) + head_bytes, 1U);
  const u32 registers_per_round = held * item_registers + register_bytes_of(needs.note);

  // Wide records get smaller groups, until a lane's share has room for one round.
  const u32 group_share = std::min(processor_shared_bytes(target) / tiling.groups_per_processor,
                                   target.shared_bytes / std::min(tiling.groups_per_processor, 2U));
  const u32 totals_bytes = 18 * bytes_of(needs.item) * (needs.heads ? 2 : 1);
  const u32 usable = group_share - std::min(table::reserved_shared_bytes + totals_bytes, group_share / 2);
  tiling.group_size = fitting_group(target, tiling.group_size, shared_per_round + needs.staging_bytes, usable);
  const u32 lane_share = std::max(usable / tiling.group_size, needs.staging_bytes) - needs.staging_bytes;
  const u32 lane_registers = std::min(target.register_bytes / (tiling.groups_per_processor * tiling.group_size) / 2,
                                      table::most_held_register_bytes);
  const u32 shared_rounds = lane_share / shared_per_round;
  const u32 register_rounds =
      std::max(needs.hold ? lane_registers / registers_per_round : 0, shared_rounds == 0 ? 1U : 0U);

  // A short input gets tiles small enough to occupy every processor.
  const u64 groups =
      most <= one_group_limit(target) ? 1 : target.processors * (table::holding_lanes / needs.group_size);
  const u64 enough = std::max<u64>(divide_up(most, groups * tiling.group_size * tiling.run), 1);
  tiling.rounds = static_cast<u32>(std::min<u64>(
      {register_rounds + shared_rounds, needs.hold ? table::most_held_rounds : table::most_streamed_rounds, enough}));
  tiling.register_rounds = std::min(register_rounds, tiling.rounds);
  return tiling;
}

/// `cost` is that of reading an element of the source.
Tiling scan_shape(const Target& target, const Monoid& op, u32 cost, u64 most, bool heads = false) {
  const u32 bytes = bytes_of(op.types());
  if (target.serial) return serial_tiling(target, bytes, most);
  TileNeeds needs{.item = op.types(),
                  .hold = cost >= bytes,
                  .note = {},
                  .run = limit_run(vector_run(bytes), bytes),
                  .staging_bytes = 0,
                  .heads = heads};
  if (heads || !op.commutative()) {
    // Each round costs a subgroup scan before the total is known, so rounds are longer.
    needs.note = op.types();
    needs.run =
        needs.hold ? limit_run(2 * needs.run, bytes) : std::bit_floor(std::clamp(256 / bytes, 1U, table::longest_run));
  }
  if (heads) needs.run = limit_run(needs.run, bytes);
  if (needs.run > 1) needs.staging_bytes = std::min(needs.run * bytes, table::most_run_bytes);
  const bool bound_by_memory =
      needs.hold && most > cached_limit(target) && register_bytes_of(op.types()) <= vector_bytes;
  if (bound_by_memory) needs.group_size = table::large_group_size;
  Tiling tiling = group_tiling(target, needs, most);
  if (bound_by_memory) tiling.output_cache = Cache::streaming;
  return tiling;
}

/// For one pass that keeps nothing.
Tiling streaming_tiling(const Target& target, const Types& item, u32 cost, u64 most, u32 group_size) {
  if (target.serial) return serial_tiling(target, bytes_of(item), most);
  const u32 run = limit_run(vector_run(cost == 0 ? bytes_of(item) : cost), bytes_of(item));
  const u32 batch = batch_of(target, run, std::max({cost, bytes_of(item) / 2, 2U}));
  return {.group_size = group_size_near(target, group_size), .run = run, .rounds = batch, .batch = batch};
}

}  // namespace

u32 group_size_near(const Target& target, u32 wanted) {
  return std::max(std::bit_floor(std::min(wanted, target.max_group_size)), target.subgroup_size);
}

u64 length_class(const Target& target, u64 length) {
  if (length > target.max_narrow_length) return ~u64{0};
  for (const u64 bound : {one_group_limit(target), medium_limit(target), cached_limit(target)}) {
    if (length <= bound) return std::min<u64>(bound, target.max_narrow_length);
  }
  return target.max_narrow_length;
}

ScanStrategy scan_strategy(const Target& target, const Size& length, ScanStrategy asked) {
  if (asked == ScanStrategy::chained && !target.forward_progress) {
    throw Error(ErrorKind::argument,
                "the chained strategy could hang here: this device does not promise that a started group keeps running",
                "use the strategy reduce_then_scan, or leave it automatic.");
  }
  if (asked != ScanStrategy::automatic) return asked;
  if (length.facts().most <= one_group_limit(target)) return ScanStrategy::one_group;
  return target.forward_progress ? ScanStrategy::chained : ScanStrategy::reduce_then_scan;
}

Type count_type(const Target& target, const Size& length) {
  return length.facts().most <= target.max_narrow_length ? Type::u32 : Type::u64;
}

Tiling serial_tiling(const Target& target, u32 item_bytes, u64 most) {
  // A shorter input gets smaller tiles, which reach more cores.
  const u32 bytes = target.cache_bytes / (most <= medium_limit(target) ? 8 : 2);
  Tiling tiling{.rounds = std::bit_floor(std::max(bytes / std::max(item_bytes, 4U), 2U)), .serial = true};
  // Output that no cache can hold is written around the caches, which saves reading it first.
  if (most > (item_bytes >= 8 ? medium_limit(target) : cached_limit(target))) tiling.output_cache = Cache::streaming;
  return tiling;
}

Tiling scan_tiling(const Target& target, const Source& source, const Monoid& op, bool heads) {
  const u32 cost = has_floats(op) ? bytes_of(op.types()) : source.cost();
  return scan_shape(target, op, cost, source.capacity().facts().most, heads);
}

Tiling block_tiling(const Target& target, const Monoid& op) {
  Tiling tiling =
      scan_shape(target, op, bytes_of(op.types()), target.serial ? cached_limit(target) : one_group_limit(target));
  if (tiling.tile_size() == 1) tiling.rounds = tiling.register_rounds = 2;  // Or the totals would never get fewer.
  return tiling;
}

Tiling carry_tiling(const Target& target, const Monoid& op) {
  Tiling tiling = block_tiling(target, op);
  if (!target.serial) tiling.rounds = tiling.register_rounds = 1;
  return tiling;
}

Tiling reduce_tiling(const Target& target, const Source& source, const Monoid& op) {
  const u64 most = source.capacity().facts().most;
  const bool large = most > cached_limit(target);
  return streaming_tiling(target, op.types(), has_floats(op) ? size_of(op.types()[0]) : source.cost(), most,
                          large ? table::large_group_size : table::usual_group_size);
}

Tiling select_tiling(const Target& target, const Source& source, const std::optional<Source>& mask) {
  const u32 bytes = bytes_of(source.types());
  const u64 most = source.capacity().facts().most;
  if (target.serial) return serial_tiling(target, bytes, most);
  const bool hold = source.cost() >= bytes;
  const u32 run = limit_run(vector_run(hold ? bytes : std::max(source.cost(), mask ? 1U : 4U)), bytes);
  return group_tiling(target, {source.types(), hold, {survivor_bits_type(run)}, run, run * bytes}, most);
}

Tiling select_of_scan_tiling(const Target& target, const Source& source, const Monoid& op) {
  const u32 bytes = bytes_of(source.types()), total_bytes = bytes_of(op.types());
  const u64 most = source.capacity().facts().most;
  if (target.serial) {
    Tiling tiling = serial_tiling(target, 2 * total_bytes, most);
    tiling.hold = true;
    return tiling;
  }
  const u32 run = limit_run(table::scanned_select_run, std::max(bytes, total_bytes));
  Types notes = repeated(op.types(), op.commutative() ? run : run + 1);
  notes.push_back(survivor_bits_type(run));
  return group_tiling(target, {total_bytes > bytes ? op.types() : source.types(), false, notes, run, run * bytes},
                      most);
}

Tiling copy_tiling(const Target& target, const Source& source) {
  const Types& item = source.types();
  Tiling tiling =
      streaming_tiling(target, item, bytes_of(item), source.capacity().facts().most, table::usual_group_size);
  tiling.staging_bytes = std::min(table::most_run_bytes, target.shared_bytes / (2 * tiling.group_size));
  return tiling;
}

Square square(const Target& target, const Types& item) {
  if (target.serial) return {std::min(table::square_side, std::max(target.cache_bytes / 32, 2U)), 1};
  const u32 group_size = group_size_near(target, table::usual_group_size);
  const auto is_too_large = [&](u32 side) {
    return side * side * register_bytes_of(item) > group_size * table::streaming_bytes ||
           side * (side + 1) * bytes_of(item) > target.shared_bytes / 2;
  };
  u32 side = table::square_side;
  while (side > 1 && is_too_large(side)) side /= 2;
  return {side, std::min(group_size, side * side)};
}

bool is_worth_transposing(const Target& target, u64 size, u64 length, u64 inner) {
  const u64 least_length = std::min<u64>(table::transposed_length, one_group_limit(target) / 32);
  return size > one_group_limit(target) * least_length && length >= least_length && inner >= 4 * least_length;
}

bool is_worth_packing(const Target& target, u64 size, u64 copies) {
  return target.serial && copies >= table::packed_copies && size > one_group_limit(target) * table::packed_copies;
}

bool is_transposed_ahead(const Target& target, const Size& size) {
  return target.serial || size.facts().most > cached_limit(target);
}

u32 line_run(u64 multiple, u32 element_bytes) {
  const u32 whole = std::max(vector_run(element_bytes), 4U);
  return multiple % whole == 0 ? whole : multiple % 4 == 0 ? 4 : 1;
}

Size reduce_groups(const Target& target, const Tiling& tiling, const Size& length) {
  if (length.facts().most <= one_group_limit(target)) return 1;
  const Size tiles = tiling.tiles(length);
  if (target.serial) return minimum(tiles, table::serial_reduce_groups);
  const u32 resident = target.processors * std::max(target.resident_lanes / tiling.group_size, 1U);
  const Size waves = minimum(maximum(tiles / (resident * table::reduce_wave_tiles), 1), table::most_reduce_waves);
  return minimum(tiles, resident * waves);
}

Tiling each_tiling(const Target& target, const Source& source) {
  const u32 batch = batch_of(target, 1, register_bytes_of(source.types()));
  return {.group_size = group_size_near(target, table::usual_group_size), .rounds = batch, .batch = batch};
}

Tiling task_tiling(const Target& target) {
  // Unless it is told how few groups will do, the compiler saves registers by keeping fewer loads in flight.
  return {.group_size = target.serial ? 1 : group_size_near(target, table::task_group_size),
          .groups_per_processor = table::task_lanes / table::task_group_size};
}

}  // namespace upsweep::tuning
