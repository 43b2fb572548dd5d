// The first pass of a core over a tile whose elements fall into runs.
#pragma once

#include "collective/heads.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

/// The total of the tile's `items` from its last head on, and then the number of its heads, as a `count`.
inline Record reduce_last_run(const Target& target, const SerialTile& tile, const Source& items, const Source& heads,
                              const Monoid& op, Type count) {
  const Monoid add(Op::add, {count});
  const Value found = tile.reduce(heads, add, tuning::reduce_steps(target, heads, add))[0];
  Variable last(tile.begin);
  if_(found != 0, [&] {
    last = tile.end - 1;
    while_([&] { return last > tile.begin && !heads.at(last)[0]; }, [&] { last -= 1; });
  });
  return with_flag(SerialTile{last, tile.end}.reduce(items, op, tuning::reduce_steps(target, items, op)), found);
}

}  // namespace upsweep
