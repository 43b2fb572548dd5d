#include "upsweep/reference/histogram.hpp"

#include <numeric>

#include "support.hpp"

namespace upsweep::test {
namespace {

using Counts = std::vector<i64>;
using enum HistogramStrategy;

struct Histogram : OnDevice {
  /// Those that count this many bins in a bearable time.
  std::vector<HistogramStrategy> strategies_for(std::size_t bins) const {
    std::vector<HistogramStrategy> found{automatic, global_atomics};
    if (bins <= (device.name() == "check" ? 5000 : 500'000)) found.push_back(private_copies);
    if (bins <= 70) found.push_back(lane_per_bin);
    return found;
  }

  template <class Count, class T>
  void expect_bincount(const std::vector<T>& values, std::size_t bins) {
    std::vector<Count> expected(bins);
    reference::bincount(values, expected);
    const Array in = upload(device, values, bins % 2);
    for (const HistogramStrategy strategy : strategies_for(bins)) {
      const Guarded<Count> out(device, bins, 1);
      bincount(in, out.array, {.strategy = strategy});
      EXPECT_TRUE(same(out.values(), expected)) << "strategy " << static_cast<int>(strategy);
    }
  }
};
INSTANTIATE_ON(Histogram, all_devices());

TEST_P(Histogram, KnownAnswers) {
  EXPECT_EQ(bincount(Array<u32>(device, {0, 1, 2, 3, 0, 1, 2, 3}), 4).to_vector(), (Counts{2, 2, 2, 2}));
  EXPECT_EQ(bincount(Array<u32>(device, {0, 1, 99, 2, 3, 100}), 4).to_vector(), (Counts{1, 1, 1, 1}));
  EXPECT_EQ(bincount(Array<u32>(device, {2, 2, 2, 2, 2}), 4).to_vector(), (Counts{0, 0, 5, 0}));
  EXPECT_EQ(bincount(Array(device, std::vector<u32>()), 4).to_vector(), (Counts{0, 0, 0, 0}));
  EXPECT_EQ(bincount(Array<i64>(device, {0, -1, 3, i64{1} << 32}), 3).to_vector(), (Counts{1, 0, 0}));
  EXPECT_EQ(histogram(Array<int>(device, {2, 6, 7, 2, 3, 0, 2, 2, 6, 999}), 7, {0, 12}).to_vector(),
            (Counts{1, 5, 0, 2, 1, 0, 0}));
  EXPECT_EQ(histogram(counting<float>(100), 100, {0, 100}, {.device = device}).to_vector(), Counts(100, 1));
}

TEST_P(Histogram, FromOneBinToMany) {
  for (const std::size_t bins : {1, 7, 70, 256, 257, 5000, 70'000, 300'001}) {
    if (bins > 70'000 && device.name() == "check") continue;
    SCOPED_TRACE(bins);
    expect_bincount<u32>(
        random_vector(medium_size(), [&](u32 word) { return static_cast<int>(word % (bins + 4)) - 2; }), bins);
  }
}

TEST_P(Histogram, EverySizeAndType) {
  for (const std::size_t size : sizes())
    expect_bincount<i64>(random_vector(size, [](u32 word) { return static_cast<u8>(word); }), 200);
  expect_bincount<u8>(random_vector(medium_size(), [](u32 word) { return word % 5 == 0; }), 2);
  expect_bincount<float>(random_vector(medium_size(), [](u32 word) { return static_cast<std::int8_t>(word); }), 256);
  expect_bincount<u64>(random_vector(medium_size(), [](u32 word) { return u64{word % 9} << (word >> 31) * 32; }), 9);
}

TEST_P(Histogram, HotBinsThatMove) {
  std::vector<u32> values = random_words(device.name() == "check" ? 30'011 : large_size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = values[i] % 4 == 0 ? values[i] % 40'000 : 39'999 - i * 7 / values.size();
  expect_bincount<u32>(values, 40'000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 1999 == 777 ? 5 : i / 3000 % 12;
  expect_bincount<u32>(values, 10);
}

TEST_P(Histogram, OneOutlierAnywhereInAHotBlock) {
  if (device.name() == "check" && !device.target().serial) GTEST_SKIP() << "only a core counts blocks at once";
  std::vector<u32> values(device.name() == "check" ? 5000 : 1 << 21, 3), expected(4);
  for (std::size_t i = 0; i < values.size(); i += values.size() / 50 + 7) values[i] = 1;
  reference::bincount(values, expected);
  const Array<u32> counts(device, 4);
  bincount(Array(device, values), counts);
  EXPECT_EQ(counts.to_vector(), expected);
}

TEST_P(Histogram, WeightsAccumulateUpToALengthOnTheDevice) {
  const auto values = random_vector(medium_size(), [](u32 word) { return word % 40; });
  const auto weights = random_vector(medium_size(), [](u32 word) { return static_cast<float>(word >> 29) - 3; });
  const std::size_t length = values.size() - 99;
  const auto check = [&]<class Sum>(Sum start) {
    std::vector<Sum> expected(37, start);
    reference::bincount(std::span(values).first(length), std::span(weights).first(length), expected,
                        {.accumulate = true});
    for (const HistogramStrategy strategy : strategies_for(37)) {
      const Array sums(device, std::vector(37, start));
      bincount(take(Array(device, values), Scalar<i64>(device, cast<i64>(length))), Array(device, weights), sums,
               {.accumulate = true, .strategy = strategy});
      EXPECT_TRUE(same(sums.to_vector(), expected)) << "strategy " << static_cast<int>(strategy);
    }
  };
  check(5.0F), check(5.0), check(float16(5)), check(i64{5});
}

TEST_P(Histogram, WeightsOfDifferentBinsNeverMeet) {
  for (const HistogramStrategy strategy : strategies_for(2)) {
    const Array<float> sums(device, 2);
    bincount(Array<int>(device, {0, 1, 2}), Array<float>(device, {1e8F, 1, NAN}), sums, {.strategy = strategy});
    EXPECT_EQ(sums.to_vector(), (std::vector{1e8F, 1.0F}));
  }
}

TEST_P(Histogram, LanePerBinGivesTheSameBitsEveryTime) {
  const auto weights = random_vector(medium_size(), [](u32 word) { return 1.0 / (word % 1000 + 1); });
  const auto bins = map([](auto i) { return i * i % 5; }, counting(weights.size()));
  const auto sums_at = [&](std::size_t offset) {
    const Array<double> sums(device, 5);
    bincount(bins, upload(device, weights, offset), sums, {.strategy = lane_per_bin});
    return sums.to_vector();
  };
  const std::vector<double> first = sums_at(0);
  for (std::size_t run = 0; run < (device.name() == "check" ? 2 : 50); ++run) ASSERT_EQ(sums_at(run % 2), first);
  EXPECT_NEAR(std::accumulate(first.begin(), first.end(), 0.0), std::accumulate(weights.begin(), weights.end(), 0.0),
              1e-8);
}

TEST_P(Histogram, DeterministicSumsKeepTheirBits) {
  const bool checking = device.name() == "check";
  const std::size_t size = checking ? 900 : 65'536;
  const auto weights = random_vector(size, [](u32 word) { return 1.0 / (word % 1000 + 1); });
  for (const std::size_t bins : {5, 200, 40'000}) {
    if (bins > 200 && checking) continue;
    const auto values = random_vector(size, [&](u32 word) { return word >> 30 != 0 ? 3 : word % (bins + 2); });
    const auto sums_at = [&](std::size_t offset) {
      const Guarded<double> sums(device, bins);
      bincount(Array(device, values), upload(device, weights, offset), sums.array, {.deterministic = true});
      return sums.values();
    };
    const std::vector<double> first = sums_at(0);
    for (std::size_t run = 1; run < (checking ? 2 : 50); ++run) ASSERT_EQ(sums_at(run % 2), first);
    std::vector<double> expected(bins);
    reference::bincount(values, weights, expected);
    for (std::size_t bin = 0; bin < bins; ++bin) ASSERT_NEAR(first[bin], expected[bin], 1e-9);
  }
}

TEST_P(Histogram, DeterministicGoesWithEdgesAnAxisAndAccumulate) {
  const Array samples(device, random_vector(600, [](u32 word) { return static_cast<float>(word % 50); }));
  const Array weights(device, random_vector(600, [](u32 word) { return static_cast<float>(word >> 29); }));
  const Array edges = copy(counting<float>(41, 3), {device});
  const auto sums = [&](bool deterministic) {
    const Array out(device, std::vector(6 * 40, float16(5)));
    histogram(samples, edges, weights, out,
              {.axis = Axis({2, 100, 3}, 1), .accumulate = true, .deterministic = deterministic});
    return out.to_vector();
  };
  EXPECT_TRUE(same(sums(true), sums(false)));
  const auto with_atomics = [&] {
    histogram(samples, edges, weights, Array<float>(device, 40), {.deterministic = true, .strategy = global_atomics});
  };
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, with_atomics), {"cannot be deterministic", "Fix: use"}));
}

TEST_P(Histogram, SamplesOnAndBesideEveryEdge) {
  for (const auto& [bins, low, high] :
       {std::tuple{1, 2.0, 2.0}, {10, 0.0, 1.0}, {49, -0.3, 7.7}, {4500, 1e6, 1e6 + 0.1}}) {
    const std::vector<double> edges = reference::even_edges(bins, {low, high});
    std::vector<double> samples{std::nan(""), HUGE_VAL, -HUGE_VAL};
    for (const double edge : edges)
      samples.insert(samples.end(), {edge, std::nextafter(edge, -1e9), std::nextafter(edge, 1e9), edge});
    Counts expected(bins, -1);
    reference::histogram(samples, Range{low, high}, expected);
    EXPECT_EQ(std::accumulate(expected.begin(), expected.end(), i64{0}), samples.size() - 5);
    for (const HistogramStrategy strategy : {automatic, strategies_for(bins).back()}) {
      EXPECT_TRUE(
          same(histogram(Array(device, samples), bins, {low, high}, {.strategy = strategy}).to_vector(), expected));
      EXPECT_TRUE(
          same(histogram(Array(device, samples), Array(device, edges), {.strategy = strategy}).to_vector(), expected));
    }
  }
}

TEST_P(Histogram, UnevenEdgesWithWeights) {
  const std::vector<float> edges{-INFINITY, 0, 0.1F, 0.1F, 3, 50, 50};
  const auto samples = random_vector(medium_size(), [](u32 word) { return static_cast<float>(word % 600) / 10 - 2; });
  const std::vector<u32> weights = random_words(samples.size(), 2);
  std::vector<u64> expected(edges.size() - 1);
  reference::histogram(samples, edges, weights, expected);
  const Guarded<u64> sums(device, expected.size());
  histogram(Array(device, samples), Array(device, edges), Array(device, weights), sums.array);
  EXPECT_TRUE(same(sums.values(), expected));
}

TEST_P(Histogram, AlongEachAxis) {
  const std::array<std::size_t, 3> shape{3, 211, 5};
  const auto values = random_vector(shape[0] * shape[1] * shape[2], [](u32 word) { return word % 6; });
  for (const int which : {0, 1, -1}) {
    const Axis axis(shape, which);
    Counts expected(axis.outer() * 4 * axis.inner());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] < 4)
        ++expected[(i / axis.inner() / axis.length() * 4 + values[i]) * axis.inner() + i % axis.inner()];
    }
    for (const HistogramStrategy strategy : strategies_for(expected.size())) {
      EXPECT_TRUE(same(bincount(Array(device, values), 4, {.axis = axis, .strategy = strategy}).to_vector(), expected));
    }
  }
  const Array nothing(device, std::vector<int>());
  EXPECT_EQ(bincount(nothing, 2, {.axis = Axis({3, 0}, 1)}).to_vector(), Counts(6));
  EXPECT_EQ(bincount(nothing, 2, {.axis = Axis({0, 3}, 1)}).to_vector(), Counts());
}

TEST_P(Histogram, EdgesOutOfOrderTrap) {
  const Array<float> samples(device, {1, 2});
  for (const float third : {1.0F, NAN}) {
    const auto count = [&] { histogram(samples, Array<float>(device, {0, 2, third, 3})).to_vector(); };
    EXPECT_TRUE(mentions(error_of(ErrorKind::trap, count), {"of a histogram is NaN, or below the one before"}));
  }
}

TEST(HistogramErrors, NameTheirCause) {
  const Device device("check");
  const Array<int> four(device, {1, 2, 3, 4}), three(device, {1, 2, 3});
  const auto refusal = [](const std::function<void()>& call) { return error_of(ErrorKind::argument, call); };
  EXPECT_TRUE(mentions(refusal([&] { bincount(four, 0).size(); }), {"asked for 0 bins"}));
  EXPECT_TRUE(mentions(refusal([&] { bincount(four, three.slice(3)); }), {"an output of 0 elements"}));
  EXPECT_TRUE(mentions(refusal([&] { bincount(four, four); }), {"overlaps"}));
  EXPECT_TRUE(mentions(refusal([&] { bincount(four, counting(3), three); }), {"(4,), and its weights (3,)"}));
  EXPECT_TRUE(mentions(refusal([&] { bincount(four, three, {.axis = Axis({2, 3}, 0)}); }),
                       {"shape of 6 elements, but the input has 4"}));
  EXPECT_TRUE(mentions(refusal([&] { bincount(four, three, {.axis = Axis({2, 2}, 0)}); }), {"for each of 2 row(s)"}));
  EXPECT_TRUE(mentions(refusal([&] { Axis({2, 2}, 2); }), {"the shape (2, 2) has no axis 2"}));
  EXPECT_TRUE(mentions(refusal([&] { histogram(four, Range{2, 1}, three); }), {"range is 2 to 1"}));
  EXPECT_TRUE(mentions(refusal([&] { histogram(four, Range{0, INFINITY}, three); }), {"range is 0 to inf"}));
  EXPECT_TRUE(mentions(refusal([&] { histogram(four, counting(3), three); }), {"3 bins need 4 edges, not 3"}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::type, [&] { bincount(counting<float>(2), three); }),
                       {"bincount takes integers or bool, not f32"}));
  EXPECT_EQ(three.to_vector(), (std::vector{1, 2, 3}));
}

}  // namespace
}  // namespace upsweep::test
