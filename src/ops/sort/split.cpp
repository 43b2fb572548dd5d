// The cores first deal a long input into parts, which they then sort one each. A sample tells what range of keys the
// parts should divide. Input that is in order is just copied, and bare keys of a few values are counted.
#include "collective/records.hpp"
#include "collective/state.hpp"
#include "dsl/trace.hpp"
#include "ops/sort/few_keys.hpp"
#include "ops/sort/key_scale.hpp"
#include "ops/sort/schedules.hpp"

namespace upsweep {
namespace {

/// The range of a sample, in window 0, and one more on both sides for the keys beyond it. NaN, the infinities and the
/// ends of an integer type often stand for missing values, so they are left out.
Record sampled_range(const SortJob& job) {
  const Monoid survey = KeyRange::survey(job.key);
  const Value length = job.records.length();
  const u32 bits = std::min(job.key.bits(), 64U);
  const std::optional<u32> mantissa = job.key.mantissa_bits();
  const u64 margin = mantissa ? u64{1} << *mantissa : 0, most = bits == 0 ? 0 : ~u64{0} >> (64 - bits);
  RecordVariable extremes(survey.identity());
  const auto sample = [&](Value i) {
    const Record own = KeyRange::survey_of(job.key(job.records.at((i * u64{0x9E3779B97F4A7C15} >> 8) % length)));
    extremes = where(own[0] > margin && own[0] < most - std::min(margin, most), survey(extremes, own), extremes);
  };
  for_(u64{0}, tuning::table::split_samples, sample, {.unroll = 1});
  const Value low = extremes.get()[0], high = ~extremes.get()[1];
  return where(low <= high, Record{low - 1, high + 1}, Record{0U, most}.as({low.type(), low.type()}));
}

}  // namespace

Split split_by_sample(const SortJob& job, const Division& division, const tuning::DigitShape& shape) {
  const Target& target = job.target;
  const u32 radix = 1U << shape.width, width = tuning::core_sort(target).width;
  const Type window = KeyRange::survey(job.key).types()[0];
  // The plan has the lowest key and the highest, whether the input needs splitting, and whether it has been counted.
  const Buffer plan = Buffer::scratch("split", Layout::of(Types(4, window)), 1);
  std::optional<FewKeys> few;
  if (job.records.types().size() == 1) few.emplace(job, division.pieces);
  const Buffer descents = Buffer::scratch("descents", layout_of<bool>(), division.pieces);
  const Buffer counts = Buffer::scratch("digit_counts", Layout::of({job.count_type}), division.pieces * radix);
  const auto needs_split = [plan] { return plan.load_record(0)[2] != 0; };
  const auto on_pieces = [&](const char* name, const std::function<void(const SortPiece&)>& body) {
    return kernel(name, target, {division.pieces}, [&] { division.with_piece(group_index(), body); });
  };
  const auto part_of = [&]() -> Measure {
    const Record range = plan.load_record(0);
    const KeyScale scale(job.key, {0U, range[0], range[1]}, shape.width, true);
    return [&job, scale](const Record& record) { return scale.clamped(job.key(record)); };
  };
  Move to_spare{.from = [&](const auto& read) { read(job.records); },
                .to = [&](const auto& write) { write(job.spare); }};

  const Program survey = on_pieces("sort_survey", [&](const SortPiece& piece) {
    descents.store(group_index(), descends(job.key, to_spare.fetch(job.records.types()),
                                           {maximum(piece.begin, u64{1}) - 1, piece.end}, width));
    if (few) few->count(group_index(), {piece.begin, piece.end});
    if_(state::arrives_last(), [&] {
      Variable any(false);
      for_(0U, group_count(), [&](Value each) { any = any || descents.load(each); });
      plan.store(0, zeros(plan.types()));
      const auto plan_split = [&] { plan.store(0, joined(sampled_range(job), Record{true, false})); };
      if_(any, [&] {
        if_(few ? few->join(group_count()) : Value(false), [&] { plan.store(0, Record{0U, 0U, 0U, 1U}); }, plan_split);
      });
    });
  });
  const Program count = on_pieces("sort_count", [&](const SortPiece& piece) {
    const Buffer counters = Buffer::shared("counters", layout_of<u32>(), radix);
    for_(0U, radix, [&](Value digit) { counters.store(digit, 0); });
    const SerialTile tile{piece.begin, piece.end};
    const auto copy = [&] { tile.for_each(width, [&](Value index) { job.sink.write(index, job.records.at(index)); }); };
    const auto finish = [&] { few ? if_(plan.load_record(0)[3] != 0, [&] { few->write(tile); }, copy) : copy(); };
    if_(needs_split(), [&] { count_digits(job, to_spare, tile, part_of(), counters); }, finish);
    for_(0U, radix, [&](Value digit) { counts.store(piece.counter(digit, radix), counters.load(digit)); });
  });
  const Program scan = scan_program(target, counts, counts, Monoid(Op::add, counts.types()), {.exclusive = true});
  const Program move = on_pieces("sort_move", [&](const SortPiece& piece) {
    to_spare.first_place = [&](Value digit, Value) { return counts.load(piece.counter(digit, radix)); };
    if_(needs_split() && piece.begin < piece.end, [&] { move_serially(job, piece, shape, part_of(), to_spare); });
  });

  const Source parts = job.spare.contents()->limited_to(job.records).limited_to([needs_split] {
    return where(needs_split(), ~u64{0}, 0U);
  });
  const Source offsets = Source::generate(radix + 1, [counts, radix, pieces = division.pieces, parts](Value digit) {
    return Source(counts).at_or(digit < radix && Value(pieces) > 0, digit * Value(pieces), parts.length());
  });
  return {fuse({survey, count, scan, move}), parts, offsets};
}

}  // namespace upsweep
