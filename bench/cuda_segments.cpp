#include <algorithm>

#include "cuda_suite.hpp"
#include "upsweep/reference/segments.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u32 = std::uint32_t;
using Cut = reference::Segments;

/// Whether `out` has the exact sums, or for floats nearly those.
template <class T, class Exact>
bool agrees(const Array<T>& out, const std::vector<Exact>& exact) {
  return std::ranges::equal(out.to_vector(), exact,
                            [](T a, Exact b) { return is_float(type_of<T>) ? close(a, b) : a == b; });
}

template <class T, class Exact>
Peer flat_reduce(const Array<T>& in, const Array<T>& out, const std::vector<Exact>& parts) {
  std::vector<Exact> total(1);
  reference::reduce(parts, total[0]);
  return {"our flat reduce", [=] { reduce(in, out.slice(0, 1)); }, [=] { return agrees(out.slice(0, 1), total); }};
}

template <class Exact, class T>
Measurement sum_segments(const Device& device, const std::vector<T>& values, const std::vector<int>& offsets,
                         bool against_flat = false) {
  const int segments = static_cast<int>(offsets.size()) - 1;
  std::vector<Exact> exact(segments);
  reference::reduce(values, exact, Cut::by_offsets(offsets));
  const Array in(device, values);
  const Array given(device, offsets);
  const Array<T> out(device, segments);
  const auto correct = [&] { return agrees(out, exact); };
  const auto repeatable = [&] { return correct() && out.to_vector() == reduce(in, {.offsets = given}).to_vector(); };
  const auto by_segment = [&](auto cub) { return cub.reduce_segments(in.data(), given.data(), segments, out.data()); };
  return compare(plain::device_ms, {"", [&] { reduce(in, out, {.offsets = given}); }, repeatable},
                 against_flat ? std::vector{flat_reduce(in, out, exact)} : cub_peers(correct, by_segment),
                 spoiler(out, T{7}), 4.0 * large + 8.0 * segments);
}

/// CUB splits the work evenly too if it gets a key for each element, which is made beforehand. It skips empty segments.
Measurement sum_against_keys(const Device& device, const std::vector<int>& offsets) {
  const std::vector<u32> values = random_words(large);
  std::vector<u32> exact(offsets.size() - 1), of_runs, keys(large);
  reference::reduce(values, exact, Cut::by_offsets(offsets));
  for (u32 segment = 0; segment < exact.size(); ++segment) {
    std::fill(keys.begin() + offsets[segment], keys.begin() + offsets[segment + 1], segment);
    if (offsets[segment] < offsets[segment + 1]) of_runs.push_back(exact[segment]);
  }
  const Array in(device, values), by(device, keys);
  const Array given(device, offsets);
  const Array<u32> out(device, exact.size()), run_keys(device, exact.size());
  const Counted<u32> runs{out, Scalar<std::int64_t>(device)};
  const auto by_key = [&](auto cub) {
    return cub.sum_by_key(by.data(), in.data(), large, run_keys.data(), out.data(), runs.count.data());
  };
  return compare(plain::device_ms,
                 {"", [&] { reduce(in, out, {.offsets = given}); }, [&] { return agrees(out, exact); }},
                 cub_peers([&] { return runs.to_vector() == of_runs; }, by_key, ", ReduceByKey"), spoiler(out, 7U),
                 4.0 * large + 8.0 * static_cast<double>(exact.size()));
}

std::vector<int> skewed_offsets() {
  std::vector<int> offsets(1 << 24);
  for (int end = 0; end <= 1 << 20; ++end) offsets.push_back(end);
  offsets.push_back(large);
  return offsets;
}

Measurement scan_segments(const Device& device, const Cut& cut, const ScanOptions<u32>& options) {
  std::vector<u32> flat = random_words(large), expected(large);
  const Array in(device, flat);
  const Array<u32> out(device, large);
  reference::scan(flat, expected, cut);
  reference::scan(flat, flat);
  return compare(plain::device_ms, {"", [&] { scan(in, out, options); }, [&] { return agrees(out, expected); }},
                 {{"our flat scan", [&] { scan(in, out); }, [&] { return agrees(out, flat); }}}, spoiler(out, 7U),
                 8.0 * large + (options.offsets ? 4.0 * static_cast<double>(cut.offsets.size()) : 0));
}

Measurement scan_power_law(const Device& device) {
  const std::vector<int> offsets = power_law_offsets(large);
  return scan_segments(device, Cut::by_offsets(offsets), {.offsets = Array(device, offsets)});
}

Measurement scan_axis(const Device& device, const Axis& axis) {
  return scan_segments(device, Cut::along(axis), {.axis = axis});
}

Measurement sum_axis(const Device& device, const Axis& axis) {
  const std::vector<float> values = unit_floats();
  std::vector<double> exact(axis.outer() * axis.inner());
  reference::reduce(values, exact, Cut::along(axis));
  const Array in(device, values);
  const Array<float> out(device, exact.size());
  return compare(plain::device_ms, {"", [&] { reduce(in, out, {.axis = axis}); }, [&] { return agrees(out, exact); }},
                 {flat_reduce(in, out, exact)}, spoiler(out, -1.0F), 4.0 * static_cast<double>(large + exact.size()));
}

Measurement worst_axis(const Device& device, Measurement (*measure)(const Device&, const Axis&)) {
  std::vector<Measurement> all;
  for (const Axis& axis : {Axis({8, 1 << 25}, 1), Axis({1 << 24, 16}, 1), Axis({64, 4096, 1024}, 1)}) {
    all.push_back(measure(device, axis));
    all.back().peer += "; the worst is an axis of " + std::to_string(axis.length());
  }
  Measurement worst = std::ranges::min(all, {}, [](const Measurement& each) { return each.peer_ms / each.ms; });
  worst.correct = std::ranges::all_of(all, &Measurement::correct);
  return worst;
}

}  // namespace

std::vector<Case> cuda_segment_cases(const Device& device) {
  const auto words = [=](const std::vector<int>& offsets, bool against_flat = false) {
    return sum_segments<u32>(device, random_words(large), offsets, against_flat);
  };
  const auto mean = [=](std::size_t length) { return [=] { return words(uniform_offsets(large, length)); }; };
  return {{"cuda/segments/mean4", 80, mean(4)},
          {"cuda/segments/mean32", 16, mean(32)},
          {"cuda/segments/mean1024", 1.20, mean(1024)},
          {"cuda/segments/mean65536", 1.00, mean(65536)},
          {"cuda/segments/one", 65, [=] { return words({0, large}); }},
          {"cuda/segments/powerlaw", 30, [=] { return words(power_law_offsets(large)); }},
          {"cuda/segments/powerlaw-f32", 22,
           [=] { return sum_segments<double>(device, unit_floats(), power_law_offsets(large)); }},
          {"cuda/segments/mean4-by-key", 1.20, [=] { return sum_against_keys(device, uniform_offsets(large, 4)); }},
          {"cuda/segments/mean32-by-key", 1.50, [=] { return sum_against_keys(device, uniform_offsets(large, 32)); }},
          {"cuda/segments/powerlaw-by-key", 1.50, [=] { return sum_against_keys(device, power_law_offsets(large)); }},
          {"cuda/segments/skew", 0.50, [=] { return words(skewed_offsets(), true); }},
          {"cuda/segments/scan", 0.65, [=] { return scan_power_law(device); }},
          {"cuda/segments/axis", 0.70, [=] { return worst_axis(device, scan_axis); }},
          {"cuda/segments/axis-narrow", 0.70, [=] { return scan_axis(device, Axis({large / 4, 4}, 0)); }},
          {"cuda/segments/axis-reduce", 0.70, [=] { return worst_axis(device, sum_axis); }}};
}

}  // namespace bench
