#include "upsweep/reference/sort.hpp"

#include <cmath>
#include <limits>

#include "catalog/recorder.hpp"
#include "ops/tuning.hpp"
#include "support.hpp"
#include "upsweep/kernels.hpp"

namespace upsweep::test {
namespace {

using reference::Segments;

class Sort : public OnDevice {
 protected:
  bool interpreted() const { return device.name() == "check"; }
  std::size_t window() const { return tuning::window_shape(device.target(), ~u64{0}).tiling.tile_size(); }
  /// Longer than a window, and several pieces.
  std::size_t several() const {
    return interpreted() ? std::max<std::size_t>(tuning::length_class(device.target(), 0), 2 * window()) + 77 : 200'003;
  }
  /// An interpreter has no time for all the digits of a word on a wide subgroup.
  u32 mask() const { return interpreted() && device.target().subgroup_size >= 32 ? 0x40000F0F : ~0U; }
  std::vector<u32> words(std::size_t size) const {
    return random_vector(size, [&](u32 word) { return word & mask(); });
  }
  std::vector<SortStrategy> sort_strategies() const {
    std::vector<SortStrategy> found{SortStrategy::automatic, SortStrategy::reduce_then_scan};
    if (device.target().serial) found.push_back(SortStrategy::chained);
    return found;
  }

  /// Sorts the keys with their positions, and holds both results to the reference.
  template <class Key>
  void expect_pairs(const std::vector<Key>& keys, const SortOptions& options = {},
                    const std::optional<Segments>& cut = {}) {
    const Segments segments = cut.value_or(Segments{{0, keys.size()}, 1, false});
    std::vector<Key> sorted(keys.size());
    std::vector<u32> origins(keys.size());
    std::iota(origins.begin(), origins.end(), 0);
    reference::sort_into(keys, origins, sorted, origins, segments, {options.descending, options.bits});
    const Guarded<Key> keys_out(device, keys.size(), 1);
    const Guarded<u32> values_out(device, keys.size());
    sort_into(upload(device, keys, 1), counting<u32>(keys.size()), keys_out.array, values_out.array, options);
    EXPECT_TRUE(same(keys_out.values(), sorted)) << keys.size() << " keys";
    EXPECT_TRUE(same(values_out.values(), origins)) << keys.size() << " values";
  }
};

/// Every awkward value of a float type, often enough to tie.
template <class T>
std::vector<T> awkward_floats(std::size_t size) {
  constexpr float quiet = std::numeric_limits<float>::quiet_NaN(), huge = std::numeric_limits<float>::infinity();
  return random_vector(size, [](u32 word) {
    return cast<T>(std::array{quiet, -quiet, huge, -huge, 0.0F, -0.0F, 1.0F, -1.0F, 0.5F, -3.0F}[word % 10]);
  });
}

TEST_P(Sort, KeysAtEverySize) {
  const std::size_t first_class = tuning::length_class(device.target(), 0);
  std::vector<std::size_t> lengths{0, 1, 2, 33, first_class, first_class + 1, several()};
  if (!interpreted()) lengths.insert(lengths.end(), {(1 << 19) - 1, 1 << 20, 4'500'001});
  for (const std::size_t size : lengths) {
    std::vector<u32> keys = words(size);
    const Array in(device, keys);
    std::ranges::sort(keys);
    for (const SortStrategy strategy : sort_strategies()) {
      const Guarded<u32> out(device, size);
      sort_into(in, out.array, {.strategy = strategy});
      EXPECT_TRUE(same(out.values(), keys)) << size << " keys, strategy " << static_cast<int>(strategy);
    }
  }
}

TEST_P(Sort, PairsAreStable) {
  for (const SortStrategy strategy : sort_strategies()) {
    for (const std::size_t size : {std::size_t{50}, several()}) {
      expect_pairs(random_vector(size, [](u32 word) { return static_cast<int>(word % 37) - 9; }),
                   {.descending = size == 50, .strategy = strategy});
    }
  }
}

TEST_P(Sort, ShortInputsKeepTiesAtTheEndsOfTheKeysRange) {
  for (const std::size_t size :
       {std::size_t{31}, std::min<std::size_t>(tuning::length_class(device.target(), 0), 999)}) {
    expect_pairs(random_vector(size, [](u32 word) { return static_cast<std::uint16_t>(word % 3 - 1); }));
    expect_pairs(random_vector(size, [](u32 word) { return word % 3 - 1; }), {.descending = size == 31});
  }
}

TEST_P(Sort, InPlaceWithAnyNumberOfDigitsThatVary) {
  for (const u32 varying : {0U, 0x3U, 0x303U, 0x30303U}) {
    std::vector<u32> keys = random_vector(several(), [&](u32 word) { return (word & varying) | 0x10101010U; });
    const Array in(device, keys), through(device, keys);
    sort_into(in, in);
    sort_into(through, into(through, [](auto key) { return key + 0U; }));
    std::ranges::sort(keys);
    EXPECT_TRUE(same(in.to_vector(), keys)) << varying;
    EXPECT_TRUE(same(through.to_vector(), keys)) << varying;
  }
}

TEST_P(Sort, FloatsKeepTheirBits) {
  expect_pairs(awkward_floats<float>(several()));
  expect_pairs(awkward_floats<double>(60), {.descending = true});
  expect_pairs(awkward_floats<float16>(60));
  expect_pairs(awkward_floats<bfloat16>(60), {.descending = true});
}

TEST_P(Sort, WideAndTupleKeys) {
  std::vector<i64> wide = random_vector(several(), [](u32 word) { return (i64{word % 7} - 3) << 40 | word >> 29; });
  const Array in(device, wide);
  std::ranges::sort(wide, std::greater{});
  EXPECT_TRUE(same(sort(in, {.descending = true}).to_vector(), wide));

  for (const std::size_t size : {std::size_t{60}, several()}) {
    expect_pairs(random_vector(size, [](u32 word) {
      return std::tuple{word % 2 == 0, static_cast<double>(word % 3) - 1, static_cast<std::int8_t>(word % 5 - 2)};
    }));
  }
}

TEST_P(Sort, InputInOrderOrNearlySo) {
  std::vector<u32> keys = words(several());
  std::ranges::sort(keys);
  expect_pairs(keys);
  expect_pairs(std::vector(keys.rbegin(), keys.rend()));
  for (const std::size_t place : {std::size_t{1}, keys.size() - 1}) {
    std::vector<u32> nearly = keys;
    std::swap(nearly[place - 1], nearly[place]);
    expect_pairs(nearly);
  }
}

TEST_P(Sort, KeysThatCrowdAtEveryScale) {
  if (!device.target().serial) GTEST_SKIP() << "Only a core's buckets depend on how keys are spread.";
  for (const std::size_t size : {std::size_t{700}, several()}) {
    expect_pairs(random_vector(size, [](u32 word) { return u64{word % 5 + 1} << word / 8 % 61; }));
    expect_pairs(random_vector(size, [](u32 word) { return word % 997 == 0 ? ~u64{0} - word : u64{word % 1500}; }));
    expect_pairs(random_vector(
        size, [](u32 word) { return std::ldexp(word % 9 - 4.0, static_cast<int>(word / 16 % 2100) - 1075); }));
  }
}

TEST_P(Sort, KeysOfFewValues) {
  if (!device.target().serial) GTEST_SKIP() << "Only cores count such keys.";
  const auto expect_sorted = [&]<class Key>(const std::vector<Key>& keys, const SortOptions& options = {}) {
    std::vector<Key> sorted(keys.size());
    reference::sort_into(keys, sorted, Segments{{0, keys.size()}, 1, false}, {options.descending, options.bits});
    const Array<Key> in_place = upload(device, keys, 1);
    EXPECT_TRUE(same(sort(in_place, options).to_vector(), sorted));
    sort_into(in_place, in_place, options);
    EXPECT_TRUE(same(in_place.to_vector(), sorted));
  };
  constexpr u32 most = tuning::table::few_keys;
  for (const u32 values : {2U, most - 1, most, most + 1}) {
    SCOPED_TRACE(values);
    std::vector<i64> keys = random_vector(several(), [&](u32 word) { return (i64{word % values} - 5) << 40; });
    expect_sorted(keys);
    keys.back() = 1;  // The last piece alone has this value.
    expect_sorted(keys, {.descending = true});
    // Each piece has few values, even where all together do not.
    std::iota(keys.rbegin(), keys.rend(), 0);
    for (i64& key : keys) key = key * values / std::ssize(keys);
    expect_sorted(keys);
  }
  expect_sorted(random_vector(several(), [](u32 word) { return static_cast<u8>(word % 7 * 40); }));
  expect_sorted(random_vector(several(), [](u32 word) { return static_cast<float>(word % 9) - 4; }));
  // Values that tie keep their order.
  expect_sorted(awkward_floats<float>(several()));
  expect_sorted(random_vector(several(), [](u32 word) { return word % 8; }), {.bits = BitRange{1, 3}});
}

TEST_P(Sort, OnlyTheBitsThatWereAskedFor) {
  const std::vector<int> keys = random_vector(several(), [](u32 word) { return static_cast<int>(word); });
  for (const BitRange bits : {BitRange{3, 12}, BitRange{27, 32}, BitRange{5, 5}}) expect_pairs(keys, {.bits = bits});
}

TEST_P(Sort, WidePayloadsAndLazyKeys) {
  using Payload = std::array<u64, 5>;
  const std::vector<Payload> values = random_vector(several(), [](u32 word) { return Payload{word, 1, 2, 3, ~word}; });
  const auto key_of = [](auto payload) { return cast<u8>(payload[0] % 11U); };
  std::vector<Payload> expected = values;
  std::ranges::stable_sort(expected, {}, key_of);
  const Array in(device, values);
  sort_into(map(key_of, in), in, discard, in);
  EXPECT_TRUE(same(in.to_vector(), expected));
}

TEST_P(Sort, StopsAtALengthOnTheDevice) {
  const std::vector<u32> keys = random_vector(several(), [](u32 word) { return word % 300; });
  const Array in(device, keys);
  for (const std::size_t length : {std::size_t{0}, keys.size() / 2}) {
    std::vector<u32> expected(keys.size(), Guarded<u32>::junk());
    std::partial_sort_copy(keys.data(), keys.data() + length, expected.data(), expected.data() + length);
    for (const SortStrategy strategy : sort_strategies()) {
      const Guarded<u32> out(device, keys.size());
      sort_into(take(in, Scalar<i64>(device, static_cast<i64>(length))), out.array, {.strategy = strategy});
      EXPECT_TRUE(same(out.values(), expected)) << length;
    }
  }
}

TEST_P(Sort, SegmentsOfEveryLength) {
  const std::size_t piece = window() / 2;
  std::vector<std::size_t> offsets{3};
  for (const std::size_t length :
       {piece - 3, piece + 1, std::size_t{0}, piece, 2 * window() + 5, piece + 1, std::size_t{1}, piece - 1}) {
    offsets.push_back(offsets.back() + length);
    for (const u32 word : random_words(length % 2 * 9)) offsets.push_back(offsets.back() + word % 4);
  }
  offsets.insert(offsets.end(), 2 * window(), offsets.back());
  offsets.push_back(offsets.back() + 9);
  const std::vector<u32> keys = random_vector(offsets.back() + piece + 2, [](u32 word) { return word % 100; });
  expect_pairs(keys, {.offsets = Array(device, offsets)}, Segments::by_offsets(offsets));

  std::vector<u32> expected(keys.size());
  reference::sort_into(keys, expected, Segments::by_offsets(offsets));
  const Array in(device, keys);
  sort_into(in, in, {.offsets = Array(device, offsets)});
  EXPECT_TRUE(same(in.to_vector(), expected));
}

TEST_P(Sort, AlongAnyAxis) {
  for (const Axis& axis :
       {Axis({40, 7}, 1), Axis({2, window() + 1}, 1), Axis({2, 30, 3}, 1), Axis({window() + 1, 2}, 0)}) {
    const std::vector<u32> keys =
        random_vector(axis.outer() * axis.length() * axis.inner(), [](u32 word) { return word % 50; });
    std::vector<i64> expected(keys.size());
    reference::argsort(keys, expected, Segments::along(axis), {.descending = true});
    EXPECT_TRUE(same(argsort(Array(device, keys), {.descending = true, .axis = axis}).to_vector(), expected));
  }
}

TEST_P(Sort, BadOffsetsAreAnError) {
  const Array<u32> keys(device, {4, 3, 2, 1});
  const auto sort_by = [&](const std::vector<int>& offsets) {
    return error_of(ErrorKind::trap, [&] { sort(keys, {.offsets = Array(device, offsets)}).to_vector(); });
  };
  EXPECT_TRUE(mentions(sort_by({0, 3, 2, 4}), {"position 2 is below"}));
  EXPECT_TRUE(mentions(sort_by({0, 9}), {"offset 9 is past the end"}));
  EXPECT_TRUE(mentions(sort_by({-1, 2}), {"offset -1 is negative"}));
}

INSTANTIATE_ON(Sort, all_devices());

TEST(SortProperties, AnySegmentsMatchTheReference) {
  const std::vector<Device> devices{Device::check(tiny_gpu(4)), Device("cpu")};
  std::mt19937 random(7);
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<u32> offsets(1 + random() % 12);
    for (u32& offset : offsets) offset = random() % 16 * (random() % 32);
    std::ranges::sort(offsets);
    u32 varying = ~0U;
    for (int i = 0; i < 3; ++i) varying &= random();
    std::vector<u32> keys = random_words(offsets.back() + random() % 40, random()), expected(keys.size());
    for (u32& key : keys) key &= varying;
    reference::sort_into(keys, expected, Segments::by_offsets(offsets));
    for (const Device& device : devices)
      ASSERT_TRUE(same(sort(Array(device, keys), {.offsets = Array(device, offsets)}).to_vector(), expected)) << trial;
  }
}

TEST(SortSchedules, AShortInputIsOneLaunchAndALongOneASweepForEachDigit) {
  const auto names = [](std::size_t size) {
    std::string all;
    for (const auto& launch : catalog::record({}, [&](const Device& gpu) { (void)sort(Array<u16>(gpu, size)); }))
      all += launch.kernel.name + " ";
    return all;
  };
  EXPECT_EQ(names(4096), "sort_ranks ");
  EXPECT_EQ(names(1 << 24), "clear sort_survey sort_sweep sort_sweep sort_copy ");
}

TEST(SortErrors, NameTheirCause) {
  Target starving = tiny_gpu(4);
  starving.forward_progress = false;
  const Device device = Device::check(starving);
  const Array<u32> keys(device, {3, 1, 2, 0});
  const auto refused = [](const auto& action) { return error_of(ErrorKind::argument, [&] { (void)action(); }); };
  EXPECT_TRUE(mentions(refused([&] { return sort(keys, {.bits = BitRange{4, 33}}); }), {"no bits from 4 up to 33"}));
  EXPECT_TRUE(mentions(refused([&] { return sort(keys, {.strategy = SortStrategy::chained}); }), {"could hang"}));
  EXPECT_TRUE(mentions(refused([&] { return top_k(keys, 5); }), {"5 of 4", "at most 4"}));
  EXPECT_TRUE(mentions(refused([&] { return sort(keys, keys.slice(1)); }), {"(4,), and its values (3,)"}));
  EXPECT_TRUE(mentions(refused([&] { sort_into(keys.slice(1), keys.slice(0, 3)); }), {"overlaps"}));
  EXPECT_TRUE(
      mentions(error_of(ErrorKind::type, [&] { (void)sort(Array<float>(device, 1), {.bits = BitRange{0, 8}}); }),
               {"integer keys, not f32"}));
}

}  // namespace
}  // namespace upsweep::test
