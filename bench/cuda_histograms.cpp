#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "cuda_suite.hpp"
#include "upsweep/reference/histogram.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u32 = std::uint32_t;

template <class T>
Measurement count(const Device& device, const std::vector<T>& values, int bins) {
  std::vector<u32> expected(bins);
  reference::bincount(values, expected);
  const Array in(device, values);
  const Array<u32> out(device, bins);
  const auto correct = [&] { return out.to_vector() == expected; };
  return compare(
      plain::device_ms, {"", [&] { bincount(in, out); }, correct},
      cub_peers(correct,
                [&](auto cub) { return cub.bincount(in.data(), static_cast<int>(in.size()), out.data(), bins); }),
      spoiler(out, 7U), static_cast<double>(sizeof(T) * values.size()));
}

std::vector<u32> uniform(u32 bins) {
  std::vector<u32> values = random_words(large);
  for (u32& value : values) value %= bins;
  return values;
}

std::vector<std::uint8_t> random_bytes() {
  const std::vector<u32> words = random_words(large);
  const auto* first = reinterpret_cast<const std::uint8_t*>(words.data());
  return {first, first + sizeof(u32) * words.size()};
}

/// The bin of rank r comes up in proportion to 1 / r. A table of 2^24 draws keeps this quick.
std::vector<u32> zipf(u32 bins) {
  std::vector<u32> bin_of_rank(bins), draws;
  std::iota(bin_of_rank.begin(), bin_of_rank.end(), 0);
  std::ranges::shuffle(bin_of_rank, std::mt19937(2));
  const double harmonic = std::log(bins) + std::numbers::egamma;
  double share = 0;
  for (u32 rank = 0; rank < bins; ++rank) {
    share += 1.0 / (rank + 1) / harmonic;
    draws.resize(static_cast<std::size_t>(share * (1 << 24)), bin_of_rank[rank]);
  }
  std::vector<u32> values = random_words(large);
  for (u32& value : values) value = draws[std::uint64_t{value} * draws.size() >> 32];
  return values;
}

Measurement between_edges(const Device& device) {
  constexpr int bins = 1000;
  // On a grid that no sample is on, since CUB and NumPy differ over a sample on the last edge.
  std::vector<float> edges(bins + 1), samples(large);
  for (int i = 0; i <= bins; ++i) edges[i] = std::floor(4e6F * std::pow(static_cast<float>(i) / bins, 1.5F));
  std::ranges::transform(random_words(large), samples.begin(),
                         [](u32 word) { return static_cast<float>(word % 4'000'000) + 0.5F; });
  std::vector<u32> expected(bins);
  reference::histogram(samples, edges, expected);
  const Array in(device, samples), by(device, edges);
  const Array<u32> out(device, bins);
  const auto correct = [&] { return out.to_vector() == expected; };
  return compare(
      plain::device_ms, {"", [&] { histogram(in, by, out); }, correct},
      cub_peers(correct, [&](auto cub) { return cub.histogram(in.data(), large, by.data(), out.data(), bins); }),
      spoiler(out, 7U), 4.0 * large);
}

Measurement weighted(const Device& device) {
  constexpr int bins = 4096;
  const std::vector<u32> values = uniform(bins);
  const std::vector<float> weights = unit_floats();
  std::vector<double> exact(bins);
  reference::bincount(values, weights, exact);
  const Array in(device, values);
  const Array by(device, weights);
  const Array<float> out(device, bins);
  const auto correct = [&] { return std::ranges::equal(out.to_vector(), exact, close); };
  return compare(
      plain::device_ms, {"", [&] { bincount(in, by, out); }, correct},
      {{"one atomic per item", plain::add_atomically(in.data(), by.data(), large, out.data(), bins), correct}},
      spoiler(out, 7.0F), 8.0 * large);
}

}  // namespace

std::vector<Case> cuda_histogram_cases(const Device& device) {
  constexpr u32 many = 1 << 20;
  return {{"cuda/bincount/u8", 1.30, [=] { return count(device, random_bytes(), 256); }},
          {"cuda/bincount/256", 1.60, [=] { return count(device, uniform(256), 256); }},
          {"cuda/bincount/4096", 7, [=] { return count(device, uniform(4096), 4096); }},
          {"cuda/bincount/65536", 10, [=] { return count(device, uniform(65536), 65536); }},
          {"cuda/bincount/2^20", 6, [=] { return count(device, uniform(many), many); }},
          {"cuda/bincount/hot", 2, [=] { return count(device, std::vector<u32>(large, many - 1), many); }},
          {"cuda/bincount/zipf", 2.5, [=] { return count(device, zipf(many), many); }},
          {"cuda/bincount/edges", 2, [=] { return between_edges(device); }},
          {"cuda/bincount/weighted", 4, [=] { return weighted(device); }}};
}

}  // namespace bench
