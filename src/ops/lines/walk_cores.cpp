// A core keeps the states of a strip of lines in its first cache, and takes them on in vectors that run across the
// lines. It keeps and computes only the fields that some result depends on.
#include "collective/running_total.hpp"
#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/lines/walk.hpp"

namespace upsweep {
namespace {

Record only(const Record& record, const std::vector<bool>& is_wanted) {
  Record wanted;
  for (std::size_t i = 0; i < record.size(); ++i) {
    if (is_wanted[i % is_wanted.size()]) wanted.push_back(record[i]);
  }
  return wanted;
}

/// Tells which fields of a running total `use` reads, now or after any number of steps.
std::vector<bool> live_fields(const LineScan& scan, const Transform& use) {
  std::vector<bool> is_live;
  const auto step = [&](const Record& total) {
    Record results = use(total);
    if (!is_live.empty())
      std::ranges::copy(only(scan.op(total, scan.op.identity()), is_live), std::back_inserter(results));
    return results;
  };
  while (true) {
    std::vector<bool> found = fields_read(scan.op.types(), step);
    for (std::size_t i = 0; i < is_live.size(); ++i) found[i] = found[i] || is_live[i];
    if (found == is_live) return is_live;
    is_live = std::move(found);
  }
}

class LineStates {
 public:
  LineStates(const LineScan& scan, const Transform& use, u32 room)
      : scan_(scan),
        is_live_(live_fields(scan, use)),
        nothing_(RunningTotal::state_of(scan.op, scan.op.identity())),
        states_(fields_apart("states", only(nothing_, is_live_).types(), room)) {}

  /// Starts the line that begins at this element.
  void start(Value slot, Value element) const {
    states_.write(slot, only(RunningTotal::state_of(scan_.op, scan_.initial(element.as(scan_.index_type))), is_live_));
  }

  /// Combines an element into its line's state, and returns the element's result.
  Record step(Value slot, Value position, RunOptions options) const {
    Record state = nothing_;
    const Record kept = states_.contents() ? states_.contents()->at(slot) : Record();
    for (std::size_t i = 0, next = 0; i < state.size(); ++i)
      state[i] = is_live_[i % is_live_.size()] ? kept[next++] : state[i];
    const Record after = RunningTotal::added(scan_.op, state, scan_.items.read(position, 1, options)[0]);
    states_.write(slot, only(after, is_live_));
    return RunningTotal::total_of(scan_.op, scan_.options.exclusive ? state : after);
  }

 private:
  const LineScan& scan_;
  std::vector<bool> is_live_;
  Record nothing_;
  Sink states_;
};

}  // namespace

Program walk_lines_on_cores(const Target& target, const LineScan& scan) {
  const tuning::CoreColumns shape = tuning::core_columns(target, scan.op, scan.axis, scan.row, scan.items.capacity());
  const Size strips = ceil_div(scan.row, shape.columns);
  Geometry geometry = scan.items.geometry();
  geometry.include(scan.sink.geometry());
  const auto store = [&](const Record& total) {
    scan.sink.write(0, total);
    return Record();
  };
  return for_each_index("walk_lines", target, ceil_div(scan.axis.outer, shape.together) * strips, [&](Value task) {
    const LineStates states(scan, store, shape.most);
    const Value row = scan.row, column = task % Value(strips) * Value(shape.columns);
    const SerialTile slots{u64{0}, minimum(Value(shape.columns), row - column)};
    const auto walk_block = [&](Value outer) {
      const Value start = outer * Value(scan.axis.length) * row + column;
      for_(slots.begin, slots.end, [&](Value slot) { states.start(slot, start + slot); });
      const auto take_step = [&](Value number) {
        const Value first = start + scan.place_after(number) * row;
        SerialTile{first, first + slots.end}.for_each_line(geometry, [&](const SerialTile& line) {
          // The prefetchers do not follow a strip from one row to the next, so a later row is asked for in step.
          const Value ahead = (scan.place_after(minimum(number + Value(shape.ahead), Value(scan.axis.length) - 1)) -
                               scan.place_after(number)) *
                              row;
          const Value is_alike = geometry.left_in_line(line.begin + ahead) >= line.size();
          const Value distance = where(is_alike, ahead, 0U);
          line.for_each(shape.width, [&](Value position) {
            scan.items.read(position + distance, 1, {.cache = Cache::scattered, .anchor = line.begin + distance});
            const Record result = states.step(position - first, position, {.anchor = line.begin});
            scan.sink.write_run(position, {result}, {.cache = shape.output_cache, .anchor = line.begin});
          });
        });
      };
      for_(u64{0}, scan.axis.length, take_step, {.unroll = 1});
    };
    const Value begin = task / Value(strips) * Value(shape.together);
    for_(begin, minimum(begin + Value(shape.together), Value(scan.axis.outer)), walk_block, {.unroll = 1});
  });
}

/// A task takes each group of lines that is reduced together a few steps on in turn, so that the cache lines of those
/// steps serve its whole strip.
Program reduce_walked_lines_on_cores(const Target& target, const LineScan& scan) {
  const LineScan::Across& across = scan.across.value();
  const Monoid& op = across.op;
  const Size groups = scan.lines() / across.axis.length;
  const tuning::CoreWalk shape = tuning::core_walk(target, scan.op, op, across.axis.length, groups);
  constexpr u32 most_steps = tuning::table::core_strip_steps;
  const auto room = static_cast<u32>(std::bit_ceil(across.axis.length.facts().most));
  const auto term_of = [&](const Record& total, Value position, RunOptions options) {
    return op.admit(across.results.read_with({&total, 1}, across.view, position, options)[0]);
  };

  return for_each_index("reduce_walked_lines", target, ceil_div(groups, shape.strip), [&](Value task) {
    const Value length = across.axis.length, inner = across.axis.inner.value_or(1), begin = task * Value(shape.strip);
    const LineStates states(
        scan, [&](const Record& total) { return term_of(total, u64{0}, {}); }, shape.most_strip * room);
    const Buffer totals = Buffer::shared("totals", Layout::of(op.types()), most_steps);
    const auto for_each_group = [&](const std::function<void(Value slot, const LineScan::Start&)>& body) {
      const auto visit = [&](Value group) { body((group - begin) * room, scan.start_of(group.as(scan.index_type))); };
      for_(begin, minimum(begin + Value(shape.strip), Value(groups)), visit, {.unroll = 1});
    };
    // A last vector that would pass the end of its group is moved back, and has no use for the lines that it shares.
    const auto for_each_vector = [&](const std::function<void(Value own, Value line)>& body) {
      for_(u64{0}, length, [&](Value own) { body(own, minimum(own, length - shape.width)); },
           {.step = shape.width, .unroll = 1});
    };

    for_each_group([&](Value slot, const LineScan::Start& start) {
      for_each_vector([&](Value own, Value line) {
        for_(u64{0}, shape.width, [&](Value k) { states.start(slot + own + k, start.element + (line + k) * inner); });
      });
    });
    SerialTile{u64{0}, scan.axis.length}.for_each_part(most_steps, [&](const SerialTile& steps) {
      const auto for_each_step = [&](const std::function<void(Value index, Value place)>& body) {
        for_(u64{0}, steps.size(), [&](Value index) { body(index, scan.place_after(steps.begin + index)); },
             {.unroll = 1});
      };
      for_each_group([&](Value slot, const LineScan::Start& start) {
        for_each_step([&](Value index, Value /*place*/) { totals.store(index, op.identity()); });
        for_each_vector([&](Value own, Value line) {
          for_each_step([&](Value index, Value place) {
            const auto step_one = [&](Value k) {
              const Value first = start.element + (across.axis.inner ? (line + k) * inner : line);
              const LineStep step{first, scan.row, place, across.axis.inner ? std::nullopt : std::optional(k)};
              const Value position = first + place * step.pitch + step.across.value_or(u64{0});
              return term_of(states.step(slot + own + k, position, {.step = &step}), position, {.step = &step});
            };
            Record terms = vectorized(shape.width, step_one);
            if (across.axis.length.facts().multiple_of % shape.width != 0)
              terms = where(ramp(Type::i32, shape.width) >= cast<int>(own - line), terms, op.identity());
            totals.store(index, op(totals.load_record(index), reduce_vectors({terms}, op)));
          });
        });
        for_each_step([&](Value index, Value place) {
          scan.sink.write(start.result + place * Value(across.axis.result_row), totals.load_record(index));
        });
      });
    });
  });
}

}  // namespace upsweep
