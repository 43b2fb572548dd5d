// Random writes to an array far larger than the cache each cost a read and a write of a whole sector. Grouped by the
// window of the array that they fall in, they fill its lines in cache instead, and those reach memory once.
#pragma once

#include "upsweep/ops/programs.hpp"

namespace upsweep {

struct ByWindow {
  Program program;
  Source records;  ///< What the program leaves in scratch.
};

/// Reorders records by their first field, a slot, and drops those that are not below `slots`. Within a window they
/// come in any order, so a shared atomic can rank them, which is far cheaper than a stable rank.
ByWindow group_by_window(const Target& target, const Source& records, const Size& slots);

}  // namespace upsweep
