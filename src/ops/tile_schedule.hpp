// The three ways in which a tile learns what came before it. Scan, select and partition supply the work on one tile.
#pragma once

#include <optional>

#include "collective/tiling.hpp"
#include "upsweep/collective/monoid.hpp"
#include "upsweep/collective/source.hpp"
#include "upsweep/ops/options.hpp"

namespace upsweep {

/// One group's part in a launch.
struct TileTask {
  const Target& target;
  Tiling tiling;
  Value index;
  Value length;  ///< Of the whole input.
  /// Trades the tile's total for the combination of everything before the tile. A launch that only collects totals
  /// gives nothing back, and the work ends there.
  std::function<std::optional<Record>(const Record& total)> exchange;
};

struct TileAlgorithm {
  std::string name;
  Source input;  ///< Gives the length.
  Tiling tiling;
  Monoid op;  ///< Combines totals.
  Supplier init;
  std::function<void(const TileTask&)> work;
};

Program schedule_tiles(const Target& target, const TileAlgorithm& algorithm, ScanStrategy strategy);

struct TilePrefixes {
  Program program;  ///< This collects the tiles' totals, and scans them.
  Buffer totals;    ///< Each tile then has the combination of everything before it.
};
TilePrefixes tile_prefixes(const Target& target, const TileAlgorithm& algorithm);

/// `init` in the operator's types, or the identity if there is none.
Record initial_value(const Supplier& init, const Monoid& op);

}  // namespace upsweep
