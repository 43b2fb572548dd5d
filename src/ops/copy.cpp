#include "collective/group_tile.hpp"
#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/requirement.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {

Program copy_program(const Target& target, const Source& source, const Sink& sink) {
  const std::string what = "the output of copy";
  if (target.serial) {
    const auto write = [&](Value index, const Record& element) { sink.write(index, element); };
    return requiring_room(for_each_element("copy", target, source, write), what, sink, source.capacity());
  }
  const Tiling tiling = tuning::copy_tiling(target, source);
  const Program program = kernel("copy", target, tiling.grid(tiling.tiles(source.capacity())), [&] {
    const GroupTile tile(tiling, group_index(), source.length());
    const TileWriter writer(tile, sink);
    tile.stream(source, zeros(source.types()), [&](const Round& round, const Run& run) { writer.write(round, run); });
  });
  return requiring_room(program, what, sink, source.capacity());
}

}  // namespace upsweep
