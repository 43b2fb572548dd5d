// The best few of a line, in one read. A group keeps candidates in shared memory, and a limit that nearly every later
// element fails. When the candidates fill their room, a radix selection keeps the best k, and lowers the limit.
//
// In sorted input every element would pass. So the tiles are taken in a scattered order, in which few beat all before
// them, and one that does first gets a limit from its lanes' own best. The groups that share a line leave their best k
// in memory, and the last of them filters those lists in the same way.
#include "collective/lanes.hpp"
#include "ops/each.hpp"
#include "ops/selection/narrowing.hpp"
#include "ops/selection/schedules.hpp"
#include "upsweep/collective/group.hpp"

namespace upsweep {
namespace {

namespace table = tuning::table;

/// Gives an item from what was read at a place.
using MakeItem = std::function<Words(const Record& read, Value place)>;

class Candidates {
 public:
  /// Filters the share.
  Candidates(const SelectionJob& job, const tuning::SelectionShape& shape, const Share& share, const Size& k)
      : job_(job),
        shape_(shape),
        share_(share),
        words_(job.ranked_words()),
        k_(cast<u32>(Value(k))),
        narrowing_({.position_words = job.position_words(),
                    .code_bits = job.key.bits(),
                    .width = shape.digit_bits,
                    .may_stop = true},
                   share.length),
        entries_(Buffer::shared("candidates", Layout::of(Types(words_, Type::u32)), shape.capacity)),
        cursor_(Buffer::shared("cursor", layout_of<u32>(), 1)),
        count_(0U),
        limit_(no_item()) {
    filter(job.codes(), shape.tiling, share.begin, share.end,
           [&](const Record& code, Value place) { return job.ranked(code, place - share.first); });
  }

  void finish(const WriteBest& write) {
    // The sort takes as many steps for anything up to the next power of two.
    const Value spare = (2U << (31 - cast<u32>(leading_zeros(maximum(k_, 2U) - 1)))) - k_;
    if_(count_ > maximum(k_, group_size()), [&] { trim(spare); });
    sort();
    const auto write_one = [&](Value number) {
      Variable position(Value(0).as(job_.index_type));
      if_(number < count_, [&] { position = job_.position_in(at(number)); });
      write(share_, number, number < count_, position);
    };
    across_group(k_, write_one, 1);
  }

  /// Leaves the best k in the share's slot of `lists`. The last group of the line filters those, and finishes.
  void hand_in(const Buffer& lists, const WriteBest& write) {
    if_(count_ > k_, [&] { trim(); });
    const Value first = share_.slot * k_;
    const auto list = [&](Value number) {
      const Value place = first + share_.number * k_ + number;
      if_(number < count_, [&] { lists.store(place, at(number)); }, [&] { lists.store(place, no_item()); });
    };
    across_group(k_, list, 1);

    Tiling joining = shape_.tiling;
    joining.rounds =
        joining.serial ? joining.tile_size() : std::min(joining.run * joining.rounds, table::joined_candidates);
    joining.run = 1;
    if_(share_.arrives_last(), [&] {
      filter(lists, joining, first, first + share_.count * k_, [](const Record& item, Value) { return item; });
      finish(write);
    });
  }

 private:
  /// This fills up a list. It fails even the first limit.
  Record no_item() const { return Record(words_, ~0U); }
  Record at(Value slot) const { return entries_.load_record(slot); }

  /// Starts afresh, and takes in the items of `source` from `begin` up to `end`.
  void filter(const Source& source, const Tiling& tiling, Value begin, Value end, const MakeItem& item_of) {
    Record first_limit = no_item();
    first_limit[0] = ~1U;
    limit_ = first_limit;
    set_count(0U);
    const Value origin = begin / tiling.run * tiling.run,
                tiles = where(begin < end, (end - origin - 1) / tiling.tile_size() + 1, 0U);
    // An odd step of the golden ratio's share of a power of two meets each tile once, and spreads them evenly.
    const Value mask = (~u64{0} >> 1 >> (leading_zeros(cast<u64>(maximum(tiles, 2U)) - 1) - 1)).as(tiles.type());
    const Value step = (cast<u64>(mask) * 40503 >> 16 | 1).as(tiles.type());
    const auto next_tile = [&](Value turn) {
      const Value tile = (tiles - 1 + turn * step) & mask, start = origin + tile * tiling.tile_size();
      if_(tile < tiles, [&] {
        if (!tiling.serial) return offer(HeldItems(source, tiling, start, begin, end), item_of);
        offer_on_core(source, maximum(start, begin), minimum(start + tiling.tile_size(), end), item_of);
      });
    };
    for_(Value(0).as(tiles.type()), mask + 1, next_tile, {.unroll = 1});
    barrier();
  }

  /// Keeps the best k, of which there must be as many, and up to `slack` more if that saves a pass.
  void trim(Value slack = 0U) {
    narrowing_.start([&](Value) { return k_ - 1; });
    while_([&] { return !narrowing_.is_done(); },
           [&] {
             narrowing_.count([&](const Narrowing::Counter& count) {
               across_group(
                   count_, [&](Value slot) { count(at(slot), true, [](const Narrowing::Add& add) { add(1U); }); }, 1);
             });
             narrowing_.fix_digit(slack);
           });
    lower_limit(narrowing_.found(0U));
    const Value earlier = count_;
    set_count(0U);
    // No entry moves to a slot that has not been read yet.
    const auto move = [&](Value first) {
      const Record entry = at(minimum(first + lane_index(), earlier - 1));
      barrier();
      if_(first + lane_index() < earlier && passes(entry),
          [&] { entries_.store(add_in_group(cursor_, 0U, 1U), entry); });
    };
    for_(0U, earlier, move, {.step = group_size(), .unroll = 1});
    barrier();
    count_ = cursor_.load(0);
    barrier();
  }

  /// This is a bitonic sort in which every comparison puts the lesser first, so that it needs no padding.
  void sort() {
    Variable size(1U);
    const auto merge = [&] {
      Variable distance(size.get());
      const auto compare_pairs = [&] {
        const auto compare = [&](Value pair) {
          const Value low = 2 * pair - (pair & (distance - 1));
          const Value high = low ^ where(distance == size, 2 * size - 1, distance.get());
          if_(high < count_, [&] {
            const Record a = at(low), b = at(high);
            const Value swaps = is_below(b, a);
            entries_.store(low, where(swaps, b, a));
            entries_.store(high, where(swaps, a, b));
          });
        };
        across_group((count_ + size) / 2, compare, 1);
        // While pairs are near, each subgroup keeps to entries of its own.
        if_(
            where(distance > 1, distance.get(), 2 * size) > subgroup_size(), [] { barrier(); },
            [] { subgroup_barrier(); });
        distance /= 2;
      };
      while_([&] { return distance > 0; }, compare_pairs);
      size *= 2;
    };
    while_([&] { return size < count_; }, merge);
    barrier();
  }

  Value passes(const Words& item) const { return !is_below(limit_, item); }
  void lower_limit(const Words& limit) { limit_ = where(passes(limit), limit, limit_); }

  void set_count(Value count) {
    count_ = count;
    if_(lane_index() == 0, [&] { cursor_.store(0, count); });
    barrier();
  }

  /// If each subgroup has its share of k among its lanes' best, the worst of those is a limit.
  void limit_by_lanes(const std::vector<Words>& items, Value pending) {
    Record best = no_item();
    for (u32 i = 0; i < items.size(); ++i)
      best = where((pending >> i & 1) != 0 && is_below(items[i], best), items[i], best);
    Variable rank(0U);
    for_(0U, subgroup_size(), [&](Value lane) { rank += cast<u32>(is_below(shuffle(best, lane), best)); },
         {.unroll = 8});
    const u32 subgroups = group_size() / subgroup_size();
    const auto worse = [](const Record& a, const Record& b) { return where(is_below(a, b), b, a); };
    const Monoid worst(worse, Types(words_, Type::u32), std::vector<u64>(words_), {true});
    lower_limit(group_reduce(where(rank * subgroups < k_, best, worst.identity()), worst));
  }

  void offer(const HeldItems& tile, const MakeItem& item_of) {
    std::vector<Words> items;
    for (std::size_t i = 0; i < tile.items.size(); ++i) items.push_back(item_of(tile.items[i], tile.places[i]));
    Variable pending(tile.exist), may_limit(k_ <= group_size()), is_over(false);
    const auto try_all = [&] {
      Value passing = 0U;
      for (u32 i = 0; i < items.size(); ++i) passing |= cast<u32>(passes(items[i])) << i;
      pending &= passing;
      Variable slot(0U);
      if_(pending != 0, [&] { slot = add_in_group(cursor_, 0U, cast<u32>(count_ones(pending))); });
      barrier();
      const Value wanted = cursor_.load(0);
      barrier();
      const auto limit_first = [&] {
        limit_by_lanes(items, pending);
        set_count(count_);
      };
      const auto store_those_that_fit = [&] {
        if_(pending != 0, [&] {
          for (u32 i = 0; i < items.size(); ++i) {
            if_((pending >> i & 1) != 0 && slot < shape_.capacity, [&] {
              entries_.store(slot, items[i]);
              slot += 1;
              pending ^= 1U << i;
            });
          }
        });
        count_ = minimum(wanted, shape_.capacity);
        is_over = wanted <= shape_.capacity;
        if_(!is_over, [&] { trim(k_ / table::trim_slack); });
      };
      if_(may_limit && wanted - count_ > table::flooding_multiple * k_ + group_size() / 2, limit_first,
          store_those_that_fit);
      may_limit = false;
    };
    while_([&] { return !is_over; }, try_all);
  }

  void offer_on_core(const Source& source, Value begin, Value end, const MakeItem& item_of) {
    const auto item_at = [&](Value place) { return item_of(source.at(place), place); };
    const auto is_candidate = [&](Value place) {
      const Words item = item_at(place);
      const Record limit = limit_;
      Value is_within = item[0] <= limit[0];  // Vectors compare single words twice as fast as pairs.
      for (u32 i = 1; i < words_; ++i) is_within = item[i] < limit[i] || (item[i] == limit[i] && is_within);
      return is_within;
    };
    for_each_passing(begin, end, tuning::testing_width(job_.target), is_candidate, [&](Value place) {
      if_(count_ == minimum(table::core_trimmed_multiple * k_ + table::core_trimmed_excess, shape_.capacity),
          [&] { trim(k_ / table::trim_slack); });
      const Words item = item_at(place);
      entries_.store(count_, item);
      count_ += cast<u32>(passes(item));
    });
  }

  const SelectionJob& job_;
  const tuning::SelectionShape& shape_;
  const Share& share_;
  u32 words_;
  Value k_;
  Narrowing narrowing_;
  Buffer entries_;
  Buffer cursor_;
  Variable count_;  ///< All lanes know this and the limit.
  RecordVariable limit_;
};

}  // namespace

Program filter_program(const SelectionJob& job, const Size& k, const WriteBest& write) {
  const auto shape_for = [&](bool is_short) {
    return tuning::filter_shape(job.target, job.items.types(), job.ranked_words(), k.facts().most, is_short);
  };
  const tuning::SelectionShape usual = shape_for(false), for_short = shape_for(true);
  const Sharing sharing(job, usual, maximum(usual.least_share, table::shared_candidates * k));
  const Buffer lists = Buffer::scratch("lists", Layout::of(Types(job.ranked_words(), Type::u32)), sharing.parts * k);
  const auto whole = [&](const tuning::SelectionShape& shape, const Share& share) {
    Candidates(job, shape, share, k).finish(write);
  };
  const auto part = [&](const tuning::SelectionShape& shape, const Share& share) {
    Candidates(job, shape, share, k).hand_in(lists, write);
  };
  const bool fits_short = k.facts().most <= for_short.capacity / table::filter_slack;
  return fuse({sharing.for_each_whole("top_k_lines", fits_short ? std::optional(for_short) : std::nullopt, whole),
               built_if(sharing.has_parts, [&] { return sharing.for_each_part("top_k_shares", part); })});
}

}  // namespace upsweep
