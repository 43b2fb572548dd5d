// Each lane fetches a few single elements at a time. Rows are copied in runs, with one look at the index for each.
#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/indexing.hpp"
#include "ops/requirement.hpp"

namespace upsweep {
namespace {

/// Turns indices within their lines into positions among all the values.
Source places_along(const Target& target, const Source& indices, const MatchedLines& lines, Bounds bounds) {
  const Source checked = checked_indices(indices, [=] { return Value(lines.values); }, bounds);
  return Source::zip({checked, positions_of(indices)}).map([=](const Record& each) {
    const Value place = line_start(target, indices, lines, each[1]) + each[0] * Value(lines.inner);
    return Record(where(each[0] < lines.values, place, ~u64{0}));
  });
}

}  // namespace

Program gather_program(const Target& target, const Source& values, const Source& indices, const Sink& sink,
                       const GatherProgramOptions& options) {
  const Size row = options.row.value_or(1), elements = indices.capacity() * row;
  const Supplier fill = options.fill ? options.fill : [&] { return zeros(values.types()); };
  const Source places = options.lines
                            ? places_along(target, indices, *options.lines, options.bounds)
                            : checked_indices(indices, [&] { return rows_of(values, row).length(); }, options.bounds);
  // The sink has room, so its length bounds the positions more tightly than a product of two classes does.
  const Size size = minimum(elements, sink.capacity());
  const Type index_type = tuning::count_type(target, maximum(size, values.capacity()));
  const Source items =
      options.row ? values.gather_rows(places, fill, row, size, index_type) : values.gather(places, fill);
  // Where no run lies in one row, neighbouring lanes are best off with neighbouring elements.
  const bool has_runs = options.row && (target.serial || row.facts().multiple_of > 1);
  const auto write = [&](Value index, const Record& value) { sink.write(index, value); };
  return requiring_room(has_runs ? copy_program(target, items, sink) : for_each_element("gather", target, items, write),
                        "the output of gather", sink, elements);
}

}  // namespace upsweep
