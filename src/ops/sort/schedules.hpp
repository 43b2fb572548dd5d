// The ways to sort. sort.cpp chooses among them.
#pragma once

#include "collective/digit_tile.hpp"
#include "ops/sort/division.hpp"
#include "ops/sort/in_scratch.hpp"
#include "ops/sort/job.hpp"
#include "ops/sort/lines.hpp"

namespace upsweep {

/// Sorts a short input that lies apart from the output, in one launch.
Program sort_by_ranks(const SortJob& job, const tuning::RankShape& shape);

/// Sorts the short segments, in one launch.
Program sort_windows(const SortJob& job, const Division& division, const tuning::DigitShape& shape);
Program sort_windows_on_cores(const SortJob& job, const Division& division);

/// Gives a group to each window. It also copies its share of the records that lie in no segment.
Program for_each_window(const char* name, const SortJob& job, const Division& division, const Tiling& tiling,
                        const std::function<void(const SortWindow&)>& body);

/// Sorts by a comparison: each of the `lines`, each segment, or else the whole input.
Program sort_by_merging(const SortRequest& request, const std::optional<AxisSizes>& lines,
                        const std::optional<Source>& offsets);

/// Sorts the long segments. No group waits for another, unless the scan of the counts does.
Program sort_pieces(const SortJob& job, const Division& division, const tuning::DigitShape& shape);

/// Sorts the whole input, with one sweep for each digit.
Program sort_chained(const SortJob& job, const Division& division, const tuning::DigitShape& shape,
                     const std::optional<SortPause>& pause);

struct Split {
  Program program;
  Source parts;  ///< Empty if the input was in order, and so is in the sink already.
  Source offsets;
};
/// On a serial target, moves the whole input to the job's spare memory, in parts that are in order among themselves.
Split split_by_sample(const SortJob& job, const Division& division, const tuning::DigitShape& shape);

// What the passes share.

/// Moves a piece's records to their places for one digit.
void move_piece(const SortJob& job, const SortPiece& piece, const tuning::DigitShape& shape, const Digit& digit,
                const Move& move);
/// Whether a group has to note where its records came from.
bool notes_origins(const Ordering& key, const Types& record);

/// This last pass copies the records to the sink, unless they are there.
Program copy_pieces(const Passes& passes, const Division& division);

// What a core's passes share. It finds the digits of a chunk in vectors, and then goes through the records one by one.

/// Adds to `counters`.
void count_digits(const SortJob& job, const Move& move, const SerialTile& tile, const Measure& digit_of,
                  const Buffer& counters);
/// Writes each record to the place that its digit's cursor names, and moves that on.
void deal_by_digit(const SortJob& job, const Move& move, const SerialTile& tile, const Measure& digit_of,
                   const Buffer& cursors);
void move_serially(const SortJob& job, const SortPiece& piece, const tuning::DigitShape& shape, const Measure& digit_of,
                   const Move& move);

/// Sorts lines on a GPU, where none is longer than tuning::longest_ranked_line().
Program sort_short_lines(const SortRequest& request, const Lines& lines);

}  // namespace upsweep
