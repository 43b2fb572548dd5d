// A core deals records out one at a time, but compares a whole vector of them with a value at once. So it crosses a
// chunk for one known value after another until their counts add up, and only looks for new ones if they do not.
#include "ops/sort/few_keys.hpp"

#include "dsl/trace.hpp"

namespace upsweep {
namespace {

constexpr u32 most_values = tuning::table::few_keys;

/// The values that a core has met, with their counts.
struct ValueList {
  /// The unused places hold `first` too, so a search needs no mask.
  ValueList(Value first, Type count_type)
      : words(Buffer::shared("values", Layout::of({first.type()}), most_values)),
        counts(Buffer::shared("value_counts", Layout::of({count_type}), most_values)) {
    for_(0U, most_values, [&](Value i) {
      words.store(i, first);
      counts.store(i, 0);
    });
  }

  /// Gives the place of a value, which is added if it is new. One too many overwrites the last, and voids the list.
  Value place_of(Value word) {
    const Value matches = mask_of(read_vector(words, u64{0}, most_values)[0] == word);
    const Value place = where(matches == 0, minimum(length, most_values - 1), cast<u32>(trailing_zeros(matches)));
    if_(matches == 0, [&] {
      words.store(place, word);
      length += 1;
    });
    return place;
  }

  void add(Value place, Value count) const { counts.store(place, counts.load(place) + count); }
  Value holds_all() const { return length <= most_values; }

  Buffer words;
  Buffer counts;
  Variable length{1U};
};

}  // namespace

FewKeys::FewKeys(const SortJob& job, const Size& pieces)
    : job_(job),
      layout_(Layout::of(job.records.types())),
      word_(integer_type(layout_.size)),
      width_(tuning::packing(job.target, {word_}).width),
      lengths_(Buffer::scratch("value_lengths", layout_of<u32>(), pieces)),
      counts_(Buffer::scratch("piece_values", Layout::of({word_, job.count_type}), pieces * most_values)),
      runs_(Buffer::scratch("value_runs", Layout::of({word_, job.count_type, job.count_type}), most_values)) {}

void FewKeys::count(Value piece, const SerialTile& tile) const {
  const auto word_at = [&](Value index) { return to_words(job_.records.at(index), layout_, word_)[0]; };
  const u32 chunk = tuning::core_sort(job_.target).chunk;
  const Buffer held = Buffer::shared("chunk", Layout::of({word_}), chunk);
  lengths_.store(piece, 0);
  if_(tile.size() > 0, [&] {
    ValueList list(word_at(tile.begin), job_.count_type);
    Variable start(tile.begin);
    const auto count_chunk = [&] {
      const SerialTile places{u64{0}, minimum(tile.end - start, chunk)};
      places.for_each(width_, [&](Value i) { held.store(i, word_at(start + i)); });
      Variable place(0U), counted(u64{0});
      const auto count_value = [&] {
        Variable next(where(place == list.length, places.begin, places.end));
        while_([&] { return next < places.end && list.holds_all(); },
               [&] {
                 list.place_of(held.load(next));
                 next += 1;
               });
        if_(list.holds_all(), [&] {
          const Value word = list.words.load(place), earlier = counted;
          places.for_each_run(width_, [&](Value first, u32 count) {
            counted += count_ones(mask_of(read_vector(held, first, count)[0] == word));
          });
          list.add(place, counted - earlier);
          place += 1;
        });
      };
      while_([&] { return counted < places.end && list.holds_all(); }, count_value);
      start += chunk;
    };
    while_([&] { return start < tile.end && list.holds_all(); }, count_chunk);
    lengths_.store(piece, list.length);
    for_(0U, most_values, [&](Value i) {
      counts_.store(cast<u64>(piece) * most_values + i, Record{list.words.load(i), list.counts.load(i)});
    });
  });
}

Value FewKeys::join(Value pieces) const {
  ValueList list(counts_.load_record(0)[0], job_.count_type);
  const auto add_entry = [&](Value index) {
    const Record entry = counts_.load_record(index);
    list.add(list.place_of(entry[0]), entry[1]);
  };
  const auto add_piece = [&](Value piece) {
    const Value first = cast<u64>(piece) * most_values, length = lengths_.load(piece);
    if_(length > most_values, [&] { list.length = length; });
    if_(list.holds_all(), [&] { for_(first, first + length, add_entry, {.unroll = 1}); });
  };
  for_(0U, pieces, add_piece, {.unroll = 1});

  // Values that tie, as -0 and +0 do, would have to keep their order.
  Variable is_result(list.holds_all());
  const auto code_at = [&](Value place) { return job_.key(key_of(list.words.load(place))); };
  const auto find_run = [&](Value own) {
    Variable begin(Value(0).as(job_.count_type));
    const auto compare = [&](Value other) {
      const Value is_earlier = is_below(code_at(other), code_at(own));
      begin += where(is_earlier, list.counts.load(other), 0U);
      is_result =
          is_result && (is_earlier || is_below(code_at(own), code_at(other)) || own == other || own >= list.length);
    };
    for_(0U, list.length, compare, {.unroll = 1});
    runs_.store(own, Record{list.words.load(own), begin, begin + list.counts.load(own)});
  };
  if_(is_result, [&] { for_(0U, most_values, find_run, {.unroll = 1}); });
  return is_result;
}

void FewKeys::write(const SerialTile& tile) const {
  const auto write_run = [&](Value place) {
    const Record run = runs_.load_record(place);
    const Value begin = maximum(tile.begin, run[1]), end = maximum(begin, minimum(tile.end, run[2]));
    SerialTile{begin, end}.for_each(width_, [&](Value index) { job_.sink.write(index, key_of(run[0])); });
  };
  for_(0U, most_values, write_run, {.unroll = 1});
}

}  // namespace upsweep
