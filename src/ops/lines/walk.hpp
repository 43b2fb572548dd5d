// A scan along an axis in which neighbouring lanes take neighbouring lines. At each step they store their results, or
// else a team of them reduces across its lines and stores that total alone.
#pragma once

#include "ops/fused.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

struct LineScan {
  /// What a reduction across the lines adds.
  struct Across {
    const Crossing& axis;
    const Handover& results;
    const Source& view;
    const Monoid& op;
  };

  /// Where a group of lines starts, which is reduced to one line of results.
  struct Start {
    Value element;
    Value result;
  };

  Size lines() const { return axis.outer * row; }
  Value narrow(const Size& size) const { return Value(size).as(index_type); }
  /// `index` counts the lines of results, or without a reduction the scan's own.
  Start start_of(Value index) const;
  /// Gives what comes before the line that starts at this element.
  Record initial(Value element) const;
  /// Gives the position along the axis that a walk has reached after so many steps.
  Value place_after(Value steps) const { return options.reverse ? narrow(axis.length) - 1 - steps : steps; }

  Source items;  ///< These have the operator's types.
  const Monoid& op;
  const ScanProgramOptions& options;
  AxisSizes axis;
  Size row;
  Type index_type;
  const Sink& sink;
  std::optional<Across> across{};
};

/// `otherwise` takes over where lines are few, unless groups may wait for each other. It may be empty with a reduction.
Program scan_lines(const Target& target, const LineScan& scan, const std::function<Program()>& otherwise);

// That chooses among these.
Program walk_lines_in_lanes(const Target& target, const LineScan& scan);
Program scan_lines_in_tiles(const Target& target, const LineScan& scan);
Program walk_lines_on_cores(const Target& target, const LineScan& scan);
Program reduce_walked_lines_on_cores(const Target& target, const LineScan& scan);

}  // namespace upsweep
