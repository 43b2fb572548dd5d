// One lane walks down the rows of a piece, with a running total for each of a few columns. On a GPU, neighbouring
// lanes take neighbouring columns, so their accesses coalesce. A core takes as many columns as its cache holds.
//
// Pieces are long, to keep their carries few, so long segments would occupy few lanes. To reduce those, a group's lanes
// form a team, in which each takes a share of the rows.
#pragma once

#include "collective/records.hpp"
#include "ops/path.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

class Walker {
 public:
  /// Gets the totals of consecutive columns, and may change them.
  using Columns = std::function<void(Value column, Run& totals)>;
  /// Gets those totals, and the items of one row in the same columns, of which the first is at `element`.
  using Step = std::function<void(Value element, Value column, const Run& items, Run& totals)>;

  /// A launch with a walker for each piece and each strip of columns. For a reduction there are several, which take
  /// the piece's segments in turn. With `team_lanes`, each of those is a group of so many.
  static Program launch(std::string name, const Target& target, const Path& path, const Monoid& op, tuning::Walk walk,
                        const std::function<void(Walker&)>& body, u32 team_lanes = 0);

  /// A core evaluates the first `fields` of the piece's items into its cache, and reduces them from there. The piece
  /// has at most `room` items, and no columns.
  void stage(std::size_t fields, u32 room);

  void update(const Columns& body);
  void walk(Value begin, Value end, const Step& step);
  /// Sets the totals to those of the rows from `begin` to `end`.
  void reduce(Value begin, Value end);
  /// Calls `body` on the part that the piece has of each of this walker's segments, its tail included.
  void for_each_segment(const std::function<void(Value segment, Value begin, Value end)>& body) const;

  /// Tells whether this lane is to store its totals, which all of a team's have.
  Value leads() const { return team_ ? team_->leads : Value(true); }

  const Piece piece;

 private:
  struct Team {
    Value spacing;  ///< The lanes that have the same columns are so far apart.
    Value leads;
  };

  /// Gets the states of the RunningTotals of consecutive columns, and may change them.
  void update_states(const Columns& body);
  Walker(const Target& target, const Segmentation& segmentation, const Monoid& op, const tuning::Strip& strip,
         const Piece& own, Value column);
  Value strip_width() const;
  void reduce_block(const SerialTile& rows, Value is_first) const;
  void walk_rows(Value first, u32 count, std::optional<Value> end, const Step& step);

  const Target& target_;
  const Segmentation& segmentation_;
  const Monoid& op_;
  Source items_;
  tuning::Strip strip_;
  Value column_;
  Value turn_ = 0U;   ///< This is the walker's number among those that share its strip of the piece,
  Value turns_ = 1U;  ///< and this is how many do.
  std::optional<Team> team_;
  std::optional<RunVariable> in_registers_;
  std::optional<Sink> in_memory_;
};

}  // namespace upsweep
