#include "ops/walker.hpp"

#include "collective/lanes.hpp"
#include "collective/running_total.hpp"

namespace upsweep {

Program Walker::launch(std::string name, const Target& target, const Path& path, const Monoid& op, tuning::Walk walk,
                       const std::function<void(Walker&)>& body, u32 team_lanes) {
  const Segmentation& segmentation = path.segments;
  const tuning::Strip strip = tuning::strip(target, segmentation.row, op, walk);
  const Size strips = ceil_div(segmentation.columns(), strip.columns);
  const Size turns = walk == tuning::Walk::reduce ? tuning::piece_walkers(target, segmentation.count, path.pieces) : 1;
  // A team takes a band of strips, which are side by side in each of its subgroups.
  const Size band = team_lanes > 0 ? tuning::covering_lanes(strips, target.subgroup_size) : 1;
  const Size bands = ceil_div(strips, band), walkers = path.pieces * turns * bands;
  Tiling tiling = tuning::task_tiling(target);
  if (team_lanes > 0) tiling.group_size = team_lanes;
  if (strip.lanes > 0) tiling.groups_per_processor = strip.lanes / tiling.group_size;
  const Size groups = team_lanes > 0 ? walkers : ceil_div(walkers, tiling.group_size);
  return kernel(std::move(name), target, tiling.grid(groups), [&] {
    const Value index = team_lanes > 0 ? cast<u64>(group_index()) : global_index();
    const Value rest = quotient(index, bands), own = quotient(rest, turns);
    Value number = index - rest * Value(bands);
    std::optional<Team> team;
    if (team_lanes > 0) {
      const Value spacing = cast<u32>(Value(band));
      number = number * spacing + (lane_index() & (spacing - 1));
      team = {spacing, lane_index() < spacing && number < Value(strips)};
      number = minimum(number, Value(strips) - 1);
    }
    if_(index < walkers, [&] {
      Walker walker(target, segmentation, op, strip, path.piece(own), number * strip.columns);
      walker.turn_ = cast<u32>(rest - own * Value(turns));
      walker.turns_ = cast<u32>(Value(turns));
      walker.team_ = team;
      body(walker);
    });
  });
}

Walker::Walker(const Target& target, const Segmentation& segmentation, const Monoid& op, const tuning::Strip& strip,
               const Piece& own, Value column)
    : piece(own),
      target_(target),
      segmentation_(segmentation),
      op_(op),
      items_(segmentation.items),
      strip_(strip),
      column_(column) {
  const Record nothing = RunningTotal::state_of(op, op.identity());
  if (!target.serial || !segmentation.row) {
    in_registers_.emplace(strip.columns, nothing);
    return;
  }
  const Sink& states = in_memory_.emplace(fields_apart("totals", nothing.types(), strip.columns));
  for_(u64{0}, strip_width(), [&](Value k) { states.write(k, nothing); });
}

Value Walker::strip_width() const { return minimum(Value(segmentation_.columns()) - column_, strip_.columns); }

void Walker::stage(std::size_t fields, u32 room) {
  const Source all = items_, kept = all.map([fields](const Record& item) { return first_fields(item, fields); });
  const Sink staged = fields_apart("staged", kept.types(), room);
  const Value begin = cast<u64>(piece.begin);
  const Work work = work_of([&](Value index) { kept.anchored(u64{0}).at(index); });
  SerialTile{begin, cast<u64>(piece.end)}.for_each_line(kept.geometry(), [&](const SerialTile& line) {
    line.for_each(tuning::element_width(target_, work),
                  [&](Value index) { staged.write(index - begin, kept.anchored(line.begin).at(index)); });
  });
  items_ = all.replaced(all.types(), [=](Value first, u32 count) {
    Run run = staged.contents()->read(first - begin, count, {.aligned = false});
    for (u32 k = 0; k < count && fields < all.types().size(); ++k)
      run[k] = joined(run[k], fields_after(all.at(first + k), fields));
    return run;
  });
}

void Walker::update_states(const Columns& body) {
  if (in_memory_) {
    for_(u64{0}, strip_width(), [&](Value k) {
      Run states{in_memory_->contents()->at(k)};
      body(column_ + k, states);
      in_memory_->write(k, states[0]);
    });
    return;
  }
  Run states = in_registers_->get();
  body(column_, states);
  in_registers_->set(states);
}

void Walker::update(const Columns& body) {
  update_states([&](Value column, Run& states) {
    for (Record& each : states) each = RunningTotal::total_of(op_, each);
    body(column, states);
    for (Record& each : states) each = RunningTotal::state_of(op_, each);
  });
}

/// With an `end`, the rows from there on are left out. The last is read again in their place, which saves a branch.
void Walker::walk_rows(Value first, u32 count, std::optional<Value> end, const Step& step) {
  const Size columns = segmentation_.columns();
  std::vector<Value> numbers, starts;
  for (u32 i = 0; i < count; ++i) {
    numbers.push_back(end ? minimum(first + i, *end - 1) : first + i);
    starts.push_back(cast<u64>(numbers[i]) * Value(columns) + column_);
  }
  const auto step_all = [&](const std::vector<Source>& sources, Value column, Run& states) {
    Run totals;
    for (const Record& state : states) totals.push_back(RunningTotal::total_of(op_, state));
    // All rows are read before any step, which may write over them.
    const auto element = [&](u32 i) { return cast<u64>(numbers[i]) * Value(columns) + column; };
    std::vector<Run> rows;
    for (u32 i = 0; i < count; ++i) {
      const Cell cell{columns, numbers[i], column};
      rows.push_back(sources[i].read(element(i), totals.size(), {.cell = &cell}));
    }
    for (u32 i = 0; i < count; ++i) {
      if (!end || i == 0) {
        step(element(i), column, rows[i], totals);
        continue;
      }
      RunVariable after(totals);
      const Value exists = first + i < *end;
      if_(exists, [&] {
        step(element(i), column, rows[i], totals);
        after.set(totals);
      });
      totals = after.get();
      for (Record& item : rows[i]) item = where(exists, item, op_.identity());
    }
    // A sum of floats goes on from the rows' own total, and not from that of the steps.
    for (std::size_t k = 0; k < states.size(); ++k) {
      Run items;
      for (const Run& row : rows) items.push_back(row[k]);
      states[k] =
          RunningTotal::is_compensated(op_) ? RunningTotal::added(op_, states[k], reduce_run(items, op_)) : totals[k];
    }
  };
  const auto walk_from = [&](const std::vector<Source>& sources) {
    update_states([&](Value column, Run& states) { step_all(sources, column, states); });
  };
  in_memory_ ? items_.within_lines(starts, strip_width(), walk_from) : walk_from(std::vector(count, items_));
}

void Walker::walk(Value begin, Value end, const Step& step) {
  Value batches_end = begin;
  if (strip_.batch > strip_.last_batch) {
    batches_end = end - (end - begin) % strip_.batch;
    for_(begin, batches_end, [&](Value row) { walk_rows(row, strip_.batch, {}, step); },
         {.step = strip_.batch, .unroll = 1});
  }
  for_(batches_end, end, [&](Value row) { walk_rows(row, strip_.last_batch, end, step); },
       {.step = strip_.last_batch, .unroll = 1});
}

/// Each vector of totals goes down the rows in registers, so a few rows cost no more passes over the states than one.
void Walker::reduce_block(const SerialTile& rows, Value is_first) const {
  const auto reduce_vector = [&](Value slot, u32 width, std::optional<Value> last) {
    RecordVariable own(broadcast(op_.identity(), width));
    const auto start_in = [&](Value row) { return Cell{segmentation_.columns(), row, column_ + slot}; };
    const auto add_row = [&](Value row) {
      if (items_.geometry().is_gathered) {
        const Value later = minimum(row + tuning::table::core_block_rows, cast<u64>(piece.end) - 1);
        read_columns(items_, start_in(later), last ? 1 : width, {}, Cache::scattered);
      }
      own = op_(own, read_columns(items_, start_in(row), width, last));
    };
    for_(rows.begin, rows.end, add_row, {.unroll = 1});
    const auto keep = [&](const Record& states) { write_vector(*in_memory_, slot, broadcast(states, width)); };
    if_(
        is_first, [&] { keep(RunningTotal::state_of(op_, own)); },
        [&] { keep(RunningTotal::added(op_, read_vector(*in_memory_->contents(), slot, width), own)); });
  };
  const std::vector<u32> widths = tuning::row_vectors(target_, *segmentation_.row, op_, strip_.columns);
  const auto [most, multiple_of] = segmentation_.row->facts();
  const Value count = strip_width();
  Value done = u64{0};
  for (const u32 width : widths) {
    if (width > most) continue;
    const Value end = count - count % width;
    for_(done, end, [&](Value slot) { reduce_vector(slot, width, {}); }, {.step = width, .unroll = 1});
    done = end;
  }
  if (multiple_of % widths.back() != 0)
    if_(done < count, [&] { reduce_vector(done, widths.back(), column_ + count - 1); });
}

void Walker::reduce(Value begin, Value end) {
  if (!segmentation_.row) {
    const SerialTile stretch{cast<u64>(begin), cast<u64>(end)};
    if (const u32 ahead = segmentation_.length ? 0 : tuning::prefetch_distance(target_, segmentation_.items);
        ahead > 0) {
      const Value later = minimum(stretch.begin + ahead, cast<u64>(piece.end) - 1);
      if_(begin < piece.end, [&] { items_.read(later, 1, {.cache = Cache::scattered}); });
    }
    const Record total = stretch.reduce(items_, op_, tuning::reduce_steps(target_, items_, op_), cast<u64>(piece.end));
    return in_registers_->set({RunningTotal::state_of(op_, total)});
  }
  // Segments by offsets are often shorter than a batch. An empty one has a block too, which sets the totals. Gathered
  // rows gain too, but must round as a dense copy would.
  if (in_memory_ && (!segmentation_.length || (items_.geometry().is_gathered && !op_.rounds()))) {
    const Value first = cast<u64>(begin), last = cast<u64>(end);
    return SerialTile{first, maximum(last, first + 1)}.for_each_part(
        tuning::table::core_block_rows,
        [&](const SerialTile& block) { reduce_block({block.begin, minimum(block.end, last)}, block.begin == first); });
  }
  update([&](Value, Run& totals) { totals.assign(totals.size(), op_.identity()); });
  const auto add = [&](Value, Value, const Run& items, Run& totals) { totals = combine_runs(totals, items, op_); };
  if (!team_) return walk(begin, end, add);

  // The members take their shares in order, so the operator need not commute.
  const Value shift = cast<u32>(trailing_zeros(team_->spacing)), size = group_size() >> shift;
  const Value share = (end - begin + size - 1) >> trailing_zeros(size);
  const Value first = begin + minimum((lane_index() >> shift) * share, end - begin);
  walk(first, first + minimum(share, end - first), add);
  update([&](Value, Run& totals) { totals = join_team(totals, op_, team_->spacing, size, true); });
}

void Walker::for_each_segment(const std::function<void(Value, Value, Value)>& body) const {
  const auto within_piece = [&](Value segment) {
    return minimum(maximum(segmentation_.offset(minimum(segment, piece.last)), piece.begin), piece.end);
  };
  const auto end_of = [&](Value segment, Value begin) {
    return where(segment == piece.last, piece.end, maximum(within_piece(segment + 1), begin));
  };
  // A core takes all the segments, so each begins where the one before has ended.
  if (target_.serial) {
    Variable reached(piece.begin);
    const auto go_on = [&](Value segment) {
      const Value begin = reached;
      reached = end_of(segment, begin);
      body(segment, begin, reached);
    };
    return for_(piece.first, piece.last + 1, go_on, {.unroll = 1});
  }
  const auto next_segment = [&](Value segment) {
    const Value begin = where(segment == piece.first, piece.begin, within_piece(segment));
    body(segment, begin, end_of(segment, begin));
  };
  for_(piece.first + turn_, piece.last + 1, next_segment, {.step = turns_, .unroll = 1});
}

}  // namespace upsweep
