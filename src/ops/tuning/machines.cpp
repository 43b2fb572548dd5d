// The tiles and stretches of a finite-state machine.
#include "ops/each.hpp"
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {
namespace {

/// A lane reads whole sectors of memory.
u32 symbol_run(const Target& target, const Source& symbols) {
  return target.serial ? 1 : std::bit_floor(std::max(flight_bytes(target) / 2 / bytes_of(symbols.types()), 1U));
}

}  // namespace

u32 machine_stride(const Target& target) {
  return ir::look_up_width + (target.serial ? 0 : table::machine_row_padding);
}

Tiling machine_tiling(const Target& target, const Source& symbols, const Types& results, const Size& rows) {
  const u64 most = symbols.capacity().facts().most;
  if (target.serial) {
    const u32 size = std::min(serial_tiling(target, 8, most).tile_size(),
                              std::bit_floor(target.shared_bytes / 2 / (bytes_of(results) + 8)));
    // Streams that lay a power of two apart would meet in the same sets of the cache.
    const u32 length = std::max(size / table::machine_streams, 1U);
    return {.run = table::machine_streams, .rounds = length + length / 64 * 2, .hold = true, .serial = true};
  }
  Tiling tiling{.group_size = group_size_near(target, table::usual_group_size),
                .groups_per_processor = table::holding_lanes / table::usual_group_size,
                .run = symbol_run(target, symbols)};
  const u64 table_bytes = saturating_product(rows.facts().most, 8 + machine_stride(target) * (1 + bytes_of(results)));
  const u32 share = std::max(processor_shared_bytes(target) / tiling.groups_per_processor, table::machine_shared_bytes);
  tiling.hold = table_bytes <= std::min(share, target.shared_bytes) / 4 * 3;
  // A short input gets tiles small enough to occupy every processor.
  const u64 lanes =
      u64{tiling.group_size} * (most <= one_group_limit(target) ? 1 : target.processors * tiling.groups_per_processor);
  tiling.rounds = static_cast<u32>(std::clamp<u64>(most / (lanes * tiling.run), 1, table::machine_rounds));
  return tiling;
}

MachineStretch machine_stretch(const Target& target, const Source& symbols, const Size& states) {
  const u32 run = std::min(symbol_run(target, symbols), table::longest_run);
  const Size& length = symbols.capacity();
  const Size pays = target.serial ? is_above(target.processors, 2 * states) : 1;
  // The effects take less memory than the symbols do.
  const Size count = minimum(length / (4 * states), pays * table::machine_stretches * target.processors);
  return {run, maximum(ceil_div(length, maximum(count, 1) * run), 1) * run};
}

}  // namespace upsweep::tuning
