// How far floats may be from the truth: sums and scans on every device, and the CPU's own exp, log and their kin.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "dsl/trace.hpp"
#include "support.hpp"
#include "upsweep/kernels.hpp"

namespace upsweep::test {
namespace {

constexpr double most_sum_error = 2e-6;

/// Inputs whose rounding errors all lean one way, so that a running sum drifts.
class Sums : public OnDevice {
 protected:
  /// The checker's length is enough to put a running sum off by ten times the bound.
  std::size_t length() const { return device.name() == "check" || is_software() ? 12 * 2500 : 12 << 21; }
  static constexpr auto cancelling = [](auto i) { return where(i % 2 == 0, 1000.1F, -1000.0F); };
  static constexpr auto tenths = [](auto i) { return where(i % 3 == 0, 0.1F, 0.7F); };

  template <class Formula>
  void expect_sums(const Formula& formula, const std::vector<float>& sums, std::size_t count, std::size_t step,
                   const std::function<std::size_t(std::size_t)>& first_of) const {
    for (std::size_t line = 0; line < sums.size(); ++line) {
      double sum = 0, magnitude = 0;
      for (std::size_t k = 0, i = first_of(line); k < count; ++k, i += step) {
        sum += formula(i);
        magnitude += std::abs(formula(i));
      }
      ASSERT_NEAR(sums[line], sum, most_sum_error * magnitude) << "line " << line << " of " << sums.size();
    }
  }

  template <class Formula>
  void expect_all_sums(const Formula& formula) const {
    const std::size_t size = length(), third = size / 3;
    const Array<float> values = copy(map(formula, counting<u32>(size)), {.device = device});
    const auto start = [](std::size_t) { return 0; };
    const auto thirds = [&](std::size_t line) { return line * third; };
    expect_sums(formula, reduce(values).to_vector(), size, 1, start);
    expect_sums(formula, reduce(values, {.axis = Axis({3, third}, 1)}).to_vector(), third, 1, thirds);
    const Array<u64> offsets(device, {0, third, 2 * third, size});
    expect_sums(formula, reduce(values, {.offsets = offsets}).to_vector(), third, 1, thirds);
    expect_sums(formula, reduce(values, {.offsets = offsets, .strategy = ReduceStrategy::tree}).to_vector(), third, 1,
                thirds);
    for (const std::size_t columns : {3, 12}) {
      const auto sums = reduce(values, {.axis = Axis({size / columns, columns}, 0)}).to_vector();
      expect_sums(formula, sums, size / columns, columns, std::identity());
    }
  }

  /// The input has so many columns, each of which is scanned.
  static void expect_scan(const std::vector<float>& actual, std::size_t columns) {
    const double bound = std::log2(actual.size()) * std::numeric_limits<float>::epsilon();
    std::vector<double> sums(columns);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const double sum = sums[i % columns] += tenths(i);
      if (std::abs(actual[i] - sum) > bound * sum) FAIL() << actual[i] << " instead of " << sum << " at " << i;
    }
  }
};
INSTANTIATE_ON(Sums, all_devices());

TEST_P(Sums, AreAsAccurateAsPairwiseSummation) {
  expect_all_sums(cancelling);
  expect_all_sums(tenths);
}

TEST_P(Sums, ScansLoseOnlyWithTheLogarithmOfTheLength) {
  const std::size_t size = length();
  const Array<float> values = copy(map(tenths, counting<u32>(size)), {.device = device});
  for (const ScanStrategy strategy : strategies()) expect_scan(scan(values, {.strategy = strategy}).to_vector(), 1);
  expect_scan(scan(values, {.offsets = Array<u64>(device, {0, size})}).to_vector(), 1);
  for (const std::size_t columns : {2, 12})
    expect_scan(scan(values, {.axis = Axis({size / columns, columns}, 0)}).to_vector(), columns);
}

TEST_P(Sums, KeepInfinitiesAndOverflow) {
  constexpr float huge = std::numeric_limits<float>::max();
  for (const float first : {HUGE_VALF, huge}) {
    std::vector<float> host(medium_size(), huge / 16);
    host[0] = first;
    const Array values(device, host);
    EXPECT_EQ(reduce(values).get(), HUGE_VALF);
    EXPECT_EQ(scan(values).to_vector().back(), HUGE_VALF);
    const Axis columns({host.size() / 9, 9}, 0);
    EXPECT_EQ(reduce(values.slice(0, host.size() / 9 * 9), {.axis = columns}).to_vector()[0], HUGE_VALF);
  }
}

template <class T>
class Functions : public testing::Test {
 protected:
  /// Numbers of every size, numbers near 1 and near multiples of pi / 2, and the special ones.
  static std::vector<T> arguments(u32 seed) {
    using Limits = std::numeric_limits<T>;
    std::mt19937_64 random(seed);
    std::uniform_real_distribution<T> unit(-1, 1);
    std::vector<T> all{0,
                       -T{0},
                       1,
                       -1,
                       Limits::infinity(),
                       -Limits::infinity(),
                       Limits::quiet_NaN(),
                       Limits::max(),
                       Limits::denorm_min()};
    for (int i = 0; i < 20'000; ++i) {
      const int exponent = static_cast<int>(random() % (Limits::max_exponent * 2 + Limits::digits)) -
                           Limits::max_exponent - Limits::digits;
      all.insert(all.end(), {std::ldexp(unit(random), exponent), std::ldexp(unit(random), i % 24 - 12),
                             1 + std::ldexp(unit(random), -i % 20), static_cast<T>(i * std::numbers::pi / 2)});
    }
    std::ranges::shuffle(all, random);
    return all;
  }

  static std::vector<T> results(ir::Opcode opcode, const std::vector<T>& x, const std::vector<T>& y = {}) {
    const Device cpu("cpu");
    const Size n = Size::parameter("n");
    const Buffer first = Buffer::input("x", layout_of<T>(), n), second = Buffer::input("y", layout_of<T>(), n);
    const Buffer out = Buffer::output("out", layout_of<T>(), n);
    const Source applied = Source::zip({first, second}).map([&](const Record& both) {
      const ir::Instruction instruction{.opcode = opcode, .type = both[0].type()};
      return Record(opcode == ir::Opcode::pow ? emit(instruction, {both[0], both[1]}) : emit(instruction, {both[0]}));
    });
    const Array<T> found(cpu, x.size());
    Executable(cpu, copy_program(cpu.target(), applied, out))
        .run({{first, Array(cpu, x)}, {second, Array(cpu, y.empty() ? x : y)}, {out, found}});
    return found.to_vector();
  }

  static void expect_close(ir::Opcode opcode, const std::function<long double(long double, long double)>& truth) {
    const std::vector<T> x = arguments(1), y = arguments(2), actual = results(opcode, x, y);
    const std::string_view name = ir::info(opcode).name;
    long double worst = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const long double exact = truth(x[i], y[i]);
      const T rounded = static_cast<T>(exact), size = std::abs(rounded);
      if (!std::isfinite(rounded) || exact == 0) {
        ASSERT_TRUE(same(std::vector{actual[i]}, {rounded})) << name << " of " << x[i] << ", " << y[i];
        continue;
      }
      const T unit = std::max(size - std::nextafter(size, T{0}), std::numeric_limits<T>::denorm_min());
      worst = std::max(worst, std::abs(actual[i] - exact) / unit);
      ASSERT_LE(worst, 3) << name << " of " << x[i] << ", " << y[i] << " is " << actual[i];
    }
  }
};
using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Functions, FloatTypes);

#define EXPECT_CLOSE(name) this->expect_close(ir::Opcode::name, [](auto a, auto) { return std::name(a); })

TYPED_TEST(Functions, AreWithinThreeUnitsInTheLastPlace) {
  EXPECT_CLOSE(exp);
  EXPECT_CLOSE(expm1);
  EXPECT_CLOSE(log);
  EXPECT_CLOSE(log1p);
  EXPECT_CLOSE(log2);
  EXPECT_CLOSE(log10);
  EXPECT_CLOSE(sin);
  EXPECT_CLOSE(cos);
  EXPECT_CLOSE(tanh);
  this->expect_close(ir::Opcode::pow, [](auto a, auto b) { return std::pow(a, b); });
}

TYPED_TEST(Functions, AreExactAtPowers) {
  using Numbers = std::vector<TypeParam>;
  EXPECT_EQ(this->results(ir::Opcode::log2, {0x1p-130, 0.5, 8, 0x1p100}), (Numbers{-130, -1, 3, 100}));
  EXPECT_EQ(this->results(ir::Opcode::log10, {10, 100, 1e3, 1e5, 1e7, 1e9, 1e10}), (Numbers{1, 2, 3, 5, 7, 9, 10}));
  EXPECT_EQ(this->results(ir::Opcode::pow, {2, 10, -3, 49, 7}, {-20, 10, 15, 0.5, 2}),
            (Numbers{0x1p-20, 1e10, -14348907, 7, 49}));
}

}  // namespace
}  // namespace upsweep::test
