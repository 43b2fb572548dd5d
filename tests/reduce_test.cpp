#include <algorithm>
#include <numeric>

#include "support.hpp"

namespace upsweep::test {
namespace {

using Reduce = OnDevice;
INSTANTIATE_ON(Reduce, all_devices());

constexpr float infinity = std::numeric_limits<float>::infinity(), nan = std::numeric_limits<float>::quiet_NaN();

TEST_P(Reduce, KnownAnswers) {
  const Array<u32> digits(device, {9, 3, 7, 5}), flags(device, {1, 0, 1, 1}), nothing(device, std::size_t{0});
  EXPECT_EQ(reduce(Array<u32>(device, {1, 2, 3, 4})).get(), 10);
  EXPECT_EQ(reduce(digits, Op::min).get(), 3);
  EXPECT_EQ(reduce(digits, Op::max).get(), 9);
  EXPECT_EQ(reduce(nothing).get(), 0);
  EXPECT_EQ(reduce(nothing, Op::min).get(), 4294967295);
  EXPECT_EQ(reduce(nothing, Op::max).get(), 0);
  EXPECT_FALSE(any(nothing).get());
  EXPECT_TRUE(all(nothing).get());
  EXPECT_EQ(count_nonzero(flags).get(), 3);
  EXPECT_TRUE(any(flags).get());
  EXPECT_FALSE(all(flags).get());
  EXPECT_EQ(popcount(Array<u32>(device, {15, 4294967295})).get(), 36);
}

TEST_P(Reduce, BothStrategiesAtEverySizeMatchTheStandardLibrary) {
  for (const std::size_t size : sizes()) {
    const std::vector<u32> values = random_words(size);
    for (const ReduceStrategy strategy : {ReduceStrategy::tree, ReduceStrategy::atomic}) {
      const Guarded<u32> out(device, 1);
      reduce(upload(device, values, size % 2), out.array, {.init = 7, .strategy = strategy});
      EXPECT_EQ(out.values()[0], std::accumulate(values.begin(), values.end(), 7U)) << size;
    }
  }
}

TEST_P(Reduce, AtomicStrategyTakesEveryIntegerOperator) {
  const auto check = [&]<class T>(const std::vector<T>& values) {
    for (const Op op : {Op::add, Op::mul, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor}) {
      T expected{};
      reference::reduce(values, expected, op);
      EXPECT_EQ(reduce(Array(device, values), op, {.strategy = ReduceStrategy::atomic}).get(), expected)
          << static_cast<int>(op);
    }
  };
  check(random_vector(medium_size(), [](u32 word) { return static_cast<std::int8_t>(word | 1); }));
  check(random_vector(medium_size(), [](u32 word) { return u64{word} * word | 1; }));
  check(random_vector(medium_size(), [](u32 word) { return word % 3 != 0; }));
}

TEST_P(Reduce, KeepsTheOrderOfOperands) {
  for (const std::size_t size : sizes()) {
    const auto values = random_affine(size);
    std::vector<Affine<u32>> expected(1);
    reference::reduce(values, expected[0], compose, {.init = Affine{3U, 5U}});
    EXPECT_TRUE(same(reduce(Array(device, values), compose, {.init = Affine{3U, 5U}}).to_vector(), expected)) << size;
    EXPECT_EQ(reduce(unit_spans(size), join_spans, {.device = device}).get(), std::pair(0U, static_cast<u32>(size)));
  }
}

TEST_P(Reduce, FloatIdentitiesAreInfinite) {
  const Array<float> only(device, {infinity});
  EXPECT_EQ(reduce(only, Op::min).get(), infinity);
  EXPECT_EQ(argmin(only).get(), 0);
  EXPECT_EQ(argmax(Array(device, std::vector(medium_size(), -infinity))).get(), 0);
  EXPECT_EQ(reduce(Array<float>(device, {-infinity, -infinity}), Op::logaddexp).get(), -infinity);
}

TEST_P(Reduce, NaNIsNeverLost) {
  const std::array<float, 3> three{1, nan, 3};
  std::array<std::size_t, 3> order{0, 1, 2};
  do {
    std::vector<float> values(medium_size(), 2);
    for (std::size_t i = 0; i < 3; ++i) values[order[i] * (values.size() / 2 - 1)] = three[i];
    values.back() = nan;
    const Array array(device, values);
    EXPECT_TRUE(std::isnan(reduce(array.slice(0, values.size() - 1), Op::max).get()));
    EXPECT_TRUE(std::isnan(reduce(array.slice(0, values.size() - 1), Op::min).get()));
    EXPECT_EQ(argmax(array).get(), order[1] * (values.size() / 2 - 1));
    EXPECT_EQ(argmin(array).get(), order[1] * (values.size() / 2 - 1));
  } while (std::ranges::next_permutation(order).found);
}

TEST_P(Reduce, NamedFormsMatchTheirReferences) {
  const auto values = random_vector(medium_size(), [](u32 word) { return static_cast<std::int16_t>(word % 101 - 50); });
  const Array array(device, values);
  i64 expected = 0;
  reference::argmin(values, expected);
  EXPECT_EQ(expected, std::ranges::min_element(values) - values.begin());
  EXPECT_EQ(argmin(array).get(), expected);
  reference::argmax(values, expected);
  EXPECT_EQ(expected, std::ranges::max_element(values) - values.begin());
  EXPECT_EQ(argmax(array).get(), expected);
  for (const ReduceStrategy strategy : {ReduceStrategy::tree, ReduceStrategy::atomic}) {
    reference::count_nonzero(values, expected);
    EXPECT_EQ(count_nonzero(array, {.strategy = strategy}).get(), expected);
    reference::popcount(values, expected);
    EXPECT_EQ(popcount(array, {.strategy = strategy}).get(), expected);
    bool truth = false;
    reference::any(values, truth);
    EXPECT_EQ(any(array, {.strategy = strategy}).get(), truth);
    reference::all(values, truth);
    EXPECT_EQ(all(array, {.strategy = strategy}).get(), truth);
  }
}

TEST_P(Reduce, AccumulatesInTheOutputsType) {
  const Scalar<u64> total(device);
  reduce(Array(device, std::vector<u8>(260, 1)), total);
  EXPECT_EQ(total.get(), 260);
  EXPECT_EQ(reduce(Array(device, std::vector(4096, float16(1)))).get(), 4096.0F);
}

TEST_P(Reduce, FloatsHaveTheSameBitsEveryTimeAtAnyAlignment) {
  const auto values = random_vector(medium_size(), [](u32 word) { return 1.0F / static_cast<float>(word % 1000 + 1); });
  const Array in(device, values);
  const float first = reduce(in).get();
  for (int run = 0; run < (device.name() == "check" ? 3 : 200); ++run) ASSERT_EQ(reduce(in).get(), first);
  EXPECT_EQ(reduce(upload(device, values, 3)).get(), first);
  EXPECT_EQ(reduce(gathered(in, counting(values.size()))).get(), first);
  EXPECT_NEAR(first / std::accumulate(values.begin(), values.end(), 0.0), 1, 1e-5);
}

TEST_P(Reduce, IsNotMistakenForTheStandardLibrarys) {
  const Array<std::pair<int, int>> pairs(device, {{1, 5}, {3, 2}}), out(device, 1);
  reduce(pairs, out);
  EXPECT_EQ(out.to_vector()[0], std::pair(4, 7));
  reduce(pairs, out, Op::max);
  EXPECT_EQ(out.to_vector()[0], std::pair(3, 5));
}

TEST_P(Reduce, AnEmptyInputHasNoExtreme) {
  const Array<int> values(device, {1, 2});
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { argmin(values.slice(2)).get(); }),
                       {"argmin was given no elements"}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::trap, [&] { argmax(take(values, Scalar<i64>(device, 0))).get(); }),
                       {"argmax was given no elements"}));
}

TEST(ReduceOnACore, TakesEachElementOnceWhenTheInputOutgrowsTheCache) {
  const Device tiny = Device::check({.subgroup_size = 1, .processors = 4, .cache_bytes = 256, .serial = true});
  for (const auto& [device, least] : {std::pair(tiny, 1U << 16), std::pair(Device("cpu"), 1U << 23)}) {
    for (const u32 size : {least + 1, least + 63}) {
      const std::vector<u32> words = random_words(size);
      const std::vector<double> doubles(words.begin(), words.end());
      const u64 sum = std::accumulate(words.begin(), words.end(), u64{0});
      EXPECT_EQ(reduce(upload(device, words, 1)).get(), static_cast<u32>(sum)) << size;
      EXPECT_DOUBLE_EQ(reduce(Array(device, doubles)).get(), static_cast<double>(sum)) << size;
      EXPECT_EQ(reduce(unit_spans(size), join_spans, {.device = device}).get(), std::pair(0U, size));
    }
  }
}

}  // namespace
}  // namespace upsweep::test
