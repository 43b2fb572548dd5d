// Scans and reductions across the lanes of a subgroup or a group, for use inside a kernel. Every lane must take part.
// Operands keep their order and meet in a fixed tree, so any monoid works and floats are reproducible.
#pragma once

#include "upsweep/collective/monoid.hpp"

namespace upsweep {

struct LaneScan {
  Record exclusive;  ///< Of the earlier lanes.
  Record inclusive;
  Record total;  ///< Of all lanes.
};

LaneScan subgroup_scan(const Record& item, const Monoid& op);
Record subgroup_reduce(const Record& item, const Monoid& op);

/// These take a little shared memory and pass barriers.
LaneScan group_scan(const Record& item, const Monoid& op);
Record group_reduce(const Record& item, const Monoid& op);

}  // namespace upsweep
