// Scan and reduce. Each rank reduces what it holds, and those totals are then reduced in order of rank.
#include <fmt/format.h>

#include "collective.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::detail {
namespace {

/// Reduces `input` by the call's operator, and in its direction.
Call reduction(const Call& call, const Node& input, Node offsets, Node output) {
  Call reducing(reduce_spec, call.device);
  reducing.with(Role::x, call.keywords.reverse ? input.reversed() : input).with(Role::op, call[Role::op]);
  reducing.with(Role::offsets, std::move(offsets)).into(std::move(output));
  return reducing;
}

/// Reduces this rank's elements, without `init`.
void reduce_own(const Call& call, const Memory& totals, Node offsets = {}) {
  Call reducing = reduction(call, call[Role::x], std::move(offsets), Node::array(totals));
  if (call.spec == &reduce_spec) reducing.strategy = call.strategy;
  reducing.run();
}

/// Reduces what reduce_own() gave on several ranks, with `init`.
void reduce_totals(const Call& call, const Node& totals, Node output, Node offsets = {}) {
  reduction(call, totals, std::move(offsets), std::move(output)).with(Role::init, call[Role::init]).run();
}

/// As i64, and known to rise from 0 or more up to `items`. Past a count on the device, they repeat the last.
Array<i64> checked_offsets(const Device& device, const Node& given, std::size_t items) {
  require_integers(given->types(), "offsets");
  Array<i64> offsets(device, given->size);
  Call(copy_spec, device).of(given).into(node_of(offsets)).run();
  if (const std::size_t length = length_of(given, device); length < offsets.size()) {
    const i64 last = length > 0 ? Scalar(offsets.slice(length - 1, 1)).get() : 0;
    copy(constant(last, offsets.size() - length), offsets.slice(length));
  }
#define UPSWEEP_FIX "\nFix: pass offsets that never fall, from 0 or more up to the number of items on all ranks."
  const auto check = [](auto offset, auto before, auto position, auto end) {
    trap_if(offset < 0, "the offset {} is negative" UPSWEEP_FIX, offset);
    trap_if(offset < before, "the offset at position {} is below the one before it" UPSWEEP_FIX, position);
    trap_if(offset > end, "the offset {} is past the end of the input" UPSWEEP_FIX, offset);
    return offset;
  };
#undef UPSWEEP_FIX
  copy(map(check, offsets, shifted(offsets, 1), counting(offsets.size()), cast<i64>(items)), discard);
  device.synchronize();
  return offsets;
}

/// Each rank sends every other the offsets of those of its segments that reach there, and gets back a total for each.
void reduce_segments(const Collective& all, const Call& call, std::size_t row) {
  const Lengths lengths = all.gather({length_of(call[Role::x], all.device) / row}), starts = starts_of(lengths);
  const Array<i64> offsets = checked_offsets(all.device, call[Role::offsets], starts.back());
  const std::size_t segments = offsets.size() - 1;

  // Rank r is asked about the segments that end after its start, and start before its end.
  const Array<i64> bounds(all.device, std::vector<i64>(starts.begin(), starts.end()));
  const std::vector<i64> first = searchsorted(offsets.slice(1), bounds, {.side = Side::right}).to_vector(),
                         last = searchsorted(offsets.slice(0, segments), bounds.slice(1)).to_vector();
  std::vector<Memory> questions;
  Lengths asked, answer_lengths;
  for (int r = 0; r < all.size; ++r) {
    asked.push_back(lengths[r] > 0 ? last[r] - first[r] : 0);
    answer_lengths.push_back(asked[r] * row);
    questions.push_back(memory_of(offsets).slice(first[r], asked[r] > 0 ? asked[r] + 1 : 0));
  }

  const Lengths incoming = all.announce(questions);
  const auto within_part = [](auto offset, auto start, auto length) {
    return minimum(maximum(offset - start, 0), length);
  };
  std::vector<Memory> answers;
  for (const Memory& question : split(all.exchange(questions, incoming), starts_of(incoming))) {
    answers.push_back(all.allocate(total_layout(call), question.size > 0 ? (question.size - 1) * row : 0));
    if (question.size == 0) continue;
    const auto own = map(within_part, Array<i64>(question), cast<i64>(starts[all.rank]), cast<i64>(lengths[all.rank]));
    reduce_own(call, answers.back(), own.node);
  }
  const Memory totals = all.exchange(answers, answer_lengths);

  // In order of rank, the totals of one segment lie side by side.
  const Lengths places = starts_of(asked);
  const Array<i64> segment_of(all.device, places.back());
  for (int r = 0; r < all.size; ++r) {
    if (asked[r] > 0) copy(counting(asked[r], first[r]), segment_of.slice(places[r], asked[r]));
  }
  reduce_totals(call, array_node(totals, {totals.size / row, row}), call.outputs[0],
                node_of(searchsorted(segment_of, counting(segments + 1))));
}

void reduce_whole(const Collective& all, const Call& call) {
  const Memory total = all.allocate(total_layout(call), 1);
  reduce_own(call, total);
  const Memory totals = all.gather(total, Lengths(all.size, 1));
  // One rank decides, since devices of different models round differently.
  if (all.rank == 0) reduce_totals(call, Node::array(totals), Node::array(total));
  all.broadcast(total);
  Call(copy_spec, all.device).of(Node::array(total)).into(call.outputs[0]).run();
}

}  // namespace

void run_mpi_scan(const Ranks& ranks, Call call) {
  refuse_option(call.flat_axis.has_value(), "scan", "axis");
  refuse_option(static_cast<bool>(call[Role::inits]), "scan", "inits");
  refuse_option(static_cast<bool>(call[Role::offsets]), "scan", "offsets");
  refuse_option(static_cast<bool>(call[Role::keys]), "scan", "keys");
  prepare(ranks, call);
  const bool reverse = call.keywords.reverse;
  const Collective all(ranks, *call.device,
                       fmt::format("{}{}scan {}", call.keywords.exclusive ? "exclusive " : "",
                                   reverse ? "reverse " : "", spell_operator(call)));

  // No rank needs the total of the one that comes last, which saves that one a pass.
  const int last = reverse ? 0 : all.size - 1, before = reverse ? all.size - 1 - all.rank : all.rank;
  Lengths lengths(all.size, 1);
  lengths[last] = 0;
  const Memory total = all.allocate(total_layout(call), 1);
  if (all.rank != last) reduce_own(call, total);
  const Memory totals = all.gather(total.slice(0, lengths[all.rank]), lengths);
  if (before > 0) {
    reduce_totals(call, Node::array(totals.slice(reverse ? all.rank : 0, before)), Node::array(total));
    call.with(Role::init, Node::scalar(total));
  }
  call.run();
  all.agree();
}

void run_mpi_reduce(const Ranks& ranks, Call call) {
  refuse_option(call.flat_axis.has_value(), "reduce", "axis");
  refuse_option(static_cast<bool>(call[Role::inits]), "reduce", "inits");
  const std::size_t row = call.flat_row;
  prepare(ranks, call);
  const std::string segments = call[Role::offsets] ? fmt::format(", with offsets and rows of {}", row) : "";
  const Collective all(ranks, *call.device, "reduce " + spell_operator(call) + segments);
  call[Role::offsets] ? reduce_segments(all, call, row) : reduce_whole(all, call);
  all.agree();
}

}  // namespace upsweep::detail
