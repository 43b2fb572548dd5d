#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/indexing.hpp"
#include "ops/requirement.hpp"

namespace upsweep {

Program gather_program(const Target& target, const Source& values, const Source& indices, const Sink& sink,
                       const GatherProgramOptions& options) {
  const Size row = options.row.value_or(1), elements = indices.capacity() * row;
  const auto rows = [&] { return rows_of(values, row).length(); };
  const auto fetch = [&](const Record& place) {
    const Value first = place[0] * Value(row);
    return values.at_or(place[0] < rows(), options.row ? first + place[1] : first,
                        options.fill ? options.fill() : zeros(values.types()));
  };
  const Source places = checked_indices(indices, rows, options.bounds);
  const Source fetched =
      (options.row ? spread_over_rows(target, places, row, minimum(elements, sink.capacity())) : places).map(fetch);
  return requiring_room(
      for_each_element("gather", target, fetched, [&](Value index, const Record& value) { sink.write(index, value); }),
      "the output of gather", sink, elements);
}

}  // namespace upsweep
