// Every scalar type with every built-in operator, and records of every shape.
#include <algorithm>

#include "support.hpp"

namespace upsweep::test {
namespace {

class ElementTypes : public OnDevice {
 protected:
  template <class T, class Combine>
  void expect_like_reference(const std::vector<T>& values, const Combine& op, std::size_t offset = 0) {
    const Array in = upload(device, values, offset);
    std::vector<T> expected = values;
    reference::scan(values, expected, op);
    const Guarded<T> out(device, values.size(), offset);
    scan(in, out.array, op);
    EXPECT_TRUE(same(out.values(), expected));
    EXPECT_TRUE(same(reduce(in, op).to_vector(), std::vector<T>{expected.back()}));
  }

  template <class T>
  void expect_selectable(const std::vector<T>& values) {
    const auto mask = random_vector(values.size(), [](u32 word) { return word >> 9 & 1; });
    std::vector<T> expected = values;
    i64 count = 0;
    reference::select(values, mask, expected, count);
    expected.resize(count);
    EXPECT_TRUE(same(select(Array(device, values), Array(device, mask)).to_vector(), expected));
  }

  /// Floats are small whole numbers, so that every order of operations gives the same result.
  template <class T>
  void expect_built_ins() {
    SCOPED_TRACE(name_of(type_of<T>));
    constexpr bool real = is_float(type_of<T>);
    for (const Op op : {Op::add, Op::mul, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor}) {
      if (real && op > Op::max) break;
      SCOPED_TRACE(static_cast<int>(op));
      const auto make = [op](u32 word) {
        if (real) return cast<T>(op == Op::mul ? (word % 2 == 0 ? 1 : -1) : static_cast<int>(word % 21) - 10);
        if (type_of<T> == Type::boolean)
          return cast<T>((word % 997 == 0) != (op == Op::mul || op == Op::min || op == Op::bit_and));
        return cast<T>(u64{word} * 0x9E3779B97F4A7C15 | (op == Op::mul ? 1 : 0));
      };
      expect_like_reference(random_vector(medium_size(), make), op, op == Op::max ? 1 : 0);
    }
    expect_selectable(random_vector(medium_size(), [](u32 word) { return cast<T>(word % 100); }));
  }

  template <class T>
  std::vector<T> random_records(std::size_t size) {
    return random_vector(size, [](u32 word) {
      T record{};
      detail::for_each_field([&]<class F>(F& field) { field = cast<F>((word = word * 1664525 + 1013904223) >> 29); },
                             record);
      return record;
    });
  }
};
INSTANTIATE_ON(ElementTypes, all_devices());

TEST_P(ElementTypes, Narrow) {
  expect_built_ins<bool>();
  expect_built_ins<std::int8_t>();
  expect_built_ins<u8>();
}

TEST_P(ElementTypes, SixteenBits) {
  expect_built_ins<std::int16_t>();
  expect_built_ins<u16>();
}

TEST_P(ElementTypes, ThirtyTwoBits) {
  expect_built_ins<std::int32_t>();
  expect_built_ins<u32>();
}

TEST_P(ElementTypes, SixtyFourBits) {
  expect_built_ins<i64>();
  expect_built_ins<u64>();
}

TEST_P(ElementTypes, Floats) {
  expect_built_ins<float16>();
  expect_built_ins<bfloat16>();
  expect_built_ins<float>();
  expect_built_ins<double>();
}

TEST_P(ElementTypes, LogAddExp) {
  const auto values = random_vector(medium_size(), [](u32 word) { return 1000.0 + word % 50; });
  const std::vector<double> sums = scan(Array(device, values), Op::logaddexp).to_vector();
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sum += std::exp(values[i] - 1000);
    ASSERT_NEAR(sums[i], 1000 + std::log(sum), 1e-8);
  }
}

struct Padded {
  u8 small;
  double wide;
  bool flag;
  float16 half;
  std::int16_t word;
};

struct Nested {
  Affine<u32> pair;
  std::array<u8, 3> bytes;
};

TEST_P(ElementTypes, BuiltInOperatorsWorkFieldByField) {
  const auto check = [&]<class T>(T) {
    const std::vector<T> values = random_records<T>(medium_size());
    expect_like_reference(values, Op::add, 1);
    expect_selectable(values);
  };
  check(Padded{});
  check(Nested{});
  check(std::array<u8, 3>{});
  check(std::tuple<u16, i64, float>{});
}

TEST_P(ElementTypes, MatricesMultiplyInOrder) {
  using Matrix = std::array<u32, 9>;
  const auto product = monoid(
      [](auto a, auto b) {
        auto c = a;
        for (int i = 0; i < 9; ++i)
          c[i] = a[i / 3 * 3] * b[i % 3] + a[i / 3 * 3 + 1] * b[3 + i % 3] + a[i / 3 * 3 + 2] * b[6 + i % 3];
        return c;
      },
      Matrix{1, 0, 0, 0, 1, 0, 0, 0, 1});
  // Triangular with a unit diagonal, so that products never wrap to zero.
  expect_like_reference(random_vector(medium_size(), [](u32 w) { return Matrix{1, w, w >> 3, 0, 1, w >> 5, 0, 0, 1}; }),
                        product);
}

TEST_P(ElementTypes, PlainStructsReachLambdasAsTuples) {
  struct Best {
    float score;
    std::int16_t label;
  };
  const auto earliest_best = monoid(
      [](auto a, auto b) {
        const auto [a_score, a_label] = a;
        const auto [b_score, b_label] = b;
        return where(b_score > a_score, b, a);
      },
      Best{-1, 0});
  expect_like_reference(
      random_vector(medium_size(),
                    [](u32 w) { return Best{static_cast<float>(w % 999), static_cast<std::int16_t>(w)}; }),
      earliest_best);
}

}  // namespace
}  // namespace upsweep::test
