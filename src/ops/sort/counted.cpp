// A pass in three steps, none of which waits: count each piece's digits, scan the counts, and move the records.
#include "collective/lanes.hpp"
#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/sort/schedules.hpp"
#include "upsweep/collective/group.hpp"

namespace upsweep {
namespace {

/// Adds to `varying` the bits in which any key differs from the first of its segment.
Program find_varying(const SortJob& job, const Division& division, const Buffer& varying) {
  const Source keys = job.keys();
  const Tiling tiling = tuning::counting_tiling(job.target, keys, false);
  const Monoid either(Op::bit_or, Types(job.key.words(), Type::u32));
  const auto compare = [&](const SortPiece& piece) {
    const Words first = job.key(keys.at_or(piece.begin < piece.end, piece.segment_begin, zeros(keys.types())));
    RecordVariable own(either.identity());
    for_each_between(keys, tiling, piece.begin, piece.end, [&](Value, const Record& key) {
      Record bits = own;
      const Words words = job.key(key);
      for (u32 i = 0; i < words.size(); ++i) bits[i] |= words[i] ^ first[i];
      own = bits;
    });
    const Record all = group_reduce(own, either);
    if_(lane_index() == 0, [&] {
      for (u32 i = 0; i < all.size(); ++i) varying.atomic_update(Op::bit_or, i, all[i]);
    });
  };
  return kernel("sort_varying", job.target, tiling.grid(division.pieces),
                [&] { division.with_piece(group_index(), compare); });
}

Program counted_pass(const Passes& passes, const Division& division, const tuning::DigitShape& shape,
                     const Buffer& counts) {
  const SortJob& job = passes.job;
  const u32 radix = 1U << shape.width;
  const auto on_pieces = [&](const char* name, const Tiling& tiling, const auto& body) {
    return kernel(name, job.target, tiling.grid(division.pieces), [&] {
      const Passes::Step step = passes.step(passes.current());
      const Digit digit = passes.digits[passes.current()];
      if_(step.runs, [&] { division.with_piece(group_index(), std::bind_front(body, digit, passes.move(step))); });
    });
  };

  const Tiling tiling = tuning::counting_tiling(job.target, job.records, false);
  const auto count_piece = [&](const Digit& digit, const Move& move, const SortPiece& piece) {
    const Buffer counters = Buffer::shared("counters", layout_of<u32>(), radix);
    across_group(radix, [&](Value each) { counters.store(each, 0); });
    barrier();
    const auto digit_of = [&](const Record& record) { return digit(job.key(record)); };
    const auto count_by_lanes = [&](const Source& source) {
      for_each_between(source, tiling, piece.begin, piece.end,
                       [&](Value, const Record& record) { add_in_group(counters, digit_of(record), 1U); });
    };
    tiling.serial ? count_digits(job, move, {piece.begin, piece.end}, digit_of, counters) : move.from(count_by_lanes);
    barrier();
    across_group(radix, [&](Value each) { counts.store(piece.counter(each, radix), counters.load(each)); });
  };
  const Program count = on_pieces("sort_count", tiling, count_piece);

  const Source needed =
      Source(counts).limited_to([&] { return where(passes.step(passes.current()).runs, Value(counts.size()), 0U); });
  const Program scan = scan_program(job.target, needed, counts, Monoid(Op::add, counts.types()),
                                    {.exclusive = true, .strategy = job.strategy});

  const Program deal = on_pieces("sort_move", shape.tiling, [&](const Digit& digit, Move move, const SortPiece& piece) {
    move.first_place = [&](Value each, Value) {
      return piece.segment_begin.as(job.count_type) + counts.load(piece.counter(each, radix)) -
             counts.load(piece.first_slot * radix);
    };
    move_piece(job, piece, shape, digit, move);
  });
  return fuse({count, scan, deal});
}

}  // namespace

Program sort_pieces(const SortJob& job, const Division& division, const tuning::DigitShape& shape) {
  const Passes passes(job, shape.width);
  const Buffer counts =
      Buffer::scratch("digit_counts", Layout::of({job.count_type}), division.pieces * passes.digits.radix());
  const Program pass = counted_pass(passes, division, shape, counts);
  const Program clear = clear_program(
      job.target, {{passes.varying, job.key.words()}, {counts, division.for_uncovered ? counts.size() : 0}});
  return fuse({clear, find_varying(job, division, passes.varying), passes.repeat(pass), copy_pieces(passes, division)});
}

}  // namespace upsweep
