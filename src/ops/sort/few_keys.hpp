#pragma once

#include "collective/serial_tile.hpp"
#include "dsl/words.hpp"
#include "ops/sort/job.hpp"

namespace upsweep {

/// Sorts bare keys of one field on a CPU by counting them, where they take only a few values. Each method is for one
/// core of a kernel, and they are called in this order.
class FewKeys {
 public:
  FewKeys(const SortJob& job, const Size& pieces);

  /// Counts each value in a piece, and gives up as soon as there are too many.
  void count(Value piece, const SerialTile& tile) const;
  /// Puts the counts of all pieces together, and tells whether they make the result.
  Value join(Value pieces) const;
  /// Writes the tile's part of the result.
  void write(const SerialTile& tile) const;

 private:
  Record key_of(Value word) const { return from_words({&word, 1}, layout_); }

  const SortJob& job_;
  Layout layout_;
  Type word_;       ///< Values are told apart by their bits, which this type holds.
  u32 width_;       ///< A vector has so many of those.
  Buffer lengths_;  ///< This says how many values each piece has found, or more than fit if it gave up.
  Buffer counts_;   ///< This has a word and a count for each of them.
  Buffer runs_;     ///< This has a word for each value, and where its run begins and ends in the result.
};

}  // namespace upsweep
