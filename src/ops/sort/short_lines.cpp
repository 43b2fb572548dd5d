// In a line of a few dozen records, each lane takes one and counts those that belong before it. A group has as many
// whole lines as it has lanes for, and its lanes follow the order of memory.
#include "dsl/trace.hpp"
#include "ops/sort/schedules.hpp"

namespace upsweep {

Program sort_short_lines(const SortRequest& request, const Lines& lines) {
  const Source& records = request.records;
  const u32 lanes = tuning::group_size_near(request.target, tuning::table::usual_group_size);
  const Size together = lanes / lines.length;
  return kernel("sort_short_lines", request.target, {ceil_div(lines.count, together), lanes}, [&] {
    const Size& fastest = lines.row ? together : lines.length;
    const Value slow = quotient(lane_index(), fastest), fast = lane_index() - slow * cast<u32>(Value(fastest));
    const Value own_line = lines.row ? fast : slow, position = lines.row ? slow : fast;
    const Value length = cast<u32>(Value(lines.length)), step = lines.row ? cast<u32>(Value(together)) : Value(1U);
    const Value line = group_index() * lines.narrow(together) + own_line;
    const Value exists = own_line < Value(together) && position < length && line < Value(lines.count) &&
                         lines.place(line, position) < records.length();

    // A record that does not exist has the highest key, and lies after those that do.
    const Record record = records.at_or(exists, lines.place(line, position), zeros(records.types()));
    Words own = request.key(record);
    for (Value& word : own) word = where(exists, word, ~0U);
    const Buffer keys = Buffer::shared("keys", Layout::of(Types(own.size(), Type::u32)), lanes);
    keys.store(lane_index(), own);
    barrier();

    if_(exists, [&] {
      Variable rank(0U);
      const Value first = lane_index() - position * step;
      own.insert(own.begin(), position);
      const auto compare = [&](Value each) {
        rank += cast<u32>(is_below(joined(each, keys.load_record(first + each * step)), own));
      };
      for_(0U, length, compare, {.unroll = 4});
      request.sink.write(lines.place(line, rank), record);
    });
  });
}

}  // namespace upsweep
