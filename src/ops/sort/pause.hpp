// A sort that lets other work see its records after its first passes, which may then give it a shorter input to sort
// instead.
#pragma once

#include "upsweep/ops/sorting.hpp"

namespace upsweep {

struct SortPause {
  /// Tells a kernel whether the sort should pause. The input may change only where `work` makes this false.
  std::function<Value()> is_wanted;
  /// Gets the records, in the order of the lowest two digits that vary, or of one if just two do. It gets none
  /// if there was no pause.
  std::function<Program(const Source& records)> work;
};

/// Sorts all of `records`, which start with the fields of `keys`. Only the chained schedule pauses, and only if at
/// least two digits vary.
Program sort_with_pause(const Target& target, const Types& keys, const Source& records, const Sink& sink,
                        SortStrategy strategy, const std::optional<SortPause>& pause);

}  // namespace upsweep
