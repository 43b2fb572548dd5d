// Decoupled look-back (Merrill and Garland, 2016), in two levels and a fixed order.
//
// Tiles form bands of one for each lane of a subgroup. Inside a band, totals meet in a fixed tree; across bands they
// fold from the left. So the bits of a prefix do not depend on which earlier prefix happened to be ready.
//
// A status word is epoch:30 | kind:2 | payload:32. A wide value is spread over several words that each carry the tag,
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

 private:
  enum class Kind : u8 { pending, total, prefix };

  struct Status {
    Value has_total;
    Value has_prefix;
    Record value;
  };

  Value draw_ticket() const;
  void clear_stale_words(Value epoch) const;
  Value tag(Kind kind) const { return epoch_ << 2 | static_cast<u32>(kind); }
  void publish(Value slot, Kind kind, const Record& value) const;
  Status read(Value slot) const;
  Record earlier_tiles_of_band() const;
  Record earlier_bands(const Record& init) const;

  Monoid op_;
  Layout layout_;
  u32 words_per_slot_;
  Buffer words_;
  Value epoch_;
  Value tile_;
  Value band_;
  Value rank_;  ///< Within the band.
};

}  // namespace upsweep
