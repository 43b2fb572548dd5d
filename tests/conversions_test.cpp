// Where a number changes its type on the way through an operation, the answer is right or there is an error.
#include <climits>

#include "support.hpp"
#include "upsweep/reference/histogram.hpp"

namespace upsweep::test {
namespace {

using std::int8_t;

struct Conversions : OnDevice {
  template <class T>
  Array<T> array(const std::vector<T>& values) const {
    return {device, values};
  }
};
INSTANTIATE_ON(Conversions, all_devices());

TEST_P(Conversions, APositionOrACountThatItsOutputCannotHoldIsAnError) {
  const Array<int> rising = copy(counting<int>(300), {device}), ones = copy(constant(1, 300), {device}),
                   wide(device, 300);
  const Array<int8_t> narrow(device, 300);
  const Scalar<int8_t> one(device);
  const Scalar<i64> count(device);
  const std::vector<std::function<void()>> calls{
      [&] { argmax(rising, one); },
      [&] { argmin(reversed(rising), one, {.offsets = array<int>({0, 300})}); },
      [&] { count_nonzero(rising, one); },
      [&] { popcount(rising.slice(0, 100), one); },
      [&] { nonzero(rising, narrow, count); },
      [&] { select(rising, ones, wide, one); },
      [&] { top_k(rising, 1, wide.slice(0, 1), one); },
      [&] { searchsorted(rising, array<int>({200}), one); },
      [&] { run_lengths(ones, wide, narrow, count); },
      [&] { unique(rising, wide, one); },
      [&] { repeat(array<int>({7}), array<int>({200}), wide, one); }};
  for (const auto& call : calls) EXPECT_TRUE(mentions(error_of(ErrorKind::trap, call), {"i8 cannot hold", "Fix: "}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { argsort(rising, narrow); }), {"299", "i8"}));

  argmin(rising, one);
  EXPECT_EQ(one.get(), 0);
  run_lengths(rising, wide, narrow, count);
  EXPECT_EQ(narrow.to_vector(), std::vector<int8_t>(300, 1));
  argmax(rising, one, {.offsets = array<int>({5, 5})});
  EXPECT_EQ(one.get(), -1);
}

TEST_P(Conversions, MinAndMaxSeeWideValuesInTheirOrder) {
  const Array<u8> slots = array<u8>({100, 100, 100});
  scatter(array<int>({300, 256, 7}), array<int>({0, 1, 2}), slots, {.op = Op::min});
  EXPECT_EQ(slots.to_vector(), (std::vector<u8>{100, 100, 7}));
  scatter(array<int>({-1, -200, 9}), array<int>({0, 1, 2}), slots, {.op = Op::max});
  EXPECT_EQ(slots.to_vector(), (std::vector<u8>{100, 100, 9}));

  const auto values = random_vector(medium_size(), [](u32 word) { return i64{word % 1000} + 50; });
  const Array<i64> in = array(values);
  std::vector<int8_t> expected(values.size());
  reference::scan(values, expected, Op::min);
  ASSERT_EQ(expected.back(), std::ranges::min(values));
  const Array<int8_t> out(device, values.size());
  scan(in, out, Op::min);
  EXPECT_TRUE(same(out.to_vector(), expected));
  const Scalar<int8_t> least(device);
  reduce(in, least, Op::min);
  EXPECT_EQ(least.get(), expected.back());
  reduce(in, least, Op::min, {.offsets = array<u64>({0, values.size()})});
  EXPECT_EQ(least.get(), expected.back());
  reduce_by_key(constant(0, values.size()), in, discard, least, Scalar<i64>(device), Op::min);
  EXPECT_EQ(least.get(), expected.back());
}

TEST_P(Conversions, IntegersMeetIntegerEdgesExactly) {
  constexpr i64 far = i64{1} << 60;
  const std::vector<i64> samples{far + 99, far + 100, far - 1, far + 200, far + 201, -1},
      edges{far, far + 100, far + 200};
  std::vector<i64> expected(2);
  reference::histogram(samples, edges, expected);
  ASSERT_EQ(expected, (std::vector<i64>{1, 2}));
  EXPECT_EQ(histogram(array(samples), array(edges)).to_vector(), expected);
  EXPECT_EQ(histogram(array(samples), array<u64>({far, far + 100, ~u64{0}})).to_vector(), (std::vector<i64>{1, 3}));
  EXPECT_EQ(histogram(array<u64>({~u64{0}, 3}), array<int>({-5, 0, 5})).to_vector(), (std::vector<i64>{0, 1}));
}

TEST_P(Conversions, OffsetsPastACountGiveEmptySegments) {
  const Scalar<i64> count(device);
  copy(constant(i64{2}, 1), count);
  const auto values = take(array<int>({2, 1, 3}), count);
  EXPECT_EQ(reduce(values, {.offsets = array<int>({0, 2, 3})}).to_vector(), (std::vector{3, 0}));
  EXPECT_EQ(scan(values, {.offsets = array<int>({0, 1, 3})}).to_vector(), (std::vector{2, 1}));
  EXPECT_EQ(sort(values, {.offsets = array<int>({0, 3, 3})}).to_vector(), (std::vector{1, 2}));
  EXPECT_TRUE(
      mentions(error_of(ErrorKind::trap, [&] { (void)reduce(values, {.offsets = array<int>({0, 4})}).to_vector(); }),
               {"past the end"}));
}

TEST(Traits, OfATracedValueAreTheHostsOrAnError) {
  const Array<int> values(Device("check"), {-3, 4});
  const auto headroom = [](auto x) { return std::numeric_limits<decltype(x)>::max() - upsweep::abs(x); };
  EXPECT_EQ(copy(map(headroom, values)).to_vector(), (std::vector{INT_MAX - 3, INT_MAX - 4}));
  const auto size = []<class Ask>(Ask) {
    return [](const auto& x, auto...) {
      using Asked = std::conditional_t<Ask::value, HostType<decltype(x)>, std::remove_cvref_t<decltype(x)>>;
      if constexpr (std::is_signed_v<Asked>) {
        return upsweep::abs(x);
      } else {
        return x;
      }
    };
  };
  EXPECT_EQ(copy(map(size(std::true_type()), values)).to_vector(), (std::vector{3, 4}));
  const auto wrong = size(std::false_type());
  EXPECT_TRUE(
      mentions(error_of(ErrorKind::type, [&] { (void)copy(map(wrong, values)); }), {"on the host", "HostType"}));
  error_of(ErrorKind::type, [&] { (void)reduce(values, monoid(wrong, 0)); });
  error_of(ErrorKind::type, [&] { (void)select(values, [](auto x) { return x > int{sizeof x}; }); });
}

TEST(Traits, AreCheckedWithoutDoingWhatTheHostCannot) {
  const Array<int> values(Device("check"), {6, 0});
  const auto risky = [](auto x) {
    trap_if(x < 0, "{} is negative", x);
    return 12 / x + (1 << x) + x * (INT_MAX / 50);
  };
  EXPECT_EQ(copy(map(risky, values)).to_vector(), (std::vector{risky(6), 1}));
}

}  // namespace
}  // namespace upsweep::test
