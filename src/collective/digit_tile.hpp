// A stable counting sort of one tile by one digit, in shared memory.
//
// Each subgroup counts its own stretch, and then draws its items' places from those counters, a round at a time. So
// only lanes that meet on one counter in one round can get their places out of order. GPUs serve such lanes in order,
// though none promises to. Checking neighbours afterwards, and swapping any that need it, costs far less than matching
// lanes.
#pragma once

#include "collective/tiling.hpp"
#include "upsweep/collective/sink.hpp"

namespace upsweep {

using Measure = std::function<Value(const Record&)>;

/// Memory for records with no padding: one buffer if one access moves a record, and otherwise one for each field.
Sink packed_records(const Types& types, const std::function<Buffer(const Layout&)>& declare);

class DigitTile {
 public:
  /// `size` is at least 1, and `radix` at most the group's size. If the tile's order shows in its items, `order` gives
  /// a number that never falls along the sorted tile, and saves noting where each came from.
  DigitTile(const Tiling& tiling, u32 radix, const Types& types, Value size, Measure order = {});

  /// These tell whether the calling lane has an item in a round, and about that item.
  Value has(u32 round) const { return left_ > static_cast<int>(round * subgroup_size()); }
  Value position(u32 round) const { return first_ + round * subgroup_size(); }

  /// The lanes share out the positions, and put `item(position)` there. It may look at the one that it replaces.
  void fill(const std::function<Record(Value)>& item) const;
  /// The calling lane's item of each round, or the tile's last. A barrier must come between fill() and this.
  Run items() const;

  // The three steps, in order. Lane d speaks for digit d, and may do other work between them.
  /// Takes an item for each round, and returns how many in the tile have the digit.
  Value count(const Run& items, Measure digit);
  /// Returns where they start.
  Value place() const;
  void settle() const;

  Record at(Value position) const { return staged_.contents()->at(position); }
  /// The lanes share out the sorted tile, and call `body(position, item, fetch(item))`.
  void for_each_sorted(const Transform& fetch,
                       const std::function<void(Value, const Record&, const Record&)>& body) const;

 private:
  /// `in_turn` makes the subgroup finish each round before the next.
  void for_rounds(const std::function<void(u32)>& body, bool in_turn) const;
  Value draw(u32 round) const;
  /// Several positions below `end` at a time, so that their loads overlap.
  void for_each_batch(Value end, const std::function<void(const std::vector<Value>&)>& body) const;
  Value may_be_out_of_order(Value position) const;
  void if_out_of_order(Value position, const Block& then) const;

  Tiling tiling_;
  u32 radix_;
  Value size_;
  Measure order_;
  Sink staged_;
  Buffer origins_;
  Buffer counters_;  ///< Each subgroup has one for each digit.
  Buffer unsettled_;
  Value first_;
  Value left_;  ///< The subgroup's stretch has so many items from there on.
  Run items_;
  Measure digit_;
  Value total_;
};

}  // namespace upsweep
