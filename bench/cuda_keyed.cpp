#include "cuda_suite.hpp"
#include "upsweep/reference/keyed.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u32 = std::uint32_t;

Measurement sum_runs(const Device& device) {
  // One element in 16 starts a run.
  const std::vector<u32> words = random_words(large);
  std::vector<u32> keys(large);
  u32 key = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = key += words[i] >> 28 == 0 ? 1 : 0;
  std::vector<u32> expected_keys(key - keys[0] + 1), expected_sums(expected_keys.size());
  std::int64_t runs = 0;
  reference::reduce_by_key(keys, words, expected_keys, expected_sums, runs);

  const Array by(device, keys), in(device, words);
  const Scalar<std::int64_t> count(device);
  const Counted<u32> run_keys{{device, std::size_t{large}}, count}, sums{{device, std::size_t{large}}, count};
  const auto correct = [&] { return run_keys.to_vector() == expected_keys && sums.to_vector() == expected_sums; };
  const auto spoil = [&] {
    spoiler(run_keys.items, 7U)(), spoiler(sums.items, 7U)(), spoiler<std::int64_t>(count, 7)();
  };
  return compare(plain::device_ms, {"", [&] { reduce_by_key(by, in, run_keys.items, sums.items, count); }, correct},
                 cub_peers(correct,
                           [&](auto cub) {
                             return cub.sum_by_key(by.data(), in.data(), large, run_keys.items.data(),
                                                   sums.items.data(), count.data());
                           }),
                 spoil, 8.0 * static_cast<double>(large + runs));
}

}  // namespace

std::vector<Case> cuda_keyed_cases(const Device& device) {
  return {{"cuda/keyed/reduce", 1.00, [=] { return sum_runs(device); }}};
}

}  // namespace bench
