// One piece's part in a pass. Records are collected by digit first, so that stores fill whole cache lines.
#include <algorithm>

#include "collective/digit_tile.hpp"
#include "dsl/trace.hpp"
#include "ops/sort/schedules.hpp"

namespace upsweep {
namespace {

/// Earlier passes have ordered the lower bits, so a tile is in order if the bits up to the digit's top never fall.
Measure bits_up_to(const Ordering& key, const Digit& digit, u32 width) {
  const Value unused = 32 * (key.words() - digit.word) - minimum(digit.shift + width, 32U);
  return [&key, unused](const Record& record) {
    const Words words = key(record);
    return (words.size() == 1 ? words[0] : cast<u64>(words[1]) << 32 | words[0]) << unused;
  };
}

void move_by_group(const SortJob& job, const SortPiece& piece, const tuning::DigitShape& shape, const Digit& digit,
                   const Move& move) {
  const Types& types = job.records.types();
  const u32 radix = 1U << shape.width;
  const Value size = piece.end - piece.begin, lane = lane_index();
  const auto digit_of = [&](const Record& record) { return digit(job.key(record)); };
  DigitTile tile(shape.tiling, radix, types, size,
                 notes_origins(job.key, types) ? Measure() : bits_up_to(job.key, digit, shape.width));

  // Load. A tile that is not whole goes by way of shared memory, which takes less code.
  std::vector<RecordVariable> items;
  for (u32 round = 0; round < shape.tiling.rounds; ++round) items.emplace_back(zeros(types));
  const auto load_whole = [&](const Source& source) {
    const Value first = piece.begin + tile.position(0);
    for (u32 round = 0; round < items.size(); ++round) items[round] = source.at(first + round * subgroup_size());
  };
  const auto load_part = [&] {
    move.from([&](const Source& source) { tile.fill([&](Value each) { return source.at(piece.begin + each); }); });
    barrier();
    std::ranges::copy(tile.items(), items.begin());
  };
  if_(size == shape.tiling.tile_size(), [&] { move.from(load_whole); }, load_part);

  // Sort the tile, and meanwhile learn where each digit's records go.
  const Value count = tile.count(Run(items.begin(), items.end()), digit_of);
  if (move.counted) if_(lane < radix, [&] { move.counted(lane, count); });
  const Value start = tile.place();
  const Buffer shifts = Buffer::shared("shifts", Layout::of({job.count_type}), radix);
  if_(lane < radix, [&] { shifts.store(lane, move.first_place(lane, count) - start); });
  tile.settle();

  // Store.
  move.to([&](const Sink& sink) {
    tile.for_each_sorted(
        [&](const Record& record) { return shifts.load_record(digit_of(record)); },
        [&](Value position, const Record& record, const Record& shift) { sink.write(shift[0] + position, record); });
  });
}

}  // namespace

bool notes_origins(const Ordering& key, const Types& record) { return !key.is_all_of(record) || key.words() > 2; }

void move_piece(const SortJob& job, const SortPiece& piece, const tuning::DigitShape& shape, const Digit& digit,
                const Move& move) {
  if_(piece.begin < piece.end, [&] {
    if (!shape.tiling.serial) return move_by_group(job, piece, shape, digit, move);
    move_serially(job, piece, shape, [&](const Record& record) { return digit(job.key(record)); }, move);
  });
}

Program copy_pieces(const Passes& passes, const Division& division) {
  const SortJob& job = passes.job;
  const Tiling tiling = tuning::counting_tiling(job.target, job.records, false);
  const Size groups =
      job.records.has_device_length() ? tuning::sweeping_groups(job.target, tiling, division.pieces) : division.pieces;
  return kernel("sort_copy", job.target, tiling.grid(groups), [&] {
    const Passes::Step step = passes.step(passes.digits.count());
    const auto copy = [&](const Source& source, const SortPiece& piece) {
      for_each_between(source, tiling, piece.begin, piece.end,
                       [&](Value index, const Record& record) { job.sink.write(index, record); });
    };
    const auto copy_piece = [&](Value index) {
      division.with_piece(index, [&](const SortPiece& piece) {
        if_(step.index == 0, [&] { copy(job.records, piece); }, [&] { copy(*job.spare.contents(), piece); });
      });
    };
    if_(step.runs, [&] {
      if (!job.records.has_device_length()) return copy_piece(group_index());
      for_(group_index(), cast<u32>(Value(division.pieces)), copy_piece, {.step = group_count(), .unroll = 1});
    });
  });
}

}  // namespace upsweep
