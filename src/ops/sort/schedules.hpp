// The ways to sort. sort.cpp chooses among them.
#pragma once

#include "ops/sort/division.hpp"
#include "ops/sort/job.hpp"

namespace upsweep {

/// Sorts a short input that lies apart from the output, in one launch.
Program sort_by_ranks(const SortJob& job, const tuning::RankShape& shape);

/// Sorts the short segments, in one launch.
Program sort_windows(const SortJob& job, const Division& division, const tuning::DigitShape& shape);

/// Sorts the long segments. No group waits for another, unless `scan` does.
Program sort_pieces(const SortJob& job, const Division& division, const tuning::DigitShape& shape, ScanStrategy scan);

/// Sorts the whole input, with one sweep for each digit.
Program sort_chained(const SortJob& job, const Division& division, const tuning::DigitShape& shape);

struct Split {
  Program program;
  Source offsets;  ///< Of the parts.
};
/// Moves the whole input to the job's spare memory, in the order of the highest bits that vary.
Split split_by_top_digit(const SortJob& job, const Division& division, const tuning::DigitShape& shape);

// What the passes share.

/// Moves a piece's records to their places for one digit.
void move_piece(const SortJob& job, const SortPiece& piece, const tuning::DigitShape& shape, const Digit& digit,
                const Move& move);
/// Whether a group has to note where its records came from.
bool notes_origins(const RadixKey& key, const Types& record);

/// The last of the passes.
Program copy_pieces(const Passes& passes, const Division& division);

}  // namespace upsweep
