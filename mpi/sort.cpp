// Sorting by regular sampling (Shi and Schaeffer, 1992). Each rank sorts its part and offers evenly spaced keys. Some
// of those split the whole into a range for each rank, which collects it and sorts it again.
//
// Equal keys are ordered by rank and then by position. That makes the sort stable, and lets a range end among them.
#include <fmt/format.h>

#include <algorithm>

#include "collective.hpp"
#include "upsweep/array/keyed.hpp"

namespace upsweep::detail {
namespace {

/// For each range and rank. A range can pass an even share by a stride on every rank and one more: by 1.5 / 16 of it.
constexpr std::size_t oversampling = 16;

/// `sources` pushes the keys and any values.
void sort_columns(const Extent& extent, Walk sources, const std::vector<Memory>& sorted, const SortOptions& options) {
  run_sort(sorted[0].device, extent, sorted.size() > 1 ? Sorting::pairs : Sorting::keys, options, [&](Call& call) {
    sources(call);
    for (const Memory& column : sorted) call.write(column);
  });
}

/// For each splitter, how many of the sorted keys come before it, or with Side::right do not come after it.
std::vector<i64> count_before(const Memory& keys, const Memory& splitters, Side side, bool descending) {
  const Array<i64> counts(keys.device, splitters.size);
  const Side rising_side = (side == Side::left) != descending ? Side::left : Side::right;
  run_searchsorted(keys.device, keys.size, splitters.size, rising_side, [&](Call& call) {
    descending ? call.reversed([&] { call.read(keys); }) : call.read(keys);
    call.read(splitters);
    call.write(memory_of(counts));
  });
  std::vector<i64> before = counts.to_vector();
  for (i64& count : before) count = descending ? cast<i64>(keys.size) - count : count;
  return before;
}

/// Where each rank's range starts among this rank's sorted keys, and where the last ends.
Lengths find_ranges(const Collective& all, const Memory& keys, bool descending) {
  const auto parts = static_cast<std::size_t>(all.size);
  // All ranks use one stride, so that each sample stands for as many keys however uneven the split is.
  Lengths offered = all.gather({keys.size});
  const std::size_t stride = maximum(divide_up(starts_of(offered).back(), oversampling * parts * parts), 1U);
  for (std::size_t& length : offered) length /= stride;
  const Memory own = all.allocate(*keys.layout, offered[all.rank]);
  if (own.size > 0) {
    const Memory from_first = keys.slice(stride - 1, keys.size - stride + 1);
    run_copy(all.device, own.size, [&](Call& call) {
      call.strided([&] { call.read(from_first); }, stride, own.size);
      call.write(own);
    });
  }
  const Memory samples = all.gather(own, offered);
  Lengths starts(parts + 1, keys.size);
  starts[0] = 0;
  if (keys.size == 0 || parts == 1) return starts;

  const Array<i64> order(all.device, samples.size);
  run_sort(all.device, {samples.size, all.device, {}}, Sorting::positions, {.descending = descending},
           [&](Call& call) { call.read(samples), call.write(memory_of(order)); });
  const std::vector<i64> sorted = order.to_vector();

  // A range ends with its splitter, which is the last of an even share of the samples.
  const Bytes sample_bytes = download(samples);
  const std::size_t key_bytes = keys.layout->size;
  Lengths chosen;
  Bytes splitter_bytes;
  for (std::size_t r = 1; r < parts; ++r) {
    chosen.push_back(sorted[divide_up(r * samples.size, parts) - 1]);
    const std::span key = std::span(sample_bytes).subspan(chosen.back() * key_bytes, key_bytes);
    splitter_bytes.insert(splitter_bytes.end(), key.begin(), key.end());
  }
  const Memory splitters = all.allocate(*keys.layout, chosen.size());
  splitters.upload(splitter_bytes.data(), splitters.size);

  const std::vector<i64> without_ties = count_before(keys, splitters, Side::left, descending),
                         with_ties = count_before(keys, splitters, Side::right, descending);
  const std::size_t first_own = starts_of(offered)[all.rank];
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    starts[i + 1] = chosen[i] < first_own              ? without_ties[i]
                    : chosen[i] < first_own + own.size ? (chosen[i] - first_own + 1) * stride
                                                       : with_ties[i];
  }
  return starts;
}

}  // namespace

Parts run_mpi_sort(const Ranks& ranks, std::initializer_list<Column> columns, const SortOptions& options) {
  refuse_option(options.axis.has_value(), "sort", "axis");
  refuse_option(options.offsets.has_value(), "sort", "offsets");
  refuse_option(options.bits.has_value(), "sort", "bits");
  const Column &keys = *columns.begin(), &values = *std::rbegin(columns);
  const Extent extent = common_extent({keys.input.extent(), values.input.extent()});
  const Collective all(
      ranks, choose_device(options.device, extent.device, ranks.device),
      fmt::format("{}sort of {}{}", options.descending ? "descending " : "", name_of(keys.layout->types),
                  columns.size() > 1 ? " with values of " + name_of(values.layout->types) : ""));

  std::vector<Memory> sorted;
  for (const Column& column : columns) sorted.push_back(all.allocate(*column.layout, extent.size));
  const auto given = [&](Call& call) {
    for (const Column& column : columns) column.input.describe(call);
  };
  sort_columns(extent, given, sorted, options);

  const Lengths starts = find_ranges(all, sorted[0].slice(0, length_of(extent)), options.descending);
  const Lengths incoming = all.announce(split(sorted[0], starts));
  for (Memory& column : sorted) column = all.exchange(split(column, starts), incoming);

  const std::size_t length = sorted[0].size;
  const auto received = [&](Call& call) {
    for (const Memory& column : sorted) call.read(column);
  };
  // What came from one rank alone is in order already.
  if (std::ranges::max(incoming) < length) sort_columns({length, all.device, {}}, received, sorted, options);

  const Lengths offsets = starts_of(all.gather({length}));
  all.agree();
  return {std::move(sorted), cast<i64>(offsets[all.rank]), cast<i64>(offsets.back())};
}

}  // namespace upsweep::detail
