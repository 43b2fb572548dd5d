#include "ops/selection/shares.hpp"

#include "collective/records.hpp"
#include "collective/state.hpp"
#include "dsl/trace.hpp"
#include "dsl/vector.hpp"
#include "ops/each.hpp"

namespace upsweep {

Value Share::arrives_last() const {
  barrier();
  const Value is_last = state::arrives_last(state::declare(0), state::first_counter_word + cast<u32>(shared), count);
  barrier();
  return is_last;
}

SelectionJob::SelectionJob(const Target& for_target, const Source& source, const Types& keys, bool is_descending,
                           const Segments& cut)
    : target(for_target),
      key(keys, is_descending),
      descending(is_descending),
      segments(cut),
      lines(target, source.capacity(), cut),
      items(source),
      count(lines.count),
      index_type(tuning::count_type(target, maximum(source.capacity(), count))),
      prelude{{}, lines.requirements},
      source_(source) {
  require_axis_or_offsets("a selection", cut);
  if (cut.offsets) {
    const Source bare = source.map([](const Record&) { return Record(Value(0U)); });
    Segmentation checked(target, bare, cut, Monoid(Op::add, {Type::u32}));
    checked.check_ahead(target);
    count = checked.count;
    index_type = checked.index_type;
    prelude = checked.prelude;
    offset_ = [checked](Value segment) { return checked.offset(segment); };
  } else if (cut.row) {
    items = Source::generate(source.capacity(), [source, all = lines](Value index) {
      const Value place = all.place(index);
      return source.at_or(place < source.length(), place, zeros(source.types()));
    });
  }
}

Span SelectionJob::span(Value line) const {
  const Value narrow = line.as(index_type);
  if (has_offsets()) {
    const Value first = offset_(narrow);
    return {line, first, offset_(narrow + 1) - first};
  }
  const Value room = Value(lines.length).as(index_type);
  if (!ends_on_device()) return {line, narrow * room, room};
  const Value end = source_.length().as(index_type), pitch = Value(lines.row.value_or(1)).as(index_type);
  const Value left = end - minimum(result_place(narrow, 0U, lines.length).as(index_type), end);
  return {line, narrow * room, minimum((left + pitch - 1) / pitch, room)};
}

// With offsets, positions count from the start of the input.
Record SelectionJob::result(const Span& span, Value exists, Value position) const {
  const Record item = items.at_or(exists, span.first + position, zeros(items.types()));
  const Value seen = cast<i64>(has_offsets() ? span.first + position : position);
  return joined(first_fields(item, key.fields()), where(exists, seen, i64{-1}));
}

Value SelectionJob::result_place(Value line, Value number, const Size& results) const {
  if (!lines.row) return cast<u64>(line) * Value(results) + number;
  const Value outer = cast<u64>(quotient(line, *lines.row));
  return (outer * Value(results) + number - outer) * Value(*lines.row) + line;
}

Source SelectionJob::codes() const {
  return items.map([this](const Record& item) { return joined(key(item), fields_after(item, key.fields())); });
}

Words SelectionJob::ranked(const Record& code, Value position) const {
  Words words{cast<u32>(position)};
  if (position_words() == 2) words.push_back(cast<u32>(cast<u64>(position) >> 32));
  return joined(words, code);
}

Value SelectionJob::position_in(const Words& ranked) const {
  return position_words() == 2 ? cast<u64>(ranked[1]) << 32 | ranked[0] : ranked[0];
}

Sharing::Sharing(const SelectionJob& job, const tuning::SelectionShape& usual, const Size& least)
    : job_(job), usual_(usual) {
  const Size& elements = job.items.capacity();
  if (job.has_offsets()) {
    each_ = maximum(ceil_div(elements, std::min(usual.groups, state::counter_words)), least);
    has_parts = is_above(elements, each_) * is_above(job.count, 0);
    parts = lines = ceil_div(elements, each_) * has_parts;
    return;
  }
  const Size wanted = Size(usual.groups) / maximum(job.count, 1) * (1 - is_above(job.count, state::counter_words));
  each_ = maximum(minimum(wanted, job.mean_length() / least), 1);
  has_parts = is_above(each_, 1);
  lines = job.count * has_parts;
  parts = lines * each_;
}

Program Sharing::for_each_whole(const char* name, const std::optional<tuning::SelectionShape>& for_short,
                                const Body& body) const {
  const auto launch = [&](const tuning::SelectionShape& shape) {
    return kernel(name, job_.target, shape.tiling.grid(job_.count), [&] {
      const Span span = job_.span(group_index().as(job_.index_type));
      Value is_whole = true;
      if (job_.has_offsets())
        is_whole = span.first + span.length <= ((span.first + Value(each_) - 1) / Value(each_) + 1) * Value(each_);
      const Share share{span, span.first, span.first + span.length};
      if_(is_whole, [&] { body(shape, share); });
    });
  };
  const Size are_short =
      for_short ? tuning::has_short_lines(job_.target, job_.mean_length(), job_.has_offsets() ? 0 : job_.count) : 0;
  return built_if(job_.has_offsets() ? 1 : 1 - has_parts, [&] {
    return either(are_short, [&] { return launch(*for_short); }, [&] { return launch(usual_); });
  });
}

Program Sharing::for_each_part(const char* name, const Body& body) const {
  const auto part_of_line = [&](Value slot, Value each) {
    const Value line = slot / each, number = slot - line * each;
    const Span span = job_.span(line);
    const Value size = (span.length + each - 1) / each, begin = minimum(number * size, span.length);
    body(usual_, {span, span.first + begin, span.first + minimum(begin + size, span.length), cast<u32>(each),
                  line * each, number, line});
  };
  // A slot goes to the segment that has its first place. That segment's first share also has what comes before.
  const auto part_of_segment = [&](Value slot, Value each) {
    const auto is_last = [&](Value segment) { return job_.span(segment + 1).first > slot * each; };
    const Span span = job_.span(first_where(Value(0).as(slot.type()), Value(job_.count).as(slot.type()) - 1, is_last));
    const Value end = span.first + span.length;
    const Value first_slot = (span.first + each - 1) / each, end_slot = (end + each - 1) / each;
    if_(slot >= first_slot && slot < end_slot && end_slot > first_slot + 1, [&] {
      body(usual_, {span, where(slot == first_slot, span.first, slot * each), minimum((slot + 1) * each, end),
                    cast<u32>(end_slot - first_slot), first_slot, slot - first_slot, first_slot});
    });
  };
  return kernel(name, job_.target, usual_.tiling.grid(parts), [&] {
    const Value slot = group_index().as(job_.index_type), each = Value(each_).as(job_.index_type);
    job_.has_offsets() ? part_of_segment(slot, each) : part_of_line(slot, each);
  });
}

HeldItems::HeldItems(const Source& source, const Tiling& tiling, Value start, Value begin, Value end) : exist(0U) {
  const u32 run = tiling.run;
  std::vector<Value> firsts;
  for (u32 round = 0; round < tiling.rounds; ++round) {
    const Value first = firsts.emplace_back(start + (round * group_size() + lane_index()) * run);
    const auto bits_below = [&](Value place) { return 1U << cast<u32>(minimum(maximum(place, first) - first, run)); };
    exist |= (bits_below(end) - bits_below(begin)) << (round * run);
    for (u32 k = 0; k < run; ++k) places.push_back(first + k);
  }
  // A lane past the end reads the last run again. Only the source's own last run may not be whole.
  const Value last = (end - 1) / run * run;
  std::vector<RecordVariable> held;
  for (std::size_t i = 0; i < places.size(); ++i) held.emplace_back(zeros(source.types()));
  const auto read_runs = [&] {
    for (u32 round = 0; round < tiling.rounds; ++round) {
      const Run read = source.read(minimum(firsts[round], last), run);
      for (u32 k = 0; k < run; ++k) held[round * run + k] = read[k];
    }
  };
  const auto read_each = [&] {
    for (std::size_t i = 0; i < places.size(); ++i) held[i] = source.at(minimum(places[i], end - 1));
  };
  run == 1 ? read_runs()
           : if_(minimum(start + tiling.tile_size(), last + run) <= source.length(), read_runs, read_each);
  for (const RecordVariable& each : held) items.push_back(each.get());
}

void for_each_passing(Value begin, Value end, u32 width, const std::function<Value(Value)>& passes,
                      const std::function<void(Value)>& body) {
  begin = cast<u64>(begin);
  end = cast<u64>(end);
  const auto next_step = [&](Value first) {
    Variable passing(u64{0});
    const auto test_vectors = [&] {
      for (u32 offset = 0; offset < 64; offset += width)
        passing |=
            mask_of(broadcast(vectorized(width, [&](Value k) { return Record(passes(first + offset + k)); })[0], width))
            << offset;
    };
    const auto test_each = [&] {
      for_(first, minimum(first + 64, end),
           [&](Value place) { passing |= cast<u64>(passes(place)) << (place - first); }, {.unroll = 1});
    };
    width > 1 ? if_(first + 64 <= end, test_vectors, test_each) : test_each();
    while_([&] { return passing != 0; },
           [&] {
             body(first + trailing_zeros(passing));
             passing &= passing - 1;
           });
  };
  for_(begin, end, next_step, {.step = 64, .unroll = 1});
}

}  // namespace upsweep
