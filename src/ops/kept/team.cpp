#include "ops/kept/team.hpp"

#include <algorithm>

#include "collective/lanes.hpp"
#include "collective/running_total.hpp"
#include "ops/each.hpp"

namespace upsweep {

Team::Team(const Keeping& keeping, Value size, Value spacing)
    : keeping_(keeping),
      row_(keeping.fused.segments.row),
      size_(cast<u32>(size)),
      spacing_(cast<u32>(spacing)),
      member_(lane_index() >> trailing_zeros(spacing_) & (size_ - 1)) {}

void Team::knowing(std::span<const Run> totals, const Block& body) const {
  if (totals.empty()) return body();
  const Run& last = totals.back();
  keeping_.fused.totals[totals.size() - 1].results.during(
      [&](Value, u32 count) { return row_ ? last : Run(count, last[0]); },
      [&] { knowing(totals.first(totals.size() - 1), body); });
}

/// Members take the runs in turn, or a share each if those must be `in_order`. A run is some neighbours in a line, or
/// in a row. A lane past the end reads its first run again, which saves a branch. What lies outside the aligned
/// runs comes last.
void Team::for_each_block(const Source& source, const Stretch& stretch, bool in_order, const Visit& visit) const {
  const tuning::KeptShape& shape = keeping_.shape;
  const u32 rows = row_ ? 1 : shape.run;
  Value low = stretch.begin, high = stretch.end;
  if (shape.has_edges) {
    low = minimum(low + (0 - low) % rows, high);
    high = maximum(high - high % rows, low);
  }
  const Value share = in_order ? (((high - low) / rows + size_ - 1) >> trailing_zeros(size_)) * rows : Value(rows);
  const Value step = in_order ? Value(rows) : size_ * rows, begin = low + minimum(member_ * share, high - low);
  const Value end = in_order ? minimum(begin + share, high) : high;
  const auto read_block = [&](Value first) {
    std::vector<Run> runs;
    std::vector<Value> positions, exist;
    for (u32 round = 0; round < shape.rounds; ++round) {
      exist.push_back(round == 0 ? Value(true) : round * step < end - first);
      const Value own = where(exist.back(), first + round * step, first);
      positions.push_back(row_ ? own * Value(*row_).as(own.type()) + stretch.column : own);
      const Cell cell{row_.value_or(1), own, stretch.column};
      runs.push_back(source.read(positions.back(), shape.run, {.cell = row_ ? &cell : nullptr}));
    }
    visit(runs, positions, exist);
  };
  for_(begin, end, read_block, {.step = step * shape.rounds, .unroll = 1});
  if (!shape.has_edges) return;

  const Value before = cast<u32>(low - stretch.begin);
  const auto read_edge = [&](Value number) {
    const Value position = where(number < before, stretch.begin + number, high + (number - before));
    visit({source.read(position, 1)}, {position}, {Value(true)});
  };
  for_(member_, before + cast<u32>(stretch.end - high), read_edge, {.step = size_, .unroll = 1});
}

Run Team::next_total(const Stretch& stretch, const Totals& known) const {
  const FusedTotals::Total& wanted = keeping_.fused.totals[known.size()];
  const Monoid& op = wanted.op;
  if (keeping_.target.serial) {
    const SerialTile tile{cast<u64>(stretch.begin), cast<u64>(stretch.end)};
    const Steps steps = tuning::reduce_steps(keeping_.target, wanted.items, op);
    RecordVariable total(op.identity());
    knowing(known, [&] {
      wanted.items.within_lines({tile.begin}, tile.size(),
                                [&](const std::vector<Source>& near) { total = tile.reduce(near[0], op, steps); });
    });
    return {total};
  }

  std::vector<RunningTotal> running;
  for (u32 k = 0; k < keeping_.columns(); ++k) running.emplace_back(op, op.identity());
  const auto add_block = [&](const std::vector<Run>& runs, const std::vector<Value>&, const std::vector<Value>& exist) {
    for (std::size_t k = 0; k < running.size(); ++k) {
      Run items;
      for (std::size_t i = 0; i < runs.size(); ++i)
        items.push_back(where(exist[i], row_ ? runs[i][k] : reduce_run(runs[i], op), op.identity()));
      running[k].add(reduce_run(items, op));
    }
  };
  knowing(known, [&] { for_each_block(op.admit(wanted.items), stretch, !op.commutative(), add_block); });
  // Unrolled, the join saves 5% of the time. But for rows in segments it would add a third to the compiler's.
  return join_team(Run(running.begin(), running.end()), op, spacing_, size_, !row_ || keeping_.fused.segments.axis);
}

void Team::write(const Stretch& stretch, const Totals& totals) const {
  const Source& view = keeping_.view;
  const Sink& sink = keeping_.sink;
  if (keeping_.target.serial) {
    Geometry geometry = view.geometry();
    geometry.include(sink.geometry());
    const auto write_line = [&](const SerialTile& line) {
      const Source results = view.anchored(line.begin);
      const Sink output = sink.anchored(line.begin);
      const u32 width = keeping_.shape.run;
      // The last vector overlaps the one before. It is read first, since the results may replace the input.
      const auto write_vectors = [&] {
        const Record last = read_vector(results, line.end - width, width);
        for_(line.begin, line.end - width,
             [&](Value first) { write_vector(output, first, read_vector(results, first, width)); },
             {.step = width, .unroll = 1});
        write_vector(output, line.end - width, last);
      };
      if_(line.size() >= width, write_vectors,
          [&] { for_(line.begin, line.end, [&](Value i) { output.write(i, results.at(i)); }, {.unroll = 1}); });
    };
    const SerialTile tile{cast<u64>(stretch.begin), cast<u64>(stretch.end)};
    return knowing(totals, [&] { tile.for_each_line(geometry, write_line); });
  }
  const auto store = [&](const std::vector<Run>& runs, const std::vector<Value>& at, const std::vector<Value>& exist) {
    for (std::size_t i = 0; i < runs.size(); ++i) if_(exist[i], [&] { sink.write_run(at[i], runs[i]); });
  };
  knowing(totals, [&] { for_each_block(view, stretch, false, store); });
}

void Team::keep(const Stretch& segment, Value has_totals) const {
  Totals totals;
  const Stretch counted{segment.begin, where(has_totals, segment.end, segment.begin), segment.column};
  while (totals.size() < keeping_.fused.totals.size()) totals.push_back(next_total(counted, totals));
  // The results may replace what other members have read.
  subgroup_barrier();
  write(segment, totals);
}

/// Lines of one length cost no mispredicted branches, so they are crossed in vectors as soon as they fill one.
u32 Team::longest_side_by_side() const {
  return keeping_.fused.segments.axis ? keeping_.shape.run - 1 : tuning::table::longest_kept_side_by_side;
}

/// Each component of a vector walks a short segment of its own, which saves joining the components. All take as many
/// steps as the longest, and read that one's rows once their own have ended.
void Team::keep_side_by_side(Value first, u32 count, const SegmentAt& segment_at) const {
  const auto short_length = [&](const Stretch& rows) {
    return where(rows.end - rows.begin <= longest_side_by_side(), rows.end - rows.begin, 0U);
  };
  const Stretch leader = segment_at(first).rows;
  Variable steps(short_length(leader)), spare(leader.begin);
  const bool are_alike = keeping_.fused.segments.axis.has_value();
  const auto compare = [&](Value index) {
    const Stretch rows = segment_at(index).rows;
    spare = where(short_length(rows) > steps, rows.begin, spare.get());
    steps = maximum(steps, short_length(rows));
  };
  if (!are_alike) for_(first + 1, first + count, compare, {.unroll = 1});

  const Value all_steps = steps, spare_rows = spare;
  const auto keep_one = [&](Value k) {
    const Segment segment = segment_at(first + k);
    const Value length = short_length(segment.rows);
    const auto for_each_row = [&](const std::function<void(Value row, Value exists)>& body) {
      const auto visit = [&](Value i) {
        const Value exists = are_alike ? Value(true) : i < length;
        body(where(exists, segment.rows.begin, spare_rows) + i, exists);
      };
      for_(Value(0).as(length.type()), all_steps, visit, {.unroll = 1});
    };
    Totals totals;
    for (const FusedTotals::Total& each : keeping_.fused.totals) {
      const Monoid& op = each.op;
      RecordVariable total(op.identity());
      const auto add = [&](Value row, Value exists) {
        total = op(total, where(exists && segment.has_totals, op.admit(each.items.at(row)), op.identity()));
      };
      knowing(totals, [&] { for_each_row(add); });
      totals.push_back({total});
    }
    const auto store = [&](Value row, Value exists) {
      const Record result = keeping_.view.at(row);
      are_alike ? keeping_.sink.write(row, result) : if_(exists, [&] { keeping_.sink.write(row, result); });
    };
    knowing(totals, [&] { for_each_row(store); });
  };
  if_(all_steps > 0, [&] { for_each_component(count, keep_one); });
}

void Team::keep_on_core(Value begin, Value end, const SegmentAt& segment_at) const {
  SerialTile{cast<u64>(begin), cast<u64>(end)}.for_each_run(
      std::min(keeping_.shape.run, tuning::table::kept_side_by_side),
      [&](Value first, u32 count) { keep_side_by_side(first, count, segment_at); });
  const auto keep_long = [&](Value index) {
    const Segment segment = segment_at(index);
    if_(segment.rows.end - segment.rows.begin > longest_side_by_side(),
        [&] { keep(segment.rows, segment.has_totals); });
  };
  for_(begin, end, keep_long, {.unroll = 1});
}

Program keep_lines(const Keeping& keeping) {
  const Target& target = keeping.target;
  const AxisSizes& axis = keeping.fused.segments.axis.value();
  const std::optional<Size>& row = keeping.fused.segments.row;
  const tuning::KeptShape& shape = keeping.shape;
  const Type type = tuning::count_type(target, keeping.view.capacity());
  const auto narrow = [&](const Size& size) { return Value(size).as(type); };
  const Size strips = row ? *row / shape.run : 1, teams = axis.outer * strips;
  const Size size = tuning::line_team(target, shape, axis.length, row.has_value());
  const Size together = target.serial ? tuning::kept_lines(target, axis.length) : shape.tiling.group_size / size;
  return kernel("keep_lines", target, shape.tiling.grid(ceil_div(teams, together)), [&] {
    const Team team(keeping, size, row ? together : 1);
    const auto line_at = [&](Value number) {
      const Value index = number.as(type), outer = quotient(index, strips);
      const Value begin = where(index < teams, outer * narrow(axis.length), 0U);
      const Value end = where(index < teams, begin + narrow(axis.length), 0U);
      return Team::Segment{{begin, end, (index - outer * narrow(strips)) * shape.run}, true};
    };
    const Value first = group_index() * narrow(together);
    if (target.serial) return team.keep_on_core(first, minimum(first + narrow(together), narrow(teams)), line_at);
    team.keep(line_at(first + (row ? lane_index() & (narrow(together) - 1) : quotient(lane_index(), size))).rows, true);
  });
}

Program copy_of_totals_program(const Target& target, const FusedTotals& fused, const Source& view, const Sink& sink) {
  Types totals;
  for (const FusedTotals::Total& each : fused.totals)
    totals.insert(totals.end(), each.op.types().begin(), each.op.types().end());
  const bool all_commute = std::ranges::all_of(fused.totals, [](const auto& each) { return each.op.commutative(); });
  const Keeping keeping{target, fused, view, sink,
                        tuning::kept_shape(target, fused.segments, view, totals, all_commute)};
  return fused.segments.axis ? keep_lines(keeping) : keep_segments(keeping);
}

}  // namespace upsweep
