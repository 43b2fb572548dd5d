// Where k is small beside the line, a filter finds the best k in one read. For a larger k, a search finds each line's
// limit, a select keeps the k that are not above it, and only those are sorted. Lines that are hardly longer than k,
// and segments with a large k, are sorted whole.
#include "ops/each.hpp"
#include "ops/requirement.hpp"
#include "ops/selection/schedules.hpp"
#include "upsweep/ops/sorting.hpp"

namespace upsweep {
namespace {

/// Gives the words of each element's key. Past a count on the device, they are the highest.
Source padded_codes(const SelectionJob& job) {
  if (!job.ends_on_device()) return job.codes();
  return Source::generate(job.items.capacity(), [&job, codes = job.codes()](Value index) {
    const auto [line, position] = job.lines.split(index, job.lines.length);
    return codes.at_or(position < job.span(line).length, index, Record(job.key.words(), ~0U));
  });
}

/// Stores the positions of each line's best k, in rising order, in a run where `selects` is 1.
Program select_best(const SelectionJob& job, const Size& k, const Buffer& survivors, const Size& selects) {
  const Buffer limits =
      Buffer::scratch("limits", Layout::of(Types(job.ranked_words(), Type::u32)), job.count * selects);
  const auto keep_limit = [&](const Span& line, Value exists, const std::function<Words(Value)>& found) {
    // Where a count leaves fewer than k, the first k positions will do.
    const Words limit = found(0U), first_k = job.ranked(Record(job.key.words(), ~0U), Value(k) - 1);
    limits.store(line.line, where(exists, limit, first_k));
  };
  const auto before = [&](const Span&, Value) { return Value(k) - 1; };
  const Program search = search_program(job, {.answer = Sought::Answer::limit, .before = before, .finish = keep_limit});

  const Source places = Source::generate(job.items.capacity() * selects, [&](Value index) {
    const auto [line, position] = job.lines.split(index, job.lines.length);
    return Record{line, position};
  });
  const Source items = Source::zip({places, padded_codes(job)});
  const auto is_kept = [&](const Record& item) {
    const Record limit = limits.load_record(item[0]);
    const Value is_within = !is_below(limit, job.ranked(fields_after(item, 2), item[1]));
    if (!job.ends_on_device()) return Record(is_within);
    return Record(is_within && item[1] < maximum(cast<u64>(job.span(item[0]).length), Value(k)));
  };
  const Source positions = items.map([](const Record& item) { return Record(item[1]); });
  return fuse(
      {search, select_program(job.target, positions, {.mask = items.map(is_kept)}, survivors, Sink::discard())});
}

/// Where `selects` is 0, all of a line counts as survivors.
Program select_and_sort(const SelectionJob& job, const Size& k, const Size& selects, bool sorted,
                        const WriteBest& write) {
  const Lines& lines = job.lines;
  const Buffer survivors = Buffer::scratch("survivors", Layout::of({lines.index_type}), lines.count * k * selects);
  const Size each = maximum(k, lines.length * (1 - selects)), all = minimum(lines.count * each, job.items.capacity());
  const Source positions = Source::generate(all, [&](Value index) {
    return Source(survivors).at_or(Value(selects) != 0, index, lines.split(index, each).second);
  });
  const auto write_at = [&](Value index, Value position) {
    const std::pair<Value, Value> at = lines.split(index, each);
    if_(at.second < k, [&] {
      const Span span = job.span(at.first);
      write(span, at.second, position < span.length, position);
    });
  };
  const auto sort = [&] {
    const Source keys = Source::generate(all, [&, codes = padded_codes(job)](Value index) {
      const Record code =
          codes.at(lines.split(index, each).first * lines.narrow(lines.length) + positions.at(index)[0]);
      return Record(code.rbegin(), code.rend());
    });
    const Sink best = Sink::generate(all, Source::zip({keys, positions}).types(),
                                     [&](Value index, const Record& record) { write_at(index, record.back()); });
    return sort_program(job.target, keys, positions, best, {.segments = {.axis = AxisSizes{lines.count, each}}});
  };
  const auto leave_unsorted = [&] {
    return for_each_number("top_k_unsorted", job.target, all,
                           [&](Value index) { write_at(index, survivors.load(index)); });
  };
  const Program ordered = either(sorted ? 0 : selects, leave_unsorted, sort);
  return fuse({built_if(selects, [&] { return select_best(job, k, survivors, selects); }), ordered});
}

}  // namespace

Program top_k_program(const Target& target, const Source& source, const Size& k, const Sink& sink,
                      const TopKProgramOptions& options) {
  const SelectionJob job(target, source, source.types(), options.largest, options.segments);
  const WriteBest write = [&](const Span& line, Value number, Value exists, Value position) {
    const Record result = job.result(line, exists, position);
    sink.write(job.result_place(line.line, number, k), result);
  };
  const auto write_sorted = [&](const Span& line, Value number, const PositionAt& position_at) {
    write(line, number, number < line.length, position_at(number, number < line.length));
  };

  const u32 most = tuning::most_filtered(target, source.types(), job.ranked_words());
  Size filters = most > 0 ? 1 - is_above(k, most) : 0;
  Program prelude = job.prelude;
  if (!job.has_offsets()) {
    filters = filters * tuning::is_worth_filtering(target, job.mean_length(), k);
    prelude.requirements.push_back({"the input of top_k", k, job.lines.length});
  }
  const auto sort = [&] {
    if (job.has_offsets()) return pick_from_sorted(job, k, write_sorted);
    const Size selects = is_above(k, most) * tuning::is_worth_searching(target, job.mean_length(), k);
    return select_and_sort(job, k, selects, options.sorted, write);
  };
  const Program all = fuse({prelude, either(filters, [&] { return filter_program(job, k, write); }, sort)});
  return only_if(is_above(k, 0), requiring_room(all, "the output of top_k", sink, job.count * k));
}

}  // namespace upsweep
