// What a core needs for a tile whose elements fall into runs.
#pragma once

#include "collective/heads.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

inline Value count_heads(const Target& target, const SerialTile& tile, const Source& heads, Type count) {
  const Monoid add(Op::add, {count});
  return tile.reduce(heads, add, tuning::reduce_steps(target, heads, add))[0];
}

/// The total of the tile's `items` from its last head on, and then the number of its heads, as a `count`.
inline Record reduce_last_run(const Target& target, const SerialTile& tile, const Source& items, const Source& heads,
                              const Monoid& op, Type count) {
  const Value found = count_heads(target, tile, heads, count);
  Variable last(tile.begin);
  if_(found != 0, [&] {
    const u32 width = tuning::packing(target, items.types()).width;
    const auto are_all_later = [&] {
      Variable none(false);
      if_(last - tile.begin > width, [&] { none = mask_of(read_vector(heads, last - width, width)[0]) == 0; });
      return none.get();
    };
    last = tile.end;
    while_(are_all_later, [&] { last -= width; });
    last -= 1;
    while_([&] { return last > tile.begin && !heads.at(last)[0]; }, [&] { last -= 1; });
  });
  return with_flag(SerialTile{last, tile.end}.reduce(items, op, tuning::reduce_steps(target, items, op)), found);
}

}  // namespace upsweep
