#include "upsweep/reference/keyed.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/tuning.hpp"
#include "support.hpp"

namespace upsweep::test {
namespace {

using Words = std::vector<u32>;
using Integers = std::vector<i64>;

/// Keys whose runs have this mean length. Neighbouring runs differ, but keys come back.
Words runs_of(std::size_t mean, std::size_t size) {
  Words keys = random_words(size, 2);
  u32 runs = 0;
  for (u32& key : keys) key = (runs += key % mean == 0 ? 1 : 0) % 5;
  return keys;
}

struct Keyed : OnDevice {
  /// The outputs have room for `capacity` runs, or else for all elements.
  template <class Key, class T, class Combine>
  void expect_reduction(const std::vector<Key>& keys, const std::vector<T>& values, const Combine& op,
                        ScanStrategy strategy = {}, std::optional<std::size_t> capacity = {}) const {
    const std::size_t room = capacity.value_or(keys.size());
    std::vector<Key> expected_keys(room, Guarded<Key>::junk());
    std::vector<T> expected(room, Guarded<T>::junk());
    i64 runs = 0;
    reference::reduce_by_key(keys, values, expected_keys, expected, runs, op);
    const Guarded<Key> run_keys(device, room, 1);
    const Guarded<T> results(device, room);
    const Scalar<i64> count(device, -7);
    reduce_by_key(Array(device, keys), Array(device, values), run_keys.array, results.array, count, op, {strategy});
    EXPECT_EQ(count.get(), runs);
    EXPECT_TRUE(same(run_keys.values(), expected_keys));
    EXPECT_TRUE(same(results.values(), expected));
  }

  template <class T, class Count>
  void expect_repeat(const std::vector<T>& values, const std::vector<Count>& counts, std::size_t capacity,
                     ScanStrategy strategy = {}) const {
    std::vector<T> expected(capacity, Guarded<T>::junk());
    i64 total = 0;
    reference::repeat(values, counts, expected, total);
    const Guarded<T> out(device, capacity);
    const Scalar<i64> count(device, -7);
    repeat(Array(device, values), Array(device, counts), out.array, count, {.strategy = strategy});
    EXPECT_EQ(count.get(), total);
    EXPECT_TRUE(same(out.values(), expected));
  }

  template <class Key, class Query>
  void expect_search(const std::vector<Key>& sorted, const std::vector<Query>& queries) const {
    for (const Side side : {Side::left, Side::right}) {
      Integers expected(queries.size());
      reference::searchsorted(sorted, queries, expected, {side});
      const Guarded<i64> out(device, queries.size(), 1);
      searchsorted(Array(device, sorted), Array(device, queries), out.array, {side});
      EXPECT_TRUE(same(out.values(), expected)) << (side == Side::left ? "left" : "right");
    }
  }

  /// Of reduce_by_key on a long input.
  std::size_t tile() const {
    return tuning::keyed_tiling(device.target(), {Type::u32, Type::u32}, large_size()).tile_size();
  }
  /// More than one of those, and on the smallest targets several.
  std::size_t some() const {
    return device.name() == "check" ? std::max<std::size_t>(tile() + 203, 1803) : medium_size();
  }
};
INSTANTIATE_ON(Keyed, all_devices());

TEST_P(Keyed, KnownAnswers) {
  const Array<u32> keys(device, {7, 7, 2, 2, 2, 7}), values(device, {1, 2, 3, 4, 5, 6});
  const auto [run_keys, sums] = reduce_by_key(keys, values);
  EXPECT_EQ(run_keys.to_vector(), (Words{7, 2, 7}));
  EXPECT_EQ(sums.to_vector(), (Words{3, 12, 6}));
  EXPECT_EQ(run_lengths(keys).counts.to_vector(), (Integers{2, 3, 1}));
  EXPECT_EQ(unique(keys).to_vector(), (Words{2, 7}));
  EXPECT_EQ(searchsorted(values, keys).to_vector(), (Integers{6, 6, 1, 1, 1, 6}));
  EXPECT_EQ(searchsorted(values, keys, {Side::right}).to_vector(), (Integers{6, 6, 2, 2, 2, 6}));
  const Counted copies = repeat(values, Array<int>(device, {2, 0, 0, 1, 3, 0}));
  EXPECT_EQ(copies.items.to_vector(), (Words{1, 1, 4, 5, 5, 5}));
  EXPECT_EQ(copies.count.get(), 6);
}

TEST_P(Keyed, EmptyInputs) {
  const Array none(device, Words()), one(device, Words{4});
  EXPECT_EQ(run_lengths(none).values.count.get(), 0);
  EXPECT_EQ(unique(none).count.get(), 0);
  EXPECT_EQ(searchsorted(none, one).to_vector(), Integers{0});
  EXPECT_EQ(searchsorted(one, none).size(), 0);
  EXPECT_EQ(repeat(none, none).count.get(), 0);
  EXPECT_EQ(repeat(none, none, {.capacity = 3}).count.get(), 0);
}

TEST_P(Keyed, ReducesAtEverySize) {
  const std::size_t small = std::max<u64>(tuning::length_class(device.target(), 0), 3);
  const std::size_t edge = round_up(device.name() == "check" || device.target().serial ? some() : large_size(), tile());
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, small, small + 1, edge - 1, edge, edge + 1}) {
    SCOPED_TRACE(size);
    expect_reduction(runs_of(16, size), random_words(size), Op::add);
  }
}

TEST_P(Keyed, ReducesRunsOfAnyLengthInOrder) {
  // Short runs and long ones by turns, so that results outgrow their room at different points of a tile.
  Words keys;
  for (const std::size_t mean : {1, 1'000'000, 3, 40, 2}) {
    std::ranges::copy(runs_of(mean, some() / (mean > 100 ? 1 : 3)), std::back_inserter(keys));
  }
  for (const ScanStrategy strategy : strategies()) {
    SCOPED_TRACE(static_cast<int>(strategy));
    expect_reduction(keys, random_affine(keys.size()), compose, strategy);
  }
}

TEST_P(Keyed, TheOperatorSeesRealNeighboursOnly) {
  const Words keys = runs_of(5, some());
  const auto spans = reduce_by_key(Array(device, keys), unit_spans(keys.size()), join_spans).results.to_vector();
  std::vector<std::pair<u32, u32>> expected;
  const std::vector<std::size_t> offsets = reference::Segments::by_keys(keys).offsets;
  for (std::size_t i = 1; i < offsets.size(); ++i) expected.emplace_back(offsets[i - 1], offsets[i]);
  EXPECT_EQ(spans, expected);
}

TEST_P(Keyed, ShortOutputsStillGetTheTrueCount) {
  const Words keys = runs_of(2, some());
  for (const std::size_t capacity : {std::size_t{0}, some() / 5}) {
    expect_reduction(keys, random_words(keys.size()), Op::add, {}, capacity);
  }
  const Scalar<i64> count(device);
  const Guarded<u32> values(device, 1);
  const Guarded<u8> lengths(device, 2);
  run_lengths(Array<u32>(device, {5, 5, 6, 7, 7}), values.array, lengths.array, count);
  EXPECT_EQ(values.values(), Words{5});
  EXPECT_EQ(lengths.values(), (std::vector<u8>{2, 1}));
  EXPECT_EQ(count.get(), 3);
}

TEST_P(Keyed, ZerosAreOneKeyAndSoAreNaNs) {
  const Array<float> keys(device, {-0.0F, 0.0F, NAN, -NAN, INFINITY, 0.0F, NAN, -1.0F});
  const auto [values, lengths] = run_lengths(keys);
  EXPECT_TRUE(same(values.to_vector(), {-0.0F, NAN, INFINITY, 0.0F, NAN, -1.0F}));
  EXPECT_EQ(lengths.to_vector(), (Integers{2, 2, 1, 1, 1, 1}));
  const Counted distinct = unique(keys);
  EXPECT_TRUE(same(distinct.to_vector(), {-1.0F, -0.0F, INFINITY, NAN}));
  EXPECT_EQ(searchsorted(distinct, keys).to_vector(), (Integers{1, 1, 3, 3, 2, 1, 3, 0}));
  EXPECT_EQ(searchsorted(distinct, keys, {Side::right}).to_vector(), (Integers{2, 2, 4, 4, 3, 2, 4, 1}));
}

TEST_P(Keyed, RecordsAndNarrowTypes) {
  const std::size_t size = some() / 2;
  std::vector<std::pair<u8, double>> keys;
  for (const u32 key : runs_of(3, size)) keys.emplace_back(key / 2, key % 2 == 0 ? NAN : 0.5);
  expect_reduction(keys, random_vector(size, [](u32 word) { return std::array<u64, 3>{word, word % 7, 1}; }), Op::max);
  expect_reduction(std::vector<u8>(4096, 1), std::vector(4096, float16(1)), Op::add);
}

TEST_P(Keyed, FloatSumsKeepTheirBits) {
  const Words keys = runs_of(some() / 3, some());
  const auto values = random_vector(keys.size(), [](u32 word) { return 1.0 / (word % 1000 + 1); });
  const auto sums_at = [&](std::size_t offset) {
    return reduce_by_key(upload(device, keys, offset), upload(device, values, offset)).results.to_vector();
  };
  const std::vector<double> first = sums_at(0);
  for (std::size_t run = 1; run < (device.name() == "check" ? 2 : 50); ++run) ASSERT_EQ(sums_at(run % 2), first);
  std::vector<double> expected(first.size());
  i64 runs = 0;
  reference::reduce_by_key(keys, values, Words(), expected, runs);
  ASSERT_EQ(runs, std::ssize(first));
  for (std::size_t i = 0; i < first.size(); ++i) EXPECT_NEAR(first[i], expected[i], 1e-8);
}

TEST_P(Keyed, ViewsWithLengthsOnTheDevice) {
  for (const i64 length : {0, 25}) {
    const auto tens = take(map([](auto i) { return i / 10; }, counting<u32>(some())), Scalar<i64>(device, length));
    const auto [values, lengths] = run_lengths(tens);
    EXPECT_EQ(lengths.to_vector(), length == 0 ? Integers() : (Integers{10, 10, 5}));
    EXPECT_EQ(unique(reversed(tens)).to_vector(), values.to_vector());
    EXPECT_EQ(searchsorted(tens, values, {Side::right}).to_vector(), scan(lengths).to_vector());
    EXPECT_EQ(repeat(values, lengths, {.capacity = 99}).to_vector(), copy(tens).to_vector());
  }
}

TEST_P(Keyed, UniqueSortsRecords) {
  const auto values =
      random_vector(some() / 4, [](u32 word) { return std::pair{cast<int>(word % 7) - 3, cast<u8>(word % 31)}; });
  auto expected = values;
  i64 count = 0;
  reference::unique(values, expected, count);
  expected.resize(count);
  EXPECT_EQ(unique(Array(device, values)).to_vector(), expected);
}

TEST_P(Keyed, SearchesAmongDuplicatesAndRecords) {
  const auto pair_of = [](u32 word) { return std::pair{word % 9, cast<float>(word >> 29)}; };
  auto sorted = random_vector(300, pair_of);
  std::ranges::sort(sorted);
  expect_search(sorted,
                random_vector(some() / 8, [](u32 word) { return std::pair{cast<int>(word % 11) - 1, word >> 28}; }));
}

TEST_P(Keyed, SearchComparesExactValues) {
  constexpr i64 odd = (i64{1} << 53) + 1, top = std::numeric_limits<i64>::max();
  const std::vector<i64> integers{-top - 1, -odd, -1, 0, 1 << 24, (1 << 24) + 1, odd - 1, odd, top};
  const std::vector<u64> naturals{0, 1, odd, u64{top} + 1, ~u64{0}};
  const std::vector<float> reals{-INFINITY, -0x1p63F, -0x1p53F, -0.5F, 0x1p24F, 0x1p53F, 0x1p63F, 0x1p64F, NAN};
  expect_search(integers, naturals), expect_search(integers, reals), expect_search(reals, naturals);
  expect_search(std::vector{-1, (1 << 24) + 1}, reals);
  EXPECT_EQ(searchsorted(Array(device, integers), Array(device, reals)).to_vector(),
            (Integers{0, 0, 2, 3, 4, 6, 9, 9, 9}));
}

TEST_P(Keyed, RepeatsEvenCountsIntoAnyCapacity) {
  const std::size_t size = some() / 2;
  const Words counts = random_vector(size, [](u32 word) { return word >> 30; });
  for (const ScanStrategy strategy : strategies()) expect_repeat(random_words(size), counts, 2 * size, strategy);
  for (const std::size_t capacity : {std::size_t{0}, size + 1}) expect_repeat(random_words(size), counts, capacity);
  expect_repeat(random_vector(size, [](u32 word) { return std::pair{cast<u8>(word), cast<double>(word)}; }), counts,
                size);
}

TEST_P(Keyed, RepeatsHugeCountsAmongZeros) {
  const std::size_t size = device.name() == "check" ? 300 * device.target().subgroup_size : 1 << 20;
  std::vector<i64> counts(size);
  counts[5] = cast<i64>(some()), counts[size / 2] = 1, counts[size / 2 + 1] = 2, counts[size - 9] = 7;
  expect_repeat(random_words(size), counts, some() + 99);
  expect_repeat(Words{1, 2, 3, 4}, std::vector<u64>{2, ~u64{0}, u64{1} << 63, 5}, 9);
}

TEST_P(Keyed, ANegativeCountTraps) {
  const Array<int> values(device, {1, 2, 3}), counts(device, {1, -4, 9});
  for (const std::optional<std::size_t> capacity : {std::optional<std::size_t>(), std::optional<std::size_t>(20)}) {
    EXPECT_TRUE(mentions(error_of(ErrorKind::trap, [&] { repeat(values, counts, {capacity}).to_vector(); }),
                         {"repeat was given the negative count -4", "Fix:"}));
  }
  EXPECT_EQ(repeat(values, values).to_vector(), (std::vector{1, 2, 2, 3, 3, 3}));
}

TEST(KeyedErrors, NameTheirCause) {
  const Device device("check");
  const Array<int> four(device, {1, 2, 3, 4}), three(device, {1, 2, 3});
  const Scalar<i64> count(device);
  const auto refusal = [](const std::function<void()>& call) { return error_of(ErrorKind::argument, call); };
  EXPECT_TRUE(mentions(refusal([&] { (void)reduce_by_key(four, three); }), {"(4,), and its values (3,)"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)repeat(four, three); }), {"(4,), and its counts (3,)"}));
  EXPECT_TRUE(mentions(refusal([&] { unique(three, three, count); }), {"an output of unique overlaps"}));
  EXPECT_TRUE(mentions(refusal([&] { run_lengths(four, discard, discard, three); }),
                       {"run_lengths writes 1 element(s) to its count, which has 3"}));
  EXPECT_TRUE(mentions(refusal([&] { searchsorted(four, four, three); }), {"searchsorted writes 4"}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::type, [&] { (void)searchsorted(four, zip(four, four)); }),
                       {"asked for (i32, i32) among i32"}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::type, [&] { (void)repeat(four, counting<float>(4)); }),
                       {"the counts of repeat must be of an integer type, not f32"}));
  EXPECT_EQ(three.to_vector(), (std::vector{1, 2, 3}));
}

}  // namespace
}  // namespace upsweep::test
