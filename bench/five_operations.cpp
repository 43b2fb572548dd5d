// A user's file that calls five operations. The benchmark times how long g++ takes to compile it.
#include "upsweep/upsweep.hpp"

std::int64_t five_operations(const upsweep::Array<float>& samples) {
  using namespace upsweep;
  const Array<float> sums = scan(samples);
  const Scalar<float> largest = reduce(map([](auto x) { return x * x; }, sums), Op::max);
  const Counted<float> positive = select(samples, [](auto x) { return x > 0; });
  const Counted<std::int64_t> peaks = nonzero(map([](auto x, auto top) { return x * x == top; }, sums, largest));
  return argmax(positive).get() + peaks.count.get();
}
