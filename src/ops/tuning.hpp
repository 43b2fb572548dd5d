// Every choice that is made for speed alone, derived from the facts of the Target.
#pragma once

#include "collective/tiling.hpp"
#include "upsweep/collective/monoid.hpp"
#include "upsweep/collective/source.hpp"
#include "upsweep/ops/options.hpp"

namespace upsweep::tuning {

/// The longest length that gets the same programs as `length`. There are five such classes at most.
u64 length_class(const Target& target, u64 length);

/// Resolves `automatic`, and refuses a strategy that could hang on the target.
ScanStrategy scan_strategy(const Target& target, const Size& length, ScanStrategy asked);

/// The type that counts up to `length`.
Type count_type(const Target& target, const Size& length);

// With floats in the accumulator, a shape depends only on the operator and the class of the length. Otherwise a
// lazy source would round differently from an array of the same values.
Tiling scan_tiling(const Target& target, const Source& source, const Monoid& op);
Tiling reduce_tiling(const Target& target, const Source& source, const Monoid& op);
/// The shape of a block of the classic scan, which depends on the operator alone.
Tiling block_tiling(const Target& target, const Monoid& op);
Tiling select_tiling(const Target& target, const Source& source, const std::optional<Source>& mask);
Tiling copy_tiling(const Target& target, const Source& source);

/// Has a bit for each element of a run.
constexpr Type survivor_bits_type(u32 run) { return run <= 8 ? Type::u8 : Type::u16; }

Size reduce_groups(const Target& target, const Tiling& tiling, const Size& length);

/// For a kernel that takes elements one at a time.
Tiling each_tiling(const Target& target, const Source& source);

/// Whether grouping this many writes by window is worth its two extra passes.
bool windows_pay(const Target& target, u64 writes, u64 slots, u32 slot_bytes);
Tiling window_tiling(const Target& target, const Types& record);
u32 window_count(const Tiling& tiling);

// Histograms. `counter` is the type that a group sums in, and `taken_bytes` the shared memory that finding bins takes.

/// As length_class, for a number of bins.
u64 bins_class(const Target& target, u64 bins);
HistogramStrategy histogram_strategy(const Target& target, const Size& bins, Type counter, u32 taken_bytes,
                                     HistogramStrategy asked);
Tiling histogram_tiling(const Target& target, const Source& items);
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

u32 lane_per_bin_groups(const Target& target);
/// How many edges to make room for in shared memory: all, or none.
u32 cached_edges(const Target& target, const Size& edges, Type type);

}  // namespace upsweep::tuning
