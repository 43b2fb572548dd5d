// Operations that read a scan, or the totals of segments, as those are made. `view` is what the operation reads: a map
// of the handed-over results and of other sources, all at the same positions.
#pragma once

#include "collective/handover.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {

struct FusedScan {
  Source items;
  Monoid op;
  ScanProgramOptions options;
  Handover results;
};

/// The axis of a reduction that runs across the lines of a scan.
struct Crossing {
  Size length;
  std::optional<Size> inner;  ///< This counts the elements after that axis, unless there is just one.
  Size result_row;            ///< This counts the reduction's results after the scan's axis.
};

struct FusedTotals {
  struct Total {
    Source items;  ///< These may read the results of earlier totals.
    Monoid op;
    Handover results;
  };

  Segments segments;
  std::vector<Total> totals;
};

Program copy_of_scan_program(const Target& target, const FusedScan& scan, const Source& view, const Sink& sink);
/// The scan is flat, and starts from the front. The mask may read its results too.
Program select_of_scan_program(const Target& target, const FusedScan& scan, const Source& view, const Keep& keep,
                               const Sink& sink, const Sink& count, ScanStrategy strategy);
/// The scan runs along an axis, and has no keys.
Program reduce_of_scan_program(const Target& target, const FusedScan& scan, const Crossing& crossing,
                               const Source& view, const Sink& sink, const Monoid& op);
/// The segments are those of an axis, or of offsets. On a serial target they have no rows.
Program copy_of_totals_program(const Target& target, const FusedTotals& fused, const Source& view, const Sink& sink);

/// Whether `keep` holds, for each element.
Source flags_of(const Source& source, const Keep& keep);

struct SpreadTotals {
  Program program;  ///< This reduces the segments into scratch.
  Source totals;    ///< Each element has the total of its segment, or the identity if it lies in none.
};
SpreadTotals spread_totals(const Target& target, const Source& source, const Monoid& op, const Segments& segments);

/// Gives the number of items that go into each result of a reduction. The source has no length on the device.
Source segment_lengths(const Target& target, const Source& source, const Segments& segments);

}  // namespace upsweep
