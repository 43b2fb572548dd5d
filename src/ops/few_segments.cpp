// Reduces a few segments in one launch, because the time of a short input is that of its launches.
//
// A short segment has a group to itself. Long ones are shared out: marks lie at even steps along the input, so each
// long segment holds at least one, and each mark's group takes the part from there on. The last of those groups to
// finish joins the parts. No group waits for another, and the order of operations is fixed.
#include "collective/heads.hpp"
#include "collective/lanes.hpp"
#include "collective/range.hpp"
#include "collective/state.hpp"
#include "ops/each.hpp"
#include "ops/segmented.hpp"
#include "ops/tuning.hpp"

namespace upsweep {
namespace {

Program reduce_by_marks(const Target& target, const Segmentation& segments, const Sink& sink, const Monoid& op,
                        bool are_long) {
  const Size& length = segments.items.capacity();
  const tuning::FewSegments shape = tuning::few_segments(target, length, op, are_long);
  const Size marks = ceil_div(length, shape.step) * is_above(length, shape.step);

  // Each mark leaves its part, which is flagged if it opens its segment, and the segment that it closes, or `count`.
  const Monoid stretches = flagged(op);
  const Buffer parts = Buffer::scratch("parts", Layout::of(stretches.types()), marks);
  const Buffer endings = Buffer::scratch("endings", Layout::of({segments.index_type}), marks);
  const auto join_parts = [&] {
    const auto write_ended = [&](Value mark, const Record& /*before*/, const Record& total) {
      const Value ending = endings.load(mark);
      if_(ending < segments.count, [&] { sink.write(ending, without_flag(total)); });
    };
    const auto part_at = [&](Value mark) { return parts.load_record(mark); };
    scan_in_group(cast<u32>(Value(marks)), shape.joined, stretches, part_at, write_ended);
  };

  return kernel("reduce_few_segments", target, shape.tiling.grid(marks + maximum(segments.count, 1)), [&] {
    // Find the group's segment. A mark that lies in none gets the next, or else `count`.
    const Value index = group_index().as(segments.index_type), is_mark = index < segments.narrow(marks);
    const Value count = segments.narrow(segments.count), step = segments.narrow(shape.step), mark = index * step;
    Variable segment(index - segments.narrow(marks));
    const auto ends_after_mark = [&](Value each) { return segments.offset(each + 1) > mark; };
    if_(is_mark, [&] { segment = first_where_together(count, ends_after_mark); });

    // Reduce the group's share of it, unless the other kind of group has the segment.
    const Value next = minimum(segment + 1, count), begin = segments.offset(segment);
    const Value end = maximum(segments.offset(next), begin), is_long = end - begin > step;
    const Value opens = !is_mark || mark - begin < step, closes = !is_mark || end - mark <= step;
    const Value is_own = where(is_mark, is_long && begin <= mark && mark < end, !is_long);
    const Value from = where(opens, begin, mark), to = where(is_own, where(closes, end, mark + step), from);
    const Record total = reduce_range(segments.items, op, shape.tiling, from, to);

    const auto leave_part = [&] {
      if_(lane_index() == 0, [&] {
        parts.store(index, with_flag(total, opens));
        endings.store(index, where(is_own && closes, segment.get(), count));
      });
      if_(state::arrives_last(segments.narrow(marks), is_own), join_parts);
    };
    if_(is_mark, leave_part, [&] {
      if_(lane_index() == 0, [&] {
        segments.check(segment, minimum(segment + 1, count));
        if_(is_own && segment < segments.count, [&] { sink.write(segment, total); });
      });
    });
  });
}

}  // namespace

Program reduce_few_segments(const Target& target, const Segmentation& segments, const Sink& sink, const Monoid& op) {
  const auto build = [&](bool are_long) { return reduce_by_marks(target, segments, sink, op, are_long); };
  const Size are_long = tuning::has_long_segments(target, segments.items.capacity(), segments.count);
  return fuse({segments.prelude, either(are_long, [&] { return build(true); }, [&] { return build(false); })});
}

}  // namespace upsweep
