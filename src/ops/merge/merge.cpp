// The merge path cuts the output into equal tiles. A group loads its parts of both inputs, and merges them on chip.
#include "ops/merge/lists.hpp"
#include "ops/requirement.hpp"

namespace upsweep {

Program merge_program(const Target& target, const Source& a, const Source& b, const Sink& sink,
                      const MergeProgramOptions& options) {
  const SortedLists lists(target, a, b, options, merge_path);
  const Tiling& tiling = lists.shape.tiling;
  const Program merge = kernel("merge", target, tiling.grid(tiling.tiles(lists.both.capacity())), [&] {
    const std::array<MergePart, 2> parts = lists.parts_of(group_index());
    const Value size = parts[0].size + parts[1].size;
    if_(size > 0, [&] {
      MergeTile tile(lists.shape, a.types(), lists.ordering.comparison(), size);
      lists.load(tile, parts);
      tile.merge(parts[0].size);
      tile.store(sink, parts[0].begin + parts[1].begin, size);
    });
  });
  return requiring_room(fuse({lists.prelude, merge}), "the output of merge", sink, lists.both.capacity());
}

}  // namespace upsweep
