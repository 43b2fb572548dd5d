// This file, with its peers, is built with -O3 -march=native.
#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/parallel_scan.h>

#include <algorithm>
#include <cstring>
#include <execution>
#include <numeric>

#ifdef UPSWEEP_BENCH_VQSORT
#include <hwy/contrib/sort/vqsort.h>
#endif

#include "../examples/tokenize/tokenizer.hpp"
#include "harness.hpp"
#include "layers.hpp"
#include "sorted.hpp"
#include "upsweep/reference/histogram.hpp"
#include "upsweep/reference/segments.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u32 = std::uint32_t;
using Range = tbb::blocked_range<std::size_t>;

constexpr std::size_t size = std::size_t{1} << 26;
constexpr std::size_t grain = 16384;

/// Both sides work on the same memory.
struct Arrays {
  explicit Arrays(const Device& device) : in(device, words), out(device, size) {}

  Work spoiler() const {
    return [this] { std::fill_n(out.data(), size, 0); };
  }

  std::vector<u32> words = random_words(size);
  Array<u32> in;
  Array<u32> out;
};

void tbb_scan(const u32* in, u32* out) {
  const auto body = [=](const Range& range, u32 sum, bool final) {
    if (!final) return std::accumulate(in + range.begin(), in + range.end(), sum);
    for (std::size_t i = range.begin(), end = range.end(); i < end; ++i) out[i] = sum += in[i];
    return sum;
  };
  tbb::parallel_scan(Range(0, size, grain), u32{0}, body, std::plus());
}

Measurement scan_words(const Device& device) {
  Arrays data(device);
  reference::scan(data.words, data.words);
  const u32* in = data.in.data();
  u32* out = data.out.data();
  const auto correct = [&] { return data.out.to_vector() == data.words; };
  return compare(
      host_ms, {"", [&] { scan(data.in, data.out); }, correct},
      {{"tbb::parallel_scan", [&] { tbb_scan(in, out); }, correct},
       {"std::inclusive_scan, par", [&] { std::inclusive_scan(std::execution::par, in, in + size, out); }, correct},
       {"std::inclusive_scan, par_unseq", [&] { std::inclusive_scan(std::execution::par_unseq, in, in + size, out); },
        correct}},
      data.spoiler(), 8.0 * size);
}

Measurement reduce_words(const Device& device) {
  const Arrays data(device);
  u32 expected = 0;
  reference::reduce(data.words, expected);
  const Array total = data.out.slice(0, 1);
  const auto add_range = [in = data.in.data()](const Range& range, u32 sum) {
    return std::accumulate(in + range.begin(), in + range.end(), sum);
  };
  const auto peer = [&] {
    *total.data() = tbb::parallel_reduce(Range(0, size, grain), u32{0}, add_range, std::plus());
  };
  const auto correct = [&] { return *total.data() == expected; };
  return compare(host_ms, {"", [&] { reduce(data.in, total); }, correct}, {{"tbb::parallel_reduce", peer, correct}},
                 data.spoiler(), 4.0 * size);
}

Measurement select_half(const Device& device) {
  Arrays data(device);
  const auto odd = [](auto x) { return (x & 1) != 0; };
  std::int64_t kept = 0;
  reference::select(data.words, odd, data.words, kept);
  data.words.resize(kept);
  const Counted<u32> out{data.out, Scalar<std::int64_t>(device)};
  const u32* in = data.in.data();
  const auto peer = [&](auto policy) {
    return [&, policy] {
      *out.count.data() = std::copy_if(policy, in, in + size, data.out.data(), odd) - data.out.data();
    };
  };
  const auto correct = [&] { return out.to_vector() == data.words; };
  return compare(host_ms, {"", [&] { select(data.in, odd, out.items, out.count); }, correct},
                 {{"std::copy_if, par", peer(std::execution::par), correct},
                  {"std::copy_if, par_unseq", peer(std::execution::par_unseq), correct}},
                 data.spoiler(), 4.0 * static_cast<double>(size + kept));
}

/// The peer counts each share, and then stores every element and moves on only for those that it keeps.
Measurement select_without_branches(const Device& device) {
  constexpr std::size_t count = std::size_t{1} << 20, share = 1 << 15;
  std::vector<float> values;
  for (const u32 word : random_words(count)) values.push_back(static_cast<float>(word >> 8) / (1 << 24));
  const Array in(device, values);
  const Counted<float> out{Array<float>(device, count), Scalar<std::int64_t>(device)};
  const auto is_low = [](auto x) { return x < 0.5F; };
  const auto peer = [&, from = in.data(), to = out.items.data()] {
    std::array<std::size_t, count / share + 1> firsts{};
    tbb::parallel_for(std::size_t{0}, count / share, [&](std::size_t i) {
      u32 kept = 0;
      for (const float x : std::span(from + i * share, share)) kept += is_low(x);
      firsts[i + 1] = kept;
    });
    std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
    tbb::parallel_for(std::size_t{0}, count / share, [&](std::size_t i) {
      for (std::size_t next = firsts[i], end = firsts[i + 1], at = i * share; next < end; ++at) {
        to[next] = from[at];
        next += is_low(from[at]);
      }
    });
    *out.count.data() = static_cast<std::int64_t>(firsts.back());
  };
  std::erase_if(values, [&](float x) { return !is_low(x); });
  const auto correct = [&] { return out.to_vector() == values; };
  return compare(
      host_ms, {"", [&] { select(in, is_low, out.items, out.count); }, correct},
      {{"count, then store without a branch", peer, correct}}, [&] { std::fill_n(out.items.data(), count, -1); },
      6.0 * count);
}

template <class T>
struct Affine {
  T scale;
  T offset;
};

/// The scales are 1 and -1 and the offsets small whole numbers, so that any order gives the same floats.
Measurement scan_affine(const Device& device) {
  constexpr std::size_t count = std::size_t{1} << 22;
  std::vector<Affine<float>> maps;
  for (const u32 word : random_words(count))
    maps.push_back({(word & 1) == 0 ? 1.0F : -1.0F, static_cast<float>(word >> 30)});
  const Array in(device, maps);
  const Array<Affine<float>> out(device, count);
  const auto compose = [](auto f, auto g) { return Affine{g.scale * f.scale, g.scale * f.offset + g.offset}; };
  const auto serial_loop = [&](auto combine) {
    return [combine, from = in.data(), to = out.data()] {
      Affine<float> total{1, 0};
      for (std::size_t i = 0; i < count; ++i) to[i] = total = combine(total, from[i]);
    };
  };
  const auto fused = [](auto f, auto g) { return Affine{g.scale * f.scale, std::fma(g.scale, f.offset, g.offset)}; };
  const auto op = monoid(compose, Affine{1.0F, 0.0F});
  reference::scan(maps, maps, op);
  const auto correct = [&] {
    return std::equal(maps.begin(), maps.end(), out.data(),
                      [](auto a, auto b) { return a.scale == b.scale && a.offset == b.offset; });
  };
  return compare(
      host_ms, {"", [&] { scan(in, out, op); }, correct},
      {{"a serial loop", serial_loop(compose), correct}, {"a serial loop with fma", serial_loop(fused), correct}},
      [&] { std::fill_n(out.data(), count, Affine<float>{}); }, 16.0 * count);
}

Measurement tokenize(const Device& device) {
  const std::string text = standard_headers();
  const lexer::Tokenizer ours({device, std::vector<std::uint8_t>(text.begin(), text.end())});
  const lexer::SerialLexer serial;
  std::vector<lexer::Token> expected(text.size() + 1), found = expected;
  expected.resize(serial.run(text, expected.data()));
  std::size_t count = 0;
  const auto peer_is_correct = [&] { return std::ranges::equal(std::span(found).first(count), expected); };
  return compare(
      host_ms, {"", [&] { ours.run(); }, [&] { return ours.tokens.to_vector() == expected; }},
      {{"a serial loop without branches", [&] { count = serial.run(text, found.data()); }, peer_is_correct}},
      [&] { std::fill_n(ours.tokens.items.data(), text.size(), lexer::Token{}); }, 0);
}

/// Each value is `and`ed with `mask`, which leaves it below 256.
Measurement count_words(const Device& device, u32 mask) {
  using Counts = std::array<u32, 256>;
  Arrays data(device);
  for (u32& word : data.words) word &= mask;
  data.in.write(data.words);
  std::vector<u32> expected(Counts().size());
  reference::bincount(data.words, expected);
  const Array counts = data.out.slice(0, expected.size());
  const auto peer = [&, in = data.in.data()] {
    tbb::enumerable_thread_specific<Counts> of_thread(Counts{});
    tbb::parallel_for(Range(0, size, grain), [&](const Range& range) {
      Counts& own = of_thread.local();
      for (const u32 value : std::span(in + range.begin(), range.size())) ++own[value];
    });
    std::fill_n(counts.data(), counts.size(), 0);
    for (const Counts& own : of_thread)
      std::transform(own.begin(), own.end(), counts.data(), counts.data(), std::plus());
  };
  const auto correct = [&] { return counts.to_vector() == expected; };
  return compare(host_ms, {"", [&] { bincount(data.in, counts); }, correct},
                 {{"a private histogram per thread", peer, correct}}, data.spoiler(), 4.0 * size);
}

Measurement sum_segments(const Device& device) {
  const Arrays data(device);
  const std::vector<int> offsets = power_law_offsets(size);
  std::vector<u32> expected(offsets.size() - 1);
  reference::reduce(data.words, expected, reference::Segments::by_offsets(offsets));
  const Array given(device, offsets);
  const Array sums = data.out.slice(0, expected.size());
  const auto peer = [&, in = data.in.data(), at = given.data(), out = sums.data()] {
    tbb::parallel_for(Range(0, expected.size()), [=](const Range& range) {
      for (std::size_t i = range.begin(), end = range.end(); i < end; ++i) {
        out[i] = std::accumulate(in + at[i], in + at[i + 1], u32{0});
      }
    });
  };
  const auto correct = [&] { return sums.to_vector() == expected; };
  return compare(host_ms, {"", [&] { reduce(data.in, sums, {.offsets = given}); }, correct},
                 {{"tbb::parallel_for over segments", peer, correct}}, data.spoiler(),
                 4.0 * static_cast<double>(size + 2 * expected.size()));
}

#ifdef UPSWEEP_BENCH_VQSORT
/// VQSort works in place, so both sides do, and the keys are put back before each timing starts.
Measurement sort_words(const Device& device) {
  const Arrays data(device);
  const Work restore = [&] { copy(data.in, data.out); };
  const auto timer = [&](const Work& work) { return restore(), host_ms(work); };
  const auto correct = [&] { return is_sorting(data.words, data.out.to_vector()); };
  const hwy::Sorter sorter;
  restore();
  return compare(timer, {"", [&] { sort_into(data.out, data.out); }, correct},
                 {{"VQSort", [&] { sorter(data.out.data(), size, hwy::SortAscending()); }, correct}}, restore,
                 8.0 * size);
}

/// VQSort has no threads, so this is the comparison on equal cores.
Measurement sort_on_one_core(const Device& device) {
  const int threads = get_num_threads();
  set_num_threads(1);
  Measurement measured = sort_words(device);
  set_num_threads(threads);
  return measured;
}
#endif

Measurement beside_serial_loop(const Device& device, const Layer& layer) {
  std::vector<float> expected(layer.results);
  layer.serial_loop(expected.data());
  const Placed ours = layer.ours(device);
  // The loop is the reference too.
  return compare(host_ms, {"", ours.work, [&] { return are_close(ours.results(), expected); }},
                 {{"a serial loop", [&] { layer.serial_loop(expected.data()); }, [] { return true; }}}, ours.spoil, 0);
}

}  // namespace

Suite cpu_suite(const Device& device) {
  const auto copy_rate = [device] {
    const Arrays data(device);
    const auto copy_range = [&](const Range& range) {
      std::memcpy(data.out.data() + range.begin(), data.in.data() + range.begin(), sizeof(u32) * range.size());
    };
    return 8.0 * size /
           median_ms(host_ms, [&] { tbb::parallel_for(Range(0, size), copy_range, tbb::static_partitioner()); });
  };
  Suite suite{{{"cpu/scan/u32", 1.20, [=] { return scan_words(device); }},
               {"cpu/scan/affine", 1.50, [=] { return scan_affine(device); }},
               {"cpu/reduce/u32", 0.95, [=] { return reduce_words(device); }},
               {"cpu/select/half", 4, [=] { return select_half(device); }},
               {"cpu/select/branch-free", 1.20, [=] { return select_without_branches(device); }},
               {"cpu/tokenize", 1.20, [=] { return tokenize(device); }},
               {"cpu/bincount/256", 1.00, [=] { return count_words(device, 255); }},
               {"cpu/bincount/hot", 2, [=] { return count_words(device, 0); }},
               {"cpu/segments/powerlaw", 1.00, [=] { return sum_segments(device); }},
#ifdef UPSWEEP_BENCH_VQSORT
               {"cpu/sort/keys", 1.30, [=] { return sort_words(device); }},
               {"cpu/sort/one-core", 0.65, [=] { return sort_on_one_core(device); }}
#endif
              },
              copy_rate};
  for (const NamedLayer& layer : layers())
    suite.cases.push_back({"cpu/fused/" + layer.name, 1.00, [=] { return beside_serial_loop(device, layer.make(1)); }});
  return suite;
}

}  // namespace bench
