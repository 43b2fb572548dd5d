// Cuts rows and segments into pieces of about equal work, however long or short the segments are.
//
// With offsets, the pieces are equal steps along the merge path of the rows and the segments' ends (Merrill and
// Garland, 2016). Along an axis, a piece is some whole segments, or an equal part of one.
#pragma once

#include "ops/segmentation.hpp"

namespace upsweep {

/// The rows from `begin` to `end`, and the ends of the segments from `first` to `last`. So the piece's last rows, its
/// tail, belong to the segment `last`, which a later piece ends.
struct Piece {
  Value index;
  Value begin;
  Value end;
  Value first;
  Value last;
  Value continues;  ///< Whether the segment `first` began in an earlier piece.
};

class Path {
 public:
  /// No piece has more than `most` rows.
  Path(const Target& target, const Segmentation& segmentation, const Size& most);

  Piece piece(Value index) const;

  const Segmentation& segments;
  Program prelude;  ///< This must run first.
  Size pieces = 0;
  Size splits = 1;  ///< 1 if a segment may lie in several pieces, and otherwise 0.

 private:
  void cut_axis(const Size& length, const Size& most);
  void cut_merge_path(const Target& target, const Size& most);

  std::function<Record(Value)> start_;  ///< A piece's first segment and first row.
};

/// What each piece hands on to the next, column by column. All of it is skipped where no segment is split.
class Carries {
 public:
  Carries(const Target& target, const Path& path, const Monoid& op);

  /// Counts the pairs of a piece and a column.
  const Size& slots() const { return tails_.size(); }

  /// Keeps the totals of a piece's tail, from `column` on.
  void leave_tail(const Piece& piece, Value column, const Run& totals) const;
  /// Keeps those of its lead, which is its part of a segment that it continues and ends.
  void leave_lead(const Piece& piece, Value column, const Run& totals) const;
  /// Gives a tail's total with its flag, unless scan() has run.
  Record tail(const Piece& piece, Value column) const { return tails_.load_record(slot(piece, column)); }
  Record lead(const Piece& piece, Value column) const { return leads_.load_record(slot(piece, column)); }

  /// This program runs between leave_tail() and before().
  Program scan(const Target& target, ScanStrategy strategy) const;
  /// Gives the total, over the earlier pieces, of the segment that a piece continues.
  Record before(const Piece& piece, Value column) const;

 private:
  Value slot(const Piece& piece, Value column) const { return column * Value(path_.pieces) + piece.index; }

  const Path& path_;
  Monoid flagged_;
  Buffer tails_;
  Buffer leads_;
};

}  // namespace upsweep
