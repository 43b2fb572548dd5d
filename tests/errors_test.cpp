// A bad argument throws before anything is written, and its message has the values and a fix.
#include "support.hpp"

namespace upsweep::test {
namespace {

struct Errors : testing::Test {
  void TearDown() override { EXPECT_EQ(four.to_vector(), (std::vector{1, 2, 3, 4})); }

  Device device{"check"};
  Array<int> four{device, {1, 2, 3, 4}};
  Array<int> three{device, {1, 2, 3}};
  Array<float> reals{device, {1, 2}};
  Scalar<i64> count{device};
};

testing::AssertionResult refuses(const std::function<void()>& call, const std::string& words,
                                 ErrorKind kind = ErrorKind::argument) {
  return mentions(error_of(kind, call), {words, "\nFix: "});
}

constexpr auto always = [](auto) { return true; };

TEST_F(Errors, WrongLengths) {
  EXPECT_TRUE(refuses([&] { scan(three, four); }, "scan writes 3 element(s) to its output, which has 4"));
  EXPECT_TRUE(refuses([&] { copy(three, four); }, "copy writes 3"));
  EXPECT_TRUE(refuses([&] { reduce(three, four); }, "reduce writes 1 element(s) to its output, which has 4"));
  EXPECT_TRUE(refuses([&] { partition(three, always, four, count); }, "partition writes 3"));
  EXPECT_TRUE(refuses([&] { select(three, always, discard, four); }, "to its count, which has 4"));
  EXPECT_TRUE(refuses([&] { select(four, three, discard, count); }, "(4,), and its mask (3,)"));
  EXPECT_TRUE(refuses([&] { zip(four, three); }, "have 4 and 3 elements"));
  EXPECT_TRUE(refuses([&] { copy(zip(three, three), unzip(four, reals)); }, "outputs of unzip have 4 and 2"));
  EXPECT_TRUE(refuses([&] { zip(take(four, count), take(four, Scalar<i64>(device))); }, "different counts"));
  EXPECT_TRUE(refuses([&] { four.slice(2, 3); }, "3 elements from position 2 passes the end of an array of 4"));
  EXPECT_TRUE(refuses([&] { four.slice(5); }, "from position 5"));
  EXPECT_TRUE(refuses([&] { four.write(std::vector{1}); }, "the array has 4 elements, but the host's span has 1"));
  EXPECT_TRUE(refuses([&] { strided(four, 0); }, "a step of 0"));
  EXPECT_TRUE(refuses([&] { strided(four, -1); }, "reversed() to go backwards"));
}

TEST_F(Errors, Overlaps) {
  const std::string overlaps = "overlaps another of its arrays";
  EXPECT_TRUE(refuses([&] { scan(four.slice(0, 3), four.slice(1)); }, overlaps));
  EXPECT_TRUE(refuses([&] { scan(reversed(four), four); }, overlaps));
  EXPECT_TRUE(refuses([&] { copy(shifted(four, 1), four); }, overlaps));
  EXPECT_TRUE(refuses([&] { copy(gathered(four, counting(4)), four); }, overlaps));
  EXPECT_TRUE(refuses([&] { copy(zip(counting(4), 1), unzip(four, four)); }, overlaps));
  EXPECT_TRUE(refuses([&] { select(four, always, four, count); }, overlaps));
  EXPECT_TRUE(refuses([&] { select(take(three, count), always, four, count); }, overlaps));
  EXPECT_TRUE(refuses([&] { reduce(four, four.slice(3)); }, overlaps));
}

TEST_F(Errors, WrongTypes) {
  const ErrorKind type = ErrorKind::type;
  EXPECT_TRUE(refuses([&] { scan(reals, reals, Op::bit_xor); }, "take integers or bool, not f32", type));
  EXPECT_TRUE(refuses([&] { scan(four, four, Op::logaddexp); }, "logaddexp takes floats, not i32", type));
  EXPECT_TRUE(refuses([&] { popcount(reals, count); }, "popcount takes integers or bool, not f32", type));
  EXPECT_TRUE(refuses([&] { argmin(zip(four, four), count); }, "argmin takes numbers, not (i32, i32)", type));
  EXPECT_TRUE(
      refuses([&] { copy(gathered(four, reals), discard); }, "indices must be of an integer type, not f32", type));
  EXPECT_TRUE(refuses([&] { reduce(reals, discard, {.strategy = ReduceStrategy::atomic}); },
                      "built-in operator on integers", type));
}

TEST_F(Errors, Devices) {
  EXPECT_TRUE(refuses([&] { scan(Array<int>(Device::check({}), 4), four); }, "one of its arrays is on another check"));
  for (const char* name : {"gpu", "cuda:", "cuda:x", "cuda:-1", "cpu:1", ""}) {
    EXPECT_TRUE(refuses([&] { Device{name}; }, "no kind of device called '" + std::string(name) + "'"));
  }
  EXPECT_TRUE(refuses([&] { Device{"cuda:99"}; }, "no cuda", ErrorKind::device));
  EXPECT_TRUE(refuses([&] { Device::check({.subgroup_size = 3}); }, "no device can have"));
}

using OutOfMemory = OnDevice;
INSTANTIATE_ON(OutOfMemory, hardware_devices());

TEST_P(OutOfMemory, LeavesTheDeviceUsable) {
  EXPECT_TRUE(refuses([&] { Array<u64>(device, std::size_t{1} << 47); }, "has no room for 1125899906842624 more bytes",
                      ErrorKind::memory));
  EXPECT_TRUE(refuses([&] { Array<u64>(device, ~std::size_t{0}); }, "has no room", ErrorKind::memory));
  EXPECT_EQ(reduce(Array<int>(device, {1, 2})).get(), 3);
}

}  // namespace
}  // namespace upsweep::test
