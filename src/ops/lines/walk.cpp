// The geometry of a scan along an axis, and its schedule for cores. walk_lanes.cpp has those for a GPU.
#include "ops/lines/walk.hpp"

#include "collective/running_total.hpp"
#include "ops/each.hpp"
#include "ops/tile_schedule.hpp"

namespace upsweep {

LineScan::Start LineScan::start_of(Value index) const {
  const Size& width = across ? across->axis.result_row : row;
  const Value outer = quotient(index, width), result = index + outer * (narrow(axis.length) - 1) * narrow(width);
  if (!across) return {result, result};
  const Size inner = across->axis.inner.value_or(1);
  return {result + quotient(result, inner) * (narrow(across->axis.length) - 1) * narrow(inner), result};
}

Record LineScan::initial(Value element) const {
  if (!options.inits) return initial_value(options.init, op);
  const Value item = quotient(element, row);
  return op.admit(*options.inits).at(element - (item - quotient(item, axis.length)) * narrow(row));
}

// A task keeps the states of a strip of lines in its first cache. It takes each group of them a few steps on in turn,
// so that the cache lines of those steps serve the whole strip. A vector runs across the lines of one group.
Program scan_lines_on_cores(const Target& target, const LineScan& scan) {
  const LineScan::Across& across = scan.across.value();
  const Size groups = scan.lines() / across.axis.length;
  const tuning::CoreWalk shape = tuning::core_walk(target, scan.op, across.op, across.axis.length, groups);
  const auto room = static_cast<u32>(across.axis.length.facts().most);
  const Source both = Source::zip({scan.items, across.view});

  return for_each_index("reduce_walked_lines", target, ceil_div(groups, shape.strip), [&](Value task) {
    const Value length = across.axis.length, inner = across.axis.inner.value_or(1), begin = task * Value(shape.strip);
    const Sink states = fields_apart("states", RunningTotal::state_types(scan.op), shape.most_strip * room);
    const auto for_each_group = [&](const std::function<void(Value slot, Value element, Value result)>& body) {
      const auto visit = [&](Value group) {
        const auto [element, result] = scan.start_of(group.as(scan.index_type));
        body((group - begin) * room, cast<u64>(element), cast<u64>(result));
      };
      for_(begin, minimum(begin + Value(shape.strip), Value(groups)), visit, {.unroll = 1});
    };
    const auto step = [&](Value slot, Value position, RunOptions options) {
      const Record state = states.contents()->at(slot);
      const Record next = RunningTotal::added(scan.op, state, scan.items.read(position, 1, options)[0]);
      states.write(slot, next);
      const Run result{RunningTotal::total_of(scan.op, scan.options.exclusive ? state : next)};
      return across.op.admit(across.results.read_with(result, across.view, position, options)[0]);
    };
    const auto reduce_group = [&](Value slot, Value first) {
      RecordVariable total(across.op.identity());
      const auto reduce = [&](std::optional<Value> anchor) {
        const auto add_vector = [&](Value n) {
          const auto step_one = [&](Value k) {
            return step(slot + n + k, across.axis.inner ? first + (n + k) * inner : first + n + k, {.anchor = anchor});
          };
          total = across.op(total, reduce_vectors({vectorized(shape.width, step_one)}, across.op));
        };
        for_(u64{0}, length, add_vector, {.step = shape.width, .unroll = 1});
      };
      if (across.axis.inner || both.geometry().lines.empty()) {
        reduce({});
      } else {
        if_(both.geometry().left_in_line(first) >= length, [&] { reduce(first); }, [&] { reduce({}); });
      }
      return total.get();
    };

    for_each_group([&](Value slot, Value element, Value /*result*/) {
      for_(u64{0}, length, [&](Value n) {
        states.write(slot + n, RunningTotal::state_of(scan.op, scan.initial((element + n * inner).as(scan.index_type))));
      });
    });
    SerialTile{u64{0}, scan.axis.length}.for_each_part(shape.steps, [&](const SerialTile& steps) {
      for_each_group([&](Value slot, Value element, Value result) {
        const auto take_step = [&](Value number) {
          const Value place = scan.place_after(number);
          scan.sink.write(result + place * Value(across.axis.result_row),
                          reduce_group(slot, element + place * Value(scan.row)));
        };
        for_(steps.begin, steps.end, take_step, {.unroll = 1});
      });
    });
  });
}

Program reduce_of_scan_program(const Target& target, const FusedScan& scan, const Crossing& crossing,
                               const Source& view, const Sink& sink, const Monoid& op) {
  const Segments& segments = scan.options.segments;
  const LineScan lines{scan.op.admit(scan.items),
                       scan.op,
                       scan.options,
                       segments.axis.value(),
                       segments.row.value_or(1),
                       tuning::count_type(target, view.capacity()),
                       sink,
                       LineScan::Across{crossing, scan.results, view, op}};
  return target.serial ? scan_lines_on_cores(target, lines) : scan_lines_in_lanes(target, lines, {});
}

}  // namespace upsweep
