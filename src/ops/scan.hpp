#pragma once

#include "ops/tile_schedule.hpp"
#include "upsweep/collective/sink.hpp"

namespace upsweep {

/// Scans one tile of `source`.
void scan_tile(const TileTask& task, const Source& source, const Sink& sink, const Monoid& op, bool exclusive);

}  // namespace upsweep
