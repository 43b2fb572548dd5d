// How the results of a call's chunks make that of the whole.
#include "array/memory.hpp"
#include "array/op_spec.hpp"
#include "upsweep/array/chunks.hpp"
#include "upsweep/array/keyed.hpp"
#include "upsweep/array/merging.hpp"
#include "upsweep/array/reduce.hpp"
#include "upsweep/array/select.hpp"

namespace upsweep::detail {
namespace {

/// The total of the chunks so far. It stays on the device, so no chunk waits to learn it.
class Carry {
 public:
  /// `init` may be null.
  Carry(const Device& device, Node op, const Node& init)
      : op_(std::move(op)),
        total_(Memory::allocate(device, widened(*op_->layout), 1)),
        previous_(Memory::allocate(device, *total_.layout, 1)) {
    reduce(Node::array(previous_.slice(0, 0)), init, 0);
  }

  void add(const Node& input, u8 strategy = 0) {
    std::swap(total_, previous_);
    reduce(input, previous(), strategy);
  }

  const Memory& total() const { return total_; }
  /// Gives the total as it was before the last input.
  Node previous() const { return Node::scalar(previous_); }

 private:
  void reduce(const Node& input, const Node& init, u8 strategy) const {
    Call call(reduce_spec, total_.device);
    call.strategy = strategy;
    call.of(input).with(Role::op, op_).with(Role::init, init).into(Node::array(total_)).run();
  }

  Node op_;
  Memory total_;
  Memory previous_;
};

std::size_t stream_scan(const Feed& feed, const Drain& drain) {
  Carry carry(*feed.call.device, feed.call[Role::op], feed.call[Role::init]);
  return pump(feed, drain, [&](Call& call, std::size_t /*first*/) {
    // The last result is no total if the scan is exclusive, or its output is narrower than its accumulator. To read the
    // chunk once more costs little beside bringing it here.
    carry.add(call.keywords.reverse ? call[Role::x].reversed() : call[Role::x]);
    call.with(Role::init, carry.previous()).run();
  });
}

void stream_bins(const Feed& feed, const Memory& bins) {
  // Sums of 16-bit floats are rounded once, not after each chunk.
  const bool has_halves = std::ranges::any_of(bins.layout->types, is_half);
  const Memory sums = has_halves ? Memory::allocate(bins.device, widened(*bins.layout), bins.size) : bins;
  if (has_halves) copy_memory(bins, sums);
  pump(feed, {}, [&](Call& call, std::size_t /*first*/) {
    call.keywords.accumulate = true;
    call.into(Node::array(sums)).run();
  });
  if (has_halves) copy_memory(sums, bins);
}

Groups merged(const Groups& earlier, const Groups& later, const Node& op) {
  const Node keys = Node::fresh(*later.keys.layout), totals = Node::fresh(*later.totals.layout);
  Call merging(merge_spec);
  merging.of(Node::array(earlier.keys)).with(Role::values, Node::array(earlier.totals));
  merging.with(Role::other, Node::array(later.keys)).with(Role::other_values, Node::array(later.totals));
  merging.into(keys, totals).run();
  Call combining(reduce_by_key_spec, later.keys.device);
  combining.of(Node::array(keys.memory())).with(Role::values, Node::array(totals.memory()));
  return groups_of(combining.with(Role::op, op), *totals->layout);
}

}  // namespace

std::size_t stream_results(const Feed& feed, const Drain& drain) {
  if (feed.call.spec->streaming == Streaming::scan) return stream_scan(feed, drain);
  return pump(feed, drain, [](Call& call, std::size_t first) {
    // The positions that nonzero gives would start again with each chunk.
    if (call.spec->streaming == Streaming::positions) {
      call.spec = &select_spec;
      call.with(Role::keep, call[Role::x]).of(counting<i64>(call[Role::x]->size, static_cast<i64>(first)));
    }
    call.run();
  });
}

void stream_total(const Feed& feed) {
  const Streaming streaming = feed.call.spec->streaming;
  const Memory& output = feed.call.outputs[0].memory();
  if (streaming == Streaming::bins) return stream_bins(feed, output);
  const Node op = streaming == Streaming::reduce
                      ? feed.call[Role::op]
                      : Node::built_in(streaming == Streaming::product ? Op::mul : Op::add, *output.layout);
  Carry carry(output.device, op, feed.call[Role::init]);
  pump(feed, {}, [&](Call& call, std::size_t /*first*/) {
    if (streaming == Streaming::reduce) return carry.add(call[Role::x], call.strategy);
    call.run();  // The output holds this chunk's own result for a while.
    carry.add(Node::array(output));
  });
  copy_memory(carry.total(), output);
}

// Each chunk's groups are a sorted run. The last two runs are merged while they are of about one length, so a key takes
// part in a logarithmic number of merges, and always meets its earlier values first.
Groups stream_groups(const Feed& feed) {
  const Node& op = feed.call[Role::op];
  std::vector<Groups> runs;
  const auto merge_last = [&] {
    runs[runs.size() - 2] = merged(runs[runs.size() - 2], runs.back(), op);
    runs.pop_back();
  };
  pump(feed, {}, [&](const Call& call, std::size_t /*first*/) {
    runs.push_back(groups_of(call, widened(*op->layout)));
    while (runs.size() > 1 && 2 * runs.back().keys.size >= runs[runs.size() - 2].keys.size) merge_last();
  });
  while (runs.size() > 1) merge_last();
  return runs.at(0);
}

Groups groups_of(Call call, const Layout& totals) {
  const Node keys = Node::fresh(*call[Role::x]->layout), sums = Node::fresh(totals);
  const Scalar<i64> count(call.device.value());
  call.into(keys, sums, node_of(count)).run();
  const auto length = static_cast<std::size_t>(count.get());
  const auto trimmed = [&](const Memory& all) {
    Memory kept = Memory::allocate(all.device, *all.layout, length);
    copy_memory(all.slice(0, length), kept);
    return kept;
  };
  return {trimmed(keys.memory()), trimmed(sums.memory())};
}

}  // namespace upsweep::detail
