// One test body runs on every device: the CPU, a GPU if there is one, and the checker as several tiny targets.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "base/scalars.hpp"
#include "upsweep/reference/reference.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::test {

struct TestDevice {
  std::string name;
  std::function<Device()> open;
};

void PrintTo(const TestDevice& device, std::ostream* out);

/// A GPU so small that a few thousand elements cross many tiles.
Target tiny_gpu(u32 subgroup_size);

std::vector<TestDevice> hardware_devices();
std::vector<TestDevice> all_devices();

class OnDevice : public testing::TestWithParam<TestDevice> {
 protected:
  /// Empty, tiny, around the ends of tiles and of length classes, and hundreds of tiles where that is quick.
  std::vector<std::size_t> sizes() const;
  /// Several tiles and a part of one.
  std::size_t medium_size() const;
  /// Hundreds of tiles on a tiny target, and the largest tiles on hardware.
  std::size_t large_size() const;
  /// Those that the device can be forced to use.
  std::vector<ScanStrategy> strategies() const;
  /// A Vulkan driver that runs on the CPU.
  bool is_software() const;

  Device device = GetParam().open();
};

#define INSTANTIATE_ON(Suite, devices) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(devices), [](const auto& each) { return each.param.name; })

/// Runs `action`, and returns the message of the Error of this kind that it must throw.
std::string error_of(ErrorKind kind, const std::function<void()>& action);

/// Succeeds if `text` has all of `parts`.
testing::AssertionResult mentions(const std::string& text, const std::vector<std::string>& parts);

std::vector<u32> random_words(std::size_t size, u32 seed = 1);

/// An element from each of `size` random words.
template <class Make>
auto random_vector(std::size_t size, const Make& make) {
  std::vector<decltype(make(u32{}))> values;
  values.reserve(size);
  for (const u32 word : random_words(size)) values.push_back(make(word));
  return values;
}

testing::AssertionResult same_fields(const Layout& layout, const std::vector<u64>& actual,
                                     const std::vector<u64>& expected);

/// Compares bits, except that all NaNs are alike, and names the first difference.
template <class T>
testing::AssertionResult same(const std::vector<T>& actual, const std::vector<T>& expected) {
  if constexpr (!std::is_same_v<T, bool>) {  // The usual case, and far quicker.
    const auto bytes_of = [](const std::vector<T>& values) {
      return std::string_view(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
    };
    if (bytes_of(actual) == bytes_of(expected)) return testing::AssertionSuccess();
  }
  const auto bits_of = [](const std::vector<T>& values) {
    std::vector<u64> bits;
    for (const T& value : values) {
      for (const u64 field : detail::field_bits(value)) bits.push_back(field);
    }
    return bits;
  };
  return same_fields(layout_of<T>(), bits_of(actual), bits_of(expected));
}

/// An array that starts full of junk, between guards. `offset` moves it off its alignment.
template <class T>
class Guarded {
 public:
  Guarded(const Device& device, std::size_t size, std::size_t offset = 0)
      : first_(guard + offset),
        all_(device, std::vector<T>(first_ + size + guard, junk())),
        array(all_.slice(first_, size)) {}

  static T junk() {
    T value{};
    detail::for_each_field([]<class F>(F& field) { field = cast<F>(-77); }, value);
    return value;
  }

  /// The elements, after a check of the guards.
  std::vector<T> values() const {
    EXPECT_TRUE(same(all_.slice(0, first_).to_vector(), std::vector<T>(first_, junk()))) << "before the start";
    EXPECT_TRUE(same(all_.slice(first_ + array.size()).to_vector(), std::vector<T>(guard, junk()))) << "after the end";
    return array.to_vector();
  }

 private:
  static constexpr std::size_t guard = 32;
  std::size_t first_;
  Array<T> all_;

 public:
  Array<T> array;
};

/// `values` on the device, `offset` elements off their alignment.
template <class T>
Array<T> upload(const Device& device, std::vector<T> values, std::size_t offset = 0) {
  values.insert(values.begin(), offset, T{});
  return Array<T>(device, values).slice(offset);
}

/// x -> scale * x + offset. On wrapping integers its composition is exact, and not commutative.
template <class T>
struct Affine {
  T scale;
  T offset;
};

inline const auto compose =
    monoid([](auto f, auto g) { return Affine{g.scale * f.scale, g.scale * f.offset + g.offset}; }, Affine{1U, 0U});

inline std::vector<Affine<u32>> random_affine(std::size_t size) {
  return random_vector(size, [](u32 word) { return Affine{word | 1U, word >> 7}; });
}

/// Joins [a, b) and [b, c), and traps on any other pair: on junk, and on operands out of order.
inline const auto join_spans = monoid(
    [](auto left, auto right) {
      const auto [a, b] = left;
      const auto [c, d] = right;
      trap_if(a != b && c != d && b != c, "a span that ends at {} met one that does not start there", b);
      return std::pair{where(a == b, c, a), where(c == d && a != b, b, d)};
    },
    std::pair{0U, 0U});

inline auto unit_spans(std::size_t size) {
  return map([](auto i) { return std::pair{i, i + 1U}; }, counting<u32>(size));
}

}  // namespace upsweep::test
