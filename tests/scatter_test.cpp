#include "upsweep/reference/scatter.hpp"

#include <algorithm>
#include <numeric>

#include "catalog/recorder.hpp"
#include "support.hpp"

namespace upsweep::test {
namespace {

using Words = std::vector<u32>;

struct Scatter : OnDevice {
  Words into_zeros(const Words& values, const std::vector<i64>& indices, std::size_t slots,
                   const ScatterOptions& options = {}) const {
    const Array out(device, Words(slots));
    scatter(Array(device, values), Array(device, indices), out, options);
    return out.to_vector();
  }

  template <class T>
  void expect_like_reference(const std::vector<T>& values, const std::vector<int>& indices, std::size_t slots,
                             ScatterOptions options) const {
    std::vector<T> expected(slots * options.row, Guarded<T>::junk());
    reference::scatter(values, indices, expected, {options.op, options.row});
    for (const ScatterStrategy strategy : {ScatterStrategy::direct, ScatterStrategy::by_window}) {
      options.strategy = strategy;
      const Guarded<T> out(device, expected.size(), 1);
      scatter(Array(device, values), upload(device, indices, 1), out.array, options);
      EXPECT_TRUE(same(out.values(), expected)) << "strategy " << static_cast<int>(strategy);
    }
  }

  /// With duplicates, and a few on either side of the bounds.
  static std::vector<int> indices_into(std::size_t slots, std::size_t count) {
    return random_vector(count, [&](u32 word) { return static_cast<int>(word % (slots + 4)) - 2; });
  }
};
INSTANTIATE_ON(Scatter, all_devices());

TEST_P(Scatter, KnownAnswers) {
  EXPECT_EQ(into_zeros({10, 20, 30, 40}, {3, 0, 2, 1}, 4), (Words{20, 40, 30, 10}));
  EXPECT_EQ(into_zeros({1, 2, 3}, {0, 0, 0}, 1), (Words{3}));
  EXPECT_EQ(into_zeros({7, 8}, {1, 3}, 5), (Words{0, 7, 0, 8, 0}));
  EXPECT_EQ(into_zeros({1}, {4294967295}, 2), (Words{0, 0}));
  EXPECT_EQ(into_zeros({11, 12, 13, 14, 15}, {0, 1, 1, 1, 2}, 3), (Words{11, 14, 15}));
  EXPECT_EQ(into_zeros({1, 1, 1, 1}, {0, -1, 3, i64{1} << 32}, 3, {.op = Op::add}), (Words{1, 0, 0}));
  EXPECT_EQ(into_zeros({1}, {0}, 0), Words());
  EXPECT_EQ(gather(Array<u32>(device, {10, 20, 30, 40}), Array<u8>(device, {3, 0, 2, 1})).to_vector(),
            (Words{40, 10, 30, 20}));
}

TEST_P(Scatter, TheLastDuplicateWins) {
  for (const std::size_t size : {std::size_t{0}, std::size_t{17}, medium_size()}) {
    for (const std::size_t slots : {std::size_t{3}, size + 1})
      expect_like_reference(random_affine(size), indices_into(slots, size), slots, {});
  }
}

TEST_P(Scatter, UniqueIndices) {
  std::vector<int> indices(medium_size());
  std::iota(indices.begin(), indices.end(), -5);
  std::ranges::shuffle(indices, std::mt19937(3));
  expect_like_reference(random_words(indices.size()), indices, indices.size() - 9, {.unique = true});
  expect_like_reference(random_affine(indices.size()), indices, indices.size(), {.op = Op::mul, .unique = true});
}

TEST_P(Scatter, EveryOperator) {
  const std::size_t size = std::min<std::size_t>(medium_size(), 3000);
  const std::vector<int> indices = indices_into(size / 4, size);
  const auto check = [&]<class T>(T, std::initializer_list<Op> ops) {
    const auto values = random_vector(size, [](u32 word) { return cast<T>(static_cast<int>(word >> 8) % 5 - 2); });
    for (const Op op : ops) expect_like_reference(values, indices, size / 4, {.op = op});
  };
  check(i64{}, {Op::add, Op::mul, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor});
  check(std::int8_t{}, {Op::mul, Op::max});
  check(bool{}, {Op::add, Op::mul});
  check(float{}, {Op::add, Op::mul, Op::max});
  check(float16{}, {Op::add, Op::min});
}

TEST_P(Scatter, CompareAndSwapSurvivesNaN) {
  for (const auto& values : {std::vector{NAN, 5.0F}, std::vector{5.0F, NAN}}) {
    const Scalar<float> slot(device, 0);
    scatter(Array(device, values), constant(0, 2), slot, {.op = Op::max});
    EXPECT_TRUE(std::isnan(slot.get()));
  }
}

TEST_P(Scatter, RowsMoveAsOne) {
  const std::size_t row = 3, count = medium_size() / row, slots = count / 2;
  const Words values = random_words(count * row);
  const std::vector<int> indices = indices_into(slots, count);
  expect_like_reference(values, indices, slots, {.row = row});
  expect_like_reference(values, indices, slots, {.op = Op::add, .row = row});

  Words expected(values.size());
  reference::gather(std::span(values).first(slots * row), indices, expected, {.fill = 9, .row = row});
  const Guarded<u32> out(device, expected.size());
  gather(Array(device, values).slice(0, slots * row), Array(device, indices), out.array, {.fill = 9, .row = row});
  EXPECT_TRUE(same(out.values(), expected));
}

TEST_P(Scatter, AMonoidCombinesInOrderOfPosition) {
  const std::size_t count = std::min<std::size_t>(medium_size(), device.name() == "check" ? 700 : 50'000);
  for (const std::size_t row : {1, 3, 4}) {
    // One slot takes the middle half, so its run is split many times.
    const std::size_t slots = count / 8;
    std::vector<int> indices = indices_into(slots, count);
    std::fill_n(indices.begin() + std::ssize(indices) / 4, count / 2, 7);
    const std::vector<Affine<u32>> values = random_affine(count * row);
    std::vector expected(slots * row, Guarded<Affine<u32>>::junk());
    reference::scatter(values, indices, expected, compose, {.row = row});
    const Guarded<Affine<u32>> out(device, expected.size(), row % 2);
    scatter(Array(device, values), Array(device, indices), out.array, compose, {.row = row});
    EXPECT_TRUE(same(out.values(), expected)) << "rows of " << row;
  }
}

TEST_P(Scatter, AMonoidSeesRealNeighboursOnly) {
  using Span = std::pair<u32, u32>;
  const Array<Span> out(device, {{5, 5}, {9, 0}, {1, 2}});
  scatter(unit_spans(300), map([](auto i) { return where(i < 200, 1, -1); }, counting(300)), out, join_spans);
  scatter(unit_spans(2), map([](auto i) { return 2 * i; }, counting(2)), out.slice(0, 2), join_spans, {.unique = true});
  EXPECT_EQ(out.to_vector(), (std::vector<Span>{{0, 1}, {9, 200}, {1, 2}}));
}

TEST_P(Scatter, DeterministicSumsKeepTheirBits) {
  const bool checking = device.name() == "check";
  for (const std::size_t row : {1, 8}) {
    const std::size_t count = (checking ? 800 : 65'536) / row, slots = 3;
    const auto values = random_vector(count * row, [](u32 word) { return 1.0F / static_cast<float>(word % 1000 + 1); });
    const std::vector<int> indices = indices_into(slots, count);
    const auto sums_at = [&](std::size_t offset) {
      const Array sums = upload(device, std::vector(slots * row, 1.0F), offset);
      scatter(upload(device, values, offset), Array(device, indices), sums,
              {.op = Op::add, .deterministic = true, .row = row});
      return sums.to_vector();
    };
    const std::vector<float> first = sums_at(0);
    for (std::size_t run = 1; run < (checking ? 2 : 50); ++run) ASSERT_EQ(sums_at(run % 2), first);
    std::vector<double> exact(first.size(), 1);
    reference::scatter(values, indices, exact, {Op::add, row});
    for (std::size_t i = 0; i < first.size(); ++i) EXPECT_NEAR(first[i], exact[i], 1e-4 * exact[i]);
  }
}

TEST_P(Scatter, DeterministicHalvesRoundOnceAndStopAtALengthOnTheDevice) {
  for (const std::size_t row : {1, 2}) {
    const Array sums(device, std::vector(2 * row, float16(2048)));
    scatter(constant(float16(1), 150 * row), take(constant(1, 150), Scalar<i64>(device, 100)), sums,
            {.op = Op::add, .deterministic = true, .row = row});
    std::vector expected(row, float16(2048));
    expected.resize(2 * row, float16(2148));
    EXPECT_TRUE(same(sums.to_vector(), expected));
  }
}

TEST_P(Scatter, StopsAtLengthsOnTheDevice) {
  const Array<u32> values(device, {1, 2, 3, 4, 5, 6});
  const Array<int> indices(device, {1, 0, 1});
  const Scalar<i64> two(device, 2), five(device, 5);
  for (const ScatterStrategy strategy : {ScatterStrategy::direct, ScatterStrategy::by_window}) {
    const Array first(device, Words(4)), second(device, Words(4));
    scatter(values, take(indices, two), first, {.row = 2, .strategy = strategy});
    scatter(take(values, five), indices, second, {.row = 2, .strategy = strategy});
    EXPECT_EQ(first.to_vector(), (Words{3, 4, 1, 2}));
    EXPECT_EQ(second.to_vector(), (Words{3, 4, 1, 2}));
  }
  EXPECT_EQ(gather(values, take(indices, two)).to_vector(), (Words{2, 1}));
  const Array out(device, Words(6));
  gather(take(values, two), take(indices, two), out, {.fill = 9, .row = 2});
  EXPECT_EQ(out.to_vector(), (Words{9, 9, 1, 2, 0, 0}));
}

TEST_P(Scatter, RaiseNamesABadIndex) {
  EXPECT_EQ(into_zeros({5}, {1}, 2, {.bounds = Bounds::raise}), (Words{0, 5}));
  const Array<u32> values(device, {1, 2}), out(device, {0, 0});
  for (const int bad : {-1, 2}) {
    const Array<int> indices(device, {0, bad});
    const std::string words = "the index " + std::to_string(bad) + " is out of bounds";
    EXPECT_TRUE(mentions(error_of(ErrorKind::index, [&] { scatter(values, indices, out, {.bounds = Bounds::raise}); }),
                         {words}));
    const ScatterOptions in_order{.op = Op::add, .bounds = Bounds::raise, .deterministic = true};
    EXPECT_TRUE(
        mentions(error_of(ErrorKind::index, [&] { scatter(values, indices, Array<float>(device, {0, 0}), in_order); }),
                 {words}));
    EXPECT_TRUE(mentions(error_of(ErrorKind::index, [&] { gather(values, indices, out, {.bounds = Bounds::raise}); }),
                         {words}));
  }
}

TEST(ScatterStrategies, GiveWayWhenMemoryIsShort) {
  const auto launches = [](u64 memory_bytes) {
    const auto permute = [](const Device& device) {
      scatter(counting<u32>(1 << 28), counting<u32>(1 << 28), Array<u32>(device, 1 << 28), {.unique = true});
    };
    return catalog::record({}, permute, memory_bytes).size();
  };
  EXPECT_GT(launches(u64{8} << 30), 1);
  EXPECT_EQ(launches(u64{2} << 30), 1);
}

TEST(ScatterStrategies, AFewWritesInOrderNeedNoScratchOfTheOutputsSize) {
  for (const std::size_t row : {1, 16}) {
    const auto add_a_few = [&](const Device& device) {
      scatter(counting<float>(100 * row), counting(100), Array<float>(device, 1 << 28),
              {.op = Op::add, .deterministic = true, .row = row});
    };
    EXPECT_LE(catalog::record({}, add_a_few, (u64{1} << 30) + (8 << 20)).size(), 5);
  }
}

TEST(ScatterErrors, NameTheirCause) {
  const Array<int> four(Device("check"), {1, 2, 3, 4}), three(Device("check"), {1, 2, 3});
  const auto refusal = [](const std::function<void()>& call) { return error_of(ErrorKind::argument, call); };
  EXPECT_TRUE(
      mentions(refusal([&] { scatter(four, counting(3), three); }), {"need values of the shape (3,), not (4,)"}));
  EXPECT_TRUE(mentions(refusal([&] { scatter(four, counting(2), three, {.row = 2}); }),
                       {"3 elements of the output are not whole rows of 2"}));
  EXPECT_TRUE(mentions(refusal([&] { scatter(four, counting(4), four); }), {"overlaps"}));
  const auto sum = monoid([](auto a, auto b) { return a + b; }, 0);
  EXPECT_TRUE(mentions(refusal([&] { scatter(four, counting(4), three, sum, {.op = Op::add}); }),
                       {"both a monoid and the option `op`"}));
  EXPECT_TRUE(mentions(refusal([&] { gather(four, counting(2), three); }), {"gather writes 2"}));
  EXPECT_TRUE(mentions(refusal([&] { gather(four, counting(3), three, {.row = 0}); }), {"whole rows of 0"}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::type, [&] { scatter(four, counting<float>(4), three); }),
                       {"integer type, not f32"}));
  EXPECT_EQ(three.to_vector(), (std::vector{1, 2, 3}));
}

}  // namespace
}  // namespace upsweep::test
