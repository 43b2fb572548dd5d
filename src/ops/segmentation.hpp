// Offsets and an axis, in one form: the input is rows of some columns, and consecutive rows make a segment.
#pragma once

#include "ops/search.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {

class Segmentation {
 public:
  /// `segments` has offsets or an axis.
  Segmentation(const Target& target, const Source& source, const Segments& segments, const Monoid& op);

  /// Where a segment begins, or for `count` where the last ends. Never past the rows, even if the offsets are.
  Value offset(Value segment) const { return offset_(segment.as(index_type)); }
  /// Traps unless two offsets lie within the capacity and do not fall. Not for use after any of the next three.
  void check(Value earlier, Value later) const;

  /// Adds a launch that checks all offsets. If one is bad, all are taken for 0 from then on.
  void check_ahead(const Target& target);
  /// Turns the items and the segments round.
  void reverse();
  /// Adds a segment at each end, for the rows that no other covers.
  void cover_all();

  Value narrow(const Size& size) const { return Value(size).as(index_type); }
  Value rows() const {
    return items.has_device_length() ? (items.length() / Value(columns())).as(index_type)
                                     : narrow(items.capacity() / columns());
  }
  Size columns() const { return row.value_or(1); }

  Source items;  ///< In the operator's types. Whole rows, and along an axis all of them.
  std::optional<Size> row;
  Size count;
  std::optional<Size> length;  ///< Of every segment, along an axis.
  Type index_type;             ///< Numbers the rows and the segments.
  Program prelude;             ///< Must run first.

 private:
  Value is_bad(Value earlier, Value later) const;

  std::optional<Source> given_;
  std::function<Value(Value)> offset_;
};

}  // namespace upsweep
