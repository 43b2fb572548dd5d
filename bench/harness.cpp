#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <random>

namespace bench {
namespace {

constexpr int repeats = 21;

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

double host_ms(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median_ms(const Timer& timer, const Work& work) {
  std::vector<double> times(repeats);
  for (double& time : times) time = timer(work);
  return median(times);
}

Measurement compare(const Timer& timer, const Peer& ours, const std::vector<Peer>& peers, const Work& spoil,
                    double bytes) {
  std::vector<Peer> sides{ours};
  sides.insert(sides.end(), peers.begin(), peers.end());
  for (const Peer& side : sides) side.work();

  std::vector<std::vector<double>> times(sides.size());
  for (int i = 0; i < repeats; ++i) {
    for (std::size_t side = 0; side < sides.size(); ++side) times[side].push_back(timer(sides[side].work));
  }
  std::size_t best = 1;
  for (std::size_t side = 2; side < sides.size(); ++side) {
    if (median(times[side]) < median(times[best])) best = side;
  }

  const auto is_correct = [&](const Peer& side) {
    spoil();
    side.work();
    return side.correct();
  };
  return {median(times[0]), sides[best].name, median(times[best]), is_correct(ours) && is_correct(sides[best]), bytes};
}

std::vector<std::uint32_t> random_words(std::size_t count) {
  std::mt19937 random(1);
  std::vector<std::uint32_t> words(count);
  for (std::uint32_t& word : words) word = static_cast<std::uint32_t>(random());
  return words;
}

}  // namespace bench
