// Vulkan against this library's own CUDA device, on the same card.
#include <algorithm>

#include "harness.hpp"
#include "layers.hpp"
#include "sorted.hpp"
#include "upsweep/reference/histogram.hpp"
#include "upsweep/reference/reference.hpp"
#include "upsweep/reference/segments.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u32 = std::uint32_t;

constexpr std::size_t elements = std::size_t{1} << 28;

/// Sets a case's arrays up on a device. It starts its output as junk whenever it is checked.
using Side = std::function<Peer(const Device&)>;

constexpr int row_of_calls = 10;

/// The two APIs have no events in common, so the host times a row of calls, their submission included. A first call
/// that is not timed hands the card over from the other API.
double row_ms(const Device& device, const Work& work) {
  work(), device.synchronize();
  const auto row = [&] {
    for (int i = 0; i < row_of_calls; ++i) work();
    device.synchronize();
  };
  return host_ms(row) / row_of_calls;
}

Measurement against_cuda(const Device& device, const Side& side, double bytes) {
  const Device cuda("cuda");
  const Peer ours = side(device), peer = side(cuda);
  std::vector<double> our_ms, peer_ms;
  for (int i = 0; i < repeats; ++i) {
    our_ms.push_back(row_ms(device, ours.work));
    peer_ms.push_back(row_ms(cuda, peer.work));
  }
  return {median(our_ms), "our cuda", median(peer_ms), ours.correct() && peer.correct(), bytes};
}

template <class T>
Peer checked(const Work& work, const Array<T>& out, const std::vector<T>& expected) {
  return {"", work, [=, &expected] {
            copy(constant(T{7}, out.size()), out);
            work();
            return out.to_vector() == expected;
          }};
}

Measurement vulkan_reduce(const Device& device) {
  const std::vector<u32> words = random_words(elements);
  std::vector<u32> expected(1);
  reference::reduce(words, expected[0]);
  const auto side = [&](const Device& on) {
    const Array<u32> in(on, words), out(on, 1);
    return checked([=] { reduce(in, out); }, out, expected);
  };
  return against_cuda(device, side, 4.0 * elements);
}

Measurement vulkan_bincount(const Device& device) {
  std::vector<u32> samples = random_words(elements), expected(256);
  for (u32& sample : samples) sample %= 256;
  reference::bincount(samples, expected);
  const auto side = [&](const Device& on) {
    const Array<u32> in(on, samples), out(on, 256);
    return checked([=] { bincount(in, out); }, out, expected);
  };
  return against_cuda(device, side, 4.0 * elements);
}

Measurement vulkan_scan(const Device& device, ScanStrategy forced) {
  const std::vector<u32> words = random_words(elements);
  std::vector<u32> expected(elements);
  reference::scan(words, expected);
  const auto side = [&](const Device& on) {
    const Array<u32> in(on, words), out(on, elements);
    const ScanStrategy strategy = on == device ? forced : ScanStrategy::automatic;
    return checked([=] { scan(in, out, {.strategy = strategy}); }, out, expected);
  };
  return against_cuda(device, side, 8.0 * elements);
}

Measurement vulkan_select(const Device& device) {
  const std::vector<u32> words = random_words(elements);
  const auto odd = [](auto x) { return (x & 1) != 0; };
  std::vector<u32> expected;
  std::ranges::copy_if(words, std::back_inserter(expected), odd);
  const auto side = [&](const Device& on) {
    const Array<u32> in(on, words), out(on, elements);
    const Scalar<std::int64_t> count(on);
    Peer peer = checked([=] { select(in, odd, out, count); }, out.slice(0, expected.size()), expected);
    peer.correct = [&, count, items = peer.correct] { return items() && count.get() == std::ssize(expected); };
    return peer;
  };
  return against_cuda(device, side, 4.0 * static_cast<double>(elements + expected.size()));
}

Measurement vulkan_segments(const Device& device) {
  const std::vector<u32> words = random_words(elements);
  const std::vector<int> offsets = power_law_offsets(elements);
  std::vector<u32> expected(offsets.size() - 1);
  reference::reduce(words, expected, reference::Segments::by_offsets(offsets));
  const auto side = [&](const Device& on) {
    const Array<u32> in(on, words), out(on, expected.size());
    return checked([=, given = Array(on, offsets)] { reduce(in, out, {.offsets = given}); }, out, expected);
  };
  return against_cuda(device, side, 4.0 * elements + 8.0 * static_cast<double>(expected.size()));
}

Measurement vulkan_sort(const Device& device, SortStrategy forced) {
  const std::vector<u32> words = random_words(elements);
  const auto side = [&](const Device& on) {
    const Array<u32> in(on, words), out(on, elements), moved(on, elements);
    const Array values = copy(counting<u32>(elements), {on});
    const SortStrategy strategy = on == device ? forced : SortStrategy::automatic;
    const Work work = [=] { sort_into(in, values, out, moved, {.strategy = strategy}); };
    const auto correct = [=, &words] {
      copy(constant(std::pair{7U, 7U}, elements), unzip(out, moved));
      work();
      return is_sorting(words, out.to_vector(), moved.to_vector());
    };
    return Peer{"", work, correct};
  };
  return against_cuda(device, side, 16.0 * elements);
}

Measurement vulkan_layer(const Device& device, const Layer& layer) {
  std::vector<float> expected(layer.results);
  layer.serial_loop(expected.data());
  const auto side = [&](const Device& on) {
    const Placed ours = layer.ours(on);
    const auto correct = [ours, &expected] {
      ours.spoil();
      ours.work();
      return are_close(ours.results(), expected);
    };
    return Peer{"", ours.work, correct};
  };
  return against_cuda(device, side, 0);
}

}  // namespace

Suite vulkan_suite(const Device& device) {
  const auto copy_rate = [] {
    const Device cuda("cuda");
    const Array<u32> in(cuda, random_words(elements)), out(cuda, elements);
    return 8.0 * elements / median_ms([&](const Work& work) { return row_ms(cuda, work); }, [&] { copy(in, out); });
  };
  Suite suite{{{"vulkan/reduce/u32", 0.90, [=] { return vulkan_reduce(device); }},
               {"vulkan/bincount/256", 0.90, [=] { return vulkan_bincount(device); }},
               {"vulkan/scan/u32", 0.80, [=] { return vulkan_scan(device, ScanStrategy::automatic); }},
               {"vulkan/scan/never-wait", 0.60, [=] { return vulkan_scan(device, ScanStrategy::reduce_then_scan); }},
               {"vulkan/select/half", 0.70, [=] { return vulkan_select(device); }},
               {"vulkan/segments/powerlaw", 0.70, [=] { return vulkan_segments(device); }},
               {"vulkan/sort/pairs", 0.60, [=] { return vulkan_sort(device, SortStrategy::automatic); }},
               {"vulkan/sort/never-wait", 0.45, [=] { return vulkan_sort(device, SortStrategy::reduce_then_scan); }}},
              copy_rate};
  for (const NamedLayer& layer : layers())
    suite.cases.push_back({"vulkan/fused/" + layer.name, 0.70, [=] { return vulkan_layer(device, layer.make(8)); }});
  return suite;
}

}  // namespace bench
