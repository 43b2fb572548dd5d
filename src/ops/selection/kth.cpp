// kth and quantile. Both search for the elements at some places of the order. Where a line has only a few dozen
// elements for each of those places, it is cheaper to rank them all.
#include "dsl/trace.hpp"
#include "ops/derived_sources.hpp"
#include "ops/each.hpp"
#include "ops/requirement.hpp"
#include "ops/selection/schedules.hpp"
#include "upsweep/ops/selection.hpp"

namespace upsweep {
namespace {

/// Runs the search, or else sorts the lines and calls `pick` for each of their `results`.
Program search_or_rank(const SelectionJob& job, const Sought& sought, const Size& results, const PickSorted& pick) {
  const Size ranks = job.has_weights() ? 0 : tuning::is_worth_ranking(job.target, job.mean_length(), sought.targets);
  const auto rank_all = [&] { return pick_from_sorted(job, results, pick); };
  return fuse({job.prelude, either(ranks, rank_all, [&] { return search_program(job, sought); })});
}

/// As NumPy does, this goes from the nearer end. An end that is infinite stays so.
Value interpolated(Value low, Value high, Value share) {
  const Value between = where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share));
  return where(share == 0 || low == high, low, where(isinf(low) || isinf(high), low + high, between));
}

}  // namespace

Program kth_program(const Target& target, const Source& source, const Source& k, const Sink& sink,
                    const KthProgramOptions& options) {
  const bool has_weights = options.weights.has_value();
  const Type k_type = scalar_type(k, "the k of kth");
  if (!has_weights) require_integers(k.types(), "the k of kth, without weights,");
  if (has_weights) scalar_type(*options.weights, "kth, for its weights,");
  const Source items = has_weights ? Source::zip({source, *options.weights}) : source;
  const SelectionJob job(target, items, source.types(), options.largest, options.segments);

  const auto given = [&](const Span& line) {
    return k.at(where(Value(k.capacity()) == 1, u64{0}, cast<u64>(line.line)))[0];
  };
  const auto before = [&](const Span& line, Value) {
    return has_weights ? where(given(line) > 0, given(line).as(Type::f64), 0.0)
                       : given(line).as(integer_type(8, is_signed(k_type))).as(Type::u64);
  };
  const auto write = [&](const Span& line, Value exists, Value position) {
    trap_if(!(given(line) >= 0), "kth was given a k of {}\nFix: pass 0 or more.", given(line));
    if (!job.has_offsets() && !has_weights) {
      trap_if(before(line, 0U) >= Value(job.lines.length),
              "kth was given a k of {}, which is past the end of its line\nFix: count from 0.", given(line));
    }
    sink.write(line.line, job.result(line, exists, position));
  };
  const auto finish = [&](const Span& line, Value exists, const std::function<Words(Value)>& found) {
    write(line, exists, job.position_in(found(0U)));
  };
  const auto from_order = [&](const Span& line, Value, const PositionAt& position_at) {
    const Value exists = before(line, 0U) < line.length;
    write(line, exists, position_at(before(line, 0U), exists));
  };
  Program program = search_or_rank(job, {Sought::Answer::item, 1, before, finish}, 1, from_order);
  program.requirements.push_back(
      {"the k of kth", maximum(job.count * is_above(k.capacity(), 1), minimum(job.count, 1)), k.capacity()});
  return requiring_room(std::move(program), "the output of kth", sink, job.count);
}

Program quantile_program(const Target& target, const Source& source, const Source& q, const Sink& sink,
                         const QuantileProgramOptions& options) {
  scalar_type(source, "quantile");
  scalar_type(q, "the q of quantile");
  const SelectionJob job(target, source, source.types(), false, options.segments);
  const Size& count = q.capacity();

  // Each quantile lies between two targets. One more is the line's last, which shows whether there is a NaN.
  const auto exact_place = [&](const Span& line, Value number) {
    const Value share = q.at(minimum(number, Value(count) - 1))[0].as(Type::f64);
    return where(share > 0, minimum(share, 1.0), 0.0) * cast<double>(maximum(line.length, 1U) - 1);
  };
  const auto before = [&](const Span& line, Value number) {
    const Value last = cast<u64>(maximum(line.length, 1U) - 1);
    return where(number / 2 >= Value(count), last,
                 minimum(cast<u64>(exact_place(line, number / 2)) + number % 2, last));
  };
  const auto write = [&](const Span& line, Value number, const std::function<Value(Value)>& element) {
    const Value share = q.at(number)[0], place = exact_place(line, number);
    trap_if(!(share >= 0 && share <= 1), "quantile was given a q of {}\nFix: pass shares from 0 to 1.", share);
    const auto real = [&](Value which) { return element(which).as(Type::f64); };
    const Value result = interpolated(real(2 * number), real(2 * number + 1), place - floor(place));
    const Value is_unknown = line.length == 0 || isnan(real(2 * Value(count)));
    sink.write(number * Value(job.count) + line.line,
               where(is_unknown, std::numeric_limits<double>::quiet_NaN(), result));
  };
  const auto finish = [&](const Span& line, Value, const std::function<Words(Value)>& found) {
    const auto write_one = [&](Value number) {
      write(line, number, [&](Value which) { return job.key.number_of(found(which)); });
    };
    for_(u64{0}, Value(count), write_one, {.unroll = 1});
  };
  const auto from_order = [&](const Span& line, Value number, const PositionAt& position_at) {
    write(line, number, [&](Value which) {
      const Value exists = line.length > 0;
      return job.items.at_or(exists, line.first + position_at(before(line, which), exists), zeros(source.types()))[0];
    });
  };
  const auto targets = static_cast<u32>(2 * std::min<u64>(count.facts().most, 1 << 20) + 1);
  const Program program = search_or_rank(job, {Sought::Answer::codes, targets, before, finish}, count, from_order);
  return requiring_room(only_if(is_above(count, 0), program), "the output of quantile", sink, job.count * count);
}

}  // namespace upsweep
