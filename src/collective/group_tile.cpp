#include "collective/group_tile.hpp"

#include <algorithm>
#include <numeric>

#include "collective/records.hpp"
#include "ir/facts.hpp"

namespace upsweep {

std::vector<Run> read_rounds(const Source& source, u32 run, u32 rounds, Value start, Value end, Value whole,
                             const Record& padding) {
  const Value lane_start = start + subgroup_lane() * run;
  const auto first_of = [&](u32 round) { return lane_start + round * subgroup_size() * run; };
  RunVariable items(rounds * run, padding);
  const auto read_whole = [&] {
    for (u32 round = 0; round < rounds; ++round) {
      const Run loaded = source.read(first_of(round), run);
      for (u32 k = 0; k < run; ++k) items[round * run + k] = loaded[k];
    }
  };
  const auto read_guarded = [&] {
    const Value left = cast<u32>(minimum(end - minimum(lane_start, end), u64{rounds} * subgroup_size() * run));
    for (u32 i = 0; i < rounds * run; ++i) {
      const u32 offset = i / run * subgroup_size() * run + i % run;
      if_(offset < left, [&] { items[i] = source.at(lane_start + offset); });
    }
  };
  if_(whole, read_whole, read_guarded);
  std::vector<Run> result(rounds);
  for (u32 i = 0; i < rounds * run; ++i) result[i / run].push_back(items[i]);
  return result;
}

GroupTile::GroupTile(const Tiling& shape, Value index, Value input_length) : tiling(shape), length(input_length) {
  const u32 stretch = subgroup_size() * tiling.run * tiling.rounds;
  start = cast<u64>(index) * tiling.tile_size() + subgroup_index() * stretch;
  whole = start + stretch <= length;
}

void GroupTile::stream(const Source& source, const Record& padding, const RoundBody& body) const {
  stream_register_rounds(source, padding, body);
  stream_shared_rounds(source, padding, body);
}

void GroupTile::stream_register_rounds(const Source& source, const Record& padding, const RoundBody& body) const {
  const std::vector<Run> runs = read_rounds(source, tiling.run, tiling.register_rounds, start, length, whole, padding);
  for (u32 round = 0; round < runs.size(); ++round) body({round, round}, runs[round]);
}

void GroupTile::stream_shared_rounds(const Source& source, const Record& padding, const RoundBody& body) const {
  const auto read_batch = [&](Value first, u32 count) {
    const std::vector<Run> runs = read_rounds(source, tiling.run, count, start_of(first), length, whole, padding);
    for (u32 i = 0; i < count; ++i) body({first + i, {}}, runs[i]);
  };
  const u32 left_over = (tiling.rounds - tiling.register_rounds) % tiling.batch, end = tiling.rounds - left_over;
  if (tiling.register_rounds < end) {
    for_(tiling.register_rounds, end, [&](Value round) { read_batch(round, tiling.batch); },
         {.step = tiling.batch, .unroll = 1});
  }
  if (left_over > 0) read_batch(end, left_over);
}

Stash::Stash(const char* name, const Tiling& tiling, const Types& types, u32 count)
    : count_(count),
      shared_rounds_(tiling.rounds - tiling.register_rounds),
      registers_(tiling.register_rounds),
      shared_(Buffer::shared(name, Layout::of(types), tiling.group_size * shared_rounds_ * count)) {}

/// Records lie in the order of the input, so that a copy can fill them without knowing whose they are.
Value Stash::slot(Value round) const {
  const Value row = subgroup_index() * shared_rounds_ + (round - static_cast<u32>(registers_.size()));
  return (row * subgroup_size() + subgroup_lane()) * count_;
}

void Stash::put(const Round& round, const Run& run) {
  if (round.in_registers) {
    registers_[*round.in_registers] = run;
  } else {
    shared_.store_run(slot(round.index), run);
  }
}

Run Stash::get(const Round& round) const {
  return round.in_registers ? registers_[*round.in_registers] : shared_.load_run(slot(round.index), count_);
}

void Stash::copy_async(const Buffer& buffer, Value first) const {
  const u32 piece = std::gcd(count_, Sink(buffer).natural_run());
  const u32 stretch = shared_rounds_ * subgroup_size() * count_;
  const Value to = subgroup_index() * stretch + subgroup_lane() * piece, from = first + subgroup_lane() * piece;
  for_(0U, stretch, [&](Value offset) { shared_.copy_async(to + offset, buffer, from + offset, piece); },
       {.step = subgroup_size() * piece, .unroll = 16});
}

TileItems::TileItems(const GroupTile& tile, Source source, Record padding)
    : tile_(tile), source_(std::move(source)), padding_(std::move(padding)) {
  const Tiling& tiling = tile.tiling;
  if (!tiling.hold) return;
  Stash& held = held_.emplace("items", tiling, source_.types(), tiling.run);
  const auto keep = [&](const Round& round, const Run& run) { held.put(round, run); };
  const auto stream_shared = [&] { tile.stream_shared_rounds(source_, padding_, keep); };

  // A plain array goes to shared memory without passing through registers, so the whole tile is in flight at once.
  const std::optional<Buffer>& buffer = source_.buffer();
  const bool copies = buffer && buffer->id()->layout == Layout::of(source_.types()) &&
                      buffer->id()->storage != ir::Storage::shared && tiling.register_rounds < tiling.rounds;
  if (copies) {
    if_(tile.whole, [&] { held.copy_async(*buffer, tile.start_of(tiling.register_rounds)); }, stream_shared);
  } else {
    stream_shared();
  }
  tile.stream_register_rounds(source_, padding_, keep);
  if (copies) {
    wait_copies();
    subgroup_barrier();
  }
}

void TileItems::for_each_round(const RoundBody& body) const {
  if (!held_) return tile_.stream(source_, padding_, body);
  const Tiling& tiling = tile_.tiling;
  const auto visit = [&, &held = *held_](const Round& round) { body(round, held.get(round)); };
  for (u32 round = 0; round < tiling.register_rounds; ++round) visit({round, round});
  if (tiling.register_rounds == tiling.rounds) return;
  for_(tiling.register_rounds, tiling.rounds, [&](Value round) { visit({round, {}}); }, {.unroll = tiling.batch});
}

TileWriter::TileWriter(const GroupTile& tile, Sink sink) : tile_(tile), sink_(std::move(sink)) {
  // A run that takes several stores would leave gaps between the lanes of each.
  const Tiling& tiling = tile.tiling;
  const Layout stored = Layout::of(sink_.stored_types());
  if (sink_.natural_run() < tiling.run && subgroup_size() > 1 && stored.size * tiling.run <= tiling.staging_bytes) {
    staging_ = Buffer::shared("staging", stored, tiling.group_size * tiling.run);
  }
}

void TileWriter::write_through_staging(const Buffer& staging, const Round& round, Run run) const {
  const u32 round_size = subgroup_size() * tile_.tiling.run, piece = sink_.natural_run();
  for (Record& record : run) record = sink_.prepare(record);
  staging.store_run(lane_index() * tile_.tiling.run, run);
  subgroup_barrier();
  const Value own = subgroup_lane() * piece;
  const Value from = subgroup_index() * round_size + own, to = tile_.start_of(round.index) + own;
  for (u32 offset = 0; offset < round_size; offset += subgroup_size() * piece) {
    sink_.store(to + offset, staging.load_run(from + offset, piece), {.cache = tile_.tiling.output_cache});
  }
  subgroup_barrier();
}

void TileWriter::write(const Round& round, const Run& run) const {
  const Value first = tile_.first_of(round.index);
  const auto write_whole = [&] {
    if (staging_) return write_through_staging(*staging_, round, run);
    sink_.write_run(first, run, {.cache = tile_.tiling.output_cache});
  };
  if_(tile_.whole, write_whole, [&] {
    for (u32 k = 0; k < run.size(); ++k) if_(first + k < tile_.length, [&] { sink_.write(first + k, run[k]); });
  });
}

}  // namespace upsweep
