// A stable radix sort. Short segments are sorted by one group each, and long ones by a pass over memory for each digit,
// from the least significant. A CPU first splits a long input into such segments, and counts as short all that leave
// work for its other cores. A GPU places a few thousand records, or those of short lines, by comparing all pairs
// instead. Keys that only a comparison orders go to a merge sort.
#include "ops/each.hpp"
#include "ops/requirement.hpp"
#include "ops/sort/schedules.hpp"
#include "upsweep/ops/sorting.hpp"

namespace upsweep {
namespace {

tuning::DigitShape piece_shape(const SortRequest& request, u64 most_tile = ~u64{0}) {
  const Types& types = request.records.types();
  return tuning::pass_shape(request.target, types, notes_origins(request.key, types),
                            request.records.capacity().facts().most, most_tile);
}

/// A core sorts its windows in the same two places as the passes use.
SortJob job_of(const SortRequest& request, const Size& has_passes) {
  return {request, request.records.capacity() * (request.target.serial ? 1 : has_passes)};
}

Program sort_divided(const SortJob& job, const Division& division, const tuning::DigitShape& windows,
                     const tuning::DigitShape& pieces) {
  return fuse({division.prelude,
               job.target.serial ? sort_windows_on_cores(job, division) : sort_windows(job, division, windows),
               built_if(is_above(division.pieces, 0), [&] { return sort_pieces(job, division, pieces); })});
}

Program sort_by_offsets(const SortRequest& request, const Source& offsets) {
  const Target& target = request.target;
  const tuning::DigitShape windows = tuning::window_shape(target, ~u64{0});
  const tuning::DigitShape pieces = piece_shape(request, windows.tiling.tile_size() / 2);
  const u32 piece = pieces.tiling.tile_size();
  const Division division(target, request.records, offsets, piece,
                          tuning::longest_short(target, request.records.capacity(), piece));
  return sort_divided(job_of(request, is_above(division.pieces, 0)), division, windows, pieces);
}

Program sort_lines(const SortRequest& request, const AxisSizes& lines) {
  if (!request.key.has_codes()) return sort_by_merging(request, lines, {});
  const tuning::DigitShape windows = tuning::window_shape(request.target, request.records.capacity().facts().most);
  const tuning::DigitShape pieces = piece_shape(request);
  const Size length = minimum(lines.length, request.records.capacity());
  const u32 window = windows.tiling.tile_size();
  const Division division(request.target, request.records, {lines.outer, length}, window, pieces.tiling.tile_size(),
                          tuning::longest_short(request.target, request.records.capacity(), window));
  return sort_divided(job_of(request, is_above(division.pieces, 0)), division, windows, pieces);
}

Program sort_flat(const SortRequest& request, const std::optional<SortPause>& pause = {}) {
  const Target& target = request.target;
  const Size& length = request.records.capacity();
  const bool automatic = request.strategy == ScanStrategy::automatic;
  if (const u64 most = length.facts().most; automatic && most <= tuning::length_class(target, 0)) {
    const SortJob job = job_of(request, 0);
    const std::optional<tuning::RankShape> shape = tuning::rank_shape(target, job.key.words(), most);
    return shape && job.start == SortJob::Start::apart ? sort_by_ranks(job, *shape) : sort_lines(request, {1, length});
  }

  const tuning::DigitShape pieces = piece_shape(request);
  const Division whole(target, request.records, {1, length}, 0, pieces.tiling.tile_size(), 0);
  SortJob job = job_of(request, 1);
  if (!target.serial && target.forward_progress && request.strategy != ScanStrategy::reduce_then_scan)
    return sort_chained(job, whole, pieces, pause);
  if (!target.serial || !automatic) return sort_pieces(job, whole, pieces);

  const Split split = split_by_sample(job, whole, pieces);
  job.records = split.parts;
  job.start = SortJob::Start::in_spare;
  const u32 piece = pieces.tiling.tile_size();
  const Division parts(target, job.records, split.offsets, piece, tuning::longest_short(target, length, piece), false);
  return fuse({split.program, sort_divided(job, parts, tuning::window_shape(target, ~u64{0}), pieces)});
}

/// `records` start with the fields of `keys`.
Program sort_records(const Target& target, const Types& keys, const Source& records, const Sink& sink,
                     const SortProgramOptions& options) {
  const Segments& segments = options.segments;
  require_axis_or_offsets("a sort", segments);
  const Ordering key(keys, options.descending, options.bits, options.descending_fields, options.less);
  constexpr std::array alike{ScanStrategy::automatic, ScanStrategy::chained, ScanStrategy::reduce_then_scan};
  const SortRequest request{target, key, records, sink, alike[static_cast<std::size_t>(options.strategy)]};
  // This throws for a strategy that could hang, however short the input is.
  tuning::scan_strategy(target, 0, request.strategy);
  if (!key.has_codes() && !segments.axis) return sort_by_merging(request, {}, segments.offsets);
  if (segments.offsets) return sort_by_offsets(request, *segments.offsets);
  if (!segments.axis) return sort_flat(request);

  const Lines lines(target, records.capacity(), segments);
  SortRequest in_lines = request;
  if (lines.row) {
    if (records.has_device_length()) {
      refuse("a length that only the device knows goes with a sort along the last axis, and no other",
             "cut the input to whole rows first.");
    }
    in_lines.records =
        Source::generate(records.capacity(), [=](Value index) { return records.at(lines.place(index)); });
    in_lines.sink = Sink::generate(sink.capacity(), records.types(),
                                   [=](Value index, const Record& record) { sink.write(lines.place(index), record); });
  }
  const u32 ranked = key.has_codes() ? tuning::longest_ranked_line(target, key.words()) : 0;
  const Size are_short = ranked > 0 ? 1 - is_above(lines.length, ranked) : 0;
  const auto sort_short = [&] { return sort_short_lines(request, lines); };
  const auto sort_long = [&] { return sort_lines(in_lines, {lines.count, lines.length}); };
  return fuse({{{}, lines.requirements}, either(are_short, sort_short, sort_long)});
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

SortedInScratch sort_into_scratch(const Target& target, const Source& keys, const Source& values, ScanStrategy strategy,
                                  const std::optional<SortPause>& pause) {
  const auto sort = [&](const Source& records, const Sink& sink) {
    return sort_flat({target, Ordering(keys.types()), records, sink, strategy}, pause);
  };
  const auto contents = [&](const Sink& sink) { return sink.contents().value().limited_to(keys); };
  const Sink sorted = scratch_records("sorted", keys.types(), keys.capacity());
  if (values.types().empty()) return {sort(keys, sorted), contents(sorted), values};
  const Sink moved = scratch_records("sorted", values.types(), keys.capacity());
  return {sort(Source::zip({keys, values}), Sink::unzip({sorted, moved})), contents(sorted), contents(moved)};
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
