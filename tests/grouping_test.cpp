// group_by, unique, join and isin, against the serial reference.
#include "upsweep/reference/grouping.hpp"

#include "collective/ordering.hpp"
#include "ops/tuning.hpp"
#include "support.hpp"
#include "upsweep/kernels.hpp"

namespace upsweep::test {
namespace {

/// Gives keys whose hashes agree, by undoing the steps of Ordering::hash().
std::vector<u64> colliding_keys(std::size_t count) {
  constexpr u64 inverse = 0xF1DE83E19937733D;
  std::vector<u64> keys;
  for (u64 high = 0; high < count; ++high) keys.push_back((high << 32 | (high ^ 77)) * inverse);
  return keys;
}

class Grouping : public OnDevice {
 protected:
  /// A few shares, and a short last one.
  std::size_t size() const { return device.name() == "check" ? 1201 : 700'001; }

  template <class Key>
  std::vector<Key> drawn_from(const std::vector<Key>& keys) const {
    return random_vector(size(), [&](u32 word) { return keys[word % keys.size()]; });
  }

  template <class Total, class Key, class Item, class Combine>
  void expect_groups(const std::vector<Key>& keys, const std::vector<Item>& values, const Combine& op,
                     const GroupOptions& options = {.strategy = GroupStrategy::hash}) const {
    std::vector<Key> distinct(keys.size());
    std::vector<Total> totals(keys.size());
    i64 count = 0;
    reference::group_by(keys, values, distinct, totals, count, op);
    distinct.resize(count);
    totals.resize(count);
    const Guarded<Key> found(device, count);
    const Guarded<Total> results(device, count);
    const Scalar<i64> counted(device);
    group_by(Array(device, keys), Array(device, values), found.array, results.array, counted, op, options);
    EXPECT_EQ(counted.get(), count);
    EXPECT_TRUE(same(found.values(), distinct));
    EXPECT_TRUE(same(results.values(), totals));
  }

  void expect_unique(const std::vector<u64>& keys) const {
    std::vector<u64> distinct(keys.size());
    std::vector<i64> counts(keys.size()), inverse(keys.size());
    i64 count = 0;
    reference::group_by(keys, std::vector<i64>(keys.size(), 1), distinct, counts, count);
    distinct.resize(count);
    reference::searchsorted(distinct, keys, inverse);
    const auto found = unique_all(Array(device, keys), {.capacity = 2});
    EXPECT_EQ(found.values.count.get(), count);
    EXPECT_EQ(found.values.to_vector(), (std::vector{distinct[0], distinct[1]}));
    EXPECT_EQ(found.counts.to_vector(), (std::vector{counts[0], counts[1]}));
    EXPECT_TRUE(same(found.inverse.to_vector(), inverse));
  }

  template <class Left, class Right>
  void expect_join(const std::vector<Left>& left, const std::vector<Right>& right, JoinKind how) const {
    const JoinPositions pairs = join(Array(device, left), Array(device, right), {how});
    std::vector<i64> on_left(pairs.left.items.size()), on_right(on_left.size());
    i64 count = 0;
    reference::join(left, right, on_left, on_right, count, {how});
    EXPECT_EQ(pairs.left.count.get(), count);
    EXPECT_TRUE(same(pairs.left.to_vector(), on_left));
    EXPECT_TRUE(same(pairs.right.to_vector(), on_right));
  }
};
INSTANTIATE_ON(Grouping, all_devices());

TEST_P(Grouping, AnyKeysInAnyNumber) {
  const std::vector values = random_vector(size(), [](u32 word) { return cast<int>(word); });
  expect_groups<i64>(drawn_from<u64>({0, ~u64{0}, 1, u64{1} << 63}), values, Op::add);
  expect_groups<i64>(drawn_from(colliding_keys(30)), values, Op::add);
  expect_groups<i64>(drawn_from(colliding_keys(200)), values, Op::add);
  for (const u32 groups : {1U, 40U, 3000U, ~0U})
    expect_groups<i64>(random_vector(size(), [&](u32 word) { return u64{word % groups} << 20; }), values, Op::add);

  // Only the last share has too many.
  std::vector<u64> late(size());
  for (std::size_t i = size() - size() / 5; i < size(); ++i) late[i] = i;
  expect_groups<i64>(late, values, Op::add);
  expect_groups<i64>(std::vector<u64>(), std::vector<int>(), Op::add);
}

// These overflow a GPU's tables at first, and fit them a pass or two into the sort.
TEST_P(Grouping, ManyGroupsOfSeveralElementsEach) {
  const Target target = device.target();
  const Source items = Source::generate(1000, [](Value index) { return Record{index, index}; });
  const auto shape = tuning::group_table_shape(target, items, {Type::u64}, Monoid(Op::add, {Type::i64}), false);
  const u32 groups = cast<u32>(shape.value().entries.facts().most * 4 / 3);
  const std::size_t length = std::size_t{3} * groups * target.processors;
  const std::vector values = random_vector(length, [](u32 word) { return cast<int>(word); });
  // The digits that vary are the lowest, higher ones, and an odd or an even number.
  for (const u64 spread : {u64{0x9E37'79B9'7F4A'7C15}, u64{0x0101'0101} << 16, u64{0x01'0101} << 8, u64{1}}) {
    SCOPED_TRACE(spread);
    const std::vector keys = random_vector(length, [&](u32 word) { return word % groups * spread; });
    expect_groups<i64>(keys, values, Op::add);
    if (spread % 2 == 1) expect_unique(keys);
  }
  std::vector floats =
      random_vector(length, [&](u32 word) { return word % 99 == 0 ? 0.0F : 0.37F * cast<float>(word % groups); });
  floats[0] = -0.0F;
  expect_groups<i64>(floats, values, Op::add);
}

// Lanes then meet at totals that have no copies.
TEST_P(Grouping, KeysThatCrowdLate) {
  const std::vector words = random_words(size());
  const auto product = monoid([](auto a, auto b) { return a * b; }, 1U, {.commutative = true});
  for (const u32 interleaved : {1U, 2U, 5U}) {
    std::vector<u32> keys(size());
    for (std::size_t i = 0; i < size(); ++i)
      keys[i] = i % 600 < 150 ? words[i] % (device.name() == "check" ? 40 : 999)
                              : 999 + i / 400 % 3 * 5 + words[i] % interleaved;
    expect_groups<u64>(keys, words, Op::add);
    expect_groups<float>(keys, random_vector(size(), [](u32 word) { return cast<float>(word % 7) - 3; }), Op::add);
    expect_groups<u32>(keys, random_vector(size(), [](u32 word) { return word | 1; }), product);
  }
}

TEST_P(Grouping, AnOperatorForEachField) {
  using Fields = std::tuple<u8, i64, float, bool, double>;
  const std::vector values = random_vector(size(), [](u32 word) {
    return Fields{cast<u8>(word), cast<int>(word) * i64{999}, cast<float>(word >> 12), word % 999 == 0, word % 3};
  });
  const std::vector keys =
      random_vector(size(), [](u32 word) { return std::pair{cast<std::int8_t>(word % 5), word % 2 == 0}; });
  expect_groups<Fields>(keys, values, fieldwise(Op::add, Op::min, Op::max, Op::add, Op::add));
}

TEST_P(Grouping, MonoidsGetTheirValuesInOrder) {
  const std::vector keys = drawn_from<u16>({5, 6, 7, 900});
  expect_groups<Affine<u32>>(keys, random_affine(size()), compose);
  const auto product = monoid([](auto a, auto b) { return a * b; }, u64{1}, {.commutative = true});
  expect_groups<u64>(keys, random_vector(size(), [](u32 word) { return u64{word} | 1; }), product);
}

TEST_P(Grouping, OfEqualFloatsItGivesTheFirst) {
  for (const float zero : {0.0F, -0.0F}) {
    std::vector keys = drawn_from<float>({-zero, NAN, -NAN, 1, INFINITY});
    keys[0] = zero;
    expect_groups<u32>(keys, random_words(size()), Op::bit_xor);
  }
}

TEST_P(Grouping, FloatSumsAreAccurateAndMayBeDeterministic) {
  const Array keys(device, drawn_from<int>({1, 2}));
  const std::vector values = random_vector(size(), [](u32 word) { return 0.1F + cast<float>(word >> 8) * 1e-9F; });
  double total = 0;
  for (const float value : values) total += value;
  const auto sums = [&](bool deterministic) {
    return group_by(keys, Array(device, values), {deterministic, {}, GroupStrategy::hash}).results.to_vector();
  };
  const std::vector first = sums(true), other = sums(false);
  EXPECT_NEAR(first[0] + first[1], total, total * 1e-6);
  EXPECT_NEAR(other[0] + other[1], total, total * 1e-5);
  EXPECT_TRUE(same(sums(true), first));
}

TEST_P(Grouping, ViewsRowsAndCounts) {
  const Array<int> x(device, {8, 7, 8, 9, 7, 5});
  const auto counted = take(x, Scalar<i64>(device, 5));
  const auto widened = map([](auto v) { return std::tuple{i64{1}, v * 0.5, cast<i64>(v)}; }, x);
  const auto groups = group_by(counted, widened, {.capacity = 2, .strategy = GroupStrategy::hash});
  EXPECT_EQ(groups.keys.count.get(), 3);
  EXPECT_TRUE(same(groups.results.to_vector(), std::vector<std::tuple<i64, double, i64>>{{2, 7, 14}, {2, 8, 16}}));
  EXPECT_EQ(group_by(x.slice(0, 3), x, Op::max, {.row = 2}).results.to_vector(), (std::vector{8, 9, 8, 7}));
}

TEST_P(Grouping, UniqueHasAnInverseAndCounts) {
  expect_unique(drawn_from<u64>({0, ~u64{0}, 9}));
  expect_unique(drawn_from(colliding_keys(300)));
}

TEST_P(Grouping, JoinsAnySkew) {
  const std::size_t length = size() / 4;
  std::vector left = random_vector(length, [&](u32 word) { return u64{word % length}; });
  std::vector right = random_vector(length / 2, [&](u32 word) { return word % 3 == 0 ? 0 : u64{word / 7 % length}; });
  left[1] = left[length / 2] = left.back() = 0;
  const std::vector colliding = colliding_keys(200), others(colliding.begin() + 50, colliding.end());
  for (const JoinKind how : {JoinKind::inner, JoinKind::left}) {
    expect_join(left, right, how);
    expect_join(colliding, others, how);
    expect_join(std::vector<u64>(9, 1), std::vector<u64>(30, 1), how);
    expect_join(colliding, std::vector<u64>(), how);
    expect_join(std::vector<u64>(), colliding, how);
  }
}

TEST_P(Grouping, KeysMatchByTheirExactValues) {
  constexpr i64 large = (i64{1} << 53) + 1;
  const Array<i64> whole(device, {large, large - 1, 0, -1});
  const Array<double> reals(device, {0x1p53, -0.0, NAN, 0.5});
  EXPECT_EQ(isin(whole, reals).to_vector(), (std::vector{false, true, true, false}));
  EXPECT_EQ(isin(reals, whole).to_vector(), (std::vector{true, true, false, false}));
  expect_join(std::vector<float>{NAN, 0, 2}, std::vector<float>{-0.0F, -NAN, NAN}, JoinKind::inner);
}

TEST_P(Grouping, AJoinsCountStaysOnTheDevice) {
  const Array<u8> same_key(device, std::vector<u8>(300));
  const JoinPositions pairs = join(same_key, take(same_key, Scalar<i64>(device, 2)), {.capacity = 3});
  EXPECT_EQ(pairs.left.count.get(), 600);
  EXPECT_EQ(pairs.left.to_vector(), (std::vector<i64>{0, 0, 1}));
  EXPECT_EQ(pairs.right.to_vector(), (std::vector<i64>{0, 1, 0}));
}

TEST(GroupingKeys, ThoseOfTheTestsDoCollide) {
  const Device device("check");
  const Buffer in = Buffer::input("in", layout_of<u64>(), 200), out = Buffer::output("out", layout_of<u32>(), 200);
  const Source hashes = Source(in).map([](const Record& key) { return Record(Ordering({Type::u64}).hash(key)); });
  const Array<u32> found(device, 200);
  Executable(device, copy_program(device.target(), hashes, out))
      .run({{in, Array(device, colliding_keys(200))}, {out, found}});
  EXPECT_EQ(unique(found).count.get(), 1);
}

TEST(GroupingErrors, AJoinThatFitsNoMemoryIsRefusedBeforeItIsWritten) {
  const Array<u8> same_key(Device("cpu"), std::vector<u8>(1 << 20));
  const std::string message = error_of(ErrorKind::memory, [&] { static_cast<void>(join(same_key, same_key)); });
  EXPECT_TRUE(mentions(message, {"join has 1099511627776 results", "capacity"}));
}

}  // namespace
}  // namespace upsweep::test
