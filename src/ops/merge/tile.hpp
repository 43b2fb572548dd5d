// Records on chip, which a group merges or sorts.
//
// The output is cut into chunks, and a search along the merge path finds where each begins. A lane has one chunk, which
// it holds in registers until all have read theirs. A core has several, whose steps it interleaves, since each waits
// for the one before; it merges from one half of its memory into the other. A chunk ends where the next begins, so no
// record is lost. If the comparison is no strict order, the chunks of two runs may overlap. Those two alone are then
// left one after the other, which keeps the order of any other segment in the tile.
#pragma once

#include "collective/ordering.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

/// The `size` elements of a source from `begin` on. The first is a u64, and the second a u32.
struct MergePart {
  Value begin;
  Value size;
};

/// Gives the shape for these records, and for what it costs to compare two.
tuning::MergeShape merge_shape(const Target& target, const Ordering& ordering, const Types& record);

class MergeTile {
 public:
  using Read = std::function<Record(Value index)>;

  /// The tile has `size` records, and at least one if they are merged or sorted. `before` compares two.
  MergeTile(const tuning::MergeShape& shape, const Types& types, Comparison before, Value size);

  Value size() const { return size_; }
  /// Puts two parts one after the other, whose sizes add up to the tile's. A barrier follows.
  void load(const Read& read_a, const MergePart& a, const Read& read_b, const MergePart& b) const;
  void load(const Read& read, Value begin) const;
  /// Writes the first `count` records from the position `begin` on.
  void store(const Sink& sink, Value begin, Value count) const;

  /// Merges the first `a_size` records with the rest.
  void merge(Value a_size);
  void sort();

  /// Past the end this gives some record of the tile, so no comparison sees junk. A lane may go up to a run past it.
  Record at(Value position) const { return raw(shape_.tiling.serial ? minimum(position, size_ - 1) : position); }
  /// Gives a record before the end.
  Record raw(Value position) const { return records_.contents()->at(present_ + position); }
  /// A group writes over its records. A core's take their place at the next flip().
  void put(Value position, const Record& record) const { records_.write(half_ - present_ + position, record); }
  void flip() { present_ = half_ - present_; }
  /// Takes a step for each record of a lane's chunk, and keeps what those give in registers.
  Run collect(const std::function<Record()>& step) const;

 private:
  /// Two sorted runs lie side by side.
  struct Runs {
    Value begin;
    Value middle;
    Value end;
  };
  using RunsAt = std::function<Runs(Value position)>;
  struct Chunk;

  void for_each_position(Value begin, Value end, const std::function<void(Value)>& body) const;
  void sort_short_runs() const;
  Chunk chunk_at(Value position, Value length, const RunsAt& runs_at) const;
  void merge_on_core(Value length, const RunsAt& runs_at);
  void merge_in_lanes(const RunsAt& runs_at);

  tuning::MergeShape shape_;
  Types types_;
  Comparison before_;
  Value size_;
  u32 room_;
  u32 half_;  ///< This is where a core's second half starts. A group has none.
  Sink records_;
  Variable present_;  ///< This is where the present half starts.
  Variable polls_;
  /// For the first lane of two runs, this has the number of the last poll in which their chunks overlapped.
  Buffer latest_overlap_;
};

}  // namespace upsweep
