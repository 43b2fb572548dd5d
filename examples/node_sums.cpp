// Sums the values on a graph's edges into its nodes. The degrees follow a power law, so a thread or a block for each
// node would wait on the few hubs. Upsweep splits the work by edges and nodes together.
#include <upsweep/reference.hpp>
#include <upsweep/upsweep.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

using namespace upsweep;

int main() try {
  constexpr std::size_t nodes = 500'000;
  const Device device = Device::best();

  // The edges into node i are those from offsets[i] up to offsets[i + 1]. Each has a source and a weight.
  std::mt19937 random(1);
  std::vector<std::int64_t> offsets{0};
  std::vector<std::uint32_t> sources;
  std::vector<float> weights, ranks(nodes);
  std::size_t hub = 0;
  for (float& rank : ranks) {
    rank = static_cast<float>(random() % 4);
    const auto degree =
        static_cast<std::size_t>(std::min(std::pow((static_cast<double>(random()) + 1) * 0x1p-32, -1 / 1.1), 1e6)) - 1;
    for (std::size_t edge = 0; edge < degree; ++edge) {
      sources.push_back(random() % nodes);
      weights.push_back(static_cast<float>(random() % 4) / 2);  // Sums of halves are exact in any order.
    }
    offsets.push_back(std::ssize(sources));
    hub = std::max(hub, degree);
  }

  // One pass: each edge's value is looked up, weighted and summed without ever being stored.
  const auto times = [](auto weight, auto rank) { return weight * rank; };
  const auto values = map(times, Array(device, weights), gathered(Array(device, ranks), Array(device, sources)));
  const std::vector<float> sums = reduce(values, {.offsets = Array(device, offsets)}).to_vector();

  std::vector<float> expected(nodes);
  for (std::size_t edge = 0; edge < weights.size(); ++edge) weights[edge] *= ranks[sources[edge]];
  reference::reduce(weights, expected, reference::Segments::by_offsets(offsets));
  std::printf("on %s, %zu edges were summed into %zu nodes, %zu of them into one; this %s the serial loop\n",
              device.name().c_str(), sources.size(), nodes, hub, sums == expected ? "matches" : "DIFFERS FROM");
  return sums == expected ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
