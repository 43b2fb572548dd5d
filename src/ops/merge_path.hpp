// The merge path (Green, Odeh and Birk, 2014). A merge of two sorted lists walks through the grid of their pairs, and a
// binary search along a diagonal finds where it is after any number of steps. So it can be cut into equal pieces.
#pragma once

#include "ops/search.hpp"

namespace upsweep {

struct SortedList {
  std::function<Record(Value index)> at;
  Value length;
};

/// Gives the position in each list after so many `steps`. It reads only elements that exist.
///
/// Searches whose `steps` are multiples of one `grain` look first at the multiples of it alone. In memory they then
/// share most of their cache lines, and on chip an odd grain keeps them on different banks.
inline Record merge_path(Value steps, const SortedList& a, const SortedList& b, const Comparison& before, u32 grain) {
  Value high = minimum(steps, a.length), low = steps - minimum(steps, b.length);
  const auto is_past = [&](Value i) { return before(b.at(steps - 1 - i), a.at(i)); };
  if (grain > 1) {
    const Value above = grain * first_where((low + (grain - 1)) / grain, (high + (grain - 1)) / grain,
                                            [&](Value multiple) { return is_past(multiple * grain); });
    low = maximum(low + (grain - 1), above) - (grain - 1);
    high = minimum(high, above);
  }
  const Value taken = first_where(low, high, is_past);
  return {taken, steps - taken};
}

}  // namespace upsweep
