// Groups claim tiles in order, and stop at one that starts after a match. The last group to stop gives the result, and
// leaves the state as it found it.
#include "collective/lanes.hpp"
#include "collective/state.hpp"
#include "dsl/trace.hpp"
#include "ops/derived_sources.hpp"
#include "ops/requirement.hpp"
#include "ops/selection/shares.hpp"
#include "upsweep/collective/group.hpp"
#include "upsweep/ops/selection.hpp"

namespace upsweep {

Program find_program(const Target& target, const Source& mask, const Sink& sink) {
  const Source flags = truth_of(mask, "the mask of find");
  const tuning::FindShape shape = tuning::find_shape(target, mask);
  const Tiling& tiling = shape.tiling;
  const Program program = kernel("find", target, tiling.grid(shape.groups), [&] {
    // A word that starts as 0 holds the complement of the first match so far.
    const Buffer words = state::declare(0);
    const Value end = flags.length();
    Variable start(cast<u64>(group_index()) * tiling.tile_size());
    const auto next_tile = [&] {
      Variable first(~u64{0});
      if (tiling.serial) {
        for_each_passing(
            start, minimum(start + tiling.tile_size(), end), tuning::testing_width(target),
            [&](Value place) { return flags.at(place)[0]; }, [&](Value place) { first = minimum(first, place); });
      } else {
        const HeldItems tile(flags, tiling, start, u64{0}, end);
        for (auto i = static_cast<u32>(tile.items.size()); i-- > 0;)
          first = where(tile.items[i][0] && (tile.exist >> i & 1) != 0, tile.places[i], first.get());
      }
      const Value own = subgroup_reduce(first.get(), Monoid(Op::min, {Type::u64}))[0];
      if_(subgroup_lane() == 0 && own != ~u64{0}, [&] { words.atomic_update(Op::max, state::found_word, ~own); });
      barrier();
      start = from_first_subgroup("claimed", {Type::u64}, [&] {
        Variable claimed(end);
        if_(subgroup_lane() == 0, [&] {
          claimed = (words.atomic_update(Op::add, state::claims_word, 1) + group_count()) * tiling.tile_size();
          claimed = where(claimed > ~words.atomic_load(state::found_word), end, claimed.get());
        });
        return Record(claimed.get());
      })[0];
    };
    while_([&] { return start < end; }, next_tile);
    if_(state::arrives_last(words, state::arrivals_word, group_count()) && lane_index() == 0, [&] {
      words.atomic_store(state::claims_word, 0);
      sink.write(0, cast<i64>(~words.atomic_exchange(state::found_word, 0)));
    });
  });
  return requiring_room(program, "the output of find", sink, 1);
}

}  // namespace upsweep
