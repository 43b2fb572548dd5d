// A team crosses a segment once for each of its totals, and once more for the results. The segment is short enough
// that all but the first of those reads come from the processor's own cache. On a serial target, a core is the team.
#pragma once

#include "ops/fused.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

/// What is common to all teams.
struct Keeping {
  /// Counts the columns that a lane has totals for.
  u32 columns() const { return fused.segments.row ? shape.run : 1; }

  const Target& target;
  const FusedTotals& fused;
  const Source& view;
  const Sink& sink;
  tuning::KeptShape shape;
};

class Team {
 public:
  /// Some rows, and the first of the calling lane's columns in them.
  struct Stretch {
    Value begin;
    Value end;
    Value column;
  };
  struct Segment {
    Stretch rows;
    Value has_totals;
  };
  using SegmentAt = std::function<Segment(Value index)>;
  /// For each of the first few totals, this has a record for each of the lane's columns.
  using Totals = std::vector<Run>;

  /// A team is `size` lanes that are `spacing` apart. Both are powers of two, and the same for the whole group.
  Team(const Keeping& keeping, Value size, Value spacing);

  /// Gives every member the total that comes after those that are `known`. The whole group calls this together.
  Run next_total(const Stretch& stretch, const Totals& known) const;
  void write(const Stretch& stretch, const Totals& totals) const;
  /// Does all of that for a whole segment. Unless it `has_totals`, the identities stand in for those.
  void keep(const Stretch& segment, Value has_totals) const;
  /// A core does so for each of the segments from `begin` up to `end`.
  void keep_on_core(Value begin, Value end, const SegmentAt& segment_at) const;

 private:
  /// Gets the runs of a block, and for each its position and whether it exists.
  using Visit = std::function<void(const std::vector<Run>&, const std::vector<Value>&, const std::vector<Value>&)>;

  void for_each_block(const Source& source, const Stretch& stretch, bool in_order, const Visit& visit) const;
  u32 longest_side_by_side() const;
  void keep_side_by_side(Value first, u32 count, const SegmentAt& segment_at) const;
  void knowing(std::span<const Run> totals, const Block& body) const;

  const Keeping& keeping_;
  std::optional<Size> row_;
  Value size_;
  Value spacing_;
  Value member_;
};

Program keep_lines(const Keeping& keeping);
Program keep_segments(const Keeping& keeping);

}  // namespace upsweep
