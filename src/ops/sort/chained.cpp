// Onesweep (Adinets and Merrill, 2022). One read of the keys counts all their digits. After that a pass reads and
// writes each record once: for each digit value, a lane looks back over the earlier tiles to learn how many of it they
// had.
//
// A sort that may pause has two more launches of the sweep, which take the passes before the pause. If its input is
// then replaced, it counts again and starts over.
#include "collective/lanes.hpp"
#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/sort/schedules.hpp"

namespace upsweep {
namespace {

/// A status is 0 until it is known, then 1 above the tile's own count, and then this much above the count up to and
/// including the tile.
constexpr u32 prefix_bias = 1U << 17;

/// At most so many passes come before a pause, and at least one comes after it.
constexpr u32 early_passes = 2;

/// Adds to `starts`, for each digit and value, the number of keys with a lower one. A group takes one word of the keys.
Program survey(const Passes& passes, const Source& keys, const Buffer& starts) {
  const SortJob& job = passes.job;
  const Digits& digits = passes.digits;
  const u32 words = job.key.words(), per_word = std::min(digits.per_word(), digits.count()), radix = digits.radix();
  const u32 copies = tuning::counter_copies(job.target, per_word * radix, keys.capacity().facts().most);
  const Tiling tiling = tuning::counting_tiling(job.target, keys, true);
  const Size shares = tuning::histogram_shares(tiling, keys.capacity(), job.target.processors);

  return kernel("sort_survey", job.target, tiling.grid(shares * words), [&] {
    const Value word = group_index() % words, lane = lane_index(), length = keys.length();
    const Buffer counters = Buffer::shared("counters", layout_of<u32>(), per_word * radix * copies);
    for_(lane, per_word * radix * copies, [&](Value each) { counters.store(each, 0); }, {.step = group_size()});
    barrier();

    const auto [begin, end] = tiling.share(group_index() / words, shares, length);
    const Value first = word_at(job.key(keys.at_or(length > 0, 0, zeros(keys.types()))), word);
    Variable varying(0U);
    for_each_between(keys, tiling, begin, end, [&](Value, const Record& key) {
      const Value bits = word_at(job.key(key), word);
      varying |= bits ^ first;
      for (u32 digit = 0; digit < per_word; ++digit) {
        const Value counter = digit * radix + (bits >> digit * digits.width) % radix;
        counters.atomic_update(Op::add, counter * copies + lane % copies, 1, {.scope = Scope::group});
      }
    });
    const Value all = group_reduce(varying.get(), Monoid(Op::bit_or, {Type::u32}))[0];
    if_(lane == 0, [&] { passes.varying.atomic_update(Op::bit_or, word, all); });
    barrier();

    // The sum of the groups' scans is the scan of their sum.
    const auto add_scan = [&](Value digit) {
      Variable count(0U);
      if_(lane < radix, [&] {
        for (u32 copy = 0; copy < copies; ++copy)
          count += counters.load((digit * radix + lane) * copies + (lane + copy) % copies);
      });
      const Value lower = group_scan(count.get(), Monoid(Op::add, {Type::u32})).exclusive[0];
      if_(lane < radix, [&] { starts.atomic_update(Op::add, (word * per_word + digit) * radix + lane, lower); });
    };
    for_(0U, per_word, add_scan, {.unroll = 1});
  });
}

/// The sum of the counts of the tiles before `tile`. `status(tile)` loads one.
Value look_back(Value tile, Type type, const std::function<Value(Value)>& status) {
  Variable before(Value(0).as(type)), next(tile);
  const auto go_back = [&] {
    const Value seen = status(next - 1), is_prefix = seen >= prefix_bias;
    if_(seen != 0, [&] {
      before += seen - where(is_prefix, prefix_bias, 1U);
      next = where(is_prefix, 0U, next - 1);
    });
  };
  while_([&] { return next > 0; }, go_back);
  return before;
}

/// What the passes before a pause leave for later launches. All is zero if there was none.
struct PauseNote {
  static constexpr u32 length_word = 0, left_word = 1;

  void write(const Passes::Step& step, Value length) const {
    words.store(length_word, length);
    words.store(left_word, step.left);
  }
  Source records(const SortJob& job) const {
    const auto are_in_spare = [*this] { return words.load(left_word) % 2 == 1; };
    return Source::either(are_in_spare, job.spare.contents().value(), job.home.contents().value()).limited_to([*this] {
      return words.load(length_word);
    });
  }

  Buffer words = Buffer::scratch("pause_note", layout_of<u64>(), 2);
};

class ChainedSort {
 public:
  ChainedSort(const SortJob& job, const Division& division, const tuning::DigitShape& shape,
              const std::optional<SortPause>& pause)
      : job_(job),
        division_(division),
        shape_(shape),
        passes_(job, shape.width),
        digits_(passes_.digits.count()),
        radix_(passes_.digits.radix()),
        pause_(pause && digits_ > 1 ? &*pause : nullptr),
        starts_(Buffer::scratch("digit_starts", Layout::of({job.count_type}),
                                job.key.words() * passes_.digits.per_word() * radix_)),
        tickets_(Buffer::scratch("tickets", layout_of<u32>(), digits_ + (pause_ != nullptr ? early_passes : 0))),
        half_(division.pieces * radix_),
        statuses_(Buffer::scratch("statuses", Layout::of({job.count_type}), 2 * half_)) {}

  Program program() const {
    std::vector<std::pair<Buffer, Size>> cleared{{passes_.varying, job_.key.words()},
                                                 {starts_, starts_.size()},
                                                 {tickets_, tickets_.size()},
                                                 {statuses_, half_}};
    if (pause_ != nullptr) cleared.emplace_back(note_.words, note_.words.size());
    const Program clear = clear_program(job_.target, cleared), copy = copy_pieces(passes_, division_);
    if (digits_ == 0) return fuse({clear, copy});
    const Program pass = sweep();
    return fuse({clear, pause_ != nullptr ? survey_and_pause(pass) : survey(passes_, job_.keys(), starts_),
                 passes_.repeat(pass), copy});
  }

 private:
  /// What one launch of the sweep does.
  struct Launch {
    Value pass;
    Passes::Step step;
  };

  /// The launches after those of the digits are the early ones.
  Launch this_launch() const {
    const Value number = passes_.current(), is_early = number >= digits_;
    const Value pass = pause_ != nullptr ? where(is_early, passes_.running(number - digits_), number) : number;
    Passes::Step step = passes_.step(pass);
    if (pause_ == nullptr) return {pass, step};
    const Value early = where(pause_->is_wanted(), minimum(step.index + step.left, early_passes), 0U);
    step.runs = step.runs && pass < digits_ && is_early == (step.index < early);
    if_(is_early && step.runs && global_index() == 0, [&] { note_.write(step, job_.records.length()); });
    return {pass, step};
  }

  /// Tiles are claimed in starting order, so a group only waits for groups that already run.
  Value claim_tile() const {
    return from_first_subgroup("ticket", {Type::u32}, [&] {
      Variable ticket(0U);
      if_(subgroup_lane() == 0, [&] { ticket = tickets_.atomic_update(Op::add, passes_.current(), 1); });
      return Record(ticket.get());
    })[0];
  }

  void sweep_tile(const Launch& launch, Value tile) const {
    const Value turn = launch.step.index;
    const auto slot = [&](Value of_turn, Value of_tile, Value digit) {
      return of_turn % 2 * Value(half_).as(job_.count_type) + of_tile.as(job_.count_type) * radix_ + digit;
    };
    Move move = passes_.move(launch.step);
    move.counted = [&](Value digit, Value count) {
      statuses_.atomic_store(slot(turn, tile, digit), count + 1);
      statuses_.store(slot(turn + 1, tile, digit), 0);
    };
    move.first_place = [&](Value digit, Value count) {
      const Value start = starts_.load(launch.pass * radix_ + digit);
      const Value before = look_back(tile, job_.count_type,
                                     [&](Value other) { return statuses_.atomic_load(slot(turn, other, digit)); });
      statuses_.atomic_store(slot(turn, tile, digit), before + count + prefix_bias);
      return start + before;
    };
    division_.with_piece(
        tile, [&](const SortPiece& piece) { move_piece(job_, piece, shape_, passes_.digits[launch.pass], move); });
  }

  /// Of an input that ends on the device, most tiles may be empty. So a few groups take one after another.
  Program sweep() const {
    const bool takes_turns = job_.records.has_device_length();
    const Size groups =
        takes_turns ? tuning::sweeping_groups(job_.target, shape_.tiling, division_.pieces) : division_.pieces;
    return kernel("sort_sweep", job_.target, shape_.tiling.grid(groups), [&] {
      const Launch launch = this_launch();
      if (!takes_turns) {
        const Value tile = claim_tile();
        return if_(launch.step.runs, [&] { sweep_tile(launch, tile); });
      }
      Variable tile(0U);
      const auto finds_work = [&] {
        tile = claim_tile();
        return cast<u64>(tile) * shape_.tiling.tile_size() < job_.records.length();
      };
      const auto sweep_next = [&] {
        sweep_tile(launch, tile);
        barrier();
      };
      if_(launch.step.runs, [&] { while_(finds_work, sweep_next); });
    });
  }

  /// The keys are counted before the pause if it is wanted, and after it if it no longer is.
  Program survey_and_pause(const Program& pass) const {
    const Size after = Size::parameter("after_pause");
    const auto counted = [&] {
      return where(pause_->is_wanted() == (Value(after) == 0), job_.records.length(), u64{0});
    };
    const Program count = survey(passes_, job_.keys().limited_to(counted), starts_);
    const auto forget = [&](Value index) {
      if_(!pause_->is_wanted(), [&] {
        starts_.store(index, 0);
        if_(index < job_.key.words(), [&] { passes_.varying.store(index, 0); });
        const Value tiles = cast<u64>(shape_.tiling.last_tile(job_.records.length())) + 1;
        for_(index, tiles * radix_, [&](Value slot) { statuses_.store(slot, 0); }, {.step = starts_.size()});
      });
    };
    std::vector<Program> steps{with_argument(count, after, 0)};
    for (u32 early = 0; early < early_passes; ++early) steps.push_back(passes_.once(pass, digits_ + early));
    return fuse({fuse(steps), pause_->work(note_.records(job_)),
                 for_each_number("sort_forget", job_.target, starts_.size(), forget), with_argument(count, after, 1)});
  }

  const SortJob& job_;
  const Division& division_;
  const tuning::DigitShape& shape_;
  Passes passes_;
  u32 digits_;
  u32 radix_;
  const SortPause* pause_;
  Buffer starts_;
  Buffer tickets_;
  Size half_;
  Buffer statuses_;  ///< Passes use its two halves in turn, and each clears the other.
  PauseNote note_;
};

}  // namespace

Program sort_chained(const SortJob& job, const Division& division, const tuning::DigitShape& shape,
                     const std::optional<SortPause>& pause) {
  return ChainedSort(job, division, shape, pause).program();
}

}  // namespace upsweep
