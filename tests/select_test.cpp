#include <algorithm>

#include "support.hpp"

namespace upsweep::test {
namespace {

using Select = OnDevice;
INSTANTIATE_ON(Select, all_devices());

using Words = std::vector<u32>;
constexpr auto odd = [](auto x) { return (x & 1) != 0; };

TEST_P(Select, EveryStrategyAtEverySizeMatchesTheStandardLibrary) {
  for (const std::size_t size : sizes()) {
    const Words values = random_words(size);
    Words expected(size, Guarded<u32>::junk());
    const auto kept = std::ranges::copy_if(values, expected.begin(), odd).out - expected.begin();
    for (const ScanStrategy strategy : strategies()) {
      const Guarded<u32> out(device, size);
      const Guarded<i64> count(device, 1);
      select(Array(device, values), odd, out.array, count.array, {strategy});
      EXPECT_TRUE(same(out.values(), expected)) << "strategy " << static_cast<int>(strategy);
      EXPECT_EQ(count.values()[0], kept);
    }
  }
}

TEST_P(Select, PartitionIsStableOnBothSides) {
  for (const std::size_t size : sizes()) {
    const Words values = random_words(size);
    Words expected = values;
    const auto kept = std::ranges::stable_partition(expected, odd).begin() - expected.begin();
    for (const ScanStrategy strategy : strategies()) {
      if (size != medium_size() && strategy != strategies().back()) continue;
      const Guarded<u32> out(device, size);
      const Scalar<i64> count(device);
      partition(Array(device, values), odd, out.array, count, {strategy});
      EXPECT_TRUE(same(out.values(), expected));
      EXPECT_EQ(count.get(), kept);
    }
  }
}

TEST_P(Select, AnyNonZeroMaskByteIsTrue) {
  const Array<u32> values(device, {10, 11, 12, 13});
  const std::array<u8, 4> bytes{0, 2, 255, 1};
  EXPECT_EQ(select(values, Array<u8>(device, bytes)).to_vector(), (Words{11, 12, 13}));
  const Array<bool> mask(device, std::span(reinterpret_cast<const bool*>(bytes.data()), bytes.size()));
  EXPECT_EQ(select(values, mask).to_vector(), (Words{11, 12, 13}));
  EXPECT_EQ(popcount(mask).get(), 3);
}

TEST_P(Select, MasksOfEveryDensity) {
  const auto values = random_affine(medium_size());
  for (const u32 percent : {0, 1, 50, 100}) {
    const auto mask = random_vector(values.size(), [&](u32 word) { return word % 100 < percent; });
    const Array in = upload(device, values, 1);
    const Array keep = upload(device, mask, 5);
    auto expected = values;
    i64 count = 0;
    reference::partition(values, mask, expected, count);
    const Partitioned both = partition(in, keep);
    EXPECT_TRUE(same(both.items.to_vector(), expected));
    EXPECT_EQ(both.count.get(), count);
    expected.resize(count);
    EXPECT_TRUE(same(select(in, keep).to_vector(), expected));

    std::vector<i64> positions(count);
    reference::nonzero(mask, positions, count);
    EXPECT_TRUE(same(nonzero(keep).to_vector(), positions));
  }
}

TEST_P(Select, NothingIsWrittenPastACapacity) {
  const Words values = random_words(medium_size());
  for (const std::size_t capacity : {std::size_t{0}, std::size_t{1}, values.size() / 4}) {
    Words expected(capacity);
    i64 kept = 0;
    reference::select(values, odd, expected, kept);
    const Guarded<u32> out(device, capacity);
    const Counted<u32> result{out.array, Scalar<i64>(device)};
    select(Array(device, values), odd, result.items, result.count);
    EXPECT_TRUE(same(out.values(), expected));
    EXPECT_EQ(result.count.get(), kept);
    EXPECT_EQ(count_nonzero(result).get(), capacity);
  }
}

TEST_P(Select, TheCountFeedsTheNextOperation) {
  const Words values = random_words(medium_size());
  Words expected;
  std::ranges::copy_if(values, std::back_inserter(expected), odd);
  reference::scan(expected, expected);
  std::erase_if(expected, [](u32 sum) { return sum % 3 != 0; });
  const Counted sums = scan(select(Array(device, values), odd));
  const Counted thirds = select(sums, map([](auto sum) { return sum % 3 == 0; }, sums));
  EXPECT_TRUE(same(thirds.to_vector(), expected));
  EXPECT_EQ(reduce(thirds, Op::max).get(), std::ranges::max(expected));
  std::ranges::stable_partition(expected, odd);
  EXPECT_TRUE(same(partition(thirds, odd).items.to_vector(), expected));
}

TEST_P(Select, PredicateAndSinkSeeOnlyRealElements) {
  const auto keep_sevens = [](auto x) {
    trap_if(x != 7 && x != 8, "the predicate saw {}", x);
    return x == 7;
  };
  const auto only_sevens = [](auto x) {
    trap_if(x != 7, "the sink saw {}", x);
    return x;
  };
  for (const std::size_t size : {std::size_t{0}, medium_size()}) {
    const Words values = random_vector(size, [](u32 word) { return 7 + word % 2; });
    const Scalar<i64> count(device);
    select(Array(device, values), keep_sevens, into(discard, only_sevens), count);
    EXPECT_EQ(count.get(), std::ranges::count(values, 7));
  }
}

}  // namespace
}  // namespace upsweep::test
