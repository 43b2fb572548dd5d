#include "ops/sort/division.hpp"

#include "ops/derived_sources.hpp"
#include "ops/each.hpp"
#include "ops/tuning/table.hpp"

namespace upsweep {

Division::Division(const Target& target, const Source& records, const AxisSizes& lines, u32 window_size, u32 piece,
                   const Size& longest_short) {
  const Size count = lines.outer, length = lines.length, is_long = is_above(length, longest_short);
  // Few lines are spread over the processors, rather than filling windows.
  const Size together =
      maximum(minimum(Size(window_size) / length, count / (tuning::table::least_windows * target.processors)), 1);
  const Size siblings = ceil_div(length, piece);
  windows = ceil_div(count, together) * (1 - is_long);
  pieces = count * siblings * is_long;

  offset = [=](Value segment) { return minimum(segment * Value(length), records.length()); };
  window = [=, offset = offset](Value index) {
    const Value first = cast<u64>(index) * Value(together), last = minimum(first + Value(together), Value(count));
    return SortWindow{offset(first), offset(last), first, last};
  };
  segment_code = [=](const SortWindow&, Value local) { return local / cast<u32>(Value(length)); };
  with_piece = [=, offset = offset](Value index, const auto& body) {
    const Value each = cast<u32>(Value(siblings));
    const Value line = count.facts().most > 1 ? cast<u64>(index / each) : Value(u64{0}), rank = index - line * each;
    const Value end = offset(line + 1), begin = minimum(offset(line) + rank * piece, end);
    body({begin, minimum(begin + piece, end), offset(line), line * each, cast<u64>(each), rank, end, offset(line)});
  };
}

// The input is cut into cells as long as a piece. A window is the short segments that begin in one cell. A cell meets
// at most two long ones, those around its two ends, so it has two slots.
Division::Division(const Target& target, const Source& records, const Source& offsets, u32 piece,
                   const Size& longest_short, bool checks_offsets)
    : windows(maximum(ceil_div(records.capacity(), piece), 1)),
      pieces(2 * windows * is_above(records.capacity(), longest_short)) {
  Segmentation segments(target, positions_of(records).limited_to(records), {.offsets = offsets},
                        Monoid(Op::add, {Type::u64}));
  if (checks_offsets) segments.check_ahead(target);
  offset = [segments](Value segment) { return cast<u64>(segments.offset(segment)); };

  // The segment around the start of each cell, as its begin, end and number. It is empty where there is none.
  const Buffer around = Buffer::scratch("around_cells", Layout::of(Types(3, Type::u64)), windows + 1);
  const auto locate = [&](Value cell) {
    const Value position = cell * piece, count = segments.count;
    const Value segment = first_where(u64{0}, count, [&](Value each) { return offset(each + 1) > position; });
    const Value begin = offset(segment), end = offset(minimum(segment + 1, count));
    around.store(cell, Record{begin, where(begin > position, begin, end), segment});
  };
  prelude = fuse({segments.prelude, for_each_number("locate_cells", target, around.size(), locate)});

  window = [=](Value index) {
    const Value cell = cast<u64>(index);
    const Record from = around.load_record(cell), to = around.load_record(cell + 1);
    const Value skips = from[0] < cell * piece && from[0] < from[1];
    const Value takes = to[0] < (cell + 1) * piece && to[0] < to[1] && to[1] - to[0] <= longest_short;
    const Value begin = where(skips, from[1], from[0]), first = from[2] + skips;
    return SortWindow{begin, maximum(where(takes, to[1], to[0]), begin), first, maximum(to[2] + takes, first)};
  };
  segment_code = [offset = offset](const SortWindow& own, Value local) {
    const Value position = own.begin + local;
    const Value segment = first_where(own.first, own.last - 1, [&](Value each) { return offset(each + 1) > position; });
    // Numbers have fewer digits than positions, unless there are many empty segments.
    const Value numbered = own.last - own.first <= own.end - own.begin;
    return cast<u32>(where(numbered, segment - own.first, offset(segment) - own.begin));
  };
  with_piece = [=](Value index, const auto& body) {
    const Value cell = cast<u64>(index / 2), start = cell * piece, is_second = index % 2 == 1;
    const Record segment = around.load_record(cell + is_second);
    const Value begin = segment[0], end = segment[1];
    if_(end - begin > longest_short && (!is_second || (begin > start && begin < start + piece)), [&] {
      const Value first_cell = begin / piece;
      body({maximum(begin, start), minimum(end, start + piece), begin, 2 * first_cell + (begin % piece != 0),
            (end - 1) / piece - first_cell + 1, cell - first_cell, end, first_cell * piece});
    });
  };
  for_uncovered = [=, offset = offset](Value cell, const auto& body) {
    const Value begin = cast<u64>(cell) * piece, end = minimum(begin + piece, records.length());
    body(begin, minimum(end, offset(0U)));
    body(maximum(begin, offset(segments.count)), end);
  };
}

}  // namespace upsweep
