#include <algorithm>
#include <numeric>

#include "support.hpp"

namespace upsweep::test {
namespace {

using Views = OnDevice;
INSTANTIATE_ON(Views, all_devices());

using Ints = std::vector<int>;

TEST_P(Views, KnownAnswers) {
  const Array<int> six(device, {0, 1, 2, 3, 4, 5});
  const auto two_of_three_columns = map([](auto i) { return i / 2 * 3 + i % 2; }, counting(4));
  EXPECT_EQ(scan(gathered(six, two_of_three_columns)).to_vector(), (Ints{0, 1, 4, 8}));
  EXPECT_EQ(scan(reversed(six.slice(0, 4))).to_vector(), (Ints{3, 5, 6, 6}));
  EXPECT_EQ(copy(strided(six, 4)).to_vector(), (Ints{0, 4}));
  EXPECT_EQ(copy(shifted(six, 2, -1)).to_vector(), (Ints{-1, -1, 0, 1, 2, 3}));
  EXPECT_EQ(copy(shifted(six, -5, -1)).to_vector(), (Ints{5, -1, -1, -1, -1, -1}));
  EXPECT_EQ(copy(shifted(six, INT64_MIN, 9)).to_vector(), Ints(6, 9));
  EXPECT_EQ(copy(counting<int>(3, -1), {device}).to_vector(), (Ints{-1, 0, 1}));
  EXPECT_EQ(scan(constant(4, 3), {.device = device}).to_vector(), (Ints{4, 8, 12}));
}

TEST_P(Views, BadIndicesGiveTheFillAndDoNotWrap) {
  const Array<int> values(device, {10, 20, 30, 40});
  EXPECT_EQ(copy(gathered(values, Array<u8>(device, {3, 0, 2, 1}))).to_vector(), (Ints{40, 10, 30, 20}));
  EXPECT_EQ(copy(gathered(values, Array<i64>(device, {0, -1, 4, i64{1} << 32}), 7)).to_vector(), (Ints{10, 7, 7, 7}));
  EXPECT_EQ(copy(gathered(values.slice(4), Array<int>(device, {0}), 7)).to_vector(), (Ints{7}));
}

TEST_P(Views, NestAndFuseIntoEveryOperation) {
  const std::size_t size = round_up<std::size_t>(medium_size(), 16);
  const std::vector<u32> words = random_words(3 * size);
  const auto indices = random_vector(size, [&](u32 word) { return static_cast<int>(word % (4 * size)) - 9; });
  const auto mix = [](auto a, auto b, auto c, auto i, auto k) { return (a ^ b) + c * k + i; };
  std::vector<u32> values(size);
  for (u32 i = 0; i < size; ++i) {
    const auto index = static_cast<std::size_t>(indices[i]);
    values[i] =
        mix(words[3 * (size - 1 - i)], index < words.size() ? words[index] : 5, i < 2 ? 1 : words[size + 1 - i], i, 3U);
  }

  const Array array(device, words);
  const auto view = map(mix, reversed(strided(array, 3)), gathered(array, Array(device, indices), 5),
                        shifted(reversed(array.slice(0, size)), 2, 1), counting<u32>(size), Scalar<u32>(device, 3));
  EXPECT_TRUE(same(copy(view).to_vector(), values));
  EXPECT_EQ(reduce(view).get(), std::accumulate(values.begin(), values.end(), 0U));
  std::vector<u32> expected(size);
  reference::scan(values, expected);
  EXPECT_TRUE(same(scan(view).to_vector(), expected));
  const auto small = [](auto x) { return x < 1U << 30; };
  std::erase_if(values, std::not_fn(small));
  EXPECT_TRUE(same(select(view, small).to_vector(), values));
}

TEST_P(Views, OutputsTransformUnzipAndDiscard) {
  auto values = random_affine(medium_size());
  const Array in(device, values);
  const Guarded<u8> low(device, values.size(), 1);
  const Guarded<u64> offsets(device, values.size());
  scan(zip(in, 1), unzip(unzip(into(low.array, [](auto scale) { return scale >> 1; }), offsets.array), discard),
       monoid([](auto a, auto b) { return std::tuple{compose.combine(std::get<0>(a), std::get<0>(b)), 0}; },
              std::tuple{compose.identity, 0}));
  reference::scan(values, values, compose);
  std::vector<u8> expected_low;
  std::vector<u64> expected_offsets;
  for (const auto [scale, offset] : values) {
    expected_low.push_back(static_cast<u8>(scale >> 1));
    expected_offsets.push_back(offset);
  }
  EXPECT_TRUE(same(low.values(), expected_low));
  EXPECT_TRUE(same(offsets.values(), expected_offsets));
}

TEST_P(Views, SourcesAndSinksSeeNothingPastTheEnd) {
  const auto size = static_cast<u32>(medium_size());
  const auto within = [](auto i, auto end) {
    trap_if(i >= end, "read {}", i);
    return 1U;
  };
  const auto positive = [](auto sum) {
    trap_if(sum == 0, "wrote a zero");
    return sum;
  };
  const Array<u32> out(device, size);
  scan(map(within, counting<u32>(size), size), into(out, positive));
  copy(out, into(out, positive));
  EXPECT_EQ(out.to_vector().back(), size);
}

TEST_P(Views, LambdasMeanWhatTheyDoOnTheHost) {
  const auto mixed = [](auto byte, auto number, auto real) {
    auto narrow = byte;
    narrow += 200;
    return std::tuple{byte + byte,           narrow,      -byte >> 2,       number < 1U * byte,
                      number / 7 % 3,        real * 0.1,  real / 3,         cast<u8>(real),
                      minimum(real, number), abs(number), count_ones(byte), !number || byte};
  };
  using Result = decltype(mixed(u8{}, int{}, float{}));
  const std::vector<u8> bytes{0, 1, 200, 255};
  const Ints numbers{0, -100, 2000000000, -7};
  const std::vector<float> reals{0.5F, -3.25F, 1e10F, 77.7F};
  std::vector<Result> expected(bytes.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) expected[i] = mixed(bytes[i], numbers[i], reals[i]);
  EXPECT_TRUE(
      same(copy(map(mixed, Array(device, bytes), Array(device, numbers), Array(device, reals))).to_vector(), expected));
}

TEST_P(Views, DeclarationsAndAssignmentsKeepTheirTypes) {
  const auto imperative = [](auto real, auto byte, auto wide) {
    decltype(real) sum{};
    for (int i = 0; i < 3; ++i) sum += real;
    byte = byte + 200;
    const decltype(wide) one = 1;
    auto whole = byte + 1;
    whole = cast<int>(sum);
    return std::tuple{sum, byte / 2, one << wide, whole, sqrt(whole + 2), pow(real, 2.0F)};
  };
  EXPECT_EQ(copy(map(imperative, Array<float>(device, {0.75F}), u8{100}, u64{40})).to_vector()[0],
            imperative(0.75F, u8{100}, u64{40}));
}

template <class Key>
struct Entry {
  Key key;
  int count;
};

TEST_P(Views, AStructWithAFixedMemberArrivesAsATuple) {
  const auto weight = [](auto entry) {
    const auto [key, count] = entry;
    return key * count;
  };
  EXPECT_EQ(reduce(map(weight, Array<Entry<u8>>(device, {{2, 3}, {4, 5}}))).get(), 26);
}

TEST_P(Views, AScalarSaysWhereToRun) {
  const auto total = reduce(map([](auto i, auto k) { return i * k; }, counting<int>(4), Scalar<int>(device, 2)));
  EXPECT_EQ(total.get(), 12);
  EXPECT_EQ(copy(map([](auto x) { return x + 1; }, total)).to_vector(), Ints{13});
}

TEST_P(Views, AStridedViewRoundsAsItsCopyDoes) {
  for (const std::size_t size : {std::size_t{100}, medium_size() / 4}) {
    const auto view = strided(
        Array(device, random_vector(size * 50, [](u32 w) { return 1.0F / static_cast<float>(w % 99 + 1); })), 50);
    EXPECT_TRUE(same(scan(view).to_vector(), scan(copy(view)).to_vector()));
    EXPECT_EQ(reduce(view).get(), reduce(copy(view)).get());
  }
}

TEST_P(Views, ACapturedValueIsPartOfTheKey) {
  const Array<int> values(device, {1, 2});
  for (const int factor : {4, 8, 4}) {
    EXPECT_EQ(reduce(map([factor](auto x) { return x * factor; }, values)).get(), 3 * factor);
    EXPECT_EQ(reduce(values, monoid([](auto a, auto b) { return minimum(a, b); }, factor), {}).get(), 1);
    EXPECT_EQ(reduce(values.slice(2), monoid([](auto a, auto b) { return minimum(a, b); }, factor)).get(), factor);
  }
}

}  // namespace
}  // namespace upsweep::test
