// Tables, loops and branches in lambdas. Each lambda also runs on the host, as its own oracle.
#include <algorithm>
#include <numeric>

#include "dsl/function.hpp"
#include "support.hpp"

namespace upsweep::test {
namespace {

using Lambdas = OnDevice;
INSTANTIATE_ON(Lambdas, all_devices());

/// Holds `function` of each element, with some arguments on the device, to the same with their twins on the host.
template <class T, class F, class... OnDevice, class... OnHost>
testing::AssertionResult agrees(const Device& device, const F& function, const std::vector<T>& elements,
                                const std::tuple<OnDevice...>& on_device = {},
                                const std::tuple<OnHost...>& on_host = {}) {
  const auto view =
      std::apply([&](const auto&... rest) { return map(function, Array(device, elements), rest...); }, on_device);
  std::vector<ElementOf<decltype(view)>> expected;
  for (const T& element : elements)
    expected.push_back(std::apply([&](const auto&... rest) { return function(element, rest...); }, on_host));
  return same(copy(view).to_vector(), expected);
}

std::vector<int> integers_from(int first, std::size_t count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

const auto lower_bound_in = [](auto query, auto keys) {
  const auto halve = [&](auto range) {
    const auto [low, high] = range;
    const auto middle = (low + high) / 2;
    return where(keys[middle] < query, std::pair{middle + 1, high}, std::pair{low, middle});
  };
  return loop([](auto range) { return range.first < range.second; }, halve, std::pair{i64{0}, keys.size()}).first;
};

TEST_P(Lambdas, SearchATableOfAnyLength) {
  for (const std::size_t size : {0, 1, 700}) {
    std::vector<u32> keys = random_words(size);
    std::ranges::sort(keys);
    const std::vector<u32> queries = random_words(300, 2);
    EXPECT_TRUE(
        agrees(device, lower_bound_in, queries, std::tuple(table(Array(device, keys))), std::tuple(table(keys))));
    EXPECT_EQ(lower_bound_in(queries[0], table(keys)), std::ranges::lower_bound(keys, queries[0]) - keys.begin());
  }
}

TEST_P(Lambdas, AnIndexOutsideItsOwnAxisGivesZero) {
  const auto cells = random_vector(24, [](u32 word) { return Affine<i64>{word, -i64{word}}; });
  const auto look = [](auto i, auto cube) {
    const auto plane = cube[i % 4 - 1];
    return std::tuple{plane[i / 4 % 5 - 1][cast<u8>(i / 20 - 1)], cube(1, i, 0).offset, cube.shape(1) * cube.size()};
  };
  const Array on_device(device, cells);
  EXPECT_TRUE(agrees(device, look, integers_from(0, 120), std::tuple(table(on_device, 2, 3, 4)),
                     std::tuple(table(cells, 2, 3, 4))));
  EXPECT_EQ(table(on_device, 2, 3, 4)[1][2][3].scale, cells[23].scale);
  EXPECT_EQ(table(reversed(on_device))[0].scale, cells[23].scale);
  EXPECT_EQ(table(cells, 2, 3, 4)(0, 3, 0).scale, 0);
}

TEST_P(Lambdas, TablesMayBeViewsOrEndAtACount) {
  const Counted<int> kept = select(Array<int>(device, {5, -1, 6, -1, 7}), [](auto x) { return x > 0; });
  const auto look = [](auto i, auto first, auto second) { return first[i] + second[i - 1] + 1000 * first.size(); };
  const auto tenfold = map([](auto x) { return 10 * x; }, kept);
  EXPECT_EQ(copy(map(look, counting<int>(5), table(kept), table(tenfold))).to_vector(),
            (std::vector<i64>{3005, 3056, 3067, 3070, 3000}));
}

enum class Colour : u8 { red, green, blue };
enum Level { low_level, high_level };
constexpr Colour blends[2][3] = {{Colour::blue, Colour::red, Colour::green},
                                 {Colour::green, Colour::blue, Colour::blue}};
constexpr auto squares = table(std::array{0.0, 1.0, 4.0, 9.0});

TEST_P(Lambdas, ConstantTablesAndEnums) {
  const auto look = [](auto i) {
    const auto level = cast<Level>(i & 1);
    const auto colour = table(blends)[level][i / 2];
    return std::tuple{cast<float>(squares[i - 2]), where(colour == Colour::red, Colour::green, colour), level > -1};
  };
  EXPECT_TRUE(agrees(device, look, integers_from(-3, 100)));
  const Array<Colour> colours(device, {Colour::blue, Colour::red, Colour::green});
  EXPECT_EQ(sort(colours).to_vector(), (std::vector{Colour::red, Colour::green, Colour::blue}));
  EXPECT_EQ(reduce(colours, Op::max).get(), Colour::blue);
}

TEST_P(Lambdas, CapturedTablesServePredicatesAndOutputsAndNeverGoStale) {
  std::vector<int> on_host{1, 0, 1};
  const Array<int> on_device(device, {10, 20, 30}), out(device, 3);
  const auto is_marked = [&](auto i) { return table(on_host)[i] != 0; };
  const auto priced = into(out, [&](auto i) { return table(on_device)[i]; });
  EXPECT_EQ(select(counting<int>(4), is_marked, {.device = device}).to_vector(), (std::vector{0, 2}));
  on_host[1] = 1;
  select(counting<int>(4), is_marked, priced, discard);
  EXPECT_EQ(out.to_vector(), (std::vector{10, 20, 30}));
}

TEST_P(Lambdas, AMonoidTakesTablesAndScalars) {
  const auto times = [](auto a, auto b, auto products, auto modulus) { return products[a][b] % modulus; };
  const auto symbols = random_vector(medium_size(), [](u32 word) { return 1 + word % 4; });
  for (const u32 modulus : {5, 7}) {
    std::vector<u32> products(49), expected(symbols.size());
    for (u32 i = 0; i < 49; ++i) products[i] = i / 7 * (i % 7);
    reference::scan(symbols, expected, monoid(times, 1U, {}, table(products, 7, 7), modulus));
    const auto op = monoid(times, 1U, {}, table(Array(device, products), 7, 7), Scalar<u32>(device, modulus));
    EXPECT_TRUE(same(scan(Array(device, symbols), op).to_vector(), expected));
    EXPECT_EQ(reduce(Array(device, symbols), op).get(), expected.back());
  }
}

TEST_P(Lambdas, LoopsNestAndServeAsOperators) {
  const auto euclid = [](auto a, auto b) {
    const auto step = [](auto pair) { return std::pair{pair.second, pair.first % pair.second}; };
    return loop([](auto pair) { return pair.second != 0; }, step, std::pair{a, b}).first;
  };
  const auto coprimes_below = [&](auto n) {
    const auto step = [&](auto s) { return std::pair{s.first + 1, s.second + (euclid(s.first, n) == 1)}; };
    return loop([&](auto s) { return s.first < n; }, step, std::pair{1, 0}).second;
  };
  EXPECT_TRUE(agrees(device, coprimes_below, integers_from(-2, 40)));
  const auto multiples = random_vector(medium_size(), [](u32 word) { return word % 1000 * 42; });
  EXPECT_EQ(reduce(Array(device, multiples), monoid(euclid, 0U)).get(), 42);
}

TEST_P(Lambdas, OnlyTheChosenBranchRuns) {
  const auto guarded = [](auto x) {
    const auto divided = [&] {
      trap_if(x == 0, "divided by zero");
      return std::pair{60 / x, 1.5F};
    };
    const auto otherwise = [&] { return std::pair{cond(x == 0, [] { return u8{7}; }, [&] { return x; }), 2.5F}; };
    return cond(x > 0, divided, otherwise);
  };
  EXPECT_TRUE(agrees(device, guarded, integers_from(-40, 100)));
}

TEST_P(Lambdas, IntegerFunctions) {
  const auto functions = [](auto wide) {
    const auto bits = bitcast<u64>(wide), other = bits * 0x9E3779B97F4A7C15;
    return std::tuple{mul_high(bits, other),
                      mul_high(wide, cast<i64>(other)),
                      mul_high(cast<int>(wide), cast<int>(other)),
                      mul_high(cast<u8>(bits), cast<u8>(other)),
                      sign(wide),
                      sign(bits),
                      clip(wide, -5, 5)};
  };
  auto values = random_vector(100, [](u32 word) { return static_cast<i64>(word * 0xD6E8FEB86659FD93); });
  values.insert(values.end(), {0, -1, 3, INT64_MIN, INT64_MAX});
  EXPECT_TRUE(agrees(device, functions, values));
}

template <class T>
void expect_special_functions(const Device& device) {
  const auto functions = [](auto x, auto y) {
    return std::array{erf(x),        exp2(x * 3),     sigmoid(x),   softplus(x),  rsqrt(abs(x)),
                      arctan2(y, x), logaddexp(x, y), log2(abs(x)), log10(abs(x))};
  };
  const T infinity = std::numeric_limits<T>::infinity();
  std::vector<T> xs = random_vector(400,
                                    [](u32 word) { return static_cast<T>(std::sinh(word % 10007 / 1500.0 - 3.3)); }),
                 ys(xs.rbegin(), xs.rend());
  for (const T x : {T{0}, -T{0}, T{1}, T{-8}, infinity, -infinity}) {
    for (const T y : {T{0}, -T{0}, T{-1}, infinity}) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  const auto actual = copy(map(functions, Array(device, xs), Array(device, ys))).to_vector();
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const auto expected = functions(xs[i], ys[i]);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      // The last three cancel near their zeros.
      const T scale = std::max<T>(std::abs(expected[k]), k > 5 ? 1 : 0);
      EXPECT_TRUE(actual[i][k] == expected[k] ||
                  std::abs(actual[i][k] - expected[k]) <= 4 * std::numeric_limits<T>::epsilon() * scale)
          << "function " << k << " of " << xs[i] << ", " << ys[i] << ": " << actual[i][k] << " for " << expected[k];
    }
  }
}

TEST_P(Lambdas, SpecialFunctionsAreWithinAFewUnits) {
  expect_special_functions<float>(device);
  expect_special_functions<double>(device);
}

TEST_P(Lambdas, RandomWalksThroughRandomTables) {
  for (u32 seed = 1; seed <= 3; ++seed) {
    const std::vector<u32> choices = random_words(12, seed), cells = random_words(30, seed + 9);
    // The seed chooses each step, and so the code; the data choose the path.
    const auto walk = [&](auto start, auto grid) {
      auto value = start;
      for (const u32 choice : choices) {
        const auto looked_up = [&](auto x) { return grid[x % 7][cast<int>(x >> 8 & 7) - 1] ^ (x * 3 + choice); };
        const auto step = [&](auto s) { return std::pair{s.first - 1, looked_up(s.second)}; };
        const auto repeated = [&] {
          return loop([](auto s) { return s.first > 0; }, step, std::pair{value % 4, value}).second;
        };
        value = choice % 3 == 0   ? looked_up(value)
                : choice % 3 == 1 ? repeated()
                                  : cond(value & 16, repeated, [&] { return table(cells)[value % 33] + value; });
      }
      return value;
    };
    EXPECT_TRUE(agrees(device, walk, random_words(200, seed), std::tuple(table(Array(device, cells), 5, 6)),
                       std::tuple(table(cells, 5, 6))));
  }
}

TEST_P(Lambdas, SharedViewsCostWhatTheyAreLong) {
  const std::vector<u32> words = random_words(100);
  const Counted<u32> kept = select(Array(device, words), [](auto x) { return x % 8 != 0; });
  const auto mix = [](auto a, auto b) { return a * 3 + (b >> 1); };
  std::vector<u32> in_step = kept.to_vector(), apart = in_step;
  auto doubled = map(mix, kept, kept), neighbours = doubled;
  for (int level = 0; level < 60; ++level) {
    if (level > 0) doubled = map(mix, doubled, doubled);
    for (u32& x : in_step) x = mix(x, x);
  }
  for (u32& x : apart) x = mix(x, x);
  for (int level = 0; level < 16; ++level) {
    neighbours = map(mix, neighbours, shifted(neighbours, 1));
    for (std::size_t i = apart.size(); i-- > 0;) apart[i] = mix(apart[i], i > 0 ? apart[i - 1] : 0);
  }
  EXPECT_TRUE(same(copy(doubled).to_vector(), in_step));
  EXPECT_TRUE(same(copy(neighbours).to_vector(), apart));
}

struct LambdaMistakes : testing::Test {
  Device device{"check"};
  Array<int> cycle{device, {1, 2, 0}};
};

TEST_F(LambdaMistakes, AnEndlessLoopIsReportedWithItsLine) {
  const auto chase = [](auto i, auto next) {
    return loop([](auto at) { return at >= 0; }, [&](auto at) { return next[at]; }, i);
  };
  EXPECT_TRUE(mentions(error_of(ErrorKind::check, [&] { copy(map(chase, cycle, table(cycle)), discard); }),
                       {"endless loop", "lambdas_test.cpp:", "Fix: "}));
}

TEST_F(LambdaMistakes, LimitsAreStated) {
  const auto long_one = [](auto x) {
    for (u32 i = 0; i < ir::most_function_size; ++i) x = x ^ x;
    return x;
  };
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { copy(map(long_one, cycle), discard); }),
                       {"over 100000 instructions"}));
  const auto nest = [&] {
    for (auto view = reversed(cycle);;) view = reversed(view);
  };
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, nest), {"nested over 1000 deep"}));
  const std::vector<int> large(100'000);
  const auto look = [&](auto i) { return table(large)[i]; };
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { copy(map(look, cycle), discard); }), {"table(array)"}));
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { table(cycle, 2, 2); }), {"3 elements", "(2, 2)"}));
}

TEST_F(LambdaMistakes, ATableIsNoPlaceForTheOutput) {
  const auto follow = [](auto i, auto next) { return next[i]; };
  EXPECT_TRUE(
      mentions(error_of(ErrorKind::argument, [&] { copy(map(follow, cycle, table(cycle)), cycle); }), {"overlaps"}));
  const auto stores = [&](auto i) { return atomic(writable(cycle), i, 1) > 0; };
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { (void)select(counting(3), stores, {.device = device}); }),
                       {"for_each"}));
}

TEST(Printing, IsTheSameOnTheHostAndOnDevices) {
  const auto show = [](auto i, auto x) {
    cond(i % 50 == 7, [&] { print("{}: 100% of \"{}\" is {}", -i, x, i > 9); });
    return x;
  };
  for (const char* name : {"", "check", "cpu"}) {
    testing::internal::CaptureStdout();
    *name == 0 ? void(show(7, 0.1F)) : copy(map(show, counting<int>(40), 0.1F), discard, {Device(name)});
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "-7: 100% of \"0.1\" is 0\n") << name;
  }
}

TEST(StoredFunctions, ComeBackFromTextAndRefuseDamage) {
  ir::Function function{.parameters = {Type::i32}};
  FunctionTracer().trace(function, [](std::vector<Value>& results) {
    const Typed<int> x = parameter(0, Type::i32);
    trap_if(x < 0, "a \"negative\"\nnumber", x);
    results = {loop([](auto s) { return s > 9; }, [](auto s) { return s / 2; }, x), squares[x]};
  });
  std::string text = to_text(function);
  EXPECT_EQ(ir::from_text(text).hash, function.hash);
  EXPECT_EQ(to_text(ir::from_text(text)), text);
  text.resize(text.rfind('\n'));
  EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { ir::from_text(text); }), {"damaged"}));
}

}  // namespace
}  // namespace upsweep::test
