// The elements at some places of a line's order, by radix selection. A group with a whole line makes all passes itself.
// Where a line is shared out, each pass is a launch, whose last group fixes the digit.
//
// From the second pass on, the groups list the positions of what is still in doubt. Once that list fits on chip, one
// group makes the remaining passes over it alone, and later launches find nothing to do. So most inputs are read twice.
#include "collective/lanes.hpp"
#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/selection/narrowing.hpp"
#include "ops/selection/schedules.hpp"

namespace upsweep {
namespace {

/// Weights count in a power of two that is about 2^-44 of the weight that is sought. Larger ones are as good as
/// infinite.
class WeightUnit {
 public:
  WeightUnit(Value sought, Type weights) : type_(is_float(weights) && weights != Type::f64 ? Type::f32 : Type::f64) {
    const int bias = type_ == Type::f32 ? 127 : 1023;
    const Value exponent = cast<int>(sought.bits_as(Type::u64) >> 52 & 2047) - 1023;
    // The scale may not fit the type, so it is two factors.
    const Value half = clip((43 - exponent) >> 1, 2 - bias, bias - 2);
    const auto power = [&](Type type) {
      const Type bits = integer_type(size_of(type));
      return ((half + (type == Type::f32 ? 127 : 1023)).as(bits) << (type == Type::f32 ? 23 : 52)).bits_as(type);
    };
    factor_ = power(type_);
    sought_ = where(exponent == 1024, ~u64{0},
                    minimum(cast<u64>(rint(sought * power(Type::f64) * power(Type::f64))), Narrowing::most_weight / 2));
  }

  Value sought() const { return sought_; }
  Value count(Value weight) const {
    return minimum(cast<u64>(rint(weight.as(type_) * factor_ * factor_)), Narrowing::most_weight);
  }

 private:
  Type type_;
  Value factor_;
  Value sought_;
};

NarrowingShape digits_of(const SelectionJob& job, const Sought& sought, const tuning::SelectionShape& shape) {
  return {.position_words = sought.answer == Sought::Answer::codes ? 0 : job.position_words(),
          .code_bits = job.key.bits(),
          .width = shape.digit_bits,
          .targets = sought.targets,
          .has_weights = job.has_weights(),
          .is_long = job.index_type == Type::u64,
          .may_stop = sought.answer == Sought::Answer::limit};
}

/// What the groups of lines that are shared out leave for each other.
struct SearchScratch {
  SearchScratch(const NarrowingShape& digits, const Size& lines, Type index_type, u32 listed)
      : counts(Buffer::scratch("counts", layout_of<u64>(), lines * (digits.counters() + 1))),
        known(Buffer::scratch("known", digits.known(), lines * digits.targets)),
        left(Buffer::scratch("left", layout_of<u32>(), lines)),
        lists(Buffer::scratch("lists", Layout::of({index_type}), lines * listed)) {}

  Buffer counts;  ///< A line's last one has the length of its list.
  Buffer known;
  Buffer left;
  Buffer lists;
};

/// One group's part of the search.
class LineSearch {
 public:
  LineSearch(const SelectionJob& job, const Sought& sought, const tuning::SelectionShape& shape, const Share& share)
      : job_(job),
        sought_(sought),
        shape_(shape),
        digits_(digits_of(job, sought, shape)),
        share_(share),
        codes_(job.codes()),
        narrowing_(digits_, share.length),
        list_(Buffer::shared("list", Layout::of({job.index_type}), std::max(shape.capacity, 1U))),
        cursor_(Buffer::shared("listed", layout_of<u32>(), 1)),
        has_list_(false),
        listed_(0U) {
    if (job.has_weights()) unit_.emplace(sought.before(share, 0U), codes_.types().back());
    exists_ = share.length > 0 && (unit_ ? Value(true) : sought.before(share, 0U) < share.length);
  }

  void search_alone() {
    if_(exists_, [&] {
      start();
      Variable is_first(true);
      while_([&] { return !narrowing_.is_done(); },
             [&] {
               if_(has_list_, [&] { count_list(); }, [&] { count_share(is_first); });
               narrowing_.fix_digit();
               is_first = false;
             });
    });
    finish();
  }

  void make_pass(const SearchScratch& scratch, Value is_first) {
    const Value line = cast<u64>(share_.shared), first = line * (digits_.counters() + 1);
    const auto go_on_alone = [&] {
      narrowing_.take_counts_from(scratch.counts, first);
      fetch_list(scratch, first + digits_.counters(), is_first);
      narrowing_.fix_digit();
      while_([&] { return has_list_ && !narrowing_.is_done(); },
             [&] {
               count_list();
               narrowing_.fix_digit();
             });
      narrowing_.save(scratch.known, scratch.left, line);
      if_(narrowing_.is_done(), [&] { finish(); });
    };
    const auto count = [&] {
      if_(is_first, [&] { start(); }, [&] { narrowing_.resume(scratch.known, scratch.left, line); });
      if_(!narrowing_.is_done(), [&] {
        count_share(is_first);
        narrowing_.add_counts_to(scratch.counts, first);
        if (shape_.capacity > 0) if_(listed_ > 0, [&] { hand_in_list(scratch, first + digits_.counters()); });
        if_(share_.arrives_last(), go_on_alone);
      });
    };
    if_(exists_, count, [&] { if_(is_first && share_.number == 0, [&] { finish(); }); });
  }

 private:
  void start() {
    narrowing_.start([&](Value number) { return unit_ ? unit_->sought() : sought_.before(share_, number); });
  }

  void finish() const {
    const auto found = [&](Value number) {
      RecordVariable words(Record(digits_.words(), 0U));
      if_(exists_, [&] { words = narrowing_.found(number); });
      return words.get();
    };
    if_(lane_index() == 0, [&] { sought_.finish(share_, exists_, found); });
  }

  Words item_of(const Record& code, Value position) const {
    const Words key = first_fields(code, job_.key.words());
    return digits_.position_words > 0 ? job_.ranked(key, position) : key;
  }
  Value weight_of(const Record& code) const { return unit_ ? unit_->count(code.back()) : Value(1U); }

  void for_each_slot(const std::function<void(Value)>& body) const {
    across_group(minimum(listed_, shape_.capacity), body, 4);
  }

  void count_listed(const Narrowing::Counter& count) const {
    if (shape_.capacity == 0) return;
    for_each_slot([&](Value slot) {
      const Value position = list_.load(slot);
      const Record code = codes_.at(share_.first + position);
      count(item_of(code, position), true, [&](const Narrowing::Add& add) { add(weight_of(code)); });
    });
  }

  void count_list() const {
    narrowing_.count([&](const Narrowing::Counter& count) { count_listed(count); });
  }

  /// What is listed is counted afterwards, when every lane has some of it.
  void count_share(Value is_first) {
    if_(lane_index() == 0, [&] { cursor_.store(0, 0); });
    barrier();
    Variable lists(!is_first && shape_.capacity > 0), wrong(Value(0).as(codes_.types().back()));
    const auto read_share = [&](const Narrowing::Counter& count) {
      const auto visit = [&](const Record& code, Value place, Value exists) {
        count(item_of(code, place - share_.first), exists, [&](const Narrowing::Add& add) {
          if_(lists, [&] {
            const Value slot = add_in_group(cursor_, 0U, 1U);
            if_(slot < shape_.capacity, [&] { list_.store(slot, place - share_.first); }, [&] { lists = false; });
          });
          if_(!lists, [&] {
            if (unit_) wrong = where(code.back() >= 0, wrong.get(), code.back());
            add(weight_of(code));
          });
        });
      };
      const Tiling& tiling = shape_.tiling;
      if (tiling.serial)
        return for_(share_.begin, share_.end, [&](Value place) { visit(codes_.at(place), place, true); });
      const auto next_tile = [&](Value start) {
        const HeldItems tile(codes_, tiling, start, share_.begin, share_.end);
        for (u32 i = 0; i < tile.items.size(); ++i) visit(tile.items[i], tile.places[i], (tile.exist >> i & 1) != 0);
      };
      for_(where(share_.begin < share_.end, share_.begin / tiling.run * tiling.run, share_.end), share_.end, next_tile,
           {.step = tiling.tile_size(), .unroll = 1});
    };
    narrowing_.count([&](const Narrowing::Counter& count) {
      read_share(count);
      barrier();
      listed_ = cursor_.load(0);
      count_listed(count);
    });
    if (unit_) trap_if(!(wrong >= 0), "a weight is {}\nFix: pass weights of 0 or more.", wrong);
    if (shape_.capacity > 0) has_list_ = !is_first && listed_ <= shape_.capacity;
  }

  void hand_in_list(const SearchScratch& scratch, Value counter) const {
    if_(lane_index() == 0, [&] {
      cursor_.store(0, minimum(scratch.counts.atomic_update(Op::add, counter, cast<u64>(listed_)), shape_.capacity));
    });
    barrier();
    const Value first = cursor_.load(0);
    if_(first + listed_ <= shape_.capacity, [&] {
      for_each_slot(
          [&](Value slot) { scratch.lists.store(share_.shared * shape_.capacity + first + slot, list_.load(slot)); });
    });
  }

  void fetch_list(const SearchScratch& scratch, Value counter, Value is_first) {
    if (shape_.capacity == 0) return;
    const Value count = scratch.counts.load(counter);
    has_list_ = !is_first && count <= shape_.capacity;
    listed_ = where(has_list_, count, 0U);
    for_each_slot([&](Value slot) { list_.store(slot, scratch.lists.load(share_.shared * shape_.capacity + slot)); });
    barrier();
    if_(lane_index() == 0, [&] { scratch.counts.store(counter, 0); });
  }

  const SelectionJob& job_;
  const Sought& sought_;
  const tuning::SelectionShape& shape_;
  NarrowingShape digits_;
  const Share& share_;
  Source codes_;
  Narrowing narrowing_;
  Buffer list_;
  Buffer cursor_;
  Variable has_list_;  ///< Whether the list has all that is in doubt.
  Variable listed_;    ///< This is above the list's room once that has overflowed.
  std::optional<WeightUnit> unit_;
  Value exists_;
};

}  // namespace

Program search_program(const SelectionJob& job, const Sought& sought) {
  const u32 position_bytes = sought.answer == Sought::Answer::codes ? 0 : size_of(job.index_type);
  const u32 counters = sought.targets * (job.has_weights() || job.index_type == Type::u64 ? 2 : 1);
  const auto shape_for = [&](bool is_short) {
    return tuning::search_shape(job.target, job.items.types(), counters, position_bytes, is_short);
  };
  const tuning::SelectionShape usual = shape_for(false);
  const Sharing sharing(job, usual, usual.least_share);
  Program alone = sharing.for_each_whole("search_lines", shape_for(true), [&](const auto& shape, const Share& share) {
    LineSearch(job, sought, shape, share).search_alone();
  });
  if (sharing.has_parts.facts().most == 0) return alone;

  const SearchScratch scratch(digits_of(job, sought, usual), sharing.lines, job.index_type, usual.capacity);
  const Size is_first = Size::parameter("is_first");
  const Program pass = sharing.for_each_part("search_shares", [&](const auto& shape, const Share& share) {
    LineSearch(job, sought, shape, share).make_pass(scratch, Value(is_first) != 0);
  });
  std::vector<Program> passes{clear_program(job.target, {{scratch.counts, scratch.counts.size()}})};
  for (u32 digit = 0; digit < Digits{job.key.bits(), usual.digit_bits}.count(); ++digit)
    passes.push_back(with_argument(pass, is_first, digit == 0 ? 1 : 0));
  // A position's digits count from its highest bit, and none lies in two words.
  for (u32 bit = 0; bit < 8 * position_bytes; bit = std::min(bit + usual.digit_bits, bit / 32 * 32 + 32)) {
    const Size is_needed = is_above(job.lines.length, u64{1} << bit);
    if (is_needed.facts().most > 0) passes.push_back(only_if(is_needed, with_argument(pass, is_first, 0)));
  }
  return fuse({alone, only_if(sharing.has_parts, fuse(passes))});
}

}  // namespace upsweep
