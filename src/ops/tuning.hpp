// Every choice that is made for speed alone. Each follows from the facts of the Target and the figures in the table.
#pragma once

#include "collective/serial_tile.hpp"
#include "ops/tuning/table.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep::tuning {

u32 group_size_near(const Target& target, u32 wanted);

/// The longest length that gets the same programs as `length`. There are five such classes at most.
u64 length_class(const Target& target, u64 length);

/// Resolves `automatic`, and refuses a strategy that could hang on the target.
ScanStrategy scan_strategy(const Target& target, const Size& length, ScanStrategy asked);

/// The type that counts up to `length`.
Type count_type(const Target& target, const Size& length);

// With floats in the accumulator, a shape depends only on the operator and the class of the length. Otherwise a
// lazy source would round differently from an array of the same values.
/// With `heads`, the tile has a bit for each element that starts a segment.
Tiling scan_tiling(const Target& target, const Source& source, const Monoid& op, bool heads = false);
Tiling reduce_tiling(const Target& target, const Source& source, const Monoid& op);
/// The shape of a block of the classic scan, which depends on the operator alone.
Tiling block_tiling(const Target& target, const Monoid& op);
/// The carries of segments are few, so a GPU's tile of them has one round, which compiles in half the time.
Tiling carry_tiling(const Target& target, const Monoid& op);
Tiling select_tiling(const Target& target, const Source& source, const std::optional<Source>& mask);
/// A tile also holds the results of a scan with this operator.
Tiling select_of_scan_tiling(const Target& target, const Source& source, const Monoid& op);
Tiling copy_tiling(const Target& target, const Source& source);

/// The tile of a transposing copy.
struct Square {
  u32 side;
  u32 group_size;
};
Square square(const Target& target, const Types& item);
/// Whether a view is better read in such tiles than in order. Its neighbours in memory lie along an axis of `length`,
/// after which come `inner` elements.
bool is_worth_transposing(const Target& target, u64 size, u64 length, u64 inner);
/// A core loads elements that lie apart one by one. A broadcast of `size` elements has so many `copies` of each.
bool is_worth_packing(const Target& target, u64 size, u64 copies);
/// Whether an operation should find such a view in scratch, at the price of a launch.
bool is_transposed_ahead(const Target& target, const Size& size);
/// The run that is worth knowing to lie in one line of a view, or in one gathered row. It divides `multiple`.
u32 line_run(u64 multiple, u32 element_bytes);

/// Has a bit for each element of a run.
constexpr Type survivor_bits_type(u32 run) { return run <= 8 ? Type::u8 : Type::u16; }

Size reduce_groups(const Target& target, const Tiling& tiling, const Size& length);

/// For a kernel on a GPU that takes elements one at a time.
Tiling each_tiling(const Target& target, const Source& source);

/// For a kernel whose lanes each have long work of their own.
Tiling task_tiling(const Target& target);

// Cores. As above, floats round alike whatever the source.

/// For any stretch of `source`, and for a core's share of all of it.
Steps reduce_steps(const Target& target, const Source& source, const Monoid& op);
Steps flat_reduce_steps(const Target& target, const Source& source, const Monoid& op);
/// For a block that is added up as a tree of neighbours.
Steps pairwise_steps(const Target& target, const Monoid& op);
Steps scan_steps(const Target& target, const Monoid& op);
/// A core gives each line of up to this length to one component of a vector.
u32 longest_scanned_side_by_side(const Target& target, const Monoid& op);

/// The flag of a stretch of segments. Vectors shuffle a count that is as wide as the totals faster than they do a bit.
Type flag_type(const Target& target, const Monoid& op);

/// The vectors that go into a Packer, and how many elements are offered to it before it is emptied.
struct Packing {
  u32 width;
  u32 chunk;
};
Packing packing(const Target& target, const Types& types);

/// How many binary searches a lane takes in step.
u32 search_width(const Target& target);
/// The vectors for elements that each take `work`, and the length of a task that is worth a thread's while.
u32 element_width(const Target& target, const Work& work);
Size task_length(const Target& target, const Size& length, const Work& work, u32 width);

// Segments. As above, floats round alike whatever the source.

/// What programs may know of the elements in a row, on top of what is `known`: a few exactly, and more by alignment.
SizeFacts row_class(SizeFacts known, u64 width);
/// The width of a row that is best scanned or reduced as one record, or else 0.
u32 record_width(const Target& target, const Size& row, const Monoid& op);

/// The tile in which a group reduces a piece, and what that tile's start is a multiple of.
Tiling piece_tiling(const Target& target, const Monoid& op);
u32 piece_alignment(const Tiling& tiling);

/// 1 where a group for each segment beats cutting the input into equal pieces, and otherwise 0.
Size has_few_segments(const Target& target, const Size& length, const Size& count);
/// 1 where their mean length calls for larger groups.
Size has_long_segments(const Target& target, const Size& length, const Size& count);
struct FewSegments {
  Tiling tiling;
  Size step;   ///< A segment that is longer is shared among groups.
  u32 joined;  ///< The parts of those that a lane takes at once.
};
FewSegments few_segments(const Target& target, const Size& length, const Monoid& op, bool are_long);

/// How the lines of an axis are reduced. The first five fields decide the order of operations, and so are the same
/// whether a line's elements are neighbours or the lines are.
struct LineShape {
  u32 run;           ///< The consecutive elements that a lane, or a core's vector, takes at once.
  u32 rounds;        ///< The runs in a block.
  Size team;         ///< The lanes that share a part of a line: a power of two, and at most a subgroup.
  Size parts;        ///< Those of each line.
  Size part_length;  ///< This is whole blocks for each lane of the team.
  u32 group_size;
  u32 columns;  ///< The neighbouring lines that a lane takes at once, or the most that a core does.
  u32 groups_per_processor = 0;
};
/// `item_bytes` are those of the source's first field. Lines are cut into parts only if they `may_be_cut`.
LineShape line_shape(const Target& target, const Source& source, const Monoid& op, u32 item_bytes,
                     const AxisSizes& axis, const std::optional<Size>& row, bool may_be_cut);
/// A core's task is so many strips of parts, each of up to so many columns.
struct LineTasks {
  Size columns;
  Size together;
};
LineTasks line_tasks(const Target& target, const LineShape& shape, const Size& parts, const Size& columns);
/// What programs may know of the length of such a line, on top of what is `known`.
SizeFacts line_class(const Target& target, SizeFacts known, u64 length, u32 item_bytes);
/// Whether lines are so short that a core gives each to one component of a vector.
bool are_side_by_side(const Target& target, const Size& length, const Monoid& op);

/// 1 where a group for each column joins the pieces of rows sooner than a scan of all does, and otherwise 0.
Size joins_by_column(const Target& target, const Size& pieces, const Size& columns);
Tiling joining_tiling(const Target& target);

struct WalkingTeam {
  u32 lanes;
  Size is_worth_it;  ///< This is 1 or 0.
};
/// Gives the teams that may share the rows of each segment, from the smaller. The last that is worth it should.
std::vector<WalkingTeam> walking_teams(const Target& target, const Size& length, const Size& count, const Size& row,
                                       const Monoid& op);
/// Tells how far ahead a core prefetches the items of short segments or blocks, which may be not at all.
u32 prefetch_distance(const Target& target, const Source& items);

/// How many walkers share the segments of a piece of a reduction.
Size piece_walkers(const Target& target, const Size& segments, const Size& pieces);

/// The columns of one walker.
struct Strip {
  u32 columns;
  u32 batch;       ///< Rows whose loads are in flight together.
  u32 last_batch;  ///< The same for those that are left.
  u32 lanes = 0;   ///< How many walkers should fit a GPU's processor at once.
};
enum class Walk : u8 { reduce, scan };
/// The neighbouring columns that a GPU's lane takes at once.
u32 lane_columns(const Size& row, const Monoid& op);
Strip strip(const Target& target, const std::optional<Size>& row, const Monoid& op, Walk walk);
/// The widths of the vectors in which a core reduces a strip of so many `columns`, from the widest down.
std::vector<u32> row_vectors(const Target& target, const Size& row, const Monoid& op, u32 columns);

/// The most rows in a walker's piece.
Size walk_length(const Target& target, const Source& source, const Segments& segments, const Monoid& op, Walk walk);
/// A core reads a short segment as a whole vector, and without knowing its line. So where the first `fields` of an
/// item are dear, it evaluates a piece of up to this many into its cache first. Otherwise this is 0.
u32 staged_length(const Target& target, const Source& items, std::size_t fields);

// Scans along an axis, with a lane for a few lines. As above, floats round alike whatever the source.

/// The least power of two that is `wanted` or more, unless that is above `most`.
Size covering_lanes(const Size& wanted, u32 most);

struct LaneWalk {
  u32 run;                 ///< The neighbouring lines that a lane reads at once.
  u32 runs;                ///< Those of each lane.
  u32 team;                ///< The lanes whose lines are reduced together.
  u32 batch;               ///< The steps whose loads are in flight together,
  u32 last_batch;          ///< and the same for those that are left.
  Tiling tiling;           ///< For lines that are cut into tiles. A lane holds `rounds` steps.
  bool is_aligned = true;  ///< Whether a run starts at a multiple of its length.
};
LaneWalk lane_walk(const Target& target, const Monoid& op, const Size& row);
/// For a reduction across `lines` lines, which may be neighbours in memory, and may be walked whole.
LaneWalk crossing_walk(const Target& target, const Monoid& op, const Size& lines, bool are_neighbours, bool is_whole);
/// 1 where lines are so many or so short that each is best walked from end to end, and otherwise 0.
Size walks_whole_lines(const Target& target, const AxisSizes& axis, const Size& row);

/// The most lines of a scan that a reduction can cross as they are walked, and what it then has to know of `length`.
u32 most_crossed_lines(const Target& target);
SizeFacts crossed_line_class(const Target& target, SizeFacts known, u64 length);

struct CoreWalk {
  u32 width;       ///< Of a vector across the lines.
  Size strip;      ///< The groups of a task,
  u32 most_strip;  ///< and the most that there can be.
};
CoreWalk core_walk(const Target& target, const Monoid& scan, const Monoid& reduce, const Size& lines,
                   const Size& groups);

/// A core's task is a strip of so many columns, in so many consecutive blocks of rows.
struct CoreColumns {
  u32 width;  ///< Of its vectors.
  u32 most;
  Size columns;
  Size together;
  Size ahead;  ///< It prefetches the row that comes so many later.
  Cache output_cache;
};
CoreColumns core_columns(const Target& target, const Monoid& op, const AxisSizes& axis, const Size& row,
                         const Size& size);

// Segments that stay on chip while their totals are found.

u64 longest_kept_line(const Target& target, bool has_row);
/// What programs may know of the length of such a line, on top of what is `known`.
SizeFacts kept_line_class(const Target& target, SizeFacts known, u64 length, bool has_row);

struct KeptShape {
  Tiling tiling;
  u32 run;                 ///< The neighbours, in a line or in a row, that a lane or a core's vector takes at once.
  u32 rounds;              ///< The runs whose loads are in flight together.
  bool has_edges = false;  ///< Whether a segment may start or end within a run.
};
/// `totals` has the fields of all totals.
KeptShape kept_shape(const Target& target, const Segments& segments, const Source& view, const Types& totals,
                     bool all_commute);
/// The lanes that share a line, and the lines of a core's task.
Size line_team(const Target& target, const KeptShape& shape, const Size& length, bool has_row);
Size kept_lines(const Target& target, const Size& length);

/// All that count lanes are powers of two.
struct SegmentTeams {
  Size spacing;               ///< The neighbouring lanes that take neighbouring columns.
  std::array<Size, 3> sizes;  ///< The members of a team, in each turn.
  u32 lane_rows;              ///< A segment is left to the next turn if a member would have more rows of it.
  Size longest;               ///< The last turn takes those up to this length.
  Size piece;                 ///< This is no more than `longest`.
  u32 most_listed;            ///< The most segments of a piece that are left to a later turn.
};
/// A row is so many `strips` of a run each.
SegmentTeams segment_teams(const Target& target, const KeptShape& shape, const Size& rows, const Size& count,
                           const Size& strips);

// Keys.

/// `record` is a key and a value. The staging memory holds a tile's results while it waits.
Tiling keyed_tiling(const Target& target, const Types& record, const Size& length);
/// Tiles of the output, with room in shared memory for an `owner` for each element.
Tiling repeat_tiling(const Target& target, const Types& item, Type owner);

/// What one lane takes of a sorted list of rows.
struct RowPiece {
  u32 columns;
  u32 batch;   ///< Rows whose loads are in flight together.
  u32 length;  ///< Whole batches.
};
RowPiece row_piece(const Target& target, const Size& row, const Monoid& op);
/// The most cores that should divide an output of `slots` among them, when each has to read all the indices.
Size scatter_owners(const Target& target, const Size& elements, const Size& slots);
/// The fewest that beat one core, for an output of so many `bytes`.
Size least_owners(const Size& bytes, const Size& row);

struct ScatterShape {
  u64 indices;
  u64 slots;  ///< The elements of the output.
  u64 row;
  u32 slot_bytes;
  bool combines;
};
/// Resolves `automatic`: by window where that is worth its two extra passes.
ScatterStrategy scatter_strategy(const Target& target, const ScatterShape& shape, ScatterStrategy asked);
/// The neighbouring elements of a row that one lane writes at once.
u32 scatter_width(const Target& target, const ScatterProgramOptions& options, const Types& slots);
/// Whether so many `values` meet in each slot that groups should add up their own first.
bool sums_in_shared_memory(const Target& target, const ScatterProgramOptions& options, const Size& values,
                           const Buffer& out);
/// Whether so few writes are better taken in order than combined in a widened copy of narrow slots.
bool sorts_narrow_writes(const Target& target, const ScatterShape& shape);
Tiling window_tiling(const Target& target, const Types& record);
u32 window_count(const Tiling& tiling);

// Finite-state machines.

/// The cells of a symbol's row, for a machine of few states.
u32 machine_stride(const Target& target);
/// For such a machine, whose tables have so many `rows`. A core's tile is `run` streams of `rounds` symbols. On a GPU,
/// `hold` says that the tables fit in shared memory.
Tiling machine_tiling(const Target& target, const Source& symbols, const Types& results, const Size& rows);

/// What one lane takes of the symbols of a machine of many states.
struct MachineStretch {
  u32 run;
  Size length;
};
MachineStretch machine_stretch(const Target& target, const Source& symbols, const Size& states);

// Histograms. `counter` is the type that a group sums in, and `taken_bytes` the shared memory that finding bins takes.

/// As length_class, for a number of bins.
u64 bins_class(const Target& target, u64 bins);
/// Leaves it `automatic` where the cores should divide the bins among them.
HistogramStrategy histogram_strategy(const Target& target, const Size& bins, Type counter, u32 taken_bytes,
                                     HistogramStrategy asked);
Tiling histogram_tiling(const Target& target, const Source& items);
/// How many slots a core finds before it casts their votes.
u32 found_slots(const Target& target);
/// How many pieces to cut the input into.
Size histogram_shares(const Tiling& tiling, const Size& length, const Size& wanted);

struct PrivateBins {
  u32 window;  ///< The bins that one group holds.
  u32 copies;  ///< Of each.
  u32 groups;
};
PrivateBins private_bins(const Target& target, const Size& bins, Type counter, u32 taken_bytes);

struct HotTable {
  u32 entries;
  u32 epoch;  ///< The elements that a group counts before it empties the table.
  u32 groups;
};
HotTable hot_table(const Target& target, const Tiling& tiling, Type owner, Type counter, u32 taken_bytes);

/// Whether a group is better off adding floats in a fixed order into bins of its own, than sorting the votes.
bool sums_in_own_bins(const Target& target, const Size& bins);
u32 counting_shares(const Target& target);
/// The cells of the even grid that a core looks a sample up in before it searches the edges, or else 0.
u32 edge_cells(const Target& target, const Size& edges);
/// How many edges to make room for in shared memory: all, or none.
u32 cached_edges(const Target& target, const Size& edges, Type type);

// Sort.

/// A tile that is sorted by one digit at a time.
struct DigitShape {
  Tiling tiling;
  u32 width;  ///< A digit has so many bits.
};

/// Gives the shape of a pass over memory. A GPU's tile has at most `most_tile` elements.
DigitShape pass_shape(const Target& target, const Types& record, bool notes_origins, u64 most, u64 most_tile);
/// For sorting whole segments in one group. None is longer than `most`.
DigitShape window_shape(const Target& target, u64 most);
/// The longest segment of an input of `length` that one group sorts by itself. A GPU's is the `least`.
Size longest_short(const Target& target, const Size& length, u32 least);

struct CoreSort {
  u32 width;        ///< Of its vectors.
  u32 batch;        ///< The most records that its network sorts.
  u32 chunk;        ///< The records whose digits it finds at a time.
  u32 digit_bits;   ///< The most that it deals records by.
  int bucket_bits;  ///< It aims at buckets of two to the power of this.
};
CoreSort core_sort(const Target& target);

struct RankShape {
  Tiling tiling;  ///< Holds all the keys.
  u32 share;      ///< The records that a group finds places for.
};
/// None where comparing all pairs of `most` keys would not pay.
std::optional<RankShape> rank_shape(const Target& target, u32 key_words, u64 most);

/// The longest line in which a lane finds the place of its record by comparing it with all, or else 0.
u32 longest_ranked_line(const Target& target, u32 key_words);

/// How many records a serial pass collects for a digit before it stores them, and how it does. None where all stays in
/// cache.
struct CombinedWrites {
  u32 length;
  u32 run;
  Cache cache;
};
std::optional<CombinedWrites> line_of(const Target& target, const Types& record, u32 radix, u64 most);

/// For a kernel that reads keys and counts their digits. Its runs are `aligned`, or single.
Tiling counting_tiling(const Target& target, const Source& keys, bool aligned);
/// Of each of `counters`, so that the lanes of a subgroup seldom meet in a bank.
u32 counter_copies(const Target& target, u32 counters, u64 most);

// Merging.

struct MergeShape {
  /// Gives the grain of searches that are so many steps apart, which costs a second copy of the comparison.
  u32 grain(u32 apart) const { return is_light && !tiling.serial ? apart : 1; }

  Tiling tiling;  ///< A lane has `rounds` records of a tile.
  u32 run;        ///< It sorts so many in its registers.
  u32 ways;       ///< It merges so many chunks side by side.
  bool is_light;  ///< A kernel may have many copies of the comparison.
  u32 vector_width = 1;
};
MergeShape merge_shape(const Target& target, const Types& record, const Work& comparison);
/// Whether a launch of its own should find where the tiles of so many records begin.
bool cuts_merges_ahead(const Target& target, const MergeShape& shape, const Size& length);

// Grouping.

/// The table in which a share of the input is grouped.
struct GroupTableShape {
  Tiling tiling;
  Size shares;
  Size entries;                 ///< A share that has more groups gives up.
  u32 first_slots;              ///< The index starts with so many slots. A core's grows.
  u32 replicated = 0;           ///< So many of the first entries have a total for each lane of a subgroup.
  Size second_shares = shares;  ///< A GPU tries again with so many, once a sort has brought equal keys nearer.
};
/// With `fixes_shares`, they do not depend on the number of cores. There is none where not even a small table fits.
std::optional<GroupTableShape> group_table_shape(const Target& target, const Source& items, const Types& key,
                                                 const std::optional<Monoid>& op, bool fixes_shares);
/// Whether an input of this length is long enough to try hashing before it is sorted.
bool is_worth_hashing(const Target& target, const Size& length);
/// The groups that take the shares of a group_by in turn.
Size sharing_groups(const Target& target, const Size& shares);
/// The groups that take a sort's tiles in turn, where most of those may turn out to be empty.
Size sweeping_groups(const Target& target, const Tiling& tiling, const Size& tiles);

// Selection. An element has the `types`, and an item so many `words`.

struct SelectionShape {
  Tiling tiling;
  u32 digit_bits;
  u32 capacity;     ///< A group has room for so many candidates of a filter, or positions of a search.
  u32 groups;       ///< So many occupy the device.
  u32 least_share;  ///< A line is not shared out in smaller parts.
};
/// A line that `is_short` gets a subgroup.
SelectionShape filter_shape(const Target& target, const Types& types, u32 words, u64 most_k, bool is_short);
/// Each value of a digit has so many `counters` of 32 bits. Nothing is listed if a position has no bytes.
SelectionShape search_shape(const Target& target, const Types& types, u32 counters, u32 listed_bytes, bool is_short);
/// A core tests so many elements at once.
u32 testing_width(const Target& target);
u32 most_filtered(const Target& target, const Types& types, u32 words);
SizeFacts k_class(const Target& target, u64 k);

// Each of these gives 1 or 0.
/// A line gets one subgroup if it is short, or if there are enough of one length to fill the device so.
Size has_short_lines(const Target& target, const Size& length, const Size& even_lines);
Size is_worth_filtering(const Target& target, const Size& length, const Size& k);
Size is_worth_searching(const Target& target, const Size& length, const Size& k);
Size is_worth_ranking(const Target& target, const Size& length, u32 targets);

struct FindShape {
  Tiling tiling;
  Size groups;
};
FindShape find_shape(const Target& target, const Source& mask);

}  // namespace upsweep::tuning
