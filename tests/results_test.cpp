// Results as views: each pattern against the serial reference, and random chains against their evaluated forms.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/tuning.hpp"
#include "support.hpp"
#include "upsweep/reference/segments.hpp"

namespace upsweep::test {
namespace {

using Map = Affine<u32>;
using WordView = detail::View<u32, false>;

const auto offset_of = [](auto f) { return f.offset; };
const auto as_map = [](auto word) { return Affine{word | 1U, word >> 7}; };
const auto mux = [](auto a, auto b) { return a * 3U + b; };

class Results : public OnDevice {
 protected:
  bool is_checker() const { return device.name() == "check"; }
  std::size_t size() const { return is_checker() ? std::min<std::size_t>(medium_size(), 4000) : 300'000; }

  /// Lengths follow a power law, some are 0, and the first and last rows lie in no segment.
  static std::vector<std::size_t> skewed_offsets(std::size_t rows, u32 seed = 1) {
    std::mt19937 random(seed);
    std::vector<std::size_t> offsets{std::min<std::size_t>(2, rows)};
    while (offsets.back() + 3 < rows) {
      const std::size_t length = random() % 9 == 0 ? rows / (1 + random() % 100) : random() % 7;
      offsets.push_back(std::min(offsets.back() + length, rows - 3));
    }
    return offsets;
  }
};
INSTANTIATE_ON(Results, all_devices());

/// Gives each element the total of its segment, in order.
template <class T, class Combine>
std::vector<T> spread(const std::vector<T>& items, const reference::Segments& segments, T identity, Combine combine) {
  std::vector<T> totals(items.size(), identity);
  for (std::size_t slot = 0; slot < (segments.offsets.size() - 1) * segments.row; ++slot) {
    const std::size_t row = segments.row, end = segments.offsets[slot / row + 1] * row;
    const std::size_t first = segments.offsets[slot / row] * row + slot % row;
    T total = identity;
    for (std::size_t i = first; i < end; i += row) total = combine(total, items[i]);
    for (std::size_t i = first; i < end; i += row) totals[i] = total;
  }
  return totals;
}

TEST_P(Results, AMapOfAScanIsItsSink) {
  // These are one line, few long lines of rows, and many short ones.
  for (const Axis& axis : {Axis({size()}, 0), Axis({2, size() / 24, 12}, 1), Axis({5, size() / 5}, 0)}) {
    const std::vector<u32> words = random_words(axis.outer() * axis.length() * axis.inner());
    const Array x(device, words);
    const ScanOptions<Map> options{.exclusive = axis.outer() == 2, .reverse = axis.outer() == 2, .axis = axis};
    const std::vector<u32> expected =
        copy(map(mux, map(offset_of, scan(map(as_map, x), compose, options)), x)).to_vector();
    const auto layer = [&] { copy(map(mux, map(offset_of, scanned(map(as_map, x), compose, options)), x), x); };
    EXPECT_TRUE(mentions(explain(layer), {"scanned is fused into its sink"}));
    EXPECT_TRUE(same(x.to_vector(), words)) << "explain() has written to its output";
    layer();
    EXPECT_TRUE(same(x.to_vector(), expected));
  }
}

TEST_P(Results, OperatorsGetTheirOperandsInOrder) {
  for (const std::size_t steps : {std::size_t{7}, size() / 12 + 1}) {
    const auto down = strided(unit_spans(steps), {steps, 12}, {1, 0});
    const auto ends =
        map([](auto span) { return span.second; }, scanned(down, join_spans, {.axis = Axis({steps, 12}, 0)}));
    EXPECT_EQ(copy(ends).to_vector().back(), steps);
    EXPECT_EQ(reduce(ends, {.axis = Axis({steps, 12}, 1)}).to_vector().back(), 12 * steps);
    EXPECT_EQ(copy(reduced(down, join_spans, {.axis = Axis({steps, 12}, 0)})).to_vector()[0].second, steps);
  }
}

TEST_P(Results, ASelectOfAScanKeepsWhatTheScanDecides) {
  for (const std::size_t length : {std::size_t{0}, size()}) {
    const std::vector<Map> maps = random_affine(length);
    std::vector<Map> states(length), expected;
    std::inclusive_scan(maps.begin(), maps.end(), states.begin(), compose.combine, Map{5, 7});
    std::ranges::copy_if(states, std::back_inserter(expected), [](Map f) { return f.offset % 3 == 0; });
    const Array x(device, maps);
    const auto kept = [&] {
      return select(scanned(x, compose, {.init = Map{5, 7}}), [](auto f) { return f.offset % 3U == 0U; });
    };
    EXPECT_TRUE(same(kept().to_vector(), expected));
    EXPECT_TRUE(mentions(explain(kept), {"scanned is fused"}));
  }
}

TEST_P(Results, AReductionCrossesTheLinesOfAScan) {
  struct Case {
    std::size_t steps, channels, states;
    bool states_come_first;
  };
  std::vector<Case> cases{{size() / 48, 3, 8, false}, {6, size() / 72, 6, true}};
  if (is_checker())
    cases.insert(cases.end(),
                 {{70, 2, 5, false}, {5, 4, 3, false}, {3, 2, 6, false}, {9, 3, 1, false}, {131, 1, 7, true}});
  for (const auto [steps, channels, states, states_come_first] : cases) {
    SCOPED_TRACE(fmt::format("{} steps of {} channels of {} states", steps, channels, states));
    const std::vector<std::size_t> shape = states_come_first ? std::vector{std::size_t{2}, states, steps, channels}
                                                             : std::vector{std::size_t{2}, steps, channels, states};
    const Array x(device, random_words(2 * steps * channels * states));
    const Array inits(device, random_affine(2 * channels * states));
    const auto factors = states_come_first ? strided(x, shape, std::array<i64, 4>{0, 1, i64(states), 0})
                                           : strided(x, shape, std::array<i64, 4>{0, i64(states), 0, 1});
    const ScanOptions<Map> along{.exclusive = states == 6,
                                 .reverse = states % 2 == 0,
                                 .axis = Axis(shape, states_come_first ? 2 : 1),
                                 .inits = inits};
    const auto readout = [&](const auto& scan) {
      const auto terms = map([](auto f, auto weight) { return as_map(f.offset * weight); }, scan, factors);
      return reduce(terms, compose, {.init = Map{3, 1}, .axis = Axis(shape, states_come_first ? 1 : 3)});
    };
    const auto fused = [&] { return readout(scanned(map(as_map, x), compose, along)); };
    EXPECT_TRUE(same(fused().to_vector(), readout(scan(map(as_map, x), compose, along)).to_vector()));
    EXPECT_TRUE(mentions(explain(fused), {"its lines are reduced as they are walked", "in all: 1 kernel"}));
  }
}

TEST_P(Results, EachElementGetsTheTotalsOfItsSegment) {
  const std::size_t kept = std::min<std::size_t>(tuning::longest_kept_line(device.target(), false), size() / 3);
  std::vector<SegmentOptions> cuts{{.axis = Axis({3, kept}, 1)},
                                   {.axis = Axis({size() / 200, 13, 12}, 1)},
                                   {.offsets = Array(device, skewed_offsets(size()))},
                                   {.offsets = Array(device, skewed_offsets(size() / 12)), .row = 12}};
  if (is_checker()) cuts.insert(cuts.end(), {{.axis = Axis({size() / 3, 3}, 1)}, {.axis = Axis({size()}, 0)}});
  for (const SegmentOptions& cut : cuts) {
    const std::size_t length =
        cut.axis ? cut.axis->outer() * cut.axis->length() * cut.axis->inner() : size() / cut.row * cut.row;
    SCOPED_TRACE(fmt::format("{} elements, by {}", length, cut.axis ? "an axis" : "offsets"));
    const reference::Segments segments = cut.axis ? reference::Segments::along(*cut.axis)
                                                  : reference::Segments{skewed_offsets(length / cut.row), cut.row};
    // The second total reads the first, and does not commute.
    std::vector<u32> words = random_words(length);
    const Array x(device, words);
    const std::vector<u32> sums = spread(words, segments, 0U, std::plus());
    std::vector<Map> maps(length);
    for (std::size_t i = 0; i < length; ++i) maps[i] = as_map(mux(words[i], sums[i]));
    maps = spread(maps, segments, compose.identity, compose.combine);
    for (std::size_t i = 0; i < length; ++i) words[i] = mux(mux(words[i], sums[i]), maps[i].offset);

    const auto centred = map(mux, x, reduced(x, cut));
    const auto view = map(mux, centred, map(offset_of, reduced(map(as_map, centred), compose, cut)));
    if (is_checker()) {
      EXPECT_EQ(reduce(view).get(), std::accumulate(words.begin(), words.end(), 0U));
    }
    copy(view, x);
    EXPECT_TRUE(same(x.to_vector(), words));
  }
}

TEST_P(Results, ASelectionIsAMask) {
  const Array x(device, random_words(size()));
  const auto keep = map([](auto word) { return word % 3U == 0U; }, x);
  const auto slots = map([](auto word) { return cast<int>(word % 50U) - 5; }, x);
  const auto sum = [&] { return reduce(map(as_map, selected(x, keep)), compose).get(); };
  EXPECT_EQ(sum().offset, reduce(map(as_map, select(x, keep)), compose).get().offset);
  EXPECT_TRUE(mentions(explain(sum), {"selected is fused, as a mask"}));
  EXPECT_TRUE(same(bincount(selected(slots, keep), 40).to_vector(), bincount(select(slots, keep), 40).to_vector()));

  const Array<u32> fused(device, std::vector(40, 1U)), evaluated(device, std::vector(40, 1U));
  scatter(selected(x, keep), selected(slots, keep), fused, {.bounds = Bounds::wrap});
  scatter(copy(selected(x, keep)).items, select(slots, keep), evaluated, {.bounds = Bounds::wrap});
  EXPECT_TRUE(same(fused.to_vector(), evaluated.to_vector()));
}

TEST_P(Results, ALambdaThatTrapsSeesOnlyTheTotalOfItsOwnSegment) {
  std::vector<int> values, offsets{0}, expected;
  for (int segment = 0; segment < 64; ++segment) {
    for (int i = segment % 5; i >= 0; --i) {
      values.push_back(segment * 10 - i);
      expected.push_back(i);
    }
    offsets.push_back(static_cast<int>(values.size()));
  }
  const Array<int> x(device, values), ends(device, offsets);
  const auto gap = [](auto v, auto top) {
    trap_if(v > top, "{} is above its maximum", v);
    return top - v;
  };
  EXPECT_EQ(copy(map(gap, x, reduced(x, Op::max, {.offsets = ends}))).to_vector(), expected);
}

TEST_P(Results, ALambdaThatTrapsSeesOnlyWhatIsSelected) {
  const auto inverse = [](auto v) {
    trap_if(v == 0, "{} has no inverse", v);
    return 12 / v;
  };
  const Array<int> x(device, std::vector{0, 3, 0, 4});
  EXPECT_EQ(reduce(map(inverse, selected(x, x))).get(), 7);
}

TEST_P(Results, TheLayersMatchTheirFormulas) {
  const float inf = std::numeric_limits<float>::infinity();
  const Array<float> x(device, std::vector<float>{0, -inf, 0, 1000, 1000, 1, inf, -inf, 7});
  const Array<int> offsets(device, std::vector{0, 3, 3, 5, 7, 8});
  EXPECT_TRUE(same(softmax(x, {.offsets = offsets}).to_vector(), {0.5F, 0, 0.5F, 0.5F, 0.5F, NAN, NAN, NAN, 0}));
  EXPECT_TRUE(same(mean(counting<int>(9), {.offsets = offsets}).to_vector(), {1.0, 0.0, 3.5, 5.5, 7.0}));
  EXPECT_EQ(mean(selected(x, [](auto v) { return v > 0 && v < 10; })).get(), 4.0F);

  const Array<float16> steps(device, std::vector{float16(4), float16(8), float16(4), float16(0)});
  const Array<float> inits(device, std::vector<float>{2, 16});
  EXPECT_TRUE(same(linear_recurrence(0.5, steps, {.axis = Axis({2, 2}, 0), .inits = inits}).to_vector(),
                   {float16(5), float16(16), float16(6.5), float16(8)}));
}

/// A view beside the array that it stands for.
struct Chain {
  WordView view;
  Array<u32> evaluated;
};

TEST_P(Results, RandomChainsMatchTheirEvaluatedForms) {
  const char* asked = std::getenv("UPSWEEP_TEST_EXAMPLES");
  const u32 trials = asked != nullptr ? std::stoi(asked) : is_checker() ? 12 : 3;
  for (u32 seed = 0; seed < trials; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed * 100 + device.target().subgroup_size);
    const auto pick = [&](std::initializer_list<std::size_t> choices) {
      return choices.begin()[random() % choices.size()];
    };
    const std::array shape{pick({1, 2, 3}), pick({1, 5, 8, size() / 40}), pick({1, 3, 4}), pick({1, 2, 6, 8})};
    const std::size_t length = shape[0] * shape[1] * shape[2] * shape[3], row = pick({1, shape[3]});
    const Array x(device, random_words(length, seed));
    const Array offsets(device, skewed_offsets(length / row, seed));
    const auto random_cut = [&]<class Options>(Options options) {
      const u32 kind = random() % 6;
      if (kind < 4) options.axis = Axis(shape, static_cast<int>(kind));
      if (kind == 4) options.offsets = offsets;
      if (kind == 4) options.row = row;
      return options;
    };

    std::vector<Chain> chains{{{detail::node_of(x)}, x}};
    const auto any_earlier = [&] { return chains[random() % chains.size()]; };
    for (u32 step = 0, steps = 1 + random() % 4; step < steps; ++step) {
      const auto [view, array] = chains.back();
      const Chain other = any_earlier();
      if (const u32 kind = random() % 8; kind < 3) {
        const auto options = random_cut(ScanOptions<Map>{.exclusive = random() % 2 == 0, .reverse = random() % 3 == 0});
        chains.push_back({map(offset_of, scanned(map(as_map, view), compose, options)),
                          copy(map(offset_of, scan(map(as_map, array), compose, options)))});
      } else if (kind < 6) {
        const SegmentOptions cut = random_cut(SegmentOptions());
        const auto segments = cut.axis      ? reference::Segments::along(*cut.axis)
                              : cut.offsets ? reference::Segments{offsets.to_vector(), row}
                                            : reference::Segments{{0, length}, 1};
        const Array sums(device, spread(array.to_vector(), segments, 0U, std::plus()));
        chains.push_back({map(mux, other.view, reduced(view, cut)), copy(map(mux, other.evaluated, sums))});
      } else if (kind == 6) {
        chains.push_back({map(mux, view, other.view), copy(map(mux, array, other.evaluated))});
      } else {
        chains.push_back({shifted(reversed(view), 1), copy(shifted(reversed(array), 1))});
      }
    }

    const auto is_odd = [](auto word) { return (word >> 3) % 2U == 1U; };
    const auto [view, array] = chains.back();
    const Chain mask = any_earlier();
    const auto options = random_cut(ReduceOptions<u32>());
    switch (random() % 6) {
      case 0: EXPECT_TRUE(same(reduce(view, options).to_vector(), reduce(array, options).to_vector())); break;
      case 1:
        EXPECT_TRUE(same(select(view, map(is_odd, mask.view)).to_vector(),
                         select(array, map(is_odd, mask.evaluated)).to_vector()));
        break;
      case 2: EXPECT_EQ(reduce(selected(view, is_odd)).get(), reduce(select(array, is_odd)).get()); break;
      case 3:
        EXPECT_TRUE(same(copy(scanned(selected(view, is_odd))).to_vector(), scan(select(array, is_odd)).to_vector()));
        break;
      default: EXPECT_TRUE(same(copy(view).to_vector(), array.to_vector()));
    }
  }
}

TEST(ResultViews, ExplainSaysWhyAViewIsNotFused) {
  const Array<u32> x(Device("check"), random_words(1000));
  EXPECT_TRUE(mentions(explain([&] { return argmax(scanned(x)); }),
                       {"argmax on check", "scanned goes to scratch: argmax reads it", "writes 4.0 kB"}));
  EXPECT_TRUE(mentions(explain([&] { return copy(reversed(reduced(x))); }), {"a view that moves elements"}));
  EXPECT_TRUE(mentions(explain([&] { return argmax(map(offset_of, scanned(map(as_map, x), compose))); }),
                       {"scanned has its map go to scratch", "writes 4.0 kB"}));
}

TEST(ResultViews, AScheduleThatDoesNotRunTakesNoScratch) {
  const Device device = Device::check(tiny_gpu(4), 1);
  const Array<u32> x(device, random_words(3 * 500 * 4));
  const std::array<std::size_t, 3> shape{3, 500, 4};
  const Array<u32> sums = reduce(scanned(x, {.axis = Axis(shape, 0)}), {.axis = Axis(shape, 2)});
  EXPECT_EQ(sums.size(), 3 * 500);
  EXPECT_EQ(device.scratch_bytes(), 0);
}

TEST(ResultViews, ExplainRefusesAReplay) {
  const Array<u32> x(Device("check"), random_words(10));
  const Recording recording(x.device(), [&] { scan(x, x); });
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { explain([&] { recording.replay(); }); }), {"recorded"}));
}

TEST(ResultViews, ExplainRunsAJoinThatMakesItsResults) {
  const Array<u32> x(Device("check"), {7, 3, 9}), y(x.device(), {9, 7});
  std::vector<i64> matches;
  explain([&] { matches = join(x, y).right.to_vector(); });
  EXPECT_EQ(matches, (std::vector<i64>{1, 0}));
}

TEST(ResultViews, OneMaskDoesNotJoinInputsThatEndApart) {
  const Device device("check");
  const Array<int> x(device, {1, 2, 3}), mask(device, {1, 1, 1});
  const auto first = take(x, Scalar<i64>(device, 2));
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { (void)zip(selected(first, mask), selected(x, mask)); }),
                       {"different counts"}));
  const auto add = [](auto a, auto b) { return a + b; };
  EXPECT_EQ(copy(map(add, selected(first, mask), selected(map(add, first, 1), mask))).to_vector(), (std::vector{3, 5}));
}

TEST(ResultViews, ResultsOfOneCallShareTheCountOfASelection) {
  const Device device("check");
  const Array<int> keys(device, {8, 0, 7, 8}), values(device, {1, 2, 3, 4}), mask(device, {1, 0, 1, 1});
  const auto [sorted, moved] = sort(selected(keys, mask), selected(values, mask));
  EXPECT_EQ(reduce_by_key(sorted, moved).results.to_vector(), (std::vector{3, 5}));
  const auto [merged, beside] = merge(sorted, sorted, moved, moved);
  EXPECT_EQ(reduce_by_key(merged, beside).results.to_vector(), (std::vector{6, 10}));
  // Nothing but the call says on which device this one is counted.
  EXPECT_EQ(reduce(gather(values, selected(counting<int>(4), [](auto i) { return i > 1; }))).get(), 7);
}

TEST(ResultViews, SelectionsOfDifferentMasksDoNotGoTogether) {
  const Array<u32> x(Device("check"), random_words(10)), y(x.device(), random_words(10, 2));
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { zip(selected(x, x), selected(x, y)); }), {"one mask"}));
}

}  // namespace
}  // namespace upsweep::test
