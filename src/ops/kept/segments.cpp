// Each piece of the merge path keeps the segments that end in it, unless they are long. Teams of a size that suits the
// mean length go first. They list the segments that are far longer, and larger teams take those in two more turns.
//
// A long segment is shared among its pieces instead. For each total, a launch before reduces their parts of it, and a
// scan joins those. So only long segments are read from memory more than once.
#include "collective/lanes.hpp"
#include "ops/each.hpp"
#include "ops/kept/team.hpp"
#include "ops/path.hpp"

namespace upsweep {
namespace {

Segmentation covering(const Keeping& keeping) {
  const FusedTotals::Total& first = keeping.fused.totals[0];
  Segmentation segments(keeping.target, first.items, keeping.fused.segments, first.op);
  segments.check_ahead(keeping.target);
  segments.cover_all();
  return segments;
}

class KeptSegments {
 public:
  explicit KeptSegments(const Keeping& keeping) : keeping_(keeping) {}

  Program build() && {
    std::vector<Program> steps{path_.prelude};
    for (const FusedTotals::Total& each : keeping_.fused.totals) {
      const Carries parts(keeping_.target, path_, each.op);
      steps.push_back(launch("reduce_long_segments", [&](const Piece& piece) { reduce_long(piece, parts); }));
      steps.push_back(parts.scan(keeping_.target, {}));
      long_ones_.push_back(parts);
    }
    steps.push_back(launch("keep_segments", [&](const Piece& piece) {
      keep_short(piece);
      for_each_long(piece, [&](const Team& team, Value segment, const Team::Stretch& part) {
        team.write(part, totals_of_long(segment));
      });
    }));
    return fuse(steps);
  }

 private:
  Program launch(const char* name, const std::function<void(const Piece&)>& body) {
    const Size bands = ceil_div(strips_, teams_.spacing);
    return kernel(name, keeping_.target, keeping_.shape.tiling.grid(path_.pieces * bands), [&] {
      const Value index = quotient(group_index(), bands), spacing = narrow(teams_.spacing);
      const Value strip = (group_index() - index * narrow(bands)) * spacing + (lane_index() & (spacing - 1));
      has_columns_ = strip < narrow(strips_);
      column_ = minimum(strip, narrow(strips_) - 1) * keeping_.shape.run;
      body(path_.piece(index));
    });
  }

  Value narrow(const Size& size) const { return segments_.narrow(size); }
  Value length_of(Value segment) const { return segments_.offset(segment + 1) - segments_.offset(segment); }
  Value is_long(Value segment) const { return length_of(segment) > narrow(teams_.longest); }
  /// The first and the last segment have the rows that the offsets leave out.
  Value has_totals(Value segment) const { return segment > 0 && segment + 1 < narrow(segments_.count); }

  Team::Stretch stretch(Value exists, Value begin, Value end) const {
    return {begin, where(exists && has_columns_, end, begin), column_};
  }

  /// Calls `body` on the piece's part of its first segment and of its last, if those are long. No other can be.
  void for_each_long(const Piece& piece,
                     const std::function<void(const Team&, Value, const Team::Stretch&)>& body) const {
    const Team team(keeping_, keeping_.shape.tiling.group_size / teams_.spacing, teams_.spacing);
    const auto visit = [&](Value segment) {
      if_(is_long(segment), [&] {
        const Value begin = maximum(segments_.offset(segment), piece.begin);
        body(team, segment, stretch(true, begin, maximum(minimum(segments_.offset(segment + 1), piece.end), begin)));
      });
    };
    for_(piece.first, piece.last + 1, visit, {.step = maximum(piece.last - piece.first, 1U), .unroll = 1});
  }

  Team::Totals totals_of_long(Value segment) const {
    const Piece last = path_.piece((cast<u64>(segment) + segments_.offset(segment + 1)) / Value(teams_.piece));
    Team::Totals totals;
    for (const Carries& parts : long_ones_) {
      const Monoid& op = keeping_.fused.totals[totals.size()].op;
      Run& run = totals.emplace_back();
      for (u32 k = 0; k < keeping_.columns(); ++k) {
        const Record lead = parts.lead(last, column_ + k);
        run.push_back(where(has_totals(segment), op(parts.before(last, column_ + k), lead), op.identity()));
      }
    }
    return totals;
  }

  void reduce_long(const Piece& piece, const Carries& parts) const {
    const Monoid& op = keeping_.fused.totals[long_ones_.size()].op;
    const Value stores = has_columns_ && lane_index() < narrow(teams_.spacing);
    if_(stores, [&] { parts.leave_tail(piece, column_, Run(keeping_.columns(), op.identity())); });
    for_each_long(piece, [&](const Team& team, Value segment, const Team::Stretch& part) {
      const Run totals = team.next_total(part, totals_of_long(segment));
      const auto keep_lead = [&] { parts.leave_lead(piece, column_, totals); };
      if_(stores, [&] { if_(segment < piece.last, keep_lead, [&] { parts.leave_tail(piece, column_, totals); }); });
    });
  }

  void keep_short(const Piece& piece) const {
    if (!keeping_.target.serial) return keep_short_in_turns(piece);
    Team(keeping_, 1U, 1U).keep_on_core(piece.first, piece.last, [&](Value segment) -> Team::Segment {
      return {stretch(!is_long(segment), segments_.offset(segment), segments_.offset(segment + 1)),
              has_totals(segment)};
    });
  }

  void keep_short_in_turns(const Piece& piece) const {
    constexpr u32 turns = std::tuple_size_v<decltype(teams_.sizes)>;
    const Buffer lists = Buffer::shared("lists", layout_of<u32>(), (turns - 1) * teams_.most_listed);
    const Buffer list_lengths = Buffer::shared("list_lengths", layout_of<u32>(), turns);
    across_group(turns, [&](Value turn) { list_lengths.store(turn, 0); });
    barrier();
    Variable count(cast<u32>(piece.last - piece.first));
    const auto take_turn = [&](Value turn) {
      const auto& [usual, larger, all] = teams_.sizes;
      const Value size = cast<u32>(where(turn == 0, Value(usual), where(turn == 1, Value(larger), Value(all))));
      const Value lanes = size * cast<u32>(Value(teams_.spacing)), shift = trailing_zeros(lanes);
      const Value most = where(turn + 1 < turns, size * teams_.lane_rows, cast<u32>(Value(teams_.longest)));
      const Team team(keeping_, size, teams_.spacing);
      const auto next_segments = [&](Value first) {
        const Value own = first + (lane_index() >> shift);
        Variable number(minimum(own, count - 1));
        if_(turn > 0, [&] { number = lists.load((turn - 1) * teams_.most_listed + number); });
        const Value segment = piece.first + number, begin = segments_.offset(segment),
                    end = segments_.offset(segment + 1);
        const Value is_left = own < count && end - begin > most && end - begin <= narrow(teams_.longest);
        if_(is_left && (lane_index() & (lanes - 1)) == 0, [&] {
          const Value place = list_lengths.atomic_update(Op::add, turn, 1, {.scope = Scope::group});
          lists.store(turn * teams_.most_listed + place, number);
        });
        team.keep(stretch(own < count && end - begin <= most, begin, end), has_totals(segment));
      };
      for_(0U, count, next_segments, {.step = group_size() >> shift, .unroll = 1});
      barrier();
      count = list_lengths.load(turn);
    };
    for_(0U, turns, take_turn, {.unroll = 1});
  }

  const Keeping& keeping_;
  Segmentation segments_ = covering(keeping_);
  Size strips_ = segments_.row ? *segments_.row / keeping_.shape.run : 1;
  tuning::SegmentTeams teams_ = tuning::segment_teams(
      keeping_.target, keeping_.shape, segments_.items.capacity() / segments_.columns(), segments_.count, strips_);
  Path path_{keeping_.target, segments_, teams_.piece};
  std::vector<Carries> long_ones_;  ///< Each total so far has the pieces' parts of the long segments here.
  // These are the calling lane's, in the kernel that is being built.
  Value has_columns_;
  Value column_;
};

}  // namespace

Program keep_segments(const Keeping& keeping) { return KeptSegments(keeping).build(); }

}  // namespace upsweep
