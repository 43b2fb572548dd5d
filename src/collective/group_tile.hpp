// A tile that a group's lanes cross together, in the order that tiling.hpp describes.
#pragma once

#include <optional>

#include "collective/tiling.hpp"
#include "upsweep/collective/sink.hpp"

namespace upsweep {

/// The calling lane's run in each of `rounds` rounds, of which the first starts at `start`. Unless the rounds are
/// `whole`, elements from `end` on are not read, and `padding` stands in for them.
std::vector<Run> read_rounds(const Source& source, u32 run, u32 rounds, Value start, Value end, Value whole,
                             const Record& padding);

struct Round {
  Value index;
  std::optional<u32> in_registers;  ///< The index again, for one of the first Tiling::register_rounds.
};

using RoundBody = std::function<void(const Round&, Run)>;

struct GroupTile {
  GroupTile(const Tiling& shape, Value index, Value input_length);

  /// The position of the subgroup's first element in a round, and that of the calling lane's.
  Value start_of(Value round) const { return start + round * (subgroup_size() * tiling.run); }
  Value first_of(Value round) const { return start_of(round) + subgroup_lane() * tiling.run; }

  /// Reads each round from memory, and passes it on.
  void stream(const Source& source, const Record& padding, const RoundBody& body) const;
  void stream_register_rounds(const Source& source, const Record& padding, const RoundBody& body) const;
  void stream_shared_rounds(const Source& source, const Record& padding, const RoundBody& body) const;

  Tiling tiling;
  Value length;
  Value start;  ///< Of the subgroup's stretch.
  Value whole;  ///< Whether the input covers that stretch, so that it needs no guards.
};

/// Keeps `count` records for each lane and round, from one pass over a tile to the next.
class Stash {
 public:
  Stash(const char* name, const Tiling& tiling, const Types& types, u32 count);

  void put(const Round& round, const Run& run);
  Run get(const Round& round) const;
  /// Starts to fill the rounds in shared memory from a whole stretch of `buffer`.
  void copy_async(const Buffer& buffer, Value first) const;

 private:
  Value slot(Value round) const;

  u32 count_;
  u32 shared_rounds_;
  std::vector<Run> registers_;
  Buffer shared_;
};

/// A tile's elements, for any number of passes.
class TileItems {
 public:
  TileItems(const GroupTile& tile, Source source, Record padding);

  void for_each_round(const RoundBody& body) const;

 private:
  const GroupTile& tile_;
  Source source_;
  Record padding_;
  std::optional<Stash> held_;
};

/// Writes a tile's rounds to the positions that they were read from.
class TileWriter {
 public:
  TileWriter(const GroupTile& tile, Sink sink);

  void write(const Round& round, const Run& run) const;

 private:
  void write_through_staging(const Buffer& staging, const Round& round, Run run) const;

  const GroupTile& tile_;
  Sink sink_;
  std::optional<Buffer> staging_;
};

}  // namespace upsweep
