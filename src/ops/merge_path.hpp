// The merge path (Green, Odeh and Birk, 2014). A merge of two sorted lists walks through the grid of their pairs, and a
// binary search along a diagonal finds where it is after any number of steps. So it can be cut into equal pieces.
#pragma once

#include "ops/search.hpp"

namespace upsweep {

/// Tells whether element `i` of the first list comes after element `j` of the second.
using Follows = std::function<Value(Value i, Value j)>;

/// Gives how many of the first `steps` elements come from the first list. It asks only about elements that exist.
///
/// Searches whose `steps` are multiples of one `grain` look first at the multiples of it alone. In memory they then
/// share most of their cache lines, and on chip an odd grain keeps them on different banks.
inline Value merge_path(Value steps, Value a_length, Value b_length, const Follows& follows, u32 grain) {
  Value high = minimum(steps, a_length), low = steps - minimum(steps, b_length);
  const auto is_past = [&](Value i) { return follows(i, steps - 1 - i); };
  if (grain > 1) {
    const Value above = grain * first_where((low + (grain - 1)) / grain, (high + (grain - 1)) / grain,
                                            [&](Value multiple) { return is_past(multiple * grain); });
    low = maximum(low + (grain - 1), above) - (grain - 1);
    high = minimum(high, above);
  }
  return first_where(low, high, is_past);
}

}  // namespace upsweep
