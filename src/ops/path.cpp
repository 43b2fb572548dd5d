#include "ops/path.hpp"

#include "collective/heads.hpp"
#include "ops/each.hpp"
#include "ops/scan.hpp"
#include "ops/search.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

Path::Path(const Target& target, const Segmentation& segmentation, const Size& most)
    : segments(segmentation), prelude(segmentation.prelude) {
  if (segmentation.length) {
    cut_axis(*segmentation.length, most);
  } else {
    cut_merge_path(target, most);
  }
}

void Path::cut_axis(const Size& length, const Size& most) {
  const Size parts = maximum(ceil_div(length, most), 1), together = maximum(most / maximum(length, 1), 1);
  pieces = ceil_div(segments.count, together) * parts;
  splits = minimum(parts - 1, 1);
  start_ = [this, parts, together, part_length = ceil_div(length, parts)](Value index) {
    const Value each = segments.narrow(parts);
    const Value segment = minimum(index / each * segments.narrow(together), segments.narrow(segments.count));
    return Record{segment, segments.offset(segment) + index % each * segments.narrow(part_length)};
  };
}

void Path::cut_merge_path(const Target& target, const Size& most) {
  pieces = maximum(ceil_div(segments.items.capacity() / segments.columns() + segments.count, most), 1);
  const Buffer starts = Buffer::scratch("piece_starts", Layout::of(Types(2, segments.index_type)), pieces + 1);
  start_ = [starts](Value index) { return starts.load_record(index); };

  // Every search divides the same range in the same way, so even bad offsets give each segment to exactly one piece.
  const auto locate = [&](Value index, bool is_together) {
    const Value count = segments.count, lowest = segments.offset(0U), steps = index * Value(most) + lowest;
    const auto ends_after = [&](Value each) {
      const Value row = steps - 1 - each;
      return cast<i64>(maximum(segments.offset(each + 1), lowest)) > cast<i64>(row);
    };
    const Value segment =
        is_together ? first_where_together(count, ends_after) : first_where(u64{0}, count, ends_after);
    if_(!is_together || subgroup_lane() == 0, [&] {
      if_(index == 0, [&] { segments.check(0, 0); });
      starts.store(index, Record{segment, minimum(steps - segment, segments.offset(count))});
    });
  };
  // Pieces of rows are few, so each gets a subgroup, whose search waits for fewer loads.
  prelude = fuse({prelude, segments.row && !target.serial
                               ? kernel("locate_pieces", target, {pieces + 1, target.subgroup_size},
                                        [&] { locate(cast<u64>(group_index()), true); })
                               : for_each_number("locate_pieces", target, pieces + 1,
                                                 [&](Value index) { locate(index, false); })});
}

Piece Path::piece(Value index) const {
  index = index.as(segments.index_type);
  const Record from = start_(index), to = start_(index + 1);
  return {.index = index,
          .begin = from[1],
          .end = maximum(from[1], to[1]),
          .first = from[0],
          .last = to[0],
          .continues = index > 0 && segments.offset(from[0]) < from[1]};
}

Carries::Carries(const Target& target, const Path& path, const Monoid& op)
    : path_(path),
      flagged_(flagged(op, tuning::flag_type(target, op))),
      tails_(
          Buffer::scratch("tails", Layout::of(flagged_.types()), path.pieces * path.segments.columns() * path.splits)),
      leads_(Buffer::scratch("leads", Layout::of(op.types()), slots())) {}

void Carries::leave_tail(const Piece& piece, Value column, const Run& totals) const {
  const Value afresh = piece.last != piece.first || !piece.continues;
  if_(path_.splits, [&] {
    for (u32 k = 0; k < totals.size(); ++k) tails_.store(slot(piece, column + k), with_flag(totals[k], afresh));
  });
}

void Carries::leave_lead(const Piece& piece, Value column, const Run& totals) const {
  for (u32 k = 0; k < totals.size(); ++k) leads_.store(slot(piece, column + k), totals[k]);
}

Program Carries::scan(const Target& target, ScanStrategy strategy) const {
  const auto work = [&](const TileTask& task) { scan_tile(task, tails_, tails_, flagged_, false); };
  return only_if(path_.splits,
                 schedule_tiles(target, {"carries", tails_, tuning::carry_tiling(target, flagged_), flagged_, {}, work},
                                strategy));
}

Record Carries::before(const Piece& piece, Value column) const {
  return without_flag(tails_.load_record(slot(piece, column) - 1));
}

}  // namespace upsweep
