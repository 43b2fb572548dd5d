// Whatever the records are, the network sorts 32-bit words: a code that rises with the key, above the record's place.
// No two are equal, so the sort is stable. Records whose codes tie are sorted again, by codes of their own range.
#include "ops/sort/network.hpp"

#include "dsl/trace.hpp"
#include "ops/sort/key_scale.hpp"

namespace upsweep {
namespace {

/// Puts the lesser of each pair of words `i` and `i ^ flip` first. Word i is component i / count of vector i % count,
/// so that most pairs lie in the same component of two vectors, and need no shuffle.
void exchange(Words& vectors, u32 flip) {
  const auto count = static_cast<u32>(vectors.size());
  const u32 width = vectors[0].width(), across = flip / count, top = std::bit_floor(flip);
  const Words before = vectors;
  const auto flipped = [&](Value vector) {
    return across == 0 ? vector : permute(vector, vector, width, [&](u32 k) { return k ^ across; });
  };
  for (u32 i = 0; i < count; ++i) {
    const u32 other = i ^ flip % count;
    if (other < i) continue;
    const Value partner = flipped(before[other]), low = minimum(before[i], partner), high = maximum(before[i], partner);
    const auto mixed = [&](Value first, Value second) {
      return across == 0 ? first
                         : permute(first, second, width, [&](u32 k) { return (k * count & top) == 0 ? k : width + k; });
    };
    vectors[i] = mixed(low, high);
    if (other > i) vectors[other] = flipped(mixed(high, low));
  }
}

/// A bitonic sort (Batcher, 1968). Afterwards the words lie in order, vector after vector.
void sort_vectors(Words& vectors) {
  const auto count = static_cast<u32>(vectors.size());
  const u32 width = vectors[0].width();
  for (u32 block = 2; block <= count * width; block *= 2) {
    exchange(vectors, block - 1);
    for (u32 distance = block / 4; distance > 0; distance /= 2) exchange(vectors, distance);
  }
  for (u32 joined = 1; joined < count; joined *= 2) {
    const Words before = vectors;
    for (u32 i = 0; i < count; ++i) {
      vectors[i] = permute(before[i / 2], before[(i + count) / 2], width,
                           [&](u32 k) { return (i % 2 * width + k) / 2 + k % 2 * width; });
    }
  }
}

}  // namespace

SortingNetwork::SortingNetwork(const SortJob& job, const tuning::CoreSort& shape)
    : job_(job),
      shape_(shape),
      place_bits_(std::countr_zero(shape.batch)),
      held_(fields_apart("held", job.records.types(), shape.batch)),
      words_(Buffer::shared("words", layout_of<u32>(), shape.batch)),
      pending_(Buffer::shared("pending", Layout::of({Type::u64, Type::u64}), shape.batch)) {
  // Whole vectors are read, and what lies past the records is masked.
  for_(0U, shape.batch, [&](Value i) { held_.write(i, zeros(job.records.types())); });
}

void SortingNetwork::sort_by_insertion(const Unsorted& records) const {
  const Source sorted = *job_.home.contents();
  const auto insert = [&](Value index) {
    const Record record = records.fetch(job_)(index);
    const Words key = job_.key(record);
    Variable place(index);
    const auto goes_earlier = [&] {
      Variable earlier(false);
      if_(place > records.tile.begin, [&] { earlier = is_below(key, job_.key(sorted.at(place - 1))); });
      return earlier.get();
    };
    while_(goes_earlier, [&] {
      job_.home.write(place, sorted.at(place - 1));
      place -= 1;
    });
    job_.home.write(place, record);
  };
  for_(records.tile.begin, records.tile.end, insert, {.unroll = 1});
}

/// Returns whether two neighbours have one code.
Value SortingNetwork::sort_words(u32 vectors) const {
  const u32 width = shape_.width;
  Words words;
  for (u32 i = 0; i < vectors; ++i) words.push_back(read_vector(words_, u64{i} * width, width)[0]);
  sort_vectors(words);
  Value ties = false;
  for (u32 i = 0; i < vectors; ++i) {
    write_vector(words_, u64{i} * width, words[i]);
    const Value next = permute(words[i], words[(i + 1) % vectors], width, [](u32 k) { return k + 1; });
    // The words that pad the end are all the same.
    ties = ties || ((words[i] ^ next) - 1 < shape_.batch - 1);
  }
  return mask_of(ties) != 0;
}

/// Returns whether some records may still be out of order.
Value SortingNetwork::sort_by_codes(const Unsorted& records) const {
  const u32 width = shape_.width;
  const Value begin = records.tile.begin, count = records.tile.size();
  const SerialTile places{u64{0}, count};
  const Source held = *held_.contents();
  places.for_each(width, [&](Value i) { held_.write(i, records.fetch(job_)(begin + i)); });

  const auto for_each_vector = [&](Value end, const std::function<void(Value, Value, const Words&)>& body) {
    const auto visit = [&](Value first) {
      const Value place = cast<int>(first) + ramp(Type::i32, width);
      body(first, place < cast<int>(count), job_.key(read_vector(held, first, width)));
    };
    for_(u64{0}, end, visit, {.step = width, .unroll = 1});
  };
  const Monoid survey = KeyRange::survey(job_.key);
  RecordVariable extremes(broadcast(survey.identity(), width));
  for_each_vector(count, [&](Value, Value exists, const Words& key) {
    extremes = survey(extremes, where(exists, KeyRange::survey_of(key), survey.identity()));
  });
  const KeyScale scale(job_.key, KeyRange::of(reduce_vectors({extremes}, survey)), 32 - place_bits_);

  const Value padded = maximum(u64{1} << (64 - leading_zeros(count - 1)), width);
  for_each_vector(padded, [&](Value first, Value exists, const Words& key) {
    write_vector(words_, first,
                 where(exists, scale(key) << place_bits_ | (cast<u32>(first) + ramp(Type::u32, width)), ~0U));
  });
  Variable has_ties(false);
  for (u32 size = width; size <= shape_.batch; size *= 2)
    if_(padded == size, [&] { has_ties = sort_words(size / width); });
  for_(u64{0}, count, [&](Value i) { job_.home.write(begin + i, held.at(words_.load(i) % shape_.batch)); },
       {.unroll = 4});
  return has_ties && !scale.is_exact();
}

void SortingNetwork::sort(const Unsorted& records) const {
  Variable begin(records.tile.begin), end(records.tile.end), in_spare(records.in_spare), pending(0U);
  const auto note_ties = [&](const SerialTile& tile) {
    Variable first(u64{0});
    const auto visit = [&](Value i) {
      if_(i == tile.size() || (words_.load(minimum(i, tile.size() - 1)) ^ words_.load(first)) >= shape_.batch, [&] {
        pending_.store(pending, Record{tile.begin + first, tile.begin + i});
        pending += i - first > 1;
        first = i;
      });
    };
    for_(u64{1}, tile.size() + 1, visit, {.unroll = 1});
  };
  const auto is_unsorted = [&](const Unsorted& some) {
    return descends(job_.key, some.fetch(job_), some.tile, shape_.width / 2);
  };
  const auto sort_next = [&] {
    const Unsorted next{{begin, end}, in_spare};
    const auto by_codes = [&] {
      const auto sort_all = [&] {
        if_(sort_by_codes(next), [&] { if_(is_unsorted({next.tile, false}), [&] { note_ties(next.tile); }); });
      };
      if_(is_unsorted(next), sort_all, [&] { next.bring_home(job_, shape_.width); });
    };
    if_(next.tile.size() <= tuning::table::longest_insertion, [&] { sort_by_insertion(next); }, by_codes);
    const Value goes_on = pending > 0;
    if_(goes_on, [&] {
      pending -= 1;
      const Record run = pending_.load_record(pending);
      begin = run[0];
      end = run[1];
      in_spare = false;
    });
    return goes_on;
  };
  while_(sort_next, [] {});
}

}  // namespace upsweep
