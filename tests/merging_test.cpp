// Merges, sets and the sort by a comparison, against the standard library.
#include <algorithm>

#include "ops/merge/tile.hpp"
#include "support.hpp"
#include "upsweep/reference/grouping.hpp"

namespace upsweep::test {
namespace {

/// Only its key counts, so its origin shows which of equal elements was taken.
struct Tagged {
  u32 key;
  u32 origin;
};
const auto by_key = [](auto a, auto b) {
  const auto [first, from] = a;
  const auto [second, other] = b;
  return first < second;
};

class Merging : public OnDevice {
 protected:
  std::size_t tile() const {
    return merge_shape(device.target(), Ordering({Type::u32}), {Type::u32, Type::u32}).tiling.tile_size();
  }

  static std::vector<Tagged> tagged(std::size_t size, u32 keys, u32 seed) {
    std::vector<Tagged> all;
    for (const u32 word : random_words(size, seed)) all.push_back({word % keys, seed << 24 | cast<u32>(all.size())});
    return all;
  }
  static std::vector<Tagged> in_order(std::vector<Tagged> all) {
    std::ranges::stable_sort(all, by_key);
    return all;
  }

  /// Calls `body` on sorted inputs whose runs of equal keys are of one element, of a few, and of several tiles.
  void for_each_pair(const std::function<void(const std::vector<Tagged>&, const std::vector<Tagged>&)>& body) const {
    const std::size_t several = 2 * tile() + 3;
    for (const auto& [a, b] : std::vector<std::pair<std::size_t, std::size_t>>{
             {0, 0}, {0, 5}, {tile(), 0}, {tile() / 2, tile() / 2 + 1}, {several, several / 3}, {7, several}}) {
      for (const u32 keys : {2U, cast<u32>(a + b) / 5 + 1, ~0U}) {
        SCOPED_TRACE(std::to_string(a) + " and " + std::to_string(b) + " of " + std::to_string(keys) + " keys");
        body(in_order(tagged(a, keys, 1)), in_order(tagged(b, keys, 2)));
      }
    }
  }
};
INSTANTIATE_ON(Merging, all_devices());

TEST_P(Merging, IsStable) {
  for_each_pair([&](const std::vector<Tagged>& a, const std::vector<Tagged>& b) {
    std::vector<Tagged> expected;
    std::ranges::merge(a, b, std::back_inserter(expected), by_key);
    const Guarded<Tagged> merged(device, expected.size(), 1);
    merge(upload(device, a, 1), upload(device, b), merged.array, by_key);
    EXPECT_TRUE(same(merged.values(), expected));
  });
}

TEST_P(Merging, SetsTakeTheElementsThatTheStandardLibraryDoes) {
  u32 turn = 0;
  for_each_pair([&](const std::vector<Tagged>& a, const std::vector<Tagged>& b) {
    const Array x(device, a), y(device, b);
    const auto expect = [&](const auto& standard, const Counted<Tagged>& ours) {
      std::vector<Tagged> expected;
      standard(a, b, std::back_inserter(expected), by_key);
      EXPECT_EQ(ours.count.get(), std::ssize(expected));
      EXPECT_TRUE(same(ours.to_vector(), expected));
    };
    if (turn++ % 2 == 0) {
      expect(std::ranges::set_union, set_union(x, y, by_key));
      expect(std::ranges::set_difference, set_difference(x, y, by_key));
    } else {
      expect(std::ranges::set_intersection, set_intersection(x, y, by_key));
      expect(std::ranges::set_symmetric_difference, set_symmetric_difference(x, y, by_key));
    }
  });
}

TEST_P(Merging, StopsAtCountsAndAtTheEndOfAShortOutput) {
  const auto a = take(Array<int>(device, {9, 4, 4, 77}), Scalar<i64>(device, 3));
  const Array<int> b(device, {8, 4});
  const auto merged = merge(a, b, Array<u8>(device, {1, 2, 3, 4}), Array<u8>(device, {5, 6}), {.descending = true});
  EXPECT_EQ(merged.keys.to_vector(), (std::vector{9, 8, 4, 4, 4}));
  EXPECT_EQ(merged.values.to_vector(), (std::vector<u8>{1, 5, 2, 3, 6}));
  const Guarded<int> first(device, 2);
  const Scalar<i64> count(device);
  set_union(b, a, first.array, count, {.descending = true});
  EXPECT_EQ(first.values(), (std::vector{9, 8}));
  EXPECT_EQ(count.get(), 4);
}

TEST_P(Merging, EndsAtTheCountOfItsValues) {
  const Array<int> a(device, {1, 2, 3}), b(device, {10, 20}), values(device, {7, 0, 8});
  const auto [keys, moved] = merge(a, b, select(values, [](auto x) { return x > 0; }), b);
  EXPECT_EQ(keys.to_vector(), (std::vector{1, 2, 10, 20}));
  EXPECT_EQ(moved.to_vector(), (std::vector{7, 8, 10, 20}));
}

TEST_P(Merging, InputInNoOrderStaysWithinBounds) {
  const Array a(device, tagged(2 * tile() + 1, 7, 1)), b(device, tagged(tile() + 9, 7, 2));
  const Guarded<Tagged> output(device, a.size() + b.size());
  merge(a, b, output.array, by_key);
  EXPECT_LE(set_intersection(a, b, by_key).count.get(), b.size());
  const Scalar<i64> count(device);
  set_union(a, b, output.array, count, by_key);
  EXPECT_LE(count.get(), output.values().size());
}

TEST_P(Merging, SortIsStableAndWorksInPlace) {
  for (const std::size_t size : {std::size_t{0}, std::size_t{2}, tile() - 1, tile() + 1, 3 * tile(), 4 * tile() + 5}) {
    const std::vector all = tagged(size, cast<u32>(size) / 3 + 1, 1);
    const Array array(device, all);
    sort_into(array, array, by_key);
    EXPECT_TRUE(same(array.to_vector(), in_order(all))) << size;
  }
}

TEST_P(Merging, SortsSegmentsAndLines) {
  const auto greater = [](auto a, auto b) { return a > b; };
  std::vector<i64> offsets{3};
  for (const std::size_t length : {std::size_t{0}, std::size_t{5}, tile() / 3, 2 * tile() + 1, std::size_t{1}, tile()})
    offsets.push_back(offsets.back() + cast<i64>(length));
  const std::vector keys = random_vector(round_up<i64>(offsets.back() + 2, 10), [](u32 word) { return word % 99; });
  const Array x(device, keys);
  std::vector<i64> expected(keys.size());
  reference::argsort(keys, expected, reference::Segments::by_offsets(offsets), {.descending = true});
  EXPECT_TRUE(same(argsort(x, greater, {.offsets = Array(device, offsets)}).to_vector(), expected));
  for (const int axis : {0, 1}) {
    const Axis lines({2, keys.size() / 2}, axis);
    reference::argsort(keys, expected, reference::Segments::along(lines));
    EXPECT_TRUE(same(argsort(x, greater, {.descending = true, .axis = lines}).to_vector(), expected)) << axis;
  }
}

TEST_P(Merging, TakesValuesAlongAsItsReferenceDoes) {
  const std::vector<u32> a{9, 5, 5, 1}, b{7, 5, 0}, a_values{0, 1, 2, 3}, b_values{4, 5, 6};
  std::vector<u32> alone(7), keys(7), values(7);
  reference::merge(a, b, alone, {.descending = true});
  reference::merge(a, b, a_values, b_values, keys, values, {.descending = true});
  const auto [merged, moved] =
      merge(Array(device, a), Array(device, b), Array(device, a_values), Array(device, b_values), {.descending = true});
  EXPECT_TRUE(same(merged.to_vector(), alone));
  EXPECT_TRUE(same(merged.to_vector(), keys));
  EXPECT_TRUE(same(moved.to_vector(), values));
}

TEST_P(Merging, AComparisonThatIsNoOrderGivesAPermutation) {
  const auto at_random = [](auto a, auto b) { return ((a * 0x9E3779B9U + b) * 0x85EBCA6BU >> 31) == 0; };
  std::vector words = random_words(3 * tile() + 2);
  std::vector shuffled = sort(Array(device, words), at_random).to_vector();
  std::ranges::sort(words);
  std::ranges::sort(shuffled);
  EXPECT_TRUE(same(shuffled, words));
}

// Short lines share a tile, of which these fill a good part.
TEST_P(Merging, ANaNUpsetsNoOtherLine) {
  const std::size_t lines = 12, length = std::max<std::size_t>(tile() / 7, 21);
  std::vector keys = random_vector(lines * length, [](u32 word) { return cast<float>(word % 1000); });
  for (std::size_t i = 0; i < keys.size(); i += 3) keys[i] = i / length % 3 == 1 ? NAN : keys[i];
  std::vector<std::size_t> offsets;
  for (std::size_t line = 0; line <= lines; ++line) offsets.push_back(line * length);
  const Axis axis({lines, length}, 1);
  const Array unsorted(device, keys);
  const auto less = [](auto a, auto b) { return a < b; };
  reference::sort_into(keys, keys, reference::Segments::along(axis));
  for (std::vector sorted : {sort(unsorted, less, {.axis = axis}).to_vector(),
                             sort(unsorted, less, {.offsets = Array(device, offsets)}).to_vector()}) {
    for (std::size_t line = 1; line < lines; line += 3) {
      const std::span upset = std::span(sorted).subspan(line * length, length);
      reference::sort_into(upset, upset);
    }
    EXPECT_TRUE(same(sorted, keys));
  }
}

TEST_P(Merging, SortsStringsByTheirOffsets) {
  std::vector<std::string> words;
  std::vector<u8> text;
  std::vector<u32> starts;
  for (const u32 word : random_words(tile() + 3)) {
    starts.push_back(cast<u32>(text.size()));
    words.push_back(std::to_string(word % 5000));
    text.insert(text.end(), words.back().c_str(), words.back().c_str() + words.back().size() + 1);
  }
  const auto alphabetically = [letters = table(Array(device, text))](auto a, auto b) {
    const auto agree = [&](auto i) { return letters[a + i] == letters[b + i] && letters[a + i] != 0; };
    const auto first = loop(agree, [](auto i) { return i + 1U; }, 0U);
    return letters[a + first] < letters[b + first];
  };
  const Array<u32> sorted = sort(Array(device, starts), alphabetically);
  std::vector<std::string> found;
  for (const u32 start : sorted.to_vector()) found.emplace_back(reinterpret_cast<const char*>(&text[start]));
  const auto place = std::ranges::count_if(words, [&](const std::string& word) { return word < words[0]; });
  EXPECT_EQ(searchsorted(sorted, Array<u32>(device, std::vector{0U}), alphabetically).to_vector()[0], place);
  std::ranges::sort(words);
  EXPECT_EQ(found, words);
}

TEST_P(Merging, EachFieldHasItsDirection) {
  std::vector keys =
      random_vector(300, [](u32 word) { return std::pair{cast<std::int8_t>(word % 5 - 2), cast<float>(word >> 28)}; });
  const Array sorted = sort(Array(device, keys), {.descending_fields = {true, false}});
  const auto before = [](auto a, auto b) { return a.first != b.first ? a.first > b.first : a.second < b.second; };
  std::ranges::sort(keys, before);
  EXPECT_TRUE(same(sorted.to_vector(), keys));
  const Array twice = merge(sorted, sorted, {.descending_fields = {true, false}});
  EXPECT_TRUE(std::ranges::is_sorted(twice.to_vector(), before));
}

TEST(MergingErrors, NameTheirCause) {
  const Device device("check");
  const Array<int> x(device, {1, 2});
  const auto less = [](auto a, auto b) { return a < b; };
  const auto error = [](const std::function<void()>& call) { return error_of(ErrorKind::argument, call); };
  EXPECT_TRUE(mentions(error([&] { merge(x, x, Array<int>(device, 3)); }), {"writes 4", "has 3"}));
  EXPECT_TRUE(mentions(error([&] { sort_into(x, x, {.descending_fields = {true, true}}); }), {"2 direction(s)"}));
  EXPECT_TRUE(mentions(error([&] { sort_into(x, x, less, {.bits = BitRange{0, 4}}); }), {"comparison", "bits"}));
  EXPECT_TRUE(mentions(error([&] { merge(x, x.slice(0, 0), x); }), {"overlaps"}));
}

}  // namespace
}  // namespace upsweep::test
