// Every main operation beside CUB, over lengths from 2^8 to 2^30 and elements of 1 to 16 bytes. The reference would
// take an hour over these, so the two sides check each other: their outputs must have the same digest.
#include <fmt/format.h>

#include "cuda_suite.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

template <class Word>
struct Pair {
  Word low;
  Word high;
};
using Wide = Pair<u64>;

constexpr double least_ratio = 0.95;
/// After this long, a point makes do with the timings that it has.
constexpr double patience_ms = 15;

template <class T>
Array<T> random_array(const Device& device, int size, u64 mask = ~u64{0}) {
  const Array<T> padded(device, size + 8);
  plain::fill_randomly(padded.data(), sizeof(T) * padded.size(), mask);
  return padded.slice(0, size);
}

/// `moved` is the bytes that the work must move. The outputs start alike on both sides, so they must end alike.
template <class... T>
Measurement against_cub(int size, double moved, const Work& ours, const auto& theirs, const Array<T>&... outputs) {
  const auto spoil = [&] { (spoiler(outputs, T{7})(), ...); };
  const auto digests = [&] { return std::array{plain::digest(outputs.data(), sizeof(T) * outputs.size())...}; };
  spoil(), theirs(Cub<CubFrom::toolkit>())();
  const auto expected = digests();
  const auto correct = [&] { return digests() == expected; };
  return compare(timer_for(size, 50), {"", ours, correct}, cub_peers(correct, theirs), spoil, moved, patience_ms);
}

template <class T>
Measurement scan_point(const Device& device, int size) {
  const Array<T> in = random_array<T>(device, size), out(device, size);
  return against_cub(
      size, 2.0 * sizeof(T) * size, [&] { scan(in, out); },
      [&](auto cub) { return cub.sweep_scan({sizeof(T), size, in.data(), out.data()}); }, out);
}

template <class T>
Measurement reduce_point(const Device& device, int size) {
  const Array<T> in = random_array<T>(device, size), out(device, 1);
  return against_cub(
      size, 1.0 * sizeof(T) * size, [&] { reduce(in, out); },
      [&](auto cub) { return cub.sweep_reduce({sizeof(T), size, in.data(), out.data()}); }, out);
}

template <class T>
Measurement select_point(const Device& device, int size) {
  const Array<T> in = random_array<T>(device, size), out(device, size);
  const Scalar<i64> count(device);
  const auto odd = [](auto x) {
    if constexpr (std::is_same_v<T, Wide>) {
      return (x.low & 1) != 0;
    } else {
      return (x & 1) != 0;
    }
  };
  return against_cub(
      size, 1.5 * sizeof(T) * size, [&] { select(in, odd, out, count); },
      [&](auto cub) {
        return cub.sweep_select({sizeof(T), size, in.data(), out.data(), nullptr, nullptr, count.data()});
      },
      out, count);
}

template <class T>
Measurement bincount_point(const Device& device, int size) {
  constexpr u64 low_bytes = ~u64{0} / std::numeric_limits<T>::max() * 255;
  const Array<T> in = random_array<T>(device, size, low_bytes);
  const Array<u32> counts(device, 256);
  return against_cub(
      size, 1.0 * sizeof(T) * size, [&] { bincount(in, counts); },
      [&](auto cub) { return cub.sweep_bincount({sizeof(T), size, in.data(), counts.data()}); }, counts);
}

/// CUB gives each segment a group, which suits lengths of some thousands best.
template <class T, int mean>
Measurement segments_point(const Device& device, int size) {
  const Array offsets(device, uniform_offsets(size, mean));
  const int segments = static_cast<int>(offsets.size()) - 1;
  const Array<T> in = random_array<T>(device, size), out(device, segments);
  return against_cub(
      size, 1.0 * sizeof(T) * size, [&] { reduce(in, out, {.offsets = offsets}); },
      [&](auto cub) {
        return cub.sweep_segments({sizeof(T), size, in.data(), out.data(), offsets.data(), nullptr, nullptr, segments});
      },
      out);
}

template <class T>
Measurement sort_point(const Device& device, int size) {
  const Array<T> in = random_array<T>(device, size), out(device, size);
  return against_cub(
      size, 2.0 * sizeof(T) * size, [&] { sort_into(in, out); },
      [&](auto cub) { return cub.sweep_sort({sizeof(T), size, in.data(), out.data()}); }, out);
}

template <class T>
Measurement pairs_point(const Device& device, int size) {
  const Array<T> keys = random_array<T>(device, size), values = random_array<T>(device, size);
  const Array<T> sorted(device, size), moved(device, size);
  return against_cub(
      size, 4.0 * sizeof(T) * size, [&] { sort_into(keys, values, sorted, moved); },
      [&](auto cub) {
        return cub.sweep_sort_pairs({2 * sizeof(T), size, keys.data(), sorted.data(), values.data(), moved.data()});
      },
      sorted, moved);
}

/// One element in 16 starts a run.
template <class T>
Measurement keyed_point(const Device& device, int size) {
  const Array<T> values = random_array<T>(device, size), keys(device, size);
  scan(map([](auto x) { return cast<T>(x % 16 == 0); }, values), keys);
  const Array<T> run_keys(device, size), sums(device, size);
  const Scalar<i64> count(device);
  const SweepArrays arrays{2 * sizeof(T), size, keys.data(), run_keys.data(), values.data(), sums.data(), count.data()};
  return against_cub(
      size, 2.125 * sizeof(T) * size, [&] { reduce_by_key(keys, values, run_keys, sums, count); },
      [&](auto cub) { return cub.sweep_reduce_by_key(arrays); }, run_keys, sums, count);
}

struct Series {
  const char* operation;
  int width;
  Measurement (*point)(const Device&, int size);
};

template <class... T>
void add_series(std::vector<Series>& all, const char* operation, int fields, auto point_of) {
  (all.push_back({operation, fields * static_cast<int>(sizeof(T)), point_of(T{})}), ...);
}

std::vector<Series> all_series() {
  std::vector<Series> all;
  add_series<u8, u16, u32, u64, Wide>(all, "scan", 1, []<class T>(T) { return scan_point<T>; });
  add_series<u8, u16, u32, u64, Wide>(all, "reduce", 1, []<class T>(T) { return reduce_point<T>; });
  add_series<u8, u16, u32, u64, Wide>(all, "select", 1, []<class T>(T) { return select_point<T>; });
  add_series<u8, u16, u32, u64>(all, "bincount", 1, []<class T>(T) { return bincount_point<T>; });
  add_series<u8, u16, u32, u64, Wide>(all, "segments32", 1, []<class T>(T) { return segments_point<T, 32>; });
  add_series<u8, u16, u32, u64, Wide>(all, "segments1024", 1, []<class T>(T) { return segments_point<T, 1024>; });
  add_series<u8, u16, u32, u64, Wide>(all, "segments4096", 1, []<class T>(T) { return segments_point<T, 4096>; });
  add_series<u16, u32, u64>(all, "reduce_by_key", 2, []<class T>(T) { return keyed_point<T>; });
  add_series<u8, u16, u32, u64>(all, "sort", 1, []<class T>(T) { return sort_point<T>; });
  add_series<u16, u32, u64>(all, "sort_pairs", 2, []<class T>(T) { return pairs_point<T>; });
  return all;
}

}  // namespace

std::vector<Case> cuda_sweep(const Device& device) {
  // Each power of two, and an odd length a quarter above it, which is just past any threshold there.
  std::vector<int> sizes;
  for (int size = 1 << 8; size < 1 << 30; size *= 2) sizes.insert(sizes.end(), {size, size + size / 4 + 1});
  sizes.push_back(1 << 30);

  std::vector<Case> cases;
  for (const Series& series : all_series()) {
    for (const int size : sizes) {
      const auto run = [=] {
        const Measurement result = series.point(device, size);
        device.free_scratch(), device.synchronize();
        return result;
      };
      cases.push_back({fmt::format("sweep/{}/{}/{}", series.operation, series.width, size), least_ratio, run});
    }
  }
  return cases;
}

}  // namespace bench
