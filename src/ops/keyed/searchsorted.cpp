// A binary search for each query. The first steps of all searches share a few lines of cache, and a core takes
// a vector of searches in step.
#include <fmt/format.h>

#include "base/refuse.hpp"
#include "collective/ordering.hpp"
#include "ops/each.hpp"
#include "ops/indexing.hpp"
#include "ops/requirement.hpp"
#include "ops/search.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/keyed.hpp"

namespace upsweep {

Program searchsorted_program(const Target& target, const Source& sorted, const Source& queries, const Sink& sink,
                             const SearchProgramOptions& options) {
  require_same_fields("searchsorted", queries.types(), sorted.types());
  if (options.less && sorted.types() != queries.types()) {
    throw Error(ErrorKind::type,
                fmt::format("a comparison takes one type, but searchsorted was asked for {} among {}",
                            name_of(queries.types()), name_of(sorted.types())),
                "convert one of them with map().");
  }
  const Ordering ordering(sorted.types(), options.descending, {}, options.descending_fields, options.less);
  if (options.lines && sorted.has_device_length())
    refuse("lines of sorted keys cannot end at a count on the device", "leave out the count, or the axis.");
  const auto search = [&](Value index, const Record& query) {
    const std::optional<MatchedLines>& lines = options.lines;
    const Value start = lines ? line_start(target, queries, *lines, index) : Value();
    const auto is_earlier = [&](u32, Value position) -> Value {
      const Record key = sorted.at(lines ? start + position * Value(lines->inner) : position);
      if (options.side == Side::left) return ordering.before(key, query);
      return !ordering.before(query, key);
    };
    const Value length =
        (lines ? Value(lines->values) : sorted.length()).as(tuning::count_type(target, sorted.capacity()));
    std::vector<Value> last{Value::from_bits(length.type(), 0)};
    search_in_step(last, length, is_earlier);
    Variable count(last[0]);
    if_(length > 0, [&] { count += is_earlier(0, last[0]); });
    sink.write(index, cast<i64>(count));
  };
  return requiring_room(for_each_element("searchsorted", target, queries, search, tuning::search_width(target)),
                        "the output of searchsorted", sink, queries.capacity());
}

}  // namespace upsweep
