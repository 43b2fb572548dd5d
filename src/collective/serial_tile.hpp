// A tile that one lane walks from end to end, as a CPU core does. It is small enough to be read again from cache.
#pragma once

#include "collective/tiling.hpp"
#include "upsweep/collective/monoid.hpp"
#include "upsweep/collective/source.hpp"

namespace upsweep {

struct SerialTile {
  static SerialTile of(const Tiling& tiling, Value index, Value length);

  /// Calls `body(first, count)` on each whole run of `run` elements, and then on each element that is left.
  void for_each_run(u32 run, const std::function<void(Value, u32)>& body) const;
  /// If `op` commutes, it reads up to `most_streams` parts of the tile side by side. That number is a power of two.
  Record reduce(const Source& source, const Monoid& op, u32 most_streams = 1) const;

  Value begin;
  Value end;
  bool aligned = true;  ///< Whether `begin` is a multiple of any run.
};

/// The total of any stretch of `source`, which may well be short. It may read on as far as `readable_end`.
Record reduce_stretch(const Source& source, const Monoid& op, Value begin, Value end, Value readable_end);

}  // namespace upsweep
