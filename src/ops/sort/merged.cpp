// A stable merge sort, for keys that only a comparison orders. A group sorts a window of short segments, or a piece of
// a long one, on chip. Each pass over memory then doubles the sorted runs of the long segments, and is cut along their
// merge paths.
#include "collective/records.hpp"
#include "ops/each.hpp"
#include "ops/merge/tile.hpp"
#include "ops/merge_path.hpp"
#include "ops/sort/schedules.hpp"

namespace upsweep {
namespace {

Types with_segment_code(Types types) {
  types.push_back(Type::u16);
  return types;
}

/// Each record has the code of its segment as a last field, which counts before the key.
Program sort_windows_by_merging(const SortJob& job, const Division& division, const tuning::MergeShape& shape) {
  const Types types = with_segment_code(job.records.types());
  const auto before = [&](const Record& a, const Record& b) {
    return a.back() < b.back() || (a.back() == b.back() && job.key.before(a, b));
  };
  const Sink sink = job.sink.after(types.size(), [](const Record& all) { return first_fields(all, all.size() - 1); });
  return for_each_window("merge_sort_windows", job, division, shape.tiling, [&](const SortWindow& window) {
    const auto read = [&](Value index) {
      return joined(job.records.at(index), division.segment_code(window, cast<u32>(index - window.begin)));
    };
    MergeTile tile(shape, types, before, window.end - window.begin);
    tile.load(read, window.begin);
    tile.sort();
    tile.store(sink, window.begin, tile.size());
  });
}

/// The two runs that a piece helps to merge in one pass.
struct MergedRuns {
  Value left;  ///< So many passes follow.
  Value begin;
  Value middle;
  Value end;
  Value slot;  ///< This is that of their first piece.
};

class MergePasses {
 public:
  MergePasses(const SortJob& job, const Division& division, const tuning::MergeShape& shape, u32 piece)
      : job_(job),
        division_(division),
        shape_(shape),
        piece_(piece),
        splits_(Buffer::scratch("splits", Layout::of(Types(2, job.count_type)), division.pieces)),
        disorder_(Buffer::scratch("disorder", layout_of<u32>(), division.pieces)) {}

  Program program(const Size& longest) const {
    std::vector<Program> steps{sort_each_piece()};
    const u64 most = std::min(longest.facts().most, u64{piece_} << 31);
    if (most <= piece_) return steps[0];
    const Program pass = fuse({locate(), merge()});
    for (u32 number = 0; u64{piece_} << number < most; ++number)
      steps.push_back(only_if(is_above(longest, u64{piece_} << number), with_argument(pass, pass_, number)));
    return fuse(steps);
  }

 private:
  Value passes_of(const SortPiece& piece) const {
    return 64 - cast<u32>(leading_zeros((piece.segment_end - piece.origin - 1) / piece_));
  }

  Program sort_each_piece() const {
    const auto sort = [&](const SortPiece& piece) {
      const Value size = cast<u32>(piece.end - piece.begin);
      if_(size > 0, [&] {
        if_(lane_index() == 0, [&] { disorder_.store(piece.first_slot + piece.rank, 0); });
        MergeTile tile(shape_, job_.records.types(), job_.key.comparison(), size);
        tile.load([&](Value index) { return job_.records.at(index); }, piece.begin);
        tile.sort();
        job_.write_on(passes_of(piece), [&](const Sink& sink) { tile.store(sink, piece.begin, size); });
      });
    };
    return kernel("merge_sort_pieces", job_.target, shape_.tiling.grid(division_.pieces),
                  [&] { division_.with_piece(group_index(), sort); });
  }

  void with_runs(Value index, const std::function<void(const SortPiece&, const MergedRuns&)>& body) const {
    division_.with_piece(index, [&](const SortPiece& piece) {
      const Value pass = cast<u32>(Value(pass_)), first = piece.rank >> (pass + 1) << (pass + 1);
      const auto start_of = [&](u64 run) {
        return clip(piece.origin + (first + (run << pass)) * piece_, piece.segment_begin, piece.segment_end);
      };
      if_(piece.begin < piece.end && pass < passes_of(piece), [&] {
        body(piece, {passes_of(piece) - pass - 1, start_of(0), start_of(1), start_of(2), piece.first_slot + first});
      });
    });
  }

  /// Finds how much of the first run comes before each end of each piece, and notes the runs whose pieces would
  /// overlap.
  Program locate() const {
    return for_each_number("merge_sort_splits", job_.target, division_.pieces, [&](Value index) {
      with_runs(cast<u32>(index), [&](const SortPiece& piece, const MergedRuns& runs) {
        const Fetch fetch =
            Move{[&](const auto& read) { job_.read_back(runs.left, read); }, {}}.fetch(job_.records.types());
        const SortedList a{[&](Value i) { return fetch(runs.begin + i); }, runs.middle - runs.begin};
        const SortedList b{[&](Value j) { return fetch(runs.middle + j); }, runs.end - runs.middle};
        const auto split_at = [&](Value position) {
          return merge_path(position - runs.begin, a, b, job_.key.comparison(), shape_.grain(piece_))[0];
        };
        // Neighbours share an end, and search for it at the same time, so that its lines are fetched once.
        const Value is_odd = piece.rank % 2 == 1;
        const Value first = split_at(where(is_odd, piece.begin, piece.end));
        const Value second = split_at(where(is_odd, piece.end, piece.begin));
        const Value from = where(is_odd, first, second), to = where(is_odd, second, first);
        splits_.store(index, Record{from, to});
        if_(to - from > piece.end - piece.begin, [&] { disorder_.atomic_store(runs.slot, Value(pass_) + 1); });
      });
    });
  }

  Program merge() const {
    const auto merge_piece = [&](const SortPiece& piece, const MergedRuns& runs) {
      // Runs that the comparison cannot order are cut as if all of the first came before the second.
      const Value steps = piece.begin - runs.begin, size = cast<u32>(piece.end - piece.begin);
      const Value a_length = runs.middle - runs.begin;
      const Record splits = where(disorder_.load(runs.slot) == Value(pass_) + 1,
                                  Record{minimum(steps, a_length), minimum(steps + size, a_length)},
                                  splits_.load_record(group_index()).as(Types(2, Type::u64)));
      const MergePart a{runs.begin + splits[0], cast<u32>(splits[1] - splits[0])};
      const MergePart b{runs.middle + steps - splits[0], size - a.size};
      MergeTile tile(shape_, job_.records.types(), job_.key.comparison(), size);
      job_.read_back(runs.left, [&](const Source& source) {
        const auto read = [&](Value index) { return source.at(index); };
        tile.load(read, a, read, b);
      });
      tile.merge(a.size);
      job_.write_on(runs.left, [&](const Sink& sink) { tile.store(sink, piece.begin, size); });
    };
    return kernel("merge_sort_pass", job_.target, shape_.tiling.grid(division_.pieces),
                  [&] { with_runs(group_index(), merge_piece); });
  }

  const SortJob& job_;
  const Division& division_;
  tuning::MergeShape shape_;
  u32 piece_;
  Size pass_ = Size::parameter("pass");
  Buffer splits_;
  Buffer disorder_;  ///< This has one more than the last pass in which a slot's runs were out of order.
};

}  // namespace

Program sort_by_merging(const SortRequest& request, const std::optional<AxisSizes>& lines,
                        const std::optional<Source>& offsets) {
  const auto& [target, key, records, sink, strategy] = request;
  const bool has_windows = lines || offsets;
  const tuning::MergeShape shape =
      merge_shape(target, key, has_windows ? with_segment_code(records.types()) : records.types());
  const u32 tile = shape.tiling.tile_size(), piece = offsets ? tile / 2 : tile;
  const Size longest = lines ? minimum(lines->length, records.capacity()) : records.capacity();
  const Division division =
      offsets ? Division(target, records, *offsets, piece, piece)
              : Division(target, records, {lines ? lines->outer : 1, longest}, tile, piece, lines ? tile : 0);
  const SortJob job(request, records.capacity() * is_above(longest, piece));
  std::vector<Program> steps{division.prelude};
  if (has_windows) steps.push_back(sort_windows_by_merging(job, division, shape));
  if (division.pieces.facts().most > 0) steps.push_back(MergePasses(job, division, shape, piece).program(longest));
  return fuse(steps);
}

}  // namespace upsweep
