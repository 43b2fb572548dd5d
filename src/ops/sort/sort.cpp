// A stable radix sort. Short segments are sorted by one group each, and long ones by a pass over memory for each digit,
// from the least significant. A CPU first splits a long input into such segments, and counts as short all that leave
// work for its other cores. A GPU places a few thousand records, or those of short lines, by comparing all pairs
// instead. Keys that only a comparison orders go to a merge sort.
#include "base/refuse.hpp"
#include "ops/derived_sources.hpp"
#include "ops/each.hpp"
#include "ops/requirement.hpp"
#include "ops/sort/lines.hpp"
#include "ops/sort/schedules.hpp"
#include "upsweep/ops/sorting.hpp"

namespace upsweep {
namespace {

/// What a sort is given.
struct SortRequest {
  tuning::DigitShape pass_shape(u64 most_tile = ~u64{0}) const {
    return tuning::pass_shape(target, records.types(), notes_origins(key, records.types()),
                              records.capacity().facts().most, most_tile);
  }
  /// A core sorts its windows in the same two places as the passes use.
  SortJob job(const Size& has_passes) const {
    return {target, key, records, sink, records.capacity() * (target.serial ? 1 : has_passes)};
  }
  ScanStrategy scan_strategy() const {
    constexpr std::array alike{ScanStrategy::automatic, ScanStrategy::chained, ScanStrategy::reduce_then_scan};
    return alike[static_cast<std::size_t>(strategy)];
  }

  const Target& target;
  Ordering key;
  Source records;
  Sink sink;
  SortStrategy strategy;
};

Program sort_divided(const SortJob& job, const Division& division, const tuning::DigitShape& windows,
                     const tuning::DigitShape& pieces, ScanStrategy scan) {
  return fuse({division.prelude,
               job.target.serial ? sort_windows_on_cores(job, division) : sort_windows(job, division, windows),
               built_if(is_above(division.pieces, 0), [&] { return sort_pieces(job, division, pieces, scan); })});
}

Program sort_by_offsets(const SortRequest& request, const Source& offsets) {
  const Target& target = request.target;
  const tuning::DigitShape windows = tuning::window_shape(target, ~u64{0});
  const tuning::DigitShape pieces = request.pass_shape(windows.tiling.tile_size() / 2);
  const u32 piece = pieces.tiling.tile_size();
  const Division division(target, request.records, offsets, piece,
                          tuning::longest_short(target, request.records.capacity(), piece));
  return sort_divided(request.job(is_above(division.pieces, 0)), division, windows, pieces, request.scan_strategy());
}

Program sort_lines(const SortRequest& request, const AxisSizes& lines) {
  if (!request.key.has_codes())
    return sort_by_merging(request.target, request.key, request.records, request.sink, lines, {});
  const tuning::DigitShape windows = tuning::window_shape(request.target, request.records.capacity().facts().most);
  const tuning::DigitShape pieces = request.pass_shape();
  const Size length = minimum(lines.length, request.records.capacity());
  const u32 window = windows.tiling.tile_size();
  const Division division(request.target, request.records, {lines.outer, length}, window, pieces.tiling.tile_size(),
                          tuning::longest_short(request.target, request.records.capacity(), window));
  return sort_divided(request.job(is_above(division.pieces, 0)), division, windows, pieces, request.scan_strategy());
}

Program sort_flat(const SortRequest& request, const std::optional<SortPause>& pause = {}) {
  const Target& target = request.target;
  const Size& length = request.records.capacity();
  const bool automatic = request.strategy == SortStrategy::automatic;
  if (const u64 most = length.facts().most; automatic && most <= tuning::length_class(target, 0)) {
    const SortJob job = request.job(0);
    const std::optional<tuning::RankShape> shape = tuning::rank_shape(target, job.key.words(), most);
    return shape && job.start == SortJob::Start::apart ? sort_by_ranks(job, *shape) : sort_lines(request, {1, length});
  }

  const tuning::DigitShape pieces = request.pass_shape();
  const Division whole(target, request.records, {1, length}, 0, pieces.tiling.tile_size(), 0);
  SortJob job = request.job(1);
  if (!target.serial && target.forward_progress && request.strategy != SortStrategy::reduce_then_scan)
    return sort_chained(job, whole, pieces, pause);
  if (!target.serial || !automatic) return sort_pieces(job, whole, pieces, request.scan_strategy());

  const Split split = split_by_sample(job, whole, pieces);
  job.records = split.parts;
  job.start = SortJob::Start::in_spare;
  const u32 piece = pieces.tiling.tile_size();
  const Division parts(target, job.records, split.offsets, piece, tuning::longest_short(target, length, piece), false);
  return fuse({split.program,
               sort_divided(job, parts, tuning::window_shape(target, ~u64{0}), pieces, ScanStrategy::automatic)});
}

/// `records` start with the fields of `keys`.
Program sort_records(const Target& target, const Types& keys, const Source& records, const Sink& sink,
                     const SortProgramOptions& options) {
  const Segments& segments = options.segments;
  require_axis_or_offsets("a sort", segments);
  const Ordering key(keys, options.descending, options.bits, options.descending_fields, options.less);
  SortRequest request{target, key, records, sink, options.strategy};
  // This throws for a strategy that could hang, however short the input is.
  tuning::scan_strategy(target, 0, request.scan_strategy());
  if (!key.has_codes() && !segments.axis) return sort_by_merging(target, key, records, sink, {}, segments.offsets);
  if (segments.offsets) return sort_by_offsets(request, *segments.offsets);
  if (!segments.axis) return sort_flat(request);

  const Lines lines(target, records.capacity(), segments);
  if (lines.row) {
    if (records.has_device_length()) {
      refuse("a length that only the device knows goes with a sort along the last axis, and no other",
             "cut the input to whole rows first.");
    }
    request.records = Source::generate(records.capacity(), [=](Value index) { return records.at(lines.place(index)); });
    request.sink = Sink::generate(sink.capacity(), records.types(),
                                  [=](Value index, const Record& record) { sink.write(lines.place(index), record); });
  }
  const u32 ranked = key.has_codes() ? tuning::longest_ranked_line(target, key.words()) : 0;
  return fuse({{{}, lines.requirements},
               either(
                   ranked > 0 ? 1 - is_above(lines.length, ranked) : 0,
                   [&] { return sort_short_lines(target, request.key, records, sink, lines); },
                   [&] { return sort_lines(request, {lines.count, lines.length}); })});
}

}  // namespace

Program sort_program(const Target& target, const Source& keys, const Sink& sink, const SortProgramOptions& options) {
  return requiring_room(sort_records(target, keys.types(), keys, sink, options), "the output of sort", sink,
                        keys.capacity());
}

Program sort_program(const Target& target, const Source& keys, const Source& values, const Sink& sink,
                     const SortProgramOptions& options) {
  const Source records = Source::zip({keys, values});
  return requiring_room(sort_records(target, keys.types(), records, sink, options), "the output of sort", sink,
                        records.capacity());
}

Program sort_with_pause(const Target& target, const Types& keys, const Source& records, const Sink& sink,
                        SortStrategy strategy, const std::optional<SortPause>& pause) {
  return sort_flat({target, Ordering(keys), records, sink, strategy}, pause);
}

Program argsort_program(const Target& target, const Source& keys, const Sink& sink, const SortProgramOptions& options) {
  const Lines lines(target, keys.capacity(), options.segments);
  const bool along_axis = options.segments.axis.has_value();
  const Source positions = positions_of(keys).map([=](const Record& index) {
    const Value flat = index[0].as(lines.index_type);
    return Record(along_axis ? lines.split(quotient(flat, lines.row.value_or(1)), lines.length).second : flat);
  });
  const Sink positions_only =
      sink.after(keys.types().size() + 1, [](const Record& record) { return Record(record.back().as(Type::i64)); });
  return sort_program(target, keys, positions, positions_only, options);
}

}  // namespace upsweep
