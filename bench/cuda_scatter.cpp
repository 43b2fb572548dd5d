#include <algorithm>
#include <numeric>
#include <random>

#include "cuda_suite.hpp"
#include "upsweep/reference/scatter.hpp"

namespace bench {
namespace {

using namespace upsweep;
using u32 = std::uint32_t;

constexpr const char* plain = "one thread per item";

std::vector<u32> permutation() {
  std::vector<u32> indices(large);
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::shuffle(indices, std::mt19937_64(2));
  return indices;
}

std::vector<u32> random_indices(std::size_t count, u32 slots) {
  std::vector<u32> indices = random_words(count);
  for (u32& index : indices) index %= slots;
  return indices;
}

Measurement scatter_words(const Device& device, const std::vector<u32>& indices, bool unique) {
  const Array at(device, indices);
  const Array in = copy(counting<u32>(large), {device});
  std::vector<u32> expected(large, ~0U);
  reference::scatter(in.to_vector(), indices, expected);
  const Array<u32> out(device, large);
  const auto correct = [&] { return out.to_vector() == expected; };
  // The peer races on duplicates, so any of them may win: each value is the position that it came from.
  const auto some_write_won = [&] {
    const auto is_wrong = [](auto slot, auto aimed_at, auto value, auto last) {
      return where(last == ~0U, value != last, aimed_at != slot);
    };
    return !any(map(is_wrong, counting<u32>(large), gathered(at, out, ~0U), out, Array(device, expected))).get();
  };
  return compare(plain::device_ms, {"", [&] { scatter(in, at, out, {.unique = unique}); }, correct},
                 {{plain, plain::scatter(in.data(), at.data(), large, out.data()), some_write_won}}, spoiler(out, ~0U),
                 12.0 * large);
}

Measurement add_rows(const Device& device) {
  constexpr std::size_t row = 16, slots = 1 << 20;
  const std::vector<u32> indices = random_indices(large / row, slots);
  const std::vector<float> values = unit_floats();
  std::vector<float> expected(slots * row);
  reference::scatter(values, indices, expected, {.op = Op::add, .row = row});
  const Array in(device, values);
  const Array at(device, indices);
  const Array<float> out(device, expected.size());
  const auto correct = [&] { return std::ranges::equal(out.to_vector(), expected, close); };
  return compare(
      plain::device_ms, {"", [&] { scatter(in, at, out, {.op = Op::add, .row = row}); }, correct},
      {{"one atomic per value", plain::scatter_add_rows_of_16(in.data(), at.data(), large, out.data()), correct}},
      spoiler(out, 0.0F), 4.0 * static_cast<double>(large + indices.size() + 2 * expected.size()));
}

Measurement gather_words(const Device& device) {
  const std::vector<u32> values = random_words(large), indices = permutation();
  std::vector<u32> expected(large);
  reference::gather(values, indices, expected);
  const Array in(device, values), at(device, indices);
  const Array<u32> out(device, large);
  const auto correct = [&] { return out.to_vector() == expected; };
  return compare(plain::device_ms, {"", [&] { gather(in, at, out); }, correct},
                 {{plain, plain::gather(in.data(), at.data(), large, out.data()), correct}}, spoiler(out, 7U),
                 12.0 * large);
}

}  // namespace

std::vector<Case> cuda_scatter_cases(const Device& device) {
  return {{"cuda/scatter/unique", 2.2, [=] { return scatter_words(device, permutation(), true); }},
          {"cuda/scatter/last", 1.00, [=] { return scatter_words(device, random_indices(large, large), false); }},
          {"cuda/scatter/add", 1.00, [=] { return add_rows(device); }},
          {"cuda/scatter/gather", 0.98, [=] { return gather_words(device); }}};
}

}  // namespace bench
