// Decoupled look-back (Merrill and Garland, 2016), in a fixed tree.
//
// Tiles form bands of one for each lane of a subgroup, those bands form bands in turn, and so on. The last tile of a
// band publishes the band's total, and a tile's prefix is made of the earlier members of its band at each level. So
// its bits do not depend on timing, and its rounding error grows only with the number of levels.
//
// A status word is epoch:30 | ready:2 | payload:32. A wide value is spread over several words that each carry the tag,
// so no fence is needed, and no payload can be taken for a tag by a later launch with another layout.
#pragma once

#include "base/scalars.hpp"
#include "upsweep/collective/monoid.hpp"
#include "upsweep/dsl/kernel.hpp"

namespace upsweep {

class TileChain {
 public:
  /// Claims the group's tile. Tiles go out in starting order, so a group only waits for groups that already run.
  TileChain(Monoid op, const Size& tiles);

  Value tile() const { return tile_; }

  /// Publishes the tile's total, and returns `init` combined with all earlier tiles.
  Record look_back(const Record& total, const Record& init) const;
  /// The same for one of many chains in a launch, which the calling lane follows alone. The tile has this `rank` in
  /// it. The slots of its tiles are `pitch` apart, and count among the `tiles` of the constructor.
  Record look_back_alone(const Record& total, Value rank, Value first_slot, Value pitch) const;

 private:
  Record wait_for(Value slot) const;
  Value draw_ticket() const;
  void clear_stale_words(Value epoch) const;
  Value tag() const { return epoch_ << 2 | 1U; }
  void publish(Value slot, const Record& total) const;
  Record total_of(Value first_slot, Value count) const;

  Monoid op_;
  Layout layout_;
  u32 band_size_;
  u32 words_per_slot_;
  Buffer words_;
  Value epoch_;
  Value tile_;
};

}  // namespace upsweep
