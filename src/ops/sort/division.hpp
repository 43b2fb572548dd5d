// Divides a sort's segments among groups. Short ones are gathered into windows, each of which one group sorts from
// start to end. Long ones are cut into pieces, which go through the passes over memory together.
#pragma once

#include "ops/segmentation.hpp"

namespace upsweep {

/// Positions are u64.
struct SortWindow {
  Value begin;
  Value end;
  Value first;  ///< Its segments are those from `first` up to `last`.
  Value last;
};

struct SortPiece {
  /// Counters lie digit by digit within a segment, so that one scan of them all tells each piece where it writes.
  Value counter(Value digit, u32 radix) const { return first_slot * radix + digit * siblings + rank; }

  Value begin;
  Value end;
  Value segment_begin;
  Value first_slot;  ///< The segment starts at this slot, which is a counter for each digit.
  Value siblings;    ///< How many pieces the segment has.
  Value rank;        ///< So many of those come before this one.
  Value segment_end;
  Value origin;  ///< The segment's pieces begin whole pieces after this, but for the first.
};

class Division {
 public:
  // Segments up to `longest_short` are short.
  /// The segments are `lines` of one length. A window takes as many as fit `window_size`, or else one.
  Division(const Target& target, const Source& records, const AxisSizes& lines, u32 window_size, u32 piece,
           const Size& longest_short);
  /// `longest_short` is at least `piece`, and a window is shorter than both together.
  /// Offsets that the sort has made itself need no check.
  Division(const Target& target, const Source& records, const Source& offsets, u32 piece, const Size& longest_short,
           bool checks_offsets = true);

  std::function<SortWindow(Value index)> window;
  /// This does nothing for an index that stands for no piece. A piece may be empty.
  std::function<void(Value index, const std::function<void(const SortPiece&)>& body)> with_piece;
  std::function<Value(Value segment)> offset;
  /// For the position `local` within a window, this gives a u32 that rises from segment to segment and is below its
  /// size.
  std::function<Value(const SortWindow&, Value local)> segment_code;
  /// Calls `body(begin, end)` on the positions that fall to this window's group although no segment covers them.
  /// Only offsets have this, and only they leave slots unused.
  std::function<void(Value index, const std::function<void(Value, Value)>& body)> for_uncovered;

  Program prelude;  ///< This must run first.
  Size windows = 0;
  Size pieces = 0;  ///< There are as many slots.
};

}  // namespace upsweep
