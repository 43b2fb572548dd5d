// Host data through a budget. On the checker, as on a GPU, copies end late, so a slot that is reused too soon shows.
#include "upsweep/streamed.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "runtime/copier.hpp"
#include "support.hpp"
#include "upsweep/reference/grouping.hpp"

namespace upsweep::test {
namespace {

class Streamed : public OnDevice {
 protected:
  /// For `item_bytes` of input and output, chunks of this length.
  std::size_t budget_for(std::size_t item_bytes) const { return 8 * (chunk * item_bytes + 64); }

  /// On a GPU, several threads fill each chunk.
  const std::size_t chunk = device.name() == "check" ? 64 : device.name() == "cuda" ? 1 << 19 : 1 << 12;
  /// Every slot is used twice, and the last chunk is short.
  const std::size_t size = 9 * chunk + 5;
};

std::vector<TestDevice> streaming_devices() {
  std::vector<TestDevice> devices = hardware_devices();
  devices.push_back({"check_4", [] { return Device::check(tiny_gpu(4)); }});
  return devices;
}
INSTANTIATE_ON(Streamed, streaming_devices());

template <class T>
class FileOf {
 public:
  explicit FileOf(const std::vector<T>& values, const std::string& header = "") {
    std::ofstream(path, std::ios::binary)
        << header << std::string_view(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  }
  ~FileOf() { std::filesystem::remove(path); }

  const std::string path = testing::TempDir() + "streamed-" + std::to_string(getpid());
};

TEST_P(Streamed, ExplainRefusesItAndLeavesTheData) {
  std::vector words = random_words(size);
  const auto in_place = [&] { streamed::scan(words, words, {.device = device}); };
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { explain(in_place); }), {"a streamed operation"}));
  EXPECT_TRUE(same(words, random_words(size)));
}

TEST_P(Streamed, GroupsFewKeysOrManyInOrder) {
  const std::vector values = random_affine(size);
  for (const u32 groups : {3U, cast<u32>(size)}) {
    const std::vector keys = random_vector(size, [&](u32 word) { return word % groups; });
    const auto found = streamed::group_by(keys, values, compose, {.device = device, .budget = budget_for(12)});
    std::vector<u32> distinct(found.keys.size());
    std::vector<Affine<u32>> totals(distinct.size());
    i64 count = 0;
    reference::group_by(keys, values, distinct, totals, count, compose);
    EXPECT_EQ(count, std::ssize(distinct));
    EXPECT_TRUE(same(found.keys, distinct));
    EXPECT_TRUE(same(found.results, totals));
  }
  const std::vector<u8> bytes(size, 200);
  EXPECT_EQ(streamed::group_by<u64>(bytes, bytes, {.device = device, .budget = budget_for(2)}).results,
            std::vector<u64>{200 * size});
}

TEST_P(Streamed, ReducesAtAnyLength) {
  for (const std::size_t length : {std::size_t{0}, std::size_t{1}, chunk, chunk + 1, 3 * chunk, 4 * chunk + 1, size}) {
    const std::vector<u32> words = random_words(length);
    EXPECT_EQ(streamed::reduce<u64>(words, {.init = 7, .device = device, .budget = budget_for(4)}),
              std::accumulate(words.begin(), words.end(), u64{7}))
        << length;
  }
  EXPECT_EQ(streamed::reduce(std::vector<u32>(), Op::min, {.device = device}), ~0U);
}

TEST_P(Streamed, KeepsOperandsInOrder) {
  const std::vector<Affine<u32>> steps = random_affine(size);
  const Affine init{3U, 5U};
  const Affine total = std::accumulate(steps.begin(), steps.end(), init, compose.combine);
  EXPECT_TRUE(same<Affine<u32>>(
      {streamed::reduce(steps, compose, {.init = init, .device = device, .budget = budget_for(8)})}, {total}));

  for (const auto& [exclusive, reverse] : {std::pair{false, false}, {true, false}, {false, true}, {true, true}}) {
    std::vector<Affine<u32>> expected(size), actual = steps;
    Affine running = init;
    for (std::size_t turn = 0; turn < size; ++turn) {
      const std::size_t i = reverse ? size - 1 - turn : turn;
      const Affine before = std::exchange(running, compose.combine(running, steps[i]));
      expected[i] = exclusive ? before : running;
    }
    streamed::scan(actual, actual, compose, {exclusive, reverse, init, device, budget_for(16)});
    EXPECT_TRUE(same(actual, expected)) << exclusive << reverse;
  }
}

TEST_P(Streamed, MapsSeveralInputsIntoAWiderOutput) {
  const std::vector<u32> words = random_words(size);
  const std::vector<u8> bytes = random_vector(size, [](u32 word) { return static_cast<u8>(word >> 9); });
  const FileOf file(words, "odd");
  const auto mix = [](auto word, auto salt, auto byte) { return (word ^ salt) - byte; };
  const auto halved = streamed::map([](auto byte) { return byte / 2; }, std::span(bytes));
  std::vector<u64> expected, actual;
  for (u64 i = 0, sum = 0; i < size; ++i) expected.push_back(sum += mix(words[i], 99U, bytes[i] / 2U));

  const streamed::Consumer<u64> append = [&](std::size_t first, std::span<const u64> sums) {
    EXPECT_EQ(first, actual.size());
    EXPECT_EQ(sums.size(), std::min(chunk, size - first));
    actual.insert(actual.end(), sums.begin(), sums.end());
  };
  streamed::scan(streamed::map(mix, streamed::MappedFile<u32>(file.path, 3), 99U, halved), append,
                 {.device = device, .budget = budget_for(13)});
  EXPECT_TRUE(same(actual, expected));
  EXPECT_GT(actual.back(), u64{1} << 32);
}

TEST_P(Streamed, TakesAnArrayOnlyBesideOneChunkOfItsLength) {
  const auto times = [](auto a, auto b) { return a * b; };
  const Array<u32> twos(device, std::vector<u32>(chunk, 2));
  const auto sum = [&](std::size_t length, const auto& factors) {
    const std::vector<u32> threes(length, 3);
    return streamed::reduce(streamed::map(times, threes, factors), {.device = device, .budget = budget_for(4)});
  };
  const auto refusal = [](const std::function<void()>& call) { return error_of(ErrorKind::argument, call); };
  EXPECT_EQ(sum(chunk, twos), 6 * chunk);
  EXPECT_EQ(sum(3 * chunk, Scalar<u32>(device, 2)), 18 * chunk);
  EXPECT_EQ(sum(3 * chunk, reduce(twos.slice(0, 2))), 36 * chunk);
  EXPECT_TRUE(mentions(refusal([&] { sum(3 * chunk, twos); }), {"in 3 chunk(s)", "pass table(array)"}));
  EXPECT_TRUE(mentions(refusal([&] { sum(3 * chunk, counting<u32>(chunk)); }), {"in 3 chunk(s)"}));
  EXPECT_TRUE(mentions(refusal([&] { sum(3 * chunk, constant(2U, 3 * chunk)); }), {"in 3 chunk(s)"}));
  EXPECT_TRUE(mentions(refusal([&] { sum(5, twos); }), {"beside 5 on the host"}));

  const std::vector<u32> ones(3 * chunk, 1);
  const auto looked_up = streamed::map([](auto i, auto factors) { return factors[i]; }, ones, table(twos));
  EXPECT_EQ(streamed::reduce(looked_up, {.device = device, .budget = budget_for(4)}), 6 * chunk);

  std::vector<u32> kept(ones.size());
  EXPECT_EQ(streamed::select(std::span(ones).first(chunk), twos, kept, {device, budget_for(8)}), chunk);
  EXPECT_TRUE(mentions(refusal([&] { streamed::select(ones, twos, kept, {device, budget_for(8)}); }), {"3 chunk(s)"}));
}

TEST_P(Streamed, FloatsRepeatTheirBitsAndHalvesAreRoundedOnce) {
  const auto values = random_vector(size, [](u32 word) { return static_cast<float>(word) * 0x1p-32F; });
  const auto sum = [&] { return streamed::reduce(values, {.device = device, .budget = budget_for(4)}); };
  const float first = sum();
  EXPECT_NEAR(first, std::accumulate(values.begin(), values.end(), 0.0), 1e-5 * first);
  EXPECT_EQ(sum(), first);

  // No chunk alone adds enough to change an f16 of 2048.
  std::vector<float16> halves(size, float16(0.0F));
  for (std::size_t i = 0; i < 8; ++i) halves[i * chunk] = float16(0.5F);
  EXPECT_EQ(float(streamed::reduce(halves, {.init = float16(2048.0F), .device = device, .budget = budget_for(2)})),
            2052);
  std::vector<float16> sums{float16(2048.0F)};
  streamed::bincount(std::vector<u8>(size), halves, sums,
                     {.accumulate = true, .device = device, .budget = budget_for(3)});
  EXPECT_EQ(float(sums[0]), 2052);
}

TEST_P(Streamed, SelectsUpToTheEndOfTheOutput) {
  std::vector<u32> words = random_words(size), expected;
  std::fill_n(&words[2 * chunk], chunk, 0);
  const auto is_odd = [](auto word) { return word % 2 == 1; };
  std::ranges::copy_if(words, std::back_inserter(expected), is_odd);

  std::vector<u32> kept(size, 8);
  ASSERT_EQ(streamed::select(words, is_odd, kept, {device, budget_for(8)}), expected.size());
  expected.resize(size, 8);
  EXPECT_TRUE(same(kept, expected));

  std::vector<u8> mask;
  for (const u32 word : words) mask.push_back(word % 2 * 254);
  std::ranges::fill(kept, 8);
  EXPECT_EQ(streamed::select(words, mask, std::span(kept).first(chunk), {device, budget_for(9)}),
            std::ranges::count(mask, 254));
  std::fill(expected.begin() + static_cast<std::ptrdiff_t>(chunk), expected.end(), 8);
  EXPECT_TRUE(same(kept, expected));
}

TEST_P(Streamed, CountsIntoBins) {
  const auto samples = random_vector(size, [](u32 word) { return word % 7; });
  const std::vector<u32> weights = random_words(size, 2);
  std::vector<u64> counts(7), sums(7);
  for (std::size_t i = 0; i < size; ++i) ++counts[samples[i]], sums[samples[i]] += weights[i];

  const streamed::HistogramOptions options{.device = device, .budget = budget_for(8)};
  std::vector<u64> actual(3, 77);
  streamed::bincount(samples, actual, options);
  EXPECT_EQ(actual, (std::vector{counts[0], counts[1], counts[2]}));
  streamed::bincount(samples, weights, actual, options);
  EXPECT_EQ(actual, (std::vector{sums[0], sums[1], sums[2]}));
  streamed::histogram(samples, Range{2, 5}, actual, options);
  EXPECT_EQ(actual, (std::vector{counts[2], counts[3], counts[4] + counts[5]}));
  streamed::histogram(samples, std::vector{0.5, 1.5, 3.5, 4.5}, weights, actual, options);
  EXPECT_EQ(actual, (std::vector{sums[1], sums[2] + sums[3], sums[4]}));
}

TEST_P(Streamed, SurvivesATrapAndAnException) {
  std::vector<u32> values(size, 1), sums(size);
  const auto checked = streamed::map(
      [](auto x) {
        trap_if(x > 1U, "met {}", x);
        return x;
      },
      values);
  const streamed::ScanOptions<u32> options{.device = device, .budget = budget_for(8)};
  for (const std::size_t position : {5 * chunk, size - 1}) {
    values[position] = 9;
    EXPECT_TRUE(mentions(error_of(ErrorKind::trap, [&] { streamed::scan(checked, sums, options); }), {"met 9"}));
    values[position] = 1;
  }

  // The chunk that traps is under way when the consumer throws.
  values[3 * chunk] = 9;
  const streamed::Consumer<u32> give_up = [&](std::size_t first, std::span<const u32>) {
    if (first == chunk) throw std::length_error("enough");
  };
  EXPECT_THROW(streamed::select(checked, [](auto x) { return x > 0; }, give_up, {device, budget_for(8)}),
               std::length_error);
  values[3 * chunk] = 1;
  streamed::scan(checked, sums, options);
  EXPECT_EQ(sums.back(), size);
}

TEST_P(Streamed, RefusesBadArguments) {
  std::vector<u32> words(100, 1), fewer(99);
  const auto refusal = [](const std::function<void()>& call) { return error_of(ErrorKind::argument, call); };
  const auto scan = [&](std::span<u32> in, std::span<u32> out, std::size_t budget) {
    return refusal([&] { streamed::scan(in, out, {.device = device, .budget = budget}); });
  };
  EXPECT_TRUE(mentions(scan(words, words, 100), {"a budget of 100 bytes", "Fix: allow 4608 bytes"}));
  EXPECT_TRUE(mentions(scan(words, fewer, 4608), {"100 elements has an output of 99"}));
  EXPECT_TRUE(mentions(scan(std::span(words).first(99), std::span(words).last(99), 4608), {"overlaps"}));
  EXPECT_TRUE(mentions(refusal([&] { streamed::select(words, fewer, fewer, {device}); }), {"100 and 99 elements"}));
  const auto in_place = [&] { streamed::scan(words, words, {.device = device}); };
  EXPECT_TRUE(mentions(refusal([&] { Recording(device, in_place); }), {"a streamed operation cannot be recorded"}));
  EXPECT_EQ(words, std::vector<u32>(100, 1));

  const FileOf file(words);
  EXPECT_TRUE(mentions(refusal([&] { streamed::MappedFile<u32>(file.path, 2); }), {"400 bytes", "number of u32"}));
  EXPECT_TRUE(mentions(refusal([&] { streamed::MappedFile<u32>(file.path + "x"); }), {"No such file"}));
  EXPECT_EQ(streamed::MappedFile<u32>(file.path, 400).size(), 0);
}

TEST(Copier, CopiesManyPiecesAtAnyAlignment) {
  const auto from = random_vector(3'000'000, [](u32 word) { return static_cast<u8>(word | 1); });
  std::vector<u8> to(from.size()), expected(from.size());
  detail::Copier::Batch batch;
  detail::Copier copier(from.size());
  for (const auto& [first, count] : {std::pair{1, 0}, {3, 5}, {17, 130}, {201, 2'999'000}}) {
    copier.start(batch, &to[first], &from[first + 6], count);
    std::copy_n(&from[first + 6], count, &expected[first]);
  }
  copier.finish(batch);
  EXPECT_TRUE(to == expected);
}

}  // namespace
}  // namespace upsweep::test
