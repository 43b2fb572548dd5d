#include "upsweep/reference/segments.hpp"

#include <algorithm>
#include <cmath>

#include "support.hpp"

namespace upsweep::test {
namespace {

using Words = std::vector<u32>;
using Offsets = std::vector<i64>;
using Step = Affine<u32>;
using Cut = reference::Segments;

/// Offsets from `first` to `last`, with lengths drawn by `length`.
Offsets offsets_of(std::size_t first, std::size_t last, const std::function<std::size_t(u32)>& length) {
  std::mt19937 random(5);
  Offsets offsets{static_cast<i64>(first)};
  while (offsets.back() < last) offsets.push_back(static_cast<i64>(std::min(offsets.back() + length(random()), last)));
  return offsets;
}

Offsets power_law(std::size_t size) {
  return offsets_of(0, size, [](u32 word) { return (u64{1} << 32) / (word + u64{1}) - 1; });
}

/// Short, whole, uneven, with a crowd of empty segments, and covering only the middle.
std::vector<Offsets> shapes_of(std::size_t size) {
  Offsets crowded = offsets_of(0, size, [&](u32 word) { return word % (size / 2 + 2); });
  const auto middle = crowded.begin() + std::ssize(crowded) / 2;
  crowded.insert(middle, std::min<std::size_t>(3 * size + 2, 300'000), *middle);
  return {offsets_of(0, size, [](u32 word) { return word % 5; }),
          {0, static_cast<i64>(size)},
          power_law(size),
          crowded,
          offsets_of(size / 3, size - size / 4, [](u32 word) { return word % 70; })};
}

struct Segmented : OnDevice {
  Words sums(const Words& values, const Offsets& offsets) const {
    return reduce(Array(device, values), {.offsets = Array(device, offsets)}).to_vector();
  }

  void expect_reduces(std::size_t size, const Cut& cut, const ReduceOptions<Step>& options) const {
    const std::vector<Step> steps = random_affine(size);
    std::vector<Step> expected((cut.offsets.size() - 1) * cut.row);
    reference::reduce(steps, expected, cut, compose, {options.init});
    const Guarded<Step> out(device, expected.size());
    reduce(Array(device, steps), out.array, compose, options);
    EXPECT_TRUE(same(out.values(), expected)) << size << " elements";
  }

  /// In place.
  void expect_scans(std::size_t size, const Cut& cut, const ScanOptions<Step>& options) const {
    std::vector<Step> steps = random_affine(size);
    const Guarded<Step> both(device, size);
    both.array.write(steps);
    scan(both.array, both.array, compose, options);
    reference::scan(steps, steps, cut, compose, {options.exclusive, options.reverse, options.init});
    EXPECT_TRUE(same(both.values(), steps)) << size << " elements";
  }
};
INSTANTIATE_ON(Segmented, all_devices());

TEST_P(Segmented, KnownAnswers) {
  EXPECT_EQ(sums({1, 2, 3, 4, 5}, {0, 2, 5}), (Words{3, 12}));
  EXPECT_EQ(sums({1, 2, 3}, {0, 0, 3}), (Words{0, 6}));
  EXPECT_EQ(sums({4294967295, 1, 2}, {0, 2, 3}), (Words{0, 2}));
  EXPECT_EQ(sums({1, 2, 3, 4}, {0, 0, 2, 2, 4, 4}), (Words{0, 3, 0, 7, 0}));
  EXPECT_EQ(sums({}, {0, 0, 0}), (Words{0, 0}));
  EXPECT_EQ(sums(Words(20'000, 1), {0, 100}), (Words{100}));
  EXPECT_EQ(sums(Words(20'000, 1), {0}), Words());

  const Array<float> reals(device, {1e8F, 1});
  const Array<u8> each(device, {0, 1, 2});
  EXPECT_EQ(reduce(reals, {.offsets = each}).to_vector(), (std::vector{1e8F, 1.0F}));
  EXPECT_EQ(scan(reals, {.offsets = each}).to_vector(), (std::vector{1e8F, 1.0F}));
}

TEST_P(Segmented, AnyShapeOfOffsets) {
  for (const std::size_t size : {std::size_t{0}, std::size_t{17}, medium_size()}) {
    for (const Offsets& offsets : shapes_of(size)) {
      for (const ReduceStrategy strategy : {ReduceStrategy::automatic, ReduceStrategy::tree}) {
        expect_reduces(size, Cut::by_offsets(offsets),
                       {.init = Step{3, 5}, .offsets = upload(device, offsets, 1), .strategy = strategy});
      }
      expect_scans(size, Cut::by_offsets(offsets), {.offsets = Array(device, offsets)});
    }
  }
}

TEST_P(Segmented, HundredsOfTiles) {
  const std::size_t size = device.name() == "check" ? large_size() / 3 : large_size();
  const Words values = random_words(size);
  for (const Offsets& offsets : {power_law(size), Offsets{1, static_cast<i64>(size)}}) {
    Words totals(offsets.size() - 1), scanned(size);
    reference::reduce(values, totals, Cut::by_offsets(offsets));
    reference::scan(values, scanned, Cut::by_offsets(offsets));
    EXPECT_TRUE(same(sums(values, offsets), totals));
    EXPECT_TRUE(same(scan(upload(device, values, 1), {.offsets = Array(device, offsets)}).to_vector(), scanned));
  }
}

TEST_P(Segmented, ScansTakeEveryOptionAndStrategy) {
  const std::size_t size = medium_size();
  const Offsets offsets = offsets_of(2, size - 3, [&](u32 word) { return word % 3 == 0 ? size / 3 : word % 9; });
  Words keys(size);
  for (const i64 offset : offsets) keys[offset] = 1;
  reference::scan(keys, keys);
  for (const ScanStrategy strategy : strategies()) {
    const bool odd = strategy != ScanStrategy::one_group;
    ScanOptions<Step> options{.exclusive = odd, .reverse = odd, .init = Step{3, 5}, .strategy = strategy};
    options.offsets = Array(device, offsets);
    expect_scans(size, Cut::by_offsets(offsets), options);
    options.offsets.reset(), options.keys = Array(device, keys);
    expect_scans(size, Cut::by_keys(keys), options);
  }
}

TEST_P(Segmented, RowsOfFeatures) {
  for (const std::size_t row : {3U, 8U}) {
    const std::size_t rows = medium_size() / row;
    for (const Offsets& offsets : shapes_of(rows)) {
      const Array given(device, offsets);
      expect_reduces(rows * row, Cut::by_offsets(offsets, row), {.offsets = given, .row = row});
      expect_scans(rows * row, Cut::by_offsets(offsets, row),
                   {.reverse = row == 8, .init = Step{3, 5}, .offsets = given, .row = row});
    }
  }
}

// Rows are reduced as records, by single lanes or by teams, whose lanes may be more than the columns need.
TEST_P(Segmented, RowsInShortAndLongSegments) {
  for (const std::size_t row : {3U, 4U, 5U, 33U}) {
    SCOPED_TRACE(row);
    const std::size_t rows = std::max<std::size_t>(medium_size() / row, 200);
    for (const u32 longest : {6U, 90U, 3000U}) {
      const Offsets offsets = offsets_of(1, rows - 2, [&](u32 word) { return word % 4 == 0 ? 0 : word % longest; });
      expect_reduces(rows * row, Cut::by_offsets(offsets, row),
                     {.init = Step{3, 5}, .offsets = Array(device, offsets), .row = row});
    }
  }
}

// Together, these widths end on each of the vectors in which a core takes a row.
TEST_P(Segmented, GatheredRowsOfAnyWidth) {
  constexpr std::size_t rows = 9, picks = 150;
  const Offsets offsets{0, 0, 1, 5, 5, 21, 38, 100, picks};
  Words indices = random_words(picks);
  for (u32& index : indices) index %= rows + 1;
  for (const std::size_t row : {2U, 3U, 4U, 7U, 28U, 43U, 60U, 67U}) {
    Words table = random_words(rows * row), picked;
    const auto view = gathered(Array(device, table), Array(device, indices), 7U, row);
    table.resize(table.size() + row, 7);
    for (const u32 index : indices)
      std::ranges::copy(std::span(table).subspan(index * row, row), back_inserter(picked));
    Words expected((offsets.size() - 1) * row);
    reference::reduce(picked, expected, Cut::by_offsets(offsets, row));
    EXPECT_TRUE(same(reduce(view, {.offsets = Array(device, offsets), .row = row}).to_vector(), expected)) << row;
  }
}

TEST_P(Segmented, ShortLinesOfEveryLength) {
  constexpr std::size_t lines = 37;
  for (std::size_t length = 1; length <= 17; ++length) {
    const Axis axis({lines, length}, 1);
    expect_reduces(lines * length, Cut::along(axis), {.init = Step{3, 5}, .axis = axis});
    expect_scans(lines * length, Cut::along(axis),
                 {.exclusive = length % 2 == 0, .reverse = length % 3 == 0, .init = Step{3, 5}, .axis = axis});
  }
}

TEST_P(Segmented, AnyAxis) {
  const std::size_t n = medium_size();
  for (const auto& [outer, length, inner] : std::vector<std::array<std::size_t, 3>>{{2, n / 2, 1},
                                                                                    {n / 3, 3, 1},
                                                                                    {n, 1, 1},
                                                                                    {2, n / 6, 3},
                                                                                    {2, n / 10, 5},
                                                                                    {1, n / 2, 2},
                                                                                    {3, 5, n / 60 * 4},
                                                                                    {n / 8, 2, 4},
                                                                                    {n, 0, 1},
                                                                                    {3, 0, 4},
                                                                                    {0, 5, 1},
                                                                                    {2, 5, 0}}) {
    SCOPED_TRACE(testing::Message() << outer << " x " << length << " x " << inner);
    const Axis axis({outer, length, inner}, 1);
    expect_reduces(outer * length * inner, Cut::along(axis), {.axis = axis});
    expect_scans(outer * length * inner, Cut::along(axis),
                 {.exclusive = inner == 3, .reverse = outer == 2, .axis = axis});
  }
}

TEST_P(Segmented, SixtyFiveThousandRows) {
  if (device.name() == "check") GTEST_SKIP() << "only hardware limits its grids";
  const Axis rows({65'536, 2}, -1);
  const auto scanned = scan(constant(1, 2 * 65'536), {.axis = rows, .device = device});
  EXPECT_TRUE(all(map([](auto sum, auto i) { return sum == i % 2 + 1; }, scanned, counting(scanned.size()))).get());
}

TEST_P(Segmented, MoreThanTwoToTheThirtyTwoElements) {
  if (device.name() == "check" || is_software()) GTEST_SKIP() << "too long without hardware";
  constexpr i64 half = (i64{1} << 31) + 3;
  const auto ones = constant(i64{1}, 2 * half);
  EXPECT_EQ(reduce(ones, {.offsets = Array<i64>(device, {1, 2 * half - 2, 2 * half})}).to_vector(),
            (Offsets{2 * half - 3, 2}));
  EXPECT_EQ(reduce(ones, {.axis = Axis({2, half}, 1), .device = device}).to_vector(), (Offsets{half, half}));
}

TEST_P(Segmented, NamedForms) {
  using Positions = std::vector<i64>;
  const Array<float> values(device, {3, 0, NAN, -1, -1, 0});
  const NamedReduceOptions by_offsets{.offsets = Array<int>(device, {1, 3, 3, 6})};
  EXPECT_EQ(argmin(values, by_offsets).to_vector(), (Positions{2, -1, 3}));
  EXPECT_EQ(argmax(values, by_offsets).to_vector(), (Positions{2, -1, 5}));
  EXPECT_EQ(count_nonzero(values, by_offsets).to_vector(), (Positions{1, 0, 2}));
  EXPECT_EQ(any(values, by_offsets).to_vector(), (std::vector{true, false, true}));
  EXPECT_EQ(all(values, by_offsets).to_vector(), (std::vector{false, true, false}));
  EXPECT_EQ(popcount(counting(6), by_offsets).to_vector(), (Positions{2, 0, 5}));
  EXPECT_EQ(argmax(values, {.axis = Axis({2, 3}, 1)}).to_vector(), (Positions{2, 2}));
  EXPECT_EQ(argmin(values, {.axis = Axis({2, 3}, 0)}).to_vector(), (Positions{1, 1, 0}));
  EXPECT_EQ(argmin(values, {.offsets = Array<int>(device, {1, 3}), .row = 2}).to_vector(), (Positions{1, 1}));
}

TEST_P(Segmented, KeysCompareAsTheySort) {
  const Array<float> keys(device, {0.0F, -0.0F, NAN, -NAN, 1, 1});
  EXPECT_EQ(scan(constant(1U, 6), {.keys = keys}).to_vector(), (Words{1, 2, 1, 2, 1, 2}));
  const auto pairs = zip(keys, map([](auto i) { return i / 5; }, counting(6)));
  EXPECT_EQ(scan(constant(1U, 6), {.exclusive = true, .keys = pairs}).to_vector(), (Words{0, 1, 0, 1, 0, 0}));
}

TEST_P(Segmented, InputsAreNotReadWhereTheyAreWritten) {
  const auto only_ones = [](auto x) { return trap_if(x != 1, "read {}", x), x; };
  const Array ones(device, Words(medium_size(), 1));
  const auto keys = map([](auto i) { return (i + 3) / 7; }, counting(ones.size()));
  scan(map(only_ones, ones), ones, {.keys = keys, .strategy = ScanStrategy::reduce_then_scan});
  EXPECT_EQ(ones.slice(3, 3).to_vector(), (Words{4, 1, 2}));
}

TEST_P(Segmented, OperatorsSeeOnlyNeighbours) {
  const std::size_t size = medium_size();
  const Offsets offsets = power_law(size);
  const Array given(device, offsets);
  EXPECT_EQ(reduce(unit_spans(size), join_spans, {.offsets = given}).to_vector().back().second, size);
  EXPECT_EQ(scan(unit_spans(size), join_spans, {.offsets = given}).to_vector().back(),
            (std::pair<u32, u32>(offsets.end()[-2], size)));
}

TEST_P(Segmented, FloatsHaveTheSameBitsEveryTimeAtAnyAlignment) {
  const bool slow = device.name() == "check";
  const std::size_t size = slow ? medium_size() : 65'536, crowd = size * 50'000 / 65'536;
  const auto values = random_vector(size, [](u32 word) { return std::ldexp(word / 7.0, static_cast<int>(word % 30)); });
  const Array keys(
      device, random_vector(size, [&, i = std::make_shared<u32>()](u32) { return std::max<u32>(++*i, crowd) / 2; }));
  const Array offsets(device, Offsets{0, 3, static_cast<i64>(crowd), static_cast<i64>(size)});
  const auto results = [&](const auto& in) {
    return std::pair{scan(in, {.keys = keys}).to_vector(), reduce(in, {.offsets = offsets}).to_vector()};
  };
  const Array in(device, values);
  const auto first = results(in);
  for (int run = 0; run < (slow ? 1 : 200); ++run) ASSERT_TRUE(results(in) == first);
  EXPECT_TRUE(results(upload(device, values, 1)) == first);
  EXPECT_TRUE(results(reversed(reversed(in))) == first);
}

TEST_P(Segmented, LengthsOnTheDevice) {
  const Array<u32> values(device, {1, 2, 3, 4, 5, 6});
  const Array<int> offsets(device, {0, 1, 2, 99});
  const Scalar<i64> three(device, 3), five(device, 5), none(device, 0);
  EXPECT_EQ(reduce(take(values, five), {.offsets = take(offsets, three), .row = 2}).to_vector(),
            (Words{1, 2, 3, 4, 0, 0}));
  EXPECT_EQ(reduce(values, {.offsets = Counted<int>{offsets, none}}).to_vector(), (Words{0, 0, 0}));
  EXPECT_EQ(scan(take(values, five), {.reverse = true, .offsets = Array<int>(device, {1, 4})}).to_vector(),
            (Words{1, 9, 7, 4, 5}));
  EXPECT_EQ(scan(take(values, five), {.reverse = true, .keys = Array<int>(device, {1, 1, 2, 2, 2, 2})}).to_vector(),
            (Words{3, 2, 12, 9, 5}));
  EXPECT_EQ(reduce(take(values, five), {.axis = Axis({2, 3}, 1)}).to_vector(), (Words{6, 9}));
  for (const auto& [axis, expected] : {std::pair{1, Words{6, 5, 3, 9, 5, 0}}, std::pair{0, Words{5, 7, 3, 4, 5, 0}}}) {
    const Array out(device, Words(6));
    scan(take(values, five), out, {.reverse = true, .axis = Axis({2, 3}, axis)});
    EXPECT_EQ(out.to_vector(), expected);
  }
}

TEST_P(Segmented, BadOffsetsAreAnErrorAndStayInBounds) {
  const auto expect_traps = [&](std::size_t rows, const Offsets& offsets, const std::string& words) {
    for (const std::size_t row : {1U, 2U}) {
      const Array in(device, Words(rows * row, 1));
      const Array given(device, offsets);
      const Guarded<u32> totals(device, (offsets.size() - 1) * row), scanned(device, in.size());
      const auto reducing = [&] { reduce(in, totals.array, {.offsets = given, .row = row}), device.synchronize(); };
      const auto scanning = [&] { scan(in, scanned.array, {.offsets = given, .row = row}), device.synchronize(); };
      EXPECT_TRUE(mentions(error_of(ErrorKind::trap, reducing), {words, "Fix: pass offsets that never fall"}));
      EXPECT_TRUE(mentions(error_of(ErrorKind::trap, scanning), {words}));
      totals.values(), scanned.values();
    }
  };
  expect_traps(4, {0, 3, 2, 4}, "the offset at position 2 is below the one before it");
  expect_traps(4, {0, 9}, "the offset 9 is past the end");
  expect_traps(4, {9}, "the offset 9 is past the end");
  expect_traps(4, {0, (i64{1} << 32) + 1}, "the offset 4294967297 is past the end");
  expect_traps(4, {-1, 2}, "the offset -1 is negative");
  const std::size_t size = medium_size();
  expect_traps(size, random_vector(size / 2, [&](u32 word) { return static_cast<i64>(word % size); }), "is below");
  EXPECT_EQ(sums({1, 2}, {0, 2}), (Words{3}));
}

TEST(SegmentErrors, NameTheirCause) {
  const Device device("check");
  const Array<int> four(device, {0, 1, 2, 4}), none(device, std::size_t{0});
  const Axis rows({2, 2}, 1);
  const auto refusal = [](const std::function<void()>& call) { return error_of(ErrorKind::argument, call); };
  EXPECT_TRUE(mentions(refusal([&] { (void)scan(four, {.axis = rows, .offsets = four}); }), {"exclude each other"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)scan(four, {.keys = none}); }), {"(4,), and its keys (0,)"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)scan(none, {.axis = rows}); }), {"a shape of 4 elements"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)scan(four, {.row = 2}); }), {"`row`", "offsets"}));
  EXPECT_TRUE(mentions(refusal([&] { scan(four, four, {.keys = four}); }), {"overlaps"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)reduce(four, {.offsets = none}); }), {"offsets is empty"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)reduce(four, {.offsets = four, .row = 3}); }), {"whole rows of 3"}));
  EXPECT_TRUE(mentions(refusal([&] { reduce(four, none, {.offsets = four}); }), {"reduce writes 3"}));
  EXPECT_TRUE(mentions(refusal([&] { reduce(four, {.axis = rows}).get(); }), {"2 elements is used as a single"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)argmin(none, {.axis = Axis({2, 0}, 1)}); }), {"no elements"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)reduce(four, {.axis = rows, .strategy = ReduceStrategy::atomic}); }),
                       {"atomic strategy"}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::type, [&] { (void)reduce(four, {.offsets = counting<float>(2)}); }),
                       {"offsets must be of an integer type"}));
}

TEST(Reduced, StandsAtEveryPositionOnlyIfItIsOfAWholeInput) {
  const Array<int> values(Device("check"), {1, 2, 3, 4});
  const auto minus = [](auto a, auto b) { return a - b; };
  EXPECT_EQ(copy(map(minus, values, reduce(values))).to_vector(), (std::vector{-9, -8, -7, -6}));
  EXPECT_EQ(copy(map(minus, reduce(values, {.axis = Axis({2, 2}, 0)}), 1)).to_vector(), (std::vector{3, 5}));
  EXPECT_EQ(copy(take(values, argmax(values))).to_vector(), (std::vector{1, 2, 3}));
}

}  // namespace
}  // namespace upsweep::test
