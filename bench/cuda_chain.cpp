// A chain of short operations, whose cost is in their launches.
#include "cuda_suite.hpp"
#include "upsweep/reference/histogram.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u32 = std::uint32_t;

/// CUB takes no length from the device, so on both sides the later steps read all of `kept`, whose end stays zero.
Measurement replay_chain(const Device& device, bool against_graph) {
  constexpr int size = 1 << 16;
  const auto odd = [](auto x) { return (x & 1) != 0; };
  std::vector<u32> words = random_words(size), expected_kept(size), expected_sums(size), expected_bins(256);
  for (u32& word : words) word %= 256;
  std::int64_t expected_count = 0;
  reference::select(words, odd, expected_kept, expected_count);
  reference::scan(expected_kept, expected_sums);
  reference::bincount(expected_kept, expected_bins);

  const Array<u32> in(device, words), kept(device, std::vector<u32>(size)), sums(device, size), bins(device, 256);
  const Scalar<std::int64_t> count(device);
  const Scalar<u32> total(device);
  const Recording chain(device, [&] {
    select(in, odd, kept, count);
    scan(kept, sums);
    bincount(kept, bins);
    reduce(kept, total);
  });
  const auto correct = [&] {
    return count.get() == expected_count && sums.to_vector() == expected_sums && bins.to_vector() == expected_bins &&
           total.get() == expected_sums.back();
  };
  const auto spoil = [&] {
    spoiler(kept, 0U)(), spoiler(sums, 7U)(), spoiler(bins, 7U)(), spoiler<u32>(total, 7U)();
    spoiler<std::int64_t>(count, 7)();
  };
  const ChainArrays arrays{in.data(), size, kept.data(), count.data(), sums.data(), bins.data(), total.data()};
  return compare(timer_for(size), {"", [&] { chain.replay(); }, correct},
                 cub_peers(
                     correct, [&](auto cub) { return cub.chain(arrays, against_graph); },
                     against_graph ? ", as a graph" : ", one by one"),
                 spoil, 0);
}

}  // namespace

std::vector<Case> cuda_chain_cases(const Device& device) {
  return {{"cuda/replay/calls", 1.50, [=] { return replay_chain(device, false); }},
          {"cuda/replay/graph", 1.00, [=] { return replay_chain(device, true); }}};
}

}  // namespace bench
