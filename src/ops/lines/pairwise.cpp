// On a core, each block of a line is added up in a tree, and the blocks go to a running total. Where a line's elements
// are neighbours, the tree is made of vectors and shuffles. Where the lines are, each component of a vector has a line
// of its own, and a few rows at a time stream through the cache. Short lines get a component each in either layout.
//
// The tree of a whole block first joins its vectors and then halves the result, which takes the fewest shuffles. That
// of a last, shorter block joins neighbours, so that the identity that fills it up costs nothing across the lines. So
// does every tree of an operator that does not commute.
#include <numeric>

#include "collective/running_total.hpp"
#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/lines/lines.hpp"

namespace upsweep {
namespace {

using tuning::table::most_streams;

/// Gives the same operator, of which nothing else is known. So it is neither reordered nor compensated.
Monoid opaque(const Monoid& op) {
  return {[&op](const Record& a, const Record& b) { return op(a, b); }, op.types(), op.identity_bits()};
}

/// A part has just a few blocks, whose plain sum loses little.
Monoid running_operator(const LinePass& lines) { return lines.may_be_cut ? opaque(lines.op) : lines.op; }

/// `items` are vectors of consecutive elements, or single ones, and their number is a power of two.
Record reduce_pairwise(const Run& items, const Monoid& op) { return reduce_vectors(items, opaque(op)); }

/// Gives the vector from `first` on, with the identity from `end` on.
Record read_padded(const LinePass& lines, Value first, Value end) {
  const Source& items = lines.items;
  const u32 width = lines.shape.run;
  if (width == 1) return items.at_or(first < end, first, lines.op.identity());
  RecordVariable vectors(broadcast(lines.op.identity(), width));
  if_(first < end, [&] {
    if_(
        first + width <= items.length(), [&] { vectors = read_vector(items, first, width); },
        [&] { vectors = vectorized(width, [&](Value k) { return items.at(minimum(first + k, end - 1)); }); });
    vectors = where(ramp(Type::i32, width) < (end - first).as(Type::i32), vectors.get(), lines.op.identity());
  });
  return vectors;
}

Record reduce_along(const LinePass& lines, const SerialTile& part) {
  const u32 width = lines.shape.run, rounds = lines.shape.rounds;
  const Monoid running = running_operator(lines);
  RunningTotal total(running, running.identity());
  const auto read_block = [&](const std::function<Record(u32 offset)>& read) {
    Run vectors;
    for (u32 round = 0; round < rounds; ++round) vectors.push_back(read(round * width));
    return vectors;
  };
  const Value middle = part.end - part.size() % (width * rounds);
  if_(part.begin < middle, [&] {
    lines.items.within_lines({part.begin}, middle - part.begin, [&](const std::vector<Source>& near) {
      const auto add_whole = [&](Value first) {
        total.add(reduce_vectors(read_block([&](u32 offset) { return read_vector(near[0], first + offset, width); }),
                                 lines.op));
      };
      for_(part.begin, middle, add_whole, {.step = width * rounds, .unroll = 1});
    });
  });
  if_(middle < part.end, [&] {
    total.add(reduce_pairwise(read_block([&](u32 offset) { return read_padded(lines, middle + offset, part.end); }),
                              lines.op));
  });
  return total.get();
}

/// This is scalar code that takes the same steps for every line, so vectors can run across the lines.
Record reduce_short(const LinePass& lines, Value line) {
  const Size& width = lines.axis.length;
  const auto [most, multiple_of] = width.facts();
  // A constant pitch turns the vectors' gathers into shuffles.
  const Value length = most == multiple_of ? Value(most) : Value(width);
  const Monoid running = running_operator(lines);
  RunningTotal total(running, running.identity());
  const auto add_block = [&](Value first) {
    Run items;
    for (u32 i = 0; i < lines.shape.rounds; ++i) {
      const Cell cell{width, line, first + i};
      RecordVariable item(lines.op.identity());
      if_(cell.column < length, [&] { item = lines.items.read(line * length + cell.column, 1, {.cell = &cell})[0]; });
      items.push_back(item);
    }
    total.add(reduce_pairwise(items, lines.op));
  };
  for_(u64{0}, width, add_block, {.step = lines.shape.rounds, .unroll = 1});
  return total.get();
}

/// Gives the row of a whole block that reduce_vectors() has at a leaf of its tree.
Value row_at_leaf(const tuning::LineShape& shape, Value leaf) {
  Value row = leaf % shape.rounds * shape.run;
  for (u32 bit = 1; bit < shape.run; bit *= 2) row += leaf / (shape.rounds * bit) % 2 * (shape.run / 2 / bit);
  return row;
}

/// Reduces the `columns` of a part's rows, and writes their totals from `result` on.
void reduce_across(const Target& target, const LinePass& lines, const SerialTile& part, const SerialTile& columns,
                   Value result) {
  const Monoid op = running_operator(lines);
  const u32 block = lines.shape.run * lines.shape.rounds, streams = std::min(block, most_streams);
  const u32 room = lines.shape.columns;
  const Record nothing = RunningTotal::state_of(op, op.identity());
  const Sink states = fields_apart("totals", nothing.types(), room);
  const Sink subtrees = fields_apart("subtrees", op.types(), block / streams * room);
  const u32 width = tuning::pairwise_steps(target, lines.op).width;
  const auto least = static_cast<u32>(std::gcd(std::gcd(width, room), lines.row->facts().multiple_of));
  const auto for_each_column = [&](const std::function<void(Value)>& body) {
    SerialTile{u64{0}, columns.size()}.for_each(width, body, least);
  };

  for_each_column([&](Value k) { states.write(k, nothing); });
  part.for_each_part(block, [&](const SerialTile& rows) {
    rows.for_each_part(streams, [&](const SerialTile& few) {
      std::vector<Value> firsts;
      const Value is_shuffled = lines.op.commutative() && rows.size() == block;
      const Value shuffled = rows.begin + row_at_leaf(lines.shape, few.begin - rows.begin);
      for (u32 i = 0; i < streams; ++i) {
        const Value row =
            where(is_shuffled, shuffled + row_at_leaf(lines.shape, i), minimum(few.begin + i, few.end - 1));
        firsts.push_back(row * Value(*lines.row) + columns.begin);
      }
      lines.items.within_lines(firsts, columns.size(), [&](const std::vector<Source>& near) {
        for_each_column([&](Value k) {
          Run items;
          for (u32 i = 0; i < streams; ++i)
            items.push_back(where(i < few.size(), near[i].at(firsts[i] + k), op.identity()));
          subtrees.write((few.begin - rows.begin) / streams * room + k, reduce_pairwise(items, op));
        });
      });
    });
    for_each_column([&](Value k) {
      Run totals;
      for (u32 i = 0; i < block / streams; ++i)
        totals.push_back(subtrees.contents()->at_or(i * streams < rows.size(), i * room + k, op.identity()));
      states.write(k, RunningTotal::added(op, states.contents()->at(k), reduce_pairwise(totals, op)));
    });
  });
  for_each_column([&](Value k) { lines.write(result + k, {RunningTotal::total_of(op, states.contents()->at(k))}); });
}

}  // namespace

Program reduce_lines_on_cores(const Target& target, const LinePass& lines) {
  const Size parts = lines.axis.outer * lines.shape.parts;
  const tuning::LineTasks tasks = tuning::line_tasks(target, lines.shape, parts, lines.columns());
  const Size strips = ceil_div(lines.columns(), tasks.columns), count = parts * strips;
  return for_each_index(
      lines.row ? "reduce_across_lines" : "reduce_lines", target, ceil_div(count, tasks.together), [&](Value task) {
        const auto reduce_one = [&](Value index) {
          const Value which = quotient(index.as(lines.index_type), strips);
          const auto [begin, end] = lines.part(which);
          const SerialTile part{cast<u64>(begin), cast<u64>(end)};
          if (!lines.row) return lines.write(index, {reduce_along(lines, part)});
          const Value column = (index - which * Value(strips)) * Value(tasks.columns);
          reduce_across(target, lines, part, {column, minimum(column + Value(tasks.columns), Value(*lines.row))},
                        which * Value(*lines.row) + column);
        };
        const Value first = task * Value(tasks.together), end = minimum(first + Value(tasks.together), Value(count));
        if (lines.row || !tuning::are_side_by_side(target, lines.axis.length, lines.op))
          return for_(first, end, reduce_one, {.unroll = 1});
        SerialTile{first, end}.for_each(tuning::pairwise_steps(target, lines.op).width,
                                        [&](Value line) { lines.write(line, {reduce_short(lines, line)}); });
      });
}

}  // namespace upsweep
