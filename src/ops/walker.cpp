#include "ops/walker.hpp"

#include "collective/lanes.hpp"
#include "collective/running_total.hpp"
#include "ops/each.hpp"

namespace upsweep {

Program Walker::launch(std::string name, const Target& target, const Segmentation& segmentation, const Path& path,
                       const Monoid& op, const std::function<void(Walker&)>& body) {
  const tuning::Strip strip = tuning::strip(target, segmentation.row, op);
  const Size strips = ceil_div(segmentation.columns(), strip.columns);
  return for_each_index(std::move(name), target, path.pieces * strips, [&](Value index) {
    const Value column = segmentation.row ? index % Value(strips) * strip.columns : Value(u64{0});
    Walker walker(target, segmentation, op, strip, path.piece(segmentation.row ? index / Value(strips) : index),
                  column);
    body(walker);
  });
}

Walker::Walker(const Target& target, const Segmentation& segmentation, const Monoid& op, const tuning::Strip& strip,
               const Piece& own, Value column)
    : piece(own), target_(target), segmentation_(segmentation), op_(op), strip_(strip), column_(column) {
  const Record nothing = RunningTotal::state_of(op, op.identity());
  if (strip.in_registers) {
    for (u32 k = 0; k < strip.columns; ++k) in_registers_.emplace_back(nothing);
    return;
  }
  const Sink& states = in_memory_.emplace(fields_apart("totals", nothing.types(), strip.columns));
  for_(u64{0}, minimum(Value(segmentation.columns()) - column, strip.columns),
       [&](Value k) { states.write(k, nothing); });
}

void Walker::update_states(const Columns& body) {
  if (in_memory_) {
    for_(u64{0}, minimum(Value(segmentation_.columns()) - column_, strip_.columns), [&](Value k) {
      Run states{in_memory_->contents()->at(k)};
      body(column_ + k, states);
      in_memory_->write(k, states[0]);
    });
    return;
  }
  Run states(in_registers_.begin(), in_registers_.end());
  body(column_, states);
  for (std::size_t k = 0; k < states.size(); ++k) in_registers_[k] = states[k];
}

void Walker::update(const Columns& body) {
  update_states([&](Value column, Run& states) {
    for (Record& each : states) each = RunningTotal::total_of(op_, each);
    body(column, states);
    for (Record& each : states) each = RunningTotal::state_of(op_, each);
  });
}

/// All rows are read before any step, which may write over them. With an `end`, those from there on are left out.
void Walker::walk_rows(Value first, u32 count, std::optional<Value> end, const Step& step) {
  update_states([&](Value column, Run& states) {
    Run totals;
    for (const Record& state : states) totals.push_back(RunningTotal::total_of(op_, state));
    const auto element = [&](u32 i) { return (cast<u64>(first) + i) * Value(segmentation_.columns()) + column; };
    const auto change = [&](u32 i, Run& run, const std::function<void(Run&)>& body) {
      if (!end || i == 0) return body(run);
      std::vector<RecordVariable> result(run.begin(), run.end());
      if_(first + i < *end, [&] {
        body(run);
        for (std::size_t k = 0; k < run.size(); ++k) result[k] = run[k];
      });
      run.assign(result.begin(), result.end());
    };
    std::vector<Run> rows(count, Run(totals.size(), op_.identity()));
    for (u32 i = 0; i < count; ++i) {
      change(i, rows[i], [&](Run& items) { items = segmentation_.items.read(element(i), items.size()); });
    }
    for (u32 i = 0; i < count; ++i) change(i, totals, [&](Run& running) { step(element(i), rows[i], running); });
    // A sum of floats goes on from the rows' own total, and not from that of the steps.
    for (std::size_t k = 0; k < states.size(); ++k) {
      Run items;
      for (const Run& row : rows) items.push_back(row[k]);
      states[k] =
          RunningTotal::is_compensated(op_) ? RunningTotal::added(op_, states[k], reduce_run(items, op_)) : totals[k];
    }
  });
}

void Walker::walk(Value begin, Value end, const Step& step) {
  const Value batches_end = end - (end - begin) % strip_.batch;
  for_(begin, batches_end, [&](Value row) { walk_rows(row, strip_.batch, {}, step); },
       {.step = strip_.batch, .unroll = 1});
  if (strip_.batch == 1) return;
  for_(batches_end, end, [&](Value row) { walk_rows(row, strip_.last_batch, end, step); },
       {.step = strip_.last_batch, .unroll = 1});
}

void Walker::reduce(Value begin, Value end) {
  if (!segmentation_.row) {
    const Source& items = segmentation_.items;
    const SerialTile stretch{cast<u64>(begin), cast<u64>(end)};
    const Record total = stretch.reduce(items, op_, tuning::reduce_steps(target_, items, op_), cast<u64>(piece.end));
    in_registers_[0] = RunningTotal::state_of(op_, total);
    return;
  }
  update([&](Value, Run& totals) { totals.assign(totals.size(), op_.identity()); });
  walk(begin, end, [&](Value, const Run& items, Run& totals) {
    for (std::size_t k = 0; k < items.size(); ++k) totals[k] = op_(totals[k], items[k]);
  });
}

void Walker::for_each_segment(const std::function<void(Value, Value, Value)>& body) const {
  Variable begin(piece.begin);
  const auto next_segment = [&](Value segment) {
    const Value given = segmentation_.offset(minimum(segment + 1, piece.last));
    const Value end = where(segment == piece.last, piece.end, minimum(maximum(given, begin), piece.end));
    body(segment, begin, end);
    begin = end;
  };
  for_(piece.first, piece.last + 1, next_segment, {.unroll = 1});
}

}  // namespace upsweep
