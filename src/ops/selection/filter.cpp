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
  Candidates(const tuning::FilterShape& shape, const NarrowingShape& digits, Value k, Value length)
      : shape_(shape),
        words_(digits.words()),
        k_(k),
        narrowing_(digits, length),
        entries_(Buffer::shared("candidates", Layout::of(Types(words_, Type::u32)), shape.capacity)),
        cursor_(Buffer::shared("cursor", layout_of<u32>(), 1)),
        count_(0U),
        limit_(no_item()) {}

  /// This fills up a list. It fails even the first limit.
  Record no_item() const { return Record(words_, ~0U); }
  Value count() const { return count_; }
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

 private:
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
    for_each_passing(begin, end, shape_.vector_width, is_candidate, [&](Value place) {
      if_(count_ == minimum(table::core_trimmed_multiple * k_ + table::core_trimmed_excess, shape_.capacity),
          [&] { trim(k_ / table::trim_slack); });
      const Words item = item_at(place);
      entries_.store(count_, item);
      count_ += cast<u32>(passes(item));
    });
  }

  const tuning::FilterShape& shape_;
  u32 words_;
  Value k_;
  Narrowing narrowing_;
  Buffer entries_;
  Buffer cursor_;
  Variable count_;  ///< All lanes know this and the limit.
  RecordVariable limit_;
};

class Filter {
 public:
  Filter(const Target& target, const Spans& spans, const Ordering& key, const Size& k, const WriteBest& write)
      : target_(target),
        spans_(spans),
        key_(key),
        k_(k),
        write_(write),
        usual_(shape_for(false)),
        sharing_(spans, usual_.groups, maximum(usual_.least_share, table::shared_candidates * k)) {}

  Program build() const {
    const auto whole = [&](bool is_short) { return [this, is_short] { return whole_lines(shape_for(is_short)); }; };
    const Size are_short = tuning::has_short_lines(target_, spans_.mean_length(), spans_.length ? spans_.count : 0) *
                           (k_.facts().most <= shape_for(true).capacity / table::filter_slack ? 1 : 0);
    return fuse({built_if(sharing_.has_whole, [&] { return either(are_short, whole(true), whole(false)); }),
                 built_if(sharing_.has_parts, [&] { return shared_lines(); })});
  }

 private:
  u32 words() const { return spans_.position_words() + key_.words(); }
  tuning::FilterShape shape_for(bool is_short) const {
    return tuning::filter_shape(target_, spans_.items.types(), words(), k_.facts().most, is_short);
  }
  Value k() const { return cast<u32>(Value(k_)); }

  Candidates candidates_in(const tuning::FilterShape& shape, const Share& share) const {
    const NarrowingShape digits{.position_words = spans_.position_words(),
                                .code_bits = key_.bits(),
                                .width = shape.digit_bits,
                                .may_stop = true};
    Candidates best(shape, digits, k(), share.length);
    best.filter(codes_of(spans_.items, key_), shape.tiling, share.begin, share.end,
                [&](const Record& code, Value place) { return spans_.ranked(code, place - share.first); });
    barrier();
    return best;
  }

  void finish(Candidates& best, const Share& share) const {
    // The sort takes as many steps for anything up to the next power of two.
    const Value spare = (2U << (31 - cast<u32>(leading_zeros(maximum(k(), 2U) - 1)))) - k();
    if_(best.count() > maximum(k(), group_size()), [&] { best.trim(spare); });
    best.sort();
    const auto write_one = [&](Value number) {
      Variable position(Value(0).as(spans_.index_type));
      if_(number < best.count(), [&] { position = spans_.position_in(best.at(number)); });
      write_(share, number, number < best.count(), position);
    };
    across_group(k(), write_one, 1);
  }

  Program whole_lines(const tuning::FilterShape& shape) const {
    return kernel("top_k_lines", target_, shape.tiling.grid(spans_.count), [&] {
      const Share share = sharing_.whole();
      if_(share.exists, [&] {
        Candidates best = candidates_in(shape, share);
        finish(best, share);
      });
    });
  }

  Program shared_lines() const {
    const Buffer lists = Buffer::scratch("lists", Layout::of(Types(words(), Type::u32)), sharing_.parts * k_);
    Tiling joining = usual_.tiling;
    joining.rounds =
        joining.serial ? joining.tile_size() : std::min(joining.run * joining.rounds, table::joined_candidates);
    joining.run = 1;
    return kernel("top_k_shares", target_, usual_.tiling.grid(sharing_.parts), [&] {
      const Share share = sharing_.part();
      if_(share.exists, [&] {
        Candidates best = candidates_in(usual_, share);
        if_(best.count() > k(), [&] { best.trim(); });
        const Value first = share.slot * k();
        const auto list = [&](Value number) {
          const Value place = first + share.number * k() + number;
          if_(
              number < best.count(), [&] { lists.store(place, best.at(number)); },
              [&] { lists.store(place, best.no_item()); });
        };
        across_group(k(), list, 1);
        if_(share.arrives_last(), [&] {
          best.filter(lists, joining, first, first + share.count * k(), [](const Record& item, Value) { return item; });
          barrier();
          finish(best, share);
        });
      });
    });
  }

  const Target& target_;
  const Spans& spans_;
  const Ordering& key_;
  const Size& k_;
  const WriteBest& write_;
  tuning::FilterShape usual_;
  Sharing sharing_;
};

}  // namespace

Program filter_program(const Target& target, const Spans& spans, const Ordering& key, const Size& k,
                       const WriteBest& write) {
  return Filter(target, spans, key, k, write).build();
}

}  // namespace upsweep
