#include <algorithm>
#include <set>

#include "support.hpp"

namespace upsweep::test {
namespace {

using ForEach = OnDevice;
INSTANTIATE_ON(ForEach, all_devices());

TEST_P(ForEach, StoresOutsideATableAreDropped) {
  const auto place = [](auto i, auto grid, auto pairs, auto sums) {
    grid[i / 5 - 1][i % 5 - 1] = i;
    pairs[i - 3] = Affine{i * 1.0F, i * 2.0F};
    auto before = sums[i];
    before += 1;
    sums[i] += before;
  };
  const Guarded<u8> grid(device, 12);
  const Guarded<Affine<float>> pairs(device, 20);
  const Array<int> sums(device, std::vector(25, 4));
  for_each(place, counting<int>(30), writable(grid.array, 4, 3), writable(pairs.array), writable(sums));

  std::vector<u8> expected_grid(12);
  std::vector<Affine<float>> expected_pairs(20);
  std::vector<int> expected_sums(25, 4);
  for (int i = 0; i < 30; ++i)
    place(i, writable(expected_grid, 4, 3), writable(expected_pairs), writable(expected_sums));
  EXPECT_TRUE(same(grid.values(), expected_grid));
  EXPECT_TRUE(same(pairs.values(), expected_pairs));
  EXPECT_EQ(sums.to_vector(), expected_sums);
}

TEST_P(ForEach, AtomicsOfEveryKindStopAtACount) {
  const auto update = [](auto x, auto integers, auto reals) {
    for (const Op op : {Op::add, Op::mul, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor})
      atomic(integers[static_cast<int>(op)], x % 3, x | 1, op);
    atomic(reals, 0, x % 16);
    atomic(reals, 1, x % 999, Op::max);
    atomic(reals, x | 2, 1);
  };
  const Counted<u32> kept = select(Array(device, random_words(600)), [](auto x) { return x > 1U << 30; });
  std::vector<u32> integers = random_words(21, 2);
  std::vector<float> reals(2);
  const Array on_device(device, integers);
  const Array reals_on_device(device, reals);
  for_each(update, kept, writable(on_device, 7, 3), writable(reals_on_device));
  for (const u32 x : kept.to_vector()) update(x, writable(integers, 7, 3), writable(reals));
  EXPECT_EQ(on_device.to_vector(), integers);
  EXPECT_EQ(reals_on_device.to_vector(), reals);
}

TEST_P(ForEach, FillsAHashTableAndLinksAList) {
  const auto insert = [](auto key, auto slots) {
    const auto is_taken = [&](auto slot) {
      const auto found = atomic_cas(slots, slot, 0, key);
      return found != 0 && found != key;
    };
    loop(is_taken, [&](auto slot) { return (slot + 1) % slots.size(); }, cast<i64>(key) % slots.size());
  };
  const auto keys = random_vector(500, [](u32 word) { return (u64{word} % 300 + 1) * 977; });
  const Array<u64> slots(device, std::vector<u64>(400));
  for_each(insert, Array(device, keys), writable(slots));
  const std::set distinct(keys.begin(), keys.end());
  EXPECT_EQ(sort(select(slots, slots)).to_vector(), std::vector(distinct.begin(), distinct.end()));

  const Array<int> head(device, {-1}), next(device, 200);
  for_each([](auto i, auto first, auto links) { links[i] = atomic_exchange(first, 0, i); }, counting<int>(200),
           writable(head), writable(next));
  const std::vector<int> links = next.to_vector();
  int length = 0;
  for (int at = head.to_vector()[0]; at >= 0 && length <= 200; at = links[at]) ++length;
  EXPECT_EQ(length, 200);
}

TEST(ForEachMistakes, TheCheckerFindsARaceBetweenAnyTwoPositions) {
  const Array<int> out(Device("check"), 300);
  for (const int other : {1, 32, 256}) {
    const auto store = [](auto i, auto twin, auto slots) { slots[where(i == twin, 0, i)] = i; };
    EXPECT_TRUE(mentions(error_of(ErrorKind::check, [&] { for_each(store, counting<int>(300), other, writable(out)); }),
                         {"race"}));
  }
}

TEST(ForEachMistakes, NarrowAtomicsAndOverlapsAreRefused) {
  const Array<u8> bytes(Device("check"), {1, 2, 3});
  const auto count = [](auto x, auto slots) { atomic(slots, x, 1); };
  EXPECT_TRUE(
      mentions(error_of(ErrorKind::type, [&] { for_each(count, counting(3), writable(bytes)); }), {"32 or 64 bits"}));
  const auto store = [](auto x, auto slots) { slots[x] = x; };
  EXPECT_TRUE(
      mentions(error_of(ErrorKind::argument, [&] { for_each(store, bytes.slice(1), writable(bytes)); }), {"overlaps"}));
}

}  // namespace
}  // namespace upsweep::test
