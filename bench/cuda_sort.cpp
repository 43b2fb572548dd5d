#include "cuda_suite.hpp"
#include "sorted.hpp"

namespace bench {
namespace {

using namespace upsweep;

Measurement sort_keys(const Device& device) {
  const std::vector<std::uint32_t> keys = random_words(large);
  const Array<std::uint32_t> in(device, keys), out(device, large);
  const auto correct = [&] { return is_sorting(keys, out.to_vector()); };
  return compare(timer_for(large), {"", [&] { sort_into(in, out); }, correct},
                 cub_peers(correct, [&](auto cub) { return cub.sort(in.data(), out.data(), large); }), spoiler(out, 7U),
                 8.0 * large);
}

Measurement sort_pairs(const Device& device, int size) {
  const std::vector<std::uint32_t> keys = random_words(size);
  const Array<std::uint32_t> in(device, keys), out(device, size), moved(device, size);
  const Array values = copy(counting<std::uint32_t>(size), {device});
  const auto correct = [&] { return is_sorting(keys, out.to_vector(), moved.to_vector()); };
  return compare(
      timer_for(size), {"", [&] { sort_into(in, values, out, moved); }, correct},
      cub_peers(correct, [&](auto cub) { return cub.sort(in.data(), values.data(), out.data(), moved.data(), size); }),
      [&] { spoiler(out, 7U)(), spoiler(moved, 7U)(); }, 16.0 * size);
}

Measurement sort_segments(const Device& device) {
  constexpr int size = large / 4;
  const std::vector<std::uint32_t> keys = random_words(size);
  const std::vector<int> offsets = power_law_offsets(size);
  const Array<std::uint32_t> in(device, keys), out(device, size);
  const Array given(device, offsets);
  const auto correct = [&] { return is_sorting(keys, out.to_vector(), {}, offsets); };
  const int segments = static_cast<int>(offsets.size()) - 1;
  return compare(
      timer_for(size), {"", [&] { sort_into(in, out, {.offsets = given}); }, correct},
      cub_peers(correct,
                [&](auto cub) { return cub.sort_segments(in.data(), given.data(), segments, out.data(), size); }),
      spoiler(out, 7U), 8.0 * size + 4.0 * segments);
}

}  // namespace

std::vector<Case> cuda_sort_cases(const Device& device) {
  return {{"cuda/sort/keys", 1.00, [=] { return sort_keys(device); }},
          {"cuda/sort/pairs", 1.00, [=] { return sort_pairs(device, large); }},
          {"cuda/sort/small", 1.00, [=] { return sort_pairs(device, 1 << 16); }},
          {"cuda/sort/segments", 1.00, [=] { return sort_segments(device); }}};
}

}  // namespace bench
