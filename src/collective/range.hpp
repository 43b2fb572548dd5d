// Reduces a range of any length and alignment, with whole vectors for all but its ends.
#pragma once

#include "collective/tiling.hpp"
#include "upsweep/collective/monoid.hpp"
#include "upsweep/collective/source.hpp"

namespace upsweep {

/// What one group takes of a range that `count` of them divide.
struct RangePart {
  Value index = 0U;
  Value count = 1U;
};

/// The group's total of its part of the elements from `begin` to `end`. The totals of all parts, in their order, make
/// that of the range.
Record reduce_range(const Source& source, const Monoid& op, const Tiling& tiling, Value begin, Value end,
                    const RangePart& part = {});

}  // namespace upsweep
