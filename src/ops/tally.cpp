#include "ops/tally.hpp"

#include "ops/tuning.hpp"

namespace upsweep {

std::vector<Vote> Tally::votes_of(const Locate& locate, const Run& run, Value first) const {
  std::vector<Value> samples;
  for (const Record& item : run) samples.push_back(item[0]);
  std::vector<Vote> votes;
  for (Value slot : locate(samples)) {
    const auto k = static_cast<u32>(votes.size());
    if (axis) {
      const auto narrow = [&](const Size& size) { return Value(size).as(index_type); };
      const Value index = (first + k).as(index_type), inner = narrow(axis->inner), bins = narrow(axis->bins);
      const Value row = index / narrow(axis->length * axis->inner);
      slot = where(slot < bins, (row * bins + slot.as(index_type)) * inner + index % inner, narrow(counts.size()));
    }
    votes.push_back({slot, weight_of(run[k]), k});
  }
  return votes;
}

void Tally::for_each_found_vote(const Locate& locate, const SerialTile& tile,
                                const std::function<void(const Vote&)>& body) const {
  const u32 chunk = tuning::found_slots(target);
  const Buffer slots = Buffer::shared("slots", Layout::of({index_type}), chunk);
  tile.for_each_part(chunk, [&](const SerialTile& part) {
    part.for_each(tuning::search_width(target),
                  [&](Value index) { slots.store(index - part.begin, slot_of(locate, index)); });
    part.for_each_run(tiling.run, [&](Value first, u32 count) {
      for (u32 k = 0; k < count; ++k) body({slots.load(first - part.begin + k), weight_of(items.at(first + k)), k});
    });
  });
}

void Tally::for_each_vote(const Locate& locate, Value begin, Value end,
                          const std::function<void(const Vote&)>& body) const {
  const u32 round_size = tiling.group_size * tiling.run;
  const auto cast_votes = [&](const Run& run, Value first) {
    for (const Vote& vote : votes_of(locate, run, first)) body(vote);
  };
  const u32 ahead = tuning::prefetch_distance(target, items);
  const auto next_batch = [&](Value start) {
    const Value first = start + lane_index() * tiling.run;
    // A core mispredicts the end of each block below, and without a prefetch then has no load on its way.
    if (ahead > 0) items.read(minimum(first + ahead, end - 1), 1, {.cache = Cache::scattered});
    std::vector<Run> runs;
    for (u32 i = 0; i < tiling.batch; ++i) runs.push_back(items.read(first + i * round_size, tiling.run));
    for (u32 i = 0; i < tiling.batch; ++i) cast_votes(runs[i], first + i * round_size);
  };
  const u32 step = round_size * tiling.batch;
  const Value whole_end = end - (end - begin) % step;
  const auto cast_batches = [&](Value from, Value to) { for_(from, to, next_batch, {.step = step, .unroll = 1}); };
  if (tiling.serial && (axis || !binning.is_plain)) return for_each_found_vote(locate, {begin, end}, body);

  // A core casts one vote a cycle at best, but compares a vector of them. So a block in one bin votes once.
  using Stretch = std::function<void(Value, Value)>;
  const auto slot_at = [&](Value index) { return slot_of(locate, index); };
  const auto cast_blocks = [&](Value from, Value to, u32 block, u32 streams, const Stretch& otherwise) {
    const auto next_block = [&](Value start) {
      const Value stop = minimum(start + block, to), part = (stop - start) / streams, slot = slot_at(start);
      Variable differences(slot ^ slot_at(start + step - 1));
      const auto compare = [&](Value index) {
        for (u32 i = 0; i < streams; ++i) differences |= slot ^ slot_at(index + i * part);
      };
      if_(differences == 0, [&] { for_(start, start + part, compare); });
      if_(differences == 0, [&] { body({slot, cast<u32>(stop - start), 0}); }, [&] { otherwise(start, stop); });
    };
    for_(from, to, next_block, {.step = block});
  };
  if (tiling.serial && !weighted()) {
    namespace table = tuning::table;
    // Several streams at once draw more from memory than one does.
    cast_blocks(begin, whole_end, table::long_even_steps * step, table::even_streams,
                [&](Value from, Value to) { cast_blocks(from, to, table::short_even_steps * step, 1, cast_batches); });
  } else {
    cast_batches(begin, whole_end);
  }
  const Value runs_end = tiling.serial ? whole_end : end - (end - begin) % tiling.run;
  if (!tiling.serial) {
    for_(whole_end + lane_index() * tiling.run, runs_end,
         [&](Value first) { cast_votes(items.read(first, tiling.run), first); }, {.step = round_size, .unroll = 1});
  }
  for_(runs_end + lane_index(), end, [&](Value index) { cast_votes({items.at(index)}, index); },
       {.step = tiling.group_size, .unroll = 1});
}

}  // namespace upsweep
