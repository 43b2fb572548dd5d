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

/// At most so many passes come before a pause, and no more than half of all.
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
  static constexpr u32 length_word = 0, done_word = 1, left_word = 2;

  void write(const Passes::Step& step, Value length) const {
    words.store(length_word, length);
    words.store(done_word, step.index + 1);
    words.store(left_word, step.left);
  }
  Value passes_done() const { return cast<u32>(words.load(done_word)); }
  Source records(const SortJob& job) const {
    const auto are_in_spare = [*this] { return words.load(left_word) % 2 == 1; };
    return Source::either(are_in_spare, job.spare.contents().value(), job.home.contents().value()).limited_to([*this] {
      return words.load(length_word);
    });
  }

  Buffer words = Buffer::scratch("pause_note", layout_of<u64>(), 3);
};

}  // namespace

Program sort_chained(const SortJob& job, const Division& division, const tuning::DigitShape& shape,
                     const std::optional<SortPause>& asked_pause) {
  const Passes passes(job, shape.width);
  const u32 digits = passes.digits.count();
  const SortPause* pause = asked_pause && digits > 1 ? &*asked_pause : nullptr;
  const u32 radix = passes.digits.radix();
  const Layout counts = Layout::of({job.count_type});
  const Buffer starts = Buffer::scratch("digit_starts", counts, job.key.words() * passes.digits.per_word() * radix);
  const Buffer tickets = Buffer::scratch("tickets", layout_of<u32>(), digits + (pause != nullptr ? early_passes : 0));
  // Passes use the two halves in turn, and each clears the other.
  const Size half = division.pieces * radix;
  const Buffer statuses = Buffer::scratch("statuses", counts, 2 * half);

  const PauseNote note;

  // Tiles are claimed in starting order, so a group only waits for groups that already run.
  const auto claim_tile = [&] {
    return from_first_subgroup("ticket", {Type::u32}, [&] {
      Variable ticket(0U);
      if_(subgroup_lane() == 0, [&] { ticket = tickets.atomic_update(Op::add, passes.current(), 1); });
      return Record(ticket.get());
    })[0];
  };
  const auto sweep_tile = [&](Value pass, const Passes::Step& step, Value turn, Value tile) {
    const auto slot = [&](Value of_turn, Value of_tile, Value digit) {
      return of_turn % 2 * Value(half).as(job.count_type) + of_tile.as(job.count_type) * radix + digit;
    };
    Move move = passes.move(step);
    move.counted = [&](Value digit, Value count) {
      statuses.atomic_store(slot(turn, tile, digit), count + 1);
      statuses.store(slot(turn + 1, tile, digit), 0);
    };
    move.first_place = [&](Value digit, Value count) {
      const Value start = starts.load(pass * radix + digit);
      const Value before =
          look_back(tile, job.count_type, [&](Value other) { return statuses.atomic_load(slot(turn, other, digit)); });
      statuses.atomic_store(slot(turn, tile, digit), before + count + prefix_bias);
      return start + before;
    };
    division.with_piece(tile,
                        [&](const SortPiece& piece) { move_piece(job, piece, shape, passes.digits[pass], move); });
  };
  // Of an input that ends on the device, most tiles may be empty. So a few groups take one after another.
  const bool takes_turns = job.records.has_device_length();
  const Size groups =
      takes_turns ? tuning::sweeping_groups(job.target, shape.tiling, division.pieces) : division.pieces;
  const Program sweep = kernel("sort_sweep", job.target, shape.tiling.grid(groups), [&] {
    const Value launch = passes.current(), is_early = launch >= digits;
    const Value pass = pause != nullptr ? where(is_early, passes.running(launch - digits), launch) : launch;
    Passes::Step step = passes.step(pass);
    Value turn = step.index;
    if (pause != nullptr) {
      const Value all = step.index + step.left + 1,
                  early = where(pause->is_wanted(), minimum(all / 2, early_passes), 0U);
      step.runs = step.runs && pass < digits && is_early == (step.index < early);
      if_(is_early && step.runs && global_index() == 0, [&] { note.write(step, job.records.length()); });
      Variable abandoned(0U);
      if_(!pause->is_wanted(), [&] { abandoned = note.passes_done(); });
      turn += abandoned;
    }
    if (!takes_turns) {
      const Value tile = claim_tile();
      return if_(step.runs, [&] { sweep_tile(pass, step, turn, tile); });
    }
    Variable tile(0U);
    const auto finds_work = [&] {
      tile = claim_tile();
      return cast<u64>(tile) * shape.tiling.tile_size() < job.records.length();
    };
    const auto sweep_next = [&] {
      sweep_tile(pass, step, turn, tile);
      barrier();
    };
    if_(step.runs, [&] { while_(finds_work, sweep_next); });
  });

  std::vector<std::pair<Buffer, Size>> cleared{
      {passes.varying, job.key.words()}, {starts, starts.size()}, {tickets, tickets.size()}, {statuses, half}};
  if (pause != nullptr) cleared.emplace_back(note.words, note.words.size());
  std::vector<Program> steps{clear_program(job.target, cleared)};
  if (pause != nullptr) {
    const Size after = Size::parameter("after_pause");
    const auto counted = [&] { return where(pause->is_wanted() == (Value(after) == 0), job.records.length(), u64{0}); };
    const Program count = survey(passes, job.keys().limited_to(counted), starts);
    const auto forget = [&](Value index) {
      if_(!pause->is_wanted(), [&] {
        starts.store(index, 0);
        if_(index < job.key.words(), [&] { passes.varying.store(index, 0); });
      });
    };
    steps.push_back(with_argument(count, after, 0));
    for (u32 early = 0; early < early_passes; ++early) steps.push_back(passes.once(sweep, digits + early));
    steps.push_back(pause->work(note.records(job)));
    steps.push_back(for_each_number("sort_forget", job.target, starts.size(), forget));
    steps.push_back(with_argument(count, after, 1));
  } else if (digits > 0) {
    steps.push_back(survey(passes, job.keys(), starts));
  }
  return fuse({fuse(steps), passes.repeat(sweep), copy_pieces(passes, division)});
}

}  // namespace upsweep
