// Short segments are read and written once, and go through all their digits in shared memory.
#include <algorithm>

#include "collective/digit_tile.hpp"
#include "dsl/trace.hpp"
#include "ops/sort/schedules.hpp"
#include "upsweep/collective/group.hpp"

namespace upsweep {
namespace {

/// Whatever the records are, the group sorts one word of the key at a time, beside the position that it came from. The
/// segment comes last, as the most significant word.
void sort_window(const SortJob& job, const Division& division, const tuning::DigitShape& shape,
                 const SortWindow& window) {
  const u32 radix = 1U << shape.width;
  const Source keys = job.keys();
  DigitTile tile(shape.tiling, radix, {Type::u32, Type::u32}, window.end - window.begin);
  const auto source_of = [&](Value tag) { return window.begin + tag % 0x10000; };
  tile.fill([&](Value position) { return Record{0U, division.segment_code(window, position) << 16 | position}; });

  const auto sort_by_digit = [&](Value shift) {
    tile.count(tile.items(), [&](const Record& item) { return (item[0] >> shift) % radix; });
    tile.place();
    tile.settle();
  };
  const auto sort_by_word = [&](Value word) {
    Variable differing(0U);
    const auto replace_words = [&](const std::function<Value(Value)>& word_of) {
      const Value first = word_of(0U);
      tile.fill([&](Value position) {
        const Value tag = tile.at(position)[1], own = word_of(tag);
        differing |= own ^ first;
        return Record{own, tag};
      });
    };
    if_(
        word < job.key.words(),
        [&] { replace_words([&](Value tag) { return word_at(job.key(keys.at(source_of(tag))), word); }); },
        [&] { replace_words([](Value tag) { return tag >> 16; }); });
    const Value varying = group_reduce(differing.get(), Monoid(Op::bit_or, {Type::u32}))[0];
    barrier();
    for_(cast<u32>(trailing_zeros(varying)), 32U,
         [&](Value shift) { if_((varying >> shift) % radix != 0, [&] { sort_by_digit(shift); }); },
         {.step = shape.width, .unroll = 1});
  };
  for_(0U, job.key.words() + 1, sort_by_word, {.unroll = 1});

  const auto fetch = [&](const Record& item) { return job.records.at(source_of(item[1])); };
  const auto store = [&](Value position, const Record&, const Record& record) {
    job.sink.write(window.begin + position, record);
  };
  if (job.start == SortJob::Start::apart) return tile.for_each_sorted(fetch, store);
  // In place, all are read before any is written.
  Run records = tile.items();
  std::ranges::transform(records, records.begin(), fetch);
  barrier();
  for (u32 round = 0; round < records.size(); ++round)
    if_(tile.has(round), [&] { store(tile.position(round), {}, records[round]); });
}

}  // namespace

Program sort_windows(const SortJob& job, const Division& division, const tuning::DigitShape& shape) {
  return for_each_window("sort_windows", job, division, shape.tiling,
                         [&](const SortWindow& window) { sort_window(job, division, shape, window); });
}

Program for_each_window(const char* name, const SortJob& job, const Division& division, const Tiling& tiling,
                        const std::function<void(const SortWindow&)>& body) {
  const auto copy = [&](Value begin, Value end) {
    for_(begin + lane_index(), end, [&](Value index) { job.sink.write(index, job.records.at(index)); },
         {.step = group_size(), .unroll = 1});
  };
  return kernel(name, job.target, tiling.grid(division.windows), [&] {
    const SortWindow window = division.window(group_index());
    if_(window.begin < window.end, [&] { body(window); });
    if (division.for_uncovered) division.for_uncovered(group_index(), copy);
  });
}

}  // namespace upsweep
