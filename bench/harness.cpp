#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace bench {
namespace {

std::vector<int> offsets_of(std::size_t size, const std::function<std::size_t(std::uint64_t)>& length) {
  std::mt19937_64 random(1);
  std::vector<int> offsets{0};
  for (std::size_t end = 0; end < size;)
    offsets.push_back(static_cast<int>(end = std::min(size, end + length(random()))));
  return offsets;
}

}  // namespace

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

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
                    double bytes, double patience_ms) {
  std::vector<Peer> sides{ours};
  sides.insert(sides.end(), peers.begin(), peers.end());
  for (const Peer& side : sides) side.work();

  std::vector<std::vector<double>> times(sides.size());
  const auto take_turn = [&] {
    for (std::size_t side = 0; side < sides.size(); ++side) times[side].push_back(timer(sides[side].work));
  };
  for (int turn = 0; turn < repeats && (turn < 5 || patience_ms > 0); ++turn) patience_ms -= host_ms(take_turn);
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
  static std::mt19937 random(1);
  static std::vector<std::uint32_t> drawn;
  drawn.reserve(count);
  while (drawn.size() < count) drawn.push_back(static_cast<std::uint32_t>(random()));
  return {drawn.data(), drawn.data() + count};
}

std::string standard_headers() {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("standard_headers.ii");
  std::string headers = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  if (headers.empty()) throw std::runtime_error(path.string() + " is missing\nFix: build the tokenize target.");
  return headers;
}

std::vector<int> uniform_offsets(std::size_t size, std::size_t mean) {
  return offsets_of(size, [=](std::uint64_t word) { return word % (2 * mean + 1); });
}

std::vector<int> power_law_offsets(std::size_t size) {
  return offsets_of(size, [](std::uint64_t word) {
    return static_cast<std::size_t>(std::min(1e8, 2 / std::pow(std::ldexp((word >> 11) + 1, -53), 1 / 1.1)));
  });
}

}  // namespace bench
