// The two sorted inputs of a merge or an operation on sets, and how they are cut into tiles.
#pragma once

#include "ops/merge/tile.hpp"
#include "ops/merge_path.hpp"
#include "upsweep/ops/merging.hpp"

namespace upsweep {

struct SortedLists {
  /// The tiles are cut along `path`, which is merge_path() or one like it.
  SortedLists(const Target& target, Source first, Source second, const MergeProgramOptions& options,
              decltype(&merge_path) path);

  /// Gives the parts of a tile. They lie within the inputs even if those are not sorted, and fit a MergeTile.
  std::array<MergePart, 2> parts_of(Value tile) const;
  void load(const MergeTile& tile, const std::array<MergePart, 2>& parts) const;

  Source a;
  Source b;
  Source both;  ///< This has no fields, and is as long as the two together.
  Ordering ordering;
  tuning::MergeShape shape;
  Type index_type;
  Program prelude;  ///< This must run first.

 private:
  Record locate(Value boundary) const;

  decltype(&merge_path) path_;
  std::optional<Buffer> splits_;
};

}  // namespace upsweep
