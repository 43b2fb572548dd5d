// Sorting by regular sampling (Shi and Schaeffer, 1992). Each rank sorts its part and offers evenly spaced keys. Some
// of those split the whole into a range for each rank, which collects it and sorts it again.
//
// Equal keys are ordered by rank and then by position. That makes the sort stable, and lets a range end among them.
#include <fmt/format.h>

#include <algorithm>

#include "collective.hpp"
#include "upsweep/array/copy.hpp"
#include "upsweep/array/keyed.hpp"

namespace upsweep::detail {
namespace {

/// For each range and rank. A range can pass an even share by a stride on every rank and one more: by 1.5 / 16 of it.
constexpr std::size_t oversampling = 16;

/// `call` has the keys and any values.
void sort_columns(Call& call, const std::vector<Memory>& sorted) {
  call.into(Node::array(sorted[0]), sorted.size() > 1 ? Node::array(sorted[1]) : Node()).run();
}

/// For each splitter, how many of the sorted keys come before it, or with Side::right do not come after it.
std::vector<i64> count_before(const Memory& keys, const Memory& splitters, Side side, const SortOptions& order) {
  const Array<i64> counts(keys.device, splitters.size);
  Call call(searchsorted_spec,
            SearchOptions{.side = side, .descending = order.descending, .descending_fields = order.descending_fields});
  call.of(Node::array(keys)).with(Role::queries, Node::array(splitters)).into(node_of(counts)).run();
  return counts.to_vector();
}

/// Where each rank's range starts among this rank's sorted keys, and where the last ends.
Lengths find_ranges(const Collective& all, const Memory& keys, const SortOptions& directions) {
  const auto parts = static_cast<std::size_t>(all.size);
  // All ranks use one stride, so that each sample stands for as many keys however uneven the split is.
  Lengths offered = all.gather({keys.size});
  const std::size_t stride = maximum(divide_up(starts_of(offered).back(), oversampling * parts * parts), 1U);
  for (std::size_t& length : offered) length /= stride;
  const Memory own = all.allocate(*keys.layout, offered[all.rank]);
  if (own.size > 0) {
    const Memory from_first = keys.slice(stride - 1, keys.size - stride + 1);
    Call(copy_spec).of(Node::array(from_first).strided(cast<i64>(stride))).into(Node::array(own)).run();
  }
  const Memory samples = all.gather(own, offered);
  Lengths starts(parts + 1, keys.size);
  starts[0] = 0;
  if (keys.size == 0 || parts == 1) return starts;

  const Array<i64> order(all.device, samples.size);
  Call(argsort_spec, directions).with(Role::x, Node::array(samples)).into(node_of(order)).run();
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

  const std::vector<i64> without_ties = count_before(keys, splitters, Side::left, directions),
                         with_ties = count_before(keys, splitters, Side::right, directions);
  const std::size_t first_own = starts_of(offered)[all.rank];
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    starts[i + 1] = chosen[i] < first_own              ? without_ties[i]
                    : chosen[i] < first_own + own.size ? (chosen[i] - first_own + 1) * stride
                                                       : with_ties[i];
  }
  return starts;
}

}  // namespace

Parts run_mpi_sort(const Ranks& ranks, Call call) {
  refuse_option(call.flat_axis.has_value(), "sort", "axis");
  refuse_option(static_cast<bool>(call[Role::offsets]), "sort", "offsets");
  refuse_option(call.flat_row != 1, "sort", "row");
  refuse_option(call.keywords.bits.has_value(), "sort", "bits");
  const Inference inference = infer(call, ranks.device);
  const Node keys = call[Role::x], values = call[Role::values];
  const SortOptions directions{.descending = call.keywords.descending,
                               .descending_fields = call.keywords.descending_fields};
  std::string name = directions.descending ? "descending sort" : "sort";
  for (const bool descends : directions.descending_fields) name += descends ? " down" : " up";
  const Collective all(ranks, *call.device,
                       fmt::format("{} of {}{}", name, name_of(keys->types()),
                                   values ? " with values of " + name_of(values->types()) : ""));

  std::vector<Memory> sorted;
  for (const Result& column : inference.results) sorted.push_back(all.allocate(*column.layout, keys->size));
  sort_columns(call, sorted);

  const std::size_t own_length = length_of(values && values->count != nullptr ? values : keys, all.device);
  const Lengths starts = find_ranges(all, sorted[0].slice(0, own_length), directions);
  const Lengths incoming = all.announce(split(sorted[0], starts));
  for (Memory& column : sorted) column = all.exchange(split(column, starts), incoming);

  const std::size_t length = sorted[0].size;
  call.with(Role::x, Node::array(sorted[0])).with(Role::values, values ? Node::array(sorted[1]) : Node());
  // What came from one rank alone is in order already.
  if (std::ranges::max(incoming) < length) sort_columns(call, sorted);

  const Lengths offsets = starts_of(all.gather({length}));
  all.agree();
  return {std::move(sorted), cast<i64>(offsets[all.rank]), cast<i64>(offsets.back())};
}

}  // namespace upsweep::detail
