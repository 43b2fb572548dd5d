#include "ops/derived_sources.hpp"
#include "ops/each.hpp"
#include "ops/selection/schedules.hpp"
#include "upsweep/ops/sorting.hpp"

namespace upsweep {

Program pick_from_sorted(const SelectionJob& job, const Size& results, const PickSorted& pick) {
  const Source& items = job.items;
  const Buffer places = Buffer::scratch("order", Layout::of({job.index_type}), items.capacity());
  Source keys = items;
  if (job.lines.row) {
    // What lies past a count then comes last in its line.
    keys = Source::zip({positions_of(items), items}).map([&](Record key) {
      const Value line = quotient(key[0], job.lines.length);
      key[0] = (key[0] - line * Value(job.lines.length) < job.span(line).length) == job.descending;
      return key;
    });
  }
  const Sink only_places =
      Sink(places).after(keys.types().size() + 1, [](const Record& record) { return Record(record.back()); });
  const Segments lines = job.has_offsets() ? job.segments : Segments{.axis = AxisSizes{job.count, job.lines.length}};
  const Program sort = sort_program(job.target, keys, positions_of(items).as({job.index_type}), only_places,
                                    {.descending = job.descending, .segments = lines});

  const auto pick_one = [&](Value index) {
    const Span span = job.span(quotient(index, results));
    pick(span, index - span.line * Value(results), [&](Value others, Value exists) {
      return Source(places).at_or(exists, span.first + others, span.first)[0] - span.first;
    });
  };
  return fuse({sort, for_each_number("pick_ranked", job.target, job.count * results, pick_one)});
}

}  // namespace upsweep
