#include "upsweep/reference/selection.hpp"

#include <cmath>
#include <limits>

#include "ops/tuning.hpp"
#include "support.hpp"

namespace upsweep::test {
namespace {

class Selection : public OnDevice {
 protected:
  using Cut = reference::Segments;

  bool interpreted() const { return device.name() == "check"; }
  /// A line this long is shared out.
  std::size_t long_line() const { return interpreted() ? 2'603 : 300'007; }
  std::size_t most_filtered() const { return tuning::most_filtered(device.target(), {Type::u32}, 2); }
  static Cut whole(std::size_t size) { return {{0, size}, 1, false}; }

  /// Some are empty, some short and two long, and both ends of the input lie in none.
  std::vector<u32> ragged() const {
    const auto length = static_cast<u32>(long_line());
    return {3, 3, 4, 9, length / 2, length / 2 + 90, length / 2 + 90, length - 2};
  }

  /// The orders that defeat a running limit, and one that does not.
  static std::vector<std::vector<float>> orders(std::size_t size) {
    const auto by = [&](const auto& value) {
      std::vector<float> values(size);
      for (std::size_t i = 0; i < size; ++i) values[i] = static_cast<float>(value(i));
      return values;
    };
    const std::vector<u32> words = random_words(size);
    const std::array special{0.0F, -0.0F, std::numeric_limits<float>::infinity(),
                             std::numeric_limits<float>::quiet_NaN()};
    return {by([&](std::size_t i) {
              return words[i] % 99 == 0 ? special[words[i] / 99 % 4] : std::bit_cast<float>(words[i] & ~(1U << 30));
            }),
            by([](std::size_t i) { return i; }), by([](std::size_t) { return 7; }),
            by([](std::size_t i) { return i % 256 < 4 ? i : 0; })};
  }

  template <class T>
  void expect_top_k(const std::vector<T>& values, std::size_t k, const TopKOptions& options = {},
                    std::optional<Cut> cut = {}) {
    if (!cut) cut = options.axis ? Cut::along(*options.axis) : whole(values.size());
    std::vector<T> best((cut->offsets.size() - 1) * cut->row * k);
    std::vector<i64> positions(best.size());
    reference::top_k(values, k, best, positions, *cut, options.largest);
    const Guarded<T> best_out(device, best.size());
    const Guarded<i64> positions_out(device, best.size());
    top_k(upload(device, values, values.size() % 2), k, best_out.array, positions_out.array, options);
    EXPECT_TRUE(same(positions_out.values(), positions)) << k << " of " << values.size();
    EXPECT_TRUE(same(best_out.values(), best)) << k << " of " << values.size();
  }

  template <class T, class Place>
  void expect_kth(const std::vector<T>& values, const std::vector<Place>& k, const Cut& cut, KthOptions options = {},
                  const std::optional<std::vector<double>>& weights = {}) {
    std::vector<T> found(k.size());
    std::vector<i64> positions(k.size());
    reference::kth(values, k, found, positions, cut, options.largest, weights);
    if (weights) options.weights = Array(device, std::vector<float>(weights->begin(), weights->end()));
    const Kth<T> actual = kth(Array(device, values), Array(device, k), options);
    EXPECT_TRUE(same(actual.positions.to_vector(), positions)) << "from " << k[0] << " of " << values.size();
    EXPECT_TRUE(same(actual.values.to_vector(), found));
  }

  template <class T>
  void expect_quantiles(const std::vector<T>& values, const std::vector<double>& q, const Cut& cut,
                        const QuantileOptions& options = {}) {
    std::vector<detail::QuantileOf<T>> expected((cut.offsets.size() - 1) * cut.row * q.size());
    reference::quantile(values, q, expected, cut);
    EXPECT_TRUE(same(quantile(Array(device, values), q, options).to_vector(), expected))
        << q.size() << " of " << values.size();
  }
};

INSTANTIATE_ON(Selection, all_devices());

TEST_P(Selection, TopKInAnyOrderTakesTheLowestPositionsOnTies) {
  for (const std::vector<float>& values : orders(long_line())) {
    for (const std::size_t k : {std::size_t{1}, std::size_t{19}, most_filtered(), most_filtered() + 1})
      expect_top_k(values, k);
  }
  expect_top_k(orders(long_line())[0], 0);
  expect_top_k(orders(300)[0], 300, {.largest = false});
  expect_top_k(std::vector<u8>(long_line(), 255), long_line() / 3, {.largest = false});
}

TEST_P(Selection, TopKAlongAnAxis) {
  const auto make = [](u32 word) {
    return std::pair(static_cast<std::int8_t>(word % 5), static_cast<i64>(word % 1000) - 500);
  };
  for (const Axis& axis :
       {Axis({9, 20}, 1), Axis({5, 131}, 1), Axis({2, long_line() / 2, 2}, 1), Axis({9, long_line() / 8}, 1)})
    expect_top_k(random_vector(axis.outer() * axis.length() * axis.inner(), make), 5, {.axis = axis});
}

TEST_P(Selection, TopKOfSegmentsFillsTheShortOnes) {
  const Array offsets(device, ragged());
  for (const std::size_t k : {std::size_t{3}, most_filtered() + 1})
    expect_top_k(orders(long_line())[0], k, {.offsets = offsets}, Cut::by_offsets(ragged()));
}

TEST_P(Selection, TopKUnsortedHasTheSameElements) {
  const Array values(device, random_words(long_line()));
  for (const std::size_t k : {std::size_t{7}, most_filtered() + 9}) {
    const TopK<u32> any = top_k(values, k, {.sorted = false});
    EXPECT_TRUE(same(sort(any.positions).to_vector(), sort(top_k(values, k).positions).to_vector()));
    EXPECT_TRUE(same(gather(values, any.positions).to_vector(), any.values.to_vector()));
  }
}

TEST_P(Selection, ACountOnTheDeviceEndsTheInput) {
  const Array all(device, std::vector<u32>(long_line(), 0));
  const auto two = take(all, Scalar<i64>(device, 2));
  for (const std::size_t k : {std::size_t{4}, most_filtered() + 1}) {
    std::vector<i64> positions(k, -1);
    std::iota(positions.begin(), positions.begin() + 2, 0);
    EXPECT_TRUE(same(top_k(two, k).positions.to_vector(), positions));
  }
  EXPECT_TRUE(same(kth(two, 1).positions.to_vector(), {1}));
  EXPECT_TRUE(same(kth(two, 2).positions.to_vector(), {-1}));
  EXPECT_EQ(find(two, [](auto x) { return x == 1; }).get(), -1);
  const auto some = take(Array<int>(device, {5, 6, 3, 4, 1, 2}), Scalar<i64>(device, 5));
  EXPECT_TRUE(same(quantile(some, 0.0, {.axis = Axis({3, 2}, 0)}).to_vector(), {1.0, 4.0}));
  EXPECT_TRUE(same(top_k(some, 3, {.axis = Axis({3, 2}, 0)}).positions.to_vector(), {0, 0, 1, 1, 2, -1}));
}

TEST_P(Selection, KthIsWhereAStableSortWouldPutIt) {
  const std::size_t size = long_line();
  for (const std::vector<float>& values : orders(size)) {
    for (const std::size_t k : {std::size_t{0}, size / 3, size - 1})
      expect_kth(values, std::vector{k}, whole(size), {.largest = k == 0});
  }
  const auto wide = random_vector(size, [](u32 word) { return i64{word % 1000} << 40; });
  expect_kth(wide, std::vector{0, 0, 5, 77, 89, 0, 300}, Cut::by_offsets(ragged()),
             {.offsets = Array(device, ragged())});
  for (const Axis& axis : {Axis({2, 9, 3}, 1), Axis({2, 200, 3}, 1)})
    expect_kth(random_words(6 * axis.length()), std::vector{0, 8, 4, 4, 1, 7}, Cut::along(axis), {.axis = axis});
}

TEST_P(Selection, KthWithWeightsStopsWhereTheirTotalPassesK) {
  const std::size_t size = long_line();
  const auto weights = random_vector(size, [](u32 word) { return word % 3 == 0 ? 0 : (word >> 8 & 255) / 64.0; });
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0),
               never = std::numeric_limits<double>::infinity();
  for (const std::vector<float>& values : {orders(size)[0], orders(size)[3]}) {
    for (const double k : {0.0, 0.25, std::floor(total / 3), total, never})
      expect_kth(values, std::vector{k}, whole(size), {.largest = true}, weights);
  }
  expect_kth(orders(size)[0], std::vector{0.0F, 9.0F, 0.5F, 77.0F, 1e9F, 0.0F, 300.0F}, Cut::by_offsets(ragged()),
             {.offsets = Array(device, ragged())}, weights);
}

TEST_P(Selection, QuantilesInterpolate) {
  const std::size_t size = long_line();
  const auto reals = random_vector(size, [](u32 word) { return static_cast<float>(static_cast<int>(word)) / 1024; });
  expect_quantiles(reals, {0.5, 0, 1, 0.001, 0.5}, whole(size));
  expect_quantiles(orders(size)[0], {0.1}, Cut::by_offsets(ragged()), {.offsets = Array(device, ragged())});
  expect_quantiles(random_vector(size, [](u32 word) { return -i64{word} << 20; }), {0.3}, whole(size));
  const Axis axis({2, 250, 2}, 1);
  std::vector<double> many(21);
  for (std::size_t i = 0; i < many.size(); ++i) many[i] = static_cast<double>(i) / 20;
  for (const std::vector<double>& q : {many, {0.75}})
    expect_quantiles(random_vector(1000, [](u32 word) { return static_cast<std::int16_t>(word); }), q, Cut::along(axis),
                     {.axis = axis});
}

TEST_P(Selection, OneKOrQServesForAllLines) {
  const Array<int> x(device, {3, 1, 2, 9, 7, 8});
  const Axis rows({2, 3}, 1);
  EXPECT_EQ(kth(x, Scalar<int>(device, 2), {.axis = rows}).values.to_vector(), (std::vector{3, 9}));
  const Array<double> medians(device, 2);
  quantile(x, 0.5, medians, {.axis = rows});
  EXPECT_EQ(medians.to_vector(), (std::vector{2.0, 8.0}));
}

TEST_P(Selection, FindGivesTheFirstMatchAndStopsSoonAfter) {
  const auto size = static_cast<i64>(long_line());
  const Array values(device, random_words(size));
  for (const i64 first : {i64{0}, size / 2, size - 1, size})
    EXPECT_EQ(find(values, map([](auto i, auto from) { return i >= from; }, counting(size), first)).get(),
              first < size ? first : -1);
  EXPECT_EQ(find(values.slice(0, 0), [](auto) { return true; }).get(), -1);
  if (interpreted() || is_software()) return;
  // To read all of these would take minutes.
  EXPECT_EQ(find(counting(std::size_t{1} << 44), [](auto i) { return i * i > 99; }, {.device = device}).get(), 10);
}

TEST_P(Selection, PlacesAndWeightsOutOfRangeAreErrors) {
  const Array<float> x(device, {3, 1, 2});
  const auto message = [&](ErrorKind kind, const auto& call) {
    return error_of(kind, [&] { call(), device.synchronize(); });
  };
  EXPECT_TRUE(mentions(message(ErrorKind::argument, [&] { return kth(x, 3); }), {"place 3 among 3"}));
  EXPECT_TRUE(mentions(message(ErrorKind::argument, [&] { return kth(x, -1); }), {"k of -1"}));
  EXPECT_TRUE(mentions(message(ErrorKind::type, [&] { return kth(x, 0.5); }), {"without weights"}));
  EXPECT_TRUE(mentions(message(ErrorKind::argument, [&] { return kth(x, Array<int>(device, {0, 1})); }), {"(2,)"}));
  EXPECT_TRUE(mentions(message(ErrorKind::trap, [&] { return kth(x, Scalar<int>(device, 3)); }), {"k of 3"}));
  EXPECT_TRUE(mentions(message(ErrorKind::trap, [&] { return kth(x, Scalar<int>(device, -2)); }), {"k of -2"}));
  EXPECT_TRUE(mentions(message(ErrorKind::trap, [&] { return kth(x, 1, {.weights = Array<int>(device, {1, -4, 1})}); }),
                       {"weight is -4"}));
  EXPECT_TRUE(mentions(message(ErrorKind::trap, [&] { return kth(x, 0, {.offsets = Array<int>(device, {2, 1})}); }),
                       {"offset"}));
  EXPECT_TRUE(mentions(message(ErrorKind::argument, [&] { return quantile(x, 50.0); }), {"q of 50", "percentage"}));
  EXPECT_TRUE(same(kth(x, 1).values.to_vector(), {2.0F}));
}

}  // namespace
}  // namespace upsweep::test
