// The figures that are chosen for speed alone. The files beside this one turn them into shapes, and share a Target's
// memories out among those. They were found by sweeps on an H100 and an H200, and on EPYC and Xeon cores. A figure
// counts for each processor or lane wherever it can, so that it carries over to other devices.
#pragma once

#include <array>

#include "base/scalars.hpp"

namespace upsweep::tuning::table {

// Groups.

/// A scan's speed is set by the bytes that a processor holds while its tiles wait. So this many lanes of it share all
/// of its shared memory and half of its registers.
constexpr u32 holding_lanes = 1024;
constexpr u32 usual_group_size = 256;
/// For long scans and reductions, which gain from having half as many totals to pass on.
constexpr u32 large_group_size = 512;
/// Lanes with long work of their own come in small groups, so that a few of them still reach every processor.
constexpr u32 task_group_size = 64;
constexpr u32 task_lanes = 512;
/// What the driver and the small collectives take of each group's share of the shared memory.
constexpr u32 reserved_shared_bytes = 1024;

// Lengths.

/// Up to this many elements for each of its lanes, one group beats several.
constexpr u32 one_group_items = 16;
/// An input that is this many times as long stays in no cache, and fills the device with the largest tiles.
constexpr u32 cached_groups = 1024;
/// The class of lengths before that ends at this many times, and gets tiles that still reach every processor.
constexpr u32 medium_groups = 128;
/// What a core can count on finding in its caches, and in its table of pages.
constexpr u64 core_cached_bytes = u64{4} << 20;
constexpr u32 cache_line_bytes = 64;

// Views.

/// A view goes to scratch if inlining makes its code this many times as long, and longer than the slack besides.
constexpr u64 most_growth = 4;
constexpr u64 growth_slack = 128;
/// About so many instructions find an element's place, guard it and load it.
constexpr u64 read_size = 8;
/// A view also goes to scratch if it is inlined through more views than this, since each adds a level of branches.
constexpr u32 most_nesting = 32;
/// Beside so many instructions, a trip through memory costs little.
constexpr u64 most_unrolled_size = 400;
/// Scratch for an operand may have so many elements, or as many as the call's result.
constexpr std::size_t least_room = std::size_t{1} << 24;

// Streaming from the host.

/// So many chunks take turns, of which the device has so many at a time.
constexpr std::size_t pump_slots = 4;
constexpr std::size_t slots_in_flight = 2;
/// Longer chunks are no faster, and take longer to get going.
constexpr std::size_t most_chunk_bytes = std::size_t{64} << 20;

// Cores.

/// A vector is as wide as AVX-512's on every processor, so that floats round alike on all.
constexpr u32 core_vector_bytes = 64;
/// Without AVX-512, LLVM takes a longer vector of truth values apart.
constexpr u32 most_vector_width = 32;
/// What is left of a line goes in vectors of so many elements.
constexpr u32 short_vector = 4;
/// The vectors of independent totals that hide the latency of an addition.
constexpr u32 reduce_vectors = 4;
/// An ordered reduction takes about this many elements in a step. More would spill from the registers.
constexpr u32 ordered_step = 64;
/// It reads a long input in this many places at once, with such a step in each.
constexpr u32 ordered_streams = 2;
/// A core's prefetchers follow so many rows at once.
constexpr u32 most_streams = 8;
/// The steps in a block: few where floats round, and otherwise as many as a narrow sum has room for.
constexpr u32 rounding_block = 16;
constexpr u32 exact_block = 128;
/// An operator of more than so many instructions for each field scans lines of up to the second figure side by side.
/// Longer chains would round too often.
constexpr u32 dear_field = 20;
constexpr u32 dear_scan_side_by_side = 256;
/// The block in which argmin or argmax has to look again.
constexpr u32 picking_block = 8;
/// A scan applies an operator of more instructions than the first to fewer vectors, at the price of more shuffles.
/// Past the second, vectors would take too long to compile.
constexpr u32 light_operator = 8;
constexpr u32 heaviest_vector_operator = 160;
/// Code in which more than one of so many instructions takes a vector apart is faster as scalar code.
constexpr u32 serial_share = 8;
/// The instructions that are worth handing to another thread, and the tasks that each thread should find.
constexpr u32 task_operations = 1 << 14;
constexpr u32 tasks_per_core = 4;
/// What a core packs at a time stays in its first cache.
constexpr u32 packed_bytes = 4096;

// Tiles.

constexpr u32 longest_run = 16;
constexpr u32 most_run_bytes = 64;
constexpr u32 most_held_rounds = 24;
constexpr u32 most_streamed_rounds = 16;
constexpr u32 most_held_register_bytes = 128;
/// The bytes that a lane has in flight when it streams, and the most loads that it takes for them.
constexpr u32 streaming_bytes = 64;
constexpr u32 longest_batch = 4;

/// The side of a transposing copy's tile, and the shortest axis that fills enough of one.
constexpr u32 square_side = 64;
constexpr u32 transposed_length = 8;
/// A core puts elements side by side before it reads each of them this many times.
constexpr u32 packed_copies = 8;

// Reductions.

/// A reduction has whole waves of groups. More waves leave less of the device idle at the end, but each costs a start.
constexpr u32 reduce_wave_tiles = 8;
constexpr u32 most_reduce_waves = 8;
/// A CPU's count is fixed, so that float sums do not depend on its number of cores.
constexpr u32 serial_reduce_groups = 512;

/// A lane's block of a line has at most so many elements, or half as many if each takes a load of its own.
constexpr u32 line_block = 32;
/// Lines are cut to make this many waves of lanes, while each lane keeps so many blocks. One that has more than that
/// is cut further to fill one wave. There are no more parts than a subgroup soon joins.
constexpr u32 line_waves = 4;
constexpr u32 part_blocks = 8;
constexpr u32 most_line_parts = 4096;

// Segments.

/// Segments get a group each, up to this many for each processor, and one more for so many elements.
constexpr u32 few_segments_count = 128;
constexpr u32 few_segments_length = 512;
/// Such a group takes this many elements at once for each lane of a subgroup, or four times that of long ones.
constexpr u32 few_segments_items = 16;
/// The groups of each processor that share long segments.
constexpr u32 few_segments_marks = 16;
/// The widest row that is scanned or reduced as one record. Walkers on so few columns would each write a sliver of a
/// cache line.
constexpr u32 record_row_bytes = 32;
/// The most walkers that share the segments of a piece, and how many segments each should get.
constexpr u32 most_piece_walkers = 16;
constexpr u32 walker_segments = 2;
/// A subgroup shares the rows of segments whose mean length gives each of its lanes over so many loads.
constexpr u32 small_team_loads = 3;
/// Wide rows have teams of so many subgroups, which need more loads to pay for their barriers.
constexpr u32 walking_subgroups = 4;
constexpr u32 large_team_loads = 8;
/// The subgroups of walkers that occupy a processor. A scan reads cut columns twice, so it settles for few.
constexpr u32 scan_walkers = 12;
constexpr u32 serial_scan_walkers = 16;
/// A core evaluates items of more instructions than this before it reduces their segments.
constexpr u32 staged_operations = 16;
/// After a mispredicted branch, a core has no load on its way. So it prefetches items of at least so many bytes.
constexpr u32 least_prefetched_bytes = 4;
/// It asks for the item that comes so many later.
constexpr u32 prefetch_distance = 512;
/// No column is cut unless it has more rows than this many subgroups have lanes.
constexpr u32 uncut_subgroups = 4;
/// With more than so many segments for each element of a tile, each element looks for its own.
constexpr u32 marked_segments = 8;
/// A core's repeat marks up to so many values for each element, since its searches miss the cache.
constexpr u32 core_marked_values = 256;
/// A GPU's walkers cut an input into about so many pieces at most, of at most so many rows for each lane of a subgroup.
constexpr u32 most_walked_pieces = 1 << 16;
constexpr u32 walked_piece_rows = 16;
/// A walker has at most so many rows in flight. A core's has the second figure.
constexpr u32 most_walker_batch = 16;
constexpr u32 core_walker_batch = 8;
/// A core reduces so many rows of a segment in its registers, and prefetches gathered ones that far ahead.
constexpr u32 core_block_rows = 16;

// Fused results.

/// A lane walks this many neighbouring lines of a scan, with so many steps in flight.
constexpr u32 walked_lines = 4;
constexpr u32 walked_steps = 16;
/// Lines are walked whole if there are this many subgroups of them for each processor.
constexpr u32 line_walkers = 16;
/// So few of those lanes need to fit a processor, which leaves each more registers.
constexpr u32 walking_lanes = 384;
/// The most lines that one lane, or a core, has of a reduction across them.
constexpr u32 crossed_lane_lines = 8;
constexpr u32 core_crossed_lines = 1024;
/// Cores walk whole lines if there are this many, and each takes at least so many neighbours.
constexpr u32 core_lines = 512;
constexpr u32 core_columns = 64;
/// It prefetches at least so many elements ahead in its strip.
constexpr u32 core_prefetched = 512;
/// A core takes so many groups of those lines together, and each so many steps at a time.
constexpr u32 core_strip = 32;
constexpr u32 core_strip_steps = 16;
/// A segment stays in a processor's cache if no lane has more elements of it than the first, or rows than the second.
constexpr u32 kept_items = 64;
constexpr u32 kept_rows = 16;
/// A lane reads at most so many elements of it at once. In a line longer than the second figure it does so even if the
/// ends lie within such runs.
constexpr u32 kept_run = 8;
constexpr u32 longest_unpeeled = 128;
/// A core takes so many segments side by side, of those by offsets that are no longer than the second figure.
constexpr u32 kept_side_by_side = 8;
constexpr u32 longest_kept_side_by_side = 64;
/// With offsets, a lane has this many rows of a piece, and so many of a segment of the mean length.
constexpr u32 kept_piece_rows = 32;
constexpr u32 kept_usual_rows = 12;
/// Each total of a segment adds a copy of the code that crosses it.
constexpr u32 most_fused_totals = 4;
/// The rows that share an entry in the table that finds their segments.
constexpr u32 spreading_block = 32;
constexpr u32 scanned_select_run = 8;

// Keys and scatter.

/// A lane of reduce_by_key crosses this many rounds, of which it loads a batch at once.
constexpr u32 keyed_rounds = 8;
constexpr u32 keyed_batch = 2;
/// The rounds that it has room for if every key differs. More would leave the first cache too small for its loads.
constexpr u32 keyed_packed_rounds = 2;
/// With fewer than one write for this many slots, writes never share a cache line.
constexpr u32 sparse_slots = 8;
/// Rows that fill their own lines gain from windows only if each is updated this often.
constexpr u32 window_updates = 4;
/// With this many values for each slot, groups that sum in shared memory repay the atomics that empty it.
constexpr u32 shared_sum_values = 512;
/// With fewer than one write for this many narrow slots, sorting the writes beats widening the slots.
constexpr u32 sparse_narrow_slots = 256;
/// It does so too for rows of this width, if the slots stay in no cache and are not hit much more than once.
constexpr u32 sorted_narrow_row = 32;
/// Up to this many rows, a write finds the others to its slot by looking at all.
constexpr u32 few_rows = 32;
/// A core that shares an output reads all the indices. That pays for so many of its own writes, and so many cores.
constexpr u32 owned_writes = 1 << 14;
constexpr u32 least_cheap_owners = 4;
constexpr u32 most_owners = 16;
/// A lane has at most so many rows of a run in flight, or writes in a tile that is grouped by window.
constexpr u32 most_row_batch = 8;
constexpr u32 most_window_rounds = 8;

// Finite-state machines.

/// The streams that hide the latency of a core's look-ups.
constexpr u32 machine_streams = 8;
/// The runs of a lane's stretch, which pay for the scan across the lanes.
constexpr u32 machine_rounds = 4;
/// Tables in shared memory are worth this much of it to a group, even if fewer groups then fit.
constexpr u32 machine_shared_bytes = 32 * 1024;
/// Rows of an odd number of words spread over the banks of shared memory.
constexpr u32 machine_row_padding = 4;
/// The stretches for each processor, where states are many. One lane has to pass the state through them all.
constexpr u32 machine_stretches = 32;

// Histograms.

constexpr u32 handful_of_bins = 8;
/// Each class of the number of bins ends at one of these.
inline constexpr std::array bin_classes{handful_of_bins, 256U, 4096U, 1U << 15, 1U << 17};
/// A core looks whether so many of its steps all fall in one bin, in so many places at once, and then whether so many
/// do.
constexpr u32 long_even_steps = 4096;
constexpr u32 even_streams = 4;
constexpr u32 short_even_steps = 128;
/// What the copies of a histogram's bins may take together.
constexpr u32 copies_bytes = 32 * 1024;
/// Two copies halve a core's waits on a hot bin. More cost it dearer addresses.
constexpr u32 serial_copies = 2;
/// A core casts so many votes in a step.
constexpr u32 serial_votes = 8;
/// The shares of the input for each core.
constexpr u32 serial_shares = 8;
/// Reading the input more often than this loses to global atomics.
constexpr u32 most_windows = 4;
/// The votes for each of its entries after which the table of hot bins is emptied.
constexpr u32 hot_entry_votes = 16;
/// Each processor takes so many shares of the input, where every share leaves its own partial counts.
constexpr u32 counting_shares = 32;
/// A core finds a sample's place among edges from a grid of this many even cells.
constexpr u32 edge_cells = 8192;

// Sort.

constexpr u32 group_digit_bits = 8;
/// A core's first cache holds the counters of this many bits.
constexpr u32 serial_digit_bits = 11;
/// Up to this length a core sorts by insertion.
constexpr u32 longest_insertion = 4;
/// A core's network sorts this many vectors of codes at most.
constexpr u32 network_vectors = 8;
/// The keys from which the cores learn how to split an input.
constexpr u32 split_samples = 256;
/// The cores count bare keys that take at most so many values, and do not deal them out.
constexpr u32 few_keys = 32;
/// The powers of two below the largest float that a first digit tells apart.
constexpr u32 spread_exponents = 8;
/// The larger a tile, the longer the stretch that it writes for each digit. Two groups of this size fill a processor.
constexpr u32 sorting_lanes = 512;
/// With less shared memory than this, the counters of two groups would leave too little for their items.
constexpr u32 shared_bytes_for_two = 96 * 1024;
/// Of every 256 bytes of registers that each of those lanes has, items take this many.
constexpr u32 sorting_held_bytes = 144;
constexpr u32 least_window_rounds = 2;
/// A lane of a pass over a short input has so many items for each class of length.
constexpr u32 short_pass_rounds = 8;
/// A core's tile has so many records for each value of a digit, or the second figure in a short input.
constexpr u32 records_per_digit = 128;
constexpr u32 short_records_per_digit = 32;
/// Lines share a window only while each processor still gets so many windows.
constexpr u32 least_windows = 2;
constexpr u32 most_counter_copies = 8;
/// Comparing all pairs pays up to this many for each processor, of keys up to this wide.
constexpr u32 ranked_pairs = 1 << 18;
constexpr u32 ranked_words = 4;
/// In lines up to this length it beats the passes of a radix sort too.
constexpr u32 ranked_line = 64;
/// The records that one group then finds places for.
constexpr u32 ranked_share = 16;

// Merging and grouping.

/// A lane merges at most so many bytes of a tile, in registers. The number of records is odd, which spreads the lanes
/// over the banks.
constexpr u32 merged_bytes = 112;
/// It gets at least so many bytes of registers besides. More would leave a processor too few groups for sets and sorts.
constexpr u32 merging_register_bytes = 88;
/// The shared memory of a processor holds the tiles of at least so many groups.
constexpr u32 merging_groups = 4;
/// A lane has so many loads or stores in flight, except when it loads a full tile.
constexpr u32 merge_batch = 4;
/// A comparison of more instructions than the first gets few copies in a kernel, and a lane at most so many records.
constexpr u32 light_comparison = 32;
constexpr u32 heavy_merged_items = 7;
/// A core takes so many merges in step, and starts from runs that it sorts in registers.
constexpr u32 core_merge_ways = 4;
constexpr u32 core_sorted_run = 8;
/// A key that finds no slot in so many probes is left to sorting or to a binary search.
constexpr u32 most_probes = 48;
/// A core asks for the slots of so many keys ahead of the one that it looks up.
constexpr u32 probes_ahead = 16;
/// A GPU's processor has one table of groups, and so many lanes, each with so many bytes of the input in flight.
constexpr u32 grouping_lanes = 1024;
constexpr u32 grouping_bytes = 96;
/// Such a table has so many slots for each entry, and a total for each lane of a subgroup in so many of the first.
constexpr u32 slots_per_entry = 6;
constexpr u32 replicated_entries = 256;
/// Where so many lanes of a subgroup have one key, they combine their values before one of them updates its total.
constexpr u32 crowded_lanes = 6;
/// On the second try, a share has about so many elements for each entry, and a processor at most so many shares.
constexpr u32 regrouped_elements = 16;
constexpr u32 regrouped_shares = 32;
/// A core's table has an entry for so many elements of its share, so that one that overflows has cost little.
constexpr u32 elements_per_entry = 32;
/// Its index has at least so many slots for each entry, because a second probe is a mispredicted branch.
constexpr u32 core_slots_per_entry = 8;
/// That index grows by this factor.
constexpr u32 core_index_growth = 4;
/// Floats that must have the same bits with any number of cores get so many shares.
constexpr u32 fixed_group_shares = 64;
/// A user's monoid of f32 gets up to so many, since each is totalled one element after another.
constexpr u32 short_group_shares = 2048;
/// Values of up to so many bytes move with their keys, and wider ones are gathered after the sort.
constexpr u32 sorted_value_bytes = 16;
/// An index of sorted keys has two slots for each. While it stays in cache, it has up to so many more for each, and so
/// many in all, so that few look-ups need a second probe.
constexpr u32 spare_slots_per_key = 30;
constexpr u32 most_spare_slots = 1 << 15;
/// On a core that probe is a mispredicted branch, so each key has two more, up to so many.
constexpr u32 most_core_spare_slots = 1 << 19;

// Selection.

/// The greatest k that a filter takes, and the same where a line has a usual group, or one subgroup.
constexpr u32 most_filtered = 2048;
constexpr u32 usual_filtered = 256;
constexpr u32 short_filtered = 32;
/// A filter has room for so many times its k, and is used on lines of more than that.
constexpr u32 filter_slack = 4;
/// A trim may keep one more for so many of its k. A core trims at so many times its k, and so many more.
constexpr u32 trim_slack = 4;
constexpr u32 core_trimmed_multiple = 3;
constexpr u32 core_trimmed_excess = 16;
/// A tile that brings more than so many times k first gets a limit from its lanes.
constexpr u32 flooding_multiple = 2;
/// Within `ranked_line`, a line is ranked whole if it has at most two elements for each lane of a subgroup, and so many
/// more.
constexpr u32 ranked_line_excess = 6;
/// A core sorts a line rather than search it, if it has at most so many elements for each that is sought.
constexpr u32 core_ranked_line = 192;
/// The bits that one count settles: usually, in a filter for a large k, and in a GPU's search of long lines.
constexpr u32 selection_digit_bits = 8;
constexpr u32 wide_filter_digit_bits = 10;
constexpr u32 wide_search_digit_bits = 11;
/// A core's `find` reads so many of a filter's tiles before it looks whether another has found a match.
constexpr u32 core_finding_tiles = 16;
/// A line gets one subgroup if it has at most so many elements for each of its lanes.
constexpr u32 subgroup_line = 64;
/// A lane holds so many words of a tile, and so many candidates of other groups. A core's tile has so many elements.
constexpr u32 filtered_words = 16;
constexpr u32 joined_candidates = 8;
constexpr u32 core_filtered_tile = 1024;
/// A share has at least so many elements for each of the k that it hands on.
constexpr u32 shared_candidates = 32;
/// A search seeks at most so many elements of a line at once, which is fifteen quantiles.
constexpr u32 most_targets = 31;
/// It goes on alone once no more than so many are in doubt.
constexpr u32 listed_positions = 8192;

}  // namespace upsweep::tuning::table
