#pragma once

#include "ops/sort/job.hpp"

namespace upsweep {

/// Records that a core has yet to sort, and which of the job's two places they are in.
struct Unsorted {
  /// From that place to the other.
  Move move(const SortJob& job) const {
    const auto from = [&job, *this](const auto& read) {
      if_(in_spare, [&] { read(*job.spare.contents()); }, [&] { read(*job.home.contents()); });
    };
    return {from,
            [&job, *this](const auto& write) { if_(in_spare, [&] { write(job.home); }, [&] { write(job.spare); }); }};
  }
  Fetch fetch(const SortJob& job) const { return move(job).fetch(job.records.types()); }
  /// For records that turn out to be in order.
  void bring_home(const SortJob& job, u32 width) const {
    if_(in_spare,
        [&] { tile.for_each(width, [&](Value index) { job.home.write(index, job.spare.contents()->at(index)); }); });
  }

  SerialTile tile;
  Value in_spare;
};

/// Sorts a few vectors' worth of records into the job's home. Make one at the start of a kernel.
class SortingNetwork {
 public:
  SortingNetwork(const SortJob& job, const tuning::CoreSort& shape);

  /// They are no more than the shape's `batch`.
  void sort(const Unsorted& records) const;

 private:
  void sort_by_insertion(const Unsorted& records) const;
  Value sort_by_codes(const Unsorted& records) const;
  Value sort_words(u32 vectors) const;

  const SortJob& job_;
  tuning::CoreSort shape_;
  u32 place_bits_;
  Sink held_;
  Buffer words_;
  Buffer pending_;  ///< Where each run of records begins and ends that their codes did not tell apart.
};

}  // namespace upsweep
