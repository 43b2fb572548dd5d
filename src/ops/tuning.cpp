#include "ops/tuning.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "ir/facts.hpp"

namespace upsweep::tuning {
namespace {

u32 knob(const char* name, u32 value) {
  const char* t = std::getenv(name);
  return t ? std::atoi(t) : value;
}  // KNOB

using ir::vector_bytes;

constexpr u32 preferred_group_size = 256;
/// A scan's speed is set by the bytes that a processor holds while its tiles wait, so this many tiles share all of
/// its shared memory and half of its registers.
constexpr u32 resident_tiles = 4;
/// What the driver and the small collectives take of each group's shared memory.
constexpr u32 reserved_shared_bytes = 1280;
constexpr u32 longest_run = 16;
constexpr u32 most_run_bytes = 64;
constexpr u32 most_rounds = 24;
/// The bytes that a lane has in flight when it streams.
constexpr u32 streaming_bytes = 64;
/// Groups of a reduction for each processor: enough that the last to finish leave little of the device idle.
constexpr u32 reduce_groups_per_processor = 32;
/// A CPU's count is fixed, so that float sums do not depend on its number of cores.
constexpr u32 serial_reduce_groups = 512;

u32 bytes_of(const Types& types) { return Layout::of(types).size; }

u32 register_bytes_of(const Types& types) {
  return std::accumulate(types.begin(), types.end(), 0U,
                         [](u32 sum, Type type) { return sum + std::max(size_of(type), 4U); });
}

bool rounds_off(const Monoid& op) { return std::ranges::any_of(op.types(), is_float); }

u32 usual_group_size(const Target& target) {
  return std::max(std::bit_floor(std::min(knob("K_GROUP", preferred_group_size), target.max_group_size)),
                  target.subgroup_size);
}

/// The longest input for which one group beats several.
u64 one_group_limit(const Target& target) {
  return target.serial ? target.cache_bytes / 4 : u64{usual_group_size(target)} * 16;
}

/// The shortest run that fills whole vectors with elements of `bytes`.
u32 vector_run(u32 bytes) { return vector_bytes / std::gcd(vector_bytes, bytes); }

u32 limit_run(u32 run, u32 item_bytes) {
  return std::min({run, longest_run, std::bit_floor(std::max(most_run_bytes / item_bytes, 1U))});
}

u32 batch_of(u32 run, u32 item_register_bytes) {
  return std::clamp(streaming_bytes / (run * item_register_bytes), 1U, 4U);
}

Tiling serial_tiling(const Target& target, u32 item_bytes, u64 most) {
  Tiling tiling{.run = limit_run(vector_run(item_bytes), item_bytes), .serial = true};
  tiling.rounds = std::max(knob("K_CACHE", target.cache_bytes) / (2 * tiling.run * std::max(item_bytes, 4U)), 2U);
  // Output that no cache can hold is written around the caches, which saves reading it first.
  if (most > u64{target.cache_bytes} * 16 && knob("K_STREAM", 1)) tiling.output_cache = Cache::streaming;
  return tiling;
}

/// What a tile of two passes keeps between them.
struct TileNeeds {
  Types item;
  bool hold;   ///< The items themselves.
  Types note;  ///< One record for each lane and round, or none.
  u32 run;
  u32 staging_bytes;
};

Tiling group_tiling(const Target& target, const TileNeeds& needs, u64 most) {
  Tiling tiling{.group_size = usual_group_size(target),
                .groups_per_processor = knob("K_RESIDENT", register_bytes_of(needs.item) > 16 ? 1 : resident_tiles),
                .run = needs.run,
                .batch = knob("K_BATCH", batch_of(needs.run, register_bytes_of(needs.item))),
                .staging_bytes = needs.staging_bytes,
                .hold = needs.hold,
                .output_cache = knob("K_STREAM", 0) ? Cache::streaming : Cache::normal};
  const u32 held = needs.hold ? needs.run : 0;
  const u32 shared_per_round = held * bytes_of(needs.item) + bytes_of(needs.note);
  const u32 registers_per_round = held * register_bytes_of(needs.item) + register_bytes_of(needs.note);

  // Wide records get smaller groups, until a lane's share has room for one round.
  const u32 group_share = (target.shared_bytes + 1024) / tiling.groups_per_processor;
  const u32 usable = group_share - std::min(reserved_shared_bytes + 16 * bytes_of(needs.item), group_share / 2);
  while (tiling.group_size > target.subgroup_size &&
         usable / tiling.group_size < shared_per_round + needs.staging_bytes) {
    tiling.group_size /= 2;
  }
  const u32 lane_share = std::max(usable / tiling.group_size, needs.staging_bytes) - needs.staging_bytes;
  const u32 lane_registers = target.register_bytes / (tiling.groups_per_processor * tiling.group_size) / 2;
  const u32 register_rounds = knob("K_REG", needs.hold ? std::min(lane_registers, 128U) / registers_per_round : 0);
  const u32 shared_rounds =
      knob("K_SHARED", std::min(lane_share / std::max(shared_per_round, 1U), needs.hold ? most_rounds : 16));

  // A short input gets tiles small enough to occupy every processor.
  const u64 groups = most <= one_group_limit(target) ? 1 : target.processors * resident_tiles;
  const u64 enough = divide_up(most, groups * tiling.group_size * tiling.run);
  tiling.rounds =
      static_cast<u32>(std::max<u64>(std::min<u64>({register_rounds + shared_rounds, most_rounds, enough}), 1));
  tiling.register_rounds = std::min(register_rounds, tiling.rounds);
  if (register_rounds + shared_rounds == 0) tiling.register_rounds = 1;
  return tiling;
}

/// `cost` is that of reading an element of the source.
Tiling scan_shape(const Target& target, const Monoid& op, u32 cost, u64 most) {
  const u32 bytes = bytes_of(op.types());
  if (target.serial) return serial_tiling(target, bytes, most);
  TileNeeds needs{.item = op.types(), .hold = cost >= bytes, .note = {}, .run = vector_run(bytes), .staging_bytes = 0};
  // An operator that may not be reordered costs a subgroup scan in each round, so its rounds are longer.
  if (!op.commutative()) needs.note = op.types(), needs.run *= 2;
  needs.run = limit_run(needs.run, bytes);
  if (!needs.hold && !op.commutative())
    needs.run = std::max(needs.run, std::bit_floor(std::min(longest_run, 256 / bytes)));
  needs.run = knob("K_RUN", needs.run);
  needs.staging_bytes = knob("K_STAGING", needs.run == 1 ? 0 : std::min(needs.run * bytes, most_run_bytes));
  return group_tiling(target, needs, most);
}

Tiling streaming_tiling(const Target& target, const Types& item, u32 cost, u64 most) {
  if (target.serial) return serial_tiling(target, bytes_of(item), most);
  const u32 run = knob("K_RUN", limit_run(vector_run(std::max(cost, 1U)), bytes_of(item)));
  const u32 batch = knob("K_BATCH", batch_of(run, std::max(cost, 2U)));
  return {.group_size = usual_group_size(target),
          .groups_per_processor = knob("K_RESIDENT", 0),
          .run = run,
          .rounds = batch,
          .batch = batch};
}

}  // namespace

u64 length_class(const Target& target, u64 length) {
  const u64 small = one_group_limit(target);
  if (length > target.max_narrow_length) return ~u64{0};
  for (const u64 bound : {small, small << (target.serial ? 6 : 7), small << (target.serial ? 6 : 10)}) {
    if (length <= bound) return std::min<u64>(bound, target.max_narrow_length);
  }
  return target.max_narrow_length;
}

ScanStrategy scan_strategy(const Target& target, const Size& length, ScanStrategy asked) {
  if (asked == ScanStrategy::chained && !target.forward_progress) {
    throw Error(ErrorKind::argument,
                "the chained strategy could hang here: this device does not promise that a started group keeps running",
                "use ScanStrategy::reduce_then_scan, or leave the strategy automatic.");
  }
  if (asked != ScanStrategy::automatic) return asked;
  if (length.facts().most <= one_group_limit(target)) return ScanStrategy::one_group;
  return target.forward_progress ? ScanStrategy::chained : ScanStrategy::reduce_then_scan;
}

Type count_type(const Target& target, const Size& length) {
  return length.facts().most <= target.max_narrow_length ? Type::u32 : Type::u64;
}

Tiling scan_tiling(const Target& target, const Source& source, const Monoid& op) {
  return scan_shape(target, op, rounds_off(op) ? bytes_of(op.types()) : source.cost(), source.capacity().facts().most);
}

Tiling block_tiling(const Target& target, const Monoid& op) {
  Tiling tiling = scan_shape(target, op, bytes_of(op.types()), one_group_limit(target));
  tiling.rounds = std::max(tiling.rounds, divide_up(2U, tiling.group_size * tiling.run));
  return tiling;
}

Tiling reduce_tiling(const Target& target, const Source& source, const Monoid& op) {
  const u32 cost = rounds_off(op) ? size_of(op.types()[0]) : source.cost();
  return streaming_tiling(target, op.types(), cost, source.capacity().facts().most);
}

Tiling select_tiling(const Target& target, const Source& source, const std::optional<Source>& mask) {
  const u32 bytes = bytes_of(source.types());
  const u64 most = source.capacity().facts().most;
  if (target.serial) return serial_tiling(target, bytes, most);
  const bool hold = knob("K_HOLD", source.cost() >= bytes);
  const u32 run = knob("K_RUN", limit_run(vector_run(hold ? bytes : std::max(source.cost(), mask ? 1U : 4U)), bytes));
  return group_tiling(target, {source.types(), hold, {run <= 8 ? Type::u8 : Type::u16}, run, run * bytes}, most);
}

Tiling copy_tiling(const Target& target, const Source& source) {
  Tiling tiling = streaming_tiling(target, source.types(), bytes_of(source.types()), source.capacity().facts().most);
  tiling.staging_bytes = std::min(most_run_bytes, target.shared_bytes / (2 * tiling.group_size));
  return tiling;
}

Size reduce_groups(const Target& target, const Tiling& tiling, const Size& length) {
  if (length.facts().most <= one_group_limit(target)) return 1;
  return minimum(tiling.tiles(length), target.serial
                                           ? serial_reduce_groups
                                           : target.processors * knob("K_GROUPS", reduce_groups_per_processor));
}

}  // namespace upsweep::tuning
