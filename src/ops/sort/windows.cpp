// Short segments are read and written once, and go through all their digits in shared memory or in cache.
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

void sort_by_insertion(const SortJob& job, Value begin, Value end) {
  const Source sorted = *job.home.contents();
  const auto insert = [&](Value index) {
    const Record record = job.records.at(index);
    const Words key = job.key(record);
    Variable place(index);
    const auto goes_earlier = [&] {
      Variable earlier(false);
      if_(place > begin, [&] { earlier = is_below(key, job.key(sorted.at(place - 1))); });
      return earlier.get();
    };
    while_(goes_earlier, [&] { job.home.write(place, sorted.at(place - 1)), place -= 1; });
    job.home.write(place, record);
  };
  for_(begin, end, insert, {.unroll = 1});
}

/// Digits are as wide as the length pays for, and cover just the bits that vary.
void sort_in_cache(const SortJob& job, u32 widest, Value begin, Value end) {
  // With the records in both places, both are in cache, and the passes can start from whichever makes them end at home.
  const Words first = job.key(job.records.at(begin));
  std::vector<Variable> varying;
  for (u32 i = 0; i < first.size(); ++i) varying.emplace_back(0U);
  for_(begin, end, [&](Value index) {
    const Record record = job.records.at(index);
    job.home.write(index, record);
    if (job.start != SortJob::Start::in_spare) job.spare.write(index, record);
    const Words words = job.key(record);
    for (u32 i = 0; i < words.size(); ++i) varying[i] |= words[i] ^ first[i];
  });
  const Value most_width = minimum(cast<u32>(64 - leading_zeros(end - begin)), widest);
  const auto span_of = [](Value bits) {
    return where(bits == 0, 0U, cast<u32>(32 - leading_zeros(bits) - trailing_zeros(bits)));
  };
  const auto passes_of = [&](Value bits) { return (span_of(bits) + most_width - 1) / most_width; };
  Variable left(0U);
  for (const Variable& bits : varying) left += passes_of(bits);

  const Buffer cursors = Buffer::shared("cursors", layout_of<u32>(), 1U << widest);
  const auto pass = [&](const Digit& digit, const Source& from, const Sink& to) {
    const auto advance = [&](const Record& record) {
      const Value each = digit(job.key(record)), place = cursors.load(each);
      cursors.store(each, place + 1);
      return place;
    };
    for_(0U, digit.mask + 1, [&](Value each) { cursors.store(each, 0); });
    for_(begin, end, [&](Value index) { advance(from.at(index)); });
    Variable running(0U);
    for_(0U, digit.mask + 1, [&](Value each) {
      const Value count = cursors.load(each);
      cursors.store(each, running), running += count;
    });
    for_(begin, end, [&](Value index) {
      const Record record = from.at(index);
      to.write_run(begin + advance(record), {record}, {.cache = Cache::scattered});
    });
  };
  for_(0U, job.key.words(),
       [&](Value word) {
         const Value bits = word_at(Words(varying.begin(), varying.end()), word), passes = passes_of(bits);
         const Value width = (span_of(bits) + passes - 1) / passes;
         for_(0U, passes,
              [&](Value each) {
                const Digit digit{word, cast<u32>(trailing_zeros(bits)) + each * width, (1U << width) - 1};
                if_(
                    left % 2 == 0, [&] { pass(digit, *job.home.contents(), job.spare); },
                    [&] { pass(digit, *job.spare.contents(), job.home); });
                left -= 1;
              },
              {.unroll = 1});
       },
       {.unroll = 1});
}

void sort_window_serially(const SortJob& job, const Division& division, const tuning::DigitShape& shape,
                          const SortWindow& window) {
  const auto sort_segment = [&](Value segment) {
    const Value begin = division.offset(segment), end = division.offset(segment + 1);
    if_(
        end - begin <= tuning::table::longest_insertion, [&] { sort_by_insertion(job, begin, end); },
        [&] { sort_in_cache(job, shape.width, begin, end); });
  };
  for_(window.first, window.last, sort_segment, {.unroll = 1});
  if (job.sink_is_home) return;
  for_(window.begin, window.end, [&](Value index) { job.sink.write(index, job.home.contents()->at(index)); });
}

}  // namespace

Program sort_windows(const SortJob& job, const Division& division, const tuning::DigitShape& shape) {
  return kernel("sort_windows", job.target, shape.tiling.grid(division.windows), [&] {
    const SortWindow window = division.window(group_index());
    if_(window.begin < window.end,
        [&] { (shape.tiling.serial ? sort_window_serially : sort_window)(job, division, shape, window); });
    if (!division.for_uncovered) return;
    division.for_uncovered(group_index(), [&](Value begin, Value end) {
      for_(begin + lane_index(), end, [&](Value index) { job.sink.write(index, job.records.at(index)); },
           {.step = group_size(), .unroll = 1});
    });
  });
}

}  // namespace upsweep
