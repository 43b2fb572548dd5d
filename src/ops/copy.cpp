#include "collective/group_tile.hpp"
#include "collective/serial_tile.hpp"
#include "dsl/trace.hpp"
#include "ops/requirement.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {

Program copy_program(const Target& target, const Source& source, const Sink& sink) {
  const Tiling tiling = tuning::copy_tiling(target, source);
  const Program program = kernel("copy", target, tiling.grid(tiling.tiles(source.capacity())), [&] {
    if (tiling.serial) {
      // Runs of one leave the compiler a plain loop, which it vectorises best.
      return SerialTile::of(tiling, group_index(), source.length()).for_each_run(1, [&](Value index, u32) {
        sink.write(index, source.at(index));
      });
    }
    const GroupTile tile(tiling, group_index(), source.length());
    const TileWriter writer(tile, sink);
    tile.stream(source, zeros(source.types()), [&](const Round& round, const Run& run) { writer.write(round, run); });
  });
  return requiring_room(program, "the output of copy", sink, source.capacity());
}

}  // namespace upsweep
