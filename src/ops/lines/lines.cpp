// Reduces each line of an axis. The order of operations depends on the length and the number of the lines, and not on
// whether a line's elements are neighbours in memory or the lines are. So the caller may pass a transposed input the
// way that it lies, and floats round as they would for a dense copy.
//
// Where lines are too few to occupy the device, each is cut into parts, and a second launch reduces their totals.
#include "ops/lines/lines.hpp"

#include "ops/each.hpp"
#include "ops/segmented.hpp"

namespace upsweep {

LinePass::Part LinePass::part(Value index) const {
  const Value outer = quotient(index, shape.parts);
  const Value begin = minimum((index - outer * narrow(shape.parts)) * narrow(shape.part_length), narrow(axis.length));
  const Value first = outer * narrow(axis.length) + begin;
  return {first, first + minimum(narrow(axis.length) - begin, narrow(shape.part_length))};
}

Program reduce_lines(const Target& target, const Segmentation& segments, u32 item_bytes, const Sink& sink,
                     const Monoid& op) {
  const auto reduce = target.serial ? reduce_lines_on_cores : reduce_lines_in_teams;
  const AxisSizes axis{segments.count, segments.length.value()};
  const tuning::LineShape shape = tuning::line_shape(target, segments.items, op, item_bytes, axis, segments.row, true);
  const Size are_cut = is_above(shape.parts, 1);
  const Buffer partials =
      Buffer::scratch("partials", Layout::of(op.types()), axis.outer * shape.parts * segments.columns() * are_cut);
  const Type index_type = tuning::count_type(target, maximum(segments.items.capacity(), sink.capacity()));

  const auto write = [&](Value first, const Run& totals) { sink.write_run(first, totals); };
  const auto write_part = [&](Value first, const Run& totals) {
    if (are_cut.facts().most == 0) return write(first, totals);
    if_(are_cut, [&] { partials.store_run(first, totals); }, [&] { write(first, totals); });
  };
  const Program parts = reduce(target, {segments.items, axis, segments.row, op, shape, index_type, write_part, true});
  const auto join_parts = [&] {
    const AxisSizes of_parts{axis.outer, shape.parts};
    const auto joining = tuning::line_shape(target, segments.items, op, item_bytes, of_parts, segments.row, false);
    return reduce(target, {partials, of_parts, segments.row, op, joining, index_type, write, false});
  };
  return fuse({segments.prelude, parts, built_if(are_cut, join_parts)});
}

}  // namespace upsweep
