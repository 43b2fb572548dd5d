// The right side is sorted and indexed, and each key of the left looks up its run of matches. Those runs are then
// written as the copies of a repeat are, in equal stretches of the output, so no skew makes a part of it slow.
#include "ops/group/index.hpp"
#include "ops/keyed/repeat.hpp"
#include "ops/requirement.hpp"
#include "ops/search.hpp"
#include "ops/sort/in_scratch.hpp"
#include "upsweep/ops/grouping.hpp"

namespace upsweep {

Program join_program(const Target& target, const Source& left, const Source& right, const Sink& left_positions,
                     const Sink& right_positions, const Sink& count, JoinKind how) {
  require_same_fields("join", left.types(), right.types());
  const SortedInScratch sorted = sort_into_scratch(target, right, narrow_positions(target, right));
  const Type type = sorted.values.types()[0];

  // A match is the start of a run and its length. For a run of one, the start is already the position on the right.
  const auto match_at = [&](Value start) {
    const Record key = sorted.keys.at(start);
    const Value end =
        first_near(start + 1, right.length(), [&](Value each) { return differ(sorted.keys.at(each), key); });
    return Record{where(end - start == 1, sorted.values.at(start)[0], start.as(type)), (end - start).as(type)};
  };
  const Buffer matches = Buffer::scratch("matches", Layout::of({type, type}), left.capacity());
  const Program look_up = look_up_program("join_look_up", target, sorted.keys, match_at, left,
                                          [&](Value position, const Record& match) { matches.store(position, match); });

  const Source copies = Source(matches).limited_to(left).map(
      [how](const Record& match) { return Record(cast<u64>(maximum(match[1], how == JoinKind::left ? 1U : 0U))); });
  const auto runs = [&](const Source& starts) {
    return Source::zip({narrow_positions(target, left), matches, starts.as({type})});
  };
  const auto pair_of = [&](const Record& run, const Record& place) {
    const Value first = run[1], length = run[2], rank = place[0].as(type) - run[3];
    const Value position = sorted.values.at_or(length > 1, first + rank, first)[0];
    return Record{cast<i64>(run[0]), where(length == 0, i64{-1}, cast<i64>(position))};
  };
  const Sink pairs = Sink::unzip({left_positions, right_positions});
  const Source places = Source::generate(pairs.capacity(), [](Value place) { return Record(place); });
  const Sink sink = pairs.stored_types().empty() ? pairs : pairs.beside(places, runs(copies).types(), pair_of);
  return fuse(
      {sorted.program, look_up, repeat_from_starts(target, runs, copies, sink, count, ScanStrategy::automatic)});
}

Program isin_program(const Target& target, const Source& source, const Source& among, const Sink& sink) {
  require_same_fields("isin", source.types(), among.types());
  const SortedInScratch sorted = sort_into_scratch(target, among, without_fields(among));
  const auto note = [](Value) { return Record(Value(true)); };
  const Program look_up =
      look_up_program("isin", target, sorted.keys, note, source, std::bind_front(&Sink::write, &sink));
  return requiring_room(fuse({sorted.program, look_up}), "the output of isin", sink, source.capacity());
}

}  // namespace upsweep
