// Each rank counts what it holds, and then sums one share of the bins over all ranks. So a rank sends less than twice
// the bins however many ranks there are, and each sum is made once.
#include <fmt/format.h>

#include "collective.hpp"

namespace upsweep::detail {

void run_mpi_bincount(const Ranks& ranks, Call call) {
  refuse_option(call.flat_axis.has_value(), "bincount", "axis");
  prepare(ranks, call);
  const Memory counts = call.outputs[0].memory();
  const std::size_t bins = counts.size;
  const Layout& total = widened(*counts.layout);
  const bool accumulates = std::exchange(call.keywords.accumulate, false);
  const Collective all(ranks, *call.device,
                       fmt::format("bincount{} into {} bins of {}{}", call[Role::weights] ? " with weights" : "", bins,
                                   name_of(counts.layout->types), accumulates ? ", accumulating" : ""));

  const Memory own = all.allocate(total, bins);
  call.keywords.deterministic = is_float(total.types[0]);
  call.into(Node::array(own)).run();

  const auto parts = static_cast<std::size_t>(all.size);
  Lengths shares(parts, bins / parts);
  for (std::size_t r = 0; r < bins % parts; ++r) ++shares[r];
  const Memory share = all.allocate(total, shares[all.rank]);
  const Memory rows = all.exchange(split(own, starts_of(shares)), Lengths(parts, share.size));
  Call by_rank(reduce_spec, all.device);
  by_rank.keywords.axis = 0;
  by_rank.with(Role::x, array_node(rows, {parts, share.size})).with(Role::op, Node::built_in(Op::add, total));
  by_rank.into(Node::array(share)).run();
  const Memory sums = all.gather(share, shares);

  if (accumulates) {
    // Each bin gets one weight, so there is no order for atomics to change.
    Call adding(bincount_spec, HistogramOptions{.accumulate = true});
    adding.with(Role::x, Node::positions(bins)).with(Role::weights, Node::array(sums)).into(Node::array(counts)).run();
  } else {
    copy_memory(sums, counts);
  }
  all.agree();
}

}  // namespace upsweep::detail
