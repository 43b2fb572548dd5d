#include <numeric>

#include "cuda_suite.hpp"
#include "pinned_copy.hpp"
#include "upsweep/streamed.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// Our input is pageable. The peer only copies, from memory that is pinned already.
Measurement reduce_from_host(const Device& device) {
  std::vector<u32> words(std::size_t{4} * large);
  u32 state = 1;
  for (u32& word : words) word = state = state * 1664525 + 1013904223;
  const u64 expected = std::accumulate(words.begin(), words.end(), u64{0});

  const Array<u32> copied(device, words.size());
  const std::size_t bytes = sizeof(u32) * words.size();
  u64 total = 0;
  const auto arrived = [&] {
    const Scalar<u64> sum(device);
    reduce(copied, sum);
    return sum.get() == expected;
  };
  const auto spoil = [&] { total = 0, spoiler(copied, 7U)(); };
  return compare(
      host_ms,
      {"", [&] { total = streamed::reduce<u64>(words, {.device = device}); }, [&] { return total == expected; }},
      {{"a pinned cudaMemcpy", plain::pinned_upload(words.data(), copied.data(), bytes), arrived}}, spoil, 0);
}

}  // namespace

std::vector<Case> cuda_streamed_cases(const Device& device) {
  return {{"cuda/streamed/reduce", 0.80, [=] { return reduce_from_host(device); }}};
}

}  // namespace bench
