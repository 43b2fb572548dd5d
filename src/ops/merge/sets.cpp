// Among equal keys, the n-th of one input is matched with the n-th of the other, and an operation keeps an element by
// whether it has a match. The balanced path (Baxter, 2013) cuts the inputs as the merge path does, but never between
// two that match. So each tile, and each lane within it, runs the serial algorithm on its own parts. Their results are
// then packed as those of a select are.
#include <algorithm>

#include "ops/merge/lists.hpp"
#include "ops/requirement.hpp"
#include "ops/tile_schedule.hpp"
#include "upsweep/collective/group.hpp"

namespace upsweep {
namespace {

/// Gives the positions in both lists after so many steps, or after one more if those would part a match.
Record balanced_path(Value steps, const SortedList& a, const SortedList& b, const Comparison& before, u32 grain) {
  const Record crossing = merge_path(steps, a, b, before, grain);
  const Value zero = Value(0).as(steps.type());
  Variable i(crossing[0]), j(crossing[1]);
  if_(j < b.length, [&] {
    // The merge has taken all of a's keys that equal b's next before any of b's. Those steps are shared out anew.
    const Record key = b.at(j);
    const auto equal_keys_before = [&](const SortedList& list, Value end) {
      return first_near(zero, end, [&](Value back) { return before(list.at(end - 1 - back), key); });
    };
    const Value of_a = equal_keys_before(a, i), of_b = equal_keys_before(b, j), taken = of_a + of_b;
    const Value wanted = maximum((taken + 1) / 2, of_b);
    // With as many as that in b, the lists take turns. Otherwise a makes up for the rest.
    const Value end = minimum(j + (wanted - of_b), b.length);
    const Value more = first_near(j, end, [&](Value each) { return before(key, b.at(each)); }) - j;
    const Value completes_match = more > 0 && 2 * (of_b + more) > taken;
    i = i - more + completes_match;
    j += more;
  });
  return {i, j};
}

struct SetJob {
  bool keeps(std::initializer_list<SetOperation> some) const { return std::ranges::count(some, operation) > 0; }

  const SortedLists& lists;
  SetOperation operation;
  Sink sink;
  Sink count;
};

/// The serial algorithm, on a tile whose second part begins at `middle`.
struct SetCursor {
  /// Passes one element, or two that match. Gives the first, and whether the operation keeps it.
  std::pair<Record, Value> step() {
    using enum SetOperation;
    const Ordering& ordering = job.lists.ordering;
    const Record x = tile.at(i), y = tile.at(j);
    const Value only_a = j >= tile.size() || (i < middle && ordering.before(x, y));
    const Value only_b = !only_a && (i >= middle || ordering.before(y, x));
    i += !only_b;
    j += !only_a;
    const bool keeps_b = job.keeps({set_union, set_symmetric_difference});
    return {keeps_b ? where(only_b, y, x) : x, where(only_a, !job.keeps({set_intersection}),
                                                     where(only_b, keeps_b, job.keeps({set_union, set_intersection})))};
  }
  Value steps_taken() const { return i + j - middle; }

  const SetJob& job;
  const MergeTile& tile;
  Value middle;
  Variable i;
  Variable j;
};

// These two leave what is kept at the start of the tile, and give how much that is.
Value keep_on_core(const SetJob& job, MergeTile& tile, Value middle) {
  SetCursor cursor{job, tile, middle, Variable(0U), Variable(middle)};
  Variable kept(0U);
  // Every element is stored, and only a kept one moves the count on.
  const auto step = [&] {
    const auto [record, is_kept] = cursor.step();
    tile.put(kept, record);
    kept += is_kept;
  };
  while_([&] { return cursor.steps_taken() < tile.size(); }, step);
  tile.flip();
  return kept;
}

Value keep_in_lanes(const SetJob& job, const MergeTile& tile, Value middle) {
  const Value size = tile.size();
  const tuning::MergeShape& shape = job.lists.shape;
  Variable count(0U);
  if_(size > 0, [&] {
    const SortedList a{[&](Value i) { return tile.raw(i); }, middle};
    const SortedList b{[&](Value j) { return tile.raw(middle + j); }, size - middle};
    const Value first = minimum(lane_index() * shape.run, size), stop = minimum(first + shape.run, size);
    const Record start = balanced_path(first, a, b, job.lists.ordering.comparison(), shape.grain(shape.run));
    SetCursor cursor{job, tile, middle, Variable(start[0]), Variable(middle + start[1])};
    static_assert(tuning::table::merged_bytes <= 32 * sizeof(u32));
    Variable kept(0U);  // It has a bit for each step, of which the last is the lowest.
    const Run passed = tile.collect([&] {
      const Value is_own = cursor.steps_taken() < stop;
      const auto [record, is_kept] = cursor.step();
      kept = 2 * kept + (is_own && is_kept);
      return record;
    });
    const LaneScan lanes = group_scan(cast<u32>(count_ones(kept.get())), Monoid(Op::add, {Type::u32}));
    barrier();
    Variable place(lanes.exclusive[0]);
    for (u32 k = 0; k < shape.run; ++k) {
      if_((kept & 1U << (shape.run - 1 - k)) != 0, [&] {
        tile.put(place, passed[k]);
        place += 1;
      });
    }
    barrier();
    count = lanes.total[0];
  });
  return count;
}

void combine_tile(const TileTask& task, const SetJob& job) {
  const SortedLists& lists = job.lists;
  const std::array<MergePart, 2> parts = lists.parts_of(task.index);
  const Value middle = parts[0].size, size = middle + parts[1].size;
  MergeTile tile(lists.shape, lists.a.types(), lists.ordering.comparison(), size);
  lists.load(tile, parts);
  const Value kept = task.tiling.serial ? keep_on_core(job, tile, middle) : keep_in_lanes(job, tile, middle);

  const std::optional<Record> before = task.exchange(Record(kept.as(lists.index_type)));
  if (!before) return;
  // Inputs that are not sorted could seem to give more results than any that are.
  const Value a_length = lists.a.length(), b_length = lists.b.length();
  const Value most = job.keeps({SetOperation::set_intersection}) ? minimum(a_length, b_length)
                     : job.keeps({SetOperation::set_difference}) ? a_length
                                                                 : a_length + b_length;
  const Value begin = cast<u64>((*before)[0]), end = minimum(begin + kept, most);
  const Value written = minimum(end, Value(job.sink.capacity()));
  tile.store(job.sink, begin, cast<u32>(written - minimum(begin, written)));
  if_(task.index == task.tiling.last_tile(task.length) && lane_index() == 0,
      [&] { job.count.write(0, cast<i64>(end)); });
}

}  // namespace

Program set_program(const Target& target, SetOperation operation, const Source& a, const Source& b, const Sink& sink,
                    const Sink& count, const MergeProgramOptions& options) {
  const SortedLists lists(target, a, b, options, balanced_path);
  const SetJob job{lists, operation, sink, count};
  const auto work = [&](const TileTask& task) { combine_tile(task, job); };
  const TileAlgorithm algorithm{"sets", lists.both, lists.shape.tiling, Monoid(Op::add, {lists.index_type}), {}, work};
  return requiring_room(fuse({lists.prelude, schedule_tiles(target, algorithm, ScanStrategy::automatic)}),
                        "the count of an operation on sets", count, 1);
}

}  // namespace upsweep
