// The sort that other operations start with. It may let them see its records after its first passes, and they may then
// give it a shorter input to sort instead.
#pragma once

#include "ops/derived_sources.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

/// Only the chained schedule pauses, and only if at least two digits vary.
struct SortPause {
  /// Tells a kernel whether the sort should pause. The input may change only where `work` makes this false.
  std::function<Value()> is_wanted;
  /// Gets the records, in the order of the lowest two digits that vary, or of one if just two do. It gets none
  /// if there was no pause.
  std::function<Program(const Source& records)> work;
};

struct SortedInScratch {
  Program program;
  Source keys;
  Source values;
};

/// `values` is as long as `keys`, or has no fields.
SortedInScratch sort_into_scratch(const Target& target, const Source& keys, const Source& values,
                                  ScanStrategy strategy = ScanStrategy::automatic,
                                  const std::optional<SortPause>& pause = {});

inline Source without_fields(const Source& source) {
  return source.replaced({}, [](Value, u32 count) { return Run(count); });
}

/// Gives the position of each element, in the narrowest type that holds all.
inline Source narrow_positions(const Target& target, const Source& source) {
  return positions_of(source).as({tuning::count_type(target, source.capacity())}).limited_to(source);
}

}  // namespace upsweep
