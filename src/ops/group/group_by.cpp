// Each share of the input is first grouped in a hash table. One sort and one reduce_by_key follow: of the shares'
// groups if all tables had room, and otherwise of the input. Only the device learns which, so nothing waits, and few
// groups cost one read.
//
// A pass or two into the sort of the input, each stretch of it has a small part of the keys. So a GPU tries its tables
// again there, and if they have room it sorts their groups instead. Too many even for that cost a sort, and the short
// times in which the tables fill up.
#include "collective/records.hpp"
#include "dsl/trace.hpp"
#include "dsl/words.hpp"
#include "ops/each.hpp"
#include "ops/group/index.hpp"
#include "ops/group/partials.hpp"
#include "ops/requirement.hpp"
#include "ops/search.hpp"
#include "ops/sort/in_scratch.hpp"
#include "upsweep/ops/grouping.hpp"
#include "upsweep/ops/keyed.hpp"

namespace upsweep {
namespace {

/// What moves with the keys through the sort, and how that gives the values back.
struct Cargo {
  Source items;
  Transform unpack;
};

/// A map is put off until after the sort if its input is narrower, and wide values are gathered only then.
Cargo cargo_of(const Target& target, const Source& values) {
  const auto [origin, transform] = values.unmapped();
  if (origin.types().empty() || Layout::of(origin.types()).size <= tuning::table::sorted_value_bytes)
    return {origin, transform};
  return {narrow_positions(target, values), [values](const Record& position) { return values.at(position[0]); }};
}

/// Gives the same, with a first field of at least 32 unsigned bits.
Cargo with_room_for_a_place(const Cargo& cargo) {
  if (cargo.items.types().empty()) {
    return {cargo.items.map([](const Record&) { return Record(Value(0U)); }),
            [unpack = cargo.unpack](const Record&) { return unpack({}); }};
  }
  const Layout first = Layout::of({cargo.items.types()[0]});
  const auto pack = [first](Record item) {
    item[0] = to_words(item[0], first, integer_type(std::max(first.size, 4U)))[0];
    return item;
  };
  const auto unpack = [first, inner = cargo.unpack](Record item) {
    item[0] = from_words({item.data(), 1}, first)[0];
    return inner(item);
  };
  return {cargo.items.map(pack), unpack};
}

/// Sorts the keys of the shares' groups, or the input's if a table gave up. `value_of` gives the value for what moves
/// with a key of the input.
SortedInScratch sort_partials(const Target& target, const Source& keys, const Partials& partials, const Source& cargo,
                              const Transform& value_of, ScanStrategy strategy = ScanStrategy::automatic) {
  const Source grouped = partials.places.map([all = partials.keys](const Record& place) { return all.at(place[0]); });
  const auto item_of = [&, fields = keys.types().size()](const Record& record) {
    return joined(first_fields(record, fields), value_of(fields_after(record, fields)));
  };
  const SortPause pause{partials.gave_up, [&](const Source& moved) { return partials.try_again(moved.map(item_of)); }};
  const SortedInScratch sorted =
      sort_into_scratch(target, Source::either(partials.gave_up, keys, grouped), cargo, strategy, pause);
  return {fuse({partials.program, sorted.program}), sorted.keys, sorted.values};
}

/// A key's total is then that of its run of values.
SortedInScratch sort_groups(const Target& target, const Source& keys, const Source& values,
                            const std::optional<Partials>& partials) {
  if (!partials) {
    const Cargo cargo = cargo_of(target, values);
    const SortedInScratch sorted = sort_into_scratch(target, keys, cargo.items.limited_to(keys));
    return {sorted.program, sorted.keys, sorted.values.map(cargo.unpack)};
  }
  // A share's group has the place of its total as its cargo.
  const Cargo cargo = with_room_for_a_place(cargo_of(target, values));
  const Source places = partials->places.map([types = cargo.items.types()](const Record& place) {
    return joined(place, fields_after(zeros(types), 1)).as(types);
  });
  const Source moved = Source::either(partials->gave_up, cargo.items.limited_to(keys), places);
  const SortedInScratch sorted = sort_partials(target, keys, *partials, moved, cargo.unpack);
  const auto total_at = [totals = partials->totals.value()](const Record& place) { return totals.at(place[0]); };
  return {sorted.program, sorted.keys,
          Source::either(partials->gave_up, sorted.values.map(cargo.unpack), sorted.values.map(total_at))};
}

/// A sort of keys alone is far faster, so the counts of the shares' groups do not go through it. Each is added where
/// its key has come to stand first.
Program count_sorted_groups(const Target& target, const Source& sorted, const Partials& partials, const Sink& distinct,
                            const Sink& counts, const Sink& count, ScanStrategy strategy) {
  const Source& totals = partials.totals.value();
  const Buffer weights = Buffer::scratch("weights", Layout::of(totals.types()), totals.capacity());
  const Ordering ordering(sorted.types());
  const auto weigh = [&](Value, const Record& place) {
    const Record key = partials.keys.at(place[0]);
    const auto is_reached = [&](Value each) { return !ordering.before(sorted.at(each), key); };
    weights.atomic_update(Op::add, first_where(u64{0}, sorted.length(), is_reached), totals.at(place[0])[0]);
  };
  const Source ones =
      sorted.replaced(totals.types(), [&](Value, u32 size) { return Run(size, Record{Value(1)}.as(totals.types())); });
  return fuse({clear_program(target, {{weights, weights.size()}}),
               for_each_once("unique_weights", target, partials.places, weigh),
               reduce_by_key_program(target, sorted, Source::either(partials.gave_up, ones, weights), distinct,
                                     counts.after(1, [](const Record& sum) { return sum.as({Type::i64}); }), count,
                                     Monoid(Op::add, totals.types()), {strategy})});
}

Program find_distinct(const Target& target, const Source& source, const Sink& distinct, const Sink& counts,
                      const Sink& count, ScanStrategy strategy) {
  const bool has_counts = !counts.stored_types().empty();
  const Monoid add(Op::add, {tuning::count_type(target, source.capacity())});
  const auto value_of = [=](const Record&) { return has_counts ? Record{Value(1).as(add.types()[0])} : Record(); };
  const Source nothing = without_fields(source);
  const std::optional<Partials> partials =
      tuning::is_worth_hashing(target, source.capacity())
          ? group_shares(target, source, nothing.map(value_of), has_counts ? std::optional(add) : std::nullopt, false)
          : std::nullopt;
  const ScanStrategy sorting = strategy == ScanStrategy::reduce_then_scan ? strategy : ScanStrategy::automatic;
  const SortedInScratch sorted = partials ? sort_partials(target, source, *partials, nothing, value_of, sorting)
                                          : sort_into_scratch(target, source, nothing, sorting);
  return fuse(
      {sorted.program, partials && has_counts
                           ? count_sorted_groups(target, sorted.keys, *partials, distinct, counts, count, strategy)
                           : run_lengths_program(target, sorted.keys, distinct, counts, count, {strategy})});
}

}  // namespace

Program group_by_program(const Target& target, const Source& keys, const Source& values, const Sink& distinct,
                         const Sink& totals, const Sink& count, const Monoid& op, const GroupProgramOptions& options) {
  const Source paired = keys.limited_to(values), typed = op.admit(values);
  const bool hashes = options.strategy == GroupStrategy::automatic ? tuning::is_worth_hashing(target, paired.capacity())
                                                                   : options.strategy == GroupStrategy::hash;
  const SortedInScratch groups = sort_groups(
      target, paired, typed, hashes ? group_shares(target, paired, typed, op, options.deterministic) : std::nullopt);
  return fuse({groups.program, reduce_by_key_program(target, groups.keys, groups.values, distinct, totals, count, op)});
}

Program unique_program(const Target& target, const Source& source, const Sink& distinct, const Sink& inverse,
                       const Sink& counts, const Sink& count, ScanStrategy strategy) {
  if (inverse.stored_types().empty()) return find_distinct(target, source, distinct, counts, count, strategy);
  // The inverse needs all distinct keys, however few the caller has room for.
  const Buffer all = Buffer::scratch("distinct", Layout::of(source.types()), source.capacity());
  const Buffer length = Buffer::scratch("distinct_count", layout_of<i64>(), 1);
  const auto also_into = [](const Buffer& copy, const Sink& sink) {
    return Sink::generate(copy.size(), copy.types(), [=](Value position, const Record& record) {
      copy.store(position, record);
      if_(position < Value(sink.capacity()), [&] { sink.write(position, record); });
    });
  };
  const Type type = tuning::count_type(target, all.size());
  const auto number = [&](Value position) { return Record((position + 1).as(type)); };
  const auto write = [&](Value position, const Record& note) { inverse.write(position, cast<i64>(note[0]) - 1); };
  const Program look_up = look_up_program("unique_inverse", target, Source(all).take(length), number, source, write);
  const Program found =
      find_distinct(target, source, also_into(all, distinct), counts, also_into(length, count), strategy);
  const Program counted = requiring_room(found, "the count of unique", count, 1);
  return requiring_room(fuse({counted, look_up}), "the inverse of unique", inverse, source.capacity());
}

Program unique_program(const Target& target, const Source& source, const Sink& sink, const Sink& count,
                       const KeyedProgramOptions& options) {
  return find_distinct(target, source, sink, Sink::discard(), count, options.strategy);
}

}  // namespace upsweep
